"""Read a column of text as numbers, booleans or times. `fit` and `predict` both come here.

The rules are those of `_support/spelling.py`, which Arrow applies to many cells at once.
"""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import UTC
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..._support.spelling import (
    BOOLEANS,
    GROUP_MARKS,
    GROUPED,
    ISO,
    NUMBER,
    PADDING,
    USUAL_MISSING,
    parse_clock,
    parse_time,
)
from ..._table.text_columns import doubts_century
from ..console import UsageError, note, shown
from ..files.rows import flags, is_text, text_bytes

_NO_TEXT = pa.scalar(None, pa.string())
_N_CELLS_TRIED = 32
#: The blocks of a file repeat their dates.
_parse_time = lru_cache(maxsize=1 << 16)(parse_time)


class FileColumn(NamedTuple):
    """Some rows of one column, with what a message needs."""

    name: str
    values: Any
    numbers: NDArray[np.int64]

    def first(self, mask: NDArray[np.bool_]) -> tuple[str, str]:
        """The first marked cell, and a phrase that says where it is."""
        position = int(mask.argmax())
        cell = str(self.values[position].as_py()).strip()
        return cell, f"Column {shown(self.name)} has {shown(cell)} in row {self.numbers[position]}"

    def unread(self, result: Any) -> NDArray[np.bool_]:
        """Which cells have a value that `result` lacks."""
        return flags(result.is_null()) & flags(self.values.is_valid())


class Gaps:
    """Turns the spellings of missing into nulls, and counts those that it meets.

    `given` replaces the usual spellings in text. Among numbers or dates they can mean nothing
    else, so there they always count. `added` counts as well as either.
    """

    def __init__(self, given: Sequence[str] | None, added: Sequence[str] | None = None) -> None:
        self.given = given
        self.chosen = (*(given or ()), *(added or ()))
        self._on_command_line = (given if added is None else added) or ()
        self.in_text = frozenset(("", *self.chosen, *(USUAL_MISSING if given is None else ())))
        self.in_values = self.in_text.union(USUAL_MISSING)
        self.seen: Counter[str] = Counter()
        self._spellings = pa.array(sorted(self.in_values))
        self._codes = [float(text) for text in self.chosen if re.match(NUMBER, text)]

    def blank_values(self, column: FileColumn) -> FileColumn:
        """Trim a column of numbers, booleans or times, and null its gaps."""
        values, (data, _) = column.values, text_bytes(column.values)
        if data.size and data.view(np.int8).min() <= ord('"'):  # else no byte could be padding
            values = pc.utf8_trim(values, PADDING)
        is_gap = pc.is_in(values, self._spellings)
        if is_gap.true_count:
            for entry in pc.value_counts(values.filter(is_gap)).to_pylist():
                self.seen[entry["values"]] += entry["counts"]
            values = pc.if_else(is_gap, _NO_TEXT, values)
        return column._replace(values=values)

    def blank_codes(self, numbers: Any) -> Any:
        """Null numbers such as -999 that stand for a gap, however they were written."""
        for code in self._codes:
            is_gap = pc.equal(numbers.cast(pa.float64(), safe=False), code)
            if is_gap.true_count:
                self.seen[f"{code:.15g}"] += is_gap.true_count
                numbers = pc.if_else(is_gap, None, numbers)
        return numbers

    def flag_adding(self, words: Collection[str]) -> str:
        """The --na that takes these words for gaps as well."""
        return shlex.join(["--na", *dict.fromkeys([*self._on_command_line, *words])])

    def report(self) -> None:
        if seen := [f"{shown(text)} ({n:,})" for text, n in self.seen.most_common() if text]:
            note(f"Taken as missing, like empty cells: {', '.join(seen)}. --na changes this.")


def is_number(array: Any) -> bool:
    """Whether Parquet has given this column a type of number."""
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(test(array.type) for test in tests)


def as_text(values: Any) -> Any:
    return values if is_text(values) else values.cast(pa.string())


def parse_numbers(values: Any, decimal: str | None, unit: str | None = None) -> Any:
    """Floats, and null for what is no number. Thousands may be grouped only if `decimal` is set."""
    if unit is not None:
        if unit == "%":  # a cell without the sign is refused: 0.5 might mean 50%
            values = pc.if_else(pc.match_substring(values, unit), values, _NO_TEXT)
        values = pc.replace_substring(values, unit, "", max_replacements=1)
        values = pc.utf8_trim_whitespace(values)
    if decimal != "," and (numbers := _cast_whole(values, pa.float64())) is not None:
        return numbers
    if decimal is not None:
        values = _without_grouping(values, decimal)
        if (numbers := _cast_whole(values, pa.float64())) is not None:
            return numbers
    values = pc.replace_substring(values, "\u2212", "-")
    is_readable = pc.match_substring_regex(values, NUMBER)
    return pc.if_else(is_readable, values, _NO_TEXT).cast(pa.float64())


