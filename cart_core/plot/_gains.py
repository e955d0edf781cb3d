"""Cumulative gains: how much of the outcome lies in the rows that a model ranks highest."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import metrics
from .._support.arrays import Floats
from .._table import warn_if_reordered
from .._table.targets import read_numbers
from ..metrics._inputs import read_chunk_weights, read_relative_weights
from ..metrics._interest import refuse_positive
from ..metrics._ranking import Ranking
from ._curves import frame, line_style, read_classes, square_axes, with_both_kinds
from ._figure import GREY, finish, legend, put_percents, require_matplotlib
from ._inputs import as_rates, classes_of, one_column, refuse_exposure
from ._names import column_names
from ._text import rounded, whole_percent

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

#: The share of the rows at which a lone curve is read out in words.
_TOP = 0.2


def gains(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    exposure: Any = None,
    positive: Any = None,
    full_names: bool = False,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the share of a class that is captured by taking the likeliest rows first.

    The class of interest is drawn, or else each of several. In regression it is the share of the
    total of `y` or, if some values are negative, their running total.

    Parameters
    ----------
    model : fitted classifier or regressor
    X, y
        The rows to judge it on, best held out from the fit.
    sample_weight : array-like of shape (n_rows,), optional
    exposure : array-like of shape (n_rows,), optional
        For a model of rates. The curve is then of the events against the exposure.
    positive : label, optional
        The class to draw. Of two, it is by default 1, True or yes, else the rarer.
    full_names : bool, default=False
        Never shorten a name.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_matplotlib()
    warn_if_reordered({"X": X, "y": y, "sample_weight": sample_weight, "exposure": exposure})
    if classes_of(model, "gains") is None:
        refuse_positive(positive)
        return _of_amounts(model, X, y, sample_weight, exposure, full_names, ax)

    refuse_exposure(exposure)
    unit = "rows" if sample_weight is None else "weight"
    title, classes = read_classes(model, X, y, sample_weight, positive, full_names, "gains")
    drawn, notes = with_both_kinds(classes, sample_weight, "A gains curve")
    curves = [metrics.gains_curve(one.is_actual, one.probabilities, sample_weight) for one in drawn]
    ax = square_axes(ax, len(drawn))
    entries: list[tuple[Artist, str]] = [
        (ax.plot(*curve[:2], lw=2, **one.style)[0], one.name)
        for one, curve in zip(drawn, curves, strict=True)
    ]
    subject = "each class"
    if len(drawn) == 1:
        (one,), subject = drawn, f"{title} = {drawn[0].name}"
        best = metrics.gains_curve(one.is_actual, one.is_actual.astype(float), sample_weight)
        entries = [(entries[0][0], "Model"), _perfect(ax, *best[:2])]
        notes.append(_reading(*curves[0][:2], unit, "class"))
    frame(ax, entries, "Chance", title if drawn[1:] else "", is_one_curve=len(drawn) == 1)
    put_percents(ax.xaxis, ax.yaxis)
    return finish(
        ax, f"Share of the {unit}, likeliest first", f"Share of {subject} captured", notes
    )


def _of_amounts(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any,
    exposure: Any,
    full_names: bool,
    ax: "Axes | None",
) -> "Axes":
    predicted = model.predict(X)
    unit = "exposure" if exposure is not None else "rows" if sample_weight is None else "weight"
    target, values = read_numbers(y, len(predicted))
    actual, name = one_column(values, target.names)
    (name,) = column_names([name], full_names)
    actual, weights = as_rates(
        model, exposure, actual, read_relative_weights(sample_weight, len(actual))
    )
    # A share of the total means nothing if some rows take away from it.
    is_share = actual.min() >= 0 and bool(np.any(actual if weights is None else actual * weights))
    if not is_share and exposure is None:
        weights = read_chunk_weights(sample_weight, len(actual))
    weights = np.ones(len(actual)) if weights is None else weights

    def curve(scores: Floats) -> tuple[Floats, Floats]:
        taken, total, _ = Ranking.of_amounts(actual, scores, weights).from_the_top()
        return taken / taken[-1], total / total[-1] if is_share else total

    shares, captured = curve(predicted)
    ax = square_axes(ax, 1)
    (line,) = ax.plot(shares, captured, lw=2, **line_style(0))
    entries = [(line, "Model"), _perfect(ax, *curve(actual))]
    x_label = f"Share of the {unit}, highest prediction first"
    put_percents(ax.xaxis)
    if is_share:
        frame(ax, entries, "Chance", "", is_one_curve=True)
        put_percents(ax.yaxis)
        note = _reading(shares, captured, unit, "total")
        return finish(ax, x_label, f"Share of the total {name} captured", [note])
    (chance,) = ax.plot([0, 1], [0, captured[-1]], color=GREY, linewidth=0.8, zorder=1)
    legend(ax, [*entries, (chance, "Chance")], "best")
    peak = captured.argmax()
    (total,) = rounded([float(captured[peak])])
    note = f"The total peaks at {total}, with {whole_percent(shares[peak])} of the {unit}."
    return finish(ax, x_label, f"Running total of {name}", [note])


def _perfect(ax: "Axes", shares: Floats, captured: Floats) -> tuple["Artist", str]:
    return ax.plot(shares, captured, color=GREY, linestyle=":", linewidth=1.2)[0], "Perfect"


def _reading(shares: Floats, captured: Floats, unit: str, whole: str) -> str:
    """Among rows of equal score, any are as good as the others, so the curve is straight there."""
    top = float(np.interp(_TOP, shares, captured))
    return (
        f"Top {whole_percent(_TOP)} of the {unit}: {whole_percent(top)} of the {whole}, "
        f"a lift of {top / _TOP:.1f}."
    )
