"""On numeric data an unpruned tree equals scikit-learn's, except where two splits tie."""

from dataclasses import replace

import numpy as np
import pytest
import reference
from plain_tree import Rule, unfold
from problems import CRITERIA, NUMERIC, generate
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

pytestmark = pytest.mark.quick


def compare(problem, ours, rows, limits):
    """Check our branch on `rows` against scikit-learn's; return the counts of splits and ties.

    Below a tie the two trees hold different rows, so scikit-learn is fitted again on ours.
    """
    estimator = DecisionTreeClassifier if problem.has_classes else DecisionTreeRegressor
    model = estimator(criterion=problem.criterion, random_state=0, **limits)
    y = problem.y[rows] if problem.y.shape[1] > 1 else problem.y[rows, 0]
    tree = model.fit(problem.X[rows], y, sample_weight=problem.weight[rows]).tree_

    def below_a_tie(node, rows):
        sides = node.sides(problem.X[rows])
        below = [compare(problem, node.children[s], rows[sides == s], limits) for s in (0, 1)]
        return sum(below, np.array([1, 1]))

    def walk(node, number, rows):
        their_children = tree.children_left[number], tree.children_right[number]
        assert node.n_rows == tree.n_node_samples[number]
        theirs = tree.value[number].ravel()
        if problem.has_classes:  # the two number their classes differently after a refit
            assert node.value[node.value > 1e-12] == pytest.approx(theirs[theirs > 1e-12])
        elif problem.criterion != "poisson":  # our rates have a prior
            assert node.value == pytest.approx(theirs)
        if (problem.y[rows] == problem.y[rows[0]]).all():
            assert not node.children  # rounding can make scikit-learn split a pure node
            return np.array([0, 0])
        if not node.children:
            assert their_children[0] < 0
            return np.array([0, 0])
        if their_children[0] < 0:  # rounding can also make it refuse a split that gains nothing
            gain = reference.improvement(problem, rows, node.primary)
            assert abs(gain) <= reference.TIE * problem.impurity(rows)
            return below_a_tie(node, rows)
        rule = Rule(tree.feature[number], cut=tree.threshold[number])
        sides, their_sides = node.sides(problem.X[rows]), rule.sides(problem.X[rows])
        parts = [(child, side, rows[sides == side]) for side, child in enumerate(node.children)]
        for flip in (0, 1):
            if (sides == their_sides ^ flip).all():
                below = [walk(child, their_children[s ^ flip], part) for child, s, part in parts]
                return sum(below, np.array([1, 0]))
        scores = [reference.improvement(problem, rows, each) for each in (rule, node.primary)]
        assert abs(scores[0] - scores[1]) <= reference.TIE * problem.impurity(rows)
        return below_a_tie(node, rows)

    return walk(ours, 0, rows)


@pytest.mark.parametrize("criterion", [name for name in CRITERIA if name != "gamma"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n_outputs", "n_classes"), [(1, 2), (1, 5), (3, 3)])
@pytest.mark.parametrize(("n_rows", "min_samples_leaf"), [(80, 1), (2500, 40)])
def test_tree_equals_scikit_learns_up_to_ties(
    criterion, weighted, n_outputs, n_classes, n_rows, min_samples_leaf
):
    options = {"weighted": weighted, "n_outputs": n_outputs, "n_classes": n_classes}
    problem = generate([n_classes, weighted], criterion, n_rows, NUMERIC, **options)
    # scikit-learn works in float32, and takes values within 1e-7 for equal.
    problem = replace(problem, X=np.round(problem.X * 4096) / 4096)
    if criterion == "poisson":  # scikit-learn allows no child without events
        problem = replace(problem, y=problem.y + 1)
    limits = {"min_samples_leaf": min_samples_leaf}
    n_splits, n_ties = compare(problem, unfold(problem.fit(**limits)), np.arange(n_rows), limits)
    assert n_splits > n_ties
