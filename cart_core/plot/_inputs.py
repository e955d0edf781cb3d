"""What the charts read from a model: only attributes that any estimator has."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.model import Target
from .._model.unwrap import fitted_of, is_ours
from .._support.arrays import Floats
from .._support.text import short_repr
from .._table.exposure import check_any_exposed, read_judged_exposure
from .._table.targets import factorize, read_outputs
from ..metrics._classes import as_classes, positions
from ..metrics._inputs import Weights
from ..metrics._interest import class_of_interest, training_tallies


def feature_names(model: Any) -> list[str]:
    names = getattr(model, "feature_names_in_", None)
    return [f"x{i}" for i in range(model.n_features_in_)] if names is None else list(names)


def classes_of(model: Any, picture: str, *, reads_y: bool = True) -> list[Any] | None:
    """The classes of a fitted model with one output; None for a regressor."""
    model.n_features_in_  # noqa: B018 (an unfitted model raises its own error here)
    if reads_y and is_ours(model) and fitted_of(model).target.survival is not None:
        raise TypeError(
            f"{picture} sets predictions beside actual values, but a censored time is not known, "
            "and a relative risk is not a time. Use plot.survival, or plot.dependence."
        )
    if getattr(model, "n_outputs_", 1) > 1:
        raise ValueError(f"{picture} draws one output, and this model has {model.n_outputs_}.")
    return list(as_classes(model.classes_)) if hasattr(model, "classes_") else None


def class_positions(classes: list[Any], y: Any, n_rows: int) -> tuple[NDArray[np.intp], str]:
    """Each row's position among the classes, and the target's name."""
    values, name = one_column(*read_outputs(y, n_rows))
    distinct, codes = factorize("y", values)
    labels = as_classes(distinct)
    found = positions(labels, tuple(classes))
    if found.min() < 0:
        raise ValueError(
            f"y holds {short_repr(labels[found.argmin()])}, which is not among the model's "
            f"classes, {short_repr(classes)}."
        )
    return found[codes], name


def interest_of(
    model: Any, classes: list[Any], positive: Any, actual: NDArray[np.intp], weights: Weights = None
) -> int | None:
    """The position of the class of interest: the one that `evaluate` takes for these rows."""
    totals = np.bincount(actual, weights, len(classes))
    return class_of_interest(tuple(classes), positive, training_tallies(model)[0], totals)


def as_rates(
    model: Any, exposure: Any, actual: Floats, weights: Weights = None
) -> tuple[Floats, Weights]:
    """Values as the model predicts them, and their weights times any exposure.

    Another library's model is taken to predict rates if there is an exposure.
    """
    target = Target(("y",), exposure=None if exposure is None else "exposure")
    target = fitted_of(model).target if is_ours(model) else target
    exposure = read_judged_exposure(target, exposure, actual[:, None], weights)
    if exposure is None:
        return actual, weights
    weights = exposure if weights is None else weights * exposure
    check_any_exposed(bool(weights.any()))
    return actual / np.where(exposure > 0, exposure, 1), weights


def refuse_exposure(exposure: Any) -> None:
    if exposure is not None:
        raise ValueError("exposure is for a model of rates, but this one predicts classes.")


def one_column(values: NDArray[Any], names: tuple[str, ...]) -> tuple[NDArray[Any], str]:
    if len(names) > 1:
        raise ValueError(f"y has {len(names)} columns, and a picture shows one. Pass one column.")
    return values[:, 0], names[0]
