"""What the calibration of a tree and that of a forest share."""

import numpy as np
from numpy.typing import NDArray

from ..._model.distributions import SHARES, middle_share
from ..._parameters.checks import invalid
from ..._support.arrays import Floats
from ..training_set import TrainingSet


def check_targets(data: TrainingSet) -> None:
    if data.y.shape[1] > 1:
        remedy = f"It is for one output, and y has {data.y.shape[1]}. Fit a model for each."
        raise invalid("quantiles", True, remedy)
    if data.exposure is not None:
        remedy = "A rate's spread depends on its exposure, which predictions do not know. Drop one."
        raise invalid("quantiles", True, remedy)


def spaced_rows(
    rows: NDArray[np.intp], weights: Floats | None, n_most: int, random: np.random.RandomState
) -> NDArray[np.intp]:
    """Equally weighted stand-ins for some rows. `weights` is for all rows of the table."""
    if weights is None and len(rows) <= n_most:
        return rows
    so_far = np.arange(1.0, len(rows) + 1) if weights is None else weights[rows].cumsum()
    # One from each equal stretch, since a fixed step could fall in with a period of the rows.
    marks = (np.arange(n_most) + random.random_sample(n_most)) * (so_far[-1] / n_most)
    places: NDArray[np.intp] = so_far[:-1].searchsorted(marks, "right")
    return rows.take(places)


def fit_levels(found: Floats, weights: Floats | None, n_observations: float) -> Floats:
    """For each of `SHARES`, the level below which so much of the held-out rows was `found`."""
    order = found.argsort(kind="stable")
    masses = np.ones(len(found)) if weights is None else weights[order]
    middles = (masses.cumsum() - masses / 2) / masses.sum()
    n = min(n_observations, len(found))
    return np.maximum.accumulate(np.interp(SHARES, middle_share(middles, n), found[order]))