def _cast_whole(values: Any, dtype: Any) -> Any:
    """The cells in this type, or None if any does not fit it."""
    with suppress(pa.ArrowInvalid):
        # A failing cast is slow, as Arrow builds a message for each bad cell, so try a few first.
        values.take(np.arange(0, len(values), len(values) // _N_CELLS_TRIED + 1)).cast(dtype)
        return values.cast(dtype)
    return None


def _without_grouping(values: Any, decimal: str) -> Any:
    marks = GROUP_MARKS[decimal]
    has_marks = pc.match_substring_regex(values, marks)
    if has_marks.true_count:
        is_wrong = pc.and_not(has_marks, pc.match_substring_regex(values, GROUPED[decimal]))
        values = pc.if_else(is_wrong, _NO_TEXT, pc.replace_substring_regex(values, marks, ""))
    return pc.replace_substring(values, decimal, ".")


def decimal_advice(strays: Any, decimal: str | None) -> str:
    """The --decimal that would make numbers of all these cells, if there is one."""
    fits = [m for m in ",." if m != decimal and not parse_numbers(strays, m).null_count]
    meanings = {",": "--decimal , for 1.234,5 or 12,5", ".": "--decimal . for 1,234.5 or 12.5"}
    return f"Pass {' or '.join(meanings[mark] for mark in fits)}." if fits else ""


def require_numbers(
    column: FileColumn, numbers: Any, decimal: str | None, gaps: Gaps, unit: str | None
) -> None:
    """Refuse a column that must be numbers, if any cell was not read as one."""
    if numbers.null_count > column.values.null_count:
        cell, place = column.first(column.unread(numbers))
        advice = decimal_advice(pa.array([cell.replace(unit or "", "").strip()]), decimal)
        if re.fullmatch(r"\(.*\d.*\)|.*\d-", cell):
            advice = "Write a negative number with a minus before it."
        advice = advice or f"Correct it, or pass {gaps.flag_adding([cell])} if it means missing."
        raise UsageError(f"{place}, where a number{f' in {unit}' * bool(unit)} belongs. {advice}")


def parse_booleans(values: Any) -> Any:
    coded = values.dictionary_encode()
    meanings = [BOOLEANS.get(text.lower()) for text in coded.dictionary.to_pylist()]
    return pa.array(meanings, pa.bool_()).take(coded.indices)


def parse_times(column: FileColumn, formats: Sequence[str]) -> Any:
    """Timestamps, in UTC if they have offsets, and null for what fits none of the formats."""
    if ISO in formats:
        for dtype in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
            if (timestamps := _cast_whole(column.values, dtype)) is not None:
                return timestamps
    # Arrow's own strptime would take 31 February for a day in March.
    coded = column.values.dictionary_encode()
    times = [_parse_time(text, tuple(formats)) for text in coded.dictionary.to_pylist()]
    zones = {time.tzinfo for time in times if time is not None}
    if len(zones) > 1:
        raise UsageError(
            f"Column {shown(column.name)} mixes times with and without an offset from UTC. "
            "Give all of them one, or none."
        )
    return pa.array(times, pa.timestamp("us", "UTC" if UTC in zones else None)).take(coded.indices)


def parse_clocks(values: Any, layout: str) -> Any:
    """Times of day as durations, and null for what does not fit."""
    coded = values.dictionary_encode()
    times = [parse_clock(text, layout) for text in coded.dictionary.to_pylist()]
    return pa.array(times, pa.duration("us")).take(coded.indices)


def check_centuries(column: FileColumn, times: Any, layout: str, *, is_whole: bool) -> None:
    """Refuse two-digit years that were most likely read into the wrong century.

    A part of a column may well be all far ahead, so that is refused only if it straddles two.
    """
    if "%y" not in layout or times.null_count == len(times):
        return
    first, last = (bound.as_py() for bound in pc.min_max(times).values())
    if doubts_century(layout, first.year, last.year) and (is_whole or first.year < 2000):
        _, place = column.first(flags(pc.equal(times, pa.scalar(last, times.type))))
        raise UsageError(
            f"{place}, which could be in {last.year - 100} or in {last.year}: years of two digits "
            "leave the century in doubt. Write the years with four digits."
        )


def check_weights(column: FileColumn, role: str = "weight") -> NDArray[np.float64]:
    """Numbers as weights or exposures. Unlike the estimator's, this message names the row."""
    weights = np.asarray(column.values.to_numpy(zero_copy_only=False), np.float64)
    if (is_bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        needed = "a weight" if role == "weight" else "an exposure"
        raise UsageError(
            f"The {role} {shown(column.name)} is missing, negative or infinite in row "
            f"{column.numbers[is_bad.argmax()]}. Give each row {needed} of 0 or more."
        )
    return weights


def check_exposure(column: FileColumn, counts: Iterable[Any]) -> NDArray[np.float64]:
    """`counts` has each output's events, with NaN where they are not known."""
    exposure = check_weights(column, "exposure")
    for events in counts:
        if (is_bad := (exposure == 0) & (np.asarray(events, np.float64) > 0)).any():
            raise UsageError(
                f"The exposure {shown(column.name)} is 0 in row {column.numbers[is_bad.argmax()]}, "
                "which has events, so its rate would be infinite. Correct it, or drop such rows."
            )
    return exposure


def code_groups(column: FileColumn) -> NDArray[Any]:
    if column.values.null_count:
        row = column.numbers[flags(column.values.is_null()).argmax()]
        raise UsageError(f"The group {shown(column.name)} is missing in row {row}. Fill it in.")
    return np.asarray(as_text(column.values).dictionary_encode().indices)
