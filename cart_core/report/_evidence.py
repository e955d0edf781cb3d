"""The figures beside each rule: those of `Rules.table`, as text, for each size of the tree."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._model.forest import Forest
from .._model.model import Model
from .._rules.outcomes import digits_needed, has_uneven_weights
from .._rules.printing import decimals
from .._rules.sample import Sample
from .._rules.survival import landmark, risk_text, time_text
from .._support.arrays import Floats
from .._support.text import amount, count, label, percent, quote
from ..metrics._cohorts import Cohorts
from ..metrics._rates import EventRates
from ..metrics._segments import Segments, ratio
from ._bounds import MAX_CLASSES, clip
from ._numbers import number, outcome

INTERVAL = "95% interval"
RATE_TERMS = (
    "Rate is the share of the rows that are events, lift is that rate as a multiple of the overall "
    "one, and captured is the share of all the events."
)
RISK_TERMS = (
    "Observed risk is the events as a multiple of those that the hazard of all these rows would "
    "give. Medians and shares are Kaplan-Meier estimates; n/a if no row was followed for so long."
)


class Figures(NamedTuple):
    """Some segments' outcomes."""

    #: Text by heading, with a cell for each segment.
    columns: dict[str, list[str]]
    #: The rate or the mean, to order them by.
    levels: Floats


class Tested(NamedTuple):
    """Rows in the leaves of one size of the tree."""

    #: The leaves' ids in the fitted tree.
    leaves: NDArray[np.intp]
    segments: Segments
    actual: NDArray[Any]


def shown_classes(fitted: Model | Forest, interest: int | None) -> list[int]:
    """The class of interest or, if there is none, the first output's classes, rarest first."""
    if interest is not None:
        return [interest]
    n_classes = len(fitted.target.classes[0]) if fitted.target.classes else 0
    return list(np.argsort(fitted.baseline[: min(n_classes, MAX_CLASSES)], kind="stable").tolist())


def rate_figures(
    segments: Segments, is_event: NDArray[np.bool_], kept: Any = slice(None)
) -> Figures:
    events, rate, low, high, lift, captured = (each[kept] for each in segments.rates(is_event))
    columns = {
        "Events": [*map(number, events.tolist())],
        "Rate": [*map(share_text, rate.tolist())],
        INTERVAL: _intervals(low, high, share_text),
        "Lift": decimals(lift, 2),
        "Captured": [*map(share_text, captured.tolist())],
    }
    return Figures(columns, rate)


def mean_figures(
    segments: Segments, actual: Floats, write: Callable[[float], str], kept: Any = slice(None)
) -> Figures:
    mean, low, high = (each[kept] for each in segments.means(actual))
    return Figures(
        {"Mean": [*map(write, mean.tolist())], INTERVAL: _intervals(low, high, write)}, mean
    )


def survival_figures(fitted: Model | Forest, cohorts: Cohorts, kept: list[int]) -> Figures:
    """The columns of `Rules.table`, for the segments at `kept`."""
    risk, low, high = (each[kept] for each in cohorts.risks())
    each, time = [cohorts[k] for k in kept], landmark(fitted)
    columns = {
        "Events": [*map(number, cohorts.events[kept].tolist())],
        "Observed risk": [*map(risk_text, risk.tolist())],
        INTERVAL: _intervals(low, high, risk_text),
        "Median": [time_text(cohort.median) for cohort in each],
        f"Event-free at {time_text(time)}": [share_text(c.survival_at(time)) for c in each],
    }
    return Figures(columns, risk)


def exposure_figures(
    rates: EventRates, predicted: Floats, write: Callable[[float], str], kept: Any = slice(None)
) -> Figures:
    """`predicted` is each segment's rate."""
    rate, low, high = (each[kept] for each in rates.interval())
    columns = {
        "Exposure": [*map(amount, rates.exposure[kept].tolist())],
        "Events": [*map(amount, rates.events[kept].tolist())],
        "Rate": ["n/a" if math.isnan(each) else write(each) for each in rate.tolist()],
        INTERVAL: _intervals(low, high, write),
        "Actual/expected": decimals(ratio(rate, predicted[kept]), 2),
    }
    return Figures(columns, rate)


def size_figures(segments: Segments, is_weighted: bool, kept: Any = slice(None)) -> dict[str, Any]:
    return {
        "Weight" if is_weighted else "Rows": [*map(number, segments.totals[kept].tolist())],
        "Share": [*map(percent, segments.coverage[kept].tolist())],
    }


