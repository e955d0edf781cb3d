"""From a fitted model, or from given predictions, to sums and results."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._class_costs import read_loss_matrix
from .._model import Target
from .._parameters import by_label
from .._table import warn_if_reordered
from .._targets import name_outputs
from ..metrics._classes import (
    Classes,
    Labels,
    as_classes,
    both_of_a_pair,
    check_alike,
    extended,
    read_given,
)
from ..metrics._errors import Errors
from ..metrics._inputs import (
    Floats,
    Weights,
    as_numbers,
    read_chunk_weights,
    read_pair,
    read_target,
    read_values,
    read_weights,
)
from ._result import Evaluation
from ._sums import Sums


def evaluate(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Evaluation:
    """Measure a fitted model on a data set, beside the null model. Print the result.

    The null model ignores `X`: it is the root of the tree, with the training mean or class shares.

    Parameters
    ----------
    model : estimator
        A fitted estimator of this package. For any other, use `evaluate_predictions`.
    X : table of shape (n_rows, n_features)
        Any form that `predict` takes. Rows that the model was fitted on flatter it.
    y : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The actual values. A class that training never saw counts as a mistake.
    sample_weight : array-like of shape (n_rows,), optional
        Weights of 0 or more.

    Returns
    -------
    Evaluation
    """
    warn_if_reordered({"X": X, "y": y, "sample_weight": sample_weight})
    return gather(model, X, y, sample_weight).result()


def gather(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Sums:
    """The sums of one chunk of rows, which may be empty or weightless."""
    fitted = _fitted(model)
    probabilities = model.predict_proba(X) if fitted.target.classes else None
    actual, predicted = read_pair(read_target(y, fitted.target), model.predict(X))
    weights = read_chunk_weights(sample_weight, len(actual))
    return Sums.gather(fitted.target, fitted.baseline, actual, predicted, probabilities, weights)


def evaluate_predictions(
    y: Any,
    predicted: Any,
    probabilities: Any = None,
    sample_weight: Any = None,
    *,
    model: Any = None,
    classes: Any = None,
    loss_matrix: Any = None,
) -> Evaluation:
    """Give the result of `evaluate` for predictions from anywhere, such as cross-validated ones.

    Parameters
    ----------
    y, predicted : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The actual and the predicted values. They are classes if `probabilities`, `classes`,
        `loss_matrix` or a classifier is given, or if they are text or booleans.
    probabilities : array-like of shape (n_rows, n_classes), or a list with one for each output
        For two classes, the second's column is enough. Without them there is no AUC, log loss or
        Brier score.
    sample_weight : array-like of shape (n_rows,), optional
        Weights of 0 or more.
    model : estimator, optional
        A fitted estimator of this package, which supplies the classes, the loss matrix and the null
        model. Without one, the null model is the mean or the class shares of `y` itself.
    classes : array-like, or a list with one for each output, optional
        The class of each column of `probabilities`. By default, the sorted labels that occur.
    loss_matrix : array-like of shape (n_classes, n_classes) or dict of dicts, optional
        ``loss_matrix[true][predicted]``, for one output.
    """
    if model is not None:
        if classes is not None or loss_matrix is not None:
            raise ValueError("model supplies the classes and the loss matrix. Give it or them.")
        fitted = _fitted(model)
        target, baseline = fitted.target, fitted.baseline
        actual, predicted = read_pair(read_target(y, target), predicted)
    else:
        actual, names = read_values("y", y)
        actual, predicted = read_pair(actual, predicted)
        relative = read_weights(sample_weight, len(actual))
        target = Target(name_outputs(names, actual.shape[1]))
        is_label = actual.dtype.kind == "b" or isinstance(actual[0, 0], str)
        if is_label or any(given is not None for given in (probabilities, classes, loss_matrix)):
            target = _with_classes(target, actual, predicted, classes, loss_matrix)
        baseline = _own_baseline(target, actual, relative)
    weights = read_chunk_weights(sample_weight, len(actual))
    return Sums.gather(target, baseline, actual, predicted, probabilities, weights).result()


def _fitted(model: Any) -> Any:
    if hasattr(getattr(model, "model_", None), "baseline"):
        return model.model_
    if hasattr(model, "_not_fitted"):
        raise model._not_fitted()
    raise TypeError(
        f"Expected a fitted cart_core estimator, but got a {type(model).__name__}. "
        "For any other model, pass its predictions to cart_core.evaluate_predictions."
    )


def _with_classes(
    target: Target, actual: NDArray[Any], predicted: NDArray[Any], classes: Any, loss_matrix: Any
) -> Target:
    n_outputs = len(target.names)
    if n_outputs > 1 and loss_matrix is not None:
        raise ValueError(f"loss_matrix is for one output, but y has {n_outputs}.")
    if classes is None:
        outputs = [_occurring(a, p) for a, p in zip(actual.T, predicted.T, strict=True)]
    else:
        outputs = [read_given(given) for given in ([classes] if n_outputs == 1 else classes)]
    if len(outputs) != n_outputs:
        raise ValueError(f"y has {n_outputs} outputs. Give a list of classes for each.")
    loss_matrix = by_label(loss_matrix)
    loss = None if loss_matrix is None else read_loss_matrix(loss_matrix, list(outputs[0]))
    return Target(target.names, tuple(np.fromiter(each, object) for each in outputs), loss)


def _occurring(actual: NDArray[Any], predicted: NDArray[Any]) -> Classes:
    labels = Labels.read("y", actual).distinct
    chosen = Labels.read("the prediction", predicted).distinct
    check_alike(labels, chosen)
    return both_of_a_pair(extended((), labels + chosen))


def _own_baseline(target: Target, actual: NDArray[Any], weights: Weights) -> Floats:
    if not target.classes:
        return np.array([Errors.gather(a, 0.0, weights).mean for a in as_numbers("y", actual).T])
    blocks = []
    for column, classes in zip(actual.T, target.classes, strict=True):
        codes = Labels.read("y", column).among(as_classes(classes))
        totals = np.bincount(codes + 1, weights, len(classes) + 1)[1:]
        blocks.append(totals / totals.sum() if totals.any() else totals + 1 / len(totals))
    return np.concatenate(blocks)
