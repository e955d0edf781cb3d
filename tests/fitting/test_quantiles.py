"""Quantiles and intervals: against brute force, and on new rows from a known population."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, KFold

import cart_core
from cart_core import CARTRegressor, ForestRegressor
from cart_core._model.distributions import SHARES

Q = [0.9, 0, 0.002, 0.05, 0.3, 0.5, 0.999, 1]
both = pytest.mark.parametrize(
    "make",
    [
        lambda **given: CARTRegressor(**{"quantiles": True, **given}),
        lambda **given: ForestRegressor(40, **{"quantiles": True, **given}),
    ],
    ids=["tree", "forest"],
)


def population(n_rows, seed):
    """The noise is four times as large where the first column is above a half."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 4))
    is_noisy = X[:, 0] > 0.5
    return X, 6 * is_noisy + 3 * X[:, 1] + (0.5 + 1.5 * is_noisy) * rng.normal(size=n_rows)


X, Y = population(1000, 0)
NEW = NEW_X, NEW_Y = population(4000, 1)


def coverage(model, X, y, share=0.9):
    low, high = model.predict_interval(X, share).T
    return np.mean((low <= y) & (y <= high))


def about(share, margin=0.03):
    return pytest.approx(share, abs=margin)


@both
def test_each_quantile_has_its_share_below_it_and_the_noisy_half_is_wider(make):
    model, shares = make().fit(X, Y), [0.05, 0.25, 0.5, 0.9]
    assert np.mean(NEW_Y[:, None] <= model.predict_quantiles(NEW_X, shares), 0) == about(shares)
    bounds, is_noisy = model.predict_interval(NEW_X), NEW_X[:, 0] > 0.5
    assert np.array_equal(bounds, model.predict_quantiles(NEW_X, [0.05, 0.95]))
    widths = np.diff(bounds)
    assert widths[is_noisy].mean() > 2 * widths[~is_noisy].mean()
    assert coverage(model, *NEW, 0.99) == about(0.99, 0.01)


@both
def test_quantiles_never_cross_or_leave_the_targets_range(make):
    values = make().fit(X, Y).predict_quantiles(NEW_X[:300], np.linspace(0, 1, 201))
    assert np.all(np.diff(values) >= 0) and Y.min() <= values.min() < values.max() <= Y.max()


@both
def test_it_changes_no_prediction_and_only_it_keeps_targets(make):
    plain = make(quantiles=False).fit(X, Y)
    assert np.array_equal(plain.predict(NEW_X), make().fit(X, Y).predict(NEW_X))
    assert plain.model_.leaf_rows is None
    for ask in (lambda: plain.predict_interval(X), lambda: plain.predict_interval_one(X[0])):
        with pytest.raises(ValueError, match="quantiles=True"):
            ask()


@pytest.mark.parametrize(
    "parameters",
    [
        {"cp": None},
        {"cp": 0.001, "cv": 0},
        {"cp": None, "cv": KFold(4).split(X)},
        {"criterion": "absolute_error"},
        {"search": "lookahead", "max_leaves": 6},
        {"teacher": LinearRegression(), "max_leaves": 6},
    ],
    ids=lambda parameters: "-".join(parameters),
)
def test_any_tree_covers_at_any_size(parameters):
    tree = CARTRegressor(quantiles=True, **parameters).fit(X, Y)
    for n_leaves in (1, 2, 30, tree.get_n_leaves()):
        pruned = tree.prune(max_leaves=min(n_leaves, tree.get_n_leaves()))
        assert coverage(pruned, *NEW) == about(0.9)


