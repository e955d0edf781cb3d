"""Columns of figures as a person would write them."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._support.text import amount, columns, percent
from .outcomes import digits_needed

MAX_PRINTED_ROWS = 60
#: A table shows this many digits fewer than a rule does, and up to `_MAX_GROUPED` with commas.
_FEWER_DIGITS, _MAX_GROUPED = 2, 6
_UNKNOWN = "n/a"


class Printable(dict[str, Any]):
    """A dict of columns that has its own `repr`."""

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        # IPython would otherwise show any dict as a dict.
        printer.text(repr(self))


def lay_out(cells: Mapping[str, Sequence[str]], left: Collection[str]) -> Iterator[str]:
    """Columns of text under their headings, flush right except those in `left`."""
    lines = list(zip(*([name, *column] for name, column in cells.items()), strict=True))
    return columns(lines, "".join("<" if name in left else ">" for name in cells))


def decimals(values: Any, places: int) -> list[str]:
    return [_UNKNOWN if math.isnan(value) else f"{value:.{places}f}" for value in values]


def percents(shares: Any) -> list[str]:
    """With one decimal each, so that they line up."""
    cells = [_UNKNOWN if math.isnan(share) else percent(share) for share in shares]
    return [cell if "." in cell else cell.replace("%", ".0%") for cell in cells]


def amounts(values: Any) -> list[str]:
    """To four digits, or more if a large common offset would hide the differences."""
    values = np.asarray(values, np.float64)
    known = np.unique(values[np.isfinite(values)])
    digits = (digits_needed(known) if len(known) > 1 else _MAX_GROUPED) - _FEWER_DIGITS
    cells = [amount(v, digits) if digits <= _MAX_GROUPED else f"{v:.{digits}g}" for v in values]
    return [_UNKNOWN if cell == "nan" else cell for cell in cells]
