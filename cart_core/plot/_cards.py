"""What the picture of a tree says: a card for each node, and the key."""

import textwrap
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from .._model.model import Model
from .._model.routing import Routing
from .._model.schema import OTHER, Feature
from .._model.tree import LEFT, RIGHT
from .._rules.colours import rated_class
from .._rules.conditions import OTHER_TEXT, Condition, LevelRange, LevelSet, Visit, walk
from .._rules.outcomes import Outcomes, events_text, has_uneven_weights
from .._rules.survival import RISK, NodeFacts, risk_text, time_text, time_title
from .._support.text import amount, count, label, quote
from ..metrics._interest import interest_of_tree
from ._names import column_names, level_names, shortened, wrapped
from ._text import rate_percent, rounded, whole_percent

_LINE_LENGTH = 22
_NAME_WIDTH = 32
_LEVEL_LENGTH = 36
_LIST_LENGTH = 44
#: With more classes, a node names its largest shares and leaves the rest to its bar.
_MAX_LISTED_CLASSES = 4
_MAX_OUTPUTS = 4
_SIGNS = {">=": "≥", "<=": "≤", "!=": "≠"}


class Card(NamedTuple):
    depth: int
    #: Empty at a leaf, and at the last depth that was read.
    children: tuple[int, ...]
    n_leaves: int
    #: The condition on the branch that leads here.
    branch: str
    prediction: str
    details: str
    #: The numbers of the rules at or below the node, as `rules()` prints them.
    rules: range
    #: What is said of its split, while that is shown.
    split_notes: tuple[str, ...] = ()
    #: The child that takes the missing values that no surrogate places, if any can get here.
    fallback: int | None = None
    has_surrogates: bool = False


