"""The extension that holds a model's training rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._model.leaf_rows import ABSENT, LeafRows, TreeRows
from .._model.tree import LEAF, AnyTree
from .arrays import MAX_INT32, ArrayReader, ArrayWriter
from .faults import require


def describe_leaf_rows(kept: LeafRows) -> dict[str, Any]:
    """Its entry in the header."""
    n_rows, n_columns = kept.targets.shape
    return {"n_rows": n_rows, "n_columns": n_columns, "weighted": kept.weights is not None}


def pack_leaf_rows(kept: LeafRows, trees: Sequence[AnyTree], arrays: ArrayWriter) -> None:
    _check(kept)
    for column in kept.targets.T:
        arrays.floats(column)
    if kept.weights is not None:
        arrays.floats(kept.weights)
    for tree, rows in zip(trees, kept.trees, strict=True):
        is_leaf = tree.nodes["left"] == LEAF
        fits = len(rows.starts) == len(is_leaf) + 1 and not np.diff(rows.starts)[~is_leaf].any()
        require(fits, "its rows are not in its leaves")
        numbers = np.append(is_leaf.cumsum(), 0)  # ABSENT takes the last
        arrays.integers(numbers[rows.leaves(len(kept.targets))])


def unpack_leaf_rows(form: Any, trees: Sequence[AnyTree], arrays: ArrayReader) -> LeafRows:
    is_valid = type(form) is dict and type(form.get("weighted")) is bool
    require(is_valid, "the account of its rows is malformed")
    n_rows, n_columns = sizes = form.get("n_rows"), form.get("n_columns")
    require(all(type(n) is int and 0 < n <= MAX_INT32 for n in sizes), "its rows have no size")
    targets = np.stack([arrays.floats("targets", n_rows) for _ in range(n_columns)], axis=1)
    weights = arrays.floats("row_weights", n_rows) if form["weighted"] else None
    grouped = []
    for tree in trees:
        leaves = np.append(ABSENT, np.flatnonzero(tree.nodes["left"] == LEAF))
        numbers = arrays.integers("row_leaves", n_rows, most=tree.n_leaves)
        grouped.append(TreeRows.group(leaves[numbers], len(tree.nodes)))
    kept = LeafRows(targets, weights, tuple(grouped))
    _check(kept)
    return kept


def _check(kept: LeafRows) -> None:
    first, weights = kept.targets[:, 0], kept.weights
    require(np.isfinite(kept.targets).all(), "a row's target is not finite")
    require(np.all(first[1:] >= first[:-1]), "its rows are out of order")
    is_valid = weights is None or np.all((weights > 0) & (weights < np.inf))
    require(is_valid, "a row's weight is out of range")
