"""Partial dependence: how a model's mean prediction moves with one column."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._model.schema import LEVEL_KINDS, OTHER
from .._model.unwrap import fitted_of
from .._rules.conditions import OTHER_TEXT
from .._scoring.dependence import Dependence, PartialDependence
from .._support.arrays import Floats
from .._table import encode_value
from ..metrics._interest import class_of_interest, refuse_positive, training_tallies
from ._axis import Scale
from ._curves import MARKERS, line_style
from ._figure import GREY, axes, finish, legend, put_percents, require_matplotlib
from ._inputs import classes_of
from ._names import column_names, level_names
from ._text import literal, rate_percent

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

_MAX_LEVELS = 40
#: Up to so many whole numbers get a point each.
_MAX_POINTS = 25
#: The panel for a missing value: its gap and its width, as shares of the axes' width.
_PANEL_GAP, _PANEL_WIDTH = 0.06, 0.1
_MISSING_TEXT = "missing"


class _Row(NamedTuple):
    """A line of the chart of a category."""

    name: str
    #: For each curve.
    means: Floats
    n_rows: int


def dependence(
    model: Any,
    X: Any,
    feature: str | int | None = None,
    *,
    sample_weight: Any = None,
    positive: Any = None,
    full_names: bool = False,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the mean prediction when one column is set to each of its values in every row.

    `cart_core.partial_dependence` returns the same numbers.

    Parameters
    ----------
    model : fitted tree or forest
    X : table
        The rows to average over. If some lack the value, a missing value is drawn too.
    feature : name or position, optional
        By default, the most important column.
    sample_weight : array-like of shape (n_rows,), optional
    positive : label, optional
        The class whose probability is drawn. Of two, it is by default 1, True or yes, else the
        rarer. Of more, each is drawn.
    full_names : bool, default=False
        Never shorten a name.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_matplotlib()
    fitted, classes = fitted_of(model), classes_of(model, "dependence", reads_y=False)
    (target,) = column_names(fitted.target.names, full_names)
    drawn, names, title = [0], [target], f"Mean predicted {target}"
    if classes is None:
        refuse_positive(positive)
    else:
        names, title = level_names(classes, full_names), "Mean probability"
        position = class_of_interest(tuple(classes), positive, training_tallies(model)[0])
        drawn = list(range(len(classes))) if position is None else [position]
        title += "" if position is None else f" of {target} = {names[position]}"

    feature = int(fitted.importances.argmax()) if feature is None else feature
    asked = Dependence(model, X, feature, sample_weight)
    result, scale = asked.at(), Scale(asked.feature, asked.column)
    name = column_names(fitted.schema.names, full_names)[fitted.schema.names.index(result.feature)]
    gap = 0.0
    mean_axis: Axis
    if scale.feature.kind in (*LEVEL_KINDS, "boolean"):
        rows, notes = _rows(result, scale, drawn, full_names)
        ax = axes(ax, (6.8, max(2.6, 1.3 + 0.22 * len(rows))))
        marks, mean_axis = _draw_rows(ax, rows, len(asked.column)), ax.xaxis
        labels = title, name
    else:
        ax = axes(ax)
        marks, notes = _draw_curves(ax, result, scale, drawn)
        scale.put_ticks(ax.xaxis, full_names)
        labels, mean_axis = (scale.title(name), title), ax.yaxis
        if result.missing is not None:
            _draw_missing(ax, np.atleast_1d(result.missing)[drawn])
            gap = _PANEL_GAP + _PANEL_WIDTH
    if classes is not None:
        put_percents(mean_axis)
    if len(drawn) > 1:
        legend(ax, list(zip(marks, names, strict=True)), None, target, gap)
    if asked.position not in fitted.used_features:
        notes.append("The model does not use this column.")
    return finish(ax, *labels, notes)


def _draw_curves(
    ax: "Axes", result: PartialDependence, scale: Scale, drawn: list[int]
) -> tuple[list["Artist"], list[str]]:
    grid = np.array([encode_value(scale.feature, value) for value in result.values])
    style: dict[str, Any] = {"drawstyle": "steps-post" if result.is_exact else "default"}
    notes = [] if result.is_exact else [f"The line joins {len(grid)} values."]
    is_every_value = len(grid) == 1 or (scale.is_whole and (np.diff(grid) == 1).all())
    if is_every_value and len(grid) <= _MAX_POINTS:
        style = {"marker": "o", "markersize": 5}
    means = result.means.reshape(len(grid), -1)[:, drawn]
    lines: list[Artist] = [
        ax.plot(scale.position(grid), curve, lw=2, **style, **line_style(rank))[0]
        for rank, curve in enumerate(means.T)
    ]
    finite = scale.values[np.isfinite(scale.values)]
    deciles = scale.position(np.quantile(finite, np.arange(1, 10) / 10, method="nearest"))
    ax.vlines(deciles, 0, 0.025, GREY, lw=1, transform=ax.get_xaxis_transform(), gid="deciles")
    return lines, ["Marks along the bottom part the rows into tenths.", *notes]


def _draw_missing(ax: "Axes", means: Floats) -> None:
    """In a panel of its own, since a missing value has no place along the axis."""
    panel = ax.inset_axes((1 + _PANEL_GAP, 0, _PANEL_WIDTH, 1), sharey=ax, gid="missing")
    for rank, mean in enumerate(means):
        panel.plot([-0.6, 0.6], [mean, mean], lw=2, **line_style(rank))
    panel.set_xticks([0], [_MISSING_TEXT])
    panel.set_xlim(-1, 1)
    panel.yaxis.set_visible(False)
    panel.spines[["top", "right", "left"]].set_visible(False)


def _rows(
    result: PartialDependence, scale: Scale, drawn: list[int], full_names: bool
) -> tuple[list[_Row], list[str]]:
    """The commonest levels, highest first unless they have an order; then the rest, and gaps."""
    is_gap, n_levels = np.isnan(scale.values), len(result.values)
    codes = scale.values[~is_gap].astype(np.intp) + (scale.feature.kind == "boolean")
    counts = np.bincount(codes, minlength=n_levels + 1)
    sizes = counts.tolist()
    names = level_names(result.values, full_names)
    shown = np.sort(np.argsort(-counts[1:], kind="stable")[:_MAX_LEVELS]).tolist()
    rows = [_Row(names[k], np.atleast_1d(result.means[k])[drawn], sizes[k + 1]) for k in shown]
    if scale.feature.kind == "category":
        rows.sort(key=lambda row: -row.means[0])
    for name, means, n_rows in (
        (OTHER_TEXT, result.other, sizes[OTHER]),
        (f"<{_MISSING_TEXT}>", result.missing, int(is_gap.sum())),
    ):
        if means is not None:
            rows.append(_Row(name, np.atleast_1d(means)[drawn], n_rows))
    notes = ["In brackets: the share of the rows."]
    if len(shown) < n_levels:
        notes.append(f"The {len(shown)} commonest of {n_levels:,} categories.")
    return rows, notes


def _draw_rows(ax: "Axes", rows: list[_Row], n_rows: int) -> list["Artist"]:
    places, means = np.arange(len(rows)), np.array([row.means for row in rows])
    marks: list[Artist] = [
        ax.plot(curve, places, MARKERS[rank % len(MARKERS)], color=line_style(rank)["color"])[0]
        for rank, curve in enumerate(means.T)
    ]
    labels = [f"{row.name} ({rate_percent(row.n_rows / n_rows)})" for row in rows]
    ax.set_yticks(places, labels, **literal(*labels))
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.grid(axis="y", color="#e3e3e3")
    return marks
