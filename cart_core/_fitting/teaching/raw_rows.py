"""Made rows in the user's own kind of table, for a teacher that reads that."""

from typing import Any

import numpy as np

from ..._table import Table
from ..._table.sources.arrow import ArrowTable
from ..._table.sources.pandas import PandasTable
from ..._table.sources.polars import PolarsTable
from ..._table.sources.python import DictTable, RecordsTable, RowsTable, library_of
from ..._table.sources.sparse import SparseTable
from .made_rows import Recipe, Rows, make_sparse


def make_raw(X: Any, table: Table, recipe: Recipe) -> Any:
    """The recipe's rows, with the columns and types of `X`, which `table` wraps."""
    source, sources = table.source, map(recipe.sources, range(table.n_columns))
    if isinstance(table, SparseTable):
        return make_sparse(source, recipe)
    if isinstance(table, PandasTable):
        import pandas as pd

        made = pd.concat([_take(source.iloc[:, i], rows) for i, rows in enumerate(sources)], axis=1)
        return made.set_axis(source.columns, axis=1)
    if isinstance(table, PolarsTable):
        return type(source)(list(map(_take, source.get_columns(), sources, strict=True)))
    if isinstance(table, ArrowTable):
        return source.from_arrays(
            list(map(_take, source.columns, sources, strict=True)), schema=source.schema
        )
    if isinstance(table, DictTable):
        return dict(zip(X, map(_take, source, sources, strict=True), strict=True))
    if isinstance(table, RecordsTable):
        cells = (
            [source[row].get(key) for row in rows.tolist()]
            for key, rows in zip(table.keys, sources, strict=True)
        )
        return [dict(zip(table.keys, row, strict=True)) for row in zip(*cells, strict=True)]
    if isinstance(table, RowsTable):
        cells = ([source[row][i] for row in rows.tolist()] for i, rows in enumerate(sources))
        return list(map(list, zip(*cells, strict=True)))
    made = source[recipe.first]
    for i, rows in enumerate(sources):
        if source.dtype.names:
            made[source.dtype.names[i]] = source[source.dtype.names[i]][rows]
        else:
            made[:, i] = source[rows, i]
    return made


def _take(column: Any, rows: Rows) -> Any:
    library = library_of(column)
    if library == "pandas":
        taken = column.take(rows)
        return taken.reset_index(drop=True) if hasattr(taken, "reset_index") else taken
    if library == "polars":
        return column.gather(rows)
    if library == "pyarrow" or isinstance(column, np.ndarray):
        return column.take(rows)
    return [column[row] for row in rows.tolist()]
