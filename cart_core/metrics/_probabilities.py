"""Measures of how close predicted probabilities come to what happened."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .._support.arrays import Floats
from ._classes import Codes
from ._inputs import Weights, average
from ._scored import Scored

#: Probabilities are kept this far from 0 and 1, so that one sure mistake does not cost infinity.
_CLIP = float(np.finfo(np.float64).eps)
#: Leaves room for probabilities that were rounded.
_SUM_TOLERANCE = 0.02


class CalibrationCurve(NamedTuple):
    """For each bin that has rows: the class's share of them, and its mean probability."""

    observed: Floats
    predicted: Floats
    #: The bin's share of all the weight.
    share: Floats


def log_loss(
    y: Any,
    probabilities: Any,
    sample_weight: Any = None,
    *,
    classes: Any = None,
    positive: Any = None,
) -> float:
    """Return the mean of −ln(the probability given to the actual class).

    A probability of 0 counts as 2.2e-16, which costs 36. The arguments are as for `auc`, but
    `positive` only says which class a single column is of.
    """
    return mean_log_loss(*_read(y, probabilities, sample_weight, classes, positive))


def brier(
    y: Any,
    probabilities: Any,
    sample_weight: Any = None,
    *,
    classes: Any = None,
    positive: Any = None,
) -> float:
    """Return the mean squared error of the probabilities. The arguments are as for `log_loss`.

    For two classes it is that of either class, from 0 to 1. For more it is summed over them, and
    runs from 0 to 2.
    """
    return mean_brier(*_read(y, probabilities, sample_weight, classes, positive))


def calibration_curve(
    y: Any,
    probabilities: Any,
    sample_weight: Any = None,
    *,
    classes: Any = None,
    positive: Any = None,
    n_bins: int = 10,
) -> CalibrationCurve:
    """Return how often a class occurs, in `n_bins` equal ranges of its predicted probability.

    The other arguments are as for `roc_curve`. A probability on an edge falls in the lower bin.
    """
    if not isinstance(n_bins, Integral) or n_bins < 1:
        raise ValueError(f"n_bins={n_bins!r} is invalid. Use a whole number of 1 or more.")
    rows = Scored.read(y, probabilities, sample_weight, classes, positive)
    _check_range(rows.scores)
    (is_positive, scores), weights = rows.of_positive(), rows.weights
    bins = np.linspace(0, 1, n_bins + 1)[1:-1].searchsorted(scores)
    totals = np.bincount(bins, weights)
    filled = totals > 0
    observed, predicted = (
        np.bincount(bins, values if weights is None else values * weights)[filled] / totals[filled]
        for values in (is_positive, scores)
    )
    return CalibrationCurve(observed, predicted, totals[filled] / totals.sum())


def mean_log_loss(codes: Codes, probabilities: Floats, weights: Weights) -> float:
    """A code of -1 is a class with no column, and so with probability 0."""
    given = np.where(codes < 0, 0.0, probabilities[np.arange(len(codes)), codes])
    return -average(np.log(given.clip(_CLIP, 1 - _CLIP)), weights)


def mean_brier(codes: Codes, probabilities: Floats, weights: Weights) -> float:
    """Codes are as for `mean_log_loss`."""
    errors = probabilities - (codes[:, None] == np.arange(probabilities.shape[1]))
    total = average(np.einsum("ij,ij->i", errors, errors) + (codes < 0), weights)
    return total / 2 if probabilities.shape[1] <= 2 else total


def completed(scores: Floats, n_classes: int, positive: int | None) -> Floats:
    """Checked probabilities, with a column for each class."""
    _check_range(scores)
    if (n_classes, scores.shape[1]) == (2, 1):
        return np.hstack([scores, 1 - scores] if positive == 0 else [1 - scores, scores])
    sums = np.einsum("ij->i", scores)
    if (is_off := np.abs(sums - 1) > _SUM_TOLERANCE).any():
        row = is_off.argmax()
        raise ValueError(
            f"The probabilities in row {row} sum to {sums[row]:g}, not 1. "
            "Give a column for each class."
        )
    return scores


def _read(
    y: Any, probabilities: Any, sample_weight: Any, classes: Any, positive: Any
) -> tuple[Codes, Floats, Weights]:
    rows = Scored.read(y, probabilities, sample_weight, classes, positive)
    # A lone column is one class's against the rest, even if the rest never occurs.
    n_classes = max(2, len(rows.classes))
    return rows.codes, completed(rows.scores, n_classes, rows.positive), rows.weights


def _check_range(scores: Floats) -> None:
    # An average of probabilities can pass 1 by rounding.
    for value in (scores.min(initial=0), scores.max(initial=0)):
        if not 0 <= value <= 1 + 1e-9:
            raise ValueError(f"probabilities holds {value:g}. Give values from 0 to 1.")
