"""The held-out loss of each subtree in a pruning sequence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core import _prune
from .._core._codes import count_codes, drawn_rows
from .._support.arrays import Floats
from .folds import Fold
from .growth import Sample, Start, Trainer


class HeldOut(NamedTuple):
    weight: float
    #: For each probe and strength, Σ w·loss and Σ w·loss².
    sums: Floats


def cross_validate(
    trainer: Trainer, folds: Sequence[Fold], prices: Floats, strengths: Floats, root_loss: float
) -> tuple[Floats, Floats]:
    """The loss and its standard error, as shares of `root_loss`.

    Each has a row for each strength of shrinkage, and a column for each descending price.
    """
    probes = probes_for(prices)
    results = trainer.team.map(
        lambda _, index: _hold_out(trainer, folds[index], probes, strengths, float(prices[-1])),
        range(len(folds)),
    )
    return pool(results, trainer.objective.total_weight, trainer.data.observations.total, root_loss)


def probes_for(prices: Floats) -> Floats:
    """Each subtree is the cheapest over a range of prices; its geometric middle stands for it."""
    return np.concatenate([[np.inf], np.sqrt(prices[1:]) * np.sqrt(prices[:-1])])


def pool(
    results: Sequence[HeldOut], total_weight: float, n_observations: int, root_loss: float
) -> tuple[Floats, Floats]:
    """The loss over all folds, and its standard error."""
    weight, sums = 0.0, np.zeros(1)
    for result in results:  # not the built-in sum, which rounds differently from Python 3.12 on
        weight += result.weight
        sums = sums + result.sums
    if not weight:
        raise ValueError("cv holds out no row of positive weight; give folds with test rows.")
    mean, mean_square = sums[..., 0].T / weight, sums[..., 1].T / weight
    # Folds may hold out only some rows, or hold them out many times.
    n_rows = n_observations * min(weight / total_weight, 1.0)
    error = np.sqrt(np.maximum(mean_square - mean**2, 0) / n_rows)
    return np.maximum(mean, 0) * total_weight / root_loss, error * total_weight / root_loss


def _hold_out(
    trainer: Trainer, fold: Fold, probes: Floats, strengths: Floats, lowest_price: float
) -> HeldOut:
    objective = trainer.objective
    train, test, held_out = fold
    if not len(train) or not len(test):
        return HeldOut(0.0, np.zeros(1))
    times, counts = count_codes(train, len(objective.y)), trainer.data.observations.among(train)
    train_weights = test_weights = objective.weights
    if held_out is not None:
        assert counts is not None and objective.weights is not None
        each, counts = objective.weights / counts, counts - held_out
        train_weights, test_weights = each * counts, each * held_out
    rows, weights = drawn_rows(times, train_weights)
    share = float(len(rows) if weights is None else weights.sum()) / objective.total_weight

    tree = trainer.search(
        Sample(rows, weights, counts), Start(trainer.data.settings.seed, price=share * lowest_price)
    )
    _prune.set_complexities(tree.nodes)
    test = np.ascontiguousarray(test, np.intp)
    sums = _prune.held_out_losses(
        tree, trainer.data.table, objective, test, test_weights, share * probes, strengths
    )
    return HeldOut(float(len(test) if test_weights is None else test_weights[test].sum()), sums)
