"""What a model expects of a new row's target: a distribution made of its training rows.

Those rows shaped the trees, so they lie too close together. A `Calibration` therefore says which
*level* of the distribution was above each share of the rows that were held out, and that level is
given as the quantile. docs/model-format.md specifies all this, so a change needs a new extension.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core._score import join_picks, pick_rows, shares_below
from .._support.arrays import Floats
from .leaf_rows import LeafRows, TreeRows
from .tree import AnyTree, Branches

_STEPS = np.arange(101) / 100
#: The shares for which a calibration lists a level. They are densest in the tails.
SHARES = _STEPS * _STEPS * (3 - 2 * _STEPS)
#: In a node of a single tree, the parent's distribution counts as so many observations.
_INHERITED = 10.0
#: A forest picks about so many rows in all, from nodes that have at least so many observations.
_N_PICKS, _MAX_PICKS_PER_TREE, _MIN_NODE_SIZE = 200, 16, 5
_GOLDEN_RATIO = 0.6180339887498949
#: Beyond a forest's picks, a unit of level is their range plus this share of all targets' range.
_TAIL_FLOOR = 0.01
#: The picks of so many leaves stay in the cache while they are sorted.
_LEAVES_PER_BLOCK = 1 << 16
_MAX_QUESTIONS, _MAX_REMEMBERED = 1 << 21, 8


@dataclass(frozen=True, eq=False)
class Calibration:
    """The level that gives each quantile."""

    #: A row for each of `n_leaves`, with an ascending level for each of `SHARES`.
    levels: Floats
    #: Ascending. A pruned tree takes the first size that is at least its own. A forest has one.
    n_leaves: tuple[int, ...] = (1,)
    #: A forest moves a picked row by this much of the difference between the two predictions.
    shift: float = 0.0
    #: Whether groups or the user's own folds decided which rows were held out.
    has_own_folds: bool = False

    def for_size(self, n_leaves: int) -> Floats:
        row = min(int(np.searchsorted(self.n_leaves, n_leaves)), len(self.levels) - 1)
        return np.asarray(self.levels[row])


def middle_share(share: Floats, n: Any) -> Floats:
    """The share of a population that lies below this share of a sample of `n` from it.

    As in conformal prediction, the sample cuts it into n + 1 equally likely parts.
    """
    return np.asarray((share * n + 0.5) / (n + 1))


def require_calibration(
    kept: LeafRows | None, calibration: Calibration | None
) -> tuple[LeafRows, Calibration]:
    if kept is None or calibration is None:
        raise ValueError(
            "This model has no quantiles or intervals. Fit a regressor with quantiles=True. Even "
            "then, a forest's single trees have none, nor has a tree that was edited after a fit "
            "with groups or with folds of your own, unless edit is given groups."
        )
    return kept, calibration


class Mixture:
    """Each node's own rows, mixed with its parent's distribution as far as they are few.

    The rows are in the order of their targets, and `leaves` has each one's leaf, or `ABSENT`.
    """

    def __init__(
        self, tree: Branches, leaves: NDArray[np.intp], weights: Floats, n_observations: int
    ) -> None:
        parents, weights = tree.parents(), weights / weights.max()
        nodes, ones = np.arange(len(parents)), np.ones(len(parents))
        totals = shares_below(
            parents, ones, 0 * ones, leaves, weights, nodes, np.full_like(nodes, len(leaves)), nodes
        )
        inherited = np.where(nodes > 0, _INHERITED / n_observations * totals[0], 0.0)
        per_weight = 1 / np.maximum(totals + inherited, np.finfo(float).tiny)
        self._terms = parents, per_weight, inherited * per_weight, leaves, weights
        self._n_rows = len(leaves)

    def shares_below(self, nodes: NDArray[np.intp], n_first: NDArray[np.intp]) -> Floats:
        """How much of each node's distribution lies on so many of the first rows."""
        return shares_below(*self._terms, nodes, n_first, n_first.argsort())

    def rows_at(self, nodes: NDArray[np.intp], levels: Floats) -> NDArray[np.intp]:
        """The first row with which each node's distribution passes its level; or else the last."""
        rows = np.zeros(len(nodes), np.intp)
        for bit in reversed(range((self._n_rows - 1).bit_length())):
            further = np.minimum(rows + (1 << bit), self._n_rows - 1)
            rows = np.where(self.shares_below(nodes, further) <= levels, further, rows)
        return rows


class TreeDistribution:
    """The quantiles of a single tree's nodes."""

    def __init__(
        self, tree: Branches, kept: LeafRows, calibration: Calibration, n_observations: int
    ) -> None:
        self._targets, self._n_nodes = kept.targets[:, 0], len(tree.nodes)
        weights = np.ones(len(self._targets)) if kept.weights is None else kept.weights
        leaves = kept.trees[0].leaves(len(weights))
        self._mixture = Mixture(tree, leaves, weights, max(n_observations, 1))
        self._levels = calibration.for_size(tree.n_leaves)
        self._remembered: dict[tuple[float, ...], Floats] = {}

    def quantiles(self, shares: tuple[float, ...]) -> Floats:
        """Nodes × shares, read-only. It takes many passes over the rows, so a few are kept."""
        if (table := self._remembered.get(shares)) is None:
            levels, step = (
                np.interp(shares, SHARES, self._levels),
                _MAX_QUESTIONS // self._n_nodes + 1,
            )
            parts = np.split(levels, range(step, len(levels), step))
            table = np.hstack([self._at_levels(part) for part in parts])
            table.setflags(write=False)
            if len(self._remembered) >= _MAX_REMEMBERED:
                self._remembered.clear()
            self._remembered[shares] = table
        return table

    def _at_levels(self, levels: Floats) -> Floats:
        nodes = np.arange(self._n_nodes).repeat(len(levels))
        rows = self._mixture.rows_at(nodes, np.tile(levels, self._n_nodes))
        return self._targets.take(rows).reshape(self._n_nodes, -1)


