"""An evaluation's figures in words and in columns."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._support.text import amount, columns, label, percent

TITLES = {
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R-squared",
    "deviance": "Deviance",
    "deviance_explained": "Deviance explained",
    "actual_over_expected": "Actual/expected",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "auc": "AUC",
    "ks": "KS",
    "average_precision": "Avg precision",
    "log_loss": "Log loss",
    "brier": "Brier score",
    "expected_cost": "Expected cost",
    "concordance_index": "Concordance",
    "integrated_brier_score": "Integrated Brier",
}
_IN_USER_UNITS = ("rmse", "mae", "expected_cost")
#: What each figure means, and why it may be undefined.
_OF_SURVIVAL = {
    "concordance_index": (
        "Of two rows, gives the earlier event the higher risk {} of the time.",
        "Undefined: it needs an event that another row outlasts.",
    ),
    "integrated_brier_score": (
        "Squared error of the survival curves; 0 is perfect.",
        "Undefined: the rows have too few different times.",
    ),
}
_MAX_MATRIX_CLASSES = 12
_MAX_LISTED_CLASSES = 30
_MAX_NAMED_CLASSES = 5


def figure(name: str, value: float) -> str:
    if math.isnan(value):
        return "n/a"
    if name == "deviance":  # good models of rare events differ only in its later digits
        return amount(value, 5)
    return amount(value) if name in _IN_USER_UNITS or abs(value) >= 1000 else f"{value:z.3f}"


def sentence(name: str, value: float, positive: str | None, is_weighted: bool) -> str:
    """What a figure means. `positive` is the class that is measured, if one is."""
    if name in _OF_SURVIVAL:
        return _OF_SURVIVAL[name][math.isnan(value)].format(percent(np.nan_to_num(value)))
    if name in ("deviance", "deviance_explained", "actual_over_expected"):
        return _of_rates(name, value)
    if math.isnan(value):
        if name != "expected_cost":
            return "Undefined: it needs rows of a known class and of another."
        return "Undefined: the loss matrix has no cost for an unseen class."
    if name == "r2":
        return _explained(value)
    if name in _IN_USER_UNITS:
        return {
            "rmse": "Typically off by {}, with large misses counting more.",
            "mae": "Off by {} on average.",
            "expected_cost": "Mistakes cost {} a row on average.",
        }[name].format(amount(value, 2))
    of_one = {
        "precision": "Right {0} of the times that it predicts {1}.",
        "recall": "Finds {0} of the {2} of class {1}.",
        "f1": "Precision and recall in one figure; 1 is perfect.",
        "auc": "Ranks a row of class {1} above another {0} of the time.",
        "ks": "At the best threshold, class {1} and the rest are {0} apart.",
        "average_precision": "Precision averages {0} as it finds more of class {1}.",
    }
    of_any = {
        "accuracy": "Right for {0} of the {2}.",
        "precision": "Right {0} of the times that it predicts a class, on average.",
        "recall": "Finds {0} of a class's {2}, on average.",
        "f1": "Precision and recall in one figure, averaged over the classes.",
        "auc": "Ranks a row of a class above another {0} of the time, on average.",
        "ks": "At the best threshold, a class and the rest are {0} apart, on average.",
        "average_precision": "Precision averages {0} as it finds more of a class.",
        "log_loss": "Surprise at the actual class; 0 is perfect.",
        "brier": "Squared error of the probabilities; 0 is perfect.",
    }
    pattern = (of_any if positive is None else of_any | of_one)[name]
    return pattern.format(percent(value), positive, "weight" if is_weighted else "rows")


def _of_rates(name: str, value: float) -> str:
    if name == "deviance":
        return "Poisson deviance of a row's count, on average; lower is better."
    if name == "deviance_explained":
        if value <= -0.0005:
            return "Does worse than one rate for all these rows."
        return f"Removes {percent(max(value, 0))} of the baseline's deviance."
    if math.isnan(value):
        return "Undefined: no events were expected."
    if abs(value - 1) < 0.0005:
        return "There were as many events as expected."
    more = "more" if value > 1 else "fewer"
    return f"There were {percent(abs(value - 1))} {more} events than expected."


def rate_notes(rate: float, events: float, expected: float, exposure: float) -> list[str]:
    totals = f"Events: {amount(events)} actual and {amount(expected)} expected"
    return [
        f"{totals}, in an exposure of {amount(exposure)}.",
        f"The baseline always predicts a rate of {amount(rate, 6)}.",
    ]


def _explained(r2: float) -> str:
    if r2 <= -0.0005:
        return "Does worse than predicting the mean of these rows."
    if r2 < 0.0005:
        return "Explains none of the variance."
    return f"Explains {f'{r2:.0%}' if 0.01 <= r2 <= 0.99 else percent(r2)} of the variance."


def over_outputs(name: str, is_weighted: bool) -> str:
    if name != "accuracy":
        return "The mean over the outputs."
    return f"Rows with every output right{_by(is_weighted)}."


def confusion_title(is_weighted: bool) -> str:
    return f"Confusion matrix{_by(is_weighted)}: actual down, predicted across"


def _by(is_weighted: bool) -> str:
    return ", by weight" if is_weighted else ""


def null_note(prediction: Any, is_class: bool, has_probabilities: bool) -> str:
    shown = label(prediction) if is_class else amount(prediction, 6)
    rest = ", with the overall class shares as probabilities" if has_probabilities else ""
    return f"The baseline always predicts {shown}{rest}."


def survival_notes(median: float, times: NDArray[np.float64]) -> list[str]:
    reached = "not reached" if math.isinf(median) else amount(median)
    notes = [
        f"The baseline is the Kaplan-Meier curve of all these rows, whose median is {reached}."
    ]
    if len(times):
        notes.append(f"The Brier score is over times {amount(times[0])} to {amount(times[-1])}.")
    return notes


def unseen_note(unseen: Sequence[Any]) -> str:
    names = ", ".join(map(label, unseen[:_MAX_NAMED_CLASSES]))
    if len(unseen) > _MAX_NAMED_CLASSES:
        names += f" and {len(unseen) - _MAX_NAMED_CLASSES:,} more"
    return f"Classes not seen in training, whose rows all count as mistakes: {names}."


def confusion(
    classes: Sequence[Any],
    counts: NDArray[Any],
    per_class: Mapping[str, NDArray[Any]],
    is_weighted: bool,
) -> str:
    """The matrix with each class's rates or, where that is too wide, the largest classes' rates."""
    support = per_class["support"]
    if len(classes) <= _MAX_MATRIX_CLASSES:
        title, shown = confusion_title(is_weighted), np.arange(len(classes))
        headings, cells = [label(each) for each in classes], counts
    else:
        shown = np.argsort(-support, kind="stable")[:_MAX_LISTED_CLASSES]
        title = f"The largest {len(shown)} of {len(classes):,} classes{_by(is_weighted)}"
        headings, cells = ["Actual"], support[:, None]
    rates = [name for name in per_class if name in TITLES]
    rows = [["", *headings, *(TITLES[name] for name in rates)]]
    for k in shown.tolist():
        figures = (figure(name, per_class[name][k]) for name in rates)
        rows.append([label(classes[k]), *map(amount, cells[k].tolist()), *figures])
    return "\n".join([title, *columns(rows, "<" + ">" * (len(rows[0]) - 1))])
