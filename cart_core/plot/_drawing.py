"""A tree's cards, measured and drawn. One data unit is one point at the natural size."""

from functools import cache
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.patches import FancyBboxPatch
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from .._rules.colours import class_colour, node_fills
from .._rules.outcomes import observed_shares
from ._cards import Card, Words
from ._figure import GREY, INK
from ._layout import Cell, Place, Size, lay_out
from ._text import literal

_PREDICTION, _BRANCH, _DETAILS = 12.0, 10.0, 9.0  # font sizes
_LINE_HEIGHT = 1.3
#: Hinting makes small text wider than its outlines.
_SLACK = 1.08
_PADDING, _BAR, _MARGIN, _KEY_ROW, _SWATCH = 4.0, 4.0, 6.0, 15.0, 9.0
_MAX_KEY_CLASSES = 12


class Drawing:
    """A tree that can be measured, and then drawn, folded at any depth of its cards."""

    def __init__(self, words: Words, depth: int) -> None:
        self._words, self._model, self._cards = words, words.model, words.cards(depth)
        self._measure = cache(self._measure_text)
        self._classes, self._caption = words.classes, words.caption
        self._has_bars = words.has_shares

    def size(self, depth: int) -> Size:
        tree = lay_out(self._cells(depth), depth).size
        width = self._width(tree)
        height = tree.height + _KEY_ROW * (0.8 + len(self._key(width, depth)))
        return Size(width + 2 * _MARGIN, height + 2 * _MARGIN)

    def draw(self, ax: Axes, depth: int) -> None:
        cells, size = self._cells(depth), self.size(depth)
        layout = lay_out(cells, depth)
        width = self._width(layout.size)
        left = (layout.size.width - width) / 2
        ax.set_xlim(left - _MARGIN, left + width + _MARGIN)
        ax.set_ylim(size.height - _MARGIN, -_MARGIN)
        ax.set_aspect("equal", adjustable="box")
        ax.set_axis_off()

        pen = _Pen(ax)
        branches = []
        for (node, cell), fill in zip(
            cells.items(), node_fills(self._model, list(cells)), strict=True
        ):
            place = layout.places[node]
            self._draw_node(pen, node, place, cell.box, fill, depth)
            for child in cell.children if cell.depth < depth else ():
                x, fork, middle, top = layout.places[child]
                gap = cells[child].label.height / 2 + 1
                start = (place.x, place.box_top + cell.box.height)
                branches.append([start, (place.x, fork), (x, fork), (x, middle - gap)])
                branches.append([(x, middle + gap), (x, top)])
                pen.write(x, middle, self._cards[child].branch, _BRANCH, gid=f"branch-{child}")
        pen.stroke(ax.add_collection(LineCollection(branches, colors="#8c8c8c", zorder=0.5)), 1.0)
        self._draw_key(pen, layout.size, self._key(width, depth))
        pen.rescale()

    def _draw_node(
        self, pen: "_Pen", node: int, place: Place, box: Size, fill: str, depth: int
    ) -> None:
        card, left, top = self._cards[node], place.x - box.width / 2, place.box_top
        is_folded = card.depth == depth and card.n_leaves > 1
        outline = FancyBboxPatch(
            (left, top),
            *box,
            boxstyle="round,pad=0,rounding_size=5",
            facecolor=fill,
            edgecolor=INK if card.n_leaves == 1 or is_folded else "#a6a6a6",
            linestyle=(0, (3, 2)) if is_folded else "solid",
            gid=f"node-{node}",
        )
        pen.stroke(pen.ax.add_artist(outline), 0.9)
        top += _PADDING
        height = self._measure(card.prediction, _PREDICTION).height
        pen.write(place.x, top + height / 2, card.prediction, _PREDICTION, gid=f"prediction-{node}")
        top += height
        if self._has_bars:
            shares, inset = observed_shares(self._model, [node])[0], 1.5 * _PADDING
            ends = left + inset + (box.width - 2 * inset) * np.append(0, shares.cumsum())
            seen = np.flatnonzero(shares).tolist()
            pen.blocks([(ends[k], ends[k + 1], class_colour(k)) for k in seen], top + 1, _BAR)
            top += _BAR + 3
        details = self._details(card, depth)
        height = self._measure(details, _DETAILS).height
        pen.write(place.x, top + height / 2, details, _DETAILS, gid=f"details-{node}")

    def _draw_key(self, pen: "_Pen", tree: Size, rows: list[list[tuple[str, str | None]]]) -> None:
        for number, row in enumerate(rows):
            y = tree.height + _KEY_ROW * (number + 1.3)
            x = (tree.width - sum(self._entry_width(*entry) for entry in row)) / 2
            for text, colour in row:
                end = x + self._entry_width(text, colour)
                if colour:
                    pen.blocks(
                        [(x + _PADDING, x + _PADDING + _SWATCH, colour)], y - _SWATCH / 2, _SWATCH
                    )
                    x += _SWATCH + _PADDING
                pen.write((x + end) / 2, y, text, _DETAILS, color=INK if row[1:] else GREY)
                x = end

    def _key(self, width: float, depth: int) -> list[list[tuple[str, str | None]]]:
        """Rows of texts, each with the colour of its swatch if it has one."""
        entries: list[tuple[str, str | None]] = []
        if self._classes:
            entries.append((f"{self._words.targets[0]}:", None))
            entries += [
                (n, class_colour(k)) for k, n in enumerate(self._classes[:_MAX_KEY_CLASSES])
            ]
        if len(self._classes) > _MAX_KEY_CLASSES:
            entries.append((f"{len(self._classes) - _MAX_KEY_CLASSES:,} more reuse these", None))
        rows: list[list[tuple[str, str | None]]] = []
        for entry in entries:
            if not rows or sum(self._entry_width(*e) for e in [*rows[-1], entry]) > width:
                rows.append([])
            rows[-1].append(entry)
        rows.append([(self._caption, None)])
        tree = self._model.tree
        if depth < tree.depth:
            note = f"Dashed nodes are folded: the tree has {tree.n_leaves:,} leaves and depth"
            rows.append([(f"{note} {tree.depth:,}.", None)])
        return rows

    def _entry_width(self, text: str, colour: str | None) -> float:
        return (
            self._measure(text, _DETAILS).width
            + _PADDING * 2
            + (_SWATCH + _PADDING if colour else 0)
        )

    def _width(self, tree: Size) -> float:
        (longest,) = self._key(np.inf, 0)[-1]
        notes = (self._entry_width(*longest), self._entry_width(self._caption, None))
        return max(tree.width, *notes)

    def _cells(self, depth: int) -> dict[int, Cell]:
        cells = {}
        for node, card in self._cards.items():
            if card.depth <= depth:
                head = self._measure(card.prediction, _PREDICTION)
                body = self._measure(self._details(card, depth), _DETAILS)
                height = head.height + body.height + (_BAR + 3) * self._has_bars + 2 * _PADDING
                box = Size(max(head.width, body.width) + 2 * _PADDING, height)
                label = self._measure(card.branch, _BRANCH)
                cells[node] = Cell(card.depth, card.children, box, label)
        return cells

    @staticmethod
    def _details(card: Card, depth: int) -> str:
        is_folded = card.depth == depth and card.n_leaves > 1
        return f"{card.details}\n{card.n_leaves:,} leaves" if is_folded else card.details

    def _measure_text(self, text: str, size: float) -> Size:
        font = Text(size=size, **_style(text, size)).get_fontproperties()
        lines = text.splitlines()
        widths = [text_to_path.get_text_width_height_descent(s, font, False)[0] for s in lines]
        return Size(_SLACK * max(widths, default=0), _LINE_HEIGHT * size * len(lines))


