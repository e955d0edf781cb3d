"""A tree as plain read-only arrays. The records mirror the structs in src/common/nodes.pxd."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .leaf_shares import LeafShares
from .schema import Feature

LEAF = -1
#: As the left child of a given shape's node, it leaves that node and all below it to the search.
SEARCHED = -2
#: In that place, it leaves the node a leaf, and asks for each column's best split there. These come
#: last among the splits, with the score that the search ranks them by as `adjusted`.
COMPARED = -3
LEFT, RIGHT = 0, 1
#: Added to a given node's `heavier`: that side is its fallback; and it gets no surrogates.
FIXED_FALLBACK, NO_SURROGATES = 2, 4

# Kinds of split. A split gives a side, or none; `flipped` swaps the sides of a cut.
CUT = 0  # x < cut is LEFT
ORDERED = 1  # as CUT, on level codes; OTHER has no side
SUBSET = 2  # the listed levels have a side each, and the rest have none
IS_MISSING = 3  # present is LEFT and missing is RIGHT; never a surrogate


def split_kind(column: Feature) -> int:
    """The kind of every split on a column's values. Any column may also have an IS_MISSING one."""
    return {"category": SUBSET, "ordered": ORDERED}.get(column.kind, CUT)


NODE = np.dtype(
    [
        ("left", "i4"),  # LEAF at a leaf, like `right`
        ("right", "i4"),
        ("first_split", "i4"),  # the primary, then its surrogates, then its competitors
        ("n_rows", "i4"),
        ("depth", "i4"),
        ("n_surrogates", "u2"),
        ("n_competitors", "u1"),
        ("heavier", "u1"),  # the fallback: more weight, or a better fit for missing rows
        ("weight", "f8"),
        ("impurity", "f8"),  # summed over the rows, as a share of the root's
        ("risk", "f8"),  # as a share of the root's
        ("complexity", "f8"),  # the cp at which pruning makes this node a leaf
    ]
)

SPLIT = np.dtype(
    [
        ("feature", "i4"),
        ("kind", "i4"),
        ("flipped", "i4"),  # only surrogates are flipped
        ("n_rows", "i4"),  # the rows it was scored on; for a surrogate, the rows it routed
        ("first_level", "i4"),
        ("n_levels", "i4"),
        ("cut", "f8"),
        ("score", "f8"),  # improvement as a share of the root's impurity; a surrogate's agreement
        ("adjusted", "f8"),  # a surrogate's agreement beyond the heavier side, from 0 to 1
    ]
)


class GrownTree(NamedTuple):
    """A `Tree` as it comes from growth: writable, in any order with children after parents."""

    nodes: NDArray[Any]
    splits: NDArray[Any]
    levels: NDArray[np.int32]
    values: NDArray[np.float64]
    #: Each node's weighted exposure, by which it is shrunk, if the rows have exposures.
    exposures: NDArray[np.float64] | None = None


