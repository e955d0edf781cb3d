"""Rows on which a model is judged: their encoding, their weights, and how many observations."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._fitting.observations import Observations
from .._fitting.repeats import count_observations
from .._fitting.repeats.cells import are_whole
from .._model.forest import Forest
from .._model.model import Model
from .._model.schema import Schema
from .._parameters.checks import check_repeats
from .._parameters.criteria import Summary
from .._scoring.scorer import TreeScorer
from .._support.arrays import Floats
from .._support.text import count
from .._table import Table, encode, is_missing, read, warn_if_reordered
from .._table.encoded import Columns, Encoded, Sparse, count_columns, count_rows, take_rows
from .._table.encoding import encode_column
from .._table.exposure import read_judged_exposure
from .._table.sources.sparse import SparseTable, as_sparse
from .._table.targets import check_length, read_weights
from ..metrics._classes import Labels, as_classes, check_alike
from ..metrics._cohorts import Cohorts
from ..metrics._inputs import Weights, as_numbers, read_target, read_times_of
from ..metrics._rates import EventRates
from ..metrics._segments import Segments
from .outcomes import has_uneven_weights


@dataclass(frozen=True, eq=False)
class Sample:
    table: Encoded
    #: Rows × outputs: numbers, or positions among the model's classes with -1 for a new one.
    #: For survival: the time, and 1 for an event.
    y: NDArray[Any] | None
    weights: Weights
    #: Of the rows that have weight.
    observations: Observations
    #: Which rows have an outcome, if only some do. The others' `y` is 0.
    is_known: NDArray[np.bool_] | None = None
    #: That over which `y` was counted, if the model predicts rates.
    exposure: Floats | None = None

    @classmethod
    def read(
        cls,
        model: Model | Forest,
        X: Any,
        y: Any,
        sample_weight: Any,
        repeats: str,
        *,
        allows_gaps: bool = False,
        exposure: Any = None,
    ) -> "Sample":
        repeats, schema = check_repeats(repeats), model.schema
        table = read(X, schema)
        encoded = encode(table, schema, model.used_features, owner="the model")
        if not table.n_rows:
            raise ValueError("X has no rows. Give at least one.")
        warn_if_reordered({"X": X, "y": y, "sample_weight": sample_weight, "exposure": exposure})
        weights = read_weights(sample_weight, table.n_rows)
        outcomes = is_known = None
        if y is not None and model.target.survival is not None:
            outcomes = np.column_stack(read_times_of(y, model.target, table.n_rows)[:2])
        elif y is not None:
            actual = read_target(y, model.target, allows_gaps=allows_gaps)
            check_length("y", actual, table.n_rows)
            is_known = ~is_missing(actual).any(axis=1)
            if is_known.any() if weights is None else weights[is_known].any():
                known = _read_outcomes(model, actual if is_known.all() else actual[is_known])
                outcomes = np.zeros(actual.shape, known.dtype)
                outcomes[is_known] = known
            is_known = None if is_known.all() else is_known
        whole = _all_columns(table, schema, encoded)
        alike, exposures = outcomes, None
        if outcomes is not None:
            exposures = read_judged_exposure(model.target, exposure, outcomes, weights)
            alike = outcomes if exposures is None else np.column_stack([outcomes, exposures])
        found = _observe(model, whole, alike, weights, repeats)
        return cls(encoded, outcomes, weights, found, is_known, exposures)

    def event_rates(self, segments: Segments, output: int = 0) -> EventRates:
        assert self.y is not None and self.exposure is not None
        return EventRates.of(segments, self.y[:, output], self.exposure)

    def by_rule(self, model: Model) -> Segments:
        """The rows in each leaf, from left to right."""
        leaves = TreeScorer(model.tree, len(model.schema.features)).leaves(self.table, None)
        rules = (model.tree.nodes["left"] < 0).cumsum() - 1
        return self.segments(rules.take(leaves[:, 0]), model.tree.n_leaves)

    def segments(self, of_row: NDArray[np.intp], n_segments: int) -> Segments:
        found = self.observations
        if found.counts is None:
            return Segments(of_row, n_segments, self.weights)
        units = np.ones(len(of_row)) if self.weights is None else self.weights.copy()
        has_weight = units > 0
        if found.of_row is None:
            units[has_weight] /= found.counts
        else:
            units[has_weight] = np.bincount(found.of_row, units[has_weight]).take(found.of_row)
        return Segments(of_row, n_segments, self.weights, units)

    def cohorts(self, segments: Segments) -> Cohorts:
        assert self.y is not None
        return Cohorts(segments, self.y, self.weights)

    def rows_in(self, segments: Segments, model: Model | Forest) -> NDArray[np.intp]:
        """A table of counts gives its expanded rows, if the model's training rows were so too."""
        was_counted = model.repeats is not None and model.repeats.kind == "counts"
        counts = self.weights if was_counted and self.observations.kind == "counts" else None
        return np.bincount(segments.of_row, counts, segments.n_segments).astype(np.intp)

    def with_outcomes(self, segments: Segments) -> Segments:
        return segments if self.is_known is None else segments.among(self.is_known)

    def as_one(self) -> Segments:
        """The rows that have an outcome, as a single segment."""
        return self.with_outcomes(self.segments(np.zeros(count_rows(self.table), np.intp), 1))

    @property
    def remark(self) -> str:
        """How the rows were counted, if not plainly."""
        found = self.observations
        rows, observations = count(found.n_rows, "row"), count(found.total, "observation")
        if found.kind == "copies":
            return f"Identical rows were taken as copies: {rows} are {observations}."
        if found.is_summary:
            return f"The weights were taken as counts: {rows} stand for {observations}."
        if self.weights is not None:
            return "The weights were not taken as counts: each row is one observation."
        return ""


