"""Evaluation by sums that are gathered from each partition and merged on the workers."""

from functools import partial, reduce
from typing import Any

from .._model.unwrap import fitted_of
from .._support.extras import require
from .._table.exposure import require_exposure
from ..metrics._evaluation import Evaluation, Sums, Terms, gather
from ._inputs import is_array, is_dask, read_features, send

_SUMS_PER_MERGE = 8


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    exposure: Any = None,
    positive: Any = None,
) -> Evaluation:
    """Compute `cart_core.evaluate` in one pass over Dask data, without collecting any rows.

    Parameters
    ----------
    model : estimator
        A fitted tree or forest.
    X : Dask DataFrame or 2-D Dask array
    y : column name, list of names, or Dask collection
        Columns of `X`; or a Series or frame with its partitions and index; or, if `X` is an array,
        an array with as many rows.
    sample_weight, exposure : column name or Dask collection, optional
        As `y`.
    positive : label, optional
        The class of interest.
    """
    delayed = require("dask", "dask").delayed
    require_exposure(fitted_of(model).target, exposure)
    Terms.of(model, positive)  # refuses an unknown class before any task runs
    features, sent = read_features(model, X), send(model)
    optional = {"sample_weight": sample_weight, "exposure": exposure}
    given = {"y": y} | {name: each for name, each in optional.items() if each is not None}
    gather_named = partial(_gather_named, list(given), positive)
    if is_array(X):
        arrays = [features, *(_array_beside(X, *item) for item in given.items())]
        blocks = zip(*(array.to_delayed().ravel() for array in arrays), strict=True)
        sums = [delayed(gather_named)(sent, *block) for block in blocks]
    else:
        columns = [_columns_beside(X, *item) for item in given.items()]
        meta = require("pandas", "dask").Series(dtype=object)
        task = partial(_gather_partition, gather_named)
        boxes = features.map_partitions(task, sent, *columns, meta=meta)
        sums = [box.item() for box in boxes.to_delayed()]
    while len(sums) > 1:
        starts = range(0, len(sums), _SUMS_PER_MERGE)
        sums = [delayed(reduce)(Sums.merge, sums[i : i + _SUMS_PER_MERGE]) for i in starts]
    total: Sums = sums[0].compute()
    return total.result()


def _array_beside(X: Any, what: str, values: Any) -> Any:
    if not (is_dask(values) and is_array(values)):
        raise TypeError(f"X is a Dask array, so {what} must be one, not {type(values).__name__}.")
    # An unknown number of rows is NaN, and then the chunks can only be paired as they are.
    if values.shape[0] == X.shape[0]:
        values = values.rechunk({0: X.chunks[0]})
    elif abs(values.shape[0] - X.shape[0]) > 0:
        raise ValueError(f"X has {X.shape[0]} rows, but {what} has {values.shape[0]}.")
    if values.numblocks[0] != X.numblocks[0]:
        raise ValueError(f"X and {what} differ in chunks. Call compute_chunk_sizes() on both.")
    return values.rechunk({1: -1}) if values.ndim == 2 else values


def _columns_beside(X: Any, what: str, values: Any) -> Any:
    if is_dask(values) and not is_array(values):
        if values.npartitions != X.npartitions:
            raise ValueError(
                f"X has {X.npartitions} partitions, but {what} has {values.npartitions}. "
                "Join them into one frame, and give the column's name."
            )
        return values
    names = values if isinstance(values, list) else [values]
    if not all(isinstance(name, str | int) for name in names):
        raise TypeError(
            f"{what} must name columns of X, or be a Dask Series or DataFrame, "
            f"not {type(values).__name__}."
        )
    if absent := [name for name in names if name not in X.columns]:
        raise ValueError(f"{what} names the column {absent[0]!r}, which X lacks.")
    return X[values]


def _gather_named(names: list[str], positive: Any, model: Any, X: Any, *columns: Any) -> Sums:
    return gather(model, X, **dict(zip(names, columns, strict=True)), positive=positive)


def _gather_partition(gather_named: Any, partition: Any, model: Any, *columns: Any) -> Any:
    if not all(column.index.equals(partition.index) for column in columns):
        raise ValueError(
            "X, y, sample_weight and exposure must have the same index in each partition. "
            "Join them into one frame, and give the columns' names."
        )
    sums = gather_named(model, partition, *columns)
    # A frame's task must return a pandas object.
    return require("pandas", "dask").Series([sums], dtype=object)
