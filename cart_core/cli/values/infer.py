"""Decide what each column of a training file holds. What is in doubt is refused, not guessed."""

import re
import shlex
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..._support.spelling import ISO, USUAL_MISSING, parse_clock
from ..._support.text import count
from ..._table.text_columns import (
    CODE,
    COMMA_THOUSANDS,
    fitting_formats,
    is_clock_format,
    likely_formats,
    sample_positions,
)
from ..console import UsageError, listed, shown
from ..files.rows import flags, is_text, text_bytes
from .cells import (
    FileColumn,
    Gaps,
    as_text,
    check_centuries,
    decimal_advice,
    is_number,
    parse_booleans,
    parse_clocks,
    parse_numbers,
    parse_times,
    require_numbers,
)
from .levels import learn_levels

_DIGITS = r"[-+\x{2212}]?\p{Nd}[\p{Nd}.,' \x{a0}\x{202f}]*"
#: A number with a currency, a unit, grouped thousands or an accountant's minus.
_LIKE_A_NUMBER = (
    rf"^[-(]?([\pL]{{0,2}}\p{{Sc}} ?|[A-Z]{{3}} )?{_DIGITS}"
    r"(\p{Sc}|%|[\pL°][\pL°/²³]{0,5})?[-)]?$"
)
#: A looser filter. It spares most text columns the pattern above, which is slow to compile.
_ROUGHLY_LIKE_A_NUMBER = _LIKE_A_NUMBER.replace(r"\pL", r"A-Za-z\x{80}-\x{10ffff}")
#: Two commas, a point after a comma, or a point that stands between no thousands.
_NO_DECIMAL_COMMA = r",.*[,.]\d|\.(\d{1,2}|\d{4,})(\D|$)"
_POINT_BETWEEN_THOUSANDS = r"^-?[1-9]\d{0,2}(\.\d{3})?$|^0$"
#: A column with this share of one type is of that type, and the rest are strays.
_MOST = 0.9
_MAX_STRAY_WORDS = 3
_DOTTED_CLOCK = "%H.%M.%S"


class TypedColumn(NamedTuple):
    """A typed column, and how it was read."""

    name: str
    values: Any
    #: number, boolean, date, datetime, duration, category, ordered or empty.
    kind: str
    remark: str = ""
    date_format: str | None = None
    unit: str | None = None
    #: Whether commas were found between thousands.
    is_grouped: bool = False


class ReadingOptions(NamedTuple):
    """What the user has said about all columns."""

    gaps: Gaps
    decimal: str | None
    date_formats: Sequence[str]
    #: Whether 1.234 could be a thousand and more.
    doubts_points: bool
    #: Between the file's fields; None for Parquet.
    separator: str | None
    #: Whether labels are classes to predict, so that taking one for a gap loses its rows.
    is_target: bool = False


def doubts_points(columns: Sequence[FileColumn], separator: str | None) -> bool:
    """Semicolons suggest a decimal comma, unless some number shows a decimal point."""
    decimal_point = r"^\s*-?(\d*\.(\d{1,2}|\d{4,})|(0|\d{4,})\.\d+)\s*$"
    return separator == ";" and not any(
        pc.match_substring_regex(column.values, decimal_point).true_count for column in columns
    )


def infer(column: FileColumn, options: ReadingOptions, forced: str | None = None) -> TypedColumn:
    """Type a column. `forced` is "number" or "category", if the user has chosen."""
    gaps = options.gaps
    if forced == "category" and not _is_ordered(column.values):
        return _categories(column, options)
    if forced == "number" and not is_number(column.values):
        column = column._replace(values=as_text(column.values))
    if not is_text(column.values):
        return _typed(column, options)

    # Which texts mean missing depends on the column's type, so they are first counted on trial.
    trial = Gaps(gaps.given)
    bare = trial.blank_values(column)
    if bare.values.null_count == len(bare.values):
        return _categories(column, options)
    is_grouped = _groups_thousands(bare, options)
    if is_grouped:
        options = options._replace(decimal=".")
    if forced == "number":
        if options.doubts_points:
            _refuse_doubtful_points(bare)
        typed: TypedColumn | str = _forced_numbers(bare, options)
    else:
        typed = _booleans(bare) or _times(bare, options) or _numbers(bare, options)
    if isinstance(typed, str):
        return _categories(column, options, typed)
    gaps.seen += trial.seen
    return typed._replace(is_grouped=is_grouped and typed.kind == "number")


