"""Cut delimited text into rows of fields. Arrow does all the parsing."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from .rows import RowBatch

#: Arrow reads this much at once, so no row can be much longer.
_BLOCK_BYTES = 1 << 20


class RowFormat(NamedTuple):
    """One way to cut a file's rows."""

    separator: str
    width: int
    has_quotes: bool

    def rows(
        self,
        stream: Any,
        goes_on_after: Callable[[Any], bool] = lambda _: True,
        *,
        empty_lines: bool = True,
        min_block: int = 0,
    ) -> Iterator[RowBatch]:
        """The rows of this width, as text that is null where empty.

        `goes_on_after` is given Arrow's account of each other row. An empty line is a row of nulls,
        or without `empty_lines` no row at all.
        """
        names = [str(position) for position in range(self.width)]
        block_size = max(_BLOCK_BYTES, min_block)
        skipped: list[int] = []

        def on_misfit(row: Any) -> str:
            skipped.append(row.number)
            return "skip" if goes_on_after(row) else "error"

        reader = csv.open_csv(
            stream,
            # Only a serial reader numbers the rows that do not fit.
            csv.ReadOptions(column_names=names, use_threads=False, block_size=block_size),
            csv.ParseOptions(
                delimiter=self.separator,
                quote_char=self.has_quotes and '"',
                newlines_in_values=True,
                ignore_empty_lines=not empty_lines,
                invalid_row_handler=on_misfit,
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        n_read = 0
        for cells in reader:
            yield RowBatch(cells, _number_rows(n_read, cells.num_rows, skipped))
            n_read += cells.num_rows

    def parse(self, text: bytes) -> tuple[dict[int, list[str]], list[Any]]:
        """The rows of this width by number, and Arrow's account of the others."""
        misfits: list[Any] = []

        def keep(row: Any) -> bool:
            misfits.append(row)
            return True

        source = pa.BufferOutputStream()  # Arrow's own memory, which its threads may release
        source.write(text)
        found: dict[int, list[str]] = {}
        stream = pa.BufferReader(source.getvalue())
        for cells, numbers in self.rows(stream, keep, min_block=len(text)):
            columns = [pc.fill_null(column, "").to_pylist() for column in cells.columns]
            found |= {number: row for number, *row in zip(numbers.tolist(), *columns, strict=True)}
        return found, misfits


def _number_rows(n_before: int, n_rows: int, skipped: list[int]) -> Any:
    """The numbers in the file of the next rows that Arrow delivers, given those it skipped."""
    delivered = np.arange(n_before + 1, n_before + n_rows + 1)
    if not skipped:
        return delivered
    return delivered + np.searchsorted(skipped - np.arange(len(skipped)), delivered, "right")
