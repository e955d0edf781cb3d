"""Hand out the rows of a CSV or TSV file's table, and refuse what does not belong to it."""

import argparse
import io
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from ..._support.text import count
from ..console import UsageError, note, shown
from .blank_records import BlankRecords
from .layout import find_layout
from .names import ColumnNames
from .row_checks import check_units_row, find_open_quote
from .rows import RowBatch, joined
from .totals import ends_in_totals

_N_SAMPLE_LINES = 60
#: The checks of a file's first and last rows see this many, wherever Arrow's blocks end.
_N_END_ROWS = 200
_OPEN_QUOTE = "If a quote was left open, close it, or pass --no-quotes to read quotes as text."


class TextFile:
    """`reopen` gives the bytes, in UTF-8. The header is the row with most `wanted` names."""

    def __init__(
        self, reopen: Callable[[], Any], options: argparse.Namespace, wanted: Sequence[str]
    ) -> None:
        self._reopen, self._options = reopen, options
        self._ragged: list[Any] = []
        self._n_empty = 0
        self._has_warned_of_quote = False
        self._n_filled_above = 0

        sample = self._sample()
        self._fields, header_row, names = find_layout(sample, options, wanted)
        # With one column, an empty line is an empty cell, unless every line has one after it.
        self._has_empty_records = len(names) == 1 and bool(re.search(rb".\n.", sample))
        self.separator = self._fields.separator
        self._first_row: int = options.first_row or header_row + 1
        if self._first_row <= header_row:
            raise UsageError(f"--first-row must be after the header, row {header_row}.")

        advice = ""
        if not any(name in ColumnNames(names) for name in wanted):
            advice = (
                f"Row {header_row} was read as the header, cut at {shown(self.separator)}; "
                "--header-row and --sep change that."
            )
            if header_row > 1:
                advice += f" A header needs as many fields as the rows below it: {len(names)}."
        self.header = ColumnNames(names, advice)
        if options.header_row is None and header_row > 1:
            note(f"The header is in row {header_row}; the rows above it are left out.")

    def _sample(self) -> bytes:
        with io.TextIOWrapper(self._reopen(), "utf-8-sig") as text:
            lines = "".join(islice(text, _N_SAMPLE_LINES + (self._options.header_row or 0)))
        if not lines.strip():
            raise UsageError("The file is empty.")
        if lines.count("\0") > len(lines) // 4:
            raise UnicodeError("it is full of NUL bytes")
        return lines.encode() + b"\n"

    def rows(self, keep_blank: bool) -> Iterator[RowBatch]:
        """The data, in order. `keep_blank` keeps the blank records that lie among them."""
        records = BlankRecords(self._reopen, self._fields, self._has_empty_records)
        for rows in self._data():
            yield records.put_back(rows, self._n_filled_above) if keep_blank else rows
        if records.n_kept:
            note(f"Kept {count(records.n_kept, 'blank row')} in place, with every value missing.")
        if self._n_empty > records.n_kept:
            note(f"Left out {count(self._n_empty - records.n_kept, 'empty row')}.")

    def _data(self) -> Iterator[RowBatch]:
        """The last rows are held back until they are known to be data."""
        n_footer = self._options.footer_rows or 0
        held: deque[RowBatch] = deque()
        n_held, is_whole = 0, True
        for rows in self._filled_rows():
            held.append(rows)
            n_held += rows.size
            while n_held - held[0].size >= _N_END_ROWS + n_footer:
                if is_whole:
                    self._check_start(joined([part.part(0, _N_END_ROWS) for part in held]))
                is_whole = False
                self._refuse_ragged(before=int(held[1].numbers[0]))
                n_held -= held[0].size
                yield held.popleft()
        if not held:
            self._refuse_ragged(before=np.inf)
            return
        rows = joined(list(held))
        held.clear()
        if is_whole:
            self._check_start(rows)
        last = [*rows.numbers[-n_footer:].tolist(), *(row.number for row in self._ragged)]
        footer_start = sorted(last)[-n_footer:][0] if n_footer else np.inf
        self._refuse_ragged(before=footer_start)
        rows = rows.where(rows.numbers < footer_start)
        if rows.size:
            self._check_last_cell(rows)
            self._check_totals(rows.part(-_N_END_ROWS), is_whole and rows.size <= _N_END_ROWS)
            yield rows

    def _check_start(self, rows: RowBatch) -> None:
        if self._options.first_row is None:
            check_units_row(rows)

    def _check_totals(self, end: RowBatch, is_whole: bool) -> None:
        n_footer = self._options.footer_rows
        if n_footer == 0 or not ends_in_totals(end, None if is_whole else self._read_again):
            return
        start = next(filter(None, end.texts(-1)))
        found = f"{end.numbers[-1]}, looks like totals: it starts with {shown(start)}."
        if n_footer is None:
            raise UsageError(
                f"The last row, {found} "
                "Pass --footer-rows 1 to leave it out, or --footer-rows 0 if it is data."
            )
        note(f"Warning: the last row kept, {found} --footer-rows {n_footer + 1} leaves it out.")

    def _read_again(self) -> Iterator[RowBatch]:
        for rows in self._fields.rows(self._reopen()):
            yield rows.where(rows.numbers >= self._first_row)

    def _filled_rows(self) -> Iterator[RowBatch]:
        """The rows from the first data row on that fit the header and are not empty."""
        n_read = 0
        try:
            for rows in self._fields.rows(self._reopen(), self._goes_on_after):
                n_read += rows.size
                is_filled, is_data = rows.are_filled(), rows.numbers >= self._first_row
                self._n_filled_above += int(np.count_nonzero(is_filled & ~is_data))
                self._n_empty += int(np.count_nonzero(~is_filled & is_data))
                if (filled := rows.where(is_filled & is_data)).size:
                    self._warn_of_open_quote(filled)
                    yield filled
        except pa.ArrowInvalid as error:
            self._refuse_ragged(before=np.inf)
            if re.search(r"invalid UTF8|Expected \d+ columns", str(error)):
                row = re.search(r"Row #(\d+)", str(error))
                raise UnicodeError(f"row {row[1]} is not" if row else "a row is not") from None
            if "straddl" in str(error):
                raise UsageError(
                    f"A row after row {n_read} is over a megabyte long. {_OPEN_QUOTE}"
                ) from None
            raise

    def _goes_on_after(self, row: Any) -> bool:
        """Take note of a row that does not fit the header."""
        if row.number >= self._first_row:
            if row.text.replace(self.separator, "").strip(' \t\r\n"\x1a'):
                self._ragged.append(row)
            else:
                self._n_empty += 1
        return len(self._ragged) <= (self._options.footer_rows or 0)

    def _refuse_ragged(self, before: float) -> None:
        if self._ragged and (row := self._ragged[0]).number < before:
            remedy = "Quote any text that holds the separator, or pass the right one with --sep."
            if '"' in row.text:
                remedy += f" A quote must directly follow its separator. {_OPEN_QUOTE}"
            notes = "To leave out notes below the table, pass --footer-rows N."
            advice = f"{notes} {remedy}" if row.actual_columns == 1 else f"{remedy} {notes}"
            raise UsageError(
                f"Row {row.number} has {count(row.actual_columns, 'field')}, but the header has "
                f"{self._fields.width}: {shown(row.text)}. {advice}"
            )

    def _warn_of_open_quote(self, rows: RowBatch) -> None:
        # Only a warning, since a long text may have line breaks and commas of its own.
        if not self._has_warned_of_quote and (number := find_open_quote(rows, self.separator)):
            self._has_warned_of_quote = True
            note(f"Warning: a quoted cell in row {number} may hold further rows. {_OPEN_QUOTE}")

    def _check_last_cell(self, rows: RowBatch) -> None:
        """Arrow lets a quote that is never closed take in the rest of the file."""
        cell = rows.cells.columns[-1][-1].as_py() or ""
        if cell.endswith(("\n", "\r")):
            raise UsageError(
                f"A quote in row {rows.numbers[-1]} runs to the end of the file. {_OPEN_QUOTE}"
            )