class _Pen(Artist):
    """Writes on the axes, and keeps text and lines in proportion whatever size the axes take."""

    def __init__(self, ax: Axes) -> None:
        super().__init__()
        self.ax = ax
        self._texts: list[tuple[Text, float]] = []
        self._strokes: list[tuple[Any, float]] = []
        self.set(zorder=-np.inf, in_layout=False)  # drawn first, once the axes have their place
        ax.add_artist(self)

    def write(self, x: float, y: float, words: str, size: float, **properties: Any) -> None:
        style = {"color": INK, **_style(words, size), **properties}
        text = self.ax.text(x, y, words, size=size, ha="center", va="center", **style)
        text.set_in_layout(False)
        self._texts.append((text, size))

    def stroke(self, artist: Artist, width: float) -> None:
        artist.set(linewidth=width, in_layout=False)
        self._strokes.append((artist, width))

    def blocks(self, spans: list[tuple[float, float, str]], top: float, height: float) -> None:
        corners = [[(a, top), (b, top), (b, top + height), (a, top + height)] for a, b, _ in spans]
        blocks = PolyCollection(
            corners, facecolors=[c for _, _, c in spans], edgecolors="white", zorder=2
        )
        self.stroke(self.ax.add_collection(blocks, autolim=False), 0.5)

    def rescale(self) -> None:
        scale = min(
            room / abs(high - low)
            for room, (low, high) in zip(
                room_in(self.ax), (self.ax.get_xlim(), self.ax.get_ylim()), strict=True
            )
        )
        for text, size in self._texts:
            text.set_fontsize(size * scale)
        for artist, width in self._strokes:
            artist.set_linewidth(width * scale)

    def draw(self, renderer: RendererBase) -> None:
        self.rescale()


def room_in(ax: Axes) -> Size:
    """The size of the axes, in points."""
    points_per_pixel = 72 / ax.figure.dpi
    return Size(ax.bbox.width * points_per_pixel, ax.bbox.height * points_per_pixel)


def _style(text: str, size: float) -> dict[str, Any]:
    return literal(text, bold=size == _PREDICTION)
