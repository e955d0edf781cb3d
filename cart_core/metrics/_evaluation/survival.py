"""The evaluation of a survival model. It needs all the rows at once, so it has no sums to merge."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._model.model import Target
from ..._support.arrays import Floats
from ..._table.survival import Survival
from .._cohorts import Cohort
from .._concordance import concordance
from .._inputs import Weights, check_measurable, read_chunk_weights, read_times_of, total_weight
from .._interest import refuse_positive
from .._survival_brier import BrierScorer
from .result import Evaluation, Figures

_N_TIMES = 30
#: The span of the Brier score, in quantiles of the rows' times. Later, too few rows are left.
_SPAN = (0.1, 0.9)


def evaluate_survival(
    model: Any, target: Target, X: Any, y: Any, sample_weight: Any, positive: Any
) -> Evaluation:
    refuse_positive(positive)
    risks = model.predict(X)
    actual = read_times_of(y, target, len(risks))
    weights = read_chunk_weights(sample_weight, len(risks))
    return judge(target, actual, weights, risks, lambda times: model.predict_survival(X, times))


def judge(
    target: Target,
    actual: Survival,
    weights: Weights,
    risks: Floats,
    survival_at: Callable[[Floats], Floats],
) -> Evaluation:
    """`survival_at` gives the model's curves, as rows × the times that it is given."""
    n_rows, weight = len(risks), total_weight(weights, len(risks))
    check_measurable(n_rows, weight > 0)
    whole = Cohort.of(actual.times, actual.events, weights)
    index, times = concordance(actual.times, actual.events, risks, weights), _span(whole.times)
    own = null = math.nan
    if len(times):
        scorer = BrierScorer(actual, times, weights)
        own, null = map(scorer.score, (survival_at(times), whole.curve.at(times)[None]))
    chance = math.nan if math.isnan(index) else 0.5
    assert target.survival is not None
    return Evaluation(
        target.survival.time,
        n_rows,
        weight,
        Figures({"concordance_index": index, "integrated_brier_score": own}),
        Figures({"concordance_index": chance, "integrated_brier_score": null}),
        null_prediction=whole.median,
        is_weighted=weights is not None,
        n_events=whole.total(whole.events),
        times=times,
    )


def _span(times: Floats) -> Floats:
    """Evenly spaced times that some row outlasts; none if there is no such span."""
    earlier = times[times < times.max()]
    first, last = np.quantile(times, _SPAN)
    last = min(last, earlier.max(initial=0))
    return np.linspace(first, last, _N_TIMES if first < last else 0)
