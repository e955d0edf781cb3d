"""Grows on a table of counts in place of rows that repeat often. The trees are the same.

Rows with one pattern always stay together, so growth needs only their sums. Patterns are told
apart by 64-bit hashes: two of a million distinct ones are confused in 1 table of 30 million.
"""

import copy

import numpy as np
from numpy.typing import NDArray

from .._core._codes import average_codes, code_hashes, weigh_codes
from .._parameters.criteria import Summary
from .._support.arrays import Floats
from .._table.encoded import Sparse, take_rows
from .folds import Fold, Indices
from .growth import Sample
from .objective import Objective
from .observations import Counts, Observations
from .repeats.cells import MIN_MERGED, code_cells
from .samples import HeldRows, Samples
from .training_set import TrainingSet


def merge_rows(data: TrainingSet, objective: Objective) -> Samples:
    """For folds that list no row twice. The rows stay as they are where merging gains little."""
    patterns, settings, rows = data.observations.patterns, data.settings, Samples(data, objective)
    if patterns is None or isinstance(data.table, Sparse):
        return rows
    if settings.looks_ahead or settings.max_features is not None:
        return rows  # their random draws depend on the number of rows
    if settings.criterion.summary == Summary.MEANS and data.y.shape[1] == 1:
        return _Pairs(rows, *code_hashes(patterns))
    cells, firsts = code_cells(patterns, data.outcomes)
    return _Cells(rows, cells, firsts) if MIN_MERGED * len(firsts) <= len(cells) else rows


class _Cells(Samples):
    """One row for each pattern and target."""

    def __init__(self, whole: Samples, cells: Indices, firsts: Indices) -> None:
        self._cells, self._n_cells, self._weights = cells, len(firsts), whole.objective.weights
        super().__init__(*_as_counts(whole, firsts, whole.objective.y[firsts], *self._weigh(None)))

    def _weigh(self, rows: Indices | None) -> tuple[Counts, Floats]:
        return weigh_codes(self._cells, self._n_cells, rows, self._weights)

    def grown_on(self, fold: Fold) -> Sample:
        return _sample(*self._weigh(fold.train))

    def held_out(self, fold: Fold) -> HeldRows:
        counts, weights = self._weigh(fold.test)
        return HeldRows(self.data.table, self.objective, _rows_with(counts), weights)


class _Pairs(Samples):
    """For squared error: two rows for each pattern, a standard deviation either side of its mean.

    They have the same sum and sum of squares as its rows. If those all agree, one row will do.
    """

    def __init__(self, whole: Samples, patterns: Indices, firsts: Indices) -> None:
        self._whole, self._patterns, self._n_patterns = whole, patterns, len(firsts)
        self._has_two: NDArray[np.bool_] | bool = True
        counts, weights, y = self._pair(None)
        self._has_two = counts[1::2] > 0
        self._places = places = _rows_with(counts)
        super().__init__(
            *_as_counts(whole, firsts[places // 2], y[places], counts[places], weights[places])
        )

    def _pair(self, rows: Indices | None) -> tuple[Counts, Floats, Floats]:
        """The count, the weight and the target of two rows for every pattern."""
        each, y = self._whole.objective.weights, self._whole.objective.y
        counts, weights = weigh_codes(self._patterns, self._n_patterns, rows, each)
        means, spreads = average_codes(self._patterns, weights, rows, each, y)
        has_two = (spreads > 0) & self._has_two
        second = has_two * weights / 2
        return (
            np.column_stack([counts - has_two, has_two]).ravel(),
            np.column_stack([weights - second, second]).ravel(),
            np.column_stack([means - spreads, means + spreads]).reshape(-1, 1),
        )

    def grown_on(self, fold: Fold) -> Sample:
        (counts, weights, y), places = self._pair(fold.train), self._places
        return _sample(counts[places], weights[places])._replace(y=y[places])

    def held_out(self, fold: Fold) -> HeldRows:
        """The rows themselves, since a loss's standard error needs more than two moments."""
        return self._whole.held_out(fold)


def _rows_with(counts: Counts) -> Indices:
    return (counts > 0).nonzero()[0]  # NumPy is several times quicker on booleans


def _sample(counts: Counts, weights: Floats) -> Sample:
    rows = _rows_with(counts)
    return Sample(rows.astype(np.int32), weights[rows], counts)


def _as_counts(
    whole: Samples, rows: Indices, y: Floats, counts: Counts, weights: Floats
) -> tuple[TrainingSet, Objective]:
    """A table of counts with the patterns of some `rows`. `y` and `weights` are in core units."""
    data, objective = whole.data, copy.copy(whole.objective)
    objective.y, objective.weights = y, weights
    if objective.exposure is not None:
        objective.exposure = objective.exposure[rows]
    has_own_targets = bool(data.target.classes) or data.exposure is not None
    merged = data._replace(
        table=take_rows(data.table, rows),
        y=data.y[rows] if has_own_targets else y * objective.y_unit,
        exposure=None if data.exposure is None else data.exposure[rows],
        times=None if data.times is None else data.times[rows],
        weights=weights * objective.weight_unit,
        observations=Observations.of_cells("counts", counts),
        groups=None,
    )
    return merged, objective
