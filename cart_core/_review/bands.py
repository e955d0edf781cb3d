"""A forest has no one set of rules, so its rows are grouped by what it predicts for them."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from .._model.forest import Forest
from .._model.model import Target
from .._model.schema import Feature
from .._rules.conditions import Range
from .._rules.sample import Sample
from .._scoring.scorer import Scorer
from .._support.arrays import Floats
from .._support.text import label
from ..metrics._cohorts import Cohorts

_N_BANDS, _LEAST_DIGITS, _MOST_DIGITS = 10, 3, 17
#: A curve needs more rows than a rate does.
_N_RISK_BANDS = 4


def score(forest: Forest, sample: Sample) -> Floats:
    return Scorer(forest.trees, len(forest.schema.features)).values(sample.table, None)


def find_bands(
    target: Target,
    values: list[Floats],
    weights: Floats | None,
    position: int | None,
    n_bands: int = _N_BANDS,
) -> tuple[list[str], list[NDArray[np.intp]]]:
    """Each band in words, and the band of each sample's rows.

    `values` has the forest's values for each sample, and `weights` are the first sample's. The
    bands are tenths of that sample, by the prediction or by the probability of the class at
    `position`. With no such class, they are the predicted classes.
    """
    if target.classes and position is None:
        texts = [f"prediction = {label(each)}" for each in target.classes[0].tolist()]
        return texts, [target.labels(each)[:, 0] for each in values]
    scores = [each[:, position or 0] for each in values]
    edges = _edges(scores[0], weights, n_bands)
    name = Feature("probability" if target.classes else "prediction")
    texts = [Range(name, *ends).text for ends in pairwise([None, *edges, None])] if edges else []
    return texts or ["true"], [np.searchsorted(edges, each, "right") for each in scores]


def risk_bands(forest: Forest, sample: Sample) -> tuple[list[str], Floats, Cohorts]:
    """A survival forest's rows in quarters, from the lowest risk: texts, mean risks, outcomes."""
    values = score(forest, sample)
    texts, (of_row,) = find_bands(forest.target, [values], sample.weights, None, _N_RISK_BANDS)
    segments = sample.segments(of_row, len(texts))
    return texts, segments.average(values[:, 0]), sample.cohorts(segments)


def _edges(scores: Floats, weights: Floats | None, n_bands: int) -> list[float]:
    """The deciles, rounded as far as leaves them apart."""
    shares = np.arange(1, n_bands) / n_bands
    deciles = set(np.quantile(scores, shares, weights=weights, method="inverted_cdf").tolist())
    deciles.discard(lowest := scores.min())
    for digits in range(_LEAST_DIGITS, _MOST_DIGITS):
        edges = {float(f"{decile:.{digits}g}") for decile in deciles}
        if len(edges) == len(deciles) and all(edge > lowest for edge in edges):
            return sorted(edges)
    return sorted(deciles)
