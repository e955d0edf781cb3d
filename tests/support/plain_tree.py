"""Trees as plain linked nodes, so that ours, rpart's and brute force's can be compared.

Everything here works on a float matrix in which levels are the numbers 1, 2, ... and NaN is
missing.
"""

from dataclasses import dataclass, field

import numpy as np

from cart_core._model.tree import CUT, IS_MISSING, ORDERED

LEFT, RIGHT, NO_SIDE = 0, 1, -1


@dataclass
class Rule:
    """A cut, a side for each level, or (with neither) present against missing."""

    feature: int
    cut: float | None = None
    flipped: bool = False
    levels: dict[int, int] | None = None
    #: The fall in impurity, or a surrogate's agreement.
    score: float = 0.0
    adjusted: float = 0.0
    n_rows: int = 0

    @property
    def tests_missing(self):
        return self.cut is None and self.levels is None

    def sides(self, X):
        x = X[:, self.feature]
        if self.tests_missing:
            return np.isnan(x).astype(int)
        if self.levels is None:
            return np.where(np.isnan(x), NO_SIDE, (x >= self.cut) ^ self.flipped)
        sides = np.full(len(x), NO_SIDE)
        for level, side in self.levels.items():
            sides[x == level] = side
        return sides


@dataclass(eq=False)
class Node:
    number: int
    n_rows: int
    value: np.ndarray
    risk: float
    #: The price of a split, in units of risk, at which this node becomes a leaf.
    price: float
    primary: Rule | None = None
    surrogates: list[Rule] = field(default_factory=list)
    competitors: list[Rule] = field(default_factory=list)
    children: list["Node"] = field(default_factory=list)
    heavier: int = LEFT

    def __iter__(self):
        yield self
        for child in self.children:
            yield from child

    def sides(self, X):
        """Where each row goes, by the documented routing."""
        sides = self.primary.sides(X)
        missing = np.isnan(X[:, self.primary.feature])
        for surrogate in self.surrogates:
            sides = np.where(missing & (sides == NO_SIDE), surrogate.sides(X), sides)
        return np.where(sides == NO_SIDE, self.heavier, sides)

    def walk(self, X, rows=None):
        """Yield each node with the rows that reach it, in preorder."""
        rows = np.arange(len(X)) if rows is None else rows
        yield self, rows
        if self.children:
            sides = self.sides(X[rows])
            for side, child in enumerate(self.children):
                yield from child.walk(X, rows[sides == side])


def unfold(estimator):
    """The root of a fitted estimator's tree, with scores and risks in their own units."""
    model = estimator.model_
    tree = model.tree

    def rule(split, unit):
        feature, kind, flipped = int(split["feature"]), split["kind"], bool(split["flipped"])
        names = model.schema.features[feature].levels
        made = Rule(feature, score=split["score"] * unit, adjusted=split["adjusted"])
        made.n_rows = split["n_rows"]
        if kind == CUT:
            made.cut, made.flipped = float(split["cut"]), flipped
        elif kind == ORDERED:
            made.levels = {
                name: int((code >= split["cut"]) ^ flipped) for code, name in enumerate(names, 1)
            }
        elif kind != IS_MISSING:
            entries = tree.levels[split["first_level"] :][: split["n_levels"]]
            made.levels = {names[entry // 2 - 1]: int(entry % 2) for entry in entries if entry > 1}
        return made

    def node(number):
        record = tree.nodes[number]
        risk, price = record["risk"] * model.root_risk, record["complexity"] * model.root_risk
        made = Node(number, int(record["n_rows"]), tree.values[number], risk, price)
        if record["left"] >= 0:
            splits = tree.splits[record["first_split"] :]
            end = 1 + int(record["n_surrogates"])
            competitors = splits[end:][: record["n_competitors"]]
            made.primary = rule(splits[0], model.root_impurity)
            made.surrogates = [rule(split, 1.0) for split in splits[1:end]]
            made.competitors = [rule(split, model.root_impurity) for split in competitors]
            made.children = [node(record["left"]), node(record["right"])]
            made.heavier = int(record["heavier"])
        return made

    return node(0)


def assert_same_tree(model, other, *, exactly):
    def same(a, b):
        if exactly or a.dtype.kind != "f":
            np.testing.assert_array_equal(a, b)
        else:
            np.testing.assert_allclose(a, b, rtol=1e-8, atol=1e-11)

    trees = model.model_.tree, other.model_.tree
    assert trees[0].n_leaves > 2
    for name in trees[0].nodes.dtype.names:
        if exactly or name != "weight":
            same(*(tree.nodes[name] for tree in trees))
    for name in trees[0].splits.dtype.names:
        same(*(tree.splits[name] for tree in trees))
    same(*(tree.levels for tree in trees))
    same(*(tree.values for tree in trees))
    for name in model.cp_table_:
        same(model.cp_table_[name], other.cp_table_[name])
