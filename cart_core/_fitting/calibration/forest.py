"""Calibrates a forest on the rows that its trees left out."""

import dataclasses
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core import _prune
from ..._model.distributions import SHARES, Calibration, Picks, Shifted, middle_share
from ..._model.forest import Forest
from ..._model.leaf_rows import ABSENT, LeafRows, TreeRows
from ..._parameters.checks import invalid
from ..._support.arrays import Floats
from ..bagging import Bagging
from ..folds import frozen_stream
from ..leaf_rows import order_of_rows
from ..shortcuts import count_effective
from .levels import fit_levels, spaced_rows

#: It judges one row in so many, but within these limits, and by no more trees than this.
_ROWS_PER_JUDGED, _MIN_JUDGED, _MAX_JUDGED, _MAX_TREES = 8, 2000, 10_000, 400
#: Shifting follows a smooth trend better. Without it, every quantile is a value that occurs.
_SHIFTS = (0.0, 0.7)
#: The shift is chosen by the pinball loss at these quantiles.
_JUDGED_SHARES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


class _Fit(NamedTuple):
    loss: float
    calibration: Calibration


def calibrate_forest(forest: Forest, bagging: Bagging) -> Forest:
    """Each tree holds only the rows that it drew, so that the others are new to it."""
    n_rows, random = len(bagging.data.y), frozen_stream(bagging.data.settings.seed ^ 1)
    order, weights = order_of_rows(bagging.data.y), bagging.objective.weights
    n_judged = min(max(n_rows // _ROWS_PER_JUDGED, _MIN_JUDGED), _MAX_JUDGED)
    judged = spaced_rows(
        np.arange(n_rows), None if weights is None else weights[order], n_judged, random
    )
    kept, leaves = _keep_drawn_rows(forest, bagging, order, judged, random)
    n_trees = (leaves != ABSENT).sum(axis=1)
    if not n_trees.any():
        remedy = (
            "Every tree drew every row, which leaves none to calibrate on. Give more of either."
        )
        raise invalid("quantiles", True, remedy)
    judged, leaves, n_trees = judged[n_trees > 0], leaves[n_trees > 0], n_trees[n_trees > 0]
    picks = Picks(forest.trees, kept.trees, kept.weights)
    # The trees that drew a row give it a node past the last, which sorts to the end.
    nodes = np.where(leaves == ABSENT, len(picks.rows), leaves + picks.roots[: leaves.shape[1]])
    nodes.sort()
    nodes = nodes[:, : n_trees.max()]
    picked = picks.rows.take(nodes, axis=0, mode="clip")
    picked[nodes == len(picks.rows)] = n_rows
    fits = (
        _fit_shift(
            Shifted(kept.targets, shift),
            picked.reshape(len(judged), -1),
            n_trees * picks.rows.shape[1],
            kept.targets[judged],
            random,
            count_effective(bagging.data),
        )
        for shift in _SHIFTS
    )
    best = min(fits, key=lambda fit: fit.loss)
    return dataclasses.replace(forest, leaf_rows=kept, calibration=best.calibration)


def _keep_drawn_rows(
    forest: Forest,
    bagging: Bagging,
    order: NDArray[np.intp],
    judged: NDArray[np.intp],
    random: np.random.RandomState,
) -> tuple[LeafRows, NDArray[np.intp]]:
    """The rows with their out-of-bag predictions; and judged rows × trees that left them out."""
    data, held, judged_leaves = bagging.data, [], []
    sums, n_votes, n_holders = np.zeros((3, len(order)))
    for index, member in enumerate(forest.trees):
        tree = member.expanded()
        leaves = _prune.find_leaves(tree, data.table, len(order)).take(order)
        out = bagging.bag(index).out.take(order)
        sums += tree.values.take(leaves) * out
        n_votes += out
        if index < _MAX_TREES:
            is_out = out.take(judged)
            if data.observations.is_summary:  # a share of each row's observations is out
                is_out = random.random_sample(len(judged)) < is_out
            judged_leaves.append(np.where(is_out, leaves.take(judged), ABSENT))
        is_drawn = out < 1
        n_holders += is_drawn
        held.append(TreeRows.group(np.where(is_drawn, leaves, ABSENT), len(tree.nodes)))
    y, weights = data.y[:, 0].take(order), bagging.objective.weights
    predicted = np.divide(sums, n_votes, out=y.copy(), where=n_votes > 0)
    if weights is not None:  # more trees hold a heavy row, which must not count twice
        weights = weights[order] / np.maximum(n_holders, 1)
    kept = LeafRows(np.column_stack([y, predicted]), weights, tuple(held))
    return kept, np.column_stack(judged_leaves)


def _fit_shift(
    shifted: Shifted,
    picked: NDArray[np.int32],
    n_picks: NDArray[np.intp],
    targets: Floats,
    random: np.random.RandomState,
    n_observations: float,
) -> _Fit:
    """`picked` has `n_picks` rows for each of the judged `targets`, and is padded past the last."""
    ranks = np.append(shifted.ranks, np.int32(len(shifted.ranks))).take(picked)
    ranks.sort()
    y, predicted = targets.T
    own = y - shifted.shift * predicted
    below, up_to = (
        np.count_nonzero(
            ranks < shifted.by_rank.searchsorted(own, side).astype("i4")[:, None], axis=1
        )
        for side in ("left", "right")
    )
    # A target that ties with picks takes a random place among them.
    found = (below + random.random_sample(len(y)) * (up_to - below)) / n_picks
    lowest = shifted.by_rank.take(ranks[:, 0])
    highest = shifted.by_rank.take(ranks[np.arange(len(y)), n_picks - 1])
    found += (own - own.clip(lowest, highest)) / shifted.tail_unit(lowest, highest)
    levels = fit_levels(middle_share(found, n_picks), None, n_observations)
    judged_levels = np.interp(_JUDGED_SHARES, SHARES, levels)
    errors = y[:, None] - shifted.quantiles(ranks, n_picks[:, None], judged_levels, predicted)
    loss = np.maximum(_JUDGED_SHARES * errors, (_JUDGED_SHARES - 1) * errors).mean()
    return _Fit(float(loss), Calibration(levels[None], shift=shifted.shift))