class Picks:
    """A few rows that stand for each node of a forest. A row's leaves pool theirs.

    The nodes of all trees are numbered in one run, in which each tree's begin at its `roots` entry.
    """

    def __init__(
        self, trees: Sequence[AnyTree], held: Sequence[TreeRows], weights: Floats | None
    ) -> None:
        ends = list(accumulate((len(tree.nodes) for tree in trees), initial=0))
        self.roots = np.array(ends[:-1])
        self.rows = np.empty((ends[-1], min(-(-_N_PICKS // len(trees)), _MAX_PICKS_PER_TREE)), "i4")
        if weights is not None:
            weights = weights / weights.max()
        for index, (tree, rows) in enumerate(zip(trees, held, strict=True)):
            offset = (0.5 + index * _GOLDEN_RATIO) % 1  # so that the trees fill each other's gaps
            own = self.rows[ends[index] : ends[index + 1]]
            pick_rows(tree.nodes, *rows, weights, _MIN_NODE_SIZE, offset, own)


class Shifted:
    """A forest's training targets, less a share of their out-of-bag predictions.

    Adding that share of a new row's prediction moves them to where that row is.
    """

    def __init__(self, targets: Floats, shift: float) -> None:
        self.shift, self._limits = shift, (targets[0, 0], targets[-1, 0])
        values = targets[:, 0] - shift * targets[:, 1]
        order = values.argsort()
        #: Sorting ranks is twice as quick as sorting values.
        self.by_rank, self.ranks = values[order], np.empty(len(order), np.int32)
        self.ranks[order] = np.arange(len(order))
        self._floor = max(_TAIL_FLOOR * (targets[-1, 0] - targets[0, 0]), np.finfo(float).tiny)

    def quantiles(
        self, ranks: NDArray[Any], n_picks: NDArray[Any] | int, levels: Floats, predicted: Floats
    ) -> Floats:
        """Rows × levels. Each row of `ranks` starts with `n_picks` that ascend."""
        levels = (levels * (n_picks + 1) - 0.5) / n_picks  # undoes `middle_share`
        inside = np.minimum(np.maximum(levels, 0), 1)
        starts = np.arange(0, ranks.size, ranks.shape[1])[:, None]

        def picks_at(places: Any) -> Floats:
            return np.asarray(self.by_rank.take(ranks.take(starts + places)))

        values = picks_at(np.minimum(inside * n_picks, n_picks - 1).astype(np.intp))
        if (levels != inside).any():
            values += (levels - inside) * self.tail_unit(picks_at(0), picks_at(n_picks - 1))
        values += self.shift * predicted[:, None]
        np.maximum(values, self._limits[0], out=values)
        np.minimum(values, self._limits[1], out=values)
        return values

    def tail_unit(self, lowest: Floats, highest: Floats) -> Floats:
        return highest - lowest + self._floor


class ForestDistribution:
    """The quantiles of rows that have reached a forest's leaves."""

    def __init__(self, trees: Sequence[AnyTree], kept: LeafRows, calibration: Calibration) -> None:
        picks, self._levels = Picks(trees, kept.trees, kept.weights), calibration.levels[0]
        self._shifted = Shifted(kept.targets, calibration.shift)
        values = np.concatenate([tree.expanded().values[:, 0] for tree in trees])
        self._roots = picks.roots
        #: Each node's value and the ranks of its picks, side by side for a single look-up.
        self.per_node = np.empty((len(values), 2 + picks.rows.shape[1]), np.int32)
        self.per_node[:, :2] = values.view(np.int32).reshape(-1, 2)
        self.per_node[:, 2:] = self._shifted.ranks.take(picks.rows)

    def look_up(self, leaves: NDArray[np.intp]) -> NDArray[np.int32]:
        """For one row's leaf in each tree, what `quantiles` takes."""
        return self.per_node.take(leaves + self._roots, axis=0)[:, None]

    def quantiles(self, found: NDArray[np.int32], shares: tuple[float, ...]) -> Floats:
        """Rows × shares, from trees × rows × the leaf's entries of `per_node`."""
        n_trees, n_rows, _ = found.shape
        levels, result = np.interp(shares, SHARES, self._levels), np.empty((n_rows, len(shares)))
        step = _LEAVES_PER_BLOCK // n_trees + 1
        for start in range(0, n_rows, step):
            ranks, predicted = join_picks(found, start, min(step, n_rows - start))
            ranks.sort()
            block = self._shifted.quantiles(ranks, ranks.shape[1], levels, predicted)
            result[start : start + step] = block
        return result
