"""Any model's numeric predictions against what happened."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .. import metrics
from .._model.schema import Feature
from .._rules.colours import class_colour
from .._support.arrays import Floats
from .._support.text import short_repr
from .._table import read, read_vector
from .._table.targets import read_numbers
from ._axis import Scale, point_area, rows_to_show
from ._figure import GREY, INK, axes, finish, legend
from ._inputs import one_column
from ._names import column_names
from ._text import rounded

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The mean residual is drawn for up to so many groups, of about so many rows or more.
_MAX_GROUPS, _GROUP_ROWS = 20, 30


def residuals(
    y: Any,
    predicted: Any,
    x: Any = None,
    *,
    kind: Literal["actual", "residual"] = "actual",
    full_names: bool = False,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw how far a regression's predictions fall from the actual values.

    Parameters
    ----------
    y, predicted : array-like of shape (n_rows,)
        The actual values, and any model's predictions.
    x : column of numbers, dates or categories, optional
        With it, draw the points along `x`, the prediction and a segment for each residual.
        Without it, draw actual against predicted.
    kind : {"actual", "residual"}, default="actual"
        "residual" draws actual minus predicted, against the prediction or along `x`, with its
        mean in groups of neighbouring rows.
    full_names : bool, default=False
        Never shorten a name.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    if kind not in ("actual", "residual"):
        raise ValueError(f'kind must be "actual" or "residual", not {short_repr(kind)}.')
    (rmse,), r2 = rounded([metrics.rmse(y, predicted)]), metrics.r2(y, predicted)
    n_rows = len(read_vector(y, "y")[0])
    (actual, name), (fitted, _) = (
        one_column(values, target.names)
        for target, values in (read_numbers(column, n_rows) for column in (y, predicted))
    )
    scales = [] if x is None else [_read_x(x, n_rows)]
    rows, notes = rows_to_show(n_rows, scales)
    notes.insert(0, f"RMSE {rmse}, R² {r2:.3f}")
    name, *x_names = column_names([name, *(scale.feature.name for scale in scales)], full_names)
    ax = axes(ax)
    if kind == "residual":
        scale = scales[0] if scales else Scale(Feature(name), fitted)
        _around_zero(ax, scale, rows, actual - fitted)
        scale.put_ticks(ax.xaxis, full_names)
        x_label = scale.title(x_names[0]) if scales else f"Predicted {name}"
        return finish(ax, x_label, "Residual (actual \u2212 predicted)", notes)
    if not scales:
        _against_predicted(ax, actual[rows], fitted[rows])
        return finish(ax, f"Predicted {name}", f"Actual {name}", notes)
    _along(ax, scales[0], rows, actual[rows], fitted[rows])
    scales[0].put_ticks(ax.xaxis, full_names)
    return finish(ax, scales[0].title(x_names[0]), name, notes)


def _read_x(x: Any, n_rows: int) -> Scale:
    values, names = read_vector(x, "x", zoned=False)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"x has shape {values.shape}. Give one value for each of {n_rows:,} rows.")
    # The column itself is read, since an array forgets its time zone and its order of levels.
    return Scale.of(read(x if values.ndim == 2 else {"x": x}), 0, names[0] if names else "x")


def _against_predicted(ax: "Axes", actual: Floats, fitted: Floats) -> None:
    ends = [min(actual.min(), fitted.min()), max(actual.max(), fitted.max())]
    (line,) = ax.plot(ends, ends, color=GREY, linestyle="--", linewidth=1)
    ax.scatter(fitted, actual, point_area(len(actual)), class_colour(0), alpha=0.55, linewidths=0)
    legend(ax, [(line, "Perfect prediction")], "upper left")


def _around_zero(ax: "Axes", scale: Scale, rows: Any, errors: Floats) -> None:
    """The points are those of `rows`, and the means are of all rows that have a place."""
    area = point_area(len(rows))
    points = ax.scatter(
        scale.points(rows), errors[rows], area, class_colour(0), alpha=0.45, linewidths=0
    )
    ax.axhline(0, color=GREY, linestyle="--", linewidth=1)
    has_place = np.isfinite(scale.values)
    xs, errors = scale.values[has_place], errors[has_place]
    groups = xs
    if not scale.has_levels:
        n_groups = int(np.clip(len(xs) // _GROUP_ROWS, 1, _MAX_GROUPS))
        starts = np.quantile(xs, np.arange(n_groups) / n_groups, method="higher")
        groups = starts[starts.searchsorted(xs, "right") - 1]
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    centres, means = (np.bincount(group_of, each / sizes[group_of]) for each in (xs, errors))
    style: dict[str, Any] = {
        "marker": "o",
        "markersize": 4,
        "linestyle": "" if scale.has_levels else "-",
    }
    (line,) = ax.plot(scale.position(centres), means, color=INK, **style)
    legend(ax, [(points, "Residual"), (line, "Mean")], None)


def _along(ax: "Axes", scale: Scale, rows: Any, actual: Floats, fitted: Floats) -> None:
    xs = scale.points(rows)
    order = np.argsort(xs, kind="stable")
    xs, actual, fitted = xs[order], actual[order], fitted[order]
    area = point_area(len(xs))
    segments = ax.vlines(xs, fitted, actual, class_colour(1), linewidth=area / 24, zorder=1)
    points = ax.scatter(xs, actual, area, INK, linewidths=0, zorder=2)

    # A line would be a scribble if the predictions depend on more than x.
    moves = np.sign(np.diff(fitted))
    changes = moves[moves != 0]
    n_turns = np.count_nonzero(np.diff(changes))
    style: dict[str, Any] = {"linewidth": 2}
    if scale.has_levels or moves[np.diff(xs) == 0].any() or n_turns > max(2, len(xs) / 5):
        style = {"linestyle": "", "marker": "_", "markeredgewidth": 1.6}
    elif 2 * len(changes) < len(moves):
        style["drawstyle"] = "steps-mid"
    (line,) = ax.plot(xs, fitted, color=class_colour(0), zorder=3, **style)
    legend(ax, [(points, "Actual"), (line, "Predicted"), (segments, "Residual")], None)
