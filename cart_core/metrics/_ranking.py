"""Measures of how well scores put one class above the others."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._support.arrays import Floats
from ._classes import Codes
from ._inputs import Weights
from ._scored import Scored


class RocCurve(NamedTuple):
    """What comes of calling a row positive when its score is at least each threshold."""

    false_positive_rate: Floats
    true_positive_rate: Floats
    #: Descending, from infinity.
    thresholds: Floats


class GainsCurve(NamedTuple):
    """What comes of taking the rows whose score is at least each threshold."""

    #: Their share of all the rows, and of the rows of the class; by weight, if there is any.
    share: Floats
    captured: Floats
    #: Descending, from infinity.
    thresholds: Floats


@dataclass(frozen=True, eq=False)
class Ranking:
    """The weight of a class's rows, and of all others, at each distinct score, ascending."""

    scores: Floats
    positive: NDArray[Any]
    negative: NDArray[Any]

    @classmethod
    def gather(cls, is_positive: NDArray[np.bool_], scores: Floats, weights: Weights) -> "Ranking":
        if weights is not None:
            kept = slice(None) if weights.all() else weights > 0
            weights, is_positive = weights[kept], is_positive[kept]
            return cls._pooled(scores[kept], weights * is_positive, weights * ~is_positive)
        # Sorting values is many times quicker than sorting positions.
        distinct, counts = np.unique(scores, return_counts=True)
        at_most = np.sort(scores[is_positive]).searchsorted(distinct, "right")
        positive = np.diff(at_most, prepend=0)
        return cls(distinct, positive, counts - positive)

    @classmethod
    def of_amounts(cls, amounts: Floats, scores: Floats, weights: Floats) -> "Ranking":
        """For regression: `positive` is each score's total amount, and `negative` its weight."""
        kept = weights > 0
        return cls._pooled(scores[kept], (weights * amounts)[kept], weights[kept])

    @classmethod
    def _pooled(cls, scores: Floats, positive: NDArray[Any], negative: NDArray[Any]) -> "Ranking":
        distinct, at = np.unique(scores, return_inverse=True)
        return cls(distinct, np.bincount(at, positive), np.bincount(at, negative))

    def merge(self, other: "Ranking") -> "Ranking":
        return self._pooled(
            np.concatenate([self.scores, other.scores]),
            np.concatenate([self.positive, other.positive]),
            np.concatenate([self.negative, other.negative]),
        )

    @property
    def has_both(self) -> bool:
        return bool(self.positive.any() and self.negative.any())

    def from_the_top(self) -> tuple[Floats, Floats, Floats]:
        """The weight of the others and of the class at or above each threshold, and those."""
        false, true = (
            np.append(0.0, side[::-1].cumsum()) for side in (self.negative, self.positive)
        )
        return false, true, np.append(np.inf, self.scores[::-1])

    def curve(self) -> RocCurve:
        false, true, thresholds = self.from_the_top()
        return RocCurve(false / false[-1], true / true[-1], thresholds)

    def gains(self) -> GainsCurve:
        false, true, thresholds = self.from_the_top()
        return GainsCurve((false + true) / (false[-1] + true[-1]), true / true[-1], thresholds)

    def area(self) -> float:
        false, true, _ = self.curve()
        return min(1.0, float((np.diff(false) * (true[1:] + true[:-1])).sum() / 2))

    def ks(self) -> float:
        false, true, _ = self.curve()
        return float(np.abs(true - false).max())

    def average_precision(self) -> float:
        false, true, _ = self.from_the_top()
        precision = true[1:] / (false + true)[1:]
        return min(1.0, float((self.positive[::-1] / true[-1] * precision).sum()))


#: The figures that follow from a ranking, by their names in an evaluation.
MEASURES: dict[str, Callable[[Ranking], float]] = {
    "auc": Ranking.area,
    "ks": Ranking.ks,
    "average_precision": Ranking.average_precision,
}


