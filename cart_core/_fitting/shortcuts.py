"""How many folds `cv=None` uses. On a large table, three choose about as well as ten."""

import math
from collections.abc import Sequence

import numpy as np

from .folds import DEFAULT_N_FOLDS, Fold, deal_folds, scatter_rows
from .observations import MAX_LISTED
from .training_set import TrainingSet

#: Shortcuts start at so many observations.
_MANY = 10_000
#: The folds that are enough from so many effective observations.
_FOLDS_BY_SIZE = ((3, 20_000), (5, _MANY))
#: A table counts for at most so many observations for each rare one, and for each group.
_PER_RARE, _PER_GROUP = 20, 10


def allows_shortcuts(data: TrainingSet) -> bool:
    is_large = data.observations.total >= _MANY and data.observations.are_known
    # Lookahead compares its tree with the whole greedy one.
    return is_large and not data.settings.looks_ahead and count_groups(data) >= DEFAULT_N_FOLDS


def deal_enough_folds(data: TrainingSet) -> Sequence[Fold]:
    observations, seed = data.observations, data.settings.seed
    size = min(
        count_effective(data), _PER_RARE * _count_rare(data), _PER_GROUP * count_groups(data)
    )
    n_folds = next((n for n, least in _FOLDS_BY_SIZE if round(size) >= least), DEFAULT_N_FOLDS)
    is_plain = observations.counts is None and data.groups is None
    if is_plain and observations.total > MAX_LISTED and n_folds < DEFAULT_N_FOLDS:
        return scatter_rows(observations.total, n_folds, seed)
    return deal_folds(n_folds, observations, data.groups, data.strata, seed)


def count_groups(data: TrainingSet) -> float:
    return math.inf if data.groups is None else int(data.groups.max()) + 1


def count_effective(data: TrainingSet) -> float:
    """As many observations of equal weight would tell as much as these (Kish's formula)."""
    observations, n_rows = data.observations, len(data.y)
    if data.weights is None:
        return observations.total
    weights = data.weights / data.weights.max()
    if observations.counts is not None and observations.is_summary:
        return float(weights.sum() ** 2 / (weights**2 / observations.counts).sum())
    return float(weights.sum() ** 2 / (weights**2).sum()) * observations.total / n_rows


def _count_rare(data: TrainingSet) -> float:
    """The fewest observations that any output has outside its commonest class, or off zero."""
    counts, fewest = data.observations.counts, math.inf
    for position, y in enumerate(data.y.T):
        is_rare = y != (int(data.class_ranks[position].argmin()) if data.class_ranks else 0)
        n_rare = np.count_nonzero(is_rare) if counts is None else counts[is_rare].sum()
        fewest = min(fewest, int(n_rare))
    return fewest
