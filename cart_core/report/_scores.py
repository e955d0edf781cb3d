"""The evaluations of a page, as tables of text."""

from typing import NamedTuple

import numpy as np

from .._support.text import amount, label, quote
from ..metrics._confusion import RATES
from ..metrics._evaluation import Evaluation
from ..metrics._evaluation.text import confusion_title, figure
from ._bounds import MAX_CLASSES, MAX_MEASURED_CLASSES, MAX_OUTPUTS, clip


class Panel(NamedTuple):
    """The figures of one output, or of all the outputs together."""

    heading: str
    measures: list[list[str]]
    #: The confusion matrix, each row led by its class; empty if there is none to show.
    confusion: list[list[str]]
    confusion_title: str
    #: For each class: its name, its rows, and then its `RATES`.
    per_class: list[list[str]]
    notes: list[str]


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
    if len(result.classes) > MAX_MEASURED_CLASSES:
        notes.append(f"Only the {MAX_MEASURED_CLASSES} largest classes are listed.")
    title = confusion_title(result.is_weighted)
    return Panel(heading, measures, confusion, title, _per_class(result), notes)


def _per_class(result: Evaluation) -> list[list[str]]:
    if not (columns := result.per_class):
        return []
    largest = np.argsort(-columns["support"], kind="stable")[:MAX_MEASURED_CLASSES]
    return [
        [
            clip(label(result.classes[k])),
            amount(columns["support"][k]),
            *(figure(name, columns[name][k]) for name in RATES),
        ]
        for k in sorted(largest.tolist())
    ]
