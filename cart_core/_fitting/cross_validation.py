"""The held-out loss of each subtree in a pruning sequence."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import _prune
from .._model.tree import LEAF, GrownTree
from .._support.arrays import Floats
from .folds import Fold
from .growth import Start, Trainer
from .objective import Objective
from .samples import HeldRows, Samples

_N_SIZES_TRIED = 100
#: Apart from its rows, a node costs as much to split as so many rows do.
_ROWS_PER_NODE = 200.0


class HeldOut(NamedTuple):
    weight: float
    #: For each probe and strength, Σ w·loss and Σ w·loss².
    sums: Floats


class _FoldTree(NamedTuple):
    tree: GrownTree
    held: HeldRows
    #: What a price of the tree of all rows is multiplied by for this one.
    scale: float


class CrossValidation:
    """Each fold's prices are its share of the weight times those of all rows, and the `markup`."""

    def __init__(
        self,
        trainer: Trainer,
        samples: Samples,
        folds: Sequence[Fold],
        strengths: Floats,
        markup: float = 1.0,
    ) -> None:
        self.folds, self.strengths = folds, strengths
        self._trainer, self._samples, self._markup = trainer, samples, markup
        self._first: _FoldTree | None = None

    def errors(self, prices: Floats, root_loss: float) -> tuple[Floats, Floats]:
        """The loss and its standard error, as shares of `root_loss`.

        Each has a row for each strength of shrinkage, and a column for each descending price. The
        folds' trees stop where pruning at the last probe would undo their splits.
        """
        probes = probes_for(prices)
        # Lookahead searches by the price, so its folds take that of the tree of all rows.
        lowest_price = float((prices if self._trainer.data.settings.looks_ahead else probes)[-1])

        def hold_out(_: int, index: int) -> HeldOut:
            if index == 0 and self._first is not None:
                return self._judge(self._first, probes)
            fold = self.folds[index]
            if not len(fold.train) or not len(fold.test):
                return HeldOut(0.0, np.zeros(1))
            return self._judge(self._grow(fold, lowest_price), probes)

        return self._pool(self._trainer.team.map(hold_out, range(len(self.folds))), root_loss)

    def grow_first_fold(self) -> dict[str, NDArray[Any]]:
        """Grow it in full, and keep it. Gives some of its sizes, and their prices as `cp`."""
        self._first = first = self._grow(self.folds[0], 0.0, is_alone=True)
        sequence = _prune.pruning_sequence(first.tree.nodes.copy(), 0.0)
        n_rows = len(sequence["cp"])
        rows = np.unique(np.geomspace(1, n_rows, _N_SIZES_TRIED).round().astype(np.intp)) - 1
        return {"cp": sequence["cp"][rows] / first.scale, "n_splits": sequence["n_splits"][rows]}

    def first_errors(self, prices: Floats) -> tuple[Floats, Floats]:
        """As `errors`, for the first fold alone, and at the prices themselves."""
        assert self._first is not None
        root_loss = loss_of_root(self._first.tree, self._trainer.objective)
        return self._pool([self._judge(self._first, prices)], root_loss)

    def work_left_at(self, price: float) -> float:
        """About what share of the first fold's growth a stop at this price would have left."""
        assert self._first is not None
        nodes, n_rows = self._first.tree.nodes, len(self._trainer.data.y)
        rows = nodes["n_rows"] * min(n_rows / nodes["n_rows"][0], 1.0)  # counts show more
        work = (nodes["left"] != LEAF) * (rows + _ROWS_PER_NODE)
        is_grown = nodes["risk"] > 2 * price * self._first.scale
        return float(work[is_grown].sum() / (work.sum() or 1))

    def _grow(self, fold: Fold, lowest_price: float, *, is_alone: bool = False) -> _FoldTree:
        trainer, sample = self._trainer, self._samples.grown_on(fold)
        weight = len(sample.rows) if sample.weights is None else sample.weights.sum()
        scale = float(weight) / trainer.objective.total_weight * self._markup
        start = Start(trainer.data.settings.seed, price=scale * lowest_price)
        if is_alone:
            tree = trainer.grow(sample, start, is_alone=True)
        else:
            tree = trainer.search(sample, start)
        _prune.set_complexities(tree.nodes)
        return _FoldTree(tree, self._samples.held_out(fold), scale)

    def _judge(self, grown: _FoldTree, probes: Floats) -> HeldOut:
        return judge(grown.tree, grown.held, grown.scale * probes, self.strengths)

    def _pool(self, results: Sequence[HeldOut], root_loss: float) -> tuple[Floats, Floats]:
        n_observations = self._trainer.data.observations.total
        return pool(results, self._trainer.objective.total_weight, n_observations, root_loss)


def probes_for(prices: Floats) -> Floats:
    """Each subtree is the cheapest over a range of prices; its geometric middle stands for it."""
    return np.concatenate([[np.inf], np.sqrt(prices[1:]) * np.sqrt(prices[:-1])])


def pool(
    results: Sequence[HeldOut], total_weight: float, n_observations: int, root_loss: float
) -> tuple[Floats, Floats]:
    """The loss over all folds, and its standard error."""
    weight, sums = 0.0, np.zeros(1)
    for result in results:
        weight += result.weight
        sums = sums + result.sums
    if not weight:
        raise ValueError("cv holds out no row of positive weight; give folds with test rows.")
    mean, mean_square = sums[..., 0].T / weight, sums[..., 1].T / weight
    # Folds may hold out only some rows, or hold them out many times.
    n_rows = n_observations * min(weight / total_weight, 1.0)
    error = np.sqrt(np.maximum(mean_square - mean**2, 0) / n_rows)
    return np.maximum(mean, 0) * total_weight / root_loss, error * total_weight / root_loss


def judge(tree: GrownTree, held: HeldRows, probes: Floats, strengths: Floats) -> HeldOut:
    """`probes` are descending prices, in the units of the tree's complexities."""
    return HeldOut(held.total_weight, _prune.held_out_losses(tree, *held, probes, strengths))


def loss_of_root(tree: GrownTree, objective: Objective) -> float:
    """What the root of a tree of all rows loses on them, which is the unit of `cv_error`."""
    if objective.is_judged_apart:
        return objective.total_weight * float(tree.values[0] @ (1 - tree.values[0])) or 1.0
    return float(tree.nodes["risk"][0]) or 1.0
