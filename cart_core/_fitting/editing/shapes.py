"""Takes trees apart and puts them together. Every tree here is in preorder."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._model.pruning import cut_back
from ..._model.tree import (
    FIXED_FALLBACK,
    LEAF,
    LEFT,
    NO_SURROGATES,
    NODE,
    RIGHT,
    SPLIT,
    SUBSET,
    Branches,
    GrownTree,
    primary_splits,
)
from ..grafting import Graft, graft

_CHILDREN = ("left", "right")


def sides_to(tree: GrownTree, node: int) -> list[int]:
    """The turns that lead from the root to a node."""
    sides, at, rights = [], 0, tree.nodes["right"]
    while at != node:
        right = rights.item(at)
        sides.append(RIGHT if node >= right else LEFT)
        at = right if node >= right else at + 1
    return sides


def node_at(tree: GrownTree, sides: list[int]) -> int:
    """Where these turns lead. The tree may be in any order."""
    node = 0
    for side in sides:
        node = tree.nodes[_CHILDREN[side]].item(node)
    return node


def part_below(tree: GrownTree, node: int) -> GrownTree:
    """A node and all below it, as a tree. `tree` may be in any order."""
    nodes, values = tree.nodes.copy(), tree.values.copy()
    nodes[0], values[0] = nodes[node], values[node]
    return cut_back(tree._replace(nodes=nodes, values=values), None)


def with_part(tree: GrownTree, node: int, part: GrownTree) -> GrownTree:
    """A copy in which `part` stands in the place of a node and all below it."""
    if node == 0:
        return part
    *above, side = sides_to(tree, node)
    parts = [GrownTree(*(array.copy() for array in each)) for each in (tree, part)]
    return cut_back(graft(parts, [Graft(1, node_at(tree, above), side)]), None)


def only_way_to(shape: GrownTree, node: int) -> GrownTree:
    """A copy in which the branches that do not lead to `node` are leaves. No node moves."""
    nodes, at = shape.nodes.copy(), 0
    for side in sides_to(shape, node):
        nodes["left"][nodes[_CHILDREN[1 - side]].item(at)] = LEAF
        at = nodes[_CHILDREN[side]].item(at)
    return shape._replace(nodes=nodes)


def as_shape(tree: GrownTree | Branches, has_set_side: NDArray[np.bool_] | None) -> GrownTree:
    """A tree for the grower to follow, so that its rules read the same on any rows.

    `has_set_side` marks the nodes at which a person chose the side of missing values.
    """
    nodes, primaries = tree.nodes.copy(), primary_splits(tree)
    inner = np.flatnonzero(nodes["left"] != LEAF)
    met_gaps = primaries["n_rows"] < nodes["n_rows"][inner]
    is_one_sided = met_gaps & (nodes["n_surrogates"][inner] == 0)
    if has_set_side is not None:
        is_one_sided |= has_set_side[inner]
    # The levels that a split does not list take the fallback side.
    is_fixed = is_one_sided | (primaries["kind"] == SUBSET)
    flags = FIXED_FALLBACK * is_fixed + NO_SURROGATES * is_one_sided
    nodes["heavier"][inner] += flags.astype(np.uint8)
    return _shape(nodes, tree.splits.copy(), tree.levels)


def one_leaf() -> GrownTree:
    return _shape(np.array([_node(LEAF, LEAF)], NODE), np.zeros(0, SPLIT), np.zeros(0, np.int32))


def stump(split: NDArray[Any], levels: NDArray[np.int32], missing_side: int | None) -> GrownTree:
    """The shape of one split."""
    nodes = np.array([_node(1, 2), _node(LEAF, LEAF), _node(LEAF, LEAF)], NODE)
    if missing_side is not None:
        nodes["heavier"][0] = missing_side + FIXED_FALLBACK + NO_SURROGATES
    return _shape(nodes, split, levels)


def _node(left: int, right: int) -> tuple[int, ...]:
    return (left, right) + (0,) * (len(NODE) - 2)


def _shape(nodes: NDArray[Any], splits: NDArray[Any], levels: NDArray[np.int32]) -> GrownTree:
    return GrownTree(nodes, splits, levels, np.zeros((len(nodes), 1)))
