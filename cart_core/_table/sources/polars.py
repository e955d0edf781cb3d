"""polars frames and series."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base import Table
from ..column import Coded, Column, Numbers, Objects, Times

#: polars' kernels take about as long to start as Python takes to look up this many strings.
_FEW_STRINGS = 2048
#: Up to this many cells, copying a frame costs less than viewing its columns one by one.
_FEW_CELLS = 1024
_WIDE_INTEGERS = ("Int128", "UInt128")


class PolarsTable(Table):
    __slots__ = ()

    def __init__(self, frame: Any) -> None:
        self.source = frame
        self.n_rows, self.n_columns = frame.shape
        self.names = tuple(frame.columns)

    def column(self, position: int) -> Column:
        return polars_column(self.source.to_series(position))

    def matrix(self) -> NDArray[Any] | None:
        if not 0 < self.n_rows * self.n_columns <= _FEW_CELLS:
            return None
        polars = sys.modules["polars"]
        if not set(map(type, self.source.dtypes)) <= {polars.Float64, polars.Float32}:
            return None
        if self.n_rows == 1:
            return np.array([self.source.row(0)], np.float64)
        return np.asarray(self.source.to_numpy())


def polars_column(series: Any) -> Column:
    dtype = series.dtype
    name = type(dtype).__name__
    if dtype.is_float():
        return Numbers(series.to_numpy())
    if name == "Boolean" or (dtype.is_integer() and name not in _WIDE_INTEGERS):
        if not series.null_count():
            return Numbers(series.to_numpy())
        return Numbers(series.fill_null(strategy="zero").to_numpy(), series.is_null().to_numpy())
    if name in ("Date", "Datetime", "Duration"):
        return Times(series.to_numpy(), getattr(dtype, "time_zone", None))
    if name == "Enum":
        return Coded(_physical_codes(series), dtype.categories.to_list(), ordered=True)
    if name in ("String", "Categorical") and len(series) > _FEW_STRINGS:
        return _text_column(series) if name == "String" else _categorical_column(series)
    return Objects(series.to_list(), declared=name == "Categorical")


def _physical_codes(series: Any) -> NDArray[np.intp]:
    physical = series.to_physical()
    if physical.null_count():
        physical = physical.cast(int).fill_null(-1)
    return np.asarray(physical.to_numpy(), np.intp)


def _text_column(series: Any) -> Coded:
    enum = sys.modules["polars"].Enum
    # The first rows usually hold every label, which saves hashing the column twice.
    labels = series.head(_FEW_STRINGS).unique().drop_nulls()
    coded = series.cast(enum(labels), strict=False)
    if coded.null_count() > series.null_count():
        labels = series.unique().drop_nulls()
        coded = series.cast(enum(labels))
    return Coded(_physical_codes(coded), labels.to_list())


def _categorical_column(series: Any) -> Coded:
    # Physical codes index a pool that other columns share, so renumber those that occur.
    labels = series.unique().drop_nulls()
    in_pool = _physical_codes(labels)
    positions = np.full(in_pool.max(initial=0) + 2, -1)
    positions[in_pool] = np.arange(len(labels))
    return Coded(positions[_physical_codes(series)], labels.to_list(), declared=True)
