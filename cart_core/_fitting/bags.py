"""The rows that each of a forest's trees draws, and those that it leaves out."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core._codes import count_codes, count_draws, drawn_rows, extremes
from .._support.arrays import Floats
from .folds import frozen_stream
from .growth import Sample
from .observations import Observations

#: A heavy row would be in every bag, so it sits out one tree in so many.
_TURNS = 10
_MIN_JUDGED, _MAX_JUDGED_VALUES = 2000, 2**20


class Bag(NamedTuple):
    sample: Sample
    #: For every row of the table, the share of its observations that is left out.
    out: NDArray[Any]
    #: Which of the judged observations are left out.
    judged_out: NDArray[np.bool_]


class Bags:
    """Draws *items* with replacement: whole groups if there are any, and else observations.

    An item's chance is its weight per observation. Multiplying by the weight after an even draw
    would do nothing in a tree whose leaves are single rows.
    """

    def __init__(
        self,
        observations: Observations,
        weights: Floats | None,
        groups: NDArray[np.intp] | None,
        n_draws: int,
        n_values: int,
        rarity: float = 1.0,
    ) -> None:
        """`n_draws` is a number of observations, and `n_values` that of a node's values.

        `rarity` is as in `Objective`.
        """
        self._observations, self._weights = observations, weights
        counts, n_rows = observations.counts, observations.n_rows
        #: An item has several rows, or a row has several items, or neither.
        self._item_of_row = observations.of_row if groups is None else groups
        self._row_of_item = None
        self._is_counted = observations.is_summary and groups is None
        masses = np.ones(n_rows) if weights is None else weights
        sizes = np.ones(n_rows) if counts is None else counts.astype(np.float64)
        if self._item_of_row is not None:
            chances = np.bincount(self._item_of_row, masses) / np.bincount(self._item_of_row, sizes)
            self._n_draws = max(1, round(n_draws * len(chances) / observations.total))
            self._unit = float(chances.mean())
            row_chances = chances[self._item_of_row]
        else:
            chances = row_chances = masses / sizes
            self._n_draws, self._unit = n_draws, float(masses.sum() / observations.total)
        expected = row_chances * (n_draws / observations.total / self._unit)
        #: Makes the rows that are left out stand for the whole table.
        self.out_weights: Floats | None = masses / np.maximum(np.exp(-expected), 1 / _TURNS)
        self._per_draw = masses / row_chances * self._unit
        if self._is_counted:
            self._per_draw = np.full(n_rows, self._unit)
            self._row_of_item = observations.listed()
            chances = masses if self._row_of_item is None else chances[self._row_of_item]
        self._n_items = len(chances)
        low, high = extremes(chances)
        self._chances = None if high <= low * (1 + 1e-12) else chances
        if self._chances is None and weights is None:
            self.out_weights = None
        is_heavy = chances * self._n_draws > np.log(_TURNS) * chances.sum()
        has_turns = not self._is_counted or self._row_of_item is not None
        self._heavy = np.flatnonzero(is_heavy & has_turns)

        listed = np.arange(n_rows * has_turns) if self._row_of_item is None else self._row_of_item
        n_judged = min(
            max(int(_MIN_JUDGED * rarity), len(listed) // 16), _MAX_JUDGED_VALUES // n_values + 1
        )
        self._judged_step = len(listed) // n_judged + 1
        #: The rows of the observations by which shrinkage is chosen, and their weights.
        self.judged = listed[:: self._judged_step].copy()
        self.judged_weights = (masses / sizes if self._is_counted else masses)[self.judged]

    def draw(self, index: int, seed: int) -> Bag:
        times = self._draw_items(index, seed)
        counts = self._observations.counts
        if self._item_of_row is not None:
            times = times[self._item_of_row]
        judged_out = times[:: self._judged_step][: len(self.judged)] == 0
        if not self._is_counted:
            out: NDArray[Any] = times == 0
        elif (row_of_item := self._row_of_item) is not None:
            assert counts is not None
            n_drawn = count_codes(row_of_item[times > 0], len(counts))
            times = np.bincount(row_of_item, times).astype(np.intp)
            counts, out = n_drawn.astype(np.int32), 1 - n_drawn / counts
        else:
            assert counts is not None
            out = (1 - 1 / counts) ** times
            counts = np.maximum(np.rint(counts * (1 - out)), times > 0).astype(np.int32)
        is_plain = self._weights is None and self._chances is None
        return Bag(
            Sample(*drawn_rows(times, None if is_plain else self._per_draw), counts),
            out,
            judged_out,
        )

    def _draw_items(self, index: int, seed: int) -> NDArray[np.intp]:
        if self._chances is None and self._n_draws <= self._n_items:
            return count_draws(seed, self._n_items, self._n_draws)
        chances = np.ones(self._n_items) if self._chances is None else self._chances.copy()
        chances[self._heavy[index % _TURNS :: _TURNS]] = 0
        items = np.flatnonzero(chances)
        times = np.zeros(self._n_items, np.intp)
        times[items] = frozen_stream(seed).multinomial(
            self._n_draws, chances[items] / chances.sum()
        )
        return times
