"""Trees as an ONNX loop that takes encoded rows to their leaves.

ONNX's own tree operators know no surrogates, and either round to float32 or misread sets of levels.
So each test becomes a state, and one pass of the loop moves every row to its next state. A node's
first test has the node's id, and a leaf leads to itself. A forest's trees are walked side by side,
with their nodes numbered on from one tree to the next.
"""

from collections.abc import Sequence
from itertools import count

import numpy as np

from ..._model.schema import OTHER
from ..._model.tree import LEFT, RIGHT
from .._plan import Cut, IsMissing, OrderedCut, Test, TreePlan, first_nodes
from .graph import Graph, type_code

_STATE = np.dtype(
    [
        ("input", "i8"),
        ("cut", "f8"),
        ("below", "i8"),  # the next state for x < cut,
        ("above", "i8"),  # for x >= cut
        ("gap", "i8"),  # and for a gap
        ("has_listed", "?"),
    ]
)


class _States:
    """The states as one table."""

    def __init__(self, trees: Sequence[TreePlan]) -> None:
        n_nodes = sum(len(tree.nodes) for tree in trees)
        n_surrogates = sum(len(inner.tests) - 1 for tree in trees for inner in tree.nodes if inner)
        self.table = np.zeros(n_nodes + n_surrogates, _STATE)
        for way in ("below", "above", "gap"):
            self.table[way] = np.arange(len(self.table))
        #: For each state, the next one for the level codes that do not follow the cut.
        self.listed: dict[int, dict[int, int]] = {}
        spare = count(n_nodes)
        for root, tree in zip(first_nodes(trees), trees, strict=True):
            for node, inner in enumerate(tree.nodes, root):
                if inner is None:
                    continue
                children = root + inner.children[LEFT], root + inner.children[RIGHT]
                undecided = children[inner.fallback]
                for test in reversed(inner.tests[1:]):
                    state = next(spare)
                    self._set(state, test, children, undecided)
                    undecided = state
                self._set(node, inner.tests[0], children, undecided)

    def _set(self, state: int, test: Test, children: tuple[int, int], undecided: int) -> None:
        if isinstance(test, IsMissing):
            left, right = children
            self.table[state] = test.input, 0.0, left, left, right, False
            return
        rest = undecided if isinstance(test, Cut) or test.rest is None else children[test.rest]
        if isinstance(test, Cut | OrderedCut):
            listed = {OTHER: rest} if isinstance(test, OrderedCut) else {}
            cut, below, above = test.cut, children[test.below], children[1 - test.below]
        else:
            listed = {code: children[side] for side in (LEFT, RIGHT) for code in test.codes[side]}
            cut, below, above = 0.0, rest, rest
        self.table[state] = test.input, cut, below, above, undecided, bool(listed)
        if listed:
            self.listed[state] = listed


def walk(graph: Graph, trees: Sequence[TreePlan], rows: str) -> str:
    """The number of each leaf (rows × trees) that the rows of a float64 matrix reach."""
    states, state_shape = _States(trees), ("rows", len(trees))
    body = graph.subgraph()
    body.input(np.int64, [])
    body.input(np.bool_, [])
    state = body.input(np.int64, state_shape)
    following = _step(body, states, state, rows)
    # ReduceMax would be undefined for an empty batch.
    distance = body.apply("ReduceL1", body.apply("Sub", following, state), keepdims=0)
    body.output(body.apply("Cast", distance, to=type_code(np.bool_)), np.bool_, [])
    body.output(following, np.int64, state_shape)

    one = graph.constant([1], np.int64)
    shape = graph.apply("Concat", graph.apply("Shape", rows, end=1), one, axis=0)
    roots = graph.apply("Expand", graph.constant([first_nodes(trees)], np.int64), shape)
    most_passes = graph.constant(len(states.table), np.int64)
    return graph.apply("Loop", most_passes, graph.constant(True), roots, body=body.proto("step"))


def _step(body: Graph, states: _States, state: str, rows: str) -> str:
    def field(name: str) -> str:
        return body.apply("Gather", body.constant(states.table[name]), state)

    x = body.apply("GatherElements", rows, field("input"), axis=1)
    is_gap, is_below = body.apply("IsNaN", x), body.apply("Less", x, field("cut"))
    following = body.apply("Where", is_below, field("below"), field("above"))
    following = body.apply("Where", is_gap, field("gap"), following)
    n_states = len(states.table)
    exceptions = {
        code * n_states + source: target
        for source in sorted(states.listed)
        for code, target in states.listed[source].items()
    }
    if not exceptions:
        return following
    # Only a level code is sure to fit an integer.
    is_code = body.apply("And", field("has_listed"), body.apply("Not", is_gap))
    code = body.apply("Where", is_code, x, body.constant(-1.0))
    code = body.apply("Cast", code, to=type_code(np.int64))
    key = body.apply("Add", body.apply("Mul", code, body.constant(n_states, np.int64)), state)
    listed = body.look_up(key, exceptions, -1)
    is_listed = body.apply("Greater", listed, body.constant(-1, np.int64))
    return body.apply("Where", is_listed, listed, following)
