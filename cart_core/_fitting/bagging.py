"""Grows a forest's trees, each on its own random sample of one presorted table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import _prune
from .._model.leaf_shares import LeafShares
from .._model.tree import GrownTree, primary_splits
from .._support.arrays import Floats
from .bags import Bag, Bags
from .finishing import as_shares
from .forest_shares import is_too_wide, plain_shares
from .growth import Sample, Start, Trainer
from .objective import Objective
from .training_set import TrainingSet

#: For speed, a tree's gains are measured on every few of the rows that it left out.
_MIN_JUDGED_ROWS, _MAX_STEP = 100, 6


class Member(NamedTuple):
    #: As it was grown, but with impurities as shares, and with no values if it has `shares`.
    tree: GrownTree
    shares: LeafShares | None
    #: The unit of its impurities.
    root_impurity: float
    #: What each column's splits gain on the rows that it left out, per unit of their weight.
    gains: Floats
    #: Which of `Bags.judged` it left out.
    judged_out: NDArray[np.bool_]

    def expanded(self) -> GrownTree:
        """The tree with its values."""
        if self.shares is None:
            return self.tree
        return self.tree._replace(values=self.shares.expanded(self.tree.nodes))


@dataclass(frozen=True, eq=False)
class Bagging:
    """All that it takes to grow any of a forest's trees, in any process."""

    data: TrainingSet
    objective: Objective
    n_trees: int
    #: None gives every tree all rows.
    bags: Bags | None
    balances_samples: bool
    spares_surrogates: bool

    def seed(self, index: int) -> int:
        """A tree's own seed. Whatever takes it scrambles it."""
        return (self.data.settings.seed * 0xD1B54A32D192ED03 + index * 0x8CB92BA72F3D8DD7) % 2**64

    def bag(self, index: int) -> Bag:
        assert self.bags is not None
        return self.bags.draw(index, self.seed(index))

    def left_out(self, bag: Bag) -> tuple[NDArray[np.intp], Floats | None]:
        """The rows that a tree did not draw, and a weight for every row of the table."""
        assert self.bags is not None
        weights = self.bags.out_weights
        if weights is not None and self.data.observations.is_summary:
            weights = weights * bag.out
        return bag.out.nonzero()[0], weights

    def grow(
        self, indices: Sequence[int], progress: Callable[[float], None] | None = None
    ) -> list[Member]:
        """Grow the trees of these numbers. Each depends on its number and the seed alone."""
        trainer = self.presort(len(indices), progress)
        return trainer.team.map(lambda _, index: self.grow_one(trainer, index), indices)

    def presort(self, n_trees: int, progress: Callable[[float], None] | None = None) -> Trainer:
        """The sorted table, from which any number of threads may `grow_one`."""
        return Trainer(self.data, self.objective, n_trees, progress)

    def grow_one(self, trainer: Trainer, index: int) -> Member:
        bag = None if self.bags is None else self.bag(index)
        sample = trainer.all_rows() if bag is None else bag.sample
        if self.balances_samples:
            sample = sample._replace(weights=self._balanced(sample))
        spares = self.spares_surrogates
        grown = trainer.grow(
            sample, Start(self.seed(index)), keeps_details=not spares, samples_surrogates=spares
        )
        gains = self._gains(grown, bag, index)
        units = as_shares(grown, is_prunable=False)
        judged_out = np.zeros(0, bool) if bag is None else bag.judged_out
        shares = None
        if is_too_wide(grown, self.objective):
            grown, shares = grown._replace(values=np.empty((0, 0))), plain_shares(grown)
        root_impurity = self.objective.in_users_units(units.impurity)
        return Member(grown, shares, root_impurity, gains, judged_out)

    def _balanced(self, sample: Sample) -> Floats:
        """The bag's weights, with each class's total put back to what it is in the table."""
        weights = np.ones(len(sample.rows)) if sample.weights is None else sample.weights
        for labels in self.data.y.T:
            drawn = labels[sample.rows]
            totals = np.bincount(labels, self.objective.weights)
            weights = weights * (totals[drawn] / np.bincount(drawn, weights)[drawn])
        return weights

    def _gains(self, tree: GrownTree, bag: Bag | None, index: int) -> Floats:
        if bag is None:  # nothing is left out, so the tree's own gains must do
            primaries = primary_splits(tree)
            n_features = len(self.data.schema.features)
            return np.bincount(primaries["feature"], primaries["score"], n_features).astype(float)
        rows, weights = self.left_out(bag)
        step = min(1 + len(rows) // _MIN_JUDGED_ROWS, _MAX_STEP)
        rows = rows[index % step :: step].copy()
        gains = _prune.held_out_credit(tree, self.data.table, self.objective, rows, weights)
        return gains / (float(len(rows) if weights is None else weights[rows].sum()) or 1)
