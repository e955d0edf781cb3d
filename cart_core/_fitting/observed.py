"""What a model keeps of its training rows, so that its rules can say what was observed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.model import Model
from .._model.tree import CUT, LEAF, GrownTree
from .._scoring.scorer import TreeScorer
from .._table.encoded import Encoded, by_row, stored_values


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


def find_whole_features(tree: GrownTree, table: Encoded) -> tuple[int, ...]:
    """The columns that have two cuts 1 apart, and that hold nothing but whole numbers."""
    splits = tree.splits[tree.nodes["first_split"][tree.nodes["left"] != LEAF]]
    splits = splits[(splits["kind"] == CUT) & (splits["cut"] == np.rint(splits["cut"]))]
    cuts = set(zip(splits["feature"].tolist(), splits["cut"].tolist(), strict=True))
    features = sorted({feature for feature, cut in cuts if (feature, cut + 1) in cuts})
    columns = ((feature, stored_values(table, feature)[1]) for feature in features)
    return tuple(feature for feature, values in columns if not (np.floor(values) < values).any())


def find_binary_features(tree: GrownTree, table: Encoded) -> tuple[int, ...]:
    """The columns that some split cuts at 1, and that hold nothing but 0 and 1."""
    splits = tree.splits
    features = splits["feature"][(splits["cut"] == 1) & (splits["kind"] == CUT)]
    columns = {feature: stored_values(table, feature)[1] for feature in features.tolist()}
    # The first rows rule out most columns.
    return tuple(
        i for i in sorted(columns) if _is_binary(columns[i][:64]) and _is_binary(columns[i])
    )


def _is_binary(values: NDArray[Any]) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())
