"""The outcome in each segment of some rows, such as the leaves of a tree, with its uncertainty."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._support.arrays import Floats
from ._inputs import Weights
from ._intervals import least_rate, reach, student_point

_N_ROUNDS = 8
#: Beside the heaviest, the cube of a lighter weight would underflow.
_LIGHTEST = 2.0**-200


class Rates(NamedTuple):
    """For each segment. All but `events` and `captured` are NaN where it has no weight."""

    #: The rows of the class, or their weight.
    events: NDArray[Any]
    rate: Floats
    rate_low: Floats
    rate_high: Floats
    #: The rate, as a multiple of that of all the rows.
    lift: Floats
    #: The segment's share of all the events.
    captured: Floats


class Means(NamedTuple):
    """For each segment. The interval is NaN for fewer than two observations."""

    mean: Floats
    mean_low: Floats
    mean_high: Floats


class Moments(NamedTuple):
    """How sure each segment's mean is, in units of 2**`exponent`."""

    mean: Floats
    #: Of the mean.
    variance: Floats
    #: Two estimates of how much that grows with the mean: its third cumulant over its variance.
    growths: Floats
    sizes: Floats
    #: No mean can be less.
    least: float
    exponent: int

    def in_units(self, exponent: int) -> "Moments":
        factor = math.ldexp(1, self.exponent - exponent)
        scaled = self.mean * factor, self.variance * factor**2, self.growths * factor
        return Moments(*scaled, self.sizes, self.least, exponent)

    def means(self) -> Means:
        """Student's interval, made longer on the side of a skewed target's tail."""
        point = student_point(np.where(self.sizes > 1 + 1e-9, self.sizes - 1, np.nan))
        low = self.mean - reach(point, self.variance, -self.growths.min(axis=0))
        high = self.mean + reach(point, self.variance, self.growths.max(axis=0))
        ends = self.mean, np.maximum(low, self.least), high
        with np.errstate(over="ignore"):
            return Means(*(np.ldexp(each, self.exponent) for each in ends))


