"""Read a training column of text that holds numbers, booleans or dates, as the command line does.

Where the command line would refuse and name a flag, the column stays one of labels.
"""

import re
from collections.abc import Sequence
from itertools import compress, repeat
from operator import not_
from typing import Any, NamedTuple

from .._support.spelling import ISO, PADDING, Spelling, is_mark, read_text
from .column import Coded
from .text_columns import (
    CODE,
    COMMA_THOUSANDS,
    doubts_century,
    is_like_a_date,
    likely_formats,
    sample_positions,
)
from .values import LARGEST_EXACT_INTEGER, is_missing_value, is_text, show

_PLAIN = Spelling()
_GROUPED = Spelling(decimal=".")
#: The values that are spelled in letters alone.
_WORDS = ("true", "false", "inf", "infinity", "nan")
#: A number that may have a sign, a currency or a unit.
_LIKE_A_NUMBER = r"(?i)[-+](inf|infinity|nan)|\W{0,2}[0-9][0-9.,' ]*(e[-+]?[0-9]+)?[^0-9]{0,6}"
_TO_NUMBERS = "If it holds quantities, convert it to numbers"
_TO_DATES = "Convert it to dates"


class Parsed(NamedTuple):
    """The value of each label, and how they were spelled."""

    values: list[Any]
    spelling: Spelling


def read_column(column: Coded) -> Parsed | str:
    """Each label's value; or else advice, which is empty if the text looks like labels."""
    sample = [column.labels[i] for i in sample_positions(len(column.labels))]
    sample = [label.strip(PADDING) for label in sample if _is_filled_text(label)]
    if sample and not any(map(_is_like_a_value, sample)):
        return ""  # which settles most columns, however many labels they have
    labels = list(column.labels)
    for position in (column.counts() == 0).nonzero()[0].tolist():
        labels[position] = None
    is_filled = [(type(v) is str and v.isdigit()) or _is_filled_text(v) for v in labels]
    cells: list[str] = list(compress(labels, is_filled))
    others = [v for v in compress(labels, map(not_, is_filled)) if not is_missing_value(v)]
    if not cells and all(map(is_text, others)):
        return ""
    # A CSV reader leaves text for a mark of missing or a space. With neither, someone chose text.
    is_accident = bool(others) or any(map(str.startswith, cells, repeat(" ")))
    reading = _read_texts(list(map(str.strip, cells, repeat(PADDING))), is_accident)
    if isinstance(reading, str):
        return reading
    read = iter(reading.values)
    values = [
        next(read) if filled else None if is_text(label) else label
        for label, filled in zip(labels, is_filled, strict=True)
    ]
    return Parsed(values, reading.spelling)


def _is_filled_text(label: Any) -> bool:
    """Whether this is text, and no mark of missing."""
    return is_text(label) and not is_mark(label, _PLAIN)


def _is_like_a_value(text: str) -> bool:
    if text.isalpha():
        return text.lower() in _WORDS
    return bool(re.fullmatch(_LIKE_A_NUMBER, text)) or is_like_a_date(text)


def _read_texts(texts: list[str], is_accident: bool) -> Parsed | str:
    if all(text.lower() in ("true", "false") for text in texts):
        return Parsed(_read_all(texts, "boolean", _PLAIN), _PLAIN) if is_accident else ""
    if all(map(str.isdigit, texts)) and (
        not is_accident or any(map(re.compile(CODE).match, texts))
    ):
        return _as_codes(texts)
    sample = [texts[position] for position in sample_positions(len(texts))]
    if (formats := likely_formats(sample)) is not None:
        return _read_dates(texts, formats)
    if None in (numbers := _read_all(sample, "number", _GROUPED)):
        is_nearly_numbers = 2 * sum(map(_is_like_a_value, sample)) > len(sample)
        return _as_stray(sample, numbers) if is_nearly_numbers else ""
    return _read_numbers(texts, is_accident)


def _as_codes(texts: Sequence[str]) -> str:
    return f"Digits such as {show(texts[0])} could be codes. {_TO_NUMBERS}"


def _as_stray(texts: Sequence[str], numbers: list[Any]) -> str:
    return f"{show(texts[numbers.index(None)])} is no plain number. {_TO_NUMBERS}"


def _read_all(texts: Sequence[str], kind: str, spelling: Spelling) -> list[Any]:
    return list(map(read_text, texts, repeat(kind), repeat(spelling)))


def _read_numbers(texts: list[str], is_accident: bool) -> Parsed | str:
    with_commas = [text for text in texts if "," in text]
    is_grouped = bool(with_commas) and all(re.match(COMMA_THOUSANDS, t) for t in with_commas)
    spelling = _GROUPED if is_grouped else _PLAIN
    numbers = _read_all(texts, "number", spelling)
    if None in numbers:
        return _as_stray(texts, numbers)
    if max(numbers) >= LARGEST_EXACT_INTEGER and all(map(str.isdigit, texts)):
        numbers = list(map(int, texts))  # so that any two which are one float are refused
    elif not (is_accident or is_grouped):
        # As in the diagnosis 038.9, the versions 1.1 and 1.10, or the answers -1, 0 and 1.
        has_zeros = any(map(re.compile("0[0-9]").match, texts))
        are_whole = all(text.lstrip("+-").isdigit() for text in texts)
        if has_zeros or are_whole or len(set(numbers)) < len(set(texts)):
            return _as_codes(texts)
    return Parsed(numbers, spelling)


def _read_dates(texts: list[str], formats: list[str]) -> Parsed | str:
    spellings = [Spelling(date_format=None if layout == ISO else layout) for layout in formats]
    readings = [Parsed(_read_all(texts, "datetime", s), s) for s in spellings]
    whole = [reading for reading in readings if None not in reading.values]
    if not whole:
        stray = texts[readings[0].values.index(None) if readings else 0]
        return f"{show(stray)} is no date in a known format. {_TO_DATES}"
    times, spelling = whole[0]
    if any(other.values != times for other in whole[1:]):
        return f"In {show(texts[0])}, either number could be the month. {_TO_DATES}"
    if len({time.tzinfo for time in times}) > 1:
        return f"Only some of its times have an offset from UTC. {_TO_DATES}"
    if doubts_century(spelling.date_format or "", min(times).year, max(times).year):
        return f"Years of two digits leave the century in doubt. {_TO_DATES}"
    return whole[0]
