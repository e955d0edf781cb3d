"""Measures of numeric predictions."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._support.arrays import Floats
from ._inputs import (
    Weights,
    as_numbers,
    average,
    read_pair,
    read_relative_weights,
    shares,
    total_weight,
)

#: In this unit, no difference of two differences overflows.
_UNIT = 4.0


@dataclass(frozen=True)
class Errors:
    """One output's errors over some rows, in `_UNIT`s. Roots are kept, as squares may overflow."""

    weight: float = 0.0
    #: The mean of y is anchor + offset. Apart, they keep the digits that a large mean would cost.
    anchor: float = 0.0
    offset: float = 0.0
    deviation: float = 0.0
    root_square: float = 0.0
    absolute: float = 0.0

    @classmethod
    def gather(cls, actual: Floats, predicted: Floats | float, weights: Weights) -> "Errors":
        actual = actual / _UNIT
        errors = np.abs(actual - predicted / _UNIT)
        if weights is not None and not weights.all():
            kept = weights > 0
            actual, errors, weights = actual[kept], errors[kept], weights[kept]
        if not len(actual):
            return cls()
        # Measured from one of its own values, a constant y deviates by exactly 0.
        anchor = float(actual[0 if weights is None else weights.argmax()])
        actual -= anchor
        offset = _mean(actual, weights)
        return cls(
            total_weight(weights, len(actual)),
            anchor,
            offset,
            _mean(actual - offset, weights, of_squares=True),
            _mean(errors, weights, of_squares=True),
            _mean(errors, weights),
        )

    def merge(self, other: "Errors") -> "Errors":
        if self.weight < other.weight:
            return other.merge(self)
        mine, theirs = shares(self.weight, other.weight)
        a, b = math.sqrt(mine), math.sqrt(theirs)
        gap = (other.anchor - self.anchor) + (other.offset - self.offset)
        return Errors(
            self.weight + other.weight,
            self.anchor,
            self.offset + theirs * gap,
            math.hypot(a * self.deviation, b * other.deviation, a * b * gap),
            math.hypot(a * self.root_square, b * other.root_square),
            mine * self.absolute + theirs * other.absolute,
        )

    def root_square_of(self, constant: float) -> float:
        """The `root_square` of always predicting this."""
        return math.hypot(self.deviation, (self.anchor - constant / _UNIT) + self.offset)

    @property
    def mean(self) -> float:
        return _UNIT * (self.anchor + self.offset)

    @property
    def rmse(self) -> float:
        return _UNIT * self.root_square

    @property
    def mae(self) -> float:
        return _UNIT * self.absolute

    @property
    def r2(self) -> float:
        if not self.deviation:
            return float(self.root_square == 0)
        ratio = self.root_square / self.deviation
        return 1 - ratio * ratio


def residuals(y: Any, predicted: Any) -> Floats:
    """Return actual minus predicted: a value for each row, or rows × outputs for several."""
    actual, numbers = _read(y, predicted)
    differences = actual - numbers
    return differences[:, 0] if differences.shape[1] == 1 else differences


def rmse(y: Any, predicted: Any, sample_weight: Any = None) -> float:
    """Return the root of the mean squared residual, averaged over the outputs."""
    return over_outputs([errors.rmse for errors in _gather(y, predicted, sample_weight)])


def mae(y: Any, predicted: Any, sample_weight: Any = None) -> float:
    """Return the mean absolute residual, averaged over the outputs."""
    return over_outputs([errors.mae for errors in _gather(y, predicted, sample_weight)])


def r2(y: Any, predicted: Any, sample_weight: Any = None) -> float:
    """Return the share of the variance of `y` that is explained, averaged over the outputs.

    Predicting the mean of `y` scores 0, and anything worse is negative. A constant output scores 1
    if it is predicted exactly, and 0 otherwise.
    """
    return over_outputs([errors.r2 for errors in _gather(y, predicted, sample_weight)])


def over_outputs(figures: list[float]) -> float:
    """The plain mean, divided first so that it cannot overflow."""
    return figures[0] if len(set(figures)) == 1 else sum(f / len(figures) for f in figures)


def _read(y: Any, predicted: Any) -> tuple[Floats, Floats]:
    actual, predicted = read_pair(y, predicted)
    return as_numbers("y", actual), as_numbers("the prediction", predicted)


def _gather(y: Any, predicted: Any, sample_weight: Any) -> list[Errors]:
    actual, numbers = _read(y, predicted)
    weights = read_relative_weights(sample_weight, len(actual))
    return [Errors.gather(a, p, weights) for a, p in zip(actual.T, numbers.T, strict=True)]


def _mean(values: Floats, weights: Weights, of_squares: bool = False) -> float:
    """The mean, or the root mean square, in a unit where nothing overflows or vanishes."""
    _, exponent = math.frexp(max(values.max(), -values.min()))
    scaled = np.ldexp(values, -exponent)
    if of_squares:
        return math.ldexp(math.sqrt(average(np.square(scaled, out=scaled), weights)), exponent)
    return math.ldexp(average(scaled, weights), exponent)
