"""How well a classifier's probabilities rank the rows, and whether they mean what they say."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import metrics
from .._rules.colours import class_colour
from ..metrics._inputs import read_relative_weights
from ._figure import GREY, axes, finish, legend, require_matplotlib
from ._inputs import class_positions, classes_of, interest_of
from ._names import column_names, level_names

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

#: A second cue beside colour.
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))


class _Class(NamedTuple):
    """One class against the rest."""

    name: str
    is_actual: NDArray[np.bool_]
    probabilities: NDArray[np.float64]
    style: dict[str, Any]


def roc(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    positive: Any = None,
    full_names: bool = False,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the ROC curve of the class of interest, or of each of several against the rest.

    Parameters
    ----------
    model : fitted classifier
    X, y
        The rows to judge it on, best held out from the fit.
    sample_weight : array-like of shape (n_rows,), optional
    positive : label, optional
        The class to draw. Of two, it is by default 1, True or yes, else the rarer.
    full_names : bool, default=False
        Never shorten a name.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    title, classes = _read(model, X, y, sample_weight, positive, full_names, "roc")
    curves, notes = [], []
    for one in classes:
        area = metrics.auc(one.is_actual, one.probabilities, sample_weight)
        if not np.isnan(area):
            curves.append(
                (one, area, metrics.roc_curve(one.is_actual, one.probabilities, sample_weight))
            )
    if not curves:
        raise ValueError("y has rows of only one class. A ROC curve needs two or more.")
    if len(curves) < len(classes):
        notes.append(f"Not shown, having no rows: {len(classes) - len(curves)} of the classes.")
    ax = _square_axes(ax, len(classes))
    entries = [
        (ax.plot(*curve[:2], lw=2, **one.style)[0], f"{one.name} (AUC {area:.3f})")
        for one, area, curve in curves
    ]
    _frame(ax, entries, "Chance", title)
    return finish(ax, "False positive rate", "True positive rate", notes)


def calibration(
    model: Any,
    X: Any,
    y: Any,
    *,
    n_bins: int = 10,
    sample_weight: Any = None,
    positive: Any = None,
    full_names: bool = False,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw how often a class occurs against the probability that the model gave it.

    The class of interest is drawn, or else each of several. A point's area grows with its rows.

    Parameters
    ----------
    model : fitted classifier
    X, y
        The rows to judge it on. On its own training rows, a tree is calibrated by construction.
    n_bins : int, default=10
        The number of equal ranges of probability. An empty one has no point.
    sample_weight : array-like of shape (n_rows,), optional
    positive : label, optional
        The class to draw. Of two, it is by default 1, True or yes, else the rarer.
    full_names : bool, default=False
        Never shorten a name.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    title, classes = _read(model, X, y, sample_weight, positive, full_names, "calibration")
    curves = [
        metrics.calibration_curve(one.is_actual, one.probabilities, sample_weight, n_bins=n_bins)
        for one in classes
    ]
    ax = _square_axes(ax, len(classes))
    entries = []
    for one, (observed, predicted, share) in zip(classes, curves, strict=True):
        entries.append((ax.plot(predicted, observed, lw=1.5, **one.style)[0], one.name))
        ax.scatter(
            predicted, observed, 15 + 300 * share, one.style["color"], edgecolors="white", zorder=3
        )
    _frame(ax, entries, "Perfect", title)
    note = f"Larger points hold more {'rows' if sample_weight is None else 'weight'}."
    observed_title = "Observed share" + " of the weight" * (sample_weight is not None)
    return finish(ax, "Predicted probability", observed_title, [note])


def _read(
    model: Any, X: Any, y: Any, sample_weight: Any, positive: Any, full_names: bool, picture: str
) -> tuple[str, list[_Class]]:
    """The target's name, and the classes to draw."""
    require_matplotlib()
    classes = classes_of(model, picture)
    if classes is None:
        raise TypeError(f"{picture} needs a classifier. For a regressor, use plot.residuals.")
    probabilities = model.predict_proba(X)
    actual, name = class_positions(classes, y, len(probabilities))
    position = interest_of(
        model, classes, positive, actual, read_relative_weights(sample_weight, len(actual))
    )
    names = level_names(classes, full_names)
    drawn = [
        _Class(
            names[k],
            actual == k,
            probabilities[:, k],
            {"color": class_colour(rank), "linestyle": _DASHES[rank % len(_DASHES)]},
        )
        for rank, k in enumerate(range(len(classes)) if position is None else [position])
    ]
    return column_names([name], full_names)[0], drawn


def _square_axes(ax: "Axes | None", n_curves: int) -> "Axes":
    return axes(ax, (5.0 if n_curves == 1 else 7.0 if n_curves < 14 else 9.0, 4.8))


def _frame(ax: "Axes", entries: Sequence[tuple["Artist", str]], diagonal: str, title: str) -> None:
    (line,) = ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, zorder=1)
    ax.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04))
    legend(ax, [*entries, (line, diagonal)], "lower right" if len(entries) == 1 else None, title)