class Segments:
    """Rows that are each in one of `n_segments`.

    `units` is the weight of the one observation that each row is, or is part of. By default that
    is the row's weight, as in a survey. It is 1 in a table of counts, and the sum over a row's
    copies if it has any.
    """

    def __init__(
        self,
        of_row: NDArray[np.intp],
        n_segments: int,
        weights: Weights = None,
        units: Weights = None,
    ) -> None:
        self.of_row, self.n_segments, self._weights = of_row, n_segments, weights
        self.totals = np.bincount(of_row, weights, n_segments)
        self._divisors = np.where(self.totals > 0, self.totals, np.nan)
        # In this unit, no power of a weight overflows.
        self._unit = 1.0 if weights is None else float(weights.max())
        self._relative = np.ones(len(of_row)) if weights is None else weights / self._unit
        units = self._relative if units is None else units / self._unit
        self._units = np.maximum(units, _LIGHTEST)

    @property
    def coverage(self) -> Floats:
        """Each segment's share of the weight."""
        shares: Floats = self.totals / self.totals.sum()
        return shares

    @property
    def units(self) -> Floats:
        """For each row, the weight of the observation that it is."""
        return self._units * self._unit

    @cached_property
    def sizes(self) -> Floats:
        """How many observations of equal weight would be as precise as each segment's."""
        squares = self._sum(self._relative * self._units)
        return np.nan_to_num(ratio((self.totals / self._unit) ** 2, squares))

    @property
    def size(self) -> float:
        """As `sizes`, for all the rows."""
        return float(self._relative.sum() ** 2 / (self._relative @ self._units))

    def among(self, is_kept: NDArray[np.bool_]) -> "Segments":
        """The same rows, with no weight on the others."""
        weights = self._relative * self._unit * is_kept
        return Segments(self.of_row, self.n_segments, weights, self.units)

    def average(self, values: Floats) -> Floats:
        """Each segment's weighted mean; NaN if it has no weight."""
        _, exponent = math.frexp(np.abs(values).max())  # a unit in which no sum overflows
        sums = self._sum(np.ldexp(values, -exponent) * self._relative)
        means: Floats = np.ldexp(sums / (self._divisors / self._unit), exponent)
        return means

    def tally(self, codes: NDArray[Any], n_classes: int) -> NDArray[Any]:
        """Segments × classes, of weight. The rows with a code of -1 make up the rest."""
        return self._by_class(codes + 1, n_classes + 1, self._weights)[:, 1:]

    def share(self, tally: NDArray[Any]) -> Floats:
        """A `tally` as shares of each segment."""
        shares: Floats = tally / self._divisors[:, None]
        return shares

    def rates(self, is_event: NDArray[np.bool_]) -> Rates:
        events = self._by_class(is_event, 2, self._weights)[:, 1].copy()
        rate, total = events / self._divisors, events.sum() or np.nan
        counts, units = self.effective_counts(is_event)
        counts[self.totals == 0] = np.nan
        # The bounds are for the share of the observations. Weights then scale its odds.
        low, low_of_rest = least_rate(*counts.T[::-1]), least_rate(*counts.T)
        odds = units[:, 1] / units[:, 0]
        low = low * odds / (low * odds + 1 - low)
        high = (1 - low_of_rest) * odds / ((1 - low_of_rest) * odds + low_of_rest)
        return Rates(events, rate, low, high, rate / (total / self.totals.sum()), events / total)

    def effective_counts(self, is_event: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """Segments × (others, events): how many observations each is worth, and of what weight.

        The two are kept apart, since a sample often keeps all the events and few of the others.
        """
        sums = self._by_class(is_event, 2, self._relative)
        squares = self._by_class(is_event, 2, self._relative * self._units)
        # A usual weight is a factor for the kind times one for the segment. Fit them in turn.
        usual = np.ones(2)
        for _ in range(_N_ROUNDS):
            scales = np.nan_to_num(ratio(sums @ usual, squares.sum(axis=1)))
            usual = np.nan_to_num(ratio(scales**2 @ squares, scales @ sums), nan=1)
        # A few events say little of what an event weighs, so one of the usual weight joins them.
        usual = usual * ratio(squares.sum(axis=1), sums @ usual)[:, None]
        units = ratio(squares + usual**2, sums + usual)
        return np.nan_to_num(sums / units), units

    def means(self, values: Floats) -> Means:
        return self.moments(values).means()

    def moments(self, values: Floats) -> Moments:
        has_weight = self._relative > 0
        least = 0.0 if values.min(where=has_weight, initial=0) >= 0 else -math.inf
        _, exponent = math.frexp(np.abs(values).max())
        values = np.ldexp(values, -exponent)
        # Measured from one of a segment's own values, equal values leave no rounding error.
        origins = np.zeros(self.n_segments)
        origins[self.of_row[has_weight]] = values[has_weight]
        values = values - origins[self.of_row]
        mean = self.average(values)
        residuals = values - np.nan_to_num(mean)[self.of_row]
        squared = self._relative * self._units * residuals**2
        second, third = self._sum(squared), self._sum(squared * self._units * residuals)
        totals, sizes = self._divisors / self._unit, self.sizes
        variance = ratio(second, totals**2) * ratio(sizes, sizes - 1)
        # A small segment seldom shows its tail, so it borrows the skewness of them all.
        skews = np.nan_to_num(ratio(third * np.sqrt(sizes), second**1.5))
        pull = sizes * (second > 0)
        skew = skews @ pull / (pull.sum() or 1)
        borrowed = skew * np.sqrt(ratio(second, sizes))
        borrowed[second == 0] = third.sum() / (second.sum() or 1)
        own = np.nan_to_num(ratio(third, second))
        growths = np.stack([own, borrowed]) / totals
        return Moments(origins + mean, variance, growths, sizes, least, exponent)

    def _sum(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.of_row, values, self.n_segments), np.float64)

    def _by_class(self, codes: NDArray[Any], width: int, values: Weights) -> NDArray[Any]:
        cells = self.of_row * width + codes
        return np.bincount(cells, values, self.n_segments * width).reshape(-1, width)


def ratio(above: NDArray[Any], below: NDArray[Any]) -> Floats:
    """NaN where there is nothing to divide by."""
    ratios: Floats = above / np.where(below > 0, below, np.nan)
    return ratios
