"""The links of a tree, worked out from which of its nodes split.

The file stores no link, so no link in a loaded tree can dangle or close a cycle.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._model.tree import LEAF
from .faults import FileFault

NOT_A_TREE = "cyclic or disconnected: its nodes do not form one tree in preorder."


class Shape(NamedTuple):
    """An entry per node."""

    left: NDArray[np.intp]
    right: NDArray[np.intp]
    depth: NDArray[np.intp]
    #: The first node after this one's subtree.
    end: NDArray[np.intp]


def shape_of(is_inner: NDArray[np.bool_]) -> Shape:
    """Link up nodes that are given in preorder."""
    n_nodes = len(is_inner)
    ids = np.arange(n_nodes)
    step = 2 * is_inner.astype(np.int32) - 1
    # How many right children are still awaited when a node is reached.
    awaited = np.cumsum(step) - step
    if awaited.min() < 0 or awaited[-1] != 0 or is_inner[-1]:
        raise FileFault(NOT_A_TREE)

    # A node and its right child have the same count, and all between them a higher one. So a stable
    # sort by count lines up each chain of right children, which ends at their subtrees' last leaf.
    # NumPy uses a radix sort if the keys are narrow.
    order = np.argsort(awaited.astype(np.min_scalar_type(awaited.max())), kind="stable")
    in_chain = is_inner[order]
    chain_ends = np.flatnonzero(~in_chain)
    right, end = np.empty_like(ids), np.empty_like(ids)
    right[order] = np.where(in_chain, np.roll(order, -1), LEAF)
    end[order] = np.repeat(order[chain_ends] + 1, np.diff(chain_ends, prepend=-1))

    # Every earlier node is an ancestor, unless its subtree has ended.
    depth = ids - np.cumsum(np.bincount(end))[:n_nodes]
    return Shape(np.where(is_inner, ids + 1, LEAF), right, depth, end)
