"""What became of each segment of some rows with censored times, such as the leaves of a tree."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._model.survival import Curve, kaplan_meier
from .._support.arrays import Floats
from ._inputs import Weights
from ._intervals import poisson_interval
from ._segments import Segments


class Cohort(NamedTuple):
    """The rows of one segment that have weight."""

    times: Floats
    events: NDArray[np.bool_]
    weights: Weights
    curve: Curve

    @classmethod
    def of(cls, times: Floats, events: NDArray[np.bool_], weights: Weights) -> Cohort:
        if weights is not None:
            kept = weights > 0
            times, events, weights = times[kept], events[kept], weights[kept]
        return cls(times, events, weights, kaplan_meier(times, events, weights))

    def total(self, is_counted: NDArray[np.bool_]) -> float:
        """The number of these rows, or their weight."""
        return int(is_counted.sum()) if self.weights is None else float(self.weights @ is_counted)

    def at_risk(self, time: float) -> float:
        return self.total(self.times >= time)

    @property
    def median(self) -> float:
        """Infinite if it is not reached, and NaN if there are no rows."""
        return self.curve.median if len(self.times) else np.nan

    def survival_at(self, time: float) -> float:
        """NaN if the rows were not followed for so long."""
        height = float(self.curve.at(np.array([time]))[0])
        return height if time <= self.curve.end or not height else np.nan


class Risks(NamedTuple):
    """Each segment's events, over those that the hazard of all the rows would give it."""

    risk: Floats
    risk_low: Floats
    risk_high: Floats


class Cohorts:
    """`outcomes` has a row for each row of `segments`: the time, and 1 for an event."""

    def __init__(self, segments: Segments, outcomes: Floats, weights: Weights) -> None:
        self.segments, self._weights = segments, weights
        self._times, self._events = outcomes[:, 0], outcomes[:, 1] > 0
        self._order = segments.of_row.argsort(kind="stable")
        self._starts = segments.of_row[self._order].searchsorted(np.arange(segments.n_segments + 1))

    def __getitem__(self, segment: int) -> Cohort:
        rows = self._order[self._starts[segment] : self._starts[segment + 1]]
        weights = None if self._weights is None else self._weights[rows]
        return Cohort.of(self._times[rows], self._events[rows], weights)

    @cached_property
    def whole(self) -> Cohort:
        return Cohort.of(self._times, self._events, self._weights)

    @property
    def events(self) -> Floats:
        """Each segment's events, or their weight."""
        return self.segments.tally(self._events - 1, 1)[:, 0]

    def risks(self) -> Risks:
        """With a 95% interval that takes the events for a Poisson count."""
        curve, segments = self.whole.curve, self.segments
        # Nelson and Aalen's cumulative hazard adds up the shares by which the curve falls.
        falls = 1 - curve.survival / np.append(1.0, curve.survival)[:-1].clip(1e-300)
        hazards = np.append(0.0, falls.cumsum())[curve.times.searchsorted(self._times, "right")]
        expected = segments.average(hazards)
        expected[expected == 0] = np.nan
        risk = segments.average(self._events.astype(np.float64)) / expected
        counts = segments.effective_counts(self._events)[0][:, 1]
        per_event = np.where(counts > 0, risk, 1 / expected) / np.where(
            counts > 0, counts, np.maximum(segments.sizes, 1)
        )
        low, high = poisson_interval(counts)
        return Risks(risk, low * per_event, high * per_event)
