"""The result of an evaluation: figures as attributes, as text and as JSON."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from ..._support.text import amount, columns, count, label, quote
from .._confusion import RATES, Confusion
from .._json import plain
from . import text


class Figures(Mapping[str, float]):
    """Measures by name, which are also attributes."""

    def __init__(self, figures: Mapping[str, float]) -> None:
        self._figures = dict(figures)

    def __getitem__(self, name: str) -> float:
        return self._figures[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures)

    def __len__(self) -> int:
        return len(self._figures)

    def __getattr__(self, name: str) -> float:
        if name not in text.TITLES:
            raise AttributeError(f"There is no attribute or measure {name!r}.")
        if name not in self._figures:
            raise AttributeError(f"This evaluation has no {name}, only {', '.join(self)}.")
        return self._figures[name]

    def __repr__(self) -> str:
        return repr(self._figures)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A model's figures on a data set, beside the baseline's. ``str()`` explains them.

    Attributes
    ----------
    rmse, mae, r2 : float
        For regression.
    deviance, deviance_explained, actual_over_expected : float
        For rates, in place of those: the mean Poisson deviance of a row's count, the share of the
        baseline's that is gone, and all the events over all that were expected.
    totals : dict or None
        For rates, the weighted sums of the "events", the "expected" events and the "exposure".
    accuracy, precision, recall, f1, auc, ks, average_precision, log_loss, brier : float
        For classification, as in `cart_core.metrics`.
    expected_cost : float
        If there is a loss matrix.
    concordance_index, integrated_brier_score : float
        For survival, which also has `n_events` (or their weight), and the `times` of the Brier
        score: 30, from the 10th to the 90th percentile of these rows' times.
    figures, null : mapping
        All of those by name, for the model and for the baseline: ``result.null.rmse``.
    null_prediction
        What the baseline always predicts: the best constant for these rows. For survival, the
        median of their Kaplan-Meier curve.
    positive
        The class that precision, recall, F1 and AUC are of; None if they are means over all.
    classes, unseen : tuple
        The model's classes followed by any that it never saw; and the latter alone.
    confusion : ndarray or None
        ``confusion[actual][predicted]``, in the order of `classes`.
    outputs : tuple of Evaluation
        One for each output, if there are several. The figures are then their means, except that
        accuracy needs all of a row's outputs right.
    """

    target: str
    n_rows: int
    weight: float
    figures: Figures
    null: Figures
    null_prediction: Any = None
    classes: tuple[Any, ...] = ()
    unseen: tuple[Any, ...] = ()
    confusion: NDArray[Any] | None = None
    outputs: tuple["Evaluation", ...] = ()
    #: Where `positive` is in `classes`. Of two classes, None means the second.
    positive_index: int | None = None
    is_weighted: bool = False
    n_events: float | None = None
    times: NDArray[Any] | None = None
    totals: dict[str, float] | None = None

    def __getattr__(self, name: str) -> float:
        if name not in text.TITLES:
            raise AttributeError(f"An evaluation has no attribute {name!r}.")
        figure: float = getattr(self.figures, name)
        return figure

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.figures]

    @property
    def positive(self) -> Any:
        """The class that precision, recall, F1 and AUC are of; None if they are means over all."""
        if self.positive_index is not None:
            return self.classes[self.positive_index]
        return self.classes[1] if len(self.classes) - len(self.unseen) == 2 else None

    @property
    def per_class(self) -> dict[str, NDArray[Any]]:
        """Each class's "precision", "recall", "f1" and "support", in the order of `classes`."""
        if self.confusion is None:
            return {}
        confusion = Confusion(self.classes, self.confusion)
        return {**{name: confusion.rates(name) for name in RATES}, "support": self.confusion.sum(1)}

    @property
    def sentences(self) -> dict[str, str]:
        """What each figure means, in plain words."""
        if self.outputs:
            return {name: text.over_outputs(name, self.is_weighted) for name in self.figures}
        positive = None if self.positive is None else label(self.positive)
        sentences = {
            name: text.sentence(name, value, positive, self.is_weighted)
            for name, value in self.figures.items()
        }
        if self.positive_index is not None and self.confusion is not None:
            # A rate with nothing to divide by is 0, which is not a share of anything.
            if not self.confusion[:, self.positive_index].any():
                sentences["precision"] = f"Never predicts {positive}."
            if not self.confusion[self.positive_index].any():
                sentences["recall"] = f"There are no rows of class {positive} to find."
        return sentences

    @property
    def scope(self) -> str:
        """The rows that were scored, in words."""
        rows = count(self.n_rows, "row")
        is_weighted = self.is_weighted or self.weight != self.n_rows
        rows += f" of total weight {amount(self.weight)}" if is_weighted else ""
        if self.n_events is None:
            return rows
        if is_weighted:
            return f"{rows}, with events of weight {amount(self.n_events)}"
        return f"{rows}, with {count(int(self.n_events), 'event')}"

    @property
    def notes(self) -> list[str]:
        """What a reader needs to know besides: the baseline, and any unseen classes."""
        if self.outputs:
            return []
        if self.times is not None:
            return text.survival_notes(self.null_prediction, self.times)
        if self.totals is not None:
            return text.rate_notes(self.null_prediction, **self.totals)
        notes = [text.null_note(self.null_prediction, bool(self.classes), "brier" in self.figures)]
        return [*notes, text.unseen_note(self.unseen)] if self.unseen else notes

    def table(self) -> list[tuple[str, str, str, str]]:
        """For each figure, as text: its title, the model's, the baseline's, and its meaning."""
        model, null, figure = self.figures, self.null, text.figure
        return [
            (text.TITLES[name], figure(name, model[name]), figure(name, null[name]), sentence)
            for name, sentence in self.sentences.items()
        ]

    def to_dict(self) -> dict[str, Any]:
        """The result in JSON's types. A figure that is undefined or infinite is None."""
        result: dict[str, Any] = {
            "target": self.target,
            "n_rows": self.n_rows,
            "weight": self.weight,
        }
        result |= {**self.figures, "null": self.null}
        if self.outputs:
            result["outputs"] = [output.to_dict() for output in self.outputs]
        else:
            result["null_prediction"] = self.null_prediction
        if self.times is not None:
            result |= {"n_events": self.n_events, "times": self.times}
        if self.totals is not None:
            result["totals"] = self.totals
        if self.classes:
            names = ("classes", "unseen", "positive", "confusion", "per_class")
            result |= {name: getattr(self, name) for name in names}
        return {name: plain(value) for name, value in result.items()}

    def __repr__(self) -> str:
        name = f"{len(self.outputs)} outputs" if self.outputs else quote(self.target)
        title = f"Predicting {name} on {self.scope}"
        rows = [("", "Model", "Baseline", ""), *self.table()]
        parts = ["\n".join([title, *columns(rows, "<>><"), *self.notes])]
        if self.confusion is not None:
            parts.append(
                text.confusion(self.classes, self.confusion, self.per_class, self.is_weighted)
            )
        return "\n\n".join([*parts, *map(repr, self.outputs)])
