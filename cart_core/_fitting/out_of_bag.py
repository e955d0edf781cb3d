"""Judges each of a forest's trees on the rows that it never saw."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.tree import AnyTree
from .._scoring.scorer import TreeScorer
from .._support.arrays import Floats
from .._support.threads import Team, count_threads
from .._table.encoded import Columns, Encoded, Sparse, by_row, stored_values
from .bagging import Bagging
from .folds import frozen_stream

_VISITS_PER_THREAD = 50_000
#: Rates are balanced on as many trees as score this many rows in all, or on at least so many.
_MAX_BALANCED_ROWS, _MIN_BALANCED = 2_000_000, 5
#: Shuffling needs a dense copy of the out-of-bag rows of the columns that a tree uses.
_MAX_SPARSE_CELLS = 2**28


def out_of_bag_values(bagging: Bagging, trees: Sequence[AnyTree]) -> Floats:
    """Each row's mean values over the trees that did not draw it; NaN if all did."""
    table, n_rows = by_row(bagging.data.table), len(bagging.data.y)
    sums, n_votes = np.zeros((n_rows, len(trees[0].root_values))), np.zeros((n_rows, 1))
    for index, tree in enumerate(trees):
        out = bagging.bag(index).out[:, None]
        scorer = TreeScorer(tree, len(bagging.data.schema.features))
        values = scorer.values(table, bagging.data.settings.n_jobs)
        sums += np.multiply(values, out, out=values)
        del values  # with many classes, it is too large to hold beside the next tree's
        n_votes += out
    sums /= np.where(n_votes, n_votes, np.nan)
    return sums


def with_balanced_rates(bagging: Bagging, trees: tuple[AnyTree, ...]) -> tuple[AnyTree, ...]:
    """Scale all rates so that the rows left out get as many events as were expected of them.

    A small leaf with an event in a brief exposure has a huge rate, so the plain mean runs high.
    """
    data, n_features = bagging.data, len(bagging.data.schema.features)
    table, (actual, expected) = by_row(data.table), np.zeros((2, data.y.shape[1]))
    for index, tree in enumerate(trees[: max(_MAX_BALANCED_ROWS // len(data.y), _MIN_BALANCED)]):
        rows, weights = bagging.left_out(bagging.bag(index))
        rates, masses = data.as_rates(rows, None if weights is None else weights[rows])
        assert masses is not None
        predicted = TreeScorer(tree, n_features).values(table, data.settings.n_jobs)[rows]
        actual += (masses[:, None] * rates).sum(axis=0)
        expected += (masses[:, None] * predicted).sum(axis=0)
    if not (np.all(actual) and np.all(expected)):
        return trees
    whole = (tree.expanded() for tree in trees)
    return tuple(dataclasses.replace(t, values=t.values * (actual / expected)) for t in whole)


def permutation_importances(bagging: Bagging, trees: Sequence[AnyTree]) -> Floats:
    """The mean rise of a tree's out-of-bag squared error, or Brier score, when a column is
    shuffled among those rows (Breiman 2001)."""
    n_visits = len(trees) * len(bagging.data.y) * len(bagging.data.schema.features)
    team = Team(count_threads(bagging.data.settings.n_jobs, n_visits // _VISITS_PER_THREAD))
    rises = team.map(lambda _, index: _rises(bagging, trees[index], index), range(len(trees)))
    return np.asarray(np.mean(rises, axis=0))


def _rises(bagging: Bagging, tree: AnyTree, index: int) -> Floats:
    n_features = len(bagging.data.schema.features)
    rises = np.zeros(n_features)
    rows, weights = bagging.left_out(bagging.bag(index))
    if not len(rows):
        return rises
    scorer = TreeScorer(tree, n_features)
    table = _take(bagging.data.table, rows, scorer.used, n_features)
    y, weights = bagging.data.as_rates(rows, None if weights is None else weights[rows])
    starts = np.cumsum([0, *map(len, bagging.data.target.classes)])[:-1]

    def loss() -> float:
        errors = scorer.values(table, 1)
        if bagging.data.target.classes:
            errors[np.arange(len(y))[:, None], y + starts] -= 1
        else:
            errors -= y
        return float(np.average(np.square(errors).sum(axis=1), weights=weights))

    unshuffled, order = loss(), frozen_stream(bagging.seed(index) ^ 1).permutation(len(rows))
    for feature in scorer.used:
        column = table.arrays[feature]
        assert column is not None
        table.arrays[feature] = column[order]
        rises[feature] = loss() - unshuffled
        table.arrays[feature] = column
    return rises


def _take(table: Encoded, rows: NDArray[np.intp], used: Sequence[int], n_features: int) -> Columns:
    if isinstance(table, Sparse) and len(rows) * len(used) > _MAX_SPARSE_CELLS:
        raise ValueError(
            f"oob_importance would make {len(rows):,} × {len(used):,} cells of a sparse table "
            f"dense, and the limit is {_MAX_SPARSE_CELLS:,}. Use feature_importances_ instead."
        )
    arrays: list[NDArray[Any] | None] = [None] * n_features
    for feature in used:
        arrays[feature] = _column(table, feature)[rows].astype(np.float64, copy=False)
    return Columns(arrays, len(rows))


def _column(table: Encoded, feature: int) -> NDArray[Any]:
    rows, values = stored_values(table, feature)
    if not isinstance(table, Sparse):
        return values
    column = np.zeros(table.shape[0])
    column[rows] = values
    return column
