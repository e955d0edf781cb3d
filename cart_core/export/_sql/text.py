"""Text in SQL, read by the library's rules: as a label, or as the value that it spells."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..._model.schema import NUMERIC_KINDS, Feature
from ..._support.spelling import BOOLEANS, GROUP_MARKS, USUAL_MISSING, Spelling
from .._unread_text import unread_spelling
from .dialects import Dialect

#: The texts that stand for each level's code, and under None those for a gap.
Texts = dict[int | None, list[str]]


def is_in(value: str, constants: Sequence[str]) -> str:
    if len(constants) == 1:
        return f"{value} = {constants[0]}"
    return f"{value} IN ({', '.join(constants)})" if constants else "0 = 1"


def texts_by_code(feature: Feature) -> Texts:
    """A padded text is left out if it means the same once trimmed, as those of a char(n) do."""
    texts: Texts = defaultdict(list)
    for text, code in feature.codes.items():
        if isinstance(text, str):
            bare = text.strip(" ")
            if bare == text or feature.codes.get(bare) != code:
                texts[None if math.isnan(code) else int(code)].append(text)
    return texts


def label(dialect: Dialect, column: str, texts: Texts) -> str:
    """The text to look up: as it is if it is known so, and else without its padding."""
    text = dialect.text.format(column)
    exact, trimmed = (dialect.exact.format(t) for t in (text, dialect.trimmed.format(text)))
    known = [known for code, group in texts.items() if code is not None for known in group]
    # Most values are a level as they stand, and to find that out costs less than to trim them.
    if len(known) > dialect.few_levels:
        known = list(filter(_is_padded, known))
    gaps = texts.get(None, [])
    found = _unless_in(trimmed, list(map(dialect.level, gaps)))
    outcomes = ((known, exact), (list(filter(_is_padded, gaps)), "NULL"))
    whens = [f"WHEN {_is_one_of(dialect, exact, ts)} THEN {then} " for ts, then in outcomes if ts]
    return f"CASE {''.join(whens)}ELSE {found} END" if whens else found


def value(dialect: Dialect, column: str, sort: str, feature: Feature) -> str:
    """A column through the dialect's conversion called `sort`.

    If it was text in training, it may be text here too, or it may have been given a type.
    """
    conversion: str = getattr(dialect, sort)
    spelling = feature.spelling
    if spelling is not None and sort in dialect.time_types:
        found = conversion.format(f"CAST({column} AS {dialect.time_types[sort]})")
    else:
        found = conversion.format(column)
    if spelling is not None and dialect.is_text is not None:
        is_text = dialect.is_text.format(column)
        text = dialect.trimmed.format(dialect.text.format(column))
        marks = dict.fromkeys(("", *USUAL_MISSING, *(spelling.missing or ())))
        is_gap = _is_one_of(dialect, dialect.exact.format(text), marks)
        read = _read(dialect, text, sort, spelling)
        reading = f" WHEN {is_text} THEN {read}" if read else ""
        found = f"CASE WHEN {is_text} AND {is_gap} THEN NULL{reading} ELSE {found} END"
    return _unless_in(found, list(map(dialect.double, feature.gap_numbers)))


def unread(dialect: Dialect, feature: Feature) -> str | None:
    """What `value` cannot read of a column's spelling in training, if anything."""
    is_read = feature.kind in NUMERIC_KINDS and dialect.is_text is not None
    return None if is_read else unread_spelling(feature)


def _read(dialect: Dialect, text: str, sort: str, spelling: Spelling) -> str | None:
    """The value of trimmed text, if the usual conversion would not give it."""
    if sort == "boolean":
        whens = [f"WHEN {dialect.string(word)} THEN {int(flag)}" for word, flag in BOOLEANS.items()]
        return f"CASE LOWER({text}) {' '.join(whens)} END"
    if sort == "zoned" and sort not in dialect.time_types:  # MySQL would ignore a Z
        return dialect.zoned.format(f"REPLACE({text}, 'Z', '+00:00')")
    if sort != "number" or not (spelling.unit or spelling.decimal):
        return None
    changes = {"\u2212": "-"} | ({spelling.unit: ""} if spelling.unit else {})
    if spelling.decimal:
        changes |= dict.fromkeys(GROUP_MARKS[spelling.decimal].strip("[]"), "")
        changes |= {spelling.decimal: "."}
    for old, new in changes.items():
        text = f"REPLACE({text}, {dialect.string(old)}, {dialect.string(new)})"
    return dialect.number.format(text)


def _is_padded(text: str) -> bool:
    return text != text.strip(" ")


def _unless_in(value: str, gaps: Sequence[str]) -> str:
    return f"CASE WHEN NOT ({is_in(value, gaps)}) THEN {value} END" if gaps else value


def _is_one_of(dialect: Dialect, text: str, options: Iterable[str]) -> str:
    return is_in(text, list(map(dialect.level, options)))
