"""The teacher of ``teacher="forest"``: two forests, blended by how they do on out-of-bag rows."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from ..._model.tree import AnyTree
from ..._parameters.criteria import Summary
from ..._scoring.scorer import Scorer, TreeScorer
from ..._support.arrays import Floats
from ..._table.encoded import Encoded, by_row
from ..bagging import Bagging
from ..bags import Bags
from ..forest import MIN_EXPECTED_EVENTS, finish_all
from ..forest_shrinkage import choose_shrinkage
from ..objective import Objective
from ..training_set import TrainingSet
from .lesson import Predict, Progress, Teacher, as_values, row_weights, stage
from .made_rows import Recipe, make_encoded

_N_TREES, _N_GUIDES = 50, 20
#: These bound a tree's time and memory, however long the table.
_MAX_DRAWS, _MAX_LEAVES = 100_000, 10_000
#: A median needs a few rows to differ from a mean.
_MIN_MEDIAN_ROWS = 5


class _Forest(NamedTuple):
    trees: tuple[AnyTree, ...]
    #: For each judged row: its out-of-bag values, its true ones and its weight.
    predicted: Floats
    actual: Floats
    weights: Floats


def forest_teacher(data: TrainingSet, progress: Progress) -> Teacher:
    """One forest draws few columns at a node, and the other many. Either can be much the better."""
    n_features = len(data.schema.features)
    few = math.isqrt(n_features) if data.target.classes else max(n_features // 3, 1)
    narrow = _grow(data, _N_TREES, few, 0, stage(progress, 0, 0.35))
    wide = _grow(data, _N_TREES, min(3 * few, n_features), 1, stage(progress, 0.35, 1))
    return _blend(data, narrow, wide)


def guide_forest(data: TrainingSet) -> Teacher:
    """A small forest, which tells another teacher's pupil what rows are alike."""
    forest = _grow(data, _N_GUIDES, max(len(data.schema.features) // 3, 1), 0, None)
    return Teacher(_mean_of(data, forest), forest.trees, _noise(forest, forest.predicted))


def _mean_of(data: TrainingSet, forest: _Forest) -> Predict:
    scorer = Scorer(forest.trees, len(data.schema.features))
    return lambda _, table: scorer.values(by_row(table), data.settings.n_jobs)


def _blend(data: TrainingSet, narrow: _Forest, wide: _Forest) -> Teacher:
    step = wide.predicted - narrow.predicted
    scale = float(np.abs(step).max(initial=0)) or 1.0
    step, missed = step / scale, (narrow.actual - narrow.predicted) / scale
    squares = float((narrow.weights[:, None] * step * step).sum())
    products = float((narrow.weights[:, None] * step * missed).sum())
    share = min(max(products / squares, 0.0), 1.0) if squares else 0.5
    parts = [(1 - share, _mean_of(data, narrow)), (share, _mean_of(data, wide))]

    def predict(recipe: Recipe, table: Encoded) -> Floats:
        return np.asarray(sum(weight * mean(recipe, table) for weight, mean in parts if weight))

    noise = _noise(narrow, (1 - share) * narrow.predicted + share * wide.predicted)
    return Teacher(predict, (wide if share > 0.5 else narrow).trees, noise)


def _noise(forest: _Forest, predicted: Floats) -> float:
    if not len(predicted):
        return 0.0
    shares = forest.weights[:, None] / forest.weights.sum()
    spread = forest.actual - (shares * forest.actual).sum(axis=0)
    if not (scale := float(np.abs(spread).max())):
        return 1.0
    loss = float((shares * ((forest.actual - predicted) / scale) ** 2).sum())
    return min(loss / float((shares * (spread / scale) ** 2).sum()), 1.0)


def _grow(
    data: TrainingSet, n_trees: int, max_features: int, turn: int, progress: Progress
) -> _Forest:
    """Of the pupil's parameters, the criterion, the weights and monotonic_cst hold here too.

    Limits on the choice of columns do not: they would only dilute what the pupil learns.
    """
    settings, n_features = data.settings, len(data.schema.features)
    n_draws = min(data.observations.total, _MAX_DRAWS)
    fewest = _MIN_MEDIAN_ROWS if settings.criterion.summary == Summary.MEDIANS else 1
    data = data._replace(
        target=dataclasses.replace(data.target, loss_matrix=None),
        weights=row_weights(data),
        settings=settings._replace(
            max_depth=None,
            min_samples_split=2,
            min_samples_leaf=max(fewest, min(n_draws, len(data.y)) // _MAX_LEAVES),
            min_weight_fraction_leaf=0.0,
            max_competitors=0,
            max_features=max_features if max_features < n_features else None,
            seed=(settings.seed + turn) % 2**64,
            cp=None,
            prune_by="impurity",
            max_leaves=None,
            priors=None,
            shrinkage="auto",
            min_expected_events=MIN_EXPECTED_EVENTS,
            interactions=None,
            feature_costs=None,
        ),
    )
    objective = Objective(data)
    n_values = len(objective.output_starts)
    bags = Bags(
        data.observations, objective.weights, data.groups, n_draws, n_values, objective.rarity
    )
    bagging = Bagging(data, objective, n_trees, bags, False, True)
    members = bagging.grow(range(n_trees), progress)
    are_out = [member.judged_out for member in members]
    trees = finish_all(bagging, members, *choose_shrinkage(bagging, members))

    table = by_row(make_encoded(data.table, Recipe.of_real(bags.judged)))
    n_votes = np.sum(are_out, axis=0)[:, None]
    predicted = np.where(n_votes, 0.0, trees[0].root_values)
    for tree, is_out in zip(trees, are_out, strict=True):
        predicted += (
            is_out[:, None]
            / np.maximum(n_votes, 1)
            * (TreeScorer(tree, n_features).values(table, 1))
        )
    actual, weights = data.as_rates(bags.judged, bags.judged_weights)
    assert weights is not None
    return _Forest(trees, predicted, as_values(data.target, actual), weights)
