"""The training rows that a model keeps, for answers that need more than a value for each node."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core._codes import count_codes, sort_by_codes
from .._support.arrays import Floats
from .tree import LEAF, Branches

#: In place of a leaf, for a row that a tree does not hold.
ABSENT = -1


class TreeRows(NamedTuple):
    """Which rows are in each node of one tree. A leaf may have none."""

    #: Positions in `LeafRows.targets`, leaf after leaf, and ascending within each leaf.
    rows: NDArray[np.int32]
    #: Where each node's rows start, and then their number. So a leaf's end at the next entry.
    starts: NDArray[np.int32]

    @classmethod
    def group(cls, leaves: NDArray[np.intp], n_nodes: int) -> TreeRows:
        """From each row's leaf, or `ABSENT`."""
        codes = leaves - ABSENT
        ends = count_codes(codes, n_nodes + 1).cumsum()
        order = sort_by_codes(np.arange(len(codes)), codes, n_nodes + 1)
        return cls(order[ends[0] :].astype(np.int32), (ends - ends[0]).astype(np.int32))

    def leaves(self, n_rows: int) -> NDArray[np.intp]:
        """The reverse of `group`."""
        leaves = np.full(n_rows, ABSENT, np.intp)
        leaves[self.rows] = np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))
        return leaves

    def in_node(self, tree: Branches, node: int) -> NDArray[np.int32]:
        """The rows of any node: in preorder, those of its leaves are adjacent."""
        right, last = tree.nodes["right"], node
        while right[last] != LEAF:
            last = right[last]
        return self.rows[self.starts[node] : self.starts[last + 1]]


@dataclass(frozen=True, eq=False)
class LeafRows:
    """The training rows' targets and weights, and where the rows are in each tree."""

    #: Rows × columns: finite, and ascending in the first column.
    targets: Floats
    #: Positive and finite; None if all are 1.
    weights: Floats | None
    trees: tuple[TreeRows, ...]

    def member(self, index: int) -> LeafRows:
        """For one of a forest's trees on its own."""
        return replace(self, trees=(self.trees[index],))

    def pruned(self, kept: NDArray[np.intp]) -> LeafRows:
        """For a subtree of the only tree, whose nodes are at the positions `kept` in that tree."""
        leaves = self.trees[0].leaves(len(self.targets))
        # A node that goes comes after the one that replaces it, with no kept node in between.
        return replace(
            self, trees=(TreeRows.group(kept.searchsorted(leaves, "right") - 1, len(kept)),)
        )
