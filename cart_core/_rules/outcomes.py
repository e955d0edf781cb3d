"""What a tree's nodes predict, in words and as values."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.model import Model
from .._parameters.quantiles import COVERAGE, check_coverage
from .._support.text import amount, count, label, percent, quote
from .survival import NodeSurvival

_MAX_SHARES, _MAX_RIVALS = 6, 3
#: A teacher's class shares over all rows stay this near the observed ones, unless it has priors.
_TEACHER_DRIFT = 0.05
_DIGITS = 6


def _as_literal(value: float, digits: int) -> str:
    return repr(float(f"{value:.{digits}g}")).removesuffix(".0")


class Outcomes:
    """What the nodes of one model predict, in words and as values.

    `write` gives the text of a number, from how many significant digits the model needs.
    """

    survival: NodeSurvival | None = None  # for a pickle that lacks it

    def __init__(self, model: Model, write: Callable[[float, int], str] = _as_literal) -> None:
        self._model, self._write = model, write
        self._names = [quote(name) for name in model.target.names]
        self._classes = [[label(value) for value in output] for output in model.target.classes]
        values, self._n_rows = model.tree.values, model.tree.nodes["n_rows"]
        self._blocks = model.target.per_output(values) if self._classes else []
        self._digits = [] if self._classes else [digits_needed(column) for column in values.T]
        if model.target.exposure is not None:  # rates have no offset that would call for more
            self._digits = [_DIGITS] * len(self._digits)
        self.survival = None if model.target.survival is None else NodeSurvival(model)

    def prediction(self, node: int) -> str:
        """Such as ``survived = 1``."""
        if self.survival:
            return self.survival.prediction(node)
        if len(self._names) == 1:
            return self._prediction(node, 0)
        return ", ".join(self._prediction(node, output) for output in range(len(self._names)))

    def _prediction(self, node: int, output: int) -> str:
        if self._classes:
            text = self._classes[output][self._model.labels.item(node, output)]
        else:
            text = self._number(self._model.tree.values, node, output)
        return f"{self._names[output]} = {text}"

    def _number(self, values: NDArray[np.float64], node: int, output: int) -> str:
        return self._write(values.item(node, output), self._digits[output])

    def interval(self, node: int) -> tuple[float, float] | None:
        """As `predict_interval` gives it by default; None if the model has no quantiles."""
        if self._model.calibration is None:
            return None
        low, high = usual_intervals(self._model)[node].tolist()
        return low, high

    def support(self, node: int) -> str:
        """Any interval, and the evidence."""
        if (interval := self.interval(node)) is None:
            return self._evidence(node)
        low, high = (self._write(bound, self._digits[0]) for bound in interval)
        return f"{COVERAGE:.0%} interval {low} to {high}; {self._evidence(node)}"

    def _evidence(self, node: int) -> str:
        """What a node's prediction rests on, such as ``250 rows; 0: 6.8%, 1: 93.2%``.

        If it is not just what those rows show, the two are told apart:
        ``90.4% likely; observed in 180 of 194 rows``, or ``observed 5.41 in 23 rows``.
        A rate rests on ``observed 0.12 in 410 rows: 30 events, exposure 250``.
        """
        rows, outputs = count(self._n_rows.item(node), "row"), range(len(self._names))
        if self.survival:
            return self.survival.support(node)
        names = [f"{name} " for name in self._names] if len(self._names) > 1 else [""]
        if (totals := self._model.event_totals) is not None:
            return self._rates(totals[node], names, rows)
        if (observed := self._model.observed_values) is not None:
            values = ", ".join(names[i] + self._number(observed, node, i) for i in outputs)
            return f"observed {values} in {rows}"
        if self.departs:
            parts = [names[i] + self._likelihood(node, i, rows) for i in outputs]
            return "; ".join(parts if self._observed else [*parts, rows])
        shares = (
            name + _by_class(classes, block[node].tolist())
            for name, classes, block in zip(names, self._classes, self._blocks, strict=False)
        )
        return "; ".join([rows, *shares])

    def _rates(self, totals: NDArray[np.float64], names: list[str], rows: str) -> str:
        *events, exposure = totals.tolist()
        outputs = list(zip(names, events, strict=True))
        rates = ", ".join(name + self._write(n / exposure, _DIGITS) for name, n in outputs)
        counts = ", ".join(name + events_text(n) for name, n in outputs)
        return f"observed {rates} in {rows}: {counts}, exposure {amount(exposure)}"

    def _likelihood(self, node: int, output: int, rows: str) -> str:
        classes, chosen = self._classes[output], self._model.labels.item(node, output)
        likely = f"{percent(self._blocks[output].item(node, chosen))} likely"
        likely += " once reweighted" * self.is_reweighted
        if not self._observed:
            return likely
        counts = self._observed[output][node].tolist()
        text = f"{likely}; observed in {counts[chosen]:,} of {rows}"
        if self.is_reweighted:
            text += f", or {percent(counts[chosen] / self._n_rows.item(node))}"
        others = [k for k, n in enumerate(counts) if n and k != chosen]
        if len(classes) == 2 or not others:
            return text
        others.sort(key=lambda k: -counts[k])
        parts = [f"{classes[k]}: {counts[k]:,}" for k in others]
        if len(rest := others[_MAX_RIVALS:]) > 1:
            parts[_MAX_RIVALS:] = [f"{len(rest)} more: {sum(counts[k] for k in rest):,}"]
        return f"{text}; also {', '.join(parts)}"

    @cached_property
    def departs(self) -> bool:
        """Whether the predictions are other than what each node's rows show."""
        return self._model.is_reweighted or self._model.observed_values is not None

    @cached_property
    def is_reweighted(self) -> bool:
        """Whether weights or priors are among the reasons for which probabilities depart."""
        model = self._model
        if not model.is_reweighted or model.observed is None:
            return model.is_reweighted
        # Shrinkage and monotonic constraints change neither the root nor any weight.
        is_root_observed = np.allclose(
            model.observed[0],
            model.baseline * self._n_rows[0],
            rtol=1e-9,
            atol=_TEACHER_DRIFT * self._n_rows[0] * model.is_taught,
        )
        return not is_root_observed or has_uneven_weights(model)

    @property
    def remark(self) -> str:
        """What a reader needs to know besides the nodes' own words."""
        terms = self.survival.remark if self.survival else ""
        if (exposure := self._model.target.exposure) is not None:
            terms = f"Predictions are rates: events for one unit of {quote(exposure)}."
        return "\n".join(filter(None, [terms, self._departure]))

    @property
    def _departure(self) -> str:
        """Why predictions depart from the rows, if the nodes' own words do not say."""
        if self._model.is_taught:
            return "Predictions were learned from a teacher, so they differ from what was observed."
        if self._model.shrinkage and self._model.tree.n_leaves > 1:
            return "Predictions are shrunk toward those of the larger groups that they split from."
        if self._model.event_totals is not None and self._model.tree.n_leaves > 1:
            return "Each borrows up to one event from the overall rate, so that none is 0."
        return ""

    def observed_value(self, node: int) -> Any:
        """What the node's rows alone give, shaped as `value`; None for classes."""
        if self._model.event_totals is not None:
            return self.events(node) / self.exposure(node)
        observed = self._model.observed_values
        if observed is None:
            return None if self._classes else self.value(node)
        return observed[node, 0] if len(self._names) == 1 else observed[node].copy()

    def events(self, node: int) -> Any:
        """The node's weighted training events, shaped as `value`; None if it has no exposure."""
        if (totals := self._model.event_totals) is None:
            return None
        return totals[node, 0] if len(self._names) == 1 else totals[node, :-1].copy()

    def exposure(self, node: int) -> float | None:
        totals = self._model.event_totals
        return None if totals is None else totals.item(node, -1)

    def observed(self, node: int) -> NDArray[np.int64] | list[NDArray[np.int64]] | None:
        """The node's training rows of each class, laid out as `probabilities`; None if unknown."""
        rows = [block[node] for block in self._observed]
        return rows[0] if len(rows) == 1 else rows or None

    @cached_property
    def _observed(self) -> list[NDArray[Any]]:
        observed: NDArray[Any] | None = self._model.observed
        if observed is None:
            return []
        blocks = self._model.target.per_output(observed)
        for block in blocks:
            block.setflags(write=False)
        return blocks

    def value(self, node: int) -> Any:
        """As `predict` gives it for one row."""
        predictions = self._model.predictions
        return predictions[node] if predictions.ndim == 1 else predictions[node].copy()

    def probabilities(self, node: int) -> NDArray[np.float64] | list[NDArray[np.float64]] | None:
        """As `predict_proba` gives them for one row; None for regression."""
        rows = [block[node] for block in self._blocks]
        return rows[0] if len(rows) == 1 else rows or None


