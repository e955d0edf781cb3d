"""A tree as IF/THEN rules, one a leaf, or as nested IF/THEN/ELSE."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from .._model.model import Model
from .._model.routing import Routing
from .._model.tree import LEFT, RIGHT
from .conditions import Condition, Visit, walk
from .notes import Notes
from .outcomes import Outcomes
from .sample import Sample
from .survival import HasSurvival, NodeSurvival
from .table import RuleTable, rule_table

#: From this nesting on, the larger subtree goes under ELSE IF, where it needs no indent.
_MAX_PLAIN_NESTING = 16


@dataclass(frozen=True, eq=False, repr=False)
class Rule(HasSurvival):
    """One leaf. ``str()`` gives it as IF/THEN.

    Attributes
    ----------
    node : int
        The leaf's id, as `apply` returns it.
    conditions : tuple
        What a row must meet. Each prints as text, and has the column's name as ``feature``.
        By the column's kind it has ``low`` and ``high`` (``low <= x < high``, None for an open
        end), ``levels`` (its categories; ``other`` tells of rare and new ones), ``value`` or
        ``missing``. ``or_missing`` is true if a missing value passes too.
    prediction
        What `predict` returns.
    rows : int
        The training rows that reached the leaf.
    probabilities : ndarray, list of ndarray or None
        What `predict_proba` returns; None for regression.
    observed : ndarray, list of ndarray or None
        How many of `rows` are of each class, before any weights or priors; None for regression.
    observed_value : float, ndarray or None
        In regression, what those rows alone give, before any shrinkage or teacher: their mean,
        median or rate. It is shaped as `prediction`.
    events, exposure : float or None
        In a tree that was fitted with `exposure`, their weighted sums over those rows.
    interval : tuple of float or None
        With ``quantiles=True``, the bounds that `predict_interval` returns for 90%.
    """

    node: int
    conditions: tuple[Condition, ...]
    prediction: Any
    rows: int
    probabilities: NDArray[np.float64] | list[NDArray[np.float64]] | None
    _outcomes: Outcomes = field(repr=False)

    @property
    def observed(self) -> NDArray[np.int64] | list[NDArray[np.int64]] | None:
        return self._outcomes.observed(self.node)

    @property
    def observed_value(self) -> Any:
        return self._outcomes.observed_value(self.node)

    @property
    def interval(self) -> tuple[float, float] | None:
        return self._outcomes.interval(self.node)

    def _survival(self) -> tuple[NodeSurvival | None, int]:
        return self._outcomes.survival, self.node

    @property
    def events(self) -> Any:
        return super().events if self.exposure is None else self._outcomes.events(self.node)

    @property
    def exposure(self) -> float | None:
        return self._outcomes.exposure(self.node)

    def __repr__(self) -> str:
        return _if_then(self._outcomes, self.node, self.conditions, " ")


class Rules(Sequence[Rule]):
    """The rules of a fitted tree: a sequence with a `Rule` per leaf, from left to right.

    ``str()`` prints them, flat or nested, and then says how missing values are handled. If a row
    has no missing value and no new category, exactly one rule applies, and gives `predict`'s
    answer.
    """

    _surrogates = False  # for a pickle that lacks it

    def __init__(self, model: Model, nested: bool = False, surrogates: bool = False) -> None:
        self._model = model
        self._nested = nested
        self._surrogates = surrogates
        self._routing = Routing(model.tree)
        self._outcomes = Outcomes(model)

    def __len__(self) -> int:
        return self._model.tree.n_leaves

    @overload
    def __getitem__(self, index: int) -> Rule: ...
    @overload
    def __getitem__(self, index: slice) -> list[Rule]: ...
    def __getitem__(self, index: int | slice) -> Rule | list[Rule]:
        return self._rules[index]

    def __iter__(self) -> Iterator[Rule]:
        return iter(self._rules)

    def __repr__(self) -> str:
        notes = Notes(self._model, self._surrogates)
        body = list(self._nested_lines(notes) if self._nested else self._flat_lines(notes))
        remarks = filter(None, [self._outcomes.remark, *notes.on_missing_values()])
        parts = ["\n".join(lines) for lines in (body, notes.on_levels(), remarks)]
        return "\n\n".join(part for part in parts if part)

    def table(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        exposure: Any = None,
        positive: Any = None,
        repeats: str = "auto",
    ) -> RuleTable:
        """Return a row for each rule, as a dict of columns for printing, pandas or polars.

        Parameters
        ----------
        X : table, optional
            Rows to send through the tree, as `predict` does, with any missing values. The
            intervals hold for rows that the tree was not fitted on.
        y, sample_weight : array-like, optional
            Their actual values and their weights.
        exposure : array-like, optional
            With `y`, for a tree that was fitted with one.
        positive : label, optional
            The class of interest, as for `cart_core.evaluate`. Of three or more classes there is
            none unless it is named.
        repeats : {"auto", "rows", "counts", "copies"}, default="auto"
            How many observations each row is, as in `fit`. It bears only on the intervals.

        Returns
        -------
        dict
            "rule" (its printed number), "node", "conditions", "prediction" and "training_rows".
            `X` adds "rows" and "coverage", the share of the weight. For classes, `y` adds
            "accuracy" and a "share_<class>" for each; and for the class of interest, "events",
            "rate", its 95% interval from "rate_low" to "rate_high", "lift" and "captured". For
            numbers it adds "mean", "mean_low", "mean_high" and "mae". A rule that covers nothing
            has NaN. With several outputs, each one's columns end in "_<output>".

            With ``quantiles=True``, "lower" and "upper" are the 90% prediction interval.

            A survival tree has "training_events" and "training_median" too. Its `y` adds "events",
            the observed relative "risk" from "risk_low" to "risk_high", "median", and "survival",
            the share that is event-free at the time that the rules print.
            A tree of rates has "training_events" and "training_exposure" too, and `y` adds
            "exposure", "events", "rate", "rate_low", "rate_high" and "actual_over_expected".
        """
        if X is None and (y is not None or sample_weight is not None):
            raise ValueError("y and sample_weight describe the rows of X. Give X too.")
        if y is None and exposure is not None:
            raise ValueError("exposure is that over which y was counted. Give X and y too.")
        sample = None
        if X is not None:
            sample = Sample.read(self._model, X, y, sample_weight, repeats, exposure=exposure)
        return rule_table(self._model, leaf_conditions(self._model), sample, positive)

    @cached_property
    def _rules(self) -> list[Rule]:
        return [self._rule(visit.node, visit.conditions) for visit in _leaves(self._model)]

    def _rule(self, node: int, conditions: tuple[Condition, ...]) -> Rule:
        outcomes = self._outcomes
        rows = int(self._model.tree.nodes["n_rows"][node])
        prediction, probabilities = outcomes.value(node), outcomes.probabilities(node)
        return Rule(node, conditions, prediction, rows, probabilities, outcomes)

    def _flat_lines(self, notes: Notes) -> Iterator[str]:
        width = len(str(len(self)))
        gap = "\n" + " " * (width + 2)
        for number, visit in self._numbered(notes):
            if visit.fork is None:
                rule = _if_then(self._outcomes, visit.node, visit.conditions, gap)
                yield f"{number:{width}}. {rule}"

    def _nested_lines(self, notes: Notes) -> Iterator[str]:
        outcomes, numbers, sizes, tests = self._outcomes, [], [], {}
        for number, visit in self._numbered(notes):
            numbers.append(number)
            sizes.append(visit.n_leaves)
            if visit.fork:
                tests[visit.node] = visit.fork.tests
        stack = [(0, 0, False)]
        while stack:
            node, nesting, under_else = stack.pop()
            indent = "    " * nesting
            if node not in tests:
                if under_else:
                    yield f"{indent}ELSE"
                    indent += "    "
                support = f"rule {numbers[node]}: {outcomes.support(node)}"
                yield f"{indent}{outcomes.prediction(node)}  ({support})"
                continue
            children = [self._routing.child(node, side) for side in (LEFT, RIGHT)]
            is_left_larger = sizes[children[LEFT]] > sizes[children[RIGHT]]
            # A plain ELSE could not say "or missing".
            swaps = tests[node][RIGHT].or_missing
            side = RIGHT if (swaps if nesting < _MAX_PLAIN_NESTING else is_left_larger) else LEFT
            yield f"{indent}{'ELSE IF' if under_else else 'IF'} {tests[node][side]} THEN"
            stack += [(children[1 - side], nesting, True), (children[side], nesting + 1, False)]

    def _numbered(self, notes: Notes) -> Iterator[tuple[int, Visit]]:
        """Each node with the number of its first rule. The forks go into `notes` on the way."""
        number = 1
        for visit in walk(self._model, with_conditions=not self._nested):
            yield number, visit
            if visit.fork:
                notes.add(visit.node, visit.fork, range(number, number + visit.n_leaves))
            else:
                number += 1


def leaf_conditions(model: Model) -> list[str]:
    """Each rule's conditions as text, from left to right."""
    return [_all_of(visit.conditions) for visit in _leaves(model)]


def _leaves(model: Model) -> Iterator[Visit]:
    return (visit for visit in walk(model) if visit.fork is None)


def _all_of(conditions: Sequence[Condition]) -> str:
    return " AND ".join([condition.text for condition in conditions]) or "true"


def _if_then(outcomes: Outcomes, leaf: int, conditions: Sequence[Condition], gap: str) -> str:
    outcome = f"{outcomes.prediction(leaf)}  ({outcomes.support(leaf)})"
    return f"IF {_all_of(conditions)}{gap}THEN {outcome}"
