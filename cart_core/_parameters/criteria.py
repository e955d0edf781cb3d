"""The table of criteria. Nothing else, in Python or in the core, knows one by its name."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._model.model import TargetKind
from .._table.targets import check_amounts, check_counts


class Summary(IntEnum):
    """What a node predicts. Mirrors src/grow/node/state.pxi."""

    SHARES = 0
    MEANS = 1
    RATES = 2
    #: The only one that does not follow from sums over rows.
    MEDIANS = 3
    #: Means of positive amounts, whose errors count in proportion to them.
    SCALES = 4


class Measure(IntEnum):
    """The form of a split's gain, given the sums on each side. Mirrors src/kernels/screen.h."""

    QUADRATIC = 0
    LOGARITHMIC = 1


class Loss(IntEnum):
    """What a held-out row loses. Mirrors src/common/losses.pxd."""

    SQUARED = 0
    ABSOLUTE = 1
    POISSON = 2
    GAMMA = 3
    BRIER = 4


class Criterion(NamedTuple):
    target: TargetKind
    summary: Summary
    measure: Measure
    loss: Loss
    #: What the measure is multiplied by.
    scale: float = 1.0
    #: The impurity is in the target's unit to this power.
    power: int = 1
    #: Refuses a target for which the criterion is not defined.
    check: Callable[[NDArray[np.float64]], None] | None = None


_ENTROPY = Criterion("classes", Summary.SHARES, Measure.LOGARITHMIC, Loss.BRIER)

CRITERIA = {
    "gini": Criterion("classes", Summary.SHARES, Measure.QUADRATIC, Loss.BRIER),
    "entropy": _ENTROPY,
    "log_loss": _ENTROPY,
    "squared_error": Criterion("values", Summary.MEANS, Measure.QUADRATIC, Loss.SQUARED, power=2),
    "absolute_error": Criterion("values", Summary.MEDIANS, Measure.QUADRATIC, Loss.ABSOLUTE),
    "poisson": Criterion(
        "values", Summary.RATES, Measure.LOGARITHMIC, Loss.POISSON, scale=2.0, check=check_counts
    ),
    "gamma": Criterion(
        "values", Summary.SCALES, Measure.LOGARITHMIC, Loss.GAMMA, 2.0, power=0, check=check_amounts
    ),
}
