"""Measures of predicted classes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._parameters.checks import by_label
from .._parameters.class_costs import read_loss_matrix
from .._support.arrays import Floats
from ._classes import Classes, Labels, both_of_a_pair, check_alike, extended, positions, read_given
from ._inputs import (
    Weights,
    average,
    check_measurable,
    only_column,
    read_chunk_weights,
    read_pair,
    read_relative_weights,
)
from ._interest import find_positive

RATES = ("precision", "recall", "f1")
_AVERAGES = ("auto", "macro", "weighted", "micro", None)


@dataclass(frozen=True, eq=False)
class Confusion:
    """The weight of each pair of classes over some rows: ``counts[actual][predicted]``."""

    classes: Classes
    counts: NDArray[Any]

    @classmethod
    def gather(
        cls, actual: Labels, predicted: Labels, weights: Weights, classes: Classes
    ) -> "Confusion":
        """Labels that `classes` lacks are added after them."""
        check_alike(actual.distinct, classes or predicted.distinct)
        classes = extended(classes, actual.distinct + predicted.distinct)
        n = len(classes)
        cells = actual.among(classes) * n + predicted.among(classes)
        return cls(classes, np.bincount(cells, weights, n * n).reshape(n, n))

    def merge(self, other: "Confusion", shared: Classes) -> "Confusion":
        """`shared` are the classes that both were gathered with."""
        classes = extended(shared, self.classes + other.classes)
        counts = np.zeros((len(classes),) * 2, np.result_type(self.counts, other.counts))
        for part in (self, other):
            at = positions(part.classes, classes)
            counts[np.ix_(at, at)] += part.counts
        return Confusion(classes, counts)

    def rates(self, name: str, pooled: bool = False) -> Floats:
        """One of `RATES` for each class, or for all pooled; 0 where there is nothing to divide."""
        right, actual, predicted = self.counts.diagonal(), self.counts.sum(1), self.counts.sum(0)
        whole = {"precision": predicted, "recall": actual, "f1": actual / 2 + predicted / 2}[name]
        if pooled:
            right, whole = right.sum(keepdims=True), whole.sum(keepdims=True)
        rates: Floats = np.divide(right, whole, out=np.zeros(len(whole)), where=whole > 0)
        return rates

    def macro(self, name: str) -> float:
        """The plain mean of a rate over the classes that occur or are predicted."""
        return float(self.rates(name)[self.counts.any(0) | self.counts.any(1)].mean())

    def cost(self, loss: Floats) -> float:
        """The mean loss; NaN if some class is beyond the matrix."""
        n = len(loss)
        if self.counts[n:].any() or self.counts[:, n:].any():
            return math.nan
        return float((self.counts[:n, :n] / self.counts.sum() * loss).sum())


def confusion_matrix(
    y: Any, predicted: Any, sample_weight: Any = None, *, classes: Any = None
) -> NDArray[Any]:
    """Return ``matrix[actual][predicted]``: counts of rows, or sums of their weights.

    `classes` gives the order. By default it is the sorted labels of `y` and `predicted`.
    """
    actual, chosen, known = _read(y, predicted, classes)
    weights = read_chunk_weights(sample_weight, len(actual.codes))
    counts = Confusion.gather(actual, chosen, weights, known).counts
    check_measurable(len(actual.codes), bool(counts.any()))
    return counts


def accuracy(y: Any, predicted: Any, sample_weight: Any = None) -> float:
    """Return the share of rows predicted rightly. With several outputs, all must be right."""
    actual, predicted = read_pair(y, predicted)
    weights = read_relative_weights(sample_weight, len(actual))
    pairs = [
        (Labels.read("y", a), Labels.read("the prediction", p))
        for a, p in zip(actual.T, predicted.T, strict=True)
    ]
    return share_right(pairs, weights)


def share_right(outputs: list[tuple[Labels, Labels]], weights: Weights) -> float:
    """The accuracy, from each output's actual and predicted labels."""
    is_right = np.True_
    for actual, predicted in outputs:
        check_alike(actual.distinct, predicted.distinct)
        is_right = is_right & (actual.among(predicted.distinct) == predicted.codes)
    return average(np.asarray(is_right), weights)


