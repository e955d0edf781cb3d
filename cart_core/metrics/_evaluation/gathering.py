"""From a fitted model, or from given predictions, to sums and results."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._model.model import Target
from ..._model.unwrap import fitted_of, is_ours
from ..._parameters.checks import by_label
from ..._parameters.class_costs import read_loss_matrix
from ..._table import warn_if_reordered
from ..._table.exposure import name_of_exposure, read_judged_exposure
from ..._table.targets import name_outputs
from .._classes import Classes, Labels, both_of_a_pair, check_alike, extended, read_given
from .._inputs import read_chunk_weights, read_pair, read_relative_weights, read_target, read_values
from .result import Evaluation
from .sums import Sums
from .survival import evaluate_survival
from .terms import Terms


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    exposure: Any = None,
    positive: Any = None,
) -> Evaluation:
    """Measure a fitted model on a data set, beside the baseline. Print the result.

    The baseline ignores `X`: it is the best constant for these rows, as they are weighted here.

    Parameters
    ----------
    model : estimator
        A fitted estimator of this package. For any other, use `evaluate_predictions`.
    X : table of shape (n_rows, n_features)
        Any form that `predict` takes. Rows that the model was fitted on flatter it.
    y : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The actual values. A class that training never saw counts as a mistake. For a survival
        model, the time and the event.
    sample_weight : array-like of shape (n_rows,), optional
        Weights of 0 or more.
    exposure : array-like of shape (n_rows,), optional
        For a model that was fitted with one. `y` is then counts, as it was there.
    positive : label, optional
        The class that precision, recall, F1 and AUC are of. Of two classes, it is by default 1,
        True or yes, else the rarer. Of more, the default is the mean over all of them.

    Returns
    -------
    Evaluation
    """
    warn_if_reordered({"X": X, "y": y, "sample_weight": sample_weight, "exposure": exposure})
    if is_ours(model) and (target := fitted_of(model).target).survival is not None:
        if exposure is not None:
            raise ValueError("A survival model takes no exposure: each row's time is in y.")
        return evaluate_survival(model, target, X, y, sample_weight, positive)
    return _sums(model, X, y, sample_weight, exposure, positive).result()


def gather(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    exposure: Any = None,
    *,
    positive: Any = None,
) -> Sums:
    """The sums of one chunk of rows, which may be empty or weightless."""
    return _sums(model, X, y, sample_weight, exposure, positive).condensed()


def _sums(model: Any, X: Any, y: Any, sample_weight: Any, exposure: Any, positive: Any) -> Sums:
    terms = Terms.of(model, positive)
    probabilities = model.predict_proba(X) if terms.classes else None
    actual, predicted = read_pair(read_target(y, terms.target), model.predict(X))
    weights = read_chunk_weights(sample_weight, len(actual))
    exposure = read_judged_exposure(terms.target, exposure, actual, weights)
    return Sums.gather(terms, actual, predicted, probabilities, weights, exposure)


def evaluate_predictions(
    y: Any,
    predicted: Any,
    probabilities: Any = None,
    sample_weight: Any = None,
    *,
    exposure: Any = None,
    model: Any = None,
    classes: Any = None,
    loss_matrix: Any = None,
    positive: Any = None,
) -> Evaluation:
    """Give the result of `evaluate` for predictions from anywhere, such as cross-validated ones.

    Parameters
    ----------
    y, predicted : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The actual and the predicted values. They are classes if `probabilities`, `classes`,
        `loss_matrix`, `positive` or a classifier is given, or if they are text or booleans.
    probabilities : array-like of shape (n_rows, n_classes), or a list with one for each output
        For two classes, one column is enough: that of `positive` if it is given, else the second
        class's. Without them there is no AUC, KS, average precision, log loss or Brier score.
    sample_weight : array-like of shape (n_rows,), optional
        Weights of 0 or more.
    exposure : array-like of shape (n_rows,), optional
        With it, `y` is counts, and `predicted` is rates for one unit of it.
    model : estimator, optional
        A fitted estimator of this package, which supplies the classes and the loss matrix.
    classes : array-like, or a list with one for each output, optional
        The class of each column of `probabilities`. By default, the sorted labels that occur.
    loss_matrix : array-like of shape (n_classes, n_classes) or dict of dicts, optional
        ``loss_matrix[true][predicted]``, for one output.
    positive : label, optional
        The class of interest, as for `evaluate`.
    """
    if model is not None:
        if classes is not None or loss_matrix is not None:
            raise ValueError("model supplies the classes and the loss matrix. Give it or them.")
        terms = Terms.of(model, positive)
        actual, predicted = read_pair(read_target(y, terms.target), predicted)
    else:
        actual, names = read_values("y", y)
        actual, predicted = read_pair(actual, predicted)
        read_relative_weights(sample_weight, len(actual))  # refuses rows that cannot be measured
        target = Target(name_outputs(names, actual.shape[1]))
        is_label = actual.dtype.kind == "b" or isinstance(actual[0, 0], str)
        of_classes = (probabilities, classes, loss_matrix, positive)
        has_classes = any(given is not None for given in of_classes)
        if exposure is not None and has_classes:
            raise ValueError("exposure is for counts and rates. Give nothing for classes with it.")
        if exposure is not None:
            target = Target(target.names, exposure=name_of_exposure(exposure))
        elif is_label or has_classes:
            target = _with_classes(target, actual, predicted, classes, loss_matrix)
        terms = Terms(target, positive, [None] * len(target.names))
    weights = read_chunk_weights(sample_weight, len(actual))
    warn_if_reordered({"y": y, "exposure": exposure})
    exposure = read_judged_exposure(terms.target, exposure, actual, weights)
    return Sums.gather(terms, actual, predicted, probabilities, weights, exposure).result()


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
