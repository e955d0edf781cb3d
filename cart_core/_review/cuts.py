"""The cuts that trees make, and when two of them are the same or nearly so."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._fitting.training_set import TrainingSet
from .._model.schema import Feature
from .._model.tree import IS_MISSING, ORDERED, SUBSET, Branches, primary_splits
from .._rules.conditions import Flag, LevelRange, LevelSet, Presence, Range
from .._support.arrays import Floats
from .._support.text import label
from .._table import format_cut
from .._table.encoded import stored_values

#: Two cuts are near if they part no more than this share of a column's observations differently,
#: and no more than half as many as are on the smaller side.
NEAR = 0.05
_FIELDS = ("feature", "kind", "cut", "first_level", "n_levels")


class Choices(NamedTuple):
    """What is kept of a tree: its primary splits, the root's first."""

    splits: NDArray[Any]
    levels: NDArray[np.int32]

    @classmethod
    def of(cls, tree: Branches) -> "Choices":
        return cls(primary_splits(tree), tree.levels)


class Cut(NamedTuple):
    """A split, wherever in a tree it is made."""

    feature: int
    kind: int
    #: The cut; or of a SUBSET split, the codes on the side that fewer observations have.
    at: Any


class Column:
    """One column's observations, and the cuts that the refits made in it."""

    def __init__(self, data: TrainingSet, feature: int) -> None:
        self.feature: Feature = data.schema.features[feature]
        rows, stored = stored_values(data.table, feature)
        values, counts = np.zeros(len(data.y)), data.observations.counts
        values[rows] = stored
        is_present = ~np.isnan(values)
        self._values, at = np.unique(values[is_present], return_inverse=True)
        sizes = np.bincount(at, None if counts is None else counts[is_present])
        self._below = np.append(0, sizes.cumsum())
        self._sizes = np.zeros(len(self.feature.levels) + 1)
        if self.feature.levels:
            self._sizes[self._values.astype(np.intp)] = sizes
        #: For each cut, the refits that make it.
        self.refits: dict[Cut, set[int]] = defaultdict(set)
        #: For each SUBSET cut, the codes that it had to place, where it was first seen.
        self._placed: dict[Cut, frozenset[int]] = {}

    def subset(self, feature: int, levels: NDArray[np.int32]) -> Cut:
        codes, is_right = levels >> 1, levels & 1 == 1
        sides = [codes[~is_right].tolist(), codes[is_right].tolist()]
        lighter = min(sides, key=lambda side: (self._size(side), side))
        cut = Cut(feature, SUBSET, frozenset(lighter))
        if cut not in self._placed:
            self._placed[cut] = frozenset(codes.tolist())
        return cut

    def near(self, cut: Cut) -> list[Cut]:
        """The refits' cuts that are near this one, or the same."""
        others, total = self._alike(cut), self._below[-1]
        if cut.kind == IS_MISSING or not others:
            return others
        if cut.kind == SUBSET:
            placed, smaller = self._placed[cut], self._size(list(cut.at))
            apart = np.array([self._size(list((each.at ^ cut.at) & placed)) for each in others])
            apart = np.minimum(apart, self._size(list(placed)) - apart)
        else:
            rank = self._ranks([cut])[0]
            apart, smaller = np.abs(self._ranks(others) - rank), min(rank, total - rank)
        return [others[i] for i in np.flatnonzero(apart <= min(NEAR * total, smaller / 2))]

    def usual_range(self, cut: Cut) -> tuple[str, str] | None:
        """Where the nearest cut lies, in the middle 80% of the refits that cut the column."""
        others = self._alike(cut)
        if cut.kind in (SUBSET, IS_MISSING) or self.feature.kind == "boolean" or not others:
            return None
        apart = np.abs(self._ranks(others) - self._ranks([cut])[0])
        nearest: dict[int, float] = {}
        for position in apart.argsort(kind="stable")[::-1]:
            nearest |= dict.fromkeys(self.refits[others[position]], others[position].at)
        ends = np.quantile(list(nearest.values()), (0.1, 0.9), method="nearest").tolist()
        if cut.kind == ORDERED:
            low, high = (label(self.feature.levels[int(end) - 1]) for end in ends)
        else:
            low, high = (format_cut(self.feature, end) for end in ends)
        return low, high

    def words(self, cut: Cut) -> str:
        if cut.kind == IS_MISSING:
            return Presence(self.feature, missing=True).text
        if cut.kind == SUBSET:
            return LevelSet(self.feature, cut.at, negated=False, pooled=True).text
        if cut.kind == ORDERED:
            return LevelRange(self.feature, range(1, int(cut.at) + 1)).text
        if self.feature.kind == "boolean":
            return Flag(self.feature, value=True).text
        return Range(self.feature, high_cut=cut.at).text

    def _alike(self, cut: Cut) -> list[Cut]:
        return [each for each in self.refits if each.kind == cut.kind]

    def _size(self, codes: list[int]) -> float:
        return float(self._sizes[codes].sum())

    def _ranks(self, cuts: Sequence[Cut]) -> Floats:
        """The observations below each cut."""
        side: Any = "right" if cuts[0].kind == ORDERED else "left"
        ranks: Floats = self._below.take(self._values.searchsorted([c.at for c in cuts], side))
        return ranks


class Tally:
    """Which refits make each cut."""

    def __init__(self, data: TrainingSet, refits: Sequence[Choices]) -> None:
        self._data = data
        self.columns: dict[int, Column] = {}
        #: How many refits start with each cut.
        self.firsts: Counter[Cut] = Counter()
        for number, refit in enumerate(refits):
            cuts = list(self.cuts_of(refit))
            self.firsts.update(cuts[:1])
            for cut in cuts:
                self.columns[cut.feature].refits[cut].add(number)

    def cuts_of(self, tree: Choices) -> Iterator[Cut]:
        fields = (tree.splits[name].tolist() for name in _FIELDS)
        for feature, kind, cut, first, n_levels in zip(*fields, strict=True):
            if feature not in self.columns:
                self.columns[feature] = Column(self._data, feature)
            if kind == SUBSET:
                yield self.columns[feature].subset(feature, tree.levels[first : first + n_levels])
            elif kind == ORDERED:  # by the last level below it
                yield Cut(feature, kind, np.ceil(cut).item() - 1)
            else:
                yield Cut(feature, kind, None if kind == IS_MISSING else cut)
