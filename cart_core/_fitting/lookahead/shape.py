"""Chooses a tree's splits from the root down, and leaves all else about it to the grower."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core import _lookahead
from ..._model.pruning import subtree
from ..._model.tree import IS_MISSING, LEAF, LEFT, NODE, RIGHT, SEARCHED, SPLIT, SUBSET, GrownTree
from ..._scoring.scorer import TreeScorer
from ..._support.arrays import Floats
from ..._table.encoded import by_row, take_rows
from .terms import Rows, Terms, make_terms, read_column, row_sums

if TYPE_CHECKING:
    from ..growth import Sample, Start, Trainer

#: A larger node is searched on a random sample of about so many rows.
_MAX_ROWS = 20_000
_NO_SIDE = 2
#: The grower adds rows in another order, so a monotonic constraint must hold by this much.
_MONOTONIC_MARGIN = 1e-9


class Budget(NamedTuple):
    """What a node's subtree may use."""

    n_leaves: int
    #: The levels below it.
    n_steps: int
    #: The bounds on its values under monotonic constraints.
    low: float
    high: float
    #: The columns above it, by their places among those that are searched.
    used: frozenset[int] = frozenset()


class _Test(NamedTuple):
    feature: int
    kind: int
    cut: float = 0.0
    #: As `Tree.levels` holds them.
    levels: tuple[int, ...] = ()


class _Shape:
    def __init__(self) -> None:
        self.children: list[list[int]] = []
        self.tests: dict[int, _Test] = {}

    def add(self, left: int) -> int:
        self.children.append([left, LEAF])
        return len(self.children) - 1

    def as_tree(self) -> GrownTree:
        nodes, splits = np.zeros(len(self.children), NODE), np.zeros(len(self.tests), SPLIT)
        nodes["left"], nodes["right"] = zip(*self.children, strict=True)
        nodes["first_split"][list(self.tests)] = range(len(splits))
        levels: list[int] = []
        for index, (feature, kind, cut, own) in enumerate(self.tests.values()):
            splits[index] = feature, kind, 0, 0, len(levels), len(own), cut, 0, 0
            levels += own
        return GrownTree(nodes, splits, np.array(levels, np.int32), np.zeros((len(nodes), 1)))


