"""One tree as PMML nodes."""

import math
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..._model.schema import OTHER
from ..._model.tree import LEFT, RIGHT
from .._plan import Cut, InnerNode, IsMissing, OrderedCut, Subset, Test, TreePlan
from .xml import Xml

#: Consumers recurse on nested elements, and Java's parser may stop at 100. Past this depth, the
#: larger child's children are written beside the smaller child. That adds at most log2(leaves).
_MAX_NESTING = 32


class FieldNames(NamedTuple):
    """The names of the fields that predicates read."""

    #: The encoded value of each of the plan's inputs.
    encoded: Sequence[str]
    #: Always missing, so that a test of it is neither true nor false.
    unknown: str


class _Place(NamedTuple):
    node: int
    #: The number of elements that are open around it.
    depth: int
    #: The parent and the side that lead here; None if every row that gets this far does.
    branch: tuple[InnerNode, int] | None


def write_nodes(
    xml: Xml,
    tree: TreePlan,
    fields: FieldNames,
    score: Callable[[int], str],
    finish: Callable[[int], None],
) -> None:
    """Write the root `Node`. `finish` adds to a leaf whatever follows its predicate."""
    sizes, outside = _subtree_sizes(tree), xml.depth
    stack = [_Place(0, outside, None)]
    while stack:
        node, depth, branch = stack.pop()
        xml.close_to(depth)
        inner = tree.nodes[node]
        is_deep = depth - outside >= _MAX_NESTING
        if inner is None or branch or not is_deep:
            xml.open("Node", id=node, **({} if inner else {"score": score(node)}))
            if branch:
                _branch(xml, fields, *branch)
            else:
                xml.add("True")
        if inner is None:
            finish(node)
            continue
        # A row takes the first child whose predicate is true.
        left, right = inner.children
        first = (
            RIGHT if xml.depth - outside >= _MAX_NESTING and sizes[right] < sizes[left] else LEFT
        )
        stack.append(_Place(inner.children[1 - first], xml.depth, None))
        stack.append(_Place(inner.children[first], xml.depth, (inner, first)))
    xml.close_to(outside)


def _subtree_sizes(tree: TreePlan) -> list[int]:
    sizes = [1] * len(tree.nodes)
    for node, inner in reversed(list(enumerate(tree.nodes))):
        if inner:
            sizes[node] += sum(sizes[child] for child in inner.children)
    return sizes


def _branch(xml: Xml, fields: FieldNames, inner: InnerNode, side: int) -> None:
    with xml.element("CompoundPredicate", booleanOperator="surrogate"):
        for test in inner.tests:
            _test(xml, fields, test, side)
        xml.add("True" if inner.fallback == side else "False")


def _test(xml: Xml, fields: FieldNames, test: Test, side: int) -> None:
    """True for the values that go to `side`, false for those that go the other way, or unknown."""
    field = fields.encoded[test.input]
    if isinstance(test, IsMissing):
        operator = "isMissing" if side == RIGHT else "isNotMissing"
        xml.add("SimplePredicate", field=field, operator=operator)
    elif isinstance(test, Cut):
        _compare(xml, field, test.cut, test.below == side)
    elif test.rest is not None:
        _codes(xml, field, test, 1 - test.rest, inside=test.rest != side)
    else:
        with xml.element("CompoundPredicate", booleanOperator="or"):
            _codes(xml, field, test, side, inside=True)
            with xml.element("CompoundPredicate", booleanOperator="and"):
                _codes(xml, field, test, 1 - side, inside=False)
                xml.add("SimplePredicate", field=fields.unknown, operator="equal", value=0)


def _compare(xml: Xml, field: str, cut: float, below: bool) -> None:
    operator = "lessThan" if below else "greaterOrEqual"
    if cut == math.inf:  # consumers differ in how they spell it
        operator, cut = "lessOrEqual" if below else "greaterThan", sys.float_info.max
    xml.add("SimplePredicate", field=field, operator=operator, value=cut)


def _codes(xml: Xml, field: str, test: OrderedCut | Subset, side: int, inside: bool) -> None:
    """Whether a code is, or is not, among those that the test itself gives to `side`."""
    if isinstance(test, Subset):
        codes = test.codes[side]
        operator = "isIn" if inside else "isNotIn"
        with xml.element("SimpleSetPredicate", field=field, booleanOperator=operator):
            xml.add("Array", " ".join(map(str, codes)), n=len(codes), type="int")
    elif side != test.below:
        _compare(xml, field, math.ceil(test.cut), below=not inside)
    else:
        with xml.element("CompoundPredicate", booleanOperator="and" if inside else "or"):
            _compare(xml, field, OTHER + 1, below=not inside)
            _compare(xml, field, math.ceil(test.cut), below=inside)
