"""The null model: the best constant for the rows being scored, as they are weighted there.

It is known only once the last chunk is in, so each chunk keeps what scoring it will need.
"""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._support.arrays import Floats
from .._errors import Errors
from .._inputs import Weights, average

#: Past `_MAX_VALUES`, neighbouring values are pooled into `_N_POOLS` of about equal weight.
_MAX_VALUES, _N_POOLS = 65_536, 16_384


def best_shares(totals: Floats) -> Floats:
    """The constant probabilities of least log loss and Brier score, from each class's weight."""
    shares: Floats = totals / totals.sum() if totals.any() else totals + 1 / len(totals)
    return shares


@dataclass(frozen=True, eq=False)
class Actuals:
    """The actual values of some rows, and their weights: numbers, or rows of class positions."""

    values: NDArray[Any]
    weights: Weights

    def merge(self, other: "Actuals") -> "Actuals":
        weights = np.concatenate([self._each_weight(), other._each_weight()])
        return Actuals(np.concatenate([self.values, other.values]), weights).condensed()

    def condensed(self) -> "Actuals":
        """The same for the null model's purposes, in a size that does not grow with the rows."""
        if self.values.ndim == 2:
            distinct, at = np.unique(self.values, axis=0, return_inverse=True)
            totals = np.bincount(at.ravel(), self._each_weight(), len(distinct))
            return Actuals(distinct, totals.astype(np.float64))
        return self if len(self.values) <= _MAX_VALUES else self._pooled()

    def share_equal_to(self, row: list[int]) -> float:
        return average((self.values == row).all(axis=1), self.weights)

    def constant(self, errors: Errors, is_median: bool) -> tuple[float, Errors]:
        """The mean or the median, and its errors. `errors` are any model's on the same rows."""
        constant = self._median() if is_median else errors.mean
        absolute = Errors.gather(self.values, constant, self.weights).absolute
        # Pooling hides some of the spread, which `errors` has in full.
        root_square = errors.root_square_of(constant) if is_median else errors.deviation
        return constant, dataclasses.replace(errors, root_square=root_square, absolute=absolute)

    def _each_weight(self) -> Floats:
        return np.ones(len(self.values)) if self.weights is None else self.weights

    def _ascending(self) -> tuple[Floats, Floats]:
        """The values that have weight, and their weights."""
        if self.weights is None:
            return np.sort(self.values), self._each_weight()
        order = self.values.argsort()
        order = order[self.weights[order] > 0]
        return self.values[order], self.weights[order]

    def _median(self) -> float:
        values, weights = self._ascending()
        so_far = weights.cumsum()
        low, high = (so_far.searchsorted(so_far[-1] / 2, side) for side in ("left", "right"))
        return float(values[low] / 2 + values[high] / 2)

    def _pooled(self) -> "Actuals":
        """A pool's mean has the absolute error of its values, from any constant outside it."""
        values, weights = self._ascending()
        if not len(values):
            return Actuals(values, weights)
        so_far = weights.cumsum()
        marks = so_far.searchsorted(np.linspace(0, so_far[-1], _N_POOLS, endpoint=False))
        starts = np.unique(marks)
        sizes, totals = np.diff(starts, append=len(values)), np.add.reduceat(weights, starts)
        # In halves and from the pool's lowest value, nothing overflows and ties stay exact.
        lowest = values[starts] / 2
        above = (values / 2 - lowest.repeat(sizes)) * (weights / totals.repeat(sizes))
        return Actuals(2 * (lowest + np.add.reduceat(above, starts)), totals)
