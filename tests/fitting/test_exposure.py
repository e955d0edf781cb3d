"""Counts over exposures: what a fit makes of them, apart from the weights."""

import numpy as np
import pandas as pd
import pytest
from policies import forest, policies, tree
from problems import generate
from sklearn.ensemble import HistGradientBoostingRegressor

from cart_core import CARTClassifier, CARTRegressor, ForestRegressor, distil, stability
from cart_core._fitting import tree as fitting
from cart_core._fitting.samples import Samples

every_model = pytest.mark.parametrize("make", [tree, forest])


@pytest.mark.parametrize(
    "model",
    [
        tree(),
        forest(),
        tree(search="lookahead", max_leaves=4),
        tree(teacher="forest", max_leaves=4, cv=2),
        tree(teacher=HistGradientBoostingRegressor(loss="poisson", max_depth=2), max_leaves=4),
    ],
)
def test_predictions_are_rates(model):
    X, claims, years, rates = policies(6000)
    predicted = model.fit(X.assign(zone=X.zone == "a"), claims, exposure=years).predict(
        X.assign(zone=X.zone == "a")
    )
    assert np.abs(predicted / rates - 1).mean() < 0.15
    if isinstance(model, CARTRegressor):
        assert sum(rule.events for rule in model.rules()) == claims.sum()


def test_a_distilled_tree_still_needs_the_exposure():
    X, claims, years, _ = policies(1000)
    model = tree().fit(X, claims, exposure=years)
    copy = distil(model, X, cv=0)
    assert copy.score(X, claims, exposure=years) == pytest.approx(
        model.score(X, claims, exposure=years), abs=0.01
    )


def test_an_edited_tree_has_the_rates_of_the_rows_given():
    X, claims, years, _ = policies(2000)
    model = tree(shrinkage=20).fit(X, claims, exposure=years)
    editor = model.edit(X, claims, exposure=years)
    editor.collapse(1)
    editor.undo()
    assert editor.model().predict(X) == pytest.approx(model.predict(X))
    editor.split(0, "age", cut=50)
    young = editor.model().nodes_[1]
    assert young.events == claims[X.age < 50].sum()
    assert young.exposure == pytest.approx(years[X.age < 50].sum())
    with pytest.raises(ValueError, match="fitted with an exposure"):
        model.edit(X, claims)


def test_stability_refits_with_the_exposure():
    X, _, years, _ = policies(1500)
    claims = np.random.default_rng(0).poisson(years * np.where(X.zone == "a", 4, 2))
    model = tree(cp="1se", cv=3).fit(X, claims, exposure=years)
    columns = stability(model, X, claims, exposure=years, n_resamples=5).columns
    # The counts alone depend on the age too.
    assert dict(zip(columns["column"], columns["chosen"], strict=True)) == {"zone": 1, "age": 0}
    with pytest.raises(ValueError, match="fitted with an exposure"):
        stability(model, X, claims)


@every_model
@pytest.mark.parametrize("unit", [1 / 365.25, 1e-20, 1e20])
def test_the_unit_of_exposure_only_scales_the_rates(make, unit):
    X, claims, years, _ = policies(600)
    plain, scaled = (make().fit(X, claims, exposure=years * each) for each in (1, unit))
    assert scaled.predict(X) * unit == pytest.approx(plain.predict(X))


@every_model
def test_an_exposure_of_one_gives_the_plain_poisson_model(make):
    X, claims, _, _ = policies(600)
    model = make(shrinkage=0, level_penalty=0)
    plain = model.fit(X, claims).predict(X)
    ratios = model.fit(X, claims, exposure=1).predict(X) / plain
    factor = ratios[0] if isinstance(model, ForestRegressor) else 1  # which balances its totals
    assert ratios == pytest.approx(factor)
    assert factor == pytest.approx(1, abs=0.05)


def test_rare_events_do_not_let_a_column_of_noise_win():
    rng, n = np.random.default_rng(0), 20_000
    X = {f"code{i}": rng.integers(80, size=n).astype(str) for i in range(2)}
    X["young"], years = rng.random(n) < 0.3, rng.uniform(0.1, 1, n)
    claims = rng.poisson(np.where(X["young"], 0.045, 0.025) * years)
    assert tree(max_depth=1, cp=0).fit(X, claims, exposure=years).nodes_[0].split.feature == "young"
    assert forest().fit(X, claims, exposure=years).shrinkage_ > 729


@pytest.mark.filterwarnings("ignore::cart_core.LevelsWarning")
def test_a_category_with_few_rows_but_many_expected_events_is_not_pooled():
    X = {"zone": list("aabbcc"), "id": list("uvwxyz")}
    model = tree().fit(X, [40, 50, 90, 80, 9, 0], exposure=[500, 500, 500, 500, 1, 1])
    assert [feature.levels for feature in model.model_.schema.features] == [("a", "b"), ()]


