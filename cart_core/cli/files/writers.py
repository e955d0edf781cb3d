"""Write predictions, batch after batch, as CSV, TSV, Parquet or JSON."""

import json
import math
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ..console import UsageError
from .rows import flags, is_text, text_bytes

_FORMULA = r"^[\t\r]|^\s*[-+=@\x{ff0d}\x{ff0b}\x{ff1d}\x{ff20}]"
_NUMBER = r"(?i)^ *[-+]((\d[\d., ]*|[.,]\d+)(e[-+]?\d+)?%?|inf|infinity)? *$"
#: By first byte, whether a cell needs the slower tests above.
_MAY_BE_FORMULA = np.isin(np.arange(256), list(b"=+-@ \t\r\n\xef"))
_FORMATS = {".tsv": "tsv", ".parquet": "parquet", ".json": "json"}
#: CSV under one of these names would mislead whoever opens it.
_UNWRITTEN = (".xlsx", ".xls", ".gz", ".bz2", ".zst", ".zip", ".jsonl", ".feather", ".cart")
_PARQUET_GROUP_ROWS = 1 << 18


def format_of(path: str | None) -> str:
    ending = os.path.splitext(path or "")[1].lower()
    if ending in _UNWRITTEN:
        raise UsageError(f"Cannot write {ending}. End the name in .csv, .tsv, .parquet or .json.")
    return _FORMATS.get(ending, "csv")


def write(file: BinaryIO, form: str, schema: Any, batches: Iterable[Any], *, raw: bool) -> None:
    if form == "parquet":
        _write_parquet(file, schema, batches)
    elif form == "json":
        _write_json(file, batches)
    else:
        _write_text(file, schema, batches, "\t" if form == "tsv" else ",", raw=raw)


def _as_inert_text(values: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run. Numbers stay as they are."""
    data, starts = text_bytes(values)
    if not data.size:
        return values
    is_formula = _MAY_BE_FORMULA.take(data.take(starts[:-1], mode="clip"))
    suspects = values.filter(is_formula)
    with suppress(pa.ArrowInvalid):  # the usual case: none, or negative numbers
        suspects.cast(pa.float64())
        return values
    starts_one = flags(pc.match_substring_regex(suspects, _FORMULA))
    is_formula[is_formula] = starts_one & ~flags(pc.match_substring_regex(suspects, _NUMBER))
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", values, ""), values)


def _write_text(
    file: BinaryIO, schema: Any, batches: Iterable[Any], separator: str, *, raw: bool
) -> None:
    def put(columns: list[Any]) -> None:
        columns = [c.dictionary_decode() if pa.types.is_dictionary(c.type) else c for c in columns]
        if not raw:
            columns = [_as_inert_text(c.cast(pa.string())) if is_text(c) else c for c in columns]
        cells = pa.record_batch(columns, schema.names)
        # Arrow quotes all text or none, so it quotes only in a batch that needs it.
        try:
            file.write(_as_csv(cells, separator, "none"))
        except pa.ArrowInvalid:
            file.write(_as_csv(cells, separator, "needed"))

    # The first batch comes before the header, so that an early error leaves no output.
    batches = iter(batches)
    batch = next(batches, None)
    put([pa.array([name]) for name in schema.names])
    with ThreadPoolExecutor(1) as pool:  # one batch is written while the next is predicted
        while batch is not None:
            writing = pool.submit(put, batch.columns)
            batch = next(batches, None)
            writing.result()


def _as_csv(cells: Any, separator: str, quoting: str) -> Any:
    text = pa.BufferOutputStream()
    options = csv.WriteOptions(
        include_header=False, batch_size=8192, delimiter=separator, quoting_style=quoting
    )
    csv.write_csv(cells, text, options)
    return text.getvalue()


def _write_parquet(file: BinaryIO, schema: Any, batches: Iterable[Any]) -> None:
    from pyarrow import parquet

    with parquet.ParquetWriter(file, schema) as writer:
        group: list[Any] = []
        for batch in batches:
            group.append(batch)
            if sum(map(len, group)) >= _PARQUET_GROUP_ROWS:
                writer.write_table(pa.Table.from_batches(group))
                group.clear()
        writer.write_table(pa.Table.from_batches(group, schema))


def _write_json(file: BinaryIO, batches: Iterable[Any]) -> None:
    """One array, with a row on each line."""
    encode = json.JSONEncoder(default=str).encode
    opening = "["
    for batch in batches:
        rows = ({name: _finite(value) for name, value in row.items()} for row in batch.to_pylist())
        file.write((opening + "\n" + ",\n".join(map(encode, rows))).encode())
        opening = ","
    file.write(b"[]\n" if opening == "[" else b"\n]\n")


def _finite(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
