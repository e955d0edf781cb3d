"""What the charts with a curve for each class have in common."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._rules.colours import class_colour
from ..metrics._inputs import read_relative_weights
from ._figure import GREY, axes, legend, require_matplotlib
from ._inputs import class_positions, classes_of, interest_of
from ._names import column_names, level_names

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

#: A second cue beside colour.
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))

#: Eleven shapes against twelve colours, so that a repeated colour gets another shape.
MARKERS = "o^sDvP<X>ph"


class ClassScores(NamedTuple):
    """One class against the rest."""

    name: str
    is_actual: NDArray[np.bool_]
    probabilities: NDArray[np.float64]
    style: dict[str, Any]


def read_classes(
    model: Any, X: Any, y: Any, sample_weight: Any, positive: Any, full_names: bool, picture: str
) -> tuple[str, list[ClassScores]]:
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
        ClassScores(names[k], actual == k, probabilities[:, k], line_style(rank))
        for rank, k in enumerate(range(len(classes)) if position is None else [position])
    ]
    return column_names([name], full_names)[0], drawn


def with_both_kinds(
    classes: list[ClassScores], sample_weight: Any, curve: str
) -> tuple[list[ClassScores], list[str]]:
    """The classes that have some of the weight but not all, and a note on any others."""
    weights = read_relative_weights(sample_weight, len(classes[0].is_actual))
    counted = slice(None) if weights is None else weights > 0
    drawn = [one for one in classes if len(np.unique(one.is_actual[counted])) == 2]
    if not drawn and len(classes) == 1 and not classes[0].is_actual[counted].any():
        found = f"only one class, or none of {classes[0].name}"
        raise ValueError(f"y has rows of {found}. {curve} needs that class and another.")
    if not drawn:
        raise ValueError(f"y has rows of only one class. {curve} needs two or more.")
    n_absent = len(classes) - len(drawn)
    return drawn, [f"Not shown, having no rows: {n_absent} of the classes."] * bool(n_absent)


def square_axes(ax: "Axes | None", n_curves: int) -> "Axes":
    return axes(ax, (5.0 if n_curves == 1 else 7.0 if n_curves < 14 else 9.0, 4.8))


def frame(
    ax: "Axes",
    entries: Sequence[tuple["Artist", str]],
    diagonal: str,
    title: str,
    is_one_curve: bool,
) -> None:
    (line,) = ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, zorder=1)
    ax.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04))
    legend(ax, [*entries, (line, diagonal)], "lower right" if is_one_curve else None, title)


def line_style(rank: int) -> dict[str, Any]:
    return {"color": class_colour(rank), "linestyle": _DASHES[rank % len(_DASHES)]}
