"""A fitted model in terms that every format can spell: inputs, ordered tests and leaf outputs.

At an `InnerNode`, the first test that gives the row a side decides, or else `fallback` does.
A primary test gives every present value a side, so no format needs to tell it from a surrogate.
Tests read encoded values, as `Feature` describes them.

A forest adds up its leaves' values in the trees' order, and divides by their number. A class costs
1 - its probability, and the first one wins whose cost is at most `TIE_FACTOR` times the lowest.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._model.forest import Forest
from .._model.model import TIE, Model, Target
from .._model.routing import Routing, Split
from .._model.schema import Feature
from .._model.survival import node_medians
from .._model.tree import CUT, IS_MISSING, LEFT, ORDERED, RIGHT, Tree

TIE_FACTOR = 1 + TIE


class Cut(NamedTuple):
    """``x < cut`` goes to the side `below`, and ``x >= cut`` to the other. A gap has no side."""

    #: As in every test, a position in `Plan.inputs`.
    input: int
    cut: float
    below: int


class OrderedCut(NamedTuple):
    """As `Cut`, on the codes of ordered levels. `OTHER` goes to `rest`, if that is not None."""

    input: int
    cut: float
    below: int
    rest: int | None


class Subset(NamedTuple):
    """Listed codes have a side. Any other code goes to `rest`, if that is not None.

    A gap has no side. `OTHER` is a code like any other, and may be listed.
    """

    input: int
    #: Ascending codes, indexed by side. The list of the side `rest` is empty.
    codes: tuple[tuple[int, ...], tuple[int, ...]]
    rest: int | None


class IsMissing(NamedTuple):
    """A present value goes LEFT, and a gap RIGHT. It is always a node's only test."""

    input: int


Test = Cut | OrderedCut | Subset | IsMissing


class InnerNode(NamedTuple):
    """An inner node."""

    #: The primary, then the surrogates.
    tests: tuple[Test, ...]
    fallback: int
    #: Node ids, indexed by side.
    children: tuple[int, int]


@dataclass(frozen=True, eq=False)
class Output:
    """One predicted column."""

    name: str
    #: Sorted, as built-in values where NumPy has one; empty for regression.
    classes: tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class TreePlan:
    """One tree. Nodes are in preorder, with the ids that `apply` returns."""

    #: By id; None at a leaf.
    nodes: tuple[InnerNode | None, ...]
    #: For each output, a row per node: its class probabilities, or its one value.
    values: tuple[NDArray[np.float64], ...]
    #: For each output, the position of each node's predicted class; empty for regression.
    labels: tuple[NDArray[np.intp], ...]

    @property
    def leaves(self) -> list[int]:
        return [node for node, inner in enumerate(self.nodes) if inner is None]

    def tests(self) -> Iterator[Test]:
        return (test for inner in self.nodes if inner for test in inner.tests)


@dataclass(frozen=True, eq=False)
class Plan:
    """All that an export has to say."""

    #: The columns that routing may read, in the order of the training table.
    inputs: tuple[Feature, ...]
    #: The position of each input in the training table.
    positions: tuple[int, ...]
    outputs: tuple[Output, ...]
    trees: tuple[TreePlan, ...]
    #: True even for a forest of one tree, so that an export's interface does not vary with size.
    is_forest: bool
    #: For a survival tree, each leaf's median time by its id; infinite if it is not reached.
    medians: Mapping[int, float] | None = None

    @property
    def tree(self) -> TreePlan:
        """The tree of a model that is no forest."""
        (tree,) = self.trees
        return tree

    def tests(self) -> Iterator[Test]:
        return (test for tree in self.trees for test in tree.tests())

    @property
    def reached_medians(self) -> dict[int, float]:
        return {leaf: time for leaf, time in (self.medians or {}).items() if time < math.inf}

    @property
    def output_names(self) -> list[str]:
        return [output.name for output in self.outputs]

    @property
    def classifies(self) -> bool:
        return bool(self.outputs[0].classes)


def first_nodes(trees: Sequence[TreePlan]) -> list[int]:
    """The position of each root, if the trees' nodes are listed one after another."""
    return list(accumulate((len(tree.nodes) for tree in trees[:-1]), initial=0))


def make_plan(model: Model | Forest) -> Plan:
    positions = model.used_features
    inputs = {feature: i for i, feature in enumerate(positions)}
    target, trees = model.target, []
    for tree in model.trees:
        routing = Routing(tree)
        nodes = tuple(_inner_node(routing, node, inputs) for node in range(len(tree.nodes)))
        trees.append(_tree_plan(nodes, tree.expanded(), target))
    classes = [_built_in(output) for output in target.classes] or [()] * len(target.names)
    outputs = tuple(map(Output, target.names, classes, strict=True))
    features = tuple(model.schema.features[position] for position in positions)
    medians = None
    if target.survival is not None and isinstance(model, Model):
        leaves = trees[0].leaves
        medians = dict(zip(leaves, node_medians(model, np.array(leaves)).tolist(), strict=True))
    return Plan(features, positions, outputs, tuple(trees), isinstance(model, Forest), medians)


def _tree_plan(nodes: tuple[InnerNode | None, ...], tree: Tree, target: Target) -> TreePlan:
    values = tree.values
    if target.classes:
        return TreePlan(nodes, tuple(target.per_output(values)), tuple(target.labels(values).T))
    return TreePlan(nodes, tuple(np.split(values, len(target.names), axis=1)), ())


def _inner_node(routing: Routing, node: int, inputs: Mapping[int, int]) -> InnerNode | None:
    if routing.is_leaf(node):
        return None
    heavier = routing.heavier(node)
    tests = [
        _test(split, inputs[split.feature], None if place else heavier)
        for place, split in enumerate(routing.asked(node))
    ]
    return InnerNode(tuple(tests), heavier, (routing.child(node, LEFT), routing.child(node, RIGHT)))


def _test(split: Split, position: int, rest: int | None) -> Test:
    if split.kind == IS_MISSING:
        return IsMissing(position)
    if split.kind == CUT:
        return Cut(position, split.cut, split.below)
    if split.kind == ORDERED:
        return OrderedCut(position, split.cut, split.below, rest)
    left = () if rest == LEFT else tuple(split.codes(LEFT, 0))
    right = () if rest == RIGHT else tuple(split.codes(RIGHT, 0))
    return Subset(position, (left, right), rest)


def _built_in(classes: NDArray[Any]) -> tuple[Any, ...]:
    if classes.dtype.kind in "mM" and np.datetime_data(classes.dtype)[0] != "D":
        classes = classes.astype(f"{classes.dtype.kind}8[us]")  # finer units list as integers
    return tuple(v.item() if isinstance(v, np.generic) else v for v in classes.tolist())
