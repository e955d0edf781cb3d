"""Counts the training rows of each class at each node, as they were observed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.model import Model
from .._scoring.scorer import TreeScorer
from .._table.encoded import Encoded, by_row


def count_class_rows(
    model: Model, table: Encoded, y: NDArray[Any], sizes: NDArray[np.int32] | None
) -> NDArray[np.int64]:
    """Nodes × classes. `sizes` says how many rows each row of a table of counts stands for."""
    n_nodes, width = model.tree.values.shape
    leaves = TreeScorer(model.tree, len(model.schema.features)).leaves(by_row(table), 1)
    cells = leaves * width + y + np.cumsum([0, *map(len, model.target.classes)])[:-1]
    each = None if sizes is None else sizes.repeat(y.shape[1])
    at_leaves = np.bincount(cells.ravel(), each, n_nodes * width).astype(np.int64)
    return model.tree.sum_leaves(at_leaves.reshape(n_nodes, width))
