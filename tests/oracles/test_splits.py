"""Every split, competitor and surrogate equals the one that brute force finds."""

from dataclasses import replace

import numpy as np
import pytest
import reference
from plain_tree import NO_SIDE, unfold
from problems import CLASS_CRITERIA, CRITERIA, MIXED, NUMERIC, any_interactions, generate

from cart_core import CARTRegressor

MAX_COMPETITORS = 4
TARGETS = [
    *((criterion, {}) for criterion in CRITERIA),
    *((criterion, {"n_classes": n}) for criterion in CLASS_CRITERIA for n in (3, 11)),
    *((criterion, {"n_outputs": 2, "n_classes": 3}) for criterion in CRITERIA),
]
every_target = pytest.mark.parametrize(("criterion", "target"), TARGETS, ids=str)
with_and_without_weights = pytest.mark.parametrize("weighted", [False, True])


def assert_same_rule(found, expected, problem, rows):
    assert found.feature == expected.feature
    assert found.tests_missing == expected.tests_missing
    X = problem.X[rows]
    if problem.kinds[found.feature] == "category" and not found.tests_missing:
        # Equally good subsets can differ, but each must place just the node's levels.
        assert ((found.sides(X) == NO_SIDE) == np.isnan(X[:, found.feature])).all()
    else:
        assert (found.sides(X) == expected.sides(X)).all()
    if found.cut is not None:
        assert found.cut == pytest.approx(expected.cut, rel=1e-12, abs=1e-15)


def check_splits(problem, node, rows, best):
    tolerance = 10 * reference.TIE * problem.impurity(rows)
    for found, expected in zip([node.primary, *node.competitors], best, strict=False):
        assert_same_rule(found, expected, problem, rows)
        assert found.score == pytest.approx(expected.score, abs=tolerance)
        assert abs(reference.improvement(problem, rows, found) - expected.score) <= tolerance
        assert found.n_rows == (found.sides(problem.X[rows]) != NO_SIDE).sum()
    n_useful = sum(rule.score > tolerance for rule in best[1:])
    assert min(n_useful, MAX_COMPETITORS) <= len(node.competitors) < len(best)


def check_surrogates(problem, node, rows, max_surrogates, allowed):
    X = problem.X[rows]
    sides = node.primary.sides(X)
    left, right = (problem.weight[rows] @ (sides == side) for side in (0, 1))
    assert node.heavier == (right > left * (1 + reference.TIE))
    best = [] if node.primary.tests_missing else reference.surrogates(problem, rows, node.primary)
    best, unrouted = [rule for rule in best if rule.feature in allowed], sides == NO_SIDE
    for found, expected in zip(node.surrogates, best[:max_surrogates], strict=True):
        assert found.feature == expected.feature
        assert (found.sides(X) == expected.sides(X)).all()
        assert (found.score, found.adjusted) == pytest.approx((expected.score, expected.adjusted))
        routed = unrouted & (found.sides(X) != NO_SIDE)
        assert found.n_rows == routed.sum()
        unrouted &= ~routed


def check_tree(problem, **parameters):
    model = problem.fit(max_competitors=MAX_COMPETITORS, **parameters)
    settings = model.get_params()
    min_weight = settings["min_weight_fraction_leaf"] * problem.weight.sum()
    limits = settings["min_samples_leaf"], min_weight, settings["split_on_missing"]
    root, leaves = unfold(model), model.apply(problem.frame)
    depths = model.model_.tree.nodes["depth"]
    groups = {root: reference.interaction_groups(settings["interaction_cst"], len(problem.kinds))}
    for node, rows in root.walk(problem.X):
        assert node.n_rows == len(rows)
        if problem.criterion == "absolute_error":
            loss = problem.weight[rows] @ problem.losses(rows, node.value, "impurity")
            assert loss == pytest.approx(problem.impurity(rows))
        else:
            assert node.value == pytest.approx(problem.value(rows))
        may_split = (
            len(rows) >= settings["min_samples_split"]
            and depths[node.number] != settings["max_depth"]
            and (problem.y[rows] != problem.y[rows[0]]).any()
        )
        best = reference.best_splits(problem, rows, *limits) if may_split else []
        best = [rule for rule in best if rule.feature in set.union(*groups[node])]
        assert bool(node.children) == bool(best)
        if best:
            check_splits(problem, node, rows, best)
            still_open = [group for group in groups[node] if node.primary.feature in group]
            groups |= dict.fromkeys(node.children, still_open)
            in_all = set.intersection(*still_open)
            check_surrogates(problem, node, rows, settings["max_surrogates"], in_all)
        else:
            assert (leaves[rows] == node.number).all()