@dataclass(frozen=True, eq=False)
class Branches:
    """Nodes in preorder, with the splits and levels that they point to.

    A row whose value is present follows the primary split, or takes the fallback side if the
    primary gives it none. A row whose value is missing follows the first surrogate that gives it
    a side, and else takes the fallback side.
    """

    nodes: NDArray[Any]
    splits: NDArray[Any]
    #: 2 * code + side, ascending within each SUBSET split.
    levels: NDArray[np.int32]

    @property
    def n_leaves(self) -> int:
        return (len(self.nodes) + 1) // 2

    @property
    def depth(self) -> int:
        return int(self.nodes["depth"].max())

    def parents(self) -> NDArray[np.intp]:
        """Each node's parent; -1 for the root."""
        right = self.nodes["right"]
        inner = np.flatnonzero(right != LEAF)
        parents = np.arange(-1, len(right) - 1)  # a left child follows its parent
        parents[right[inner]] = inner
        return parents

    def used_features(self) -> NDArray[np.intp]:
        """The features that routing may read, ascending: those of primaries and surrogates."""
        is_asked = surrogate_mask(self.nodes, len(self.splits))
        is_asked[primary_positions(self)] = True
        return np.flatnonzero(np.bincount(self.splits["feature"][is_asked]))

    def last_leaves(self) -> NDArray[np.intp]:
        """Where each node's subtree ends: in preorder, at the leaf down its right-hand edge."""
        right = self.nodes["right"]
        last = np.where(right == LEAF, np.arange(len(right)), right)
        for _ in range(self.depth.bit_length()):
            last = last[last]
        return last

    def sum_leaves(self, at_leaves: NDArray[np.int64]) -> NDArray[np.int64]:
        """For each node, the sum over its leaves. The inner nodes' rows of `at_leaves` are 0."""
        so_far = at_leaves.cumsum(axis=0)
        sums: NDArray[np.int64] = so_far[self.last_leaves()] - so_far + at_leaves
        return sums

    def importances(self, n_features: int) -> NDArray[np.float64]:
        """Each feature's improvement as a primary or a surrogate, as a share of the total."""
        nodes, splits = self.nodes, self.splits
        inner = nodes[nodes["left"] >= 0]
        primaries = primary_positions(self)
        n_splits = 1 + inner["n_surrogates"].astype(np.intp) + inner["n_competitors"]
        share = splits["adjusted"].copy()
        share[primaries] = 1
        scores = splits["score"][primaries]
        credit = share * scores.repeat(n_splits)
        totals = np.bincount(splits["feature"], credit, n_features).astype(float)
        totals /= totals.sum() or 1.0
        return totals


@dataclass(frozen=True, eq=False)
class Tree(Branches):
    """Branches, and what each node predicts."""

    #: A row per node: class probabilities (one output after another), or a value per output.
    values: NDArray[np.float64]

    def __post_init__(self) -> None:
        for array in (self.nodes, self.splits, self.levels, self.values):
            array.setflags(write=False)

    @property
    def root_values(self) -> NDArray[np.float64]:
        root: NDArray[np.float64] = self.values[0]
        return root

    def expanded(self) -> Tree:
        return self


@dataclass(frozen=True, eq=False)
class SparseTree(Branches):
    """A forest's tree with many classes. Only the scorer reads it as it is; others expand it."""

    shares: LeafShares

    def __post_init__(self) -> None:
        for array in (self.nodes, self.splits, self.levels, *self.shares):
            array.setflags(write=False)

    @property
    def root_values(self) -> NDArray[np.float64]:
        return self.shares.root

    def expanded(self) -> Tree:
        """It is large, so keep one at a time."""
        return Tree(self.nodes, self.splits, self.levels, self.shares.expanded(self.nodes))


type AnyTree = Tree | SparseTree


def primary_positions(tree: GrownTree | Branches) -> NDArray[np.int32]:
    """Where each inner node's primary split is in `splits`."""
    is_inner = tree.nodes["left"] != LEAF
    positions: NDArray[np.int32] = tree.nodes["first_split"][is_inner]
    return positions


def primary_splits(tree: GrownTree | Branches) -> NDArray[Any]:
    """The split of each inner node, in the nodes' order."""
    splits: NDArray[Any] = tree.splits.take(primary_positions(tree))
    return splits


def features_used_by(trees: Iterable[Branches]) -> tuple[int, ...]:
    """The features that any of these trees may read, ascending."""
    return tuple(sorted({feature for tree in trees for feature in tree.used_features().tolist()}))


def surrogate_mask(nodes: NDArray[Any], n_splits: int) -> NDArray[np.bool_]:
    """Which of a tree's splits are surrogates. It needs only the nodes, which a file has first."""
    counts = nodes["n_surrogates"]
    owners = np.flatnonzero(counts)
    first = nodes["first_split"][owners] + 1
    edges = np.zeros(n_splits + 1, dtype=np.int8)
    edges[first] = 1
    edges[first + counts[owners]] = -1
    return np.cumsum(edges[:-1], dtype=np.int8) > 0