def _is_ordered(values: Any) -> bool:
    return bool(pa.types.is_dictionary(values.type) and values.type.ordered)


def _typed(column: FileColumn, options: ReadingOptions) -> TypedColumn:
    """A Parquet column, which says what it holds."""
    name, values, dtype = column.name, column.values, column.values.type
    if values.null_count == len(values):
        return TypedColumn(name, values, "empty")
    if is_number(values):
        if not pa.types.is_integer(dtype):
            values = values.cast(pa.float64())
        return _number_column(name, values, options.gaps)
    if pa.types.is_nested(dtype):
        raise UsageError(
            f"Column {shown(name)} holds {dtype}, which a tree cannot split. "
            f"Pass --drop {shlex.quote(name)}."
        )
    for kind, test in (
        ("boolean", pa.types.is_boolean),
        ("date", pa.types.is_date),
        ("datetime", pa.types.is_timestamp),
        ("duration", pa.types.is_duration),
    ):
        if test(dtype):
            return TypedColumn(name, values, kind)
    if _is_ordered(values):
        return TypedColumn(name, values, "ordered")
    return _categories(column, options)


def _categories(column: FileColumn, options: ReadingOptions, remark: str = "") -> TypedColumn:
    gaps = options.gaps
    values = learn_levels(column.name, column.values, gaps, is_target=options.is_target)
    n_levels = pc.count_distinct(values).as_py()
    kept = pc.unique(values.filter(pc.is_in(values, pa.array(USUAL_MISSING)))).to_pylist()
    by_choice = f"not missing, since --na omits it: {listed(kept)}" if kept else ""
    if kept and gaps.given is None:
        by_choice = f"a class, unless --na lists it as missing: {listed(kept)}"
    size = "1 category" if n_levels == 1 else f"{n_levels:,} categories"
    remark = "; ".join(filter(None, [size, remark, by_choice]))
    return TypedColumn(column.name, values, "category" if n_levels else "empty", remark)


def _number_column(name: str, values: Any, gaps: Gaps, unit: str | None = None) -> TypedColumn:
    values = gaps.blank_codes(values)
    values = pc.if_else(pc.is_nan(values), None, values)
    if values.null_count == len(values):
        return TypedColumn(name, values, "empty")
    remark = "" if unit is None else f"in {unit}"
    return TypedColumn(name, values, "number", remark, unit=unit)


def _matches(column: FileColumn, pattern: str) -> NDArray[np.bool_]:
    return flags(pc.match_substring_regex(column.values, pattern))


