"""The error of each subtree along the pruning sequence."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._model.unwrap import model_of
from .._rules.colours import class_colour
from ._figure import GREY, INK, axes, finish, legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Longer sequences get bars at only some sizes, and larger trees a logarithmic axis.
_MAX_BARS, _MAX_LINEAR_LEAVES = 30, 30


def pruning(model: Any, *, ax: "Axes | None" = None) -> "Axes":
    """Draw training and cross-validated error against tree size, and mark the chosen size.

    The bars are one standard error each way. A tree fitted with a numeric `cp`, or with None, has
    cross-validated errors only if it was given `cv`.

    Parameters
    ----------
    model : CARTClassifier or CARTRegressor
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    fitted = model_of(model)
    table, chosen = fitted.cp_table, fitted.tree.n_leaves
    ax, leaves = axes(ax), table["n_splits"] + 1
    row = int(leaves.searchsorted(chosen, "right")) - 1
    marks: dict[str, Any] = {"marker": "o", "markersize": 3.5}
    marked = np.arange(len(leaves))
    if len(leaves) > _MAX_BARS:
        spaced = leaves.searchsorted(np.geomspace(1, leaves[-1], _MAX_BARS).round())
        marked = np.union1d(spaced, [row])
    (training,) = ax.plot(
        leaves, table["rel_error"], color=class_colour(1), markevery=marked, **marks
    )
    entries: list[tuple[Any, str]] = [(training, "Training")]
    errors, notes = table["rel_error"], ["Fit with cv=10 to see the cross-validated error too."]
    if "cv_error" in table:
        errors, spread, notes = table["cv_error"], table["cv_std"], []
        marks |= {"markevery": marked, "errorevery": marked, "elinewidth": 0.8, "capsize": 2}
        curve = ax.errorbar(leaves, errors, spread, color=class_colour(0), **marks)
        bound = ax.axhline((errors + spread)[errors.argmin()], color=GREY, ls=":", linewidth=1)
        entries += [(curve, "Cross-validated"), (bound, "Lowest + 1 standard error")]
    (ring,) = ax.plot(chosen, errors[row], "o", markersize=12, mfc="none", color=INK, gid="chosen")
    entries.append((ring, f"Chosen: {chosen:,} {'leaf' if chosen == 1 else 'leaves'}"))
    _scale_sizes(ax, max(chosen, int(leaves[-1])))
    legend(ax, entries, "best")
    return finish(ax, "Leaves", "Error, relative to a single leaf", notes)


def _scale_sizes(ax: "Axes", largest: int) -> None:
    from matplotlib import ticker

    if largest <= _MAX_LINEAR_LEAVES:
        ax.set_xlim(0.5, largest + 0.5)
        ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, min_n_ticks=1))
        return
    ax.set_xscale("log")
    ax.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if largest < 2_000 else (1,)))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.xaxis.set_minor_formatter(ticker.NullFormatter())
