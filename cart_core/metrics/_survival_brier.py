"""The Brier score of survival curves, with censored rows made up for by weighting."""

from typing import Any

import numpy as np

from .._model.survival import kaplan_meier
from .._support.arrays import Floats
from .._table import warn_if_reordered
from .._table.survival import Survival, read_asked_times, read_survival
from ._concordance import survival_order
from ._inputs import Weights, as_numbers, read_beside, read_relative_weights


def integrated_brier_score(
    y: Any, survival: Any, times: Any, sample_weight: Any = None, *, y_train: Any = None
) -> float:
    """Return the squared error of survival curves, averaged over a span of time. 0 is perfect.

    At each time, the rows whose state is known are weighted by the inverse of the chance of being
    still uncensored. The scores at `times` are joined by straight lines.

    Parameters
    ----------
    y : two columns, time then event, or scikit-survival's structured array
    survival : array-like of shape (n_rows, n_times)
        Each row's chance of no event by each time, as from `CARTSurvival.predict_survival`.
    times : array-like of shape (n_times,)
        Two or more, ascending, and all before the longest time in `y`.
    sample_weight : array-like of shape (n_rows,), optional
    y_train : as `y`, optional
        The rows from which to estimate the chance of censoring, unweighted, as scikit-survival's
        ``survival_train``. By default they are those of `y`, with their weights.
    """
    actual = read_survival(y)
    warn_if_reordered({"y": y, "survival": survival, "sample_weight": sample_weight})
    n_rows, asked = len(actual.times), read_asked_times(times, actual.in_days)
    weights = read_relative_weights(sample_weight, n_rows)
    chances = as_numbers("survival", read_beside("survival", survival, n_rows))
    if len(asked) < 2 or not (np.diff(asked) > 0).all():
        raise ValueError("times must be two or more different times, in ascending order.")
    if chances.shape[1] != len(asked):
        raise ValueError(
            f"survival has {chances.shape[1]} column(s), but there are {len(asked)} times. "
            "Give a column for each, as predict_survival(X, times) does."
        )
    if chances.min() < 0 or chances.max() > 1:
        raise ValueError(
            f"survival runs from {chances.min():g} to {chances.max():g}. Give chances from 0 to 1, "
            "as from predict_survival, and not risks."
        )
    other = None if y_train is None else read_survival(y_train)
    ends = {"y": actual.times.max(where=True if weights is None else weights > 0, initial=0)}
    ends |= {} if other is None else {"y_train": other.times.max()}
    for name, end in ends.items():
        if asked[-1] >= end:
            raise ValueError(
                f"times go up to {asked[-1]:g}, but no row of {name} is followed past {end:g}. "
                "Give earlier times."
            )
    return BrierScorer(actual, asked, weights, other).score(chances)


class BrierScorer:
    """Scores any curves on these rows, at times that some row outlasts."""

    def __init__(
        self, actual: Survival, times: Floats, weights: Weights, other: Survival | None = None
    ) -> None:
        self._ends, self._times = actual.times, times
        shares = np.ones(len(actual.times)) if weights is None else weights / weights.max()
        self._shares = shares / shares.sum()
        source = (actual, weights) if other is None else (other, None)
        chances = _uncensored(*source, np.concatenate([times, actual.times]))
        factors = 1 / np.where(chances > 0, chances, np.inf)
        self._of_lasting = factors[: len(times)]
        self._of_ended = factors[len(times) :] * self._shares * actual.events

    def score(self, survival: Floats) -> float:
        """`survival` is rows × times, or one row for all."""
        scores = np.empty(len(self._times))
        for k, (time, chances) in enumerate(zip(self._times, survival.T, strict=True)):
            lasting = self._shares * self._of_lasting[k] * (1 - chances) ** 2
            scores[k] = np.where(self._ends > time, lasting, self._of_ended * chances**2).sum()
        return float(np.trapezoid(scores, self._times) / np.ptp(self._times))


def _uncensored(rows: Survival, weights: Weights, times: Floats) -> Floats:
    """The chance of getting past each time uncensored. At a tie, the events have left first."""
    kept = slice(None) if weights is None else weights > 0
    ends, events = rows.times[kept], rows.events[kept]
    order = survival_order(ends, events).astype(np.float64)
    curve = kaplan_meier(order, ~events, None if weights is None else weights[kept])
    return curve.at(2.0 * np.unique(ends).searchsorted(times, "right") - 1)
