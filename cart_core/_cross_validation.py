"""The held-out loss of each subtree in a pruning sequence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from . import _prune
from ._folds import Fold
from ._goal import Floats
from ._growth import Nursery
from ._tally import count_codes, drawn_rows


class _HeldOut(NamedTuple):
    weight: float
    #: For each probe, Σ w·loss and Σ w·loss².
    sums: Floats


def cross_validate(
    nursery: Nursery, folds: Sequence[Fold], prices: Floats, root_loss: float
) -> tuple[Floats, Floats]:
    """The loss and its standard error at each of the descending `prices` of a split, as shares of
    `root_loss`."""
    # Each subtree is the cheapest over a range of prices; its geometric middle stands for it.
    probes = np.concatenate([[np.inf], np.sqrt(prices[1:]) * np.sqrt(prices[:-1])])
    results = nursery.team.map(
        lambda _, index: _hold_out(nursery, folds[index], probes, float(prices[-1])),
        range(len(folds)),
    )
    weight, sums = 0.0, np.zeros((len(probes), 2))
    for result in results:  # not the built-in sum, which rounds differently from Python 3.12 on
        weight += result.weight
        sums += result.sums
    if not weight:
        raise ValueError("cv holds out no row of positive weight; give folds with test rows.")
    mean, mean_square = sums.T / weight
    # Folds may hold out only some rows, or hold them out many times.
    total_weight = nursery.goal.total_weight
    n_rows = nursery.observations.total * min(weight / total_weight, 1.0)
    error = np.sqrt(np.maximum(mean_square - mean**2, 0) / n_rows)
    return np.maximum(mean, 0) * total_weight / root_loss, error * total_weight / root_loss


def _hold_out(nursery: Nursery, fold: Fold, probes: Floats, lowest_price: float) -> _HeldOut:
    goal = nursery.goal
    train, test, held_out = fold
    if not len(train) or not len(test):
        return _HeldOut(0.0, np.zeros((len(probes), 2)))
    times, counts = count_codes(train, len(goal.y)), nursery.observations.among(train)
    train_weights = test_weights = goal.weights
    if held_out is not None:
        assert counts is not None and goal.weights is not None
        each, counts = goal.weights / counts, counts - held_out
        train_weights, test_weights = each * counts, each * held_out
    rows, weights = drawn_rows(times, train_weights)
    share = float(len(rows) if weights is None else weights.sum()) / goal.total_weight

    tree = nursery.grow_fold(rows, weights, counts, share * lowest_price)
    _prune.set_complexities(tree.nodes)
    test = np.ascontiguousarray(test, np.intp)
    criterion = nursery.settings.criterion
    sums = _prune.held_out_losses(
        tree, nursery.table, goal, criterion, test, test_weights, share * probes
    )
    return _HeldOut(float(len(test) if test_weights is None else test_weights[test].sum()), sums)
