"""Takes trees apart and puts them together. Every tree here is in preorder."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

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

#: Flags for each node: a person chose its split; all its missing values are held to one side.
BY_HAND, ONE_SIDED = 1, 2
Marks = NDArray[np.int8]


class HandSplit(NamedTuple):
    """A split that a person chose, encoded."""

    feature: int
    kind: int
    cut: float = 0.0
    #: As in `Branches.levels`.
    levels: tuple[int, ...] = ()
    #: The side of every missing value, if that was chosen too.
    missing_side: int | None = None


def way_to(tree: GrownTree, node: int) -> NDArray[np.intp]:
    """The nodes from the root down to this one."""
    way, rights = [0], tree.nodes["right"]
    while (at := way[-1]) != node:
        way.append(rights.item(at) if node >= rights.item(at) else at + 1)
    return np.array(way)


def same_node(tree: GrownTree, node: int, other: GrownTree) -> int:
    """Where the same turns lead in another tree, which may be in any order."""
    at = 0
    for step in np.diff(way_to(tree, node)).tolist():
        at = other.nodes["left" if step == 1 else "right"].item(at)
    return at


def part_below(tree: GrownTree, node: int) -> GrownTree:
    """A node and all below it, as a tree. `tree` may be in any order."""
    part = _copy(tree)
    for by_node in (part.nodes, part.values, part.exposures):
        if by_node is not None:
            by_node[0] = by_node[node]
    return cut_back(part, None)


def _copy(tree: GrownTree) -> GrownTree:
    return GrownTree._make(array.copy() if array is not None else None for array in tree)


def with_part(tree: GrownTree, node: int, part: GrownTree) -> GrownTree:
    """A copy in which `part` stands in the place of a node and all below it."""
    if node == 0:
        return part
    parent = way_to(tree, node).item(-2)
    parts = [_copy(tree), _copy(part)]
    return cut_back(graft(parts, [Graft(1, parent, LEFT if node == parent + 1 else RIGHT)]), None)


def only_way_to(shape: GrownTree, node: int) -> GrownTree:
    """A copy in which the branches that do not lead to `node` are leaves. No node moves."""
    nodes, way = shape.nodes.copy(), way_to(shape, node)
    above = nodes[way[:-1]]
    nodes["left"][above["left"] + above["right"] - way[1:]] = LEAF
    return shape._replace(nodes=nodes)


def as_shape(tree: GrownTree | Branches, marks: Marks | None = None) -> GrownTree:
    """A tree for the grower to follow, so that its rules read the same on any rows."""
    nodes, primaries = tree.nodes.copy(), primary_splits(tree)
    inner = np.flatnonzero(nodes["left"] != LEAF)
    met_gaps = primaries["n_rows"] < nodes["n_rows"][inner]
    is_one_sided = met_gaps & (nodes["n_surrogates"][inner] == 0)
    if marks is not None:
        is_one_sided |= (marks[inner] & ONE_SIDED) > 0
    # The levels that a split does not list take the fallback side.
    is_fixed = is_one_sided | (primaries["kind"] == SUBSET)
    flags = FIXED_FALLBACK * is_fixed + NO_SURROGATES * is_one_sided
    nodes["heavier"][inner] += flags.astype(np.uint8)
    return _shape(nodes, tree.splits.copy(), tree.levels)


def marks_of(shape: GrownTree, by_hand: ArrayLike) -> Marks:
    """`by_hand` is true or false for each node. A side is marked so that it outlasts rows that
    have no missing value."""
    is_one_sided = (shape.nodes["heavier"] & NO_SURROGATES) > 0
    marks: Marks = (np.where(by_hand, BY_HAND, 0) + ONE_SIDED * is_one_sided).astype(np.int8)
    return marks


def from_splits(splits: Sequence[HandSplit | None]) -> tuple[GrownTree, Marks]:
    """The shape whose nodes have these splits, in preorder. None is a leaf."""
    nodes = np.zeros(len(splits), NODE)
    nodes["left"] = nodes["right"] = LEAF
    records: list[tuple[float, ...]] = []
    levels: list[int] = []
    unfinished: list[int] = []
    for node, split in enumerate(splits):
        if node and splits[node - 1] is None:
            nodes["right"][unfinished.pop()] = node
        if split is None:
            continue
        unfinished.append(node)
        nodes["left"][node], nodes["first_split"][node] = node + 1, len(records)
        if split.missing_side is not None:
            nodes["heavier"][node] = split.missing_side + FIXED_FALLBACK + NO_SURROGATES
        first, n_levels = len(levels), len(split.levels)
        records.append((split.feature, split.kind, 0, 0, first, n_levels, split.cut, 0, 0))
        levels += split.levels
    shape = _shape(nodes, np.array(records, SPLIT), np.array(levels, np.int32))
    return shape, marks_of(shape, nodes["left"] != LEAF)


def _shape(nodes: NDArray[Any], splits: NDArray[Any], levels: NDArray[np.int32]) -> GrownTree:
    return GrownTree(nodes, splits, levels, np.zeros((len(nodes), 1)))
