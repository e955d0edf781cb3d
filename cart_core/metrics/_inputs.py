"""Read actual values, predictions and weights, and check that they belong together."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.model import Target
from .._support.arrays import Floats
from .._table import read_vector, warn_if_reordered
from .._table.survival import Survival, check_unit, read_survival
from .._table.targets import (
    check_complete,
    finite_numbers,
    order_of_outputs,
    read_raw_weights,
    within_range,
)

Weights = Floats | None

_NOT_FOR_SURVIVAL = (
    " If y is a time and an event, a censored row has no known value to set a prediction beside: "
    "use concordance_index, integrated_brier_score or plot.survival."
)


def read_values(
    what: str, values: Any, *, allows_gaps: bool = False
) -> tuple[NDArray[Any], tuple[str, ...] | None]:
    """Rows × columns, by default with no gaps, and the columns' names if they have any."""
    array, names = read_vector(values, what)
    array = array[:, None] if array.ndim == 1 else array
    if not array.shape[1]:
        raise ValueError(f"{what} has shape {array.shape}. Give at least one column.")
    if not allows_gaps:
        check_complete(what, array)
    return array, names


def read_beside(what: str, values: Any, n_rows: int) -> NDArray[Any]:
    """Rows × columns, with a row for each row of y."""
    array, _ = read_values(what, values)
    if len(array) != n_rows:
        raise ValueError(
            f"y has {n_rows:,} row(s), but {what} has {len(array):,}. Give one for each row of y."
        )
    return array


def read_target(y: Any, target: Target, *, allows_gaps: bool = False) -> NDArray[Any]:
    """`y` as rows × the model's outputs, matched by name if it has the model's names."""
    actual, names = read_values("y", y, allows_gaps=allows_gaps)
    if actual.shape[1] != len(target.names):
        raise ValueError(
            f"y has {actual.shape[1]} column(s), but the model predicts {len(target.names)}. "
            "Give the outputs that it was fitted on."
        )
    order = order_of_outputs(names, target.names)
    return actual if order is None else actual[:, order]


def read_times_of(y: Any, target: Target, n_rows: int) -> Survival:
    """`y` for a survival model."""
    assert target.survival is not None
    actual = read_survival(y, n_rows)
    check_unit("The time in y", actual.in_days, target.survival.in_days)
    return actual


def read_pair(y: Any, predicted: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """Actual and predicted values, both rows × outputs."""
    actual, _ = read_values("y", y)
    warn_if_reordered({"y": y, "the prediction": predicted})
    predicted = read_beside("the prediction", predicted, len(actual))
    if predicted.shape != actual.shape:
        raise ValueError(
            f"y has {actual.shape[1]} column(s), but the prediction has {predicted.shape[1]}. "
            "Give a column for each output of the model."
            + _NOT_FOR_SURVIVAL
            * ((actual.shape[1], predicted.shape[1]) == (2, 1))
        )
    return actual, predicted


def as_numbers(what: str, values: NDArray[Any]) -> Floats:
    return finite_numbers(what, values, "This measure needs numbers.")


def only_column(values: NDArray[Any]) -> NDArray[Any]:
    if values.shape[1] != 1:
        raise ValueError(f"y has {values.shape[1]} columns. Measure one output at a time.")
    return values[:, 0]


def read_chunk_weights(sample_weight: Any, n_rows: int) -> Weights:
    """Weights in the caller's unit, so that chunks add up. There may be none above zero."""
    if sample_weight is None:
        return None
    weights = read_raw_weights(sample_weight, n_rows, "y")
    with np.errstate(over="ignore"):
        if math.isinf(weights.sum()):
            raise ValueError("The sum of sample_weight is too large for float64. Rescale it.")
    return weights


def read_relative_weights(sample_weight: Any, n_rows: int) -> Weights:
    """The weights of a whole data set, for a measure that does not depend on their unit."""
    check_measurable(n_rows, True)
    if sample_weight is None:
        return None
    weights = read_raw_weights(sample_weight, n_rows, "y")
    check_measurable(n_rows, bool(weights.any()))
    return within_range(weights)


def check_measurable(n_rows: int, has_weight: bool) -> None:
    if not n_rows:
        raise ValueError("There are no rows to score. Give at least one.")
    if not has_weight:
        raise ValueError("sample_weight is zero in every row. Give some row a positive weight.")


def total_weight(weights: Weights, n_rows: int) -> float:
    return float(n_rows if weights is None else weights.sum())


def average(values: NDArray[Any], weights: Weights) -> float:
    """The weighted mean of moderate values; 0 if they have no weight."""
    if not total_weight(weights, len(values)):
        return 0.0
    return float(np.average(values, weights=None if weights is None else within_range(weights)))


def shares(first: float, second: float) -> tuple[float, float]:
    """The parts that two chunks of these weights have in their union."""
    total = first + second
    return (first / total, second / total) if total else (1.0, 0.0)
