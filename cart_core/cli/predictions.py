"""The rows that `predict` writes: kept columns, predictions, probabilities and rule numbers."""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._estimators.base import Predictor
from .._model.forest import Forest
from .._model.tree import LEAF
from .._scoring.result_columns import (
    MEDIAN,
    all_probabilities,
    check_kept,
    prediction_arrays,
    result_columns,
)
from .console import UsageError
from .files.data_file import DataFile
from .files.rows import text_bytes
from .options import asked_quantiles
from .values.model_inputs import ColumnReader, model_tables

_RULE = "rule"


class Predictions:
    """Iterating gives record batches with this `schema`."""

    def __init__(
        self, estimator: Predictor[Any, Any], data: DataFile, options: argparse.Namespace
    ) -> None:
        self._estimator: Any = estimator
        self._target = target = estimator.model_.target
        self._with_probabilities = bool(target.classes) and not options.no_probabilities
        self._classes = [_labels(classes) for classes in target.classes]
        self._trims = data.separator is not None
        self._rule_numbers = _rule_numbers(estimator.model_) if options.rule else None
        self._times = list(dict.fromkeys(options.times))
        if self._times and target.survival is None:
            raise UsageError("--times is for a survival model, and this is not one. Drop it.")
        self._quantiles = asked_quantiles(options, estimator.model_)
        self.n_rows = 0

        header = data.header
        kept = header.find_all(options.keep, "given to --keep")
        if options.keep_all:
            kept = {position: name for position, name in enumerate(header.names) if name}
        fields = [(name, data.types[position]) for position, name in kept.items()]
        labels = [classes.cast(pa.string()).to_pylist() for classes in self._classes]
        results = result_columns(target.names, labels if self._with_probabilities else ())
        if target.survival is not None:
            times = [f"survival_{time!r}".removesuffix(".0") for time in self._times]
            results += [results[0]._replace(name=name) for name in (MEDIAN, *times)]
        results += [results[0]._replace(name=name) for name in self._quantiles]
        check_kept(kept.values(), [result.name for result in results] + [_RULE] * options.rule)
        for name, kind, output, _ in results:
            is_class = self._classes and kind == "prediction"
            fields.append((name, self._classes[output].type if is_class else pa.float64()))
        self.schema = pa.schema(fields + [(_RULE, pa.int64())] * options.rule)
        reader = ColumnReader(estimator.model_.schema.spellings, options)
        self._tables = model_tables(estimator, data, reader, list(kept))

    def __iter__(self) -> Iterator[Any]:
        for table, kept in self._tables:
            copies = [_unpadded(c.values) if self._trims else c.values for c in kept]
            columns = [*copies, *self._results(table)]
            if shares := list(self._quantiles.values()):
                columns += map(pa.array, self._estimator.predict_quantiles(table, shares).T)
            if self._rule_numbers is not None:
                columns.append(pa.array(self._rule_numbers[self._estimator.apply(table)]))
            batch = pa.record_batch(columns, self.schema.names)
            self.n_rows += batch.num_rows
            yield batch

    def _results(self, table: dict[str, Any]) -> list[Any]:
        if not self._classes:
            values = self._estimator.predict(table)
            return [*map(pa.array, prediction_arrays(self._target, values)), *self._survival(table)]
        shares = all_probabilities(self._estimator, table)
        chosen = self._target.labels(shares).T
        columns = [labels.take(at) for labels, at in zip(self._classes, chosen, strict=True)]
        return columns + (list(map(pa.array, shares.T)) if self._with_probabilities else [])

    def _survival(self, table: dict[str, Any]) -> Iterator[Any]:
        """A median that is not reached is missing, since spreadsheets and JSON have no infinity."""
        if self._target.survival is not None:
            medians = self._estimator.predict_median(table)
            yield pa.array(medians, mask=np.isinf(medians))
        if self._times:
            yield from map(pa.array, self._estimator.predict_survival(table, self._times).T)


def _rule_numbers(model: Any) -> Any:
    """By node. The rules count the leaves from 1, in the order of the nodes."""
    if isinstance(model, Forest):
        raise UsageError("--rule is for a single tree, but the model is a forest. Drop it.")
    return np.cumsum(model.tree.nodes["left"] == LEAF, dtype=np.int64)


def _unpadded(values: Any) -> Any:
    return pc.ascii_trim(values, " ") if (text_bytes(values)[0] == ord(" ")).any() else values


def _labels(classes: Any) -> Any:
    return pa.array(classes if classes.dtype.kind in "biufM" else list(map(str, classes)))
