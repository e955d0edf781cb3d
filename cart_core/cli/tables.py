"""A table of results, such as the rules', as a file."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from .console import STANDARD_STREAM, note, output
from .files import writers


def write_table(table: Mapping[str, Any], path: str) -> None:
    """An undefined figure is an empty cell, and no text is a spreadsheet's formula."""
    batch = pa.record_batch({name: _as_arrow(column) for name, column in table.items()})
    with output(path) as file:
        writers.write(file, writers.format_of(path), batch.schema, [batch], raw=False)
    if path != STANDARD_STREAM:
        note(f"Wrote the table to {path}.")


def _as_arrow(column: Any) -> Any:
    if isinstance(column, np.ndarray) and column.dtype.kind in "biufM":
        return pa.array(column, from_pandas=True)
    return pa.array([None if value is None else str(value) for value in column], pa.string())
