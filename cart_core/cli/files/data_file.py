"""Open a data file, text or Parquet, as a header and a stream of rows."""

import argparse
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..console import STANDARD_STREAM, UsageError, progress
from .names import ColumnNames
from .rows import RowBatch, is_text
from .text_file import TextFile

_COMPRESSION = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_LONG_FILE_BYTES = 20_000_000
_PARQUET_BATCH_ROWS = 1 << 16


class DataFile(NamedTuple):
    header: ColumnNames
    #: The Arrow type of each column.
    types: Sequence[Any]
    #: None for Parquet.
    separator: str | None
    #: Yields the rows, with just the columns at the given positions.
    read: Callable[[Sequence[int]], Iterator[RowBatch]]


@contextmanager
def open_data(
    options: argparse.Namespace, wanted: Sequence[str], *, keep_blank: bool = False
) -> Iterator[DataFile]:
    """Open `options.data`. The `wanted` names tell a text file's header from a title.

    A text file's blank records are left out, unless `keep_blank` keeps those among the data.
    """
    path = options.data
    codec = _COMPRESSION.get(os.path.splitext(path)[1].lower())
    try:
        with ExitStack() as stack:
            if path == STANDARD_STREAM:
                path = _spool(sys.stdin.buffer, stack)
            elif not os.path.isfile(path):  # a pipe, or else an error that names the path
                path = _spool(stack.enter_context(open(path, "rb")), stack)
            with open(path, "rb") as file:
                signature = file.read(4)
            if signature in _WORKBOOK_SIGNATURES:
                raise UsageError(
                    f"{options.data} is a workbook or a zip archive. Save the table as CSV."
                )
            if signature == b"PAR1":
                yield _parquet_file(path, stack)
                return
            if options.encoding is not None:
                stream = pa.input_stream(pa.OSFile(os.fsencode(path)), codec)
                text = stack.enter_context(io.TextIOWrapper(stream, options.encoding, newline=""))
                path, codec = _spool(text, stack), None
            yield _text_file(path, codec, options, wanted, keep_blank, stack)
    except UnicodeError as error:
        reason = error.reason if isinstance(error, UnicodeDecodeError) else error
        raise UsageError(
            f"{options.data} is not {options.encoding or 'UTF-8'} text ({reason}). Pass its "
            "encoding, such as --encoding cp1252 or --encoding utf-16, or save it as UTF-8."
        ) from None


def _spool(source: Any, stack: ExitStack) -> str:
    """Copy a stream to a private file, text as UTF-8, so that it can be read twice."""
    folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
    path = os.path.join(folder, "data")
    with open(path, "wb") as file:
        is_decoded = isinstance(source, io.TextIOBase)
        target = io.TextIOWrapper(file, "utf-8", newline="") if is_decoded else file
        shutil.copyfileobj(source, target)
        target.flush()
    return path


def _bar(path: str, stack: ExitStack) -> Callable[[float], None]:
    return stack.enter_context(progress("Reading", os.path.getsize(path) > _LONG_FILE_BYTES))


def _text_file(
    path: str,
    codec: str | None,
    options: argparse.Namespace,
    wanted: Sequence[str],
    keep_blank: bool,
    stack: ExitStack,
) -> DataFile:
    opened: list[Any] = []

    def reopen() -> Any:
        raw = pa.OSFile(os.fsencode(path))
        # A stream, once dropped, closes its file.
        opened.extend((raw, pa.input_stream(raw, codec)))
        return opened[-1]

    def quietly(unraisable: Any) -> None:
        # Arrow decodes a row with too many or few fields before it calls our handler, so only this
        # hook sees the error. Arrow then reports the row, and the traceback would be noise.
        if unraisable.exc_type is not UnicodeDecodeError:
            usual_hook(unraisable)

    usual_hook, sys.unraisablehook = sys.unraisablehook, quietly
    stack.callback(setattr, sys, "unraisablehook", usual_hook)
    file = TextFile(reopen, options, wanted)

    def read(positions: Sequence[int]) -> Iterator[RowBatch]:
        advance_to, size = _bar(path, stack), os.path.getsize(path)
        opened.clear()  # so that opened[0] is the main pass, whose position the bar shows
        for rows in file.rows(keep_blank):
            yield RowBatch(rows.cells.select(positions), rows.numbers)
            advance_to(opened[0].tell() / size)

    return DataFile(file.header, [pa.string()] * len(file.header.names), file.separator, read)


def _parquet_file(path: str, stack: ExitStack) -> DataFile:
    from pyarrow import parquet

    source = stack.enter_context(pa.OSFile(os.fsencode(path)))
    # Without these, a whole row group is in memory at once.
    file = parquet.ParquetFile(source, pre_buffer=False, buffer_size=1 << 20)
    schema = file.schema_arrow

    def read(positions: Sequence[int]) -> Iterator[RowBatch]:
        advance_to, n_read = _bar(path, stack), 0
        names = [schema.names[position] for position in positions]
        needed = list(dict.fromkeys(names)) or schema.names[:1]
        for cells in file.iter_batches(_PARQUET_BATCH_ROWS, columns=needed):
            columns = [c.cast(pa.string()) if is_text(c) else c for c in cells.columns]
            cells = pa.record_batch(columns, cells.schema.names).select(names)
            yield RowBatch(cells, np.arange(cells.num_rows) + n_read + 1)
            n_read += cells.num_rows
            advance_to(n_read / file.metadata.num_rows)

    types = [pa.string() if is_text(field) else field.type for field in schema]
    return DataFile(ColumnNames(schema.names), types, None, read)