def share_text(share: float) -> str:
    return "n/a" if math.isnan(share) else percent(share)


def value_writer(values: Floats) -> Callable[[float], str]:
    """Writes a number with the digits that these predictions need."""
    known = values[~np.isnan(values)]
    return partial(outcome, digits_needed=digits_needed(known if len(known) else np.zeros(1)))


def on_training_rows(model: Model, leaves: NDArray[np.intp]) -> Tested | None:
    """The counts that a classifier keeps, if each of them is a number of observations."""
    if model.observed is None or model.repeats is not None:
        return None
    counts = model.observed[leaves, : len(model.target.classes[0])]
    rule, actual = counts.nonzero()
    weights = counts[rule, actual].astype(np.float64)
    return Tested(leaves, Segments(rule, len(leaves), weights, np.ones(len(rule))), actual)


def describe_evidence(
    model: Model,
    tested: Mapping[int, Tested],
    sample: Sample | None,
    classes: Sequence[int],
    ids: Sequence[int],
) -> list[dict[str, Any]]:
    """A view for each of `classes`, or one of the means. `ids` are the page's nodes."""
    if not tested:
        return []
    is_weighted = sample is not None and sample.weights is not None
    source = "training rows" if sample is None else "evaluated rows"
    names = {k: clip(label(model.target.classes[0][k])) for k in classes}
    write, views = value_writer(model.tree.values[:, 0]), []
    level = "mean" if model.target.survival is None else "observed risk"
    level = level if model.target.exposure is None else "rate"
    for k, name in names.items() or [(None, clip(quote(model.target.names[0])))]:
        rules: dict[int, dict[str, Any]] = {}
        for step, (leaves, segments, actual) in sorted(tested.items()):
            kept = np.isin(leaves, ids)
            if model.target.survival is not None and sample is not None:
                rules_kept = kept.nonzero()[0].tolist()
                columns, levels = survival_figures(model, sample.cohorts(segments), rules_kept)
            elif sample is not None and sample.exposure is not None:
                rates, predicted = sample.event_rates(segments), model.tree.values[leaves, 0]
                columns, levels = exposure_figures(rates, predicted, write, kept)
            elif k is None:
                columns, levels = mean_figures(segments, actual, write, kept)
            else:
                columns, levels = rate_figures(segments, actual == k, kept)
            columns = size_figures(segments, is_weighted, kept) | columns
            _add(rules, step, leaves[kept].tolist(), Figures(columns, levels))
        views.append(
            {
                "subject": name,
                "source": source,
                "order": f"Highest {level} first"
                if k is None
                else f"Highest share of {name} first",
                "note": " ".join(_note(model, sample, name)),
                "headings": list(columns),
                "steps": sorted(tested),
                "rules": rules,
            }
        )
    return views


def _add(rules: dict[int, dict[str, Any]], step: int, ids: list[int], figures: Figures) -> None:
    """A node's figures are the same at any size, but its interval borrows from the other leaves."""
    for i, (node, level) in enumerate(zip(ids, figures.levels.tolist(), strict=True)):
        if node not in rules:
            cells = [None if name == INTERVAL else c[i] for name, c in figures.columns.items()]
            finite = level if math.isfinite(level) else None
            rules[node] = {"cells": cells, "level": finite, "intervals": []}
        intervals, interval = rules[node]["intervals"], figures.columns[INTERVAL][i]
        if not intervals or intervals[-1][1] != interval:
            intervals.append((step, interval))


def _intervals(low: Floats, high: Floats, write: Callable[[float], str]) -> list[str]:
    ends = zip(low.tolist(), high.tolist(), strict=True)
    return ["n/a" if math.isnan(a) else f"{write(a)} to {write(b)}" for a, b in ends]


def _note(model: Model, sample: Sample | None, name: str) -> Iterable[str]:
    if sample is None or sample.y is None:
        unweighted = ", without their weights" * has_uneven_weights(model)
        yield f"The figures beside each rule are from the training rows{unweighted}."
        yield "Those flatter the rules, and new rows may well fall outside the intervals."
    else:
        yield f"The figures beside each rule are from the {count(len(sample.y), 'evaluated row')}."
        yield sample.remark
    if model.target.classes:
        yield f"An event is a row of class {name}. {RATE_TERMS}"
    elif model.target.survival is not None:
        yield RISK_TERMS
    elif model.target.exposure is not None:
        yield f"Rate is the actual {name} for one unit of {clip(quote(model.target.exposure))}."
    else:
        yield f"Mean is the actual mean of {name}."
