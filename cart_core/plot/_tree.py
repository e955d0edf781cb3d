"""The picture of a tree: how much of it to show, and how large."""

import base64
import io
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from .._model.model import Model
from .._model.unwrap import model_of
from ._cards import Words
from ._figure import axes, require_matplotlib
from ._layout import Size

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ._drawing import Drawing

_POINTS_PER_INCH = 72
#: The most tips (leaves and folded nodes) to show by default, and on request.
_MAX_TIPS, _MAX_ASKED_TIPS = 64, 512
#: Below this share of the natural size, the smallest text is under 5.5 points.
_MIN_SCALE = 0.62
#: A new figure shrinks its text to stay within a poster. A tree that is not legible even at the
#: largest size is folded, and then to fit a slide.
_POSTER, _LARGEST = Size(36 * 72, 24 * 72), Size(96 * 72, 32 * 72)
_SLIDE, _CELL = Size(16 * 72, 9 * 72), Size(11 * 72, 9 * 72)
_NOTEBOOK_DPI = 96


def tree(
    model: Any,
    *,
    max_depth: int | None = None,
    X: Any = None,
    positive: Any = None,
    full_names: bool = False,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a fitted tree, with the conditions on its branches.

    A node shows its prediction and its training rows, and a leaf its number in `rules()`. Its
    colour is its class, deeper when likelier; in regression, deeper is higher. If one of two
    classes is rare, deeper is a higher probability of the class of interest.

    Parameters
    ----------
    model : CARTClassifier or CARTRegressor
    max_depth : int, optional
        Fold the tree below this depth. By default, a new figure shows a tree of up to 64 leaves
        whole. A larger one, or one in `ax`, is shown as deep as stays legible.
    X : table, optional
        Has no effect: every cut is printed exactly.
    positive : label, optional
        Colour by this class's probability, and give its rows in each node. A tree with weights or
        priors gives them unasked, and labels its probabilities as reweighted.
    full_names : bool, default=False
        Never shorten the name of a column, a category or a class.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure of the size that the tree needs.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_matplotlib()
    from ._drawing import Drawing, room_in

    fitted = model_of(model)
    depth = _depth_within(fitted, _MAX_TIPS) if max_depth is None else _checked(fitted, max_depth)
    drawing = Drawing(Words(fitted, positive, full_names), depth)
    room = _POSTER
    if max_depth is None and ax is not None:
        depth = _legible_depth(drawing, depth, room_in(ax))
    elif max_depth is None and (
        depth < fitted.tree.depth or _scale(drawing.size(depth), _LARGEST) < _MIN_SCALE
    ):
        depth, room = _legible_depth(drawing, depth, _SLIDE), _SLIDE
    if ax is None:
        size = drawing.size(depth)
        ax = axes(None, _inches(size, max(_scale(size, room), _MIN_SCALE)))
    drawing.draw(ax, depth)
    return ax


def notebook_picture(model: Model) -> tuple[dict[str, Any], dict[str, Any]]:
    """The data and metadata of a notebook's display. Its figure is unknown to pyplot."""
    require_matplotlib()
    from matplotlib.figure import Figure

    from ._drawing import Drawing

    depth = _depth_within(model, _MAX_TIPS)
    drawing = Drawing(Words(model), depth)
    depth = _legible_depth(drawing, depth, _CELL)
    size = drawing.size(depth)
    figure = Figure(_inches(size, _scale(size, _CELL)), layout="constrained")
    drawing.draw(figure.add_subplot(), depth)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=2 * _NOTEBOOK_DPI, facecolor="white", transparent=False)
    shown = {"width": round(figure.get_figwidth() * _NOTEBOOK_DPI)}
    return {"image/png": base64.b64encode(file.getvalue()).decode()}, {"image/png": shown}


def _depth_within(model: Model, max_tips: int) -> int:
    """The greatest depth at which the folded tree has no more than `max_tips` tips."""
    tips = (np.bincount(model.tree.nodes["depth"]).cumsum() + 1) // 2
    return int(tips.searchsorted(max_tips, "right")) - 1


def _checked(model: Model, max_depth: Any) -> int:
    if isinstance(max_depth, bool) or not isinstance(max_depth, Integral) or int(max_depth) < 0:
        raise ValueError(f"max_depth must be None or a whole number from 0, not {max_depth!r}.")
    depth, deepest = min(int(max_depth), model.tree.depth), _depth_within(model, _MAX_ASKED_TIPS)
    if depth > deepest:
        raise ValueError(
            f"max_depth={max_depth} would draw more than {_MAX_ASKED_TIPS} leaves. Use at most "
            f"{deepest}, or draw a pruned tree, such as model.prune(max_leaves=20)."
        )
    return depth


def _legible_depth(drawing: "Drawing", depth: int, room: Size) -> int:
    """Fold until the tree fits, or until folding no longer makes its text larger."""
    needed = min(_MIN_SCALE, 0.85 * _scale(drawing.size(min(depth, 1)), room))
    if _scale(drawing.size(depth), room) >= needed:
        return depth
    return next(d for d in range(1, depth) if _scale(drawing.size(d + 1), room) < needed)


def _scale(size: Size, room: Size) -> float:
    return min(1.0, room.width / size.width, room.height / size.height)


def _inches(size: Size, scale: float) -> tuple[float, float]:
    return size.width * scale / _POINTS_PER_INCH, size.height * scale / _POINTS_PER_INCH
