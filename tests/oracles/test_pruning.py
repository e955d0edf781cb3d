"""Pruned trees are the cheapest subtrees, and cross-validation equals refitting on each fold."""

from dataclasses import replace

import numpy as np
import pytest
import reference
from plain_tree import unfold
from problems import CLASS_CRITERIA, CRITERIA, generate

RISKS = [(c, "impurity") for c in CRITERIA] + [(c, "error") for c in CLASS_CRITERIA]
every_risk = pytest.mark.parametrize(("criterion", "prune_by"), RISKS)


def example(seed, criterion, prune_by, n_rows):
    """Seeds 0 to 3 add, in turn: nothing, weights, gaps, and costs or a second output."""
    n_outputs = 2 if seed == 3 and prune_by == "impurity" else 1
    options = {"weighted": seed in (1, 3), "gaps": 0.15 * (seed >= 2), "n_outputs": n_outputs}
    problem = generate(seed, criterion, n_rows, n_classes=2 + seed % 2, **options)
    if seed == 3 and prune_by == "error":
        losses = np.array([[0, 1, 4], [2, 0, 1], [1.5, 3, 0]])
        return replace(problem, priors=np.array([0.5, 0.2, 0.3]), loss_matrix=losses)
    return problem


def partition(leaves):
    """Which rows share a leaf, whatever the leaves' numbers."""
    return {frozenset(np.flatnonzero(leaves == leaf)) for leaf in np.unique(leaves)}


class Subtrees:
    """Every subtree of a full tree, with its risk measured from the rows."""

    def __init__(self, problem, full, prune_by):
        root = unfold(full)
        self.rows = dict(root.walk(problem.X))
        risks = {node: problem.risk(rows, prune_by) for node, rows in self.rows.items()}
        self.leaves = reference.subtrees(root)
        self.n_splits = np.array([len(leaves) - 1 for leaves in self.leaves])
        self.risks = np.array([sum(map(risks.get, each)) for each in self.leaves]) / risks[root]

    def cheapest(self, cp):
        """The smallest of the cheapest."""
        costs = self.risks + cp * self.n_splits
        tied = np.flatnonzero(costs <= costs.min() + 1e-12)
        return tied[np.argmin(self.n_splits[tied])]

    def partition(self, cp):
        return {frozenset(self.rows[leaf]) for leaf in self.leaves[self.cheapest(cp)]}


@every_risk
@pytest.mark.parametrize("seed", range(4))
def test_every_pruned_tree_is_the_cheapest_subtree(criterion, prune_by, seed):
    problem = example(seed, criterion, prune_by, 150)
    settings = {"prune_by": prune_by, "max_depth": 4, "min_samples_leaf": 2}
    full, largest = problem.fit(**settings), problem.fit(cp=0.0, **settings)
    subtrees, table = Subtrees(problem, full, prune_by), largest.cp_table_
    assert len(table["cp"]) > 2
    for i, cp in enumerate(table["cp"]):
        best = subtrees.cheapest(cp)
        assert table["n_splits"][i] == subtrees.n_splits[best]
        assert table["rel_error"][i] == pytest.approx(subtrees.risks[best])
        if cp > 0:  # just below this price the next row takes over: none is left out
            assert table["n_splits"][i + 1] == subtrees.n_splits[subtrees.cheapest(cp - 1e-9)]
        for price in (cp, cp * 1.07):
            for model in (full.prune(cp=price), problem.fit(cp=price, **settings)):
                assert partition(model.apply(problem.frame)) == subtrees.partition(price)


@every_risk
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_growth_stops_only_where_pruning_would_undo_it(criterion, prune_by, n_jobs):
    problem = example(3, criterion, prune_by, 5000)
    settings = {"prune_by": prune_by, "min_samples_leaf": 20, "n_jobs": n_jobs}
    full = problem.fit(**settings)
    for cp in (0.0005, 0.001, 0.002, 0.01):
        stopped, pruned = problem.fit(cp=cp, **settings), full.prune(cp=cp)
        assert stopped.get_n_leaves() > 1
        np.testing.assert_array_equal(stopped.apply(problem.frame), pruned.apply(problem.frame))
        np.testing.assert_allclose(stopped.cp_table_["cp"], pruned.cp_table_["cp"], rtol=1e-9)