def test_a_brief_exposure_does_not_swamp_the_rate():
    model = tree(max_leaves=1).fit([[0], [1], [2]], [1, 2, 4], exposure=[1e-25, 3, 4])
    assert model.predict([[0]]) == pytest.approx(1, rel=1e-14)


def test_shap_values_start_from_the_mean_over_rows():
    X, claims, years, _ = policies(2000)
    model = tree().fit(X, claims, exposure=years)
    assert model.expected_value_ == pytest.approx(model.predict(X).mean())
    assert model.expected_value_ > 1.2 * claims.sum() / years.sum()


def test_merged_rows_give_the_same_tree(monkeypatch):
    X, _, _, rates = policies(20_000)
    rng, X = np.random.default_rng(1), X.assign(age=X.age // 10)
    years, weights = rng.choice([0.25, 0.5, 1], len(X)), rng.uniform(1, 2, len(X))
    claims, sizes = rng.poisson(rates * years), []
    merge_rows = fitting.merge_rows

    def noting_size(data, objective):
        samples = merge_rows(data, objective)
        sizes.append(len(samples.data.y))
        return samples

    monkeypatch.setattr(fitting, "merge_rows", noting_size)
    merged = tree(shrinkage=500, cv=3).fit(X, claims, weights, exposure=years)
    monkeypatch.setattr(fitting, "merge_rows", Samples)
    plain = tree(shrinkage=500, cv=3).fit(X, claims, weights, exposure=years)
    assert sizes[0] < 1000
    assert merged.predict(X) == pytest.approx(plain.predict(X))
    for column in ("cv_error", "cv_std"):
        assert merged.cp_table_[column] == pytest.approx(plain.cp_table_[column])


def test_rows_are_copies_only_if_their_exposures_agree():
    X, claims, years, _ = policies(400)
    twice, both = pd.concat([X, X]), np.tile(claims, 2)
    copied = tree().fit(twice, both, exposure=np.tile(years, 2))
    assert copied.model_.repeats == ("copies", 800, 400)
    assert tree().fit(twice, both, exposure=np.r_[years, years / 2]).model_.repeats is None


def test_weights_may_be_counts_but_exposures_never_are():
    problem = generate(0, "poisson", 3000, ["few", "category"])
    rows = problem.frame.assign(y=problem.y, t=np.arange(3000) % 2 + 1)
    cells = rows.value_counts().reset_index().query("count > 0")
    columns, settings = ["x0", "x1"], {"cp": 0.002, "shrinkage": 30}
    counted = tree(**settings).fit(cells[columns], cells.y, cells["count"], exposure=cells.t)
    listed = tree(**settings).fit(rows[columns], rows.y, exposure=rows.t)
    assert counted.model_.repeats == ("counts", len(cells), 3000)
    assert counted.predict(rows) == pytest.approx(listed.predict(rows))
    assert tree().fit(cells[columns], cells.y, exposure=cells["count"]).model_.repeats is None


@every_model
def test_rows_with_no_exposure_and_no_events_are_left_out(make):
    X, claims, years, _ = policies(600)
    claims[:50] = years[:50] = 0
    without = make().fit(X[50:], claims[50:], exposure=years[50:])
    assert (make().fit(X, claims, exposure=years).predict(X) == without.predict(X)).all()


@every_model
@pytest.mark.parametrize(
    ("exposure", "message"),
    [
        ([1, -2, 1], r"exposure is negative in 1 row \(down to -2"),
        ([1, np.nan, 1], "exposure .*missing"),
        ([1, np.inf, 1], "exposure .*infinit"),
        ([1, 0, 1], r"exposure is 0 in 1 row with events \(the first is at position 1\)"),
        ([1, 1e-40, 1], "exposure holds 1e-40"),
        ([1, 1], "exposure has 2"),
        (["a", "b", "c"], "exposure .*numbers"),
    ],
)
def test_bad_exposure_is_refused(make, exposure, message):
    with pytest.raises(ValueError, match=message):
        make().fit([[0], [1], [2]], [0, 1, 2], exposure=exposure)


@pytest.mark.parametrize("model", [CARTRegressor(), ForestRegressor(), CARTClassifier()])
def test_exposure_needs_the_poisson_criterion(model):
    with pytest.raises(ValueError, match="exposure needs a regressor with criterion='poisson'"):
        model.fit([[0], [1]], [0, 1], exposure=[1, 2])


def test_a_forests_expected_events_balance_where_an_event_ends_the_exposure():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(24_000, 3))
    times = rng.exponential(np.exp(-X[:, 0]))
    events, exposure = 1.0 * (times < 1), np.minimum(times, 1)
    forest = ForestRegressor(20, criterion="poisson", shrinkage=0)
    forest.fit(X[:4000], events[:4000], exposure=exposure[:4000])
    expected = forest.predict(X[4000:]) @ exposure[4000:]
    assert events[4000:].sum() / expected == pytest.approx(1, abs=0.06)
