"""Apply printed rules to a record as a person would, knowing nothing but the text."""

import ast
import operator
import re
from datetime import date, datetime, timedelta

_TOKEN = re.compile(
    r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|<other>|[<>!]=|[{}(),;?<=]"""
    r"""|-?\d+ days?, [\d:.]+|\d{4}-\d\d-\d\d [\d:.+-]+|[^\s{}(),;?]+"""
)
_COMPARE = {"<": operator.lt, "<=": operator.le, ">=": operator.ge}


class RuleReader:
    def __init__(self, text):
        self._body, *notes = [block.split("\n") for block in text.split("\n\n")]
        self._order, self._known = {}, {}
        for line in (line for block in notes for line in block):
            tokens = _TOKEN.findall(line)
            if line.startswith("Order of "):
                self._order[_value(tokens[2].rstrip(":"))] = _levels(tokens[3:])
            elif line.startswith("<other> in "):
                self._known[_value(tokens[2])] = _levels(tokens[tokens.index("{") :])

    def flat(self, record):
        """The number and the THEN part of every rule that applies."""
        return [
            (int(test.split(".")[0]), _outcome(then.split("THEN ", 1)[1]))
            for test, then in zip(self._body[::2], self._body[1::2], strict=True)
            if all(self.holds(part, record) for part in _parts(_TOKEN.findall(test)[2:], "AND"))
        ]

    def nested(self, record):
        """The number and the outcome of the rule at which the branches end."""
        skip_deeper_than = None
        for line in self._body:
            indent, tokens = len(line) - len(line.lstrip()), _TOKEN.findall(line)
            if skip_deeper_than is not None and indent > skip_deeper_than:
                continue
            skip_deeper_than = None
            if tokens[-1] == "THEN":
                if not self.holds(tokens[tokens.index("IF") + 1 : -1], record):
                    skip_deeper_than = indent
            elif tokens != ["ELSE"]:
                return int(re.search(r"\(rule (\d+):", line)[1]), _outcome(line)
        raise AssertionError("No branch applies.")

    def holds(self, tokens, record):
        if tokens == ["true"]:
            return True
        if tokens[0] == "(":
            assert tokens[-3:] == ["or", "missing", ")"]
            name = tokens[3] if len(tokens) == 9 and tokens[2] == "<=" else tokens[1]
            return record[_value(name)] is None or self.holds(tokens[1:-3], record)
        if len(tokens) == 5 and tokens[1] == "<=":
            low, _, name, sign, high = tokens
            return self.holds([name, ">=", low], record) and self.holds([name, sign, high], record)
        name, sign = _value(tokens[0]), tokens[1]
        x = record[name]
        if sign == "is":
            facts = {"missing": x is None, "present": x is not None, "true": x, "false": not x}
            return facts[tokens[2]]
        if x is None:
            return False
        if sign in _COMPARE:
            rank = self._order[name].index if name in self._order else lambda value: value
            return _COMPARE[sign](rank(x), rank(_value(tokens[2])))
        listed = tokens[3:] if sign == "not" else tokens[2:]
        found = x in _levels(listed) or ("<other>" in listed and x not in self._known[name])
        return found == (sign in ("=", "in"))


def _parts(tokens, separator):
    ends = [i for i, token in enumerate(tokens) if token == separator]
    return [tokens[a + 1 : b] for a, b in zip([-1, *ends], [*ends, None], strict=True)]


def _outcome(text):
    return _value(_TOKEN.findall(text)[2])


def _levels(tokens):
    return [_value(token) for token in tokens if token not in (*"{},<:", "<other>")]


def _value(token):
    if token[0] in "'\"":
        return ast.literal_eval(token)
    if token[0].isalpha() or token[0] == "_":
        return token
    if re.match(r"\d{4}-\d\d-\d\d", token):
        return (datetime if " " in token else date).fromisoformat(token)
    if clock := re.fullmatch(r"(?:(-?\d+) days?, )?(\d+):(\d+):([\d.]+)", token):
        days, hours, minutes, seconds = (float(part or 0) for part in clock.groups())
        return timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)
    return float(token)
