"""The read-only view of the nodes, and the summary that prints it."""

from dataclasses import FrozenInstanceError
from datetime import date

import pytest
from made_models import DAY, Ask, Fork, build, chain, random_model

from cart_core import CARTRegressor
from cart_core._model.schema import OTHER
from cart_core._model.tree import LEFT, RIGHT
from cart_core._rules.node_view import NodeView
from cart_core._rules.summary import Summary

pytestmark = pytest.mark.quick

AGE, CITY, SIZE, BORN = 0, 3, 6, 7
MODEL = build(
    Fork(
        Ask(CITY, sides={OTHER: RIGHT, 1: LEFT, 2: RIGHT}),
        [1.0, 0.0],
        [0.25, 0.75],
        heavier=RIGHT,
        surrogates=[Ask(BORN, 1.5 * DAY, flipped=True), Ask(SIZE, 1.5, flipped=True)],
        competitors=[Ask(AGE)],
    )
)


def test_nodes_are_in_real_units():
    root, _, right = NodeView(MODEL)
    assert (root.id, root.parent, root.left, root.right, root.heavier) == (0, None, 1, 2, "right")
    assert (root.n_rows, root.weight, root.impurity, root.risk) == (20, 20, 8, 4)
    assert (right.depth, right.impurity, right.risk, right.prediction) == (1, 2, 0.25, "yes")
    assert right.is_leaf
    assert (right.left, right.split, right.complexity, right.surrogates) == (None, None, None, ())


def test_splits_are_in_the_tables_terms():
    root = NodeView(MODEL)[0]
    city, (born, size), (age,) = root.split, root.surrogates, root.competitors
    assert (city.feature, city.left_levels, city.right_levels) == ("city", ("a",), ("b",))
    assert (city.other, city.improvement, city.agreement) == ("right", 2, None)
    assert (born.cut, born.below, born.improvement) == (date(1970, 1, 3), "right", None)
    assert (born.agreement, born.adjusted_agreement, born.n_rows) == (0.75, 0.5, 2)
    assert (size.kind, size.right_levels) == ("ordered", ("small",))
    assert (age.kind, str(age)) == ("missing", "age is present")


def test_parents_and_children_agree():
    nodes = NodeView(random_model(0))
    assert [node.id for node in nodes] == list(range(len(nodes)))
    assert nodes[-1].id == len(nodes) - 1
    for node in nodes[1:]:
        assert node.id in (nodes[node.parent].left, nodes[node.parent].right)
    with pytest.raises(IndexError, match="no node 999"):
        nodes[999]


def test_the_view_cannot_change_the_model():
    root = NodeView(MODEL)[0]
    with pytest.raises(FrozenInstanceError):
        root.left = 2
    with pytest.raises(ValueError, match="read-only"):
        root.probabilities[0] = 1


def test_a_fitted_trees_impurity_is_its_sum_of_squares():
    model = CARTRegressor(cp=None, min_samples_leaf=2).fit({"x": [1, 2, 3, 4]}, [0, 2, 10, 12])
    root, left, _ = model.nodes_
    assert (root.impurity, left.impurity, root.split.improvement) == pytest.approx((104, 2, 100))
    assert root.split.cut == 3


def test_the_summary_tells_each_nodes_splits():
    summary = Summary(MODEL)
    headline, table, importance, root, _, leaf = str(summary).split("\n\n")
    assert repr(summary) == str(summary)
    assert headline == "Classification tree for y: 20 rows, 2 leaves, depth 1, pruned at cp 0"
    assert table == repr(MODEL.cp_table)
    assert importance.split() == ["Importance", "city", "50.0%", "size", "25.0%", "born", "25.0%"]
    assert root.splitlines() == [
        "Node 0: y = no  (62.5% likely once reweighted; 20 rows)",
        "  weight 20, impurity 8, risk 4, complexity 0.5",
        "  Yes goes to 1 and no to 2; undecided rows go to 2",
        "  Split",
        "    city in {a} against {b, <other>}  improvement 2, 2 missing",
        "  Competitors",
        "    age is present  improvement 2, 2 missing",
        "  Surrogates",
        "    born >= 1970-01-03  agreement 0.750, adjusted 0.500, 2 rows routed",
        "    size >= medium      agreement 0.750, adjusted 0.500, 2 rows routed",
    ]
    assert leaf.startswith("Leaf 2: y = yes")


@pytest.mark.parametrize("n_leaves", [1, 2000])
def test_the_summary_has_every_leaf_at_any_depth(n_leaves):
    assert str(Summary(chain(n_leaves, LEFT))).count("\nLeaf ") == n_leaves