def test_an_edited_tree_is_calibrated_on_the_editors_rows_or_not_at_all():
    editor = CARTRegressor(quantiles=True).fit(X, Y).edit(X, 10 * Y)
    editor.collapse(0)
    editor.grow(0, max_leaves=100)
    assert coverage(editor.model(), NEW_X, 10 * NEW_Y) == about(0.9)
    grouped = CARTRegressor(quantiles=True).fit(X, Y, groups=np.arange(1000) // 5)
    edited = pickle.loads(pickle.dumps(grouped)).edit(X, Y).model().edit(X, Y).model()
    assert edited.model_.leaf_rows is None
    with pytest.raises(ValueError, match="edited after a fit with groups"):
        edited.predict_interval(X)


def clustered(n_groups, seed):
    """Each group's five rows are nearly the same."""
    X, y = population(n_groups, seed)
    jitter = np.random.default_rng(seed).normal(size=(5 * n_groups, 5)) / 1000
    return X.repeat(5, 0) + jitter[:, 1:], y.repeat(5) + jitter[:, 0], np.arange(5 * n_groups) // 5


@pytest.mark.parametrize(
    "model",
    [
        CARTRegressor(quantiles=True, cp=None),
        CARTRegressor(quantiles=True, cp=None, cv=GroupKFold()),
        ForestRegressor(40, quantiles=True),
    ],
)
def test_groups_are_held_out_whole(model):
    X, y, groups = clustered(600, 2)
    assert coverage(model.fit(X, y, groups=groups), *NEW) == about(0.9, 0.04)
    if isinstance(model, CARTRegressor):
        assert coverage(model.edit(X, y, groups=groups).model(), *NEW) == about(0.9, 0.04)
    if getattr(model, "cv", None) is None:
        assert coverage(model.fit(X, y), *NEW) < 0.8


@pytest.mark.parametrize("model", [CARTRegressor(cp=None), ForestRegressor(40)])
def test_copies_are_held_out_together(model):
    model.set_params(quantiles=True).fit(X.repeat(3, 0), Y.repeat(3))
    assert model.model_.repeats.kind == "copies" and coverage(model, *NEW) == about(0.9)


@both
def test_weights_restore_a_population_that_was_sampled_unevenly(make):
    X, y = population(5000, 3)
    is_high = y > 6 * (X[:, 0] > 0.5) + 3 * X[:, 1]
    kept = ~is_high | (np.arange(5000) % 4 == 0)
    model = make().fit(X[kept], y[kept], (1.5 + 4.5 * is_high[kept]) * 1e200)
    below = NEW_Y[:, None] <= model.predict_quantiles(NEW_X, [0.1, 0.5, 0.9])
    assert below.mean(axis=0) == about([0.1, 0.5, 0.9], 0.04)


@both
@pytest.mark.parametrize("scale", [1, 1000])
def test_a_table_of_counts_gives_the_quantiles_of_its_observations(make, scale):
    rng = np.random.default_rng(0)
    x = rng.integers(4, size=8000)
    y = np.rint(40 * x + (5 + 5 * x) * rng.normal(size=8000))
    cells, counts = np.unique(np.column_stack([x, y]), axis=0, return_counts=True)
    model = make(repeats="counts").fit(cells[:, :1], cells[:, 1], counts * scale)
    expected = [np.quantile(y[x == value], [0.1, 0.5, 0.9]) for value in range(4)]
    found = model.predict_quantiles(np.arange(4)[:, None], [0.1, 0.5, 0.9])
    assert found == pytest.approx(np.array(expected), abs=2)


@both
def test_a_target_that_is_mostly_zero_has_zero_as_its_lower_quantiles(make):
    y = np.where(X[:, 2] < 0.7, 0, np.exp(Y / 5))
    values = make().fit(X[:, :2], y).predict_quantiles(NEW_X[:, :2], [0.05, 0.3, 0.95])
    assert np.mean(values[:, :2] == 0) > 0.95 and np.median(values[:, 2]) > 1


def test_a_trees_quantiles_are_those_of_the_documented_mixture():
    x, y, weights = X[:60], Y[:60].round(), 1.0 + np.arange(60) % 3
    tree = CARTRegressor(quantiles=True, cp=None, repeats="rows").fit(x, y, weights)
    paths, order = tree.decision_path(x).toarray(), y.argsort()
    levels = np.interp(Q, SHARES, tree.model_.calibration.levels[-1])
    for path, found in zip(paths, tree.predict_quantiles(x, Q), strict=True):
        mixture = weights / weights.sum()
        for node in path.nonzero()[0][1:]:
            mixture = weights * paths[:, node] + 10 * weights.mean() * mixture
            mixture /= mixture.sum()
        for margin, side in ((-1e-12, np.less_equal), (1e-12, np.greater_equal)):
            places = mixture[order].cumsum()[:-1].searchsorted(levels + margin, "right")
            assert side(y[order][places], found).all()


@pytest.mark.parametrize("weights", [None, 1 + X[:80, 3]])
def test_a_forests_quantiles_are_those_of_the_documented_picks(weights):
    forest = ForestRegressor(25, quantiles=True, oob_score=True).fit(
        X[:80], X[:80, 1] ** 2, weights
    )
    model, row = forest.model_, NEW_X[:1]
    kept, shift, values = model.leaf_rows, model.calibration.shift, []
    y, out_of_bag = kept.targets.T
    assert shift and out_of_bag == pytest.approx(forest.oob_prediction_[X[:80, 1].argsort()])
    for j, (member, held) in enumerate(zip(forest.estimators_, kept.trees, strict=True)):
        tree, path = member.model_.tree, member.decision_path(row).indices
        rows = held.in_node(tree, max(node for node in path if tree.nodes["n_rows"][node] >= 5))
        so_far = np.cumsum(np.ones(len(rows)) if weights is None else kept.weights[rows])
        shares = (np.arange(8) + (0.5 + j * (5**0.5 - 1) / 2) % 1) / 8
        picks = rows[so_far.searchsorted(shares * so_far[-1], "right")]
        values += list(y[picks] + shift * (forest.predict(row) - out_of_bag[picks]))
    values.sort()
    places = np.interp(Q, SHARES, model.calibration.levels[0]) * 201 - 0.5
    beyond = (places - places.clip(0, 200)) / 200 * (np.ptp(values) + np.ptp(y) / 100)
    expected = np.take(values, places.clip(0, 199).astype(int)) + beyond
    assert forest.predict_quantiles(row, Q)[0] == pytest.approx(expected.clip(y[0], y[-1]))


@both
def test_any_form_of_table_any_threads_and_one_row_agree(make, monkeypatch):
    monkeypatch.setattr("cart_core._scoring.quantiles._WALKS_PER_SPAN", 30_000)
    model = make(n_jobs=2).fit(X, Y)
    expected = make(n_jobs=1).fit(csr_array(X), Y).predict_quantiles(NEW_X, Q)
    for table in (NEW_X, csr_array(NEW_X), NEW_X.tolist(), NEW_X[:2], NEW_X[:0]):
        assert np.array_equal(model.predict_quantiles(table, Q), expected[: np.shape(table)[0]])
    for row, values in zip(NEW_X[:20], expected, strict=False):
        assert np.array_equal(model.predict_quantiles_one(row, Q), values)
        assert model.predict_interval_one(list(row), 0.9)[0] == values[Q.index(0.05)]
    assert model.predict_quantiles(X[:3], Fraction(1, 2)).shape == (3, 1)


def test_a_hundred_trees_score_raw_columns_with_gaps_as_one_row_does():
    X, _ = cart_core.datasets.load_titanic()
    y = np.arange(len(X["sex"])) % 50 + np.random.default_rng(0).random(len(X["sex"]))
    forest = ForestRegressor(quantiles=True, max_depth=6).fit(X, y)
    rows = [dict(zip(X, values, strict=True)) for values in zip(*(X[k] for k in X), strict=True)]
    each = [forest.predict_interval_one(row) for row in rows[::9]]
    assert np.array_equal(forest.predict_interval(X)[::9], each)


@both
@pytest.mark.parametrize("y", [[3.0] * 8, [0, 1], [-1e140, 1e140, 0, 5e-324]])
def test_tiny_constant_and_extreme_targets(make, y):
    model = pickle.loads(pickle.dumps(make().fit(X[: len(y)], y)))
    assert model.predict_interval(X[:5], 0.99).tolist() == [[min(y), max(y)]] * 5


@both
def test_what_cannot_work_is_refused_with_the_reason(make):
    for parameters, rows, reason in [
        ({}, (X, X[:, :2]), "one output"),
        ({}, (X[:1], Y[:1]), "none to calibrate on"),
        ({"quantiles": [0.5]}, (X, Y), "True or False"),
    ]:
        with pytest.raises(ValueError, match=reason):
            make(**parameters).fit(*rows)
    with pytest.raises(ValueError, match="depends on its exposure"):
        make(criterion="poisson").fit(X, Y > 3, exposure=1 + X[:, 0])
    model = make().fit(X[:50], Y[:50])
    for q in (95, -0.1, np.nan, [], "0.5", None, [[0.5]], True):
        with pytest.raises(ValueError, match=r"q=.*from 0 to 1"):
            model.predict_quantiles(X, q)
    for share in (90, 0, 1, [0.9]):
        with pytest.raises(ValueError, match=r"coverage=.*between 0 and 1"):
            model.predict_interval(X, share)


def test_models_with_nothing_held_out_refuse():
    with pytest.raises(ValueError, match=r"quantiles.*bootstrap=True"):
        ForestRegressor(quantiles=True, bootstrap=False).fit(X, Y)
    forest = ForestRegressor(5, quantiles=True).fit(X, Y)
    with pytest.raises(ValueError, match="a forest's single trees have none"):
        forest.estimators_[0].predict_interval(X)
    with pytest.raises(ValueError, match="no true outcomes"):
        cart_core.distil(forest, X, quantiles=True)


def test_rules_show_each_leafs_interval():
    tree = CARTRegressor(quantiles=True, max_leaves=3).fit(X, Y.round(1))
    rules, table = tree.rules(), tree.rules().table()
    for rule, *bounds in zip(rules, table["lower"], table["upper"], strict=True):
        low, high = tree.predict_interval(X[tree.apply(X) == rule.node])[0]
        assert rule.interval == (low, high) == tuple(bounds)
        assert f"(90% interval {low:g} to {high:g}; " in str(rule)
    assert CARTRegressor().fit(X, Y).rules()[0].interval is None
