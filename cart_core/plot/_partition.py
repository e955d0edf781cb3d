"""A model's predictions over one or two columns, under the rows themselves."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._rules.colours import class_colour, class_fill, rate_fills
from .._support.arrays import Floats
from .._table.targets import read_numbers
from ..metrics._interest import refuse_positive
from ._axis import point_area
from ._curves import MARKERS
from ._figure import GREY, INK, axes, finish, group_thousands, legend, require_matplotlib
from ._inputs import as_rates, class_positions, classes_of, interest_of, one_column, refuse_exposure
from ._key import rate_entries
from ._names import column_names, level_names, wrapped
from ._plane import Plane
from ._text import literal

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

#: Regions are paler than nodes, so that the points stand out.
_REGION_OPACITY = 0.45
_RARE_RANGES = (0.004, 0.02, 0.04, 0.1, 0.2, 0.4)


def partition(
    model: Any,
    X: Any,
    y: Any,
    *,
    exposure: Any = None,
    features: Any = None,
    positive: Any = None,
    full_names: bool = False,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the rectangles into which a model cuts two columns, with the rows on top.

    For one column, draw the step function: the predicted value, or the class probabilities.

    Parameters
    ----------
    model : fitted classifier or regressor
    X, y
        The rows to show, in any form that `fit` takes.
    exposure : array-like of shape (n_rows,), optional
        For a model of rates. Each point is then a row's count over its exposure.
    features : name or position, or a pair of them, optional
        The columns to show, x first. By default, the pair of important columns that shows most
        of the model. Any others are held at their median or commonest category, and the picture
        says so.
    positive : label, optional
        The class whose probability is drawn. Of two, it is by default 1, True or yes, else the
        rarer. Over two columns, it shades the regions if it is named, or if all predict one class.
    full_names : bool, default=False
        Never shorten a name.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_matplotlib()
    classes = classes_of(model, "partition")
    plane = Plane(model, X, features, full_names)
    is_flat = len(plane.scales) == 2
    if classes is None:
        refuse_positive(positive)
        target, values = read_numbers(y, plane.n_rows)
        actual, name = one_column(values, target.names)
        actual, _ = as_rates(model, exposure, actual)
        (y_label,) = column_names([name], full_names)
        y_label += " per unit of exposure" * (exposure is not None)
        ax = axes(ax, _inches(plane))
        (_value_regions if is_flat else _value_steps)(ax, plane, actual[plane.rows], y_label)
    else:
        refuse_exposure(exposure)
        actual, name = class_positions(classes, y, plane.n_rows)
        position = interest_of(model, classes, positive, actual)
        (name,), names = column_names([name], full_names), level_names(classes, full_names)
        ax, key = axes(ax, _inches(plane)), []
        if is_flat:
            is_rated = positive is not None or len(set(plane.ask("predict").flat)) == 1
            if is_rated and position is not None:
                key = _rate_regions(ax, plane, position, names[position])
            else:
                _class_regions(ax, plane, classes)
            xs, ys = _points(plane)
            marks = _class_points(ax, xs, ys, actual[plane.rows], len(classes))
        else:
            marks = _class_steps(ax, plane, actual[plane.rows], classes, position)
        legend(ax, [*zip(marks, names, strict=True), *key], None, name)
        y_label = "Predicted probability"
        if position is not None:
            y_label += f" of {name} = {names[position]}"

    for scale, edges, letter in zip(plane.scales, plane.edges, "xy", strict=False):
        scale.put_ticks(getattr(ax, f"{letter}axis"), full_names)
        ax.set(**{f"{letter}lim": scale.position(edges[[0, -1]])})
    return finish(ax, plane.titles[0], plane.titles[1] if is_flat else y_label, plane.notes)


def _inches(plane: Plane) -> tuple[float, float]:
    """The figure grows to make room for the names of many levels."""
    across, *down = (len(scale.feature.levels) for scale in plane.scales)
    n_down = min(sum(down), 40)
    return 7.4 + 1.2 * (n_down > 6), max(4.8 + 1.2 * (across > 6), 1.2 + 0.17 * n_down)


def _rate_regions(ax: "Axes", plane: Plane, position: int, name: str) -> list[tuple["Artist", str]]:
    """Shade by one class's probability, and return the entries of the key."""
    from matplotlib.colors import to_rgba_array
    from matplotlib.patches import Patch

    rates = plane.ask("predict_proba")[..., position]
    distinct, rate_of = np.unique(rates, return_inverse=True)
    _regions(ax, plane, to_rgba_array(rate_fills(position, distinct))[rate_of])
    key = rate_entries(position, distinct)
    return [(Patch(facecolor=fill), f"{text} {name}") for text, fill in key]