class Words:
    """The text of one tree's picture."""

    def __init__(self, model: Model, positive: Any = None, full_names: bool = False) -> None:
        self.model, self._full_names = model, full_names
        names = model.schema.names
        self._columns = dict(zip(names, column_names(names, full_names), strict=True))
        self._levels: dict[str, list[str]] = {}
        self.targets = column_names(model.target.names, full_names)
        self._classes = [level_names(output, full_names) for output in model.target.classes]
        #: The classes that the colours stand for: those of the first output.
        self.classes = self._classes[0] if self._classes else []
        self.has_shares = bool(self.classes) and len(self.targets) == 1
        self._positive = interest_of_tree(model, positive)
        #: The class whose rate colours the nodes, if their predictions do not.
        self.rated = rated_class(model, positive)
        outcomes = Outcomes(model)
        self._departs, self._is_reweighted = outcomes.departs, outcomes.is_reweighted
        self.survival = outcomes.survival
        if self.survival:
            self.targets = [RISK.capitalize()]
        #: Whether a node gives the rows of one class, in place of the shares of all.
        self._counts_rows = self.rated is not None or self._departs
        #: Whether that is the class of interest, and not the predicted one.
        self._names_class = self.rated is not None or self._is_reweighted
        self._shows_weights = has_uneven_weights(model)

    def cards(self, depth: int) -> dict[int, Card]:
        """The nodes down to `depth`, in preorder."""
        routing, depths = Routing(self.model.tree), self.model.tree.nodes["depth"]
        visits = list(walk(self.model, lambda node: depths[node] < depth))
        nodes = [visit.node for visit in visits]
        observed = self._observed_values(nodes)
        n_tips = (0 if visit.fork else visit.n_leaves for visit in visits)
        first_rules = accumulate(n_tips, initial=1)
        cards, edited = {}, set(self.model.edited)
        for visit, text, first in zip(visits, self._predictions(nodes), first_rules, strict=False):
            node = visit.node
            lines = [*observed.get(node, ()), *self._outcome_lines(node), *self._size_lines(node)]
            card = Card(
                int(depths[node]),
                (routing.child(node, LEFT), routing.child(node, RIGHT)) if visit.fork else (),
                visit.n_leaves,
                self._branch(visit.test) if visit.test else "",
                text,
                "\n".join(lines),
                range(first, first + visit.n_leaves),
                ("split by hand",) * (node in edited),
            )
            cards[node] = self._with_missing_values(card, visit, routing)
        return cards

    def _with_missing_values(self, card: Card, visit: Visit, routing: Routing) -> Card:
        """A surrogate is named only where training rows needed one."""
        if not (visit.fork and visit.fork.meets_gaps):
            return card
        node, notes = visit.node, card.split_notes
        surrogates, n_rows = routing.surrogates(node), self.model.tree.nodes["n_rows"].item(node)
        if surrogates and (primary := routing.primary(node)).n_rows < n_rows:
            names = self.model.schema.names
            name, stand_in = (self._columns[names[s.feature]] for s in (primary, surrogates[0]))
            lines = (f"if {name} is missing,", f"use {stand_in}")
            notes += tuple(wrapped(line, _NAME_WIDTH) for line in lines)
        fallback = card.children[routing.heavier(node)]
        return card._replace(split_notes=notes, fallback=fallback, has_surrogates=bool(surrogates))

    @property
    def caption(self) -> str:
        """How to read a node."""
        target = self.targets[0]
        if self.survival:
            time = time_title(self.model.target, lambda n: column_names([n], self._full_names)[0])
            return (
                f"Each node: the predicted {RISK}, and its training rows, with their median {time}."
            )
        if len(self.targets) > 1:
            return f"Each node: its predictions and its training rows. Colour: {target}."
        if (exposure := self.model.target.exposure) is not None:
            (unit,) = column_names([exposure], self._full_names)
            rest = "rows" if self.model.event_totals is None else "events, exposure and rows"
            return f"Each node: the predicted {target} per unit of {unit}, and its training {rest}."
        if not self.classes:
            rows = ", what was observed," if self._departs else ""
            return f"Each node: the predicted {target}{rows} and its training rows."
        if self._departs and not self._names_class:
            return "Each node: the predicted class, its probability, and its rows as observed."
        shares = (
            "class shares" if len(self.classes) <= _MAX_LISTED_CLASSES else "largest class shares"
        )
        if self._counts_rows:
            if self.model.observed is not None:
                return "Each node: the predicted class, one class's rows, and its share of rows."
            shares = "share of a class,"
        return f"Each node: the predicted class, the {shares} and its training rows."

    def _branch(self, condition: Condition) -> str:
        name, test = self._columns[condition.feature], self._test(condition)
        # A long cut gets a line of its own, which keeps the picture narrow.
        is_short = len(name) + len(test) < _LINE_LENGTH
        if isinstance(condition, LevelSet):
            test = textwrap.fill(test, _LINE_LENGTH, break_long_words=False, break_on_hyphens=False)
        test = test.replace("\xa0", " ") + "\nor missing" * condition.or_missing
        return wrapped(name, _NAME_WIDTH) + (" " if is_short else "\n") + test

    def _test(self, condition: Condition) -> str:
        """What a branch asks, without the column's name."""
        if isinstance(condition, LevelSet):
            levels = self._level_list(condition)
            if len(condition.printed) == 1:
                return f"{'≠' if condition.negated else '='}\xa0{levels}"
            return f"{'not in' if condition.negated else 'in'}\xa0{{{levels}}}"
        test = condition.value_text.removeprefix(f"{quote(condition.feature)} ")
        sign, _, rest = test.partition(" ")
        if isinstance(condition, LevelRange):
            rest = self._level(condition.column, condition.codes[-1 if sign == "<=" else 0])
        elif condition.column.kind == "datetime":
            rest = rest.removesuffix(" 00:00:00")
        return f"{_SIGNS.get(sign, sign)} {rest}"

    def _level(self, column: Feature, code: int) -> str:
        if column.name not in self._levels:
            length = None if self._full_names else _LEVEL_LENGTH
            self._levels[column.name] = shortened([label(each) for each in column.levels], length)
        return OTHER_TEXT if code == OTHER else self._levels[column.name][code - 1]

    def _level_list(self, condition: LevelSet) -> str:
        """As many levels as fit. No-break spaces keep each on one line."""
        texts: list[str] = []
        codes = sorted(condition.printed, key=lambda code: (code == OTHER, code))
        for code in codes:
            text = self._level(condition.column, code)
            if len(", ".join([*texts, text])) > _LIST_LENGTH and 0 < len(texts) < len(codes) - 1:
                texts.append(f"… {len(codes) - len(texts):,} more")
                break
            texts.append(text)
        return ", ".join(text.replace(" ", "\xa0") for text in texts)

    def _predictions(self, nodes: list[int]) -> list[str]:
        model, names, outputs = self.model, self.targets, []
        if self.survival:
            return list(map(risk_text, model.tree.values[nodes, 0].tolist()))
        for output, name in enumerate(names[:_MAX_OUTPUTS]):
            if self.classes:
                texts = [self._classes[output][k] for k in model.labels[nodes, output]]
            else:
                texts = rounded(model.tree.values[nodes, output].tolist())
            lead = f"{wrapped(name, _NAME_WIDTH)} = " if names[1:] else ""
            outputs.append([lead + text for text in texts])
        rest = [f"… {len(names) - _MAX_OUTPUTS} more"] if len(names) > _MAX_OUTPUTS else []
        return ["\n".join([*lines, *rest]) for lines in zip(*outputs, strict=True)]

    def _observed_values(self, nodes: list[int]) -> dict[int, list[str]]:
        observed, totals = self.model.observed_values, self.model.event_totals
        if totals is not None:
            return {
                node: [events_text(events[0])] * (len(events) == 1) + [f"exposure {amount(size)}"]
                for node, (*events, size) in zip(nodes, totals[nodes].tolist(), strict=True)
            }
        if observed is None or len(self.targets) > 1:
            return {}
        values = observed[nodes, 0].tolist()
        texts = list(map(risk_text, values)) if self.survival else rounded(values)
        return {node: [f"observed {text}"] for node, text in zip(nodes, texts, strict=True)}

    def _outcome_lines(self, node: int) -> list[str]:
        model = self.model
        shares = model.tree.values[node]
        if self.survival:
            return _survival_lines(self.survival.facts(node), model.tree.nodes["n_rows"].item(node))
        if not self.has_shares:
            return []
        if self._counts_rows:
            return self._class_lines(node)
        if len(shares) <= _MAX_LISTED_CLASSES:
            return [" · ".join(whole_percent(share) for share in shares)]
        largest = np.argsort(-shares, kind="stable")[:2]
        return [f"{self.classes[k]}: {whole_percent(shares[k])}" for k in largest if shares[k] > 0]

    def _class_lines(self, node: int) -> list[str]:
        """The probability and the observed rows of one class."""
        model, chosen = self.model, int(self.model.labels[node, 0])
        k = self._positive if self._names_class and self._positive is not None else chosen
        # Whole percents would hide the differences between the rates of a rare class.
        write = whole_percent if self.rated is None else rate_percent
        name, share = f"{self.classes[k]}: ", write(model.tree.values[node, k])
        if model.observed is None:
            return [f"{name}{share} reweighted"]
        n, n_rows = int(model.observed[node, k]), int(model.tree.nodes["n_rows"][node])
        rows = f"{name}{n:,} of {n_rows:,} ({write(n / n_rows)})"
        if self._is_reweighted:
            return [rows, f"reweighted to {share}"]
        if not self._departs:
            return [rows]
        if self._names_class:
            return [rows, f"predicted {share}"]
        return [f"{share} likely", f"{n:,} of {n_rows:,} observed"]

    def _size_lines(self, node: int) -> list[str]:
        nodes = self.model.tree.nodes
        rows, weight = (whole_percent(nodes[f][node] / nodes[f][0]) for f in ("n_rows", "weight"))
        # The lines of one class have already counted the node's rows.
        is_counted = self.has_shares and self._counts_rows and self.model.observed is not None
        n_rows = count(nodes["n_rows"].item(node), "row")
        if self._shows_weights:
            return [n_rows] * (not is_counted) + [f"{rows} of rows", f"{weight} of weight"]
        return [f"{rows} of rows" if is_counted else f"{n_rows} ({rows})"]


def _survival_lines(facts: NodeFacts, n_rows: int) -> list[str]:
    among = f" in {facts.rows:,}" * (facts.rows != n_rows)
    return [f"median {time_text(facts.median)}", count(facts.events, "event") + among]