def _read_outcomes(model: Model | Forest, actual: NDArray[Any]) -> NDArray[Any]:
    if not model.target.classes:
        return as_numbers("y", actual)
    codes = []
    for column, known in zip(actual.T, model.target.classes, strict=True):
        classes, labels = as_classes(known), Labels.read("y", column)
        check_alike(labels.distinct, classes)
        codes.append(labels.among(classes))
    return np.stack(codes, axis=1)


def _all_columns(table: Table, schema: Schema, encoded: Encoded) -> Encoded:
    """The model's columns as `fit` sees them, since those it never asks tell rows apart too."""
    if isinstance(table, SparseTable) and isinstance(encoded, Sparse):
        return as_sparse(table.compressed("csc"))
    if not isinstance(encoded, Columns):
        return encoded
    names = table.names if schema.named and table.names else schema.names
    positions, arrays = {name: i for i, name in enumerate(names)}, []
    for feature, array in zip(schema.features, encoded.arrays, strict=True):
        if array is None and feature.name in positions:
            # `predict` takes anything in a column that it does not read.
            with suppress(TypeError, ValueError):
                array = encode_column(feature, table.column(positions[feature.name]))
        arrays.append(array)
    return Columns([array for array in arrays if array is not None], table.n_rows)


def _observe(
    model: Model | Forest, table: Encoded, y: NDArray[Any] | None, weights: Weights, repeats: str
) -> Observations:
    """Decide as `fit` does. What the model's own fit took its weights for still holds."""
    n_rows = count_rows(table)
    if not count_columns(table):
        table = np.zeros((n_rows, 1))
    task = Summary.MEANS if y is not None and not model.target.classes else Summary.SHARES
    y = np.zeros((n_rows, 1), np.intp) if y is None else y
    if weights is not None and not weights.all():
        kept = weights.nonzero()[0]
        table, y, weights = take_rows(table, kept), y[kept], weights[kept]
    if repeats == "auto" and weights is not None:
        kind = model.repeats.kind if model.repeats else "rows"
        if kind == "counts" and are_whole(weights):
            repeats = "counts"
        elif kind in ("rows", "copies") and isinstance(model, Model) and has_uneven_weights(model):
            weights = None
    is_categorical = all(feature.kind == "category" for feature in model.schema.features)
    return count_observations(repeats, table, lambda: table, y, weights, None, task, is_categorical)
