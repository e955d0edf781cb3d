"""Kaplan-Meier curves: of a tree's rules, or of a forest's bands of risk."""

from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._model.forest import Forest
from .._model.model import Model
from .._model.tree import LEAF
from .._model.unwrap import fitted_of
from .._review.bands import risk_bands
from .._rules.colours import curve_colour
from .._rules.sample import Sample
from .._rules.survival import risk_text, time_text, time_title, training_cohorts
from .._support.text import amount, short_repr
from ..metrics._cohorts import Cohort
from ._figure import GREY, axes, finish, legend, put_percents, require_matplotlib
from ._names import column_names

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

#: Unasked, and on request.
_MAX_CURVES, _MAX_ASKED_CURVES = 8, 11
#: More marks of censoring would only thicken a line, and then no line has any.
_MAX_MARKS = 150
#: In points: a line of the table of rows at risk, and the room for the axis above it.
_LINE, _AXIS_ROOM = 12, 36


class _Group(NamedTuple):
    name: str
    risk: float
    cohort: Cohort


def survival(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    sample_weight: Any = None,
    rules: Any = None,
    at_risk: bool = True,
    full_names: bool = False,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the Kaplan-Meier curve of each rule of a survival tree, by its number in `rules()`.

    A forest has no rules, so its curves are those of the quarters of `X`, by predicted risk.

    Parameters
    ----------
    model : CARTSurvival or ForestSurvival
    X, y : optional
        The rows whose curves are drawn, best held out from the fit. By default, a tree's own.
    sample_weight : array-like of shape (n_rows,), optional
    rules : list of int, optional
        The numbers of up to 11 rules to draw. By default, the eight with the most rows.
    at_risk : bool, default=True
        Below the chart, count each curve's rows that are still followed, or their weight.
    full_names : bool, default=False
        Never shorten a name.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_matplotlib()
    fitted = fitted_of(model)
    if fitted.target.survival is None:
        raise TypeError(
            f"survival needs a CARTSurvival or a ForestSurvival, not a {type(model).__name__}."
        )
    if (X is None) != (y is None) or (X is None and sample_weight is not None):
        raise ValueError("The curves of other rows need both X and y. Give both, or neither.")
    sample = None if X is None else Sample.read(fitted, X, y, sample_weight, "rows")
    if isinstance(fitted, Forest):
        groups, notes = (
            _of_forest(fitted, sample, rules),
            ["The bands are quarters, by predicted risk."],
        )
    else:
        groups, notes = _of_tree(fitted, sample, rules)

    notes.insert(0, f"Kaplan-Meier curves of the {'training' if X is None else 'given'} rows.")
    ax = axes(ax, (9.6, 4.6 + at_risk * (len(groups) + 1) * _LINE / 72))
    # In the order in which the curves tend to lie, from the top.
    groups.sort(key=lambda group: group.risk)
    entries = [(_draw(ax, group.cohort, k), _describe(group)) for k, group in enumerate(groups)]
    if max((~cohort.events).sum() for *_, cohort in groups) <= _MAX_MARKS:
        notes[0] += " A tick is a censored row."
        for k, (*_, cohort) in enumerate(groups):
            ends = cohort.times[~cohort.events]
            ax.scatter(ends, cohort.curve.at(ends), 22, curve_colour(k), marker="|", linewidths=0.9)
    ax.axhline(0.5, color=GREY, linewidth=0.6, linestyle=":", zorder=1)
    end = max(group.cohort.curve.end for group in groups) or 1.0
    ax.set(xlim=(-0.03 * end, 1.02 * end), ylim=(-0.02, 1.02))
    put_percents(ax.yaxis)
    legend(ax, entries, None, "Predicted risk, observed median")
    title = time_title(fitted.target, lambda name: column_names([name], full_names)[0])
    finish(ax, title, "Event-free", notes)
    if at_risk:
        _count_at_risk(ax, groups, end)
    return ax


def _of_tree(model: Model, sample: Sample | None, rules: Any) -> tuple[list[_Group], list[str]]:
    cohorts = training_cohorts(model) if sample is None else sample.cohorts(sample.by_rule(model))
    totals, notes = cohorts.segments.totals, []
    if rules is None:
        chosen = np.argsort(-totals, kind="stable")[:_MAX_CURVES].tolist()
        if np.count_nonzero(totals) > _MAX_CURVES:
            notes.append(f"The {_MAX_CURVES} largest of {len(totals):,} rules; see rules=.")
    else:
        chosen = _read_rules(rules, len(totals))
    if empty := [str(k + 1) for k in sorted(chosen) if not totals[k]]:
        if len(empty) == len(chosen):
            raise ValueError("None of these rows reaches the rules that were asked for.")
        notes.append(f"Not shown, having no rows: rule {', '.join(empty)}.")
    risks = model.tree.values[model.tree.nodes["left"] == LEAF, 0].tolist()
    return [_Group(f"Rule {k + 1}", risks[k], cohorts[k]) for k in chosen if totals[k]], notes


def _read_rules(rules: Any, n_rules: int) -> list[int]:
    """Positions, from the rules' numbers."""
    numbers = list(rules) if np.iterable(rules) else [rules]
    if not numbers or not all(isinstance(k, Integral) and 1 <= int(k) <= n_rules for k in numbers):
        raise ValueError(f"rules must hold numbers from 1 to {n_rules:,}, not {short_repr(rules)}.")
    positions = sorted({int(number) - 1 for number in numbers})
    if len(positions) > _MAX_ASKED_CURVES:
        raise ValueError(f"More than {_MAX_ASKED_CURVES} curves cannot be told apart. Give fewer.")
    return positions


def _of_forest(forest: Forest, sample: Sample | None, rules: Any) -> list[_Group]:
    if sample is None or rules is not None:
        raise ValueError(
            "A forest has no rules, so its curves are those of rows in groups of predicted risk. "
            "Give X and y, best held out from the fit, and no rules."
        )
    _, risks, cohorts = risk_bands(forest, sample)
    filled = cohorts.segments.totals.nonzero()[0].tolist()
    return [_Group(f"Band {k + 1}", risks.item(k), cohorts[k]) for k in filled]


def _describe(group: _Group) -> str:
    return f"{group.name}: risk {risk_text(group.risk)}, median {time_text(group.cohort.median)}"


def _draw(ax: "Axes", cohort: Cohort, rank: int) -> "Artist":
    curve = cohort.curve
    times = np.concatenate([[0], curve.times, [curve.end]])
    heights = np.append(1.0, curve.at(times[1:]))
    return ax.plot(times, heights, drawstyle="steps-post", lw=1.8, color=curve_colour(rank))[0]


def _count_at_risk(ax: "Axes", groups: list[_Group], end: float) -> None:
    ticks = [time for time in ax.get_xticks() if 0 <= time <= end]
    ax.set_xticks(ticks)  # so that they stay above their counts

    def write(text: str, time: float | None, line: int, **style: Any) -> None:
        offset = (-12 if time is None else 0, -_AXIS_ROOM - _LINE * line)
        ax.annotate(
            text,
            (time or 0, 0),
            offset,
            xycoords=ax.transAxes if time is None else ax.get_xaxis_transform(),
            textcoords="offset points",
            annotation_clip=False,
            ha="right" if time is None else "center",
            va="top",
            size="small",
            **style,
        )

    write("At risk", None, 0, color=GREY)
    for line, group in enumerate(groups, 1):
        write(group.name, None, line, color=curve_colour(line - 1), weight="bold")
        for time in ticks:
            write(amount(group.cohort.at_risk(time), 3), time, line, gid="at-risk")
