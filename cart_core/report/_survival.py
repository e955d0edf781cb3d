"""What a page shows of a survival model: curves for the script to draw."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._model.forest import Forest
from .._model.model import Model
from .._model.survival import Curve, overall_curve
from .._rules.colours import curve_colour
from .._rules.survival import time_title
from .._support.arrays import Floats
from ._bounds import clip

#: A curve is read at so many even steps, which bounds the page and keeps rows' own times out of it.
_N_STEPS = 200
_MAX_CURVES = 8


def describe_curves(
    fitted: Model | Forest, curves: Mapping[int, Curve], end: float | None = None
) -> dict[str, Any]:
    """The curves by their keys, up to `end` or else the longest training time."""
    assert fitted.target.survival is not None
    end = end or overall_curve(fitted).end
    grid = np.linspace(0, 1, _N_STEPS + 1) * end
    return {
        "title": clip(time_title(fitted.target)),
        "end": end,
        "steps": _N_STEPS,
        "colours": [curve_colour(k) for k in range(_MAX_CURVES)],
        "curves": {key: _corners(curve, grid) for key, curve in curves.items()},
    }


def _corners(curve: Curve, grid: Floats) -> tuple[list[int], list[float]]:
    """The steps at which it falls or ends, and its height from each on."""
    heights = curve.at(grid[: grid.searchsorted(curve.end) + 1]).round(3)
    steps = np.union1d(np.flatnonzero(np.diff(heights, prepend=1)), len(heights) - 1)
    return steps.tolist(), heights[steps].tolist()
