"""Names, values and tables as text that cannot be misread."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from functools import lru_cache
from typing import Any

import numpy as np

_MAX_REPR_LENGTH = 120
_WORD = re.compile(r"[^\W\d][\w.]*")
_FIGURE = re.compile(r"[\w.:+-]+")
_RESERVED = re.compile(
    "if|then|else|and|or|not|in|is|missing|present|true|false|inf|nan|against", re.I
)
#: A longer cell does not set its column's width, or one long list would pad all the other rows.
_MAX_ALIGNED = 48


def clipped(text: str, length: int) -> str:
    """The text, or so much of its start and "..."."""
    return text if len(text) <= length else text[:length] + "..."


def short_repr(value: object) -> str:
    """`repr` on one line of bounded length."""
    if isinstance(value, int) and value.bit_length() > 256:  # Python refuses to print huge ones
        return f"<an integer of {value.bit_length()} bits>"
    text = " ".join(line.strip() for line in repr(value).splitlines())
    return clipped(text, _MAX_REPR_LENGTH)


@lru_cache(maxsize=4096, typed=True)  # a tree repeats a few names and levels at every node
def quote(text: str) -> str:
    """A plain word as it is, and any other text as a Python literal, on one line."""
    is_plain = _WORD.fullmatch(text) and not _RESERVED.fullmatch(text)
    return text if is_plain else repr(str(text))


def label(value: Any) -> str:
    """A level or a class. Text that looks like a number is quoted, so the two stay apart."""
    if isinstance(value, str):
        return quote(str.__str__(value))
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, bytes):
        return repr(bytes(value))
    text = value.isoformat() if isinstance(value, date) else str(value)
    return text if _FIGURE.fullmatch(text) else repr(text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def aligned(lines: Sequence[Sequence[str]], indent: int) -> Iterator[str]:
    """Lines of cells, padded into columns."""
    widths = [
        max([0, *[length for length in map(len, column) if length <= _MAX_ALIGNED]])
        for column in zip(*lines, strict=True)
    ]
    return (
        " " * indent + "  ".join(map(str.ljust, line, widths, strict=True)).rstrip()
        for line in lines
    )


def columns(lines: Sequence[Sequence[str]], sides: str) -> Iterator[str]:
    """As `aligned`, but flush right in the columns for which `sides` has a ">"."""
    widths = [
        max(map(len, column)) if side == ">" else 0
        for column, side in zip(zip(*lines, strict=True), sides, strict=True)
    ]
    return aligned([list(map(str.rjust, line, widths, strict=True)) for line in lines], 2)


def amount(value: float, digits: int = 4) -> str:
    """A number to so many significant digits, and with all its whole digits if they are few."""
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:.{digits}g}"


def percent(share: float) -> str:
    # Rounding must not pass off a mixed node as a pure one.
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1:
        return ">99.9%"
    return f"{100 * share:.1f}".removesuffix(".0") + "%"
