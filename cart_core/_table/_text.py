"""Read a training column of text that holds numbers, booleans or dates, as the command line does.

Where the command line would refuse and name a flag, the column stays one of labels.
"""

import re
from collections.abc import Sequence
from itertools import compress, repeat
from typing import Any, NamedTuple

from .._spelling import ISO, PADDING, Spelling, is_mark, read_text
from .._text_columns import (
    CODE,
    COMMA_THOUSANDS,
    likely_formats,
    sample_positions,
    straddles_centuries,
)
from ._column import Coded
from ._values import LARGEST_EXACT_INTEGER, is_missing_value, is_text, show

_PLAIN = Spelling()
_GROUPED = Spelling(decimal=".")
#: The values that are spelled without a digit.
_WORDS = ("true", "false", "inf", "infinity", "nan")
_TO_NUMBERS = "If it holds quantities, convert it to numbers"
_TO_DATES = "Convert it to dates"


class Reading(NamedTuple):
    """The value of each label, and how they were spelled."""

    values: list[Any]
    spelling: Spelling


def read_column(column: Coded) -> Reading | str:
    """Each label's value; or else advice, which is empty if the text looks like labels."""
    first = next((label for label in column.labels if _is_filled_text(label)), None)
    if first is not None and not _may_be_a_value(first.strip(PADDING)):
        return ""  # which settles most columns
    labels = [
        label if n else None
        for label, n in zip(column.labels, column.counts().tolist(), strict=True)
    ]
    is_filled = list(map(_is_filled_text, labels))
    cells: list[Any] = list(compress(labels, is_filled))
    others = [v for v, filled in zip(labels, is_filled, strict=True) if not filled]
    others = [value for value in others if not is_missing_value(value)]
    if not cells and all(isinstance(value, str) for value in others):
        return ""
    # A CSV reader leaves text for a mark of missing or a space. With neither, someone chose text.
    is_accident = bool(others) or any(cell[0] == " " for cell in cells)
    reading = _read_texts([cell.strip(PADDING) for cell in cells], is_accident)
    if isinstance(reading, str):
        return reading
    read = iter(reading.values)
    values = [
        next(read) if filled else None if is_text(label) else label
        for label, filled in zip(labels, is_filled, strict=True)
    ]
    return Reading(values, reading.spelling)


def _is_filled_text(label: Any) -> bool:
    """Whether this is text, and no mark of missing."""
    return is_text(label) and not is_mark(label, _PLAIN)


def _may_be_a_value(text: str) -> bool:
    return bool(re.search("[0-9]", text)) or text.lower().lstrip("+-") in _WORDS


def _read_texts(texts: list[str], is_accident: bool) -> Reading | str:
    if all(text.lower() in ("true", "false") for text in texts):
        return Reading(_read_all(texts, "boolean", _PLAIN), _PLAIN) if is_accident else ""
    sample = [texts[position] for position in sample_positions(len(texts))]
    if (formats := likely_formats(sample)) is not None:
        return _read_dates(texts, formats)
    if 2 * _read_all(sample, "number", _GROUPED).count(None) > len(sample):
        is_dressed = (re.fullmatch(r"\W{0,2}[0-9][0-9., ]*( ?\D{1,5})?", text) for text in sample)
        return f"It has text such as {show(sample[0])}. {_TO_NUMBERS}" if all(is_dressed) else ""
    return _read_numbers(texts, is_accident)


def _read_all(texts: Sequence[str], kind: str, spelling: Spelling) -> list[Any]:
    return list(map(read_text, texts, repeat(kind), repeat(spelling)))


def _read_numbers(texts: list[str], is_accident: bool) -> Reading | str:
    with_commas = [text for text in texts if "," in text]
    is_grouped = bool(with_commas) and all(re.match(COMMA_THOUSANDS, t) for t in with_commas)
    spelling = _GROUPED if is_grouped else _PLAIN
    numbers = _read_all(texts, "number", spelling)
    if None in numbers:
        return f"{show(texts[numbers.index(None)])} is no number. {_TO_NUMBERS}"
    if all(map(str.isdigit, texts)):
        if not is_accident or any(map(re.compile(CODE).match, texts)):
            return f"Digits such as {show(texts[0])} could be codes. {_TO_NUMBERS}"
        if max(numbers) >= LARGEST_EXACT_INTEGER:  # so that any two which merge are refused
            numbers = list(map(int, texts))
    elif not (is_accident or is_grouped):
        # As in the diagnosis 038.9, the versions 1.1 and 1.10, or the answers -1, 0 and 1.
        has_zeros = any(map(re.compile("0[0-9]").match, texts))
        are_whole = all(text.lstrip("+-").isdigit() for text in texts)
        if has_zeros or are_whole or len(set(numbers)) < len(set(texts)):
            return f"Digits such as {show(texts[0])} could be codes. {_TO_NUMBERS}"
    return Reading(numbers, spelling)


def _read_dates(texts: list[str], formats: list[str]) -> Reading | str:
    spellings = [Spelling(date_format=None if layout == ISO else layout) for layout in formats]
    readings = [Reading(_read_all(texts, "datetime", s), s) for s in spellings]
    whole = [reading for reading in readings if None not in reading.values]
    if not whole:
        stray = texts[readings[0].values.index(None) if readings else 0]
        return f"{show(stray)} is no date in a known format. {_TO_DATES}"
    times, spelling = whole[0]
    if any(other.values != times for other in whole[1:]):
        return f"In {show(texts[0])}, either number could be the month. {_TO_DATES}"
    if len({time.tzinfo for time in times}) > 1:
        return f"Only some of its times have an offset from UTC. {_TO_DATES}"
    if straddles_centuries(spelling.date_format or "", min(times).year, max(times).year):
        return f"Years of two digits leave the century in doubt. {_TO_DATES}"
    return whole[0]
