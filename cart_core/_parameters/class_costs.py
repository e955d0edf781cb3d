"""The parameters that make some classes matter more: class weights, priors and losses."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core._codes import extremes
from .._model.model import Target
from .._support.arrays import Floats
from .._support.text import short_repr
from .._table.targets import MAX_EXPONENT, within_range
from .checks import as_number, invalid

#: Priors may be rounded to two decimals each, as in (0.33, 0.33, 0.33).
_ROUNDING_PER_PRIOR = 0.005
_MAX_ROUNDING = 0.05


def apply_class_weight(
    class_weight: Any,
    target: Target,
    y: NDArray[np.int32],
    weights: Floats | None,
    sizes: Floats | None = None,
) -> Floats | None:
    """Multiply each row's weight by that of its class in every output.

    `sizes` says how many rows each stands for in a table of counts.
    """
    if class_weight is None:
        return weights
    product = np.ones(len(y)) if weights is None else weights
    if sizes is None:
        sizes = (product > 0).astype(np.float64)
    for output, choice in enumerate(_per_output(class_weight, len(target.classes))):
        classes = target.classes[output]
        if isinstance(choice, str):
            counts = np.bincount(y[:, output], sizes, len(classes))
            factors = sizes.sum() / (
                np.count_nonzero(counts) * np.where(counts, counts, sizes.sum())
            )
        else:
            factors = _factors(choice, classes.tolist())
        product = _multiply(product, factors[y[:, output]])
    if not product.any():
        remedy = "It leaves a weight of zero on every row. Give some class a positive weight."
        raise invalid("class_weight", class_weight, remedy)
    return product


def _multiply(weights: Floats, factors: Floats) -> Floats:
    """In the user's units, unless float64 has no room for the product."""
    exponent = sum(math.frexp(extremes(each)[1])[1] for each in (weights, factors))
    if abs(exponent) > MAX_EXPONENT:
        weights, factors = within_range(weights, 0), within_range(factors, 0)
    return weights * factors


def _per_output(class_weight: Any, n_outputs: int) -> list[Any]:
    if isinstance(class_weight, str) and class_weight == "balanced":
        return [class_weight] * n_outputs
    dicts = list(class_weight) if isinstance(class_weight, (list, tuple)) else [class_weight]
    if len(dicts) == n_outputs and all(isinstance(each, Mapping) for each in dicts):
        return dicts
    form = "a dict" if n_outputs == 1 else f"a list of {n_outputs} dicts (one for each output)"
    raise invalid("class_weight", class_weight, f"Use 'balanced', {form} by class, or None.")


def _factors(by_class: Mapping[Any, Any], classes: list[Any]) -> Floats:
    # A spare key is a misspelling only if some class is left without a weight.
    known = set(classes)
    unknown = [label for label in by_class if label not in known]
    if unknown and any(label not in by_class for label in classes):
        remedy = f"y has no class {unknown[0]!r}. Use keys from {short_repr(classes)}."
        raise invalid("class_weight", by_class, remedy)
    factors = np.array([as_number(by_class.get(label, 1)) for label in classes])
    if not (factors >= 0).all():
        raise invalid("class_weight", by_class, "Use finite weights of 0 or more.")
    return factors


def apply_priors(
    value: Any, target: Target, y: NDArray[np.int32], weights: Floats | None
) -> tuple[Floats | None, Floats | None]:
    """The priors, summing to 1, and the weights, with none left on a class of prior 0."""
    if value is None:
        return None, weights
    classes = _only_classes("priors", value, target)
    priors = _numbers(_in_order(value, classes), (len(classes),))
    if priors is None:
        remedy = (
            f"Give a share of 0 or more for each class of {short_repr(classes)}, in that order."
        )
        raise invalid("priors", value, remedy)
    total = sum(priors.tolist())
    if abs(total - 1) > min(_ROUNDING_PER_PRIOR * len(classes), _MAX_ROUNDING):
        raise invalid("priors", value, f"They sum to {total:g}. Give shares that sum to 1.")
    class_totals = np.bincount(y[:, 0], weights, len(classes))
    for label, prior, class_total in zip(classes, priors, class_totals, strict=True):
        if prior and not class_total:
            remedy = f"Every row of class {label!r} has zero weight. Give it a prior of 0."
            raise invalid("priors", value, remedy)
    if not priors.all():
        weights = np.where(priors[y[:, 0]] > 0, 1.0 if weights is None else weights, 0.0)
    return priors / total, weights


def with_loss_matrix(value: Any, target: Target) -> Target:
    if value is None:
        return target
    classes = _only_classes("loss_matrix", value, target)
    loss = read_loss_matrix(value, classes)
    if loss.diagonal().any():
        raise invalid("loss_matrix", value, "A right answer costs nothing: put 0 on the diagonal.")
    if len(classes) == 1:
        return target
    if not (has_loss := loss.any(axis=1)).all():
        label = classes[has_loss.argmin()]
        remedy = f"The row of class {label!r} is all zero. Give some mistake on it a positive loss."
        raise invalid("loss_matrix", value, remedy)
    loss = within_range(loss, MAX_EXPONENT)
    loss.flags.writeable = False
    return Target(target.names, target.classes, loss)


def read_loss_matrix(value: Any, classes: list[Any]) -> Floats:
    """``loss[true][predicted]`` in the order of `classes`."""
    n_classes = len(classes)
    rows = _in_order(value, classes)
    if isinstance(rows, list):
        rows = [_in_order(row, classes) for row in rows]
    loss = _numbers(rows, (n_classes, n_classes))
    if loss is None:
        remedy = (
            f"Give {n_classes} rows (the true class) of {n_classes} finite losses of 0 or more "
            f"(the predicted class), in the order {short_repr(classes)}."
        )
        raise invalid("loss_matrix", value, remedy)
    return loss


def _only_classes(name: str, value: Any, target: Target) -> list[Any]:
    if len(target.classes) > 1:
        remedy = f"y has {len(target.classes)} outputs. Use class_weight, or fit a tree for each."
        raise invalid(name, value, remedy)
    return list(target.classes[0].tolist())


def _in_order(value: Any, classes: list[Any]) -> Any:
    """Entries that are given by class, as a list; anything else as it is."""
    return [value.get(label) for label in classes] if isinstance(value, Mapping) else value


def _numbers(value: Any, shape: tuple[int, ...]) -> Floats | None:
    """A new array of this shape with finite entries of 0 or more, if `value` is one."""
    try:
        array = np.array(value, np.float64, order="C")
    except TypeError, ValueError, OverflowError:
        return None
    is_valid = array.shape == shape and np.isfinite(array).all() and (array >= 0).all()
    return array if is_valid else None