def precision(
    y: Any,
    predicted: Any,
    sample_weight: Any = None,
    *,
    average: str | None = "auto",
    positive: Any = None,
    classes: Any = None,
) -> Any:
    """Return the share of the rows predicted as a class that are of it; 0 if there are none.

    Parameters
    ----------
    average : {"auto", "macro", "weighted", "micro"} or None, default="auto"
        "auto" measures `positive` if it is given or there are two classes, and else is
        "macro": the plain mean over the classes that occur or are predicted. "weighted" weighs
        each class by its rows, and "micro" pools them. None gives an array, by class.
    positive : label, optional
        The class to measure. Of two, it is by default 1, True or yes, else the rarer in `y`.
    classes : array-like, optional
        Every class, in order. By default, the sorted labels of `y` and `predicted`.
    """
    return _rate("precision", _gather(y, predicted, sample_weight, classes), average, positive)


def recall(
    y: Any,
    predicted: Any,
    sample_weight: Any = None,
    *,
    average: str | None = "auto",
    positive: Any = None,
    classes: Any = None,
) -> Any:
    """Return the share of a class's rows that are predicted as it. Options as for `precision`."""
    return _rate("recall", _gather(y, predicted, sample_weight, classes), average, positive)


def f1(
    y: Any,
    predicted: Any,
    sample_weight: Any = None,
    *,
    average: str | None = "auto",
    positive: Any = None,
    classes: Any = None,
) -> Any:
    """Return the harmonic mean of a class's precision and recall. Options as for `precision`."""
    return _rate("f1", _gather(y, predicted, sample_weight, classes), average, positive)


def expected_cost(
    y: Any, predicted: Any, loss_matrix: Any, sample_weight: Any = None, *, classes: Any = None
) -> float:
    """Return the mean of ``loss_matrix[actual][predicted]`` over the rows.

    Give the matrix by class, as a dict of dicts, or in the order of `classes`: by default the
    sorted labels of `y` and `predicted`.
    """
    loss_matrix = by_label(loss_matrix)
    if classes is None and isinstance(loss_matrix, Mapping):
        classes = list(loss_matrix)
    confusion = _gather(y, predicted, sample_weight, classes)
    if classes is None:
        confusion = _paired(confusion)
    return confusion.cost(read_loss_matrix(loss_matrix, list(confusion.classes)))


def _read(y: Any, predicted: Any, classes: Any) -> tuple[Labels, Labels, Classes]:
    columns = read_pair(y, predicted)
    actual = Labels.read("y", only_column(columns[0]))
    chosen = Labels.read("the prediction", only_column(columns[1]))
    check_alike(actual.distinct, chosen.distinct)
    labels = actual.distinct + chosen.distinct
    return actual, chosen, () if classes is None else read_given(classes, labels)


def _gather(y: Any, predicted: Any, sample_weight: Any, classes: Any) -> Confusion:
    actual, chosen, known = _read(y, predicted, classes)
    return Confusion.gather(
        actual, chosen, read_relative_weights(sample_weight, len(actual.codes)), known
    )


def _paired(confusion: Confusion) -> Confusion:
    nothing = Confusion((), np.zeros((0, 0), np.intp))
    return confusion.merge(nothing, both_of_a_pair(confusion.classes))


def _rate(name: str, confusion: Confusion, how: str | None, positive: Any) -> float | Floats:
    if how not in _AVERAGES:
        raise ValueError(f"average={how!r} is unknown. Use one of {_AVERAGES}.")
    if how == "auto" and (positive is not None or len(confusion.classes) <= 2):
        confusion = _paired(confusion)
        position = find_positive(confusion.classes, positive, confusion.counts.sum(1))
        return float(confusion.rates(name)[position])
    if positive is not None:
        raise ValueError(f"positive= picks one class, and average={how!r} takes all. Give one.")
    if how is None:
        return confusion.rates(name)
    if how == "weighted":
        return average(confusion.rates(name), confusion.counts.sum(1, dtype=float))
    return float(confusion.rates(name, pooled=True)[0]) if how == "micro" else confusion.macro(name)
