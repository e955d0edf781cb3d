"""What is gathered from a chunk of rows, how two chunks merge, and the figures that follow."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._support.arrays import Floats
from ..._table.exposure import check_any_exposed
from .._classes import Classes, Labels
from .._confusion import RATES, Confusion, share_right
from .._errors import Errors, over_outputs
from .._inputs import Weights, as_numbers, check_measurable, shares, total_weight
from .._probabilities import completed, mean_brier, mean_log_loss
from .._ranking import MEASURES, Ranking, mean_measure, rank_classes
from .._rates import Deviances
from .._scored import check_columns, read_scores
from .._threshold import Threshold, choose_threshold
from .null import Actuals, best_shares
from .result import Evaluation, Figures
from .terms import Terms


@dataclass(frozen=True, eq=False)
class _ClassSums:
    """One output's sums, for the model or for the null model."""

    #: The model's own classes; the confusion may have more.
    classes: Classes
    confusion: Confusion
    #: Means over the rows: the accuracy and, given probabilities, their losses.
    means: dict[str, float]
    #: By the position of the class; empty without probabilities.
    rankings: dict[int, Ranking]

    @classmethod
    def gather(
        cls,
        classes: Classes,
        ranked: Sequence[int],
        actual: Labels,
        chosen: Labels,
        scores: Floats | None,
        weights: Weights,
    ) -> "_ClassSums":
        confusion = Confusion.gather(actual, chosen, weights, classes)
        means = {"accuracy": share_right([(actual, chosen)], weights)}
        if scores is None:
            return cls(classes, confusion, means, {})
        codes = actual.among(classes)
        means["log_loss"] = mean_log_loss(codes, scores, weights)
        means["brier"] = mean_brier(codes, scores, weights)
        rankings = zip(ranked, rank_classes(codes, scores, weights, ranked), strict=True)
        return cls(classes, confusion, means, dict(rankings))

    @property
    def totals(self) -> Floats:
        """The weight of the rows of each of the model's classes."""
        return np.asarray(self.confusion.counts.sum(axis=1, dtype=float)[: len(self.classes)])

    def merge(self, other: "_ClassSums") -> "_ClassSums":
        weights = float(self.confusion.counts.sum()), float(other.confusion.counts.sum())
        return _ClassSums(
            self.classes,
            self.confusion.merge(other.confusion, self.classes),
            {name: _blend(mean, other.means[name], *weights) for name, mean in self.means.items()},
            {k: ranking.merge(other.rankings[k]) for k, ranking in self.rankings.items()},
        )

    def of_null(self, choice: int, constant: Floats) -> "_ClassSums":
        """The sums of a constant prediction, to which all the rows of a class are alike."""
        labels = self.confusion.classes
        actual = Labels(labels, np.arange(len(labels)))
        chosen = Labels(self.classes, np.full(len(labels), choice))
        scores = np.broadcast_to(constant, (len(labels), len(constant))) if self.rankings else None
        totals = self.confusion.counts.sum(axis=1, dtype=float)
        return self.gather(self.classes, list(self.rankings), actual, chosen, scores, totals)

    def figures(self, loss: Floats | None, positive: int | None) -> Figures:
        confusion, figures = self.confusion, {"accuracy": self.means["accuracy"]}
        for name in RATES:
            rates = confusion.rates(name)
            figures[name] = confusion.macro(name) if positive is None else float(rates[positive])
        if self.rankings:
            rankings = [each for k, each in self.rankings.items() if positive in (None, k)]
            figures |= {name: mean_measure(name, rankings) for name in MEASURES}
        figures.update(self.means)
        if loss is not None:
            figures["expected_cost"] = confusion.cost(loss)
        return Figures(figures)


