"""Reads and checks exposures: the time, or the number at risk, over which events were counted."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._support.arrays import Floats
from .._support.text import count
from .targets import read_amounts

#: Within these, no rate or sum of exposures overflows, and none is lost beside the others.
_LEAST, _MOST = 1e-30, 1e30
_LEAST_COUNT, _MOST_COUNT = 1e-200, 1e200


def read_exposure(exposure: Any, n_rows: int, table: str = "X") -> Floats:
    """Finite numbers of 0 or more. May be the caller's own array."""
    values = read_amounts("exposure", exposure, n_rows, table)
    is_extreme = (values > _MOST) | ((values < _LEAST) & (values > 0))
    if is_extreme.any():
        raise ValueError(
            f"exposure holds {values[is_extreme.argmax()]:g}, but it must be 0, or from "
            f"{_LEAST:g} to {_MOST:g}. Give it in another unit."
        )
    return values


def check_exposed(y: NDArray[Any], exposure: Floats, weights: Floats | None) -> NDArray[np.bool_]:
    """Which rows have both exposure and weight. `y` is rows × outputs, of counts."""
    has_weight = np.ones(len(y), bool) if weights is None else weights > 0
    is_exposed = exposure > 0
    impossible = np.flatnonzero(has_weight & ~is_exposed & (y > 0).any(axis=1))
    if len(impossible):
        raise ValueError(
            f"exposure is 0 in {count(len(impossible), 'row')} with events (the first is at "
            f"position {impossible[0]}), so the rate there would be infinite. Correct the "
            "exposure, or drop such rows."
        )
    if (largest := y.max()) > 0 and not _LEAST_COUNT <= largest <= _MOST_COUNT:
        raise ValueError(
            f"With exposure, y is a count, but its largest value is {largest:g}. That must be "
            f"from {_LEAST_COUNT:g} to {_MOST_COUNT:g}. Give it in another unit."
        )
    is_exposed &= has_weight
    if not is_exposed.any():
        raise ValueError("exposure is 0 in every row that has weight. Give some row an exposure.")
    return is_exposed
