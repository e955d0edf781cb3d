"""A table's columns, targets and settings in the form that the compiled search takes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._model.schema import OTHER
from ..._model.tree import ORDERED, GrownTree, primary_splits, split_kind
from ..._parameters.criteria import Measure, Summary
from ..._parameters.interactions import Interactions
from ..._support.arrays import Floats
from ..._table.encoded import Sparse, stored_values
from ..objective import Objective
from ..training_set import TrainingSet

Rows = NDArray[np.intp]

#: The time goes with the square of the number of columns.
_MAX_FEATURES = 100


class Terms(NamedTuple):
    """What src/lookahead reads. Its arrays have an entry for each column that is searched."""

    measure: Measure
    scale: float
    #: What has been subtracted from a single output.
    centre: float
    #: Whether the mass and the output's sum have changed places, as they do for gamma.
    is_swapped: bool
    n_outputs: int
    has_classes: bool
    counts_errors: bool
    costs: Floats | None
    output_starts: NDArray[np.int32]
    kinds: NDArray[np.uint8]
    monotonic: NDArray[np.int8]
    interactions: Interactions | None
    splits_on_missing: NDArray[np.bool_]
    fits_missing: bool
    level_penalty: float
    min_leaf: int
    min_split: int
    min_mass: float
    price: float


def choose_features(greedy: GrownTree, n_features: int, used: Sequence[int]) -> list[int]:
    """All of them; or of too many, those that gain most in the greedy tree, and the `used`."""
    if n_features <= _MAX_FEATURES:
        return list(range(n_features))
    primaries = primary_splits(greedy)
    gains = np.bincount(primaries["feature"], primaries["score"], n_features)
    return sorted({*(-gains).argsort(kind="stable")[:_MAX_FEATURES].tolist(), *used})


def make_terms(
    data: TrainingSet, objective: Objective, features: list[int], mass: float, price: float
) -> Terms:
    settings, criterion = data.settings, objective.criterion
    kinds = np.array([split_kind(data.schema.features[i]) for i in features], np.uint8)
    splits_on_missing = np.full(len(features), settings.split_on_missing)
    for column in np.flatnonzero(kinds == ORDERED):  # `read_column` hides their difference
        splits_on_missing[column] &= OTHER not in stored_values(data.table, features[column])[1]
    signs = settings.monotonic
    n_values = len(objective.output_starts)
    return Terms(
        criterion.measure,
        criterion.scale * (2 if _sums_one_class(objective) else 1),
        0.0,
        criterion.summary == Summary.SCALES,
        objective.y.shape[1],
        criterion.summary == Summary.SHARES,
        objective.prunes_by_error,
        objective.costs,
        objective.output_starts,
        kinds,
        np.array([signs[i] if signs else 0 for i in features], np.int8),
        settings.interactions and settings.interactions.of_columns(features),
        splits_on_missing,
        settings.fits_missing,
        # More classes share the impurity among more directions, and a split serves only one.
        settings.level_penalty / max(n_values - objective.y.shape[1], 1),
        settings.min_samples_leaf,
        settings.min_samples_split,
        settings.min_weight_fraction_leaf * mass,
        price,
    )


def read_column(data: TrainingSet, feature: int, rows: Rows) -> Floats:
    """NaN stands for any value to which a cut gives no side."""
    stored, values = stored_values(data.table, feature)
    if isinstance(data.table, Sparse):
        dense = np.zeros(len(data.y))
        dense[stored] = values
        values = dense
    column: Floats = values[rows].astype(np.float64, copy=False)
    if data.schema.features[feature].kind == "ordered":
        column[column == OTHER] = np.nan
    return column


class RowSums(NamedTuple):
    #: For each row: its mass, its part in each class or output, and its observations.
    rows: Floats
    #: The part of the rows' impurity that no split changes.
    constant: float
    centre: float


def row_sums(objective: Objective, rows: Rows, masses: Floats, sizes: Floats) -> RowSums:
    y, summary = objective.y.take(rows, axis=0), objective.criterion.summary
    is_quadratic = objective.criterion.measure == Measure.QUADRATIC
    width = 1 if _sums_one_class(objective) else len(objective.output_starts)
    if summary == Summary.SCALES:
        masses, y = masses * y[:, 0], 1 / y
    sums = np.zeros((len(rows), width + 2))
    sums[:, 0], sums[:, -1] = masses, sizes
    if summary == Summary.SHARES and not _sums_one_class(objective):
        sums[np.arange(len(rows))[:, None], 1 + y.astype(np.intp)] = masses[:, None]
        return RowSums(sums, is_quadratic * y.shape[1] * float(masses.sum()), 0.0)
    centres = np.zeros(width)
    if summary == Summary.MEANS:
        centres = np.average(y, axis=0, weights=masses)
        y -= centres
    sums[:, 1:-1] = amounts = y * masses[:, None]
    own = y if is_quadratic else np.log(np.where(y > 0, y, 1))
    scale = objective.criterion.scale * (2 if summary == Summary.SHARES else 1)
    return RowSums(sums, scale * float((amounts * own).sum()), float(centres[-1]))


def _sums_one_class(objective: Objective) -> bool:
    """Under Gini, the second of two classes tells all, at twice the scale."""
    criterion = objective.criterion
    return (
        criterion.summary == Summary.SHARES
        and criterion.measure == Measure.QUADRATIC
        and objective.output_starts.tolist() == [0, 0]
    )