def rank_classes(
    codes: Codes, scores: Floats, weights: Weights, ranked: Iterable[int]
) -> tuple[Ranking, ...]:
    """Each of the `ranked` classes against the rest."""
    return tuple(Ranking.gather(codes == k, scores[:, k], weights) for k in ranked)


def mean_measure(name: str, rankings: Iterable[Ranking]) -> float:
    """The mean over the classes that have such a figure; NaN if none has."""
    figures = [MEASURES[name](ranking) for ranking in rankings if ranking.has_both]
    return math.fsum(figures) / len(figures) if figures else math.nan


def auc(
    y: Any,
    probabilities: Any,
    sample_weight: Any = None,
    *,
    classes: Any = None,
    positive: Any = None,
) -> float:
    """Return the area under the ROC curve; NaN if `y` holds only one class.

    It is the chance that a row of the class scores above a row of another, with a tie as half. For
    three or more classes it is the plain mean, over those in `y`, of each against the rest.

    Parameters
    ----------
    probabilities : array-like of shape (n_rows, n_classes) or (n_rows,)
        A column for each class or, for two classes, the column of `positive` alone. Only their
        order matters here, so any finite scores will do.
    classes : array-like, optional
        The class of each column. By default, the sorted labels of `y`.
    positive : label, optional
        The class to measure against the rest. Of two, it is by default 1, True or yes, else the
        rarer in `y`; but a single column is the second class's.
    """
    return _measure("auc", Scored.read(y, probabilities, sample_weight, classes, positive))


def ks(
    y: Any,
    probabilities: Any,
    sample_weight: Any = None,
    *,
    classes: Any = None,
    positive: Any = None,
) -> float:
    """Return the Kolmogorov–Smirnov statistic, from 0 to 1; NaN if `y` holds only one class.

    It is the widest gap, at any threshold, between the share of the class's rows that score above
    it and the share of the others that do. The arguments are as for `auc`.
    """
    return _measure("ks", Scored.read(y, probabilities, sample_weight, classes, positive))


def average_precision(
    y: Any,
    probabilities: Any,
    sample_weight: Any = None,
    *,
    classes: Any = None,
    positive: Any = None,
) -> float:
    """Return the precision at each of the class's rows' scores, averaged over those rows.

    Scores that know nothing give the class's share of the rows. It is NaN if `y` holds only one
    class. The arguments are as for `auc`.
    """
    return _measure(
        "average_precision", Scored.read(y, probabilities, sample_weight, classes, positive)
    )


def roc_curve(
    y: Any,
    probabilities: Any,
    sample_weight: Any = None,
    *,
    classes: Any = None,
    positive: Any = None,
) -> RocCurve:
    """Return one class's ROC curve: the origin, then a point for each distinct score.

    The arguments are as for `auc`. With three or more classes, `positive` is needed.
    """
    rows = Scored.read(y, probabilities, sample_weight, classes, positive)
    return of_both_kinds(Ranking.gather(*rows.of_positive(), rows.weights), "A ROC curve").curve()


def gains_curve(
    y: Any,
    probabilities: Any,
    sample_weight: Any = None,
    *,
    classes: Any = None,
    positive: Any = None,
) -> GainsCurve:
    """Return one class's cumulative gains. Points and arguments are as for `roc_curve`."""
    rows = Scored.read(y, probabilities, sample_weight, classes, positive)
    return of_both_kinds(Ranking.gather(*rows.of_positive(), rows.weights), "A gains curve").gains()


def _measure(name: str, rows: Scored) -> float:
    if rows.positive is None:
        every = range(len(rows.classes))
        return mean_measure(name, rank_classes(rows.codes, rows.scores, rows.weights, every))
    return mean_measure(name, [Ranking.gather(*rows.of_positive(), rows.weights)])


def of_both_kinds(ranking: Ranking, wanted: str) -> Ranking:
    if not ranking.has_both:
        found = "only" if ranking.positive.any() else "no"
        raise ValueError(f"y has {found} rows of the positive class. {wanted} needs both kinds.")
    return ranking
