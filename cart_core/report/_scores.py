"""The evaluations of a page, as tables of text."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .._model.model import Model
from .._support.text import amount, label, quote
from ..metrics._classes import positions
from ..metrics._evaluation import Evaluation, evaluate
from ..metrics._evaluation.text import confusion_title
from ._bounds import MAX_CLASSES, MAX_EVALUATED_ROWS, MAX_OUTPUTS, clip


class Panel(NamedTuple):
    """The figures of one output, or of all the outputs together."""

    heading: str
    measures: list[list[str]]
    #: The confusion matrix, each row led by its class; empty if there is none to show.
    confusion: list[list[str]]
    confusion_title: str
    notes: list[str]


def evaluate_steps(
    estimator: Any, steps: Sequence[Model], X: Any, y: Any, evaluation: Any, positive: Any
) -> dict[int, Evaluation]:
    """The result at each stop of the slider that has one. The fitted tree's comes last."""
    last = len(steps) - 1
    if evaluation is not None:
        if X is not None or y is not None:
            raise ValueError("Give X and y to evaluate on, or a ready evaluation, not both.")
        if not isinstance(evaluation, Evaluation):
            raise TypeError(
                "evaluation must be a result of cart_core.evaluate, "
                f"not a {type(evaluation).__name__}."
            )
        judged = [each.positive for each in evaluation.outputs or [evaluation]]
        if positive is not None and positions([positive], tuple(judged))[0] < 0:
            raise ValueError(
                f"positive={positive!r}, but the evaluation is not of that class. "
                "Give positive= to evaluate too."
            )
        return {last: evaluation}
    if X is None and y is None:
        return {}
    if X is None or y is None:
        raise ValueError("An evaluation needs both X and y. Give both, or neither.")
    fitted = evaluate(estimator, X, y, positive=positive)
    smaller = steps[:-1] if fitted.n_rows * len(steps) <= MAX_EVALUATED_ROWS else ()
    results = [evaluate(estimator.prune(cp=step.cp), X, y, positive=positive) for step in smaller]
    return {**dict(enumerate(results)), last: fitted}


def describe_evaluation(result: Evaluation) -> list[Panel]:
    rows = result.scope
    if not result.outputs:
        return [_panel(result, f"Predicting {clip(quote(result.target))} on {rows}")]
    overall = _panel(result, f"Predicting {len(result.outputs):,} outputs on {rows}")
    if len(result.outputs) > MAX_OUTPUTS:
        overall.notes.append(f"Only the first {MAX_OUTPUTS} outputs are shown one by one.")
    each = [_panel(output, clip(quote(output.target))) for output in result.outputs[:MAX_OUTPUTS]]
    return [overall, *each]


def _panel(result: Evaluation, heading: str) -> Panel:
    notes, confusion = [clip(note) for note in result.notes], []
    if len(result.classes) > MAX_CLASSES:
        notes.append(f"The confusion matrix of {len(result.classes):,} classes is left out.")
    elif result.confusion is not None:
        confusion = [
            [clip(label(actual)), *map(amount, counts)]
            for actual, counts in zip(result.classes, result.confusion.tolist(), strict=True)
        ]
    measures = [[*map(clip, row)] for row in result.table()]
    return Panel(heading, measures, confusion, confusion_title(result.is_weighted), notes)
