"""The time scale on which survival is a Poisson problem (LeBlanc and Crowley 1992)."""

import numpy as np
from numpy.typing import NDArray

from .._support.arrays import Floats
from .observations import Counts

#: As in rpart, the quantiles of the event times stand in for any more than this many.
_MAX_INTERVALS = 1000
#: A row's exposure must be positive, even if its time is negligible beside the longest.
_SHORTEST = 1e-20


def expected_events(times: Floats, events: NDArray[np.bool_], counts: Counts | None) -> Floats:
    """Each row's exposure: the whole table's cumulative hazard at its time.

    The hazard is constant between two event times, as in rpart's "exp" method. It counts
    observations, and takes no account of weights.
    """
    times = np.ldexp(times, -np.frexp(times.max())[1])  # exact, and no unit can then underflow
    if not times.all():
        times = np.where(times > 0, times, times[times > 0].min() / 2)
    times = np.maximum(times, _SHORTEST)
    knots = np.unique(times[events])
    if len(knots) > _MAX_INTERVALS:
        knots = np.unique(np.quantile(knots, np.linspace(0, 1, _MAX_INTERVALS + 1)))
    knots = np.concatenate([[0], knots[:-1], [times.max()]])
    intervals, n_intervals = knots.searchsorted(times) - 1, len(knots) - 1
    # Within an interval, time is measured as a share of its length.
    parts = (times - knots[intervals]) / np.diff(knots)[intervals]

    def total(values: NDArray[np.float64 | np.bool_]) -> Floats:
        weights = values if counts is None else values * counts
        return np.asarray(np.bincount(intervals, weights, n_intervals), np.float64)

    ending = total(np.ones(len(times)))
    hazards = total(events) / (ending.sum() - ending.cumsum() + total(parts))
    before = np.append(0, hazards.cumsum())
    exposures: Floats = before[intervals] + hazards[intervals] * parts
    return exposures
