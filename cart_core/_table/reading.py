"""Recognise the user's table, without importing its library."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._model.schema import Schema
from .base import Table, not_a_table
from .scored_rows import RowCheck
from .sources.arrow import ArrowTable
from .sources.numpy import ArrayTable, array_table
from .sources.pandas import PandasTable
from .sources.polars import PolarsTable
from .sources.python import DictTable, library_of, sequence_table
from .sources.sparse import SparseTable

#: Libraries whose tables may be far larger than memory, and how to collect one.
_LAZY_LIBRARIES = {
    "dask": "X.compute()",
    "dask_expr": "X.compute()",
    "pyspark": "X.toPandas()",
    "sqlframe": "X.toPandas()",
    "duckdb": "X.df()",
    "_duckdb": "X.df()",
    "ibis": "X.to_pyarrow()",
    "daft": "X.to_arrow()",
}
#: What to do with a table that is too large to collect.
_AT_SCALE = {
    "dask": "fit on a sample, such as X.sample(frac=0.01).compute(), since a tree needs all its "
    "rows on one machine. cart_core.dask has predict, predict_proba and evaluate for the whole, "
    "and fit_forest to share the trees of a table in memory among workers",
    "pyspark": "fit on a sample, such as X.sample(0.01).toPandas(), since a tree needs all its "
    "rows on one machine, and score the whole with cart_core.spark.predict(model, X)",
}
_IN_PARTS = "pass a sample to fit and one partition at a time to predict"
_FRAMES = (
    ("pandas", "DataFrame", PandasTable),
    ("polars", "DataFrame", PolarsTable),
    ("pyarrow", "Table", ArrowTable),
    ("pyarrow", "RecordBatch", ArrowTable),
)


class DaskTableError(TypeError):
    """`X` is a Dask collection. Prediction catches this, so other tables pay for no check."""


def read(X: Any, schema: Schema | None = None, check: RowCheck | None = None) -> Table:
    """Wrap any supported table, without copying it.

    To score, give the model's `schema`, so that no row of a list is read in the light of another.
    """
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.names is None:
        return ArrayTable(X)
    for library, name, wrap in _FRAMES:
        if isinstance(X, getattr(sys.modules.get(library), name, ())):
            return wrap(X)
    if isinstance(X, np.ndarray):
        return array_table(X)
    if is_sparse(X):  # before mappings: the DOK format is a dict
        return SparseTable(X)
    if isinstance(X, Mapping):
        return DictTable(X)
    if isinstance(X, Sequence) and not isinstance(X, str | bytes | memoryview):
        return sequence_table(X, schema, check)
    return _read_other(X)


def is_sparse(X: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(X))


def refuse_lazy(X: Any, what: str) -> None:
    """Collecting a lazy table can take hours or exhaust memory, so the user must ask for it."""
    library = library_of(X)
    collect = _LAZY_LIBRARIES.get(library)
    if library == "pyspark" and not hasattr(type(X), "toPandas"):
        collect = "X.to_pandas()"
    elif library == "pyarrow" and hasattr(X, "to_table"):
        collect = "X.to_table()"
    elif library == "pyarrow" and hasattr(X, "read_all"):
        collect = "X.read_all()"
    elif type(X).__name__ == "LazyFrame":
        collect = "X.collect()"
    if collect is not None:
        raise (DaskTableError if library == "dask" else TypeError)(
            f"{what} is a lazy or distributed {library} {type(X).__name__}, which is never "
            f"collected silently. Pass {collect.replace('X', what)} if it fits in memory. "
            f"Otherwise {_AT_SCALE.get(library, _IN_PARTS)}."
        )


def _read_other(X: Any) -> Table:
    refuse_lazy(X, "X")
    if hasattr(type(X), "columns"):
        import narwhals

        frame = narwhals.from_native(X, pass_through=True)
        if isinstance(frame, narwhals.DataFrame):
            if frame is X:
                return read(frame.to_native())
            is_pandas_like = frame.implementation.is_pandas_like()
            return read(frame.to_pandas() if is_pandas_like else frame.to_arrow())
    if hasattr(X, "__array__") or isinstance(X, memoryview):
        return array_table(np.asanyarray(X))
    if isinstance(X, int | float):
        raise not_a_table(f"the scalar {X}")
    raise TypeError(
        "X must be an array, a data frame, a dict of columns, a list of dicts or of rows, or a "
        f"sparse matrix, not {type(X).__name__}."
    )
