"""The axes, labels and legends that the pictures have in common."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .._support.extras import require
from ._names import wrapped
from ._text import literal

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

INK, GREY = "#1a1a1a", "#666666"
_LEGEND_ROWS = 14
#: In characters.
_X_LABEL_WIDTH, _Y_LABEL_WIDTH, _LEGEND_WIDTH = 60, 40, 32


def require_matplotlib() -> None:
    require("matplotlib", "plot")


def axes(ax: "Axes | None", inches: tuple[float, float] = (6.8, 4.6)) -> "Axes":
    """The user's axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    require_matplotlib()
    from matplotlib import pyplot

    return pyplot.figure(figsize=inches, layout="constrained").add_subplot()


def finish(ax: "Axes", x_label: str, y_label: str, notes: Sequence[str] = ()) -> "Axes":
    """Label a chart. The notes go above it, and leave the centre title to the user."""
    ax.set_xlabel(wrapped(x_label, _X_LABEL_WIDTH), **literal(x_label))
    ax.set_ylabel(wrapped(y_label, _Y_LABEL_WIDTH), **literal(y_label))
    for axis in (ax.xaxis, ax.yaxis):
        group_thousands(axis)
    if notes:
        ax.set_title("\n".join(notes), loc="left", fontsize="small", color=GREY, **literal(*notes))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def put_percents(*axes: "Axis") -> None:
    from matplotlib.ticker import MaxNLocator

    for axis in axes:
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda share, _: f"{round(100 * share, 10) + 0:.10g}%")


def group_thousands(axis: "Axis") -> None:
    """Write large numbers as 250,000, where Matplotlib would give 250000, or 0.25 and "1e6"."""
    from matplotlib.ticker import MaxNLocator, ScalarFormatter

    low, high = sorted(axis.get_view_interval())
    is_plain = type(axis.get_major_formatter()) is ScalarFormatter
    if is_plain and 1e4 <= max(-low, high) < 1e12 and high / 2 - low / 2 > 10:
        axis.set_major_formatter(lambda value, _: f"{value + 0:,.12g}".replace("-", "\u2212"))
        if axis is axis.axes.xaxis:  # Matplotlib leaves no room for such long labels
            axis.set_major_locator(MaxNLocator(5 if high < 1e6 else 3, steps=[1, 2, 2.5, 5, 10]))


def legend(
    ax: "Axes",
    entries: Sequence[tuple["Artist", str]],
    where: str | None,
    title: str = "",
    gap: float = 0,
) -> None:
    """Name the artists, at a Matplotlib location or, for None, to the right of the axes.

    `gap` leaves room there first, as a share of the axes' width.
    """
    place: dict[str, Any] = {"loc": where or "best", "edgecolor": "none"}
    # Without a layout engine, nothing would make room for it there.
    if where is None and ax.figure.figure.get_layout_engine():
        place = {"loc": "upper left", "bbox_to_anchor": (1 + gap, 1), "frameon": False}
    shown = entries[: 2 * _LEGEND_ROWS]
    if len(shown) < len(entries):
        title = f"{title} (first {len(shown)} of {len(entries):,})".strip()
    # Names are set afterwards, since Matplotlib may drop one that starts with an underscore.
    box = ax.legend(
        [artist for artist, _ in shown],
        ["-"] * len(shown),
        title=wrapped(title, _LEGEND_WIDTH),
        ncols=1 + (len(shown) > _LEGEND_ROWS),
        alignment="left",
        **place,
    )
    box.get_title().set(**literal(title))
    for text, (_, name) in zip(box.get_texts(), shown, strict=True):
        text.set(text=wrapped(name, 2 * _LEGEND_WIDTH), **literal(name))
