"""Reads what a fit is to predict, and how much each row counts."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._model.model import RELATIVE_RISK, Model, SurvivalColumns, Target
from .._parameters.checks import check_criterion
from .._parameters.class_costs import apply_class_weight, apply_priors, with_loss_matrix
from .._parameters.criteria import Summary
from .._support.text import count, short_repr
from .._table.exposure import (
    check_any_exposed,
    check_exposed,
    name_of_exposure,
    read_exposure,
    require_exposure,
)
from .._table.survival import (
    check_events,
    check_unit,
    read_survival,
    refuse_structured,
    warn_if_survival,
)
from .._table.targets import order_of_outputs, read_classes, read_numbers, read_weights
from ..metrics._classes import as_classes, positions


class Responses(NamedTuple):
    """The target and the weights of the rows that have any weight, and any exposure."""

    target: Target
    y: NDArray[Any]
    #: As the user gave them, and with the classes' weights multiplied in.
    given_weights: NDArray[np.float64] | None
    weights: NDArray[np.float64] | None
    priors: NDArray[np.float64] | None
    #: Which rows of the user's table these are; None if they are all of them.
    kept: NDArray[np.intp] | None
    exposure: NDArray[np.float64] | None


def read_responses(
    parameters: Mapping[str, Any],
    y: Any,
    sample_weight: Any,
    n_rows: int,
    *,
    classifies: bool,
    like: Model | None = None,
    exposure: Any = None,
) -> Responses:
    criterion = check_criterion(parameters["criterion"], "classes" if classifies else "values")
    refuse_structured(y)
    target, values = read_classes(y, n_rows) if classifies else read_numbers(y, n_rows)
    outputs: NDArray[Any] = values
    if not classifies:
        warn_if_survival(target.names, outputs)
    if like is not None:
        require_exposure(like.target, exposure)
        outputs = _as_known(like.target, target, outputs)
        target = Target(like.target.names, like.target.classes)
    given = weights = read_weights(sample_weight, n_rows)
    priors = kept = None
    if classifies:
        weights = apply_class_weight(parameters.get("class_weight"), target, outputs, weights)
        priors, weights = apply_priors(parameters.get("priors"), target, outputs, weights)
        target = with_loss_matrix(parameters.get("loss_matrix"), target)
    presence: NDArray[Any] | None = weights
    if exposure is not None:
        if criterion.summary != Summary.RATES:
            raise ValueError(
                "exposure needs a regressor with criterion='poisson', but criterion is "
                f"{parameters['criterion']!r}. To weigh the rows, give sample_weight instead."
            )
        name = (like and like.target.exposure) or name_of_exposure(exposure)
        target = dataclasses.replace(target, exposure=name)
        exposure = read_exposure(exposure, n_rows)
        presence = check_exposed(outputs, exposure, weights)
        check_any_exposed(bool(presence.any()))
    if presence is not None and not presence.all():
        kept = presence.nonzero()[0]
        outputs = outputs[kept]
        weights, given, exposure = (
            None if column is None else column[kept] for column in (weights, given, exposure)
        )
    if criterion.check is not None:
        criterion.check(outputs)
    return Responses(target, outputs, given, weights, priors, kept, exposure)


def read_times_and_events(y: Any, sample_weight: Any, n_rows: int, like: Model | None) -> Responses:
    """The events are the counts, and the times stand in for the exposures."""
    times, events, names, in_days = read_survival(y, n_rows)
    target = Target((RELATIVE_RISK,), survival=SurvivalColumns(*names, in_days))
    if like is not None and like.target.survival is not None:
        target = like.target
        check_unit("y", in_days, like.target.survival.in_days)
    weights, kept = read_weights(sample_weight, n_rows), None
    if weights is not None and not weights.all():
        kept = weights.nonzero()[0]
        times, events, weights = times[kept], events[kept], weights[kept]
    check_events(times, events)
    counts = events[:, None].astype(np.float64)
    return Responses(target, counts, weights, weights, None, kept, times)


def _as_known(known: Target, found: Target, y: NDArray[Any]) -> NDArray[Any]:
    """Targets in a model's terms. The rows may lack some of its classes."""
    if len(found.names) != len(known.names):
        raise ValueError(
            f"y has {count(len(found.names), 'output')}, but the model has {len(known.names)}."
        )
    all_labels = found.classes
    if order := order_of_outputs(found.names, known.names):
        y = y.take(order, axis=1)
        all_labels = all_labels and tuple(all_labels[output] for output in order)
    for output, (labels, classes) in enumerate(zip(all_labels, known.classes, strict=True)):
        places = positions(as_classes(labels), as_classes(classes))
        if places.min() < 0:
            raise ValueError(
                f"y holds {short_repr(as_classes(labels)[places.argmin()])}, which is not among "
                f"the model's classes, {short_repr(classes.tolist())}. Drop such rows, or refit."
            )
        y[:, output] = places.take(y[:, output])
    return y
