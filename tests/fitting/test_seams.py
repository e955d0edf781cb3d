"""The grower takes a given shape and starts at any node; sums and criteria stand alone."""

from itertools import product

import numpy as np
import pytest
import reference
from plain_tree import unfold
from problems import CRITERIA, NUMERIC, generate

from cart_core import CARTRegressor, export
from cart_core._core import _grow
from cart_core._fitting.grafting import Graft, graft
from cart_core._fitting.growth import Sample, Start, Trainer
from cart_core._fitting.objective import Objective
from cart_core._fitting.training_set import read_training_set
from cart_core._fitting.tree import fit_model
from cart_core._model.pruning import subtree
from cart_core._model.tree import CUT, LEAF, NODE, SEARCHED, SPLIT, SUBSET, GrownTree
from cart_core._parameters import criteria

every_criterion = pytest.mark.parametrize("criterion", CRITERIA)


def training_set(problem, **parameters):
    estimator = problem.estimator(**parameters)
    arguments = problem.frame, problem.y[:, 0], problem.weight, None, problem.has_classes
    return estimator, read_training_set(vars(estimator), *arguments)


def fit_shape(problem, shape, **parameters):
    estimator, data = training_set(problem, **parameters)
    estimator.model_ = fit_model(data, (), None, shape)
    return estimator


def stump(feature, cut=0.0, levels=(), below=LEAF):
    nodes, splits = np.zeros(3, NODE), np.zeros(1, SPLIT)
    nodes["left"], nodes["right"] = [1, below, below], [2, LEAF, LEAF]
    splits["feature"], splits["cut"], splits["n_levels"] = feature, cut, len(levels)
    splits["kind"] = SUBSET if levels else CUT
    return GrownTree(nodes, splits, np.array(levels, np.int32), np.zeros((3, 1)))


def assert_same_arrays(tree, other):
    assert tree.values == pytest.approx(other.values)
    for name in ("left", "n_rows", "depth", "heavier", "n_surrogates", "risk"):
        assert tree.nodes[name] == pytest.approx(other.nodes[name])
    for name in SPLIT.names:
        assert tree.splits[name] == pytest.approx(other.splits[name])


@every_criterion
@pytest.mark.parametrize("weighted", [False, True])
def test_a_trees_own_shape_gives_that_tree(criterion, weighted):
    problem = generate(3, criterion, 300, weighted=weighted, gaps=0.15)
    model = problem.fit(min_samples_leaf=4)
    rebuilt = fit_shape(problem, model.model_.tree, min_samples_leaf=4)
    assert_same_arrays(rebuilt.model_.tree, model.model_.tree)


@every_criterion
def test_a_given_split_gets_its_statistics_and_the_search_goes_on_below(criterion):
    problem = generate(0, criterion, 200, ["smooth"] * 3, weighted=True, gaps=0.2)
    model = fit_shape(problem, stump(2, cut=0.123, below=SEARCHED), min_samples_leaf=5)
    root, rows = unfold(model), np.arange(200)
    assert (root.primary.feature, root.primary.cut) == (2, 0.123)
    assert root.primary.score == pytest.approx(reference.improvement(problem, rows, root.primary))
    expected = reference.surrogates(problem, rows, root.primary)
    assert [s.score for s in root.surrogates] == pytest.approx([s.score for s in expected])
    for node, reached in root.walk(problem.X):
        assert node.n_rows == len(reached)
        if node is not root and node.children:
            best = reference.best_splits(problem, reached, 5)[0]
            assert node.primary.score == pytest.approx(best.score)

    small, module = model.prune(max_leaves=4), {}
    exec(export.to_python(small), module)
    exported = [module["predict"](row) for row in problem.frame.to_dict("records")]
    assert exported == small.predict(problem.frame).tolist()


def test_a_level_that_a_given_split_leaves_out_takes_the_heavier_side():
    problem = generate(0, "gini", 120, ["category"])
    model = fit_shape(problem, stump(0, levels=[2 * 1, 2 * 2 + 1, 2 * 3 + 1]))
    assert [node.n_rows for node in model.nodes_] == [120, 20, 100]


def test_an_impossible_split_is_refused():
    problem = generate(0, "squared_error", 100, ["smooth"])
    with pytest.raises(ValueError, match="empty side"):
        fit_shape(problem, stump(0, cut=1e9))
    against = -int(np.sign(np.corrcoef(problem.X[:, 0], problem.y[:, 0])[0, 1]))
    with pytest.raises(ValueError, match="monotonic"):
        fit_shape(problem, stump(0), monotonic_cst=[against])