@every_target
@pytest.mark.parametrize("limit", ["interactions", "costs", "both"])
def test_limits_on_columns(criterion, target, limit):
    rng = np.random.default_rng([TARGETS.index((criterion, target)), len(limit)])
    shapes = shapes_for(criterion, target)
    problem = generate(rng, criterion, 90, shapes, n_levels=4, weighted=True, gaps=0.15, **target)
    if limit != "interactions":
        problem = replace(problem, feature_costs=rng.choice([0.5, 1, 1.3, 4], len(shapes)))
    constraint = None if limit == "costs" else any_interactions(rng, len(shapes))
    check_tree(problem, interaction_cst=constraint, min_samples_leaf=3)


@with_and_without_weights
@pytest.mark.parametrize(("n_rows", "n_outputs", "gaps"), [(33, 1, 0), (33, 2, 0.2), (150, 1, 0.2)])
def test_exposure_counts_in_splits_but_not_in_surrogates(weighted, n_rows, n_outputs, gaps):
    problem = generate(n_rows, "poisson", n_rows, weighted=weighted, gaps=gaps, n_outputs=n_outputs)
    check_tree(problem.exposed(), min_samples_leaf=1 + n_rows // 30)


def shapes_for(criterion, target):
    # Medians of several outputs give the levels no single order to check against.
    if criterion == "absolute_error" and target:
        return (*NUMERIC, "ordered")
    return MIXED


@every_target
@with_and_without_weights
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_full_trees_equal_brute_force(criterion, target, weighted, gaps):
    shapes = shapes_for(criterion, target)
    for n_rows in (5, 12, 33):
        seed = [n_rows, weighted, bool(gaps), TARGETS.index((criterion, target))]
        check_tree(
            generate(seed, criterion, n_rows, shapes, weighted=weighted, gaps=gaps, **target)
        )


@every_target
@pytest.mark.parametrize(
    "limits",
    [
        {"min_samples_leaf": 9, "max_surrogates": 2},
        {"min_weight_fraction_leaf": 0.11, "max_surrogates": 0},
        {"min_samples_split": 40, "min_samples_leaf": 2, "split_on_missing": False},
    ],
    ids=str,
)
def test_stopping_rules_equal_brute_force(criterion, target, limits):
    seed = [len(str(limits)), TARGETS.index((criterion, target))]
    shapes = shapes_for(criterion, target)
    check_tree(generate(seed, criterion, 120, shapes, weighted=True, gaps=0.15, **target), **limits)


@every_target
@with_and_without_weights
def test_large_nodes_equal_brute_force(criterion, target, weighted):
    seed = [weighted, TARGETS.index((criterion, target))]
    n_rows = 600 if criterion == "absolute_error" else 1100
    shapes = ("smooth", "rounded", "few", "mostly zero", "ordered")
    gaps = 0.1 * (seed[1] % 2)
    problem = generate(seed, criterion, n_rows, shapes, weighted=weighted, gaps=gaps, **target)
    check_tree(problem, max_depth=2, min_samples_leaf=1 + 60 * (seed[1] % 3))


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_narrow_best_cut_among_thousands_of_rows_is_found(criterion):
    """Large nodes skip blocks of cuts by a bound; with no signal, many blocks come close."""
    for seed in range(2):
        problem = generate(seed, criterion, 3000, ["smooth"], weighted=bool(seed))
        shuffled = np.random.default_rng(seed).permutation(problem.y)
        check_tree(replace(problem, y=shuffled), max_depth=1)


@pytest.mark.parametrize("criterion", CLASS_CRITERIA)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_priors_and_losses_equal_brute_force(criterion, n_classes):
    rng = np.random.default_rng(n_classes)
    problem = generate(1, criterion, 90, n_classes=n_classes, weighted=True, gaps=0.15)
    losses = rng.uniform(1, 5, (n_classes, n_classes)) * (1 - np.eye(n_classes))
    priors = rng.dirichlet(np.full(n_classes, 5))
    check_tree(replace(problem, priors=priors, loss_matrix=losses), min_samples_leaf=4)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("half", [3, 700])
def test_ties_go_to_the_earlier_column_and_then_the_lower_cut(criterion, half):
    x = np.arange(2.0 * half)
    y = 1 + ((x >= half // 2) & (x < 2 * half - half // 2))[:, None]  # symmetric
    problem = generate(0, criterion, len(x), ["smooth", "smooth"])
    problem = replace(problem, X=np.column_stack([-x, x]), y=y - problem.has_classes)
    problem = replace(problem, weight=np.full(len(x), 0.1))  # sums of 0.1 carry rounding noise
    root = unfold(problem.fit(max_depth=1))
    best = reference.best_splits(problem, np.arange(len(x)))
    assert root.primary.feature == 0
    assert root.primary.cut < -half
    assert [root.primary.cut, root.competitors[0].cut] == [rule.cut for rule in best]


def share_of_best_subset(problem):
    rows = np.arange(len(problem.y))
    subsets = reference.all_subsets(0, np.unique(problem.X))
    best = max(rule.score for rule in reference.scored(problem, rows, subsets))
    return reference.improvement(problem, rows, unfold(problem.fit(max_depth=1)).primary) / best


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson", "gamma"])
def test_sorted_levels_give_the_best_of_all_subsets(criterion):
    for seed in range(6):
        problem = generate(seed, criterion, 80, ["category"], n_levels=8, weighted=seed % 2)
        assert share_of_best_subset(problem) == pytest.approx(1)


def unrelated_levels(seed, criterion, n_levels, n_classes):
    """Each level has its own random class shares, so that no single order serves."""
    rng = np.random.default_rng(seed)
    problem = generate(seed, criterion, 12 * n_levels, ["category"], n_levels=n_levels)
    shares = rng.dirichlet(np.ones(n_classes), n_levels)[problem.X[:, 0].astype(int) - 1]
    y = np.argmax(rng.multinomial(1, shares), axis=1)
    return replace(problem, y=np.unique(y, return_inverse=True)[1][:, None])


@pytest.mark.parametrize("criterion", CLASS_CRITERIA)
def test_twelve_levels_are_searched_exhaustively(criterion):
    for seed in range(3):
        assert share_of_best_subset(unrelated_levels(seed, criterion, 12, 8)) == pytest.approx(1)


@pytest.mark.parametrize("criterion", CLASS_CRITERIA)
def test_the_heuristic_past_twelve_levels_is_close_to_the_best(criterion):
    shares = [
        share_of_best_subset(unrelated_levels(seed, criterion, 13, n_classes))
        for n_classes in (3, 5, 10)
        for seed in range(4)
    ]
    assert np.mean(shares) > 0.99
    assert min(shares) > 0.9


@with_and_without_weights
@pytest.mark.parametrize(
    ("criterion", "target"),
    [
        *((criterion, {"n_classes": n}) for criterion in CLASS_CRITERIA for n in (3, 40)),
        ("gini", {"n_outputs": 2, "n_classes": 20}),
        ("squared_error", {"n_outputs": 3}),
        ("poisson", {"n_outputs": 3}),
    ],
    ids=str,
)
def test_no_one_of_many_levels_would_gain_by_changing_sides(criterion, target, weighted):
    problem = generate(1, criterion, 240, ["category"], n_levels=40, weighted=weighted, **target)
    rows, found = np.arange(240), unfold(problem.fit(max_depth=1)).primary
    assert found.score == pytest.approx(reference.improvement(problem, rows, found))
    for level, side in found.levels.items():
        moved = replace(found, levels={**found.levels, level: 1 - side})
        assert reference.improvement(problem, rows, moved) <= found.score * (1 + 1e-9)


def test_absolute_error_with_weights_that_swing_the_median():
    # Heavy rows alternate between the extremes, so each one drags the median across the light ones.
    random = np.random.default_rng(0)
    y = random.normal(size=600)
    weights = np.full(600, 1e-3)
    y[::4], weights[::4] = np.resize([10, -10], 150) + y[::4], 1

    def error(rows):
        return (np.abs(y[rows, None] - y[rows]) * weights[rows, None]).sum(axis=0).min()

    y[100:] += 0.5
    errors = [error(slice(cut)) + error(slice(cut, None)) for cut in range(1, 600)]
    model = CARTRegressor(criterion="absolute_error", cp=None, max_depth=1, min_samples_leaf=1)
    model.fit(np.arange(600)[:, None], y, weights)
    assert model.nodes_[1].n_rows == 1 + np.argmin(errors)
    assert model.nodes_[1].impurity + model.nodes_[2].impurity == pytest.approx(min(errors))


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("shapes", [MIXED[:3], MIXED + MIXED], ids=["kept sorted", "sorted anew"])
def test_a_drawn_column_gets_its_best_split(criterion, shapes):
    problem = generate(CRITERIA.index(criterion), criterion, 90, shapes, weighted=True, gaps=0.15)
    model = problem.fit(max_features=1, max_surrogates=0, min_samples_leaf=2)
    drawn = set()
    for node, rows in unfold(model).walk(problem.X):
        is_mixed = (problem.y[rows] != problem.y[rows[0]]).any()
        best = reference.best_splits(problem, rows, 2, 0, True) if is_mixed else []
        assert bool(node.children) == bool(best)
        if best:
            drawn.add(node.primary.feature)
            (expected,) = (rule for rule in best if rule.feature == node.primary.feature)
            assert_same_rule(node.primary, expected, problem, rows)
            assert node.primary.score == pytest.approx(expected.score, abs=1e-9)
    assert len(drawn) > len(shapes) / 2


def test_poisson_splits_of_huge_counts_are_those_of_squared_error():
    """Near a huge mean, the deviance is the squared error over that mean."""
    problem = generate(0, "squared_error", 300, ["smooth"] * 4)
    counts = replace(problem, y=(10 * problem.y).round() + 1e9)
    trees = [replace(counts, criterion=name).fit(max_depth=3) for name in CRITERIA[2::2]]
    squared, poisson = (tree.model_.tree for tree in trees)
    np.testing.assert_array_equal(poisson.splits["cut"], squared.splits["cut"])
    np.testing.assert_allclose(poisson.nodes["impurity"], squared.nodes["impurity"], rtol=1e-4)
