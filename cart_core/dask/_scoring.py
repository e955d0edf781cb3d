"""Lazy predictions, partition by partition."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._model.unwrap import fitted_of
from .._scoring.result_columns import (
    PREDICTION,
    all_probabilities,
    prediction_arrays,
    quantile_names,
)
from .._support.extras import require
from ._inputs import is_array, read_features, send


def predict(model: Any, X: Any) -> Any:
    """Return the lazy predictions of a fitted tree or forest. ``model.predict(X)`` does the same.

    Parameters
    ----------
    model : estimator
        Fitted. It is copied now, and sent once to each worker.
    X : Dask DataFrame or 2-D Dask array
        Only the columns that the model uses are read.

    Returns
    -------
    Dask Series, DataFrame or array
        For a frame, a Series named "prediction" with the same index and partitions, or a frame
        with a column for each of several outputs. For an array, an array.
    """
    fitted_of(model)  # refuses anything else
    return _map(model, X, _predict_block, _predict_partition)


def predict_proba(model: Any, X: Any) -> Any:
    """Return a classifier's lazy probabilities. The arguments are as for `predict`.

    Returns
    -------
    Dask DataFrame or array, or a list with one for each output
        The columns are ``model.classes_``.
    """
    target = fitted_of(model).target
    if not target.classes:
        raise TypeError(f"A {type(model).__name__} has no probabilities. Use predict.")
    shares = _map(model, X, _share_block, _share_partition)
    outputs, start = [], 0
    for classes in target.classes:
        end = start + len(classes)
        if is_array(shares):
            outputs.append(shares[:, start:end])
        else:
            names = dict(enumerate(classes.tolist(), start))
            outputs.append(shares[list(names)].map_partitions(_with_columns, classes))
        start = end
    return outputs[0] if len(outputs) == 1 else outputs


def predict_quantiles(model: Any, X: Any, shares: tuple[float, ...]) -> Any:
    """The lazy form of a regressor's method: a frame or an array, with a column for each share."""
    return _map(model, X, partial(_quantile_block, shares), partial(_quantile_partition, shares))


def _map(
    model: Any, X: Any, on_block: Callable[[Any, Any], Any], on_partition: Callable[[Any, Any], Any]
) -> Any:
    X = read_features(model, X)
    # Scoring no rows gives the result's types, and reports a wrong table before any work is done.
    if not is_array(X):
        return X.map_partitions(on_partition, send(model), meta=on_partition(X._meta, model))
    n_columns = X.shape[1] if X.shape[1] == X.shape[1] else model.n_features_in_
    meta = on_block(np.empty((0, n_columns)), model)
    axes, widths = ("i", {}) if meta.ndim == 1 else ("ik", {"k": meta.shape[1]})
    return require("dask.array", "dask").blockwise(
        on_block, axes, X, "ij", send(model), None, new_axes=widths, concatenate=True, meta=meta
    )


def _predict_block(block: Any, model: Any) -> Any:
    return model.predict(block)


def _share_block(block: Any, model: Any) -> Any:
    return all_probabilities(model, block)


def _quantile_block(shares: tuple[float, ...], block: Any, model: Any) -> Any:
    return model.predict_quantiles(block, shares)


def _quantile_partition(shares: tuple[float, ...], partition: Any, model: Any) -> Any:
    values = model.predict_quantiles(partition, shares)
    return require("pandas", "dask").DataFrame(values, partition.index, quantile_names(shares))


def _predict_partition(partition: Any, model: Any) -> Any:
    pd, target = require("pandas", "dask"), fitted_of(model).target
    # From the classes, since pandas would infer another type for a partition with no rows.
    types = [pd.Series(classes).dtype for classes in target.classes] or [float] * len(target.names)
    columns = prediction_arrays(target, model.predict(partition))
    outputs = [
        pd.Series(column, partition.index, dtype, PREDICTION)
        for column, dtype in zip(columns, types, strict=True)
    ]
    return outputs[0] if len(outputs) == 1 else pd.concat(outputs, axis=1, keys=target.names)


def _share_partition(partition: Any, model: Any) -> Any:
    return require("pandas", "dask").DataFrame(all_probabilities(model, partition), partition.index)


def _with_columns(partition: Any, columns: Any) -> Any:
    return partition.set_axis(columns, axis=1)
