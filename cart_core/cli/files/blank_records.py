"""Put blank records back among a file's data, so that results can be joined to it by position."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .fields import RowFormat
from .rows import RowBatch


class BlankRecords:
    """A record of bare separators is one. An empty line is one only if `has_empty_records`."""

    def __init__(
        self, reopen: Callable[[], Any], fields: RowFormat, has_empty_records: bool
    ) -> None:
        self._reopen, self._fields, self._has_empty_records = reopen, fields, has_empty_records
        self._n_seen = self._last_number = self.n_kept = 0

    def put_back(self, rows: RowBatch, n_filled_above: int) -> RowBatch:
        """Given the file's next filled rows, and how many such rows lie above the data."""
        start, self._n_seen = self._n_seen, self._n_seen + rows.size
        before, self._last_number = self._last_number or rows.numbers[0] - 1, rows.numbers[-1]
        if self._last_number - before == rows.size:
            return rows
        bounds = n_filled_above + np.array([max(start, 1), self._n_seen])
        places = self._places[slice(*np.searchsorted(self._places, bounds))]
        places = places - n_filled_above - start
        self.n_kept += len(places)
        order = np.insert(np.arange(rows.size), places, -1)
        numbers = np.insert(rows.numbers, places, rows.numbers[places] - 1)
        return RowBatch(rows.cells.take(pa.array(order, mask=order < 0)), numbers)

    @cached_property
    def _places(self) -> NDArray[np.int64]:
        """For each blank record, how many filled rows come before it.

        Arrow gives an empty line the same cells, so this takes a second reading that skips those.
        """
        places, n_filled = [np.empty(0, np.int64)], 0
        with suppress(pa.ArrowInvalid):  # the main pass reports this, with the row's number
            for rows in self._fields.rows(self._reopen(), empty_lines=self._has_empty_records):
                is_filled = rows.are_filled()
                places.append(n_filled + np.cumsum(is_filled)[~is_filled])
                n_filled += int(np.count_nonzero(is_filled))
        return np.concatenate(places)
