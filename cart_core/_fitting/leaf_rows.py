"""Sends the training rows down a fitted tree or forest, for a model that is to keep them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.leaf_rows import LeafRows, TreeRows
from .._model.tree import AnyTree
from .._scoring.scorer import TreeScorer
from .._support.arrays import Floats
from .._support.threads import Team, count_threads
from .._table.encoded import Encoded, by_row, count_columns
from .training_set import TrainingSet

_WALKS_PER_THREAD = 100_000


def order_of_rows(targets: Floats) -> NDArray[np.intp]:
    """Where each of the rows that `keep_rows` keeps is in the table."""
    return targets[:, 0].argsort(kind="stable")


def keep_times(trees: Sequence[AnyTree], data: TrainingSet) -> LeafRows | None:
    """What a survival model makes its curves from; None for any other."""
    if data.times is None:
        return None
    return keep_rows(trees, data.table, data.times_and_events, data.weights, data.settings.n_jobs)


def keep_rows(
    trees: Sequence[AnyTree],
    table: Encoded,
    targets: Floats,
    weights: Floats | None,
    n_jobs: int | None,
) -> LeafRows:
    """`targets` has any number of columns, and a row for each of the training `table`'s."""
    order, table = order_of_rows(targets), by_row(table)

    def group(_: int, index: int) -> TreeRows:
        tree = trees[index]
        leaves: NDArray[Any] = TreeScorer(tree, count_columns(table)).leaves(table, 1)[:, 0]
        return TreeRows.group(leaves[order], len(tree.nodes))

    team = Team(count_threads(n_jobs, len(trees) * len(order) // _WALKS_PER_THREAD))
    return LeafRows(
        targets[order].astype(np.float64, copy=False),
        None if weights is None else weights[order],
        tuple(team.map(group, range(len(trees)))),
    )
