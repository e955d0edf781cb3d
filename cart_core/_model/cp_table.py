"""The pruning sequence as a small table."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cp_text import cp_text

_MAX_PRINTED_ROWS = 60


class CpTable(Mapping[str, NDArray[Any]]):
    """One row per pruned subtree, from the root alone to the largest. Index it by column.

    ``cp``
        The lowest price of a split at which this subtree is the cheapest.
    ``n_splits``
        Its number of splits: one less than its leaves.
    ``rel_error``
        Its training risk, as a share of the root's.
    ``cv_error``, ``cv_std``
        After cross-validation: its held-out loss, as a share of the root's training loss, and the
        standard error of that.

    ``pandas.DataFrame(dict(table))`` makes a data frame of it.
    """

    def __init__(self, columns: Mapping[str, NDArray[Any]]) -> None:
        self._columns = dict(columns)
        for column in self._columns.values():
            column.setflags(write=False)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._columns:
            hint = " Fit with cv=10 to cross-validate." if name in ("cv_error", "cv_std") else ""
            raise KeyError(f"The cp table has no column {name!r}, only {list(self)}.{hint}")
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, CpTable)
            and list(self) == list(other)
            and all(np.array_equal(self[name], other[name]) for name in self)
        )

    def __repr__(self) -> str:
        n_rows = len(self["cp"])
        n_hidden = max(0, n_rows - _MAX_PRINTED_ROWS)
        shown = [*range(n_rows - n_hidden - 1), n_rows - 1]
        lines = ["".join(f"{name:>13}" for name in self)]
        lines += [
            "".join(
                _cp_cell(column, row) if name == "cp" else _cell(column[row])
                for name, column in self.items()
            )
            for row in shown
        ]
        if n_hidden:
            lines.insert(-1, f"{'...':>13} {n_hidden} more rows")
        return "\n".join(lines)


def _cp_cell(cps: NDArray[np.float64], row: int) -> str:
    """A value that gives this row's tree, which rounding to the nearest would often not."""
    cp = float(cps[row])
    if not math.isfinite(cp):
        return _cell(cp)
    digits = 7 + math.floor(math.log10(cp)) if cp >= 1e-4 else 3
    text = cp_text(cp, cps[row - 1] if row else math.inf, digits)
    cell = _cell(float(text))
    return cell if float(cell) == float(text) else f" {text:>12}"


def _cell(value: Any) -> str:
    if isinstance(value, np.integer):
        return f"{value:13d}"
    return f"{value:13.2e}" if 0 < value < 1e-4 else f"{value:13.6f}"
