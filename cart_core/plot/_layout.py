"""Where a tree's boxes and branch labels go, so that none can overlap. Units are points."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

_SIDE_GAP = 9.0
#: The bare line below a box, above a label and below a label.
_STEM, _ABOVE_LABEL, _BELOW_LABEL = 9.0, 6.0, 7.0
#: Up to this many tips stand in one bottom row. More stay at their own depths, to save width.
_MAX_ALIGNED_TIPS = 10


class Size(NamedTuple):
    width: float
    height: float


class Cell(NamedTuple):
    """A node's box, and the label of the branch that leads to it."""

    depth: int
    children: tuple[int, ...]
    box: Size
    label: Size


class Place(NamedTuple):
    """A cell's centre line and, measured downwards, the heights of its parts."""

    x: float
    fork: float
    label_middle: float
    box_top: float


@dataclass(frozen=True)
class Layout:
    places: dict[int, Place]
    size: Size


def lay_out(cells: Mapping[int, Cell], depth: int) -> Layout:
    """Place the cells down to `depth`. They are keyed by node, in preorder."""
    shown = {
        node: cell._replace(children=()) if cell.depth == depth else cell
        for node, cell in cells.items()
        if cell.depth <= depth
    }
    is_aligned = (len(shown) + 1) // 2 <= _MAX_ALIGNED_TIPS
    box_rows = {
        node: depth if is_aligned and not cell.children else cell.depth
        for node, cell in shown.items()
    }
    xs, width = _across(shown, box_rows)

    label_heights, box_heights = [0.0] * (depth + 1), [0.0] * (depth + 1)
    for node, cell in shown.items():
        label_heights[cell.depth] = max(label_heights[cell.depth], cell.label.height)
        box_heights[box_rows[node]] = max(box_heights[box_rows[node]], cell.box.height)
    junctions, tops, bottom = [0.0], [0.0], box_heights[0]
    for row in range(1, depth + 1):
        junctions.append(bottom + _STEM)
        tops.append(junctions[row] + _ABOVE_LABEL + label_heights[row] + _BELOW_LABEL)
        bottom = tops[row] + box_heights[row]

    places = {}
    for node, cell in shown.items():
        middle = junctions[cell.depth] + _ABOVE_LABEL + label_heights[cell.depth] / 2
        places[node] = Place(xs[node], junctions[cell.depth], middle, tops[box_rows[node]])
    return Layout(places, Size(width, bottom))


def _across(
    cells: Mapping[int, Cell], box_rows: Mapping[int, int]
) -> tuple[dict[int, float], float]:
    """Each node's x, and the whole width. Siblings' subtrees close up until their outlines meet."""
    outlines: dict[int, list[tuple[float, float]]] = {}  # a subtree's ends in each of its rows
    reach = {}
    for node, cell in reversed(list(cells.items())):
        half = max(cell.box.width, cell.label.width) / 2
        outline = [(-half, half)]
        outline += [(-cell.box.width / 2, cell.box.width / 2)] * (box_rows[node] - cell.depth)
        if cell.children:
            left, right = (outlines.pop(child) for child in cell.children)
            closest = max(a[1] - b[0] for a, b in zip(left, right, strict=False))
            shift = reach[node] = (closest + _SIDE_GAP) / 2
            left = [(low - shift, high - shift) for low, high in left]
            right = [(low + shift, high + shift) for low, high in right]
            outline += [(a[0], b[1]) for a, b in zip(left, right, strict=False)]
            outline += left[len(right) :] + right[len(left) :]
        outlines[node] = outline

    lows, highs = zip(*outlines[0], strict=True)
    xs = {0: -min(lows)}
    for node, shift in reversed(reach.items()):
        first, second = cells[node].children
        xs[first], xs[second] = xs[node] - shift, xs[node] + shift
    return xs, max(highs) - min(lows)