@every_risk
def test_max_leaves_takes_the_largest_cheapest_subtree_that_fits(criterion, prune_by):
    problem = example(2, criterion, prune_by, 150)
    settings = {"prune_by": prune_by, "max_depth": 4, "cp": 0.0}
    largest = problem.fit(**settings)
    subtrees = Subtrees(problem, problem.fit(**settings | {"cp": None}), prune_by)
    table = largest.cp_table_
    for max_leaves in range(2, largest.get_n_leaves() + 1):
        expected = subtrees.partition(table["cp"][table["n_splits"] < max_leaves][-1])
        for model in (
            largest.prune(max_leaves=max_leaves),
            problem.fit(max_leaves=max_leaves, **settings),
        ):
            assert partition(model.apply(problem.frame)) == expected


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_prices_in_a_deep_tree_are_those_of_weakest_link_pruning(criterion):
    root = unfold(generate(0, criterion, 300, gaps=0.1).fit())
    prices = reference.weakest_link_prices(root)
    assert len(prices) > 30
    assert [node.price for node in prices] == pytest.approx(list(prices.values()), abs=1e-9)


@pytest.mark.parametrize(("y", "cp"), [((3, 9, 0, 6), 0.3), ((7, 1, 6, 0, 4), 0.2)])
def test_a_weak_split_survives_when_strong_ones_lie_below_it(y, cp):
    """rpart prunes these to 0 and 1 splits."""
    problem = generate(0, "squared_error", len(y), ["smooth"])
    problem = replace(problem, X=np.arange(float(len(y)))[:, None], y=np.array(y, float)[:, None])
    assert problem.fit(cp=cp).get_n_leaves() == len(y)


def refitted_losses(problem, folds, cps, prune_by, settings):
    """Held-out losses (cp table rows × rows), from a separate fit on each training part."""
    everything = np.arange(len(problem.y))
    losses = np.zeros((len(cps), len(everything)))
    for train, held in folds:
        part = problem.only(train)
        root = unfold(part.fit(**settings))
        for node, rows in root.walk(problem.X, train):
            # A rate's prior comes from the fold, but classes keep the whole table's factors.
            node.risk = (problem if problem.has_classes else part).risk(rows, prune_by)
        prices, reached = reference.weakest_link_prices(root), dict(root.walk(problem.X, held))
        share = problem.weight[train].sum() / problem.weight.sum()
        unit = share * problem.risk(everything, prune_by)
        for i, cp in enumerate([np.inf, *np.sqrt(cps[1:] * cps[:-1])]):
            for leaf in reference.leaves_at(root, prices, (cp + 1e-12) * unit):
                losses[i, reached[leaf]] = problem.losses(reached[leaf], leaf.value, prune_by)
    return losses


@every_risk
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("cp", ["min", 0.01])
def test_cross_validation_equals_refitting_on_each_fold(criterion, prune_by, seed, cp):
    check_cross_validation(example(seed, criterion, prune_by, 120), prune_by, cp)


@pytest.mark.parametrize("seed", range(4))
def test_cross_validation_with_exposure_equals_refitting(seed):
    check_cross_validation(example(seed, "poisson", "impurity", 120).exposed(), "impurity", "min")


def check_cross_validation(problem, prune_by, cp):
    rows = np.arange(len(problem.y))
    folds = [(rows[rows % 3 != fold], rows[rows % 3 == fold]) for fold in range(3)]
    settings = {"prune_by": prune_by, "min_samples_leaf": 4}
    model = problem.fit(cp=cp, cv=folds, **settings)
    table = model.cp_table_
    losses = refitted_losses(problem, folds, table["cp"], prune_by, settings)
    root_loss = problem.risk_weight @ problem.losses(rows, unfold(model).value, prune_by)
    assert table["cv_error"] == pytest.approx(losses @ problem.risk_weight / root_loss)

    losses *= problem.risk_weight / problem.weight
    centred = losses - np.average(losses, axis=1, weights=problem.weight)[:, None]
    spread = np.sqrt(centred**2 @ problem.weight * problem.weight.mean()) / root_loss
    assert table["cv_std"] == pytest.approx(spread)


@every_risk
def test_min_and_1se_choose_their_rows_of_the_table(criterion, prune_by):
    problem = example(2, criterion, prune_by, 400)
    at_min, within_1se = (problem.fit(cp=rule, prune_by=prune_by) for rule in ("min", "1se"))
    table = at_min.cp_table_
    errors = table["cv_error"]
    best = np.argmax(errors <= errors.min() + 1e-12)
    simplest = np.argmax(errors <= errors[best] + table["cv_std"][best])
    assert at_min.get_n_leaves() == table["n_splits"][best] + 1
    assert within_1se.get_n_leaves() == table["n_splits"][simplest] + 1
