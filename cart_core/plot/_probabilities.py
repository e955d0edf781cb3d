"""How well a classifier's probabilities rank the rows, and whether they mean what they say."""

from typing import TYPE_CHECKING, Any

from .. import metrics
from ._curves import frame, read_classes, square_axes, with_both_kinds
from ._figure import finish

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
    title, classes = read_classes(model, X, y, sample_weight, positive, full_names, "roc")
    drawn, notes = with_both_kinds(classes, sample_weight, "A ROC curve")
    ax, entries = square_axes(ax, len(classes)), []
    for one in drawn:
        area = metrics.auc(one.is_actual, one.probabilities, sample_weight)
        curve = metrics.roc_curve(one.is_actual, one.probabilities, sample_weight)
        entries.append((ax.plot(*curve[:2], lw=2, **one.style)[0], f"{one.name} (AUC {area:.3f})"))
    frame(ax, entries, "Chance", title, is_one_curve=len(entries) == 1)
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
    title, classes = read_classes(model, X, y, sample_weight, positive, full_names, "calibration")
    curves = [
        metrics.calibration_curve(one.is_actual, one.probabilities, sample_weight, n_bins=n_bins)
        for one in classes
    ]
    ax = square_axes(ax, len(classes))
    entries = []
    for one, (observed, predicted, share) in zip(classes, curves, strict=True):
        entries.append((ax.plot(predicted, observed, lw=1.5, **one.style)[0], one.name))
        ax.scatter(
            predicted, observed, 15 + 300 * share, one.style["color"], edgecolors="white", zorder=3
        )
    frame(ax, entries, "Perfect", title, is_one_curve=len(entries) == 1)
    note = f"Larger points hold more {'rows' if sample_weight is None else 'weight'}."
    observed_title = "Observed share" + " of the weight" * (sample_weight is not None)
    return finish(ax, "Predicted probability", observed_title, [note])
