"""Reads and checks exposures: the time, or the number at risk, over which events were counted."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.model import Target
from .._support.arrays import Floats
from .._support.text import count
from .targets import finite_numbers, read_amounts
from .vector import read_vector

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
    if (largest := y.max(initial=0)) > 0 and not _LEAST_COUNT <= largest <= _MOST_COUNT:
        raise ValueError(
            f"With exposure, y is a count, but its largest value is {largest:g}. That must be "
            f"from {_LEAST_COUNT:g} to {_MOST_COUNT:g}. Give it in another unit."
        )
    return is_exposed & has_weight


def check_any_exposed(is_any: bool) -> None:
    if not is_any:
        raise ValueError("exposure is 0 in every row that has weight. Give some row an exposure.")


def name_of_exposure(exposure: Any) -> str:
    """The name of its column, if it has one."""
    names = None if isinstance(exposure, Real) else read_vector(exposure, "exposure")[1]
    return names[0] if names else "exposure"


def require_exposure(target: Target, exposure: Any) -> None:
    """Counts alone would be taken for rates."""
    if target.exposure is not None and exposure is None:
        raise ValueError(
            f"The model was fitted with an exposure, {target.exposure!r}, so it predicts rates. "
            "Give these rows' exposure too, or 1 if each has one unit of it."
        )


def read_judged_exposure(
    target: Target, exposure: Any, y: NDArray[Any], weights: Floats | None
) -> Floats | None:
    """The exposure of rows on which a model is judged, which it has only if its fit had one."""
    require_exposure(target, exposure)
    if exposure is None:
        return None
    if target.exposure is None:
        raise ValueError(
            "exposure is given, but the model was fitted without one, so it may not predict "
            "rates. Fit it with criterion='poisson' and exposure=, or leave exposure out."
        )
    values, counts = read_exposure(exposure, len(y), "y"), finite_numbers("y", y, "Give counts.")
    if counts.min(initial=0) < 0:
        raise ValueError(f"With exposure, y is a count, but it is as low as {counts.min():g}.")
    check_exposed(counts, values, weights)
    return values
