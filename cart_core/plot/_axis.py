"""A column of any kind as positions along an axis, and back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._model.schema import LEVEL_KINDS, Feature
from .._support.arrays import Floats
from .._table import Table, decode_cut, encode_value
from .._table.encoding import encode_column
from .._table.infer import infer
from .._table.time import DAY, EPOCH, zone_named
from ._names import level_names
from ._text import literal

if TYPE_CHECKING:
    from matplotlib.axis import Axis


_MAX_TICKS = 40
_MAX_POINTS = 5_000
_MARGIN = 0.04
_JITTER = 0.3
_DURATION_UNITS = {"days": DAY, "hours": 3_600e6, "minutes": 60e6, "seconds": 1e6}


@dataclass(frozen=True)
class Scale:
    """A column's encoded values, in which levels count from 1 and a gap is NaN."""

    feature: Feature
    values: Floats

    @classmethod
    def of(cls, table: Table, position: int, name: str, categorical: bool = False) -> "Scale":
        column = table.column(position)
        feature, column = infer(name, column, categorical=categorical, min_level_size=1)
        values = encode_column(feature, column).astype(np.float64)
        if feature.kind == "boolean":
            return cls(Feature(name, "ordered", (False, True)), values + 1)
        return cls(feature, values)

    @property
    def has_levels(self) -> bool:
        return self.feature.kind in LEVEL_KINDS

    @property
    def is_whole(self) -> bool:
        return np.array_equal(self.values, self.values.round(), equal_nan=True)

    def reordered(self, order: NDArray[np.intp]) -> "Scale":
        """With the levels at these positions first, second and so on."""
        levels = tuple(self.feature.levels[k] for k in order.tolist())
        codes = np.append(np.nan, order.argsort() + 1.0)
        values = codes[np.nan_to_num(self.values).astype(np.intp)]
        return Scale(replace(self.feature, levels=levels), values)

    def title(self, name: str) -> str:
        """The axis's title, given the column's name as the picture shows it."""
        unit = f" ({self._duration_unit()})" if self.feature.kind == "duration" else ""
        return name + unit

    def edges(self, cuts: Sequence[Any] | None, n_cells: int) -> Floats:
        """The borders of cells: one per level, or between raw `cuts`, or else `n_cells` alike."""
        if self.has_levels:
            return np.arange(0.5, len(self.feature.levels) + 1, dtype=np.float64)
        finite = self.values[np.isfinite(self.values)]
        low, high = finite.min(), finite.max()
        margin = _MARGIN * high - _MARGIN * low or (
            max(0.5, _MARGIN * abs(low)) if self.feature.kind == "number" else DAY
        )
        low, high = low - margin, high + margin
        if cuts is None:
            return np.linspace(low, high, n_cells + 1)
        encoded = np.array([encode_value(self.feature, cut) for cut in cuts])
        return np.unique([low, *encoded[(low < encoded) & (encoded < high)], high])

    def raw(self, encoded: Floats) -> NDArray[Any]:
        """Values that a model takes. A cell's lower edge gives a value inside the cell."""
        if self.has_levels:
            levels = np.fromiter(self.feature.levels, object)
            return np.asarray(levels.take(np.ceil(encoded).astype(np.intp) - 1))
        if self.feature.kind == "number":
            return encoded
        return np.fromiter((decode_cut(self.feature, value) for value in encoded.tolist()), object)

    def typical(self) -> NDArray[Any]:
        """The median or the commonest level, as an array of one raw value."""
        finite = self.values[np.isfinite(self.values)]
        if not finite.size:
            return np.array([np.nan])
        if self.has_levels:
            return self.raw(np.array([np.bincount(finite.astype(np.intp)).argmax()], float))
        return self.raw(np.sort(finite)[[len(finite) // 2]])

    def position(self, encoded: Floats) -> Floats:
        """Where Matplotlib puts these values."""
        if self.feature.kind == "duration":
            return encoded / _DURATION_UNITS[self._duration_unit()]
        if self.feature.kind in ("date", "datetime"):
            from matplotlib.dates import date2num

            origin: float = date2num(EPOCH)  # type: ignore[no-untyped-call]
            return encoded / DAY + origin
        return encoded

    def points(self, rows: NDArray[np.intp], seed: int = 0) -> Floats:
        """The positions of these rows. Those of one level are spread out, to be seen."""
        if self.has_levels:
            jitter = np.random.default_rng(seed).uniform(-_JITTER, _JITTER, len(rows))
            return self.values[rows] + jitter
        return self.position(self.values[rows])

    def put_ticks(self, axis: "Axis", full_names: bool) -> None:
        from matplotlib import dates, ticker

        if self.has_levels:
            levels = self.feature.levels
            shown = range(0, len(levels), -(-len(levels) // _MAX_TICKS))
            names = level_names(levels, full_names)[:: shown.step]
            style = literal(*names)
            if len(names) * max(map(len, names)) > 56 and axis is axis.axes.xaxis:
                style |= {"rotation": 90}
            if len(names) > _MAX_TICKS // 2:
                style |= {"fontsize": "x-small"}
            axis.set_ticks([i + 1 for i in shown], names, **style)
        elif self.feature.kind in ("date", "datetime"):
            zone = zone_named(self.feature.timezone or "UTC")
            locator = dates.AutoDateLocator(zone, minticks=3, maxticks=9)  # type: ignore[no-untyped-call]
            axis.set_major_locator(locator)
            axis.set_major_formatter(dates.ConciseDateFormatter(locator, zone))  # type: ignore[no-untyped-call]
        elif self.is_whole:
            axis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))

    def _duration_unit(self) -> str:
        longest = np.nanmax(np.abs(self.values))
        return next((u for u, size in _DURATION_UNITS.items() if longest >= 3 * size), "seconds")


def rows_to_show(n_rows: int, scales: Sequence[Scale]) -> tuple[NDArray[np.intp], list[str]]:
    """The rows that get a point, and a note on any that do not."""
    has_place = np.ones(n_rows, bool)
    for scale in scales:
        has_place &= np.isfinite(scale.values)
    rows, notes = np.flatnonzero(has_place), []
    if not rows.size:
        names = " and ".join(repr(scale.feature.name) for scale in scales)
        raise ValueError(f"There is nothing to draw: no row has a finite value of {names}.")
    if len(rows) < n_rows:
        notes.append(
            f"Not shown, as missing or infinite: {n_rows - len(rows):,} of {n_rows:,} rows."
        )
    if len(rows) > _MAX_POINTS:
        notes.append(f"The points are a random {_MAX_POINTS:,} of {len(rows):,} rows.")
    # Shuffled, so that a sorted table does not bury one class under another.
    return np.random.default_rng(0).permutation(rows)[:_MAX_POINTS], notes


def point_area(n_points: int) -> float:
    return float(np.clip(500 / np.sqrt(n_points), 7, 36))
