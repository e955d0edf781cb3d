"""Tell a last row of totals or averages from a last row of data."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..values.cells import parse_numbers
from .row_checks import is_gap
from .rows import RowBatch

_LABEL = re.compile(
    r"\b((?P<mean>average|avg|mean)|(grand |sub-?)?totals?|sum|(gesamt)?summe|gesamt|totale|totaal"
    r"|итого|合计|总计|合計)\b\W*",
    re.I,
)
_AROUND_FIGURES = ' \t\u00a0"$€£¥%'
#: Fewer values than this can add up by chance.
_MIN_TERMS = 5
#: A total is taken before the figures are rounded for display.
_ROUNDING = 1e-3


class _Figure:
    """A number in the last row, beside an account of the numbers above it."""

    def __init__(self, cell: str, decimal: str, numbers: NDArray[np.float64]) -> None:
        self.decimal, self.value = decimal, float(numbers[-1])
        self._step = 10.0 ** -len(cell.strip(_AROUND_FIGURES).partition(decimal)[2])
        self.restart()
        self.add(numbers[:-1])

    def restart(self) -> None:
        self.n_terms = self._n_values = 0
        self._sum, self._low, self._high = 0.0, np.inf, -np.inf

    def add(self, numbers: NDArray[np.float64]) -> None:
        if (numbers := numbers[_are_figures(numbers)]).size:
            self._n_values += numbers.size
            self.n_terms += int(np.count_nonzero(numbers))
            self._sum += float(numbers.sum())
            self._low = min(self._low, float(numbers.min()))
            self._high = max(self._high, float(numbers.max()))

    def exceeds(self, factor: float) -> bool:
        """Whether it is more than so many times the largest above it."""
        return abs(self.value) > factor * max(self._high, -self._low)

    @property
    def may_be_sum(self) -> bool:
        """Whether it could be the sum of these rows and of more like them."""
        if self._low < 0 < self._high:
            return self.exceeds(2)
        return self.exceeds(1) and abs(self.value) >= (1 - _ROUNDING) * abs(self._sum)

    @property
    def is_sum(self) -> bool:
        # A value far above all the others is suspect already, so it may miss the sum by rounding.
        slack = _ROUNDING if self.exceeds(3) else 1e-9
        return self.n_terms > 1 and abs(self.value - self._sum) <= slack * abs(self.value)

    @property
    def is_mean(self) -> bool:
        # If the values come in few steps, an ordinary one often equals the mean by chance.
        return 50 * self._step <= self._high - self._low and self.is_near_mean(1e-9)

    def is_near_mean(self, share_of_range: float) -> bool:
        slack = max(self._step / 2, share_of_range * (self._high - self._low))
        return self._n_values > 0 and abs(self.value - self._sum / self._n_values) <= slack


def ends_in_totals(end: RowBatch, read_all: Callable[[], Iterable[RowBatch]] | None) -> bool:
    """Judge the last of a file's last rows. `read_all` gives all its rows, if it has more."""
    cells = {position: cell for position, cell in enumerate(end.texts(-1)) if not is_gap(cell)}
    if end.size < 3 or not cells:
        return False
    columns = end.cells.columns
    figures = {at: figure for at in cells if (figure := _last_figure(cells[at], columns[at]))}
    first = min(cells)
    is_labelled = bool(_LABEL.search(cells[first]))
    left_out = [
        column
        for at, column in enumerate(columns)
        if at not in cells and 4 * column[:-1].null_count < end.size
    ]
    # A row of totals usually leaves the columns of text empty.
    is_sparse = len(cells) == len(figures) + is_labelled and any(
        np.isnan(_numbers(column, ".")).all() for column in left_out
    )
    is_new = not _holds(columns[first][:-1], cells[first])

    if read_all:
        # Adding up takes a second pass, so it is done only if the last row is suspect.
        if not (is_labelled or is_sparse or any(f.may_be_sum for f in figures.values())):
            return False
        for figure in figures.values():
            figure.restart()
        for rows in read_all():
            above = rows.where(rows.numbers < end.numbers[-1]).cells.columns
            is_new = is_new and not _holds(above[first], cells[first])
            for at, figure in figures.items():
                figure.add(_numbers(above[at], figure.decimal))

    found = list(figures.values())
    if _add_up(found, is_sparse) or (is_labelled and _bear_out_label(found, is_sparse)):
        return True
    # A bare label such as "Total" is believed, unless all else in the row is ordinary.
    word = _LABEL.fullmatch(cells[first])
    if not (word and is_new):
        return False
    if word["mean"] and found and all(figure.is_near_mean(0.05) for figure in found):
        return True
    return bool(left_out) or any(f.is_sum or (f.exceeds(1) and not word["mean"]) for f in found)


def _add_up(figures: list[_Figure], is_sparse: bool) -> bool:
    """Whether the figures need no label to show what they are."""
    sums = [f for f in figures if f.is_sum and f.exceeds(1) and f.n_terms >= _MIN_TERMS]
    n_means = sum(figure.is_mean for figure in figures) if is_sparse else 0
    is_plain = any(is_sparse or figure.exceeds(10) for figure in sums)
    return is_plain or len(sums) + n_means > _n_unexplained(figures)


def _bear_out_label(figures: list[_Figure], is_sparse: bool) -> bool:
    """Whether they tell "Total sales" from "Total Recall"."""
    if is_sparse and any(figure.exceeds(2) for figure in figures):
        return True
    return bool(figures) and 2 * _n_unexplained(figures) <= len(figures)


def _n_unexplained(figures: list[_Figure]) -> int:
    return sum(not (figure.is_sum or figure.is_mean) for figure in figures)


def _last_figure(cell: str, column: Any) -> _Figure | None:
    """The last cell, by the decimal mark that reads the most of its column."""
    if not re.search(r"\d", cell):
        return None
    readings = {".": _numbers(column, ".")}
    if np.isnan(readings["."]).sum() > column.null_count:
        readings[","] = _numbers(column, ",")
    decimal, numbers = min(readings.items(), key=lambda item: np.isnan(item[1]).sum())
    return _Figure(cell, decimal, numbers) if _are_figures(numbers)[-1] else None


def _numbers(cells: Any, decimal: str) -> NDArray[np.float64]:
    """NaN for what is no number."""
    numbers = parse_numbers(pc.utf8_trim(cells, _AROUND_FIGURES), decimal)
    return np.asarray(numbers.to_numpy(zero_copy_only=False))


def _are_figures(numbers: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.abs(numbers) < 1e290  # so that no sum overflows


def _holds(cells: Any, text: str) -> bool:
    return bool(pc.equal(pc.utf8_trim_whitespace(cells), text).true_count)
