"""Arrow tables, record batches and arrays."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core._codes import code_arrow_text
from ..base import Table, column_names
from ..column import FEW_ROWS, Coded, Column, Numbers, Objects, Times


class ArrowTable(Table):
    __slots__ = ()

    def __init__(self, table: Any) -> None:
        self.source = table
        self.n_rows, self.n_columns = table.num_rows, table.num_columns
        self.names = column_names(table.schema.names)

    def column(self, position: int) -> Column:
        return arrow_column(self.source.column(position))


def arrow_column(array: Any) -> Column:
    """Wrap an array, chunked or not."""
    pyarrow = sys.modules["pyarrow"]
    types, dtype = pyarrow.types, array.type
    if types.is_floating(dtype):
        return Numbers(_to_numpy(array))
    if types.is_large_string(dtype) or types.is_string(dtype) or types.is_string_view(dtype):
        if len(array) <= FEW_ROWS:
            return Objects(array.to_pylist())
        is_chunked = hasattr(array, "num_chunks")
        coded = code_arrow_text(array if is_chunked else pyarrow.chunked_array([array]))
        return Coded(*coded) if coded else Objects(array.to_pylist())
    if types.is_integer(dtype) or types.is_boolean(dtype):
        if not array.null_count:
            return Numbers(_to_numpy(array))
        filled = array.fill_null(False if types.is_boolean(dtype) else 0)
        return Numbers(_to_numpy(filled), _to_numpy(array.is_null()))
    if types.is_dictionary(dtype):
        return replace(_dictionary_column(array), declared=True)
    if types.is_timestamp(dtype):
        return Times(_to_numpy(array), dtype.tz)
    if types.is_date(dtype) or types.is_duration(dtype):
        return Times(_to_numpy(array))
    return Objects(array.to_pylist())


def _contiguous(array: Any) -> Any:
    if not hasattr(array, "num_chunks"):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def _to_numpy(array: Any) -> NDArray[Any]:
    values: NDArray[Any] = _contiguous(array).to_numpy(zero_copy_only=False)
    return values


def _dictionary_column(array: Any) -> Coded:
    chunks: list[Any] = getattr(array, "chunks", [])
    if not all(chunk.dictionary.equals(chunks[0].dictionary) for chunk in chunks[1:]):
        return _unified(chunks, array.type.ordered)
    array = _contiguous(array)
    return Coded(_codes(array), array.dictionary.to_pylist(), array.type.ordered)


def _unified(chunks: list[Any], ordered: bool) -> Coded:
    """Arrow will not join dictionaries that hold a null, or that outgrow their type of index."""
    dictionaries = [chunk.dictionary for chunk in chunks]
    joined = sys.modules["pyarrow"].concat_arrays(dictionaries).dictionary_encode()
    new_codes = np.split(_codes(joined), np.cumsum(list(map(len, dictionaries[:-1]))))
    codes = [
        np.append(new, np.int32(-1)).take(_codes(chunk))
        for chunk, new in zip(chunks, new_codes, strict=True)
    ]
    return Coded(np.concatenate(codes), joined.dictionary.to_pylist(), ordered)


def _codes(array: Any) -> NDArray[Any]:
    indices = array.indices
    if indices.null_count:
        indices = indices.cast("int64").fill_null(-1)
    codes = _to_numpy(indices)
    return codes.astype(np.intp) if codes.dtype.kind == "u" else codes