def _has_unit_or_sign(column: FileColumn, is_stray: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which of the cells that are no number look like one, such as $5 or 12 kg."""
    for pattern in (_ROUGHLY_LIKE_A_NUMBER, _LIKE_A_NUMBER):
        if is_stray.any():
            is_stray = is_stray & _matches(column, pattern)
    return is_stray


def _n_present(column: FileColumn) -> int:
    return int(len(column.values) - column.values.null_count)


def _booleans(column: FileColumn) -> TypedColumn | None:
    def are_booleans(values: Any) -> bool:
        words = pc.unique(values)
        return len(words) <= 6 and {word.lower() for word in words.to_pylist()} <= {"true", "false"}

    present = column.values.drop_null()
    if are_booleans(present[:1]) and are_booleans(present):  # the first cell settles most columns
        return TypedColumn(column.name, parse_booleans(column.values), "boolean")
    return None


def _times(column: FileColumn, options: ReadingOptions) -> TypedColumn | None:
    present = column.values.drop_null()
    sample = present.take(sample_positions(len(present))).to_pylist()
    clocks = list(filter(is_clock_format, options.date_formats))
    days = [layout for layout in options.date_formats if layout not in clocks]
    formats = fitting_formats(sample, days)[:1] or likely_formats(sample)
    results = {layout: parse_times(column, [layout, ISO]) for layout in formats or ()}
    whole = {f: times for f, times in results.items() if not column.unread(times).any()}
    if not whole:  # 10.11.12 could be a time of day too, but is a date if it can be
        for layout in fitting_formats(sample, clocks):
            times = parse_clocks(column.values, layout)
            if not column.unread(times).any():
                return TypedColumn(column.name, times, "duration", "time since midnight", layout)
            results[layout] = times
        if formats is None and not results:
            return None
        raise _unread_times(column, sample, list(results.values()), options.gaps)
    (layout, times), *others = whole.items()
    for _, other in others:
        if not other.equals(times):
            choices = " or ".join(f"--date-format '{layout}'" for layout in whole)
            _, place = column.first(flags(pc.not_equal(other, times)))
            raise UsageError(f"{place}: which is the day, and which the month? Pass {choices}.")
    check_centuries(column, times, layout, is_whole=True)
    remembered = None if layout == ISO else layout
    remark = remembered or ""
    if "%y" in layout:
        first, last = (bound.as_py().year for bound in pc.min_max(times).values())
        remark += f", from {first} to {last}"
    if times.type.tz is None and times.equals(pc.floor_temporal(times, unit="day")):
        return TypedColumn(column.name, times.cast(pa.date32()), "date", remark, remembered)
    return TypedColumn(column.name, times, "datetime", remark, remembered)


def _unread_times(
    column: FileColumn, sample: Sequence[str], attempts: Sequence[Any], gaps: Gaps
) -> UsageError:
    """The error for a column that looks like dates, though no format reads it all."""
    closest = min(attempts, key=lambda times: times.null_count, default=None)
    cell, place = column.first(column.unread(closest or pa.nulls(len(column.values))))
    categorical = f"--categorical {shlex.quote(column.name)}"
    if all(parse_clock(text, _DOTTED_CLOCK) is not None for text in [cell, *sample]):
        return UsageError(
            f"{place}, which looks like a time of day. Pass --date-format '{_DOTTED_CLOCK}' to "
            f"read it as the time since midnight, or pass {categorical}."
        )
    if attempts:
        return _stray(column, f"{place}, among dates or times.", [cell], gaps)
    return UsageError(
        f"{place}, which looks like a date in an unknown format. Pass it, as in "
        f"--date-format '%d/%m/%Y', or pass {categorical}."
    )


def _groups_thousands(column: FileColumn, options: ReadingOptions) -> bool:
    """Whether every comma stands between thousands, and cannot well be a decimal mark."""
    if options.decimal or ord(",") not in text_bytes(column.values)[0]:
        return False
    with_commas = column.values.filter(pc.match_substring(column.values, ","))
    if not len(with_commas) or pc.match_substring_regex(with_commas, COMMA_THOUSANDS).false_count:
        return False
    # 1,428 has two readings, but a file that needs its commas for decimals has other separators.
    return options.separator == "," or bool(_matches(column, _NO_DECIMAL_COMMA).any())


def _numbers(column: FileColumn, options: ReadingOptions) -> TypedColumn | str:
    """The numbers, or else a remark on why the column is one of categories."""
    numbers = parse_numbers(column.values, options.decimal)
    is_stray = column.unread(numbers)
    if remark := _remark_on_codes(column, numbers, is_stray):
        return remark
    if not is_stray.any():
        if options.doubts_points:
            _refuse_doubtful_points(column)
        return _number_column(column.name, _exact(column, numbers), options.gaps)

    strays = column.values.filter(is_stray)
    words = pc.unique(strays)
    n_present, n_numbers = _n_present(column), len(numbers) - numbers.null_count
    _, place = column.first(is_stray)
    categorical = f"--categorical {shlex.quote(column.name)}"
    has_unit_or_sign = _has_unit_or_sign(column, is_stray)
    is_nearly_numbers = n_numbers + has_unit_or_sign.sum() >= _MOST * n_present
    if is_nearly_numbers and (
        advice := decimal_advice(column.values.filter(has_unit_or_sign), options.decimal)
        if has_unit_or_sign.any()
        else ""
    ):
        _, place = column.first(has_unit_or_sign)
        raise UsageError(f"{place}. {advice} If these are labels, pass {categorical}.")

    n_distinct = pc.count_distinct(numbers).as_py()
    has_few_words = len(words) <= _MAX_STRAY_WORDS and (
        n_distinct > len(words) or n_numbers >= len(strays)
    )
    if has_few_words or n_numbers >= _MOST * n_present:
        problem = f"{place}, among {count(n_numbers, 'number')}."
        raise _stray(column, problem, words.to_pylist(), options.gaps)
    # A few values such as 1st, 2nd or "36 months" are as good as levels, and 12A is a seat.
    is_measured = len(words) > 2 * _MAX_STRAY_WORDS and len(_units(words)) <= _MAX_STRAY_WORDS
    if is_nearly_numbers and is_measured:
        raise UsageError(
            f"{place}, which looks like a number with a unit or a sign. Pass --numeric "
            f"{shlex.quote(column.name)} to read past one unit, write negative numbers as -5, "
            f"or else pass {categorical}."
        )
    if n_numbers:
        return f"mixes {count(n_numbers, 'number')} with text such as {listed(words[:1])}"
    return ""


def _remark_on_codes(column: FileColumn, numbers: Any, is_stray: NDArray[np.bool_]) -> str:
    """Empty, unless the column's digits are codes such as 007."""
    if numbers.null_count == len(numbers) or pc.not_equal(numbers, pc.floor(numbers)).true_count:
        return ""  # no numbers, or fractions: the slow search of the text is needless
    is_code = _matches(column, CODE)
    if is_code.any() and (is_stray | _matches(column, r"^\d+$")).sum() == _n_present(column):
        code = shown(column.first(is_code)[0])
        if not is_stray.any() or 2 * is_code.sum() > _n_present(column):
            return f"codes such as {code}; --numeric reads numbers"
    return ""


def _exact(column: FileColumn, numbers: Any) -> Any:
    """Integers where floats would round them, so that the estimator can tell if any merge."""
    is_large = pc.max(pc.abs(numbers)).as_py() >= 2**53
    if is_large and _matches(column, r"^-?\d{1,18}$").sum() == _n_present(column):
        return column.values.cast(pa.int64())
    return numbers


def _refuse_doubtful_points(column: FileColumn) -> None:
    has_point = _matches(column, r"\.")
    if has_point.any() and _matches(column, _POINT_BETWEEN_THOUSANDS).sum() == _n_present(column):
        raise UsageError(
            f"{column.first(has_point)[1]}, in a file with semicolons. Pass --decimal . if that "
            "is a decimal point, or --decimal , if it stands between thousands."
        )


def _units(words: Any) -> list[str]:
    bare = pc.replace_substring_regex(pc.utf8_ltrim(words, "-+"), _DIGITS, "", max_replacements=1)
    return [unit for unit in pc.unique(pc.utf8_trim_whitespace(bare)).to_pylist() if unit]


def _forced_numbers(column: FileColumn, options: ReadingOptions) -> TypedColumn:
    numbers = parse_numbers(column.values, options.decimal)
    has_unit_or_sign = _has_unit_or_sign(column, column.unread(numbers))
    units = _units(column.values.filter(has_unit_or_sign))
    if len(units) > 1:
        raise UsageError(f"Column {shown(column.name)} mixes the units {listed(units)}.")
    # Brackets or a dash are a sign, which must not be dropped.
    unit = units[0] if units and not re.search("[-()]", units[0]) else None
    if unit is not None:
        numbers = parse_numbers(column.values, options.decimal, unit)
    require_numbers(column, numbers, options.decimal, options.gaps, unit)
    return _number_column(column.name, _exact(column, numbers), options.gaps, unit)


def _stray(column: FileColumn, problem: str, words: Sequence[str], gaps: Gaps) -> UsageError:
    return UsageError(
        f"{problem} Correct it, pass {gaps.flag_adding(words[:_MAX_STRAY_WORDS])} if it means "
        f"missing, or pass --categorical {shlex.quote(column.name)} to read the column as labels."
    )
