"""Laws that hold on any data: monotonic constraints, and what must not change a tree."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
from plain_tree import assert_same_tree, unfold
from problems import CRITERIA, NUMERIC, generate

every_criterion = pytest.mark.parametrize("criterion", CRITERIA)


def output(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)


def wavy(seed, criterion, gaps):
    """The response rises and falls along columns 0 and 1; the others can stand in for them."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(500, 4))
    X[:, 2:] = X[:, :2] + 0.5 * X[:, 2:]
    signal = X[:, 0] - X[:, 1] + 2 * np.sin(3 * X[:, :3]).sum(axis=1) + rng.normal(size=500)
    problem = generate(seed, criterion, 500, ["smooth"] * 4, weighted=bool(seed % 2))
    y = (signal > 0).astype(int) if problem.has_classes else np.exp(signal / 4)
    X[rng.random(X.shape) < gaps] = np.nan
    return replace(problem, X=X, y=y[:, None])


def steps_along(model, feature):
    """How the prediction moves as one column rises, from rows with gaps in the others."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(60, 4))
    rows[rng.random(rows.shape) < 0.3] = np.nan
    grid = np.linspace(-3.5, 3.5, 141)
    X = np.repeat(rows, len(grid), axis=0)
    X[:, feature] = np.tile(grid, len(rows))
    predicted = output(model, {f"x{i}": x for i, x in enumerate(X.T)})
    return np.diff(predicted.reshape(len(rows), len(grid), -1)[..., -1], axis=1)


@every_criterion
@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("seed", range(2))
def test_monotonic_constraints_hold_at_every_size(criterion, gaps, seed):
    problem = wavy(seed, criterion, gaps)
    assert steps_along(problem.fit(), 0).min() < 0
    constraints = [1, -1, 0, 0]
    full = problem.fit(monotonic_cst=constraints)
    assert steps_along(full, 0).max() > 0
    models = [full, problem.fit(monotonic_cst=constraints, cp="min")]
    models += [full.prune(cp=cp) for cp in (0.0005, 0.002, 0.01, 0.03)]
    for model in models:
        assert steps_along(model, 0).min() >= 0
        assert steps_along(model, 1).max() <= 0
    assert all(rule.feature >= 2 for node in unfold(full) for rule in node.surrogates)


@every_criterion
@pytest.mark.parametrize("gaps", [0, 0.05])
@pytest.mark.parametrize("form", [scipy.sparse.csr_array, scipy.sparse.csc_matrix])
def test_sparse_equals_dense(criterion, gaps, form):
    shapes = (*NUMERIC, *["mostly zero"] * 4)
    problem = generate(3, criterion, 600, shapes, n_classes=3, weighted=bool(gaps), gaps=gaps)
    for cp in (None, "min"):
        dense, sparse = (
            problem.estimator(cp=cp, cv=3).fit(X, problem.y[:, 0], problem.weight)
            for X in (problem.X, form(problem.X))
        )
        assert_same_tree(dense, sparse, exactly=False)
        np.testing.assert_array_equal(output(dense, form(problem.X)), output(dense, problem.X))


@every_criterion
@pytest.mark.parametrize(
    ("settings", "n_outputs"),
    [({"cp": None, "max_features": 5}, 1), ({"cp": "min", "cv": 3}, 1), ({"cp": None}, 2)],
    ids=str,
)
def test_the_tree_is_the_same_on_any_number_of_threads(criterion, settings, n_outputs):
    # 36,000 × 9 cells: enough for threads to start.
    options = {"n_classes": 3, "n_outputs": n_outputs, "weighted": True, "gaps": 0.05}
    problem = generate(4, criterion, 36_000, **options)
    settings = settings | {"min_samples_leaf": 50, "max_depth": 6}
    serial = problem.fit(**settings)
    for n_jobs in (2, 5):
        threaded = problem.fit(n_jobs=n_jobs, **settings)
        assert_same_tree(serial, threaded, exactly=True)
        np.testing.assert_array_equal(
            output(threaded, problem.frame), output(serial, problem.frame)
        )


@every_criterion
def test_max_features_follows_the_seed(criterion):
    problem = generate(5, criterion, 200, ["smooth"] * 8)
    models = [problem.fit(max_features=2, random_state=seed) for seed in range(12)]
    assert_same_tree(models[3], problem.fit(max_features=2, random_state=3), exactly=True)
    assert len({unfold(model).primary.feature for model in models}) > 2
    assert all(len(node.competitors) <= 1 for node in unfold(models[0]))
    assert_same_tree(problem.fit(max_features=8, random_state=1), problem.fit(), exactly=True)


@pytest.mark.parametrize("criterion", [name for name in CRITERIA if name != "poisson"])
@pytest.mark.parametrize("factor", [3, 1e-9, 1e9])
def test_scaling_all_weights_changes_nothing(criterion, factor):
    """Poisson weights are exposures: more exposure at the same rate is more evidence."""
    problem = generate(6, criterion, 300, n_classes=3, weighted=True, gaps=0.1)
    scaled = replace(problem, weight=problem.weight * factor)
    settings = {"cp": 0.002, "cv": 4, "min_samples_leaf": 3, "level_penalty": 1.0}
    assert_same_tree(problem.fit(**settings), scaled.fit(**settings), exactly=False)


@every_criterion
def test_the_order_of_the_rows_changes_nothing(criterion):
    problem = generate(7, criterion, 300, n_classes=3, weighted=True, gaps=0.1)
    backwards = replace(problem, X=problem.X[::-1], y=problem.y[::-1], weight=problem.weight[::-1])
    assert_same_tree(problem.fit(), backwards.fit(), exactly=False)
