"""polars frames and series."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core._codes import code_arrow_text, code_hashes
from ..base import Table
from ..column import FEW_ROWS, Coded, Column, Numbers, Objects, Times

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
    if name == "String" and len(series) > FEW_ROWS and (coded := code_arrow_text(series)):
        return Coded(*coded)
    if name == "Categorical" and len(series) > _FEW_STRINGS:
        return _categorical_column(series)
    return Objects(series.to_list(), declared=name == "Categorical")


def _physical_codes(series: Any) -> NDArray[np.intp]:
    physical = series.to_physical()
    if physical.null_count():
        physical = physical.cast(int).fill_null(-1)
    return np.asarray(physical.to_numpy(), np.intp)


def _categorical_column(series: Any) -> Coded:
    # Physical codes index a pool that other columns share, so renumber those that occur.
    codes, first_rows = code_hashes(_physical_codes(series))
    return Coded(codes, series.gather(first_rows).to_list(), declared=True)
