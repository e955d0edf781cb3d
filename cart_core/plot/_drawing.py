"""A tree's cards, measured and drawn. One data unit is one point at the natural size."""

from functools import cache
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from .._rules.colours import class_colour, node_fills
from .._rules.outcomes import observed_shares
from .._rules.survival import NodeSurvival
from ._cards import Card, Words
from ._figure import GREY, INK
from ._key import Entry, key_groups, key_notes
from ._layout import Cell, Place, Size, lay_out
from ._text import literal

_PREDICTION, _BRANCH, _DETAILS = 12.0, 10.0, 9.0  # font sizes
_LINE_HEIGHT = 1.3
#: Hinting makes small text wider than its outlines.
_SLACK = 1.08
_PADDING, _BAR, _MARGIN, _KEY_ROW, _SWATCH = 4.0, 4.0, 6.0, 15.0, 9.0
_FOOTER_GAP = 2.5
#: The room for a survival curve in a node, and the steps at which it is read.
_CURVE, _CURVE_WIDTH, _CURVE_STEPS = 32.0, 56.0, 100
_THIN, _THICK = 0.9, 2.4  # of branches


class Drawing:
    """A tree that can be measured, and then drawn, folded at any depth of its cards."""

    def __init__(self, words: Words, depth: int) -> None:
        self._words, self._model, self._cards = words, words.model, words.cards(depth)
        self._measure = cache(self._measure_text)
        self._has_bars = words.has_shares
        self._inset = _CURVE if words.survival else (_BAR + 3) * self._has_bars

    def size(self, depth: int) -> Size:
        tree = lay_out(self._cells(depth), depth).size
        width = self._width(tree, depth)
        height = tree.height + _KEY_ROW * (0.8 + len(self._key(width, depth)))
        return Size(width + 2 * _MARGIN, height + 2 * _MARGIN)

    def draw(self, ax: Axes, depth: int) -> None:
        cells, size = self._cells(depth), self.size(depth)
        layout = lay_out(cells, depth)
        width = self._width(layout.size, depth)
        left = (layout.size.width - width) / 2
        ax.set_xlim(left - _MARGIN, left + width + _MARGIN)
        ax.set_ylim(size.height - _MARGIN, -_MARGIN)
        ax.set_aspect("equal", adjustable="box")
        ax.set_axis_off()

        pen = _Pen(ax)
        thin: list[list[tuple[float, float]]] = []
        thick: list[list[tuple[float, float]]] = []
        fills = node_fills(self._model, list(cells), self._words.rated)
        for (node, cell), fill in zip(cells.items(), fills, strict=True):
            place = layout.places[node]
            self._draw_node(pen, node, place, cell.box, fill, depth)
            for child in cell.children if cell.depth < depth else ():
                x, fork, middle, top = layout.places[child]
                gap = cells[child].label.height / 2 + 1
                start = (place.x, place.box_top + cell.box.height)
                branches = thick if child == self._cards[node].fallback else thin
                branches.append([start, (place.x, fork), (x, fork), (x, middle - gap)])
                branches.append([(x, middle + gap), (x, top)])
                pen.write(x, middle, self._cards[child].branch, _BRANCH, gid=f"branch-{child}")
        for branches, line_width, gid in ((thin, _THIN, "branches"), (thick, _THICK, "fallbacks")):
            lines = LineCollection(branches, colors="#8c8c8c", zorder=0.5, gid=gid)
            pen.stroke(ax.add_collection(lines), line_width)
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
        if self._words.survival:
            self._draw_curve(pen, self._words.survival, node, left, top, box.width)
        top += self._inset
        details = self._details(card, depth)
        height = self._measure(details, _DETAILS).height
        pen.write(place.x, top + height / 2, details, _DETAILS, gid=f"details-{node}")
        if footer := self._footer(card, depth):
            middle = top + height + _FOOTER_GAP + self._measure(footer, _DETAILS).height / 2
            part = "rule" if card.n_leaves == 1 or is_folded else "split"
            pen.write(place.x, middle, footer, _DETAILS, gid=f"{part}-{node}", style="italic")

    def _draw_curve(
        self, pen: "_Pen", nodes: NodeSurvival, node: int, left: float, top: float, width: float
    ) -> None:
        """Every node's panel runs from 0 to the longest training time, and from 100% to 0."""
        curve, height = nodes.cohort(node).curve, _CURVE - 4
        left, width = left + (width - _CURVE_WIDTH) / 2, _CURVE_WIDTH
        pen.blocks([(left, left + width, "white")], top, height + 2)
        times = np.linspace(0, curve.end, _CURVE_STEPS)
        xs, ys = left + width * (times / nodes.end), top + 1 + height * (1 - curve.at(times))
        line = Line2D(xs, ys, color=INK, drawstyle="steps-post", zorder=3, gid=f"curve-{node}")
        pen.stroke(pen.ax.add_artist(line), 0.9)

    def _draw_key(self, pen: "_Pen", tree: Size, rows: list[list[Entry]]) -> None:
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

    def _key(self, width: float, depth: int) -> list[list[Entry]]:
        """Rows of entries, and then a row for each note."""
        rows: list[list[Entry]] = []
        nodes = [node for node, card in self._cards.items() if card.depth <= depth]
        for group in key_groups(self._words, nodes):
            rows.append([])
            for entry in group:
                if rows[-1] and sum(self._entry_width(*e) for e in [*rows[-1], entry]) > width:
                    rows.append([])
                rows[-1].append(entry)
        return rows + [[Entry(note)] for note in key_notes(self._words, self._cards, depth)]

    def _entry_width(self, text: str, colour: str | None) -> float:
        return (
            self._measure(text, _DETAILS).width
            + _PADDING * 2
            + (_SWATCH + _PADDING if colour else 0)
        )

    def _width(self, tree: Size, depth: int) -> float:
        notes = key_notes(self._words, self._cards, depth)
        return max(tree.width, *(self._entry_width(note, None) for note in notes))

    def _cells(self, depth: int) -> dict[int, Cell]:
        cells = {}
        for node, card in self._cards.items():
            if card.depth <= depth:
                head = self._measure(card.prediction, _PREDICTION)
                footer = self._footer(card, depth)
                body = self._measure(f"{self._details(card, depth)}\n{footer}", _DETAILS)
                height = head.height + body.height + self._inset + 2 * _PADDING
                height += _FOOTER_GAP * bool(footer)
                least = _CURVE_WIDTH if self._words.survival else 0
                box = Size(max(head.width, body.width, least) + 2 * _PADDING, height)
                label = self._measure(card.branch, _BRANCH)
                cells[node] = Cell(card.depth, card.children, box, label)
        return cells

    @staticmethod
    def _details(card: Card, depth: int) -> str:
        is_folded = card.depth == depth and card.n_leaves > 1
        return f"{card.details}\n{card.n_leaves:,} leaves" if is_folded else card.details

    @staticmethod
    def _footer(card: Card, depth: int) -> str:
        if card.n_leaves == 1:
            return f"rule {card.rules[0]}"
        if card.depth == depth:
            return f"rules {card.rules[0]}\u2013{card.rules[-1]}"
        return "\n".join(card.split_notes)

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
