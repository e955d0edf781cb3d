"""A run of a file's rows, before their cells are given a meaning."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


class RowBatch(NamedTuple):
    #: An Arrow record batch. From a text file every column is text, and null where empty.
    cells: Any
    #: For messages: each row's number, as a spreadsheet shows it.
    numbers: NDArray[np.int64]

    @property
    def size(self) -> int:
        return len(self.numbers)

    def part(self, start: int, stop: int | None = None) -> "RowBatch":
        return RowBatch(self.cells[start:stop], self.numbers[start:stop])

    def where(self, keep: NDArray[np.bool_]) -> "RowBatch":
        return self if keep.all() else RowBatch(self.cells.filter(keep), self.numbers[keep])

    def texts(self, position: int) -> list[str]:
        return [(column[position].as_py() or "").strip() for column in self.cells.columns]

    def are_filled(self) -> NDArray[np.bool_]:
        """Which rows of text have more than spaces."""
        undecided = np.arange(self.size)
        for column in self.cells.columns:
            values = column if len(undecided) == len(column) else column.take(undecided)
            undecided = undecided[flags(pc.utf8_is_space(values), if_null=True)]
            if not undecided.size:
                break
        is_filled = np.ones(self.size, bool)
        is_filled[undecided] = False
        return is_filled


def joined(parts: list[RowBatch]) -> RowBatch:
    cells = pa.concat_batches([part.cells for part in parts])
    return RowBatch(cells, np.concatenate([part.numbers for part in parts]))


def is_text(array: Any) -> bool:
    return array.type in (pa.string(), pa.large_string(), pa.string_view())


def flags(mask: Any, if_null: bool = False) -> NDArray[np.bool_]:
    """An Arrow mask as a NumPy one."""
    return np.asarray(pc.fill_null(mask, if_null).to_numpy(zero_copy_only=False))


def text_bytes(array: Any) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    """A string array's bytes and where each cell starts, for checks too slow cell by cell."""
    _, offsets, data = array.buffers()
    starts = np.frombuffer(offsets, np.int32)[array.offset : array.offset + len(array) + 1]
    return np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]], starts - starts[0]
