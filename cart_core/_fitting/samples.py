"""The rows that a fold grows its tree on, and those that judge the tree."""

from typing import NamedTuple

import numpy as np

from .._core._codes import count_codes, drawn_rows
from .._support.arrays import Floats
from .._table.encoded import Encoded, take_rows
from .folds import Fold, Indices
from .growth import Sample
from .objective import Objective
from .observations import Observations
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


def training_part(data: TrainingSet, fold: Fold) -> TrainingSet:
    """A fold's training rows as a table of their own. One that is listed twice weighs double."""
    times = count_codes(fold.train, len(data.y))
    rows, whole = times.nonzero()[0], data.observations
    weights = data.weights
    if times.max() > 1:
        weights = times.astype(np.float64) if weights is None else weights * times
    observations = Observations.of_rows(len(rows))
    if whole.of_row is not None:
        _, firsts, of_row = np.unique(whole.of_row[rows], return_index=True, return_inverse=True)
        observations = Observations.of_copies(of_row, firsts)
    elif whole.counts is not None:
        counts = whole.counts if fold.held_out is None else whole.counts - fold.held_out
        observations = Observations.of_cells(whole.kind, counts[rows])
        weights = None if weights is None else weights * counts / whole.counts
    groups = None if data.groups is None else np.unique(data.groups[rows], return_inverse=True)[1]
    return data._replace(
        table=take_rows(data.table, rows),
        y=data.y[rows],
        exposure=None if data.exposure is None else data.exposure[rows],
        times=None if data.times is None else data.times[rows],
        weights=None if weights is None else weights[rows],
        observations=observations,
        groups=groups,
        kept=rows if data.kept is None else data.kept[rows],
    )
