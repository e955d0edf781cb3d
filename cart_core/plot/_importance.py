"""The columns that a model leans on."""

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from .._rules.colours import class_colour
from .._support.text import count, percent
from ._figure import axes, finish
from ._inputs import feature_names
from ._names import column_names, wrapped
from ._text import literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NAME_WIDTH = 40


def importance(
    model: Any, *, top: int | None = 20, full_names: bool = False, ax: "Axes | None" = None
) -> "Axes":
    """Draw ``feature_importances_`` as bars, largest first.

    Parameters
    ----------
    model : fitted classifier or regressor
    top : int or None, default=20
        The most columns to show; None for all. A note gives the share of the rest.
    full_names : bool, default=False
        Never shorten a name.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    if top is not None and (not isinstance(top, Integral) or top < 1):
        raise ValueError(f"top must be None or a whole number from 1, not {top!r}.")
    shares = np.asarray(model.feature_importances_)
    names = column_names(feature_names(model), full_names)
    ranked = np.argsort(-shares, kind="stable")
    shown = ranked[:top]
    rest, places = ranked[len(shown) :], np.arange(len(shown))

    labels = [wrapped(names[feature], _NAME_WIDTH) for feature in shown]
    row_height = 0.28 + 0.17 * max(label.count("\n") for label in labels)
    ax = axes(ax, (6.8, 1.2 + row_height * min(len(shown), 200)))
    bars = ax.barh(places, shares[shown], height=0.7, color=class_colour(0))
    ax.bar_label(bars, [percent(share) for share in shares[shown]], padding=3, **literal())
    ax.set_yticks(places, labels, **literal(*labels))
    ax.set(xlim=(0, 1.14 * shares.max() or 1), ylim=(len(shown) - 0.4, -0.6), xticks=[])
    ax.tick_params(axis="y", length=0)
    ax.spines["bottom"].set_visible(False)
    notes = [f"Not shown: {count(len(rest), 'column')}, with {percent(shares[rest].sum())} in all."]
    return finish(ax, "Importance, as a share of the total", "", notes if len(rest) else [])