def _class_regions(ax: "Axes", plane: Plane, classes: list[Any]) -> None:
    from matplotlib.colors import to_rgba_array

    shares, predicted = plane.ask("predict_proba"), plane.ask("predict")
    chosen, _ = class_positions(classes, predicted.ravel(), predicted.size)
    purity = shares.reshape(len(chosen), -1)[np.arange(len(chosen)), chosen]
    shades, shade_of = np.unique(
        chosen * 101 + (100 * purity).round().astype(int), return_inverse=True
    )
    fills = [class_fill(shade // 101, shade % 101 / 100, len(classes)) for shade in shades.tolist()]
    colours = 1 - _REGION_OPACITY * (1 - to_rgba_array(fills)[shade_of])
    _regions(ax, plane, colours.reshape(*predicted.shape, 4))


def _value_regions(ax: "Axes", plane: Plane, actual: Floats, name: str) -> None:
    from matplotlib.colors import Normalize

    predicted = plane.ask("predict")
    # A few extreme rows must not flatten the colours of the regions.
    low, high = np.quantile(actual, [0.02, 0.98], method="nearest")
    low, high = min(low, predicted.min()), max(high, predicted.max())
    norm = Normalize(low, high)
    _regions(ax, plane, predicted, "white", cmap="viridis", norm=norm)
    xs, ys = _points(plane)
    points = ax.scatter(
        xs,
        ys,
        point_area(len(actual)),
        actual,
        cmap="viridis",
        norm=norm,
        edgecolors="white",
        linewidths=0.4,
        zorder=3,
    )
    ends = {(0, 0): "neither", (1, 0): "min", (0, 1): "max", (1, 1): "both"}
    beyond = ends[int(actual.min() < low), int(actual.max() > high)]
    bar = ax.figure.colorbar(points, ax=ax, extend=beyond)
    bar.set_label(f"{wrapped(name, 40)}\n(regions: predicted; points: actual)", **literal(name))
    group_thousands(bar.long_axis)


def _regions(
    ax: "Axes", plane: Plane, cells: NDArray[Any], ink: str = INK, **colouring: Any
) -> None:
    from matplotlib.collections import LineCollection

    xs, ys = (s.position(edges) for s, edges in zip(plane.scales, plane.edges, strict=True))
    # Rasterised, since PDF viewers show seams between the cells of a mesh.
    ax.pcolormesh(xs, ys, cells.swapaxes(0, 1), rasterized=True, **colouring)
    if plane.is_exact:
        leaves = plane.ask("apply")
        borders = [*_borders(leaves, xs, ys), *_borders(leaves.T, ys, xs)[:, :, ::-1]]
        width = 0.9 if len(borders) < 80 else 0.5
        ax.add_collection(LineCollection(borders, colors=ink, linewidths=width, gid="borders"))


def _borders(leaves: NDArray[Any], xs: Floats, ys: Floats) -> Floats:
    """The upright segments between cells of different leaves, each as long as it can be."""
    differs = np.pad(leaves[1:] != leaves[:-1], ((0, 0), (1, 1)))
    columns, ends = np.nonzero(differs[:, 1:] != differs[:, :-1])
    return np.stack([xs[columns + 1], ys[ends]], axis=1).reshape(-1, 2, 2)


def _class_steps(
    ax: "Axes", plane: Plane, actual: NDArray[Any], classes: list[Any], positive: int | None
) -> list["Artist"]:
    shares, top = plane.ask("predict_proba"), 1.0
    if positive is not None:
        # The steps of a rare class would be flat on the whole range.
        top = next((end for end in _RARE_RANGES if shares[:, positive].max() <= end), top)
        _steps(ax, plane, shares[:, positive], INK)
        heights = top * np.where(actual == positive, 1.06, -0.06)
    else:
        for position in range(len(classes)):
            _steps(ax, plane, shares[:, position], class_colour(position))
        heights = -0.06 - actual * min(0.05, 0.3 / len(classes))
    ax.set_yticks(np.linspace(0, top, 5))
    return _class_points(ax, plane.scales[0].points(plane.rows), heights, actual, len(classes))


def _value_steps(ax: "Axes", plane: Plane, actual: Floats, name: str) -> None:
    (xs,) = _points(plane)
    points = ax.scatter(xs, actual, point_area(len(actual)), GREY, alpha=0.55, linewidths=0)
    steps = _steps(ax, plane, plane.ask("predict"), class_colour(0))
    legend(ax, [(points, "Actual"), (steps, "Predicted")], None)


def _steps(ax: "Axes", plane: Plane, heights: Floats, colour: str) -> "Artist":
    xs = plane.scales[0].position(plane.edges[0])
    return ax.plot(xs, np.append(heights, heights[-1]), drawstyle="steps-post", color=colour, lw=2)[
        0
    ]


def _points(plane: Plane) -> list[Floats]:
    return [scale.points(plane.rows, seed) for seed, scale in enumerate(plane.scales, 1)]


def _class_points(
    ax: "Axes", xs: Floats, ys: Floats, actual: NDArray[Any], n_classes: int
) -> list["Artist"]:
    """One scatter, so that no class is drawn over the others; and a legend's mark for each."""
    from matplotlib.lines import Line2D
    from matplotlib.markers import MarkerStyle

    markers = [MARKERS[k % len(MARKERS)] for k in range(n_classes)]
    styles = {marker: MarkerStyle(marker) for marker in markers}
    paths = {name: s.get_path().transformed(s.get_transform()) for name, s in styles.items()}
    colours = [class_colour(k) for k in actual.tolist()]
    points = ax.scatter(
        xs, ys, point_area(len(xs)), colours, edgecolors="white", linewidths=0.3, zorder=3
    )
    points.set_paths([paths[markers[k]] for k in actual.tolist()])
    return [Line2D([], [], ls="", marker=m, color=class_colour(k)) for k, m in enumerate(markers)]
