"""Infer the schema of a training table and encode it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.schema import Feature, Kind, Schema
from .._support.limits import MAX_FEATURES, MAX_ROWS
from .base import Table, is_core_ready
from .encoded import Columns, Encoded, Sparse, take_rows
from .encoding import as_floats, encode, encode_column
from .infer import check_numbers, infer, may_be_rounded
from .lost_levels import pooled_share
from .sources.sparse import SparseTable, as_sparse

Names = tuple[str, ...] | None

_MAX_CACHED_COLUMNS = 10_000


def learn(
    table: Table,
    *,
    categorical_features: Any = "from_dtype",
    min_level_size: int = 5,
    rows: NDArray[np.intp] | None = None,
    counts: NDArray[np.int32] | None = None,
) -> tuple[Schema, Encoded]:
    """Infer and encode every column, from the given `rows` or else from all.

    `counts` says how many observations each of those rows is, if not one. It never warns, so it may
    be called again: `warn_of_pooled_columns` does that.
    """
    n_rows = table.n_rows if rows is None else len(rows)
    _check_shape(n_rows, table.n_columns)
    listed = _listed_positions(categorical_features, table)

    if isinstance(table, SparseTable):
        if listed:
            raise ValueError(
                "categorical_features cannot be used with a sparse matrix. Pass X.toarray()."
            )
        sparse = table.compressed("csc", rows)
        schema = _numeric_schema(table, sparse.dtype)
        if may_be_rounded(sparse.data):
            columns = np.split(sparse.data, sparse.indptr[1:])
            for name, values in zip(schema.names, columns, strict=False):
                check_numbers(name, values)
        return schema, as_sparse(sparse)

    matrix = None if listed else table.matrix()
    if matrix is not None and not may_be_rounded(matrix):
        matrix = matrix if rows is None else matrix[rows]
        encoded = matrix if is_core_ready(matrix) else as_floats(matrix)
        return _numeric_schema(table, matrix.dtype), encoded

    features = []
    arrays: list[NDArray[Any] | None] = []
    # The rows that are left out must not bear on a column's kind.
    plain = table.plain_columns(range(table.n_columns)) if rows is None else None
    for position, name in enumerate(_names_or_default(table.names, table.n_columns)):
        column = (plain and position not in listed and plain[position]) or table.column(position)
        feature, column = infer(
            name,
            column if rows is None else column.take(rows),
            categorical=position in listed,
            min_level_size=min_level_size,
            counts=counts,
        )
        array = encode_column(feature, column)
        if feature.kind == "category" and (pooled := pooled_share(array, counts)):
            feature = replace(feature, pooled=pooled)
        features.append(feature)
        arrays.append(array)
    return Schema(tuple(features), table.names is not None), Columns(arrays, n_rows)


def encode_for_training(table: Table, schema: Schema, rows: NDArray[np.intp] | None) -> Encoded:
    """What `learn` gives, for a schema that is already known. It shares no memory with `table`."""
    _check_shape(table.n_rows, table.n_columns)
    encoded = encode(table, schema, range(len(schema.features)), owner="the editor")
    if isinstance(table, SparseTable) and isinstance(encoded, Sparse):
        encoded = as_sparse(table.compressed("csc"))
    return take_rows(encoded, np.arange(table.n_rows) if rows is None else rows)


def _names_or_default(names: Names, n_columns: int) -> tuple[str, ...]:
    return names or tuple([f"x{position}" for position in range(n_columns)])


def _numeric_schema(table: Table, dtype: np.dtype[Any]) -> Schema:
    kind: Kind = "boolean" if dtype.kind == "b" else "number"
    make = _schema_of if table.n_columns <= _MAX_CACHED_COLUMNS else _schema_of.__wrapped__
    return make(table.names, table.n_columns, kind)


@lru_cache(maxsize=8)  # searches fit many small tables alike, and this is a tenth of such a fit
def _schema_of(names: Names, n_columns: int, kind: Kind) -> Schema:
    features = tuple(Feature(name, kind) for name in _names_or_default(names, n_columns))
    return Schema(features, names is not None)


def _check_shape(n_rows: int, n_columns: int) -> None:
    for count, limit, noun in ((n_rows, MAX_ROWS, "sample"), (n_columns, MAX_FEATURES, "feature")):
        if count == 0:
            raise ValueError(
                f"Found a table with 0 {noun}(s) (shape=({n_rows}, {n_columns})) while a minimum "
                "of 1 is required."
            )
        if count > limit:
            raise ValueError(f"X has {count:,} {noun}s, and the limit is {limit:,}. Use fewer.")


def _listed_positions(listed: Any, table: Table) -> set[int]:
    """The columns that `categorical_features` lists by name, by position or in a mask."""
    if listed is None or (isinstance(listed, str) and listed == "from_dtype"):
        return set()
    if isinstance(listed, str) or not isinstance(listed, Iterable):
        raise ValueError(
            'categorical_features must be "from_dtype" or a list of column names or positions, '
            f"not {listed!r}."
        )
    entries, names = list(listed), _names_or_default(table.names, table.n_columns)
    if entries and all(isinstance(entry, bool | np.bool_) for entry in entries):
        if len(entries) != len(names):
            raise ValueError(
                f"categorical_features is a mask of {len(entries)} values, but X has "
                f"{len(names)} columns."
            )
        return set(np.flatnonzero(entries).tolist())
    by_name = {name: position for position, name in enumerate(names)}
    positions = set()
    for entry in entries:
        if isinstance(entry, str) and entry in by_name:
            positions.add(by_name[entry])
        elif isinstance(entry, Integral) and 0 <= int(entry) < len(names):
            positions.add(int(entry))
        else:
            raise ValueError(
                f"categorical_features lists {entry!r}, which is neither the name of a column "
                f"of X nor a position from 0 to {len(names) - 1}."
            )
    return positions
