"""What became of the training rows of a survival tree's nodes, in words and as values."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._model.forest import Forest
from .._model.model import Model, Target
from .._model.survival import Curve, rows_of
from .._model.tree import LEAF
from .._support.text import amount, count, percent, quote
from ..metrics._cohorts import Cohort, Cohorts
from ..metrics._segments import Segments

RISK = "relative risk"
NOT_REACHED = "not reached"


class NodeFacts(NamedTuple):
    #: Those that the curve rests on. In a forest's tree, also the rows that it did not draw.
    rows: int
    events: int
    #: Infinite if it is not reached.
    median: float
    #: The curve's height at the `landmark`; NaN if the node's rows were not followed for so long.
    survival: float


class HasSurvival:
    """The attributes that a rule, a node and an explanation have in a survival tree."""

    def _survival(self) -> tuple[NodeSurvival | None, int]:
        raise NotImplementedError

    @property
    def events(self) -> int | None:
        """In a survival tree, how many of its training rows ended in the event."""
        nodes, node = self._survival()
        return None if nodes is None else nodes.facts(node).events

    @property
    def median(self) -> float | None:
        """In a survival tree, what `predict_median` gives: infinity if it is not reached."""
        nodes, node = self._survival()
        return None if nodes is None else nodes.facts(node).median

    @property
    def curve(self) -> Curve | None:
        """In a survival tree, the Kaplan-Meier curve: ``times``, ``survival`` and ``at(times)``."""
        nodes, node = self._survival()
        return None if nodes is None else nodes.cohort(node).curve


class NodeSurvival:
    """A node's facts are found when they are first asked for, since each needs all its rows."""

    def __init__(self, model: Model) -> None:
        self._model, self._facts = model, dict[int, NodeFacts]()

    @cached_property
    def landmark(self) -> float:
        return landmark(self._model)

    @property
    def end(self) -> float:
        """The longest training time."""
        return float(rows_of(self._model).targets[-1, 0])

    def cohort(self, node: int) -> Cohort:
        kept = rows_of(self._model)
        rows = kept.trees[0].in_node(self._model.tree, node)
        times, events = kept.targets[rows].T
        return Cohort.of(times, events > 0, None if kept.weights is None else kept.weights[rows])

    def facts(self, node: int) -> NodeFacts:
        if node not in self._facts:
            cohort = self.cohort(node)
            height = cohort.survival_at(self.landmark)
            events, n_rows = int(cohort.events.sum()), self._model.tree.nodes["n_rows"].item(node)
            if n_rows > len(cohort.times) > 0:  # in a table of counts, a row stands for several
                events = round(n_rows * cohort.total(cohort.events) / cohort.at_risk(0))
            self._facts[node] = NodeFacts(
                max(n_rows, len(cohort.times)), events, cohort.median, height
            )
        return self._facts[node]

    def prediction(self, node: int) -> str:
        return f"{RISK} = {risk_text(self._model.tree.values.item(node, 0))}"

    def support(self, node: int) -> str:
        """Such as ``120 rows, 80 events; median 612; 31.4% event-free at 1,000``."""
        rows, events, median, survival = self.facts(node)
        parts = [f"{count(rows, 'row')}, {count(events, 'event')}", f"median {time_text(median)}"]
        if (observed := self._model.observed_values) is not None:
            parts[0] = f"observed {risk_text(observed.item(node, 0))} in {parts[0]}"
        if not math.isnan(survival):
            parts.append(f"{percent(survival)} event-free at {time_text(self.landmark)}")
        return "; ".join(parts)

    @property
    def remark(self) -> str:
        weighted = "weighted " * (rows_of(self._model).weights is not None)
        return (
            "Relative risk is the hazard as a multiple of that of all the training rows.\n"
            f"Medians and shares are {weighted}Kaplan-Meier estimates, from the column "
            f"{time_title(self._model.target)}."
        )


def landmark(model: Model | Forest) -> float:
    """A round time that half the training rows reach, at which to read a curve out."""
    times = rows_of(model).targets[:, 0]
    middle = float(np.median(times[times > 0]))
    exponent = math.floor(math.log10(middle))
    rounded = (float(f"{digit}e{exponent}") for digit in (5, 3, 2, 1))
    return next((time for time in rounded if 0 < time <= middle), middle)


def risk_text(risk: float) -> str:
    return "n/a" if math.isnan(risk) else f"{risk:.2f}" if 0.01 <= risk < 100 else amount(risk, 2)


def time_text(time: float) -> str:
    return NOT_REACHED if math.isinf(time) else "n/a" if math.isnan(time) else amount(time)


def time_title(target: Target, write: Callable[[str], str] = quote) -> str:
    """The name of the time, with its unit if that is known."""
    assert target.survival is not None
    name, _, in_days = target.survival
    return write(name) + " (days)" * (in_days and "day" not in name.lower())


def training_cohorts(model: Model) -> Cohorts:
    """The training rows in each leaf, from left to right."""
    kept, is_leaf = rows_of(model), model.tree.nodes["left"] == LEAF
    of_row = (is_leaf.cumsum() - 1).take(kept.trees[0].leaves(len(kept.targets)))
    return Cohorts(Segments(of_row, model.tree.n_leaves, kept.weights), kept.targets, kept.weights)
