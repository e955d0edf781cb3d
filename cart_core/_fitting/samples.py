"""The rows that a fold grows its tree on, and those that judge the tree."""

from typing import NamedTuple

import numpy as np

from .._core._codes import count_codes, drawn_rows
from .._support.arrays import Floats
from .._table.encoded import Encoded
from .folds import Fold, Indices
from .growth import Sample
from .objective import Objective
from .training_set import TrainingSet


class HeldRows(NamedTuple):
    """Some rows of a table, in the order in which the core takes them."""

    table: Encoded
    objective: Objective
    rows: Indices
    #: For every row of the table, unless all are 1.
    weights: Floats | None

    @property
    def total_weight(self) -> float:
        return float(len(self.rows) if self.weights is None else self.weights[self.rows].sum())


class Samples:
    """Takes the two sides of a fold from the training rows as they are."""

    def __init__(self, data: TrainingSet, objective: Objective) -> None:
        #: What the trees are grown from.
        self.data, self.objective = data, objective

    def grown_on(self, fold: Fold) -> Sample:
        counts, weights = self.data.observations.among(fold.train), self.objective.weights
        if fold.held_out is not None:
            assert counts is not None
            counts = counts - fold.held_out
            weights = self._weight_of_each() * counts
        return Sample(*drawn_rows(count_codes(fold.train, len(self.data.y)), weights), counts)

    def held_out(self, fold: Fold) -> HeldRows:
        weights = self.objective.weights
        if fold.held_out is not None:
            weights = self._weight_of_each() * fold.held_out
        rows = np.ascontiguousarray(fold.test, np.intp)
        return HeldRows(self.data.table, self.objective, rows, weights)

    def _weight_of_each(self) -> Floats:
        """In a table of counts, the weight of one observation of each row."""
        weights, counts = self.objective.weights, self.data.observations.counts
        assert weights is not None and counts is not None
        return weights / counts
