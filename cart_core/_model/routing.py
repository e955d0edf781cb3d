"""How a node sends a row left or right. Rules, summaries, exports and plots only spell this out.

1. If the primary split gives the row's value a side, the row goes there.
2. If that value is missing, the first surrogate that gives a side decides.
3. Otherwise the row takes the fallback side.

So a level that the primary split never saw takes the fallback side without asking the surrogates.
Rows here are encoded: a float per feature, as `Feature` describes.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .schema import OTHER
from .tree import IS_MISSING, LEAF, LEFT, ORDERED, RIGHT, SUBSET, Branches

_Integers = NDArray[np.integer[Any]]
_NO_SIDES: Mapping[int, int] = {}


class Row(Protocol):
    """Gives each feature's encoded value."""

    def __getitem__(self, feature: int, /) -> float: ...


class Split(NamedTuple):
    """A test of one feature. It gives a value a side, or none."""

    feature: int
    kind: int
    #: For CUT and ORDERED: the cut, and the side of the values below it.
    cut: float
    below: int
    #: For SUBSET: the side of each code that the split saw, in ascending order of code.
    sides: Mapping[int, int]
    n_rows: int
    score: float
    adjusted: float

    def side(self, value: float) -> int | None:
        """The side of an encoded value; None if this split cannot tell."""
        if self.kind == IS_MISSING:
            return RIGHT if math.isnan(value) else LEFT
        if math.isnan(value) or (self.kind == ORDERED and value == OTHER):
            return None
        if self.kind == SUBSET:
            return self.sides.get(int(value))
        return self.below if value < self.cut else 1 - self.below

    def codes(self, side: int, n_levels: int) -> Sequence[int]:
        """The level codes to which a SUBSET or ORDERED split gives this side, ascending."""
        if self.kind == SUBSET:
            return [code for code, given in self.sides.items() if given == side]
        first_above = math.ceil(self.cut)
        return range(1, first_above) if side == self.below else range(first_above, n_levels + 1)


class Move(NamedTuple):
    """One move of a row, from an inner node to a child."""

    node: int
    side: int
    child: int
    #: The primary or the surrogate that decided; None if the row took the fallback side.
    split: Split | None


class Routing:
    """The splits of a tree's inner nodes. Each is read from the arrays only when asked for."""

    def __init__(self, tree: Branches) -> None:
        self._tree = tree
        nodes = tree.nodes
        self._children: tuple[_Integers, _Integers] = (nodes["left"], nodes["right"])
        self._heavier: _Integers = nodes["heavier"]
        self._first_split: _Integers = nodes["first_split"]
        self._n_surrogates: _Integers = nodes["n_surrogates"]
        self._n_competitors: _Integers = nodes["n_competitors"]

    def is_leaf(self, node: int) -> bool:
        return self._children[LEFT].item(node) == LEAF

    def child(self, node: int, side: int) -> int:
        return self._children[side].item(node)

    def heavier(self, node: int) -> int:
        """The side of every row that no split of this node decides."""
        return self._heavier.item(node)

    def primary(self, node: int) -> Split:
        return self._split(self._first_split.item(node))

    def surrogates(self, node: int) -> list[Split]:
        """What stands in for the primary when its value is missing, in the order of asking."""
        return self._splits(self._first_split.item(node) + 1, self._n_surrogates.item(node))

    def competitors(self, node: int) -> list[Split]:
        """The best splits that lost to the primary. They route nothing."""
        first = self._first_split.item(node) + 1 + self._n_surrogates.item(node)
        return self._splits(first, self._n_competitors.item(node))

    def asked(self, node: int) -> list[Split]:
        """The splits that may decide for a row, in order. A test of presence always does."""
        primary = self.primary(node)
        return [primary] if primary.kind == IS_MISSING else [primary, *self.surrogates(node)]

    def move(self, node: int, row: Row) -> Move:
        """Send a row from an inner node to one of its children."""
        primary = self.primary(node)
        asked = [primary]
        if math.isnan(row[primary.feature]):
            asked += self.surrogates(node)
        for split in asked:
            side = split.side(row[split.feature])
            if side is not None:
                return Move(node, side, self.child(node, side), split)
        side = self.heavier(node)
        return Move(node, side, self.child(node, side), None)

    def path(self, row: Row) -> Iterator[Move]:
        """A row's moves from the root to its leaf."""
        node = 0
        while not self.is_leaf(node):
            move = self.move(node, row)
            yield move
            node = move.child

    def all_splits(self) -> list[Split]:
        return self._splits(0, len(self._tree.splits))

    def _splits(self, first: int, n_splits: int) -> list[Split]:
        return list(map(self._split, range(first, first + n_splits)))

    def _split(self, index: int) -> Split:
        feature, kind, flipped, n_rows, first, n_levels, cut, score, adjusted = (
            self._tree.splits.item(index)
        )
        sides = _NO_SIDES
        if kind == SUBSET:
            entries = self._tree.levels[first : first + n_levels].tolist()
            sides = {entry >> 1: entry & 1 for entry in entries}
        return Split(feature, kind, cut, RIGHT if flipped else LEFT, sides, n_rows, score, adjusted)
