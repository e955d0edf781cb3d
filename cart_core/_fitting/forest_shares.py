"""Keeps the trees of a forest small when there are many classes."""

import numpy as np
from numpy.typing import NDArray

from .._core._score import list_shares
from .._model.leaf_shares import MAX_SPARSE_CLASSES, LeafShares
from .._model.tree import LEAF, AnyTree, Branches, GrownTree, SparseTree
from .._support.arrays import Floats
from .finishing import finish, finish_shape
from .objective import Objective

#: A tree keeps full rows if it has no more classes than this, or no more values in all.
_FEW_CLASSES, _FEW_VALUES = 64, 1 << 16
#: Besides a class for each of its rows, a leaf lists this many that shrinkage has brought in.
#: Few leaves mean strong shrinkage, so they list more, up to a total for the tree.
_INHERITED_BY_LEAF, _INHERITED_BY_TREE = 24, 1 << 16


def is_too_wide(tree: GrownTree, objective: Objective) -> bool:
    width = len(objective.output_starts)
    return (
        objective.y.shape[1] == 1
        and _FEW_CLASSES < width <= MAX_SPARSE_CLASSES
        and len(tree.nodes) * width > _FEW_VALUES
    )


def plain_shares(tree: GrownTree) -> LeafShares:
    """Before shrinkage, a leaf can list all of its classes."""
    return _list(tree, tree.values, np.arange(len(tree.nodes)))


def finish_member(
    tree: GrownTree, objective: Objective, shrinkage: float, idle: float | None
) -> AnyTree:
    """As `finish`, but a tree that is too wide lists only its leaves' main classes."""
    if not is_too_wide(tree, objective):
        return finish(tree, objective, shrinkage, idle)
    shape, kept = finish_shape(tree, objective, shrinkage, idle)
    shares = _list(shape, tree.values, kept)
    if objective.places is not None:
        shares = shares.take_classes(objective.places)
    return SparseTree(shape.nodes, shape.splits, shape.levels, shares)


def _list(tree: GrownTree | Branches, values: Floats, rows: NDArray[np.intp]) -> LeafShares:
    """`rows` tells where each node of the tree is in `values`."""
    is_leaf, width = tree.nodes["left"] == LEAF, values.shape[1]
    n_inherited = max(_INHERITED_BY_LEAF, _INHERITED_BY_TREE // int(is_leaf.sum()))
    room = np.minimum(tree.nodes["n_rows"].astype(np.intp) + n_inherited, width)
    scales, starts, classes = list_shares(values, rows, room * is_leaf)
    listed = values[np.repeat(rows, np.diff(starts)), classes]
    return LeafShares(values[0].copy(), scales, starts, classes, listed)