class ShapeSearch:
    """Rows are given by their places in the sample."""

    def __init__(
        self, trainer: Trainer, sample: Sample, start: Start, features: list[int], price: float
    ) -> None:
        objective = trainer.objective
        self._trainer, self._sample, self._start = trainer, sample, start
        self._features, self._shape = features, _Shape()
        self._ids = ids = sample.rows.astype(np.intp)
        self._sizes: Floats = np.ones(len(ids))
        self._masses: Floats = self._sizes if sample.weights is None else sample.weights
        if objective.class_masses is not None:
            self._masses = self._masses * objective.class_masses[objective.y[ids, 0].astype(int)]
        if objective.exposure is not None:
            self._masses = self._masses * objective.exposure[ids]
        if sample.counts is not None:
            self._sizes = sample.counts[ids].astype(np.float64)
        mass = float(self._masses.sum())
        self._terms = make_terms(trainer.data, objective, features, mass, price)
        # The nodes below the last one that was ranked whole use its ranks.
        self._ranks = np.empty((0, 0), np.int32)
        self._place_in_ranks = np.full(len(ids), -1)

    def run(self, budget: Budget, *, goes_on: bool) -> GrownTree:
        """A shape for `Trainer.grow`. If growth `goes_on`, its leaves are left to the search."""
        budget = self._after(budget, self._start.used)
        self._extend(np.arange(len(self._ids)), budget, SEARCHED if goes_on else LEAF)
        return self._shape.as_tree()

    def _after(self, budget: Budget, features: Iterable[int]) -> Budget:
        if self._terms.interactions is None:
            return budget
        return budget._replace(used=budget.used.union(map(self._features.index, features)))

    def _extend(self, rows: Rows, budget: Budget, end: int) -> int:
        """Add a node and its subtree, and return the number of its leaves."""
        shape = self._shape
        node = shape.add(end)
        budget = budget._replace(n_leaves=min(budget.n_leaves, 2**budget.n_steps))
        choice = self._choose(rows, budget) if budget.n_leaves > 1 else None
        if choice is None:
            return 1
        test, sides, n_right = choice
        bounds = self._bounds(rows, test, sides, budget)
        if bounds is None:
            shape.children[node][LEFT] = SEARCHED
            return budget.n_leaves
        shape.tests[node] = test
        if sides.max() == _NO_SIDE:
            self._route(rows, test, sides, budget)
        # Leaves that one side does not use pass to the other.
        n_used, used = 0, self._after(budget, [test.feature]).used
        for side, n_reserved in ((LEFT, n_right), (RIGHT, 0)):
            shape.children[node][side] = len(shape.children)
            n_leaves = budget.n_leaves - n_used - n_reserved
            below = Budget(n_leaves, budget.n_steps - 1, *bounds[side], used)
            n_used += self._extend(rows.compress(sides == side), below, end)
        return n_used

    def _choose(self, rows: Rows, budget: Budget) -> tuple[_Test, NDArray[np.uint8], int] | None:
        """The best test, the side that it gives each row, and the leaves for its right side."""
        trainer = self._trainer
        drawn, terms = self._draw(rows)
        ids, masses = self._ids[drawn], self._masses[drawn]
        if not masses.any():
            return None
        sums = row_sums(trainer.objective, ids, masses, self._sizes[drawn])
        choice = _lookahead.choose_split(
            *self._rank(drawn, is_whole=drawn is rows),
            sums.rows,
            sums.constant,
            terms._replace(centre=sums.centre),
            budget,
            lambda _: trainer.team.check(),
        )
        if choice is None:
            return None
        column, is_on_missing, drawn_sides, (_, n_right) = choice
        feature, kind = self._features[column], int(terms.kinds[column])
        seen = values = read_column(trainer.data, feature, ids)
        if drawn is not rows:
            values = read_column(trainer.data, feature, self._ids[rows])
        if is_on_missing:
            return _Test(feature, IS_MISSING), np.isnan(values).astype(np.uint8), n_right
        if kind == SUBSET:
            sides, levels = np.full(len(rows), _NO_SIDE, np.uint8), []
            for side in (LEFT, RIGHT):
                codes = np.unique(seen[drawn_sides == side])
                sides[np.isin(values, codes)] = side
                levels += (2 * codes.astype(int) + side).tolist()
            return _Test(feature, kind, levels=tuple(sorted(levels))), sides, n_right
        high = seen.compress(drawn_sides == RIGHT).min()
        is_left = values < high
        sides = (~is_left).view(np.uint8) + np.isnan(values)
        cut = trainer.place_cut(feature, values.compress(is_left).max(), high)
        return _Test(feature, kind, cut), sides, n_right

    def _rank(self, rows: Rows, *, is_whole: bool) -> tuple[NDArray[np.int32], Rows]:
        """Ranks in each column, and where these rows are among them."""
        places = self._place_in_ranks[rows]
        if places[0] < 0:
            ids, places = self._ids[rows], np.arange(len(rows))
            columns = [read_column(self._trainer.data, i, ids) for i in self._features]
            self._ranks = _lookahead.rank_columns(np.array(columns))
            if is_whole:
                self._place_in_ranks[rows] = places
        return self._ranks, places

    def _draw(self, rows: Rows) -> tuple[Rows, Terms]:
        """The rows to search on, and the limits in proportion."""
        terms, share = self._terms, _MAX_ROWS / len(rows)
        if share >= 1:
            return rows, terms
        # NumPy freezes RandomState's stream, but may change Generator's between versions.
        random = np.random.RandomState(np.random.PCG64([self._start.seed, len(rows)]))
        fewest = terms.min_leaf * share
        return rows[random.random_sample(len(rows)) < share], terms._replace(
            # A side that only just qualifies in the sample would often fail among all the rows.
            min_leaf=min(terms.min_leaf, math.ceil(fewest + 3 * math.sqrt(fewest) + 2)),
            min_split=int(terms.min_split * share),
            min_mass=terms.min_mass * share,
            price=terms.price * share,
        )

    def _bounds(
        self, rows: Rows, test: _Test, sides: NDArray[np.uint8], budget: Budget
    ) -> list[tuple[float, float]] | None:
        """The bounds on each child's values; None if the test breaks a limit among all the rows."""
        terms, trainer, low, high = self._terms, self._trainer, budget.low, budget.high
        signs = trainer.data.settings.monotonic
        if not signs and len(rows) <= _MAX_ROWS:  # the search saw them all
            return [(low, high)] * 2

        def by_side(amounts: NDArray[Any]) -> NDArray[Any]:
            return np.bincount(sides, amounts, 2)[:2]

        masses, sizes = by_side(self._masses[rows]), self._sizes[rows]
        if by_side(sizes).min() < terms.min_leaf or sizes.sum() < terms.min_split:
            return None
        if masses.min() < terms.min_mass or not masses.all():
            return None
        if not signs or not signs[test.feature] or test.kind == IS_MISSING:
            return [(low, high)] * 2
        y = trainer.objective.y[self._ids[rows], 0]
        lower, upper = (by_side(self._masses[rows] * y) / masses)[:: signs[test.feature]]
        if np.diff([low, lower, upper, high]).min() < _MONOTONIC_MARGIN:
            return None
        middle = float(lower + upper) / 2
        return [(low, middle), (middle, high)][:: signs[test.feature]]

    def _route(self, rows: Rows, test: _Test, sides: NDArray[np.uint8], budget: Budget) -> None:
        """Fill in the sides that the test does not give, from a stump that the grower makes."""
        trainer, sample, stump = self._trainer, self._sample, _Shape()
        stump.children, stump.tests = [[1, 2], [LEAF, LEAF], [LEAF, LEAF]], {0: test}
        weights = None if sample.weights is None else sample.weights[rows]
        sample = sample._replace(rows=sample.rows[rows], weights=weights)
        start = self._start._replace(used=[self._features[column] for column in budget.used])
        tree = subtree(trainer.grow(sample, start, stump.as_tree(), share=0.0), None)
        undecided = sides == _NO_SIDE
        table = by_row(take_rows(trainer.data.table, self._ids[rows[undecided]]))
        leaves = TreeScorer(tree, len(trainer.data.schema.features)).leaves(table, 1)
        sides[undecided] = leaves.ravel() - 1