def test_growth_below_a_shape_or_a_node_keeps_to_the_groups_of_the_columns_above():
    problem = generate(0, "squared_error", 200, ["smooth"] * 4)
    limits = {"interaction_cst": [[0, 1], [1, 2], [2, 3]], "max_surrogates": 0}
    below_shape = fit_shape(problem, stump(3, below=SEARCHED), **limits)
    assert set(below_shape.model_.tree.splits["feature"]) == {2, 3}
    _, data = training_set(problem, **limits)
    trainer, start = Trainer(data, Objective(data), 4), Start(0, depth=3, used=[1, 0, 1])
    assert set(trainer.grow(trainer.all_rows(), start).splits["feature"]) == {0, 1}
    with pytest.raises(ValueError, match="breaks interaction_cst"):
        trainer.grow(trainer.all_rows(), start, stump(2))


@every_criterion
def test_a_subtree_grown_alone_is_that_of_the_whole_tree(criterion):
    problem = generate(1, criterion, 400, NUMERIC, weighted=True)
    _, data = training_set(problem, max_depth=5, min_weight_fraction_leaf=0.02)
    objective = Objective(data)
    trainer = Trainer(data, objective, 4)
    whole = trainer.grow_main()
    split = whole.splits[0]
    parts = [trainer.grow_main(stump(split["feature"], split["cut"]))]
    min_mass = 0.02 * objective.total_weight
    start = Start(0, depth=1, min_mass=min_mass, root_values=whole.values[0, :1])
    for side in (0, 1):
        rows = np.flatnonzero((problem.X[:, split["feature"]] >= split["cut"]) == side)
        sample = Sample(rows.astype(np.int32), objective.weights[rows], None)
        parts.append(trainer.grow(sample, start, keeps_details=True))
    joined = graft(parts, [Graft(1, 0, 0), Graft(2, 0, 1)])
    assert len(whole.nodes) > 20
    assert_same_arrays(subtree(joined, None), subtree(whole, None))


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
@pytest.mark.parametrize("kind", ["ordered", "category"])
@pytest.mark.parametrize("seed", range(3))
def test_the_search_over_sums_needs_no_rows(criterion, kind, seed):
    problem = generate(seed, criterion, 200, [kind], n_classes=2 + seed, weighted=True)
    in_bin = np.arange(1, 7)[:, None] == problem.X.T
    targets = problem.indicators[0] if problem.has_classes else problem.y
    sums = (in_bin * problem.weight) @ np.column_stack([np.ones(200), targets])
    sizes = in_bin.sum(axis=1).astype(np.int32)
    gain, sides = _grow.split_sums(criteria.CRITERIA[criterion], sums, sizes, kind == "ordered", 1)

    def gain_of(sides):
        left = np.array(sides) @ in_bin == 0
        return np.array([1, -1, -1]) @ problem.impurities(
            np.arange(200), np.array([left | True, left, ~left])
        )

    choices = [s for s in product((0, 1), repeat=6) if 0 < sum(s) < 6]
    choices = [s for s in choices if kind == "category" or list(s) == sorted(s)]
    assert gain == pytest.approx(max(map(gain_of, choices))) == gain_of(sides)
    assert _grow.split_sums(criteria.CRITERIA[criterion], sums, sizes, True, 101) is None


def test_a_criterion_is_a_row_of_the_table(monkeypatch):
    """This one splits by squared error, and judges held-out rows by absolute error."""
    row = criteria.CRITERIA["squared_error"]._replace(loss=criteria.Loss.ABSOLUTE)
    rng = np.random.default_rng(0)
    X, y, rows = rng.random((100, 1)), rng.random(100) + 0.5, np.arange(100)
    model = CARTRegressor(criterion="mixed", cv=[(rows[:50], rows[50:])])
    with pytest.raises(ValueError, match="criterion='mixed'"):
        model.fit(X, y)
    monkeypatch.setitem(criteria.CRITERIA, "mixed", row)
    error = np.abs(y[50:] - y[:50].mean()).mean() / y.var()
    assert model.fit(X, y).cp_table_["cv_error"][0] == pytest.approx(error)
