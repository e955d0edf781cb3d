"""A model and a Dask collection, made ready to meet in tasks."""

import pickle
from typing import Any

from .._model.unwrap import fitted_of
from .._scoring.snapshot import Snapshot, needed_columns
from .._support.extras import require
from .._table.sources.python import library_of


def is_dask(value: Any) -> bool:
    return hasattr(type(value), "__dask_graph__") and hasattr(type(value), "ndim")


def is_array(collection: Any) -> bool:
    return hasattr(type(collection), "chunks")


def send(model: Any) -> Any:
    """One task that all others depend on, so a worker gets the model once and can get it again."""
    snapshot = Snapshot(model, require("cloudpickle", "dask").dumps)
    return require("dask", "dask").delayed(pickle.loads, pure=True)(snapshot.data)


def read_features(model: Any, X: Any) -> Any:
    """`X` in blocks of whole rows, without the columns that the model ignores."""
    if not is_dask(X) or X.ndim != 2:
        raise TypeError(
            f"X must be a Dask DataFrame or a 2-D Dask array, not a {library_of(X)} "
            f"{type(X).__name__}. A table in memory goes to the model's own methods."
        )
    if is_array(X):
        return X if X.numblocks[1] == 1 else X.rechunk({1: -1})
    names = list(X.columns)
    if not fitted_of(model).schema.named or not all(isinstance(name, str) for name in names):
        return X
    # A bare root reads no column, but the rows must still be counted.
    return X[[names[i] for i in needed_columns(model, names)] or names[:1]]
