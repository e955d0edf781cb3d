"""A forest has no one set of rules, so its rows are grouped by what it predicts for them."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from .._model.forest import Forest
from .._model.schema import Feature
from .._rules.conditions import Range
from .._rules.sample import Sample
from .._scoring.scorer import Scorer
from .._support.arrays import Floats
from .._support.text import label

_N_BANDS, _LEAST_DIGITS, _MOST_DIGITS = 10, 3, 17


def find_bands(
    forest: Forest, samples: list[Sample], position: int | None
) -> tuple[list[str], list[NDArray[np.intp]]]:
    """Each band in words, and the band of each sample's rows.

    The bands are tenths of the first sample, by the prediction or by the probability of the class
    at `position`. With no such class, they are the predicted classes.
    """
    scorer, target = Scorer(forest.trees, len(forest.schema.features)), forest.target
    values = [scorer.values(sample.table, None) for sample in samples]
    if target.classes and position is None:
        texts = [f"prediction = {label(each)}" for each in target.classes[0].tolist()]
        return texts, [target.labels(each)[:, 0] for each in values]
    scores = [each[:, position or 0] for each in values]
    edges = _edges(scores[0], samples[0].weights)
    name = Feature("probability" if target.classes else "prediction")
    texts = [Range(name, *ends).text for ends in pairwise([None, *edges, None])] if edges else []
    return texts or ["true"], [np.searchsorted(edges, each, "right") for each in scores]


def _edges(scores: Floats, weights: Floats | None) -> list[float]:
    """The deciles, rounded as far as leaves them apart."""
    shares = np.arange(1, _N_BANDS) / _N_BANDS
    deciles = set(np.quantile(scores, shares, weights=weights, method="inverted_cdf").tolist())
    deciles.discard(lowest := scores.min())
    for digits in range(_LEAST_DIGITS, _MOST_DIGITS):
        edges = {float(f"{decile:.{digits}g}") for decile in deciles}
        if len(edges) == len(deciles) and all(edge > lowest for edge in edges):
            return sorted(edges)
    return sorted(deciles)
