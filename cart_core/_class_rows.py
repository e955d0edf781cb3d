"""Counts the training rows of each class at each node, as they were observed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._encoded import Encoded, by_row
from ._model import Model
from ._scorer import TreeScorer
from ._tree import LEAF


def count_class_rows(
    model: Model, table: Encoded, y: NDArray[Any], sizes: NDArray[np.float64] | None
) -> NDArray[np.int64]:
    """Nodes × classes. `sizes` says how many rows each row of a table of counts stands for."""
    nodes, (n_nodes, width) = model.tree.nodes, model.tree.values.shape
    leaves = TreeScorer(model.tree, len(model.schema.features)).leaves(by_row(table), 1)
    cells = leaves * width + y + np.cumsum([0, *map(len, model.target.classes)])[:-1]
    sizes = None if sizes is None else sizes.repeat(y.shape[1])
    at_leaves = np.bincount(cells.ravel(), sizes, n_nodes * width).astype(np.int64)
    # In preorder, a subtree runs from its root to the leaf at the end of its right-hand edge.
    last = np.where(nodes["right"] == LEAF, np.arange(n_nodes), nodes["right"])
    for _ in range(model.tree.depth.bit_length()):
        last = last[last]
    at_leaves = at_leaves.reshape(n_nodes, width)
    so_far = at_leaves.cumsum(axis=0)
    rows: NDArray[np.int64] = so_far[last] - so_far + at_leaves
    return rows