def events_text(events: float) -> str:
    """Weights may leave them fractional."""
    return "1 event" if events == 1 else f"{amount(events)} events"


def usual_intervals(model: Model) -> NDArray[np.float64]:
    """Nodes × the two bounds that are shown."""
    return model.distribution.quantiles(check_coverage(COVERAGE))


def digits_needed(values: NDArray[np.float64]) -> int:
    """Enough significant digits that a large common offset does not hide the differences."""
    lowest, highest = float(values.min()), float(values.max())
    spread = highest - lowest
    if not 0 < spread < math.inf:
        return 15
    offset = max(-lowest, highest) / spread
    return min(17, _DIGITS + max(0, int(math.log10(offset))))


def observed_shares(model: Model, nodes: list[int]) -> NDArray[np.float64]:
    """Nodes × the first output's classes: shares of the rows or, if unknown, probabilities."""
    amounts: NDArray[Any] = model.tree.values if model.observed is None else model.observed
    rows = amounts[nodes, : len(model.target.classes[0])]
    return np.asarray(rows / rows.sum(axis=1, keepdims=True))


def has_uneven_weights(model: Model) -> bool:
    """Whether some node's share of the training weight is not its share of the rows."""
    n_rows, weights = model.tree.nodes["n_rows"], model.tree.nodes["weight"]
    return not np.allclose(weights / weights[0], n_rows / n_rows[0], rtol=1e-9, atol=0)


def _by_class(classes: Sequence[str], shares: Sequence[float]) -> str:
    shown = list(range(len(classes)))
    if len(classes) > _MAX_SHARES:
        shown = sorted((k for k in shown if shares[k] > 0), key=lambda k: -shares[k])
    parts = [f"{classes[k]}: {percent(shares[k])}" for k in shown[:_MAX_SHARES]]
    if rest := shown[_MAX_SHARES:]:
        parts.append(f"{len(rest)} more: {percent(sum(shares[k] for k in rest))}")
    return ", ".join(parts)
