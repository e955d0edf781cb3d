"""What a tree's nodes predict, in words and as values."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.model import Model
from .._support.cached import cached_property
from .._support.text import count, label, percent, quote

_MAX_SHARES = 6
_DIGITS = 6


class Outcomes:
    """What the nodes of one model predict, in words and as values."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._names = [quote(name) for name in model.target.names]
        self._classes = [[label(value) for value in output] for output in model.target.classes]
        values, self._n_rows = model.tree.values, model.tree.nodes["n_rows"]
        self._blocks = model.target.per_output(values) if self._classes else []
        self._digits = [] if self._classes else [digits_needed(column) for column in values.T]

    def prediction(self, node: int) -> str:
        """Such as ``survived = 1``."""
        if len(self._names) == 1:
            return self._prediction(node, 0)
        return ", ".join(self._prediction(node, output) for output in range(len(self._names)))

    def _prediction(self, node: int, output: int) -> str:
        if self._classes:
            text = self._classes[output][self._model.labels.item(node, output)]
        else:
            value, digits = self._model.tree.values.item(node, output), self._digits[output]
            text = repr(float(f"{value:.{digits}g}")).removesuffix(".0")
        return f"{self._names[output]} = {text}"

    def support(self, node: int) -> str:
        """The node's rows and class shares, such as ``250 rows; 0: 6.8%, 1: 93.2%``.

        Probabilities that are not the shares of those rows follow the counts, under a label.
        """
        parts = [count(self._n_rows.item(node), "row")]
        for output, block in enumerate(self._blocks):
            shares = _by_class(self._classes[output], block[node].tolist(), percent)
            name = "" if len(self._names) == 1 else f"{self._names[output]} "
            if not self.adjustment:
                parts.append(name + shares)
                continue
            if self._observed:
                parts.append(name + self._counts(node, output))
            parts.append(f"{self.adjustment} to {name}{shares}")
        return "; ".join(parts)

    def _counts(self, node: int, output: int) -> str:
        n_rows, rows = self._n_rows.item(node), self._observed[output][node].tolist()
        return _by_class(
            self._classes[output], rows, lambda n: f"{n:,} of {n_rows:,} ({percent(n / n_rows)})"
        )

    @cached_property
    def adjustment(self) -> str:
        """Why the probabilities are not the observed shares of the classes; empty if they are."""
        model = self._model
        if not model.is_reweighted:
            return ""
        # A monotonic constraint clips some nodes, but changes neither the root nor any weight.
        is_root_observed = model.observed is not None and np.allclose(
            model.observed[0], model.baseline * self._n_rows[0], rtol=1e-9, atol=0
        )
        return "adjusted" if is_root_observed and not has_uneven_weights(model) else "reweighted"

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


def _by_class(classes: Sequence[str], amounts: Sequence[Any], show: Callable[[Any], str]) -> str:
    shown = list(range(len(classes)))
    if len(classes) > _MAX_SHARES:
        shown = sorted((k for k in shown if amounts[k] > 0), key=lambda k: -amounts[k])
    parts = [f"{classes[k]}: {show(amounts[k])}" for k in shown[:_MAX_SHARES]]
    if rest := shown[_MAX_SHARES:]:
        parts.append(f"{len(rest)} more: {show(sum(amounts[k] for k in rest))}")
    return ", ".join(parts)
