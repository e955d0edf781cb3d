"""Evaluate a model on a file of any length, by merging the sums of its parts."""

import argparse
from typing import Any

import numpy as np
import pyarrow as pa

from .._estimators.base import Predictor
from .._model.schema import Feature
from .._support.text import count
from .._table import is_missing
from ..metrics._evaluation import Evaluation, gather
from .console import UsageError, listed, note
from .files.data_file import open_data
from .values.cells import FileColumn, check_weights
from .values.model_inputs import ColumnReader, model_tables, used_features
from .values.positive import read_positive


def score_file(estimator: Predictor[Any, Any], options: argparse.Namespace) -> Evaluation:
    target = estimator.model_.target
    names = options.target or target.names
    if len(names) != len(target.names):
        raise UsageError(f"The model predicts {listed(target.names)}. Give --target one for each.")
    positive = read_positive(options.positive, target.classes)
    outputs = [Feature(name) for name in target.names]
    if target.classes:
        pairs = zip(target.names, target.classes, strict=True)
        outputs = [Feature(name, "category", tuple(classes.tolist())) for name, classes in pairs]

    reader = ColumnReader(estimator.model_.schema.spellings, options)
    total, n_lacking = None, 0
    with open_data(options, [*names, *(f.name for f in used_features(estimator))]) as data:
        others = [data.header.find(name, "the target; --target names another") for name in names]
        if options.weight:
            others.append(data.header.find(options.weight, "given to --weight"))
        for table, columns in model_tables(estimator, data, reader, others):
            y = [_plain(reader.read(*pair)) for pair in zip(outputs, columns, strict=False)]
            keep = ~np.any([is_missing(values) for values in y], axis=0)
            n_lacking += int((~keep).sum())
            if not keep.any():
                continue
            if not keep.all():
                table = {name: values.take(keep.nonzero()[0]) for name, values in table.items()}
            weights = None
            if options.weight:
                name, values, numbers = columns[-1]
                kept = FileColumn(name, values.filter(keep), numbers[keep])
                weights = check_weights(kept._replace(values=reader.read(Feature(name), kept)))
            actual = {name: values[keep] for name, values in zip(target.names, y, strict=True)}
            sums = gather(estimator, table, actual, weights, positive=positive)
            total = sums if total is None else total.merge(sums)
    if total is None:
        raise UsageError(f"No row has a value for {listed(names)}, so there is nothing to score.")
    if n_lacking:
        note(f"Left out {count(n_lacking, 'row')} that lacked a target.")
    return total.result()


def _plain(values: Any) -> Any:
    if isinstance(values, np.ndarray):
        return values
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    return values.to_numpy(zero_copy_only=False)
