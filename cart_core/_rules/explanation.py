"""One row's path through a tree, in words."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._model.model import Model
from .._model.routing import Move, Routing, Split
from .._model.schema import LEVEL_KINDS, OTHER
from .._model.tree import IS_MISSING, LEAF, SUBSET
from .._support.text import label, quote
from .._table import RowReader, format_cut
from .conditions import Condition, Range, both_sides, intersect
from .outcomes import Outcomes
from .survival import HasSurvival, NodeSurvival


@dataclass(frozen=True, eq=False, repr=False)
class Decision:
    """One step of a path. ``str()`` gives it as a sentence.

    Attributes
    ----------
    node, child : int
        Where the row was and where it went, as positions in ``nodes_``.
    feature : str
        The column that the node splits on.
    value
        The row's value for it; None if it is missing.
    condition
        The branch taken, like a condition of a `Rule`.
    by : {"split", "surrogate", "heavier"}
        What decided: the value, a surrogate split, or the split's fallback side.
    surrogate : str or None
        The column that stood in.
    """

    node: int
    child: int
    feature: str
    value: Any
    condition: Condition
    by: Literal["split", "surrogate", "heavier"]
    surrogate: str | None
    text: str

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(HasSurvival):
    """Why a tree predicts what it does for one row. ``str()`` tells the path.

    Attributes
    ----------
    leaf : int
        As `apply_one` returns it.
    rule : int
        The leaf's number in the printed `rules`, from 1.
    steps : tuple of Decision
        From the root to the leaf.
    prediction, probabilities
        What `predict` and `predict_proba` give for the row; the latter is None for regression.
    """

    leaf: int
    rule: int
    steps: tuple[Decision, ...]
    prediction: Any
    probabilities: NDArray[np.float64] | list[NDArray[np.float64]] | None
    _outcomes: Outcomes = field(repr=False)

    def _survival(self) -> tuple[NodeSurvival | None, int]:
        return self._outcomes.survival, self.leaf

    def __repr__(self) -> str:
        def state(node: int) -> str:
            return f"{self._outcomes.prediction(node)}  ({self._outcomes.support(node)})"

        width = len(str(len(self.steps)))
        lines = [f"All training rows: {state(0)}"]
        for number, step in enumerate(self.steps, start=1):
            lines.append(f"{number:{width}}. {step}")
            if step.child != self.leaf:
                lines.append(f"{'':{width}}  So far: {state(step.child)}")
        return "\n".join([*lines, f"Prediction, by rule {self.rule}: {state(self.leaf)}"])


class _Row:
    """Encodes a value only when it is asked for, since a dict may lack unused surrogates."""

    def __init__(self, model: Model, row: Any) -> None:
        self.features = model.schema.features
        self._reader = RowReader(model.schema)
        self._values = self._reader.plain(row)

    def __getitem__(self, feature: int, /) -> float:
        return self._reader.encode(feature, self.raw(feature))

    def raw(self, feature: int) -> Any:
        if isinstance(self._values, list):
            return self._values[feature]
        name = self.features[feature].name
        return (
            self._values[name] if name in self._values else self._reader.find(self._values, feature)
        )

    def fact(self, feature: int) -> str:
        """Such as ``age is 30``."""
        column, value = self.features[feature], self[feature]
        if math.isnan(value):
            text = "missing"
        elif column.kind not in LEVEL_KINDS:
            is_flag = column.kind == "boolean" and value in (0, 1)
            text = label(bool(value)) if is_flag else format_cut(column, value)
        elif value == OTHER:
            text = f"{label(self.raw(feature))} (a rare or new category)"
        else:
            text = label(column.levels[int(value) - 1])
        return f"{quote(column.name)} is {text}"


def explain(model: Model, row: Any) -> Explanation:
    """Follow a row that `predict_one` accepts."""
    routing, values, outcomes = Routing(model.tree), _Row(model, row), Outcomes(model)
    steps = tuple(_decision(model, routing, step, values) for step in routing.path(values))
    leaf = steps[-1].child if steps else 0
    rule = int(np.count_nonzero(model.tree.nodes["left"][: leaf + 1] == LEAF))
    prediction, probabilities = outcomes.value(leaf), outcomes.probabilities(leaf)
    return Explanation(leaf, rule, steps, prediction, probabilities, outcomes)


def _decision(model: Model, routing: Routing, step: Move, row: _Row) -> Decision:
    def branch(split: Split) -> Condition:
        sides = both_sides(model, split, routing.heavier(step.node), OTHER in split.sides)
        test, value = intersect(None, sides[step.side]), row[split.feature]
        # "x = 1" would be false of a 2, which the column never held in training.
        is_odd = value not in (0, 1) and not math.isnan(value)
        return replace(test, holds="anything") if isinstance(test, Range) and is_odd else test

    primary = routing.primary(step.node)
    condition, fact = branch(primary), row.fact(primary.feature)
    is_missing = math.isnan(row[primary.feature])
    by: Literal["split", "surrogate", "heavier"]
    surrogate = None
    if step.split is None and is_missing and not routing.surrogates(step.node):
        by, text = "heavier", f"{fact}, and here missing values go with {condition}."
    elif step.split is None:
        why = "no surrogate can tell" if is_missing else "this split never saw it"
        by = "heavier"
        text = f"{fact} and {why}, so the row takes the fallback side: {condition}."
    elif is_missing and primary.kind != IS_MISSING:
        by, surrogate = "surrogate", row.features[step.split.feature].name
        other, test = row.fact(step.split.feature), branch(step.split)
        link = "which" if step.split.kind == SUBSET or _repeats(other, test) else f"and {test}"
        text = f"{fact}, so {quote(surrogate)} stands in: {other}, {link} goes with {condition}."
    else:
        by, text = "split", f"{fact}." if _repeats(fact, condition) else f"{fact}, so {condition}."
    value = None if is_missing else row.raw(primary.feature)
    return Decision(step.node, step.child, condition.feature, value, condition, by, surrogate, text)


def _repeats(fact: str, condition: Condition) -> bool:
    """Whether a condition says no more than the fact, as ``sex = male`` after ``sex is male``."""
    name = quote(condition.feature)
    return str(condition) in (fact, fact.replace(f"{name} is ", f"{name} = ", 1))