@dataclass(frozen=True, eq=False)
class Sums:
    """All that an evaluation needs of some rows. It pickles, and merges in any order.

    Once `condensed`, it grows only with the number of distinct probabilities (for a tree, at most
    one a leaf) and, for several outputs, of combinations of classes.
    """

    terms: Terms
    n_rows: int
    weight: float
    is_weighted: bool
    #: For the null model: each output of a regression, or several outputs of classes together.
    actuals: tuple[Actuals, ...] = ()
    errors: tuple[Errors, ...] = ()
    class_sums: tuple[_ClassSums, ...] = ()
    #: For several outputs of classes: the share of rows with all of them right.
    all_right: float = 0.0
    #: For rates, in place of `actuals` and `errors`.
    deviances: tuple[Deviances, ...] = ()

    @classmethod
    def gather(
        cls,
        terms: Terms,
        actual: NDArray[Any],
        predicted: NDArray[Any],
        probabilities: Any,
        weights: Weights,
        exposure: Floats | None = None,
    ) -> "Sums":
        """`actual` and `predicted` are rows × outputs, with no gaps."""
        n_rows, classes = len(actual), terms.classes
        common = terms, n_rows, total_weight(weights, n_rows), weights is not None
        if not classes:
            numbers = as_numbers("y", actual).T, as_numbers("the prediction", predicted).T
            if exposure is not None:
                pairs = zip(*numbers, strict=True)
                deviances = tuple(Deviances.gather(*pair, exposure, weights) for pair in pairs)
                return cls(*common, deviances=deviances)
            errors = tuple(Errors.gather(a, p, weights) for a, p in zip(*numbers, strict=True))
            return cls(*common, tuple(Actuals(a, weights) for a in numbers[0]), errors)

        labels = [Labels.read("y", column) for column in actual.T]
        chosen = [Labels.read("the prediction", column) for column in predicted.T]
        scores = _read_probabilities(probabilities, terms, n_rows)
        outputs = zip(classes, terms.candidates, labels, chosen, scores, strict=True)
        sums = tuple(_ClassSums.gather(*output, weights) for output in outputs)
        if len(sums) == 1:
            return cls(*common, class_sums=sums)
        codes = np.stack([y.among(known) for y, known in zip(labels, classes, strict=True)], axis=1)
        all_right = share_right(list(zip(labels, chosen, strict=True)), weights)
        return cls(*common, (Actuals(codes, weights),), class_sums=sums, all_right=all_right)

    def condensed(self) -> "Sums":
        return dataclasses.replace(self, actuals=tuple(each.condensed() for each in self.actuals))

    def merge(self, other: "Sums") -> "Sums":
        """The sums of both chunks' rows."""
        if not self.terms.agree_with(other.terms):
            raise ValueError("These sums come from different models, and cannot be merged.")
        return Sums(
            self.terms,
            self.n_rows + other.n_rows,
            self.weight + other.weight,
            self.is_weighted or other.is_weighted,
            tuple(a.merge(b) for a, b in zip(self.actuals, other.actuals, strict=True)),
            tuple(a.merge(b) for a, b in zip(self.errors, other.errors, strict=True)),
            tuple(a.merge(b) for a, b in zip(self.class_sums, other.class_sums, strict=True)),
            _blend(self.all_right, other.all_right, self.weight, other.weight),
            tuple(a.merge(b) for a, b in zip(self.deviances, other.deviances, strict=True)),
        )

    def result(self) -> Evaluation:
        """The figures of all the rows gathered."""
        check_measurable(self.n_rows, self.weight > 0)
        names = self.terms.target.names
        of_output = self._classification if self.class_sums else self._regression
        of_output = self._rates if self.deviances else of_output
        results = [of_output(output) for output in range(len(names))]
        if len(results) == 1:
            return results[0]
        sides = [each.figures for each in results], [each.null for each in results]
        model, null = (
            {name: over_outputs([f[name] for f in side]) for name in side[0]} for side in sides
        )
        if self.class_sums:
            model["accuracy"] = self.all_right
            null["accuracy"] = self.actuals[0].share_equal_to(self._null_choices)
        return self._result(", ".join(names), Figures(model), Figures(null), outputs=tuple(results))

    def threshold(self, false_positive_cost: float, false_negative_cost: float) -> Threshold:
        """The cheapest for the class of interest, which the only output must have."""
        (sums,) = self.class_sums
        position = self.terms.positive_of(0, sums.totals)
        assert position is not None
        costs = false_positive_cost, false_negative_cost
        return choose_threshold(sums.rankings[position], sums.classes[position], *costs)

    def _result(self, name: str, model: Figures, null: Figures, **rest: Any) -> Evaluation:
        return Evaluation(
            name, self.n_rows, self.weight, model, null, is_weighted=self.is_weighted, **rest
        )

    def _regression(self, output: int) -> Evaluation:
        errors = self.errors[output]
        constant, its_errors = self.actuals[output].constant(errors, self.terms.fits_medians)
        model, null = (
            Figures({"rmse": e.rmse, "mae": e.mae, "r2": e.r2}) for e in (errors, its_errors)
        )
        return self._result(self.terms.target.names[output], model, null, null_prediction=constant)

    def _rates(self, output: int) -> Evaluation:
        sums = self.deviances[output]
        check_any_exposed(sums.exposure > 0)
        model, null = (Figures(each.figures()) for each in (sums, sums.of_null()))
        name = self.terms.target.names[output]
        return self._result(name, model, null, null_prediction=sums.rate, totals=sums.totals())

    @cached_property
    def _null_choices(self) -> list[int]:
        """For each output, the class that is cheapest to predict for every row."""
        constants = np.concatenate([best_shares(sums.totals) for sums in self.class_sums])
        return list(self.terms.target.labels(constants[None])[0].tolist())

    def _classification(self, output: int) -> Evaluation:
        sums, target = self.class_sums[output], self.terms.target
        positive, choice = self.terms.positive_of(output, sums.totals), self._null_choices[output]
        return self._result(
            target.names[output],
            sums.figures(target.loss_matrix, positive),
            sums.of_null(choice, best_shares(sums.totals)).figures(target.loss_matrix, positive),
            null_prediction=sums.classes[choice],
            classes=sums.confusion.classes,
            unseen=sums.confusion.classes[len(sums.classes) :],
            confusion=sums.confusion.counts,
            positive_index=positive,
        )


def _blend(first: float, second: float, first_weight: float, second_weight: float) -> float:
    return first + shares(first_weight, second_weight)[1] * (second - first)


def _read_probabilities(given: Any, terms: Terms, n_rows: int) -> list[Floats | None]:
    outputs = terms.classes
    if given is None:
        return [None] * len(outputs)
    blocks = [given] if len(outputs) == 1 else given
    if not isinstance(blocks, list | tuple) or len(blocks) != len(outputs):
        raise ValueError(f"y has {len(outputs)} outputs. Give a list of probabilities for each.")
    probabilities: list[Floats | None] = []
    for block, classes, named in zip(blocks, outputs, terms.named, strict=True):
        scores = read_scores(block, n_rows)
        check_columns(scores, classes)
        probabilities.append(completed(scores, len(classes), named))
    return probabilities
