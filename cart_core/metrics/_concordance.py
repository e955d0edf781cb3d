"""Harrell's concordance index, in n log n steps."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._support.arrays import Floats
from .._table import warn_if_reordered
from .._table.survival import read_survival
from ._inputs import Weights, as_numbers, read_beside, read_relative_weights

#: Risks that differ by no more than this are tied, as in scikit-survival.
_TIED = 1e-8


def concordance_index(y: Any, risk: Any, sample_weight: Any = None) -> float:
    """Return the share of comparable pairs in which the row with the earlier event is riskier.

    This is Harrell's C: 0.5 is chance, and 1 is perfect. Two rows are comparable if one had its
    event before the other's time, or at the very time at which the other was censored. Risks
    within 1e-8 of each other are tied, and count as half. It is NaN if no pair is comparable.

    Parameters
    ----------
    y : two columns, time then event, or scikit-survival's structured array
    risk : array-like of shape (n_rows,)
        Higher means an earlier event, as from `CARTSurvival.predict`.
    sample_weight : array-like of shape (n_rows,), optional
        A pair counts as the product of its rows' weights.
    """
    actual = read_survival(y)
    warn_if_reordered({"y": y, "the risk": risk, "sample_weight": sample_weight})
    n_rows = len(actual.times)
    weights = read_relative_weights(sample_weight, n_rows)
    return concordance(actual.times, actual.events, read_risks(risk, n_rows), weights)


def read_risks(risk: Any, n_rows: int) -> Floats:
    risks = as_numbers("the risk", read_beside("the risk", risk, n_rows))
    if risks.shape[1] != 1:
        raise ValueError(
            f"The risk has {risks.shape[1]} columns. Give one number for each row, as predict does."
        )
    return risks[:, 0]


def survival_order(times: Floats, events: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Whole numbers in the order of the times, where an event precedes a censoring at its time."""
    order: NDArray[np.intp] = 2 * np.unique(times, return_inverse=True)[1] + ~events
    return order


def concordance(times: Floats, events: NDArray[np.bool_], risks: Floats, weights: Weights) -> float:
    """`concordance_index` of checked arrays."""
    weights = np.ones(len(times)) if weights is None else weights / weights.max()
    steps = survival_order(times, events)
    latest_first = (-steps).argsort()
    steps, weights = steps[latest_first], weights[latest_first]
    distinct, ranks = np.unique(risks[latest_first], return_inverse=True)
    ended = np.flatnonzero(events[latest_first])
    # An event is compared with the rows that outlasted it, which come first in this order.
    n_later = np.searchsorted(-steps, -steps[ended])
    pairs = weights[ended] @ np.append(0.0, weights.cumsum())[n_later]
    if not pairs:
        return math.nan
    # Lower risks count under both bounds, and tied ones under the second alone.
    lowest_tied = distinct.searchsorted(distinct - _TIED, "left")
    past_tied = distinct.searchsorted(distinct + _TIED, "right")
    own = ranks[ended]
    below = _weight_below(ranks, weights, n_later, np.stack([lowest_tied[own], past_tied[own]]))
    return float(np.clip(weights[ended] @ below.mean(axis=0) / pairs, 0, 1))


def _weight_below(
    ranks: NDArray[np.intp], weights: Floats, n_first: NDArray[np.intp], bounds: NDArray[np.intp]
) -> Floats:
    """For each bound, the weight of those of the `n_first` rows whose rank is below it.

    This is a wavelet matrix. From the highest bit down, the rows with a 0 move to the front, and
    each bound keeps the span of the rows whose ranks match it so far.
    """
    n_rows, total = len(ranks), np.zeros(bounds.shape)
    start: Any = np.zeros_like(bounds)
    end: Any = n_first
    # Each position is listed twice: for a bound with a 0 in this bit, and for one with a 1.
    moves, passed = np.zeros((n_rows + 1, 2), np.intp), np.zeros((n_rows + 1, 2))
    positions = np.arange(n_rows + 1)
    for bit in reversed(range(int(max(ranks.max(), bounds.max())).bit_length())):
        is_zero = ranks & (1 << bit) == 0
        is_zero.cumsum(out=moves[1:, 0])
        moves[:, 1] = positions - moves[:, 0] + moves.item(-1, 0)
        (weights * is_zero).cumsum(out=passed[1:, 1])
        side = bounds >> bit & 1
        start, end = 2 * start + side, 2 * end + side
        total += passed.take(end) - passed.take(start)
        start, end = moves.take(start), moves.take(end)
        order = np.concatenate([is_zero.nonzero()[0], (~is_zero).nonzero()[0]])
        ranks, weights = ranks.take(order), weights.take(order)
    return total
