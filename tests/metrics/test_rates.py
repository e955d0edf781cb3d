"""How a model of rates is judged and shown."""

import functools
import json

import numpy as np
import pandas as pd
import pytest
from policies import forest, policies, tree
from scipy import stats
from sklearn import config_context
from sklearn.metrics import d2_tweedie_score, mean_poisson_deviance
from sklearn.model_selection import cross_val_score

from cart_core import compare, evaluate, evaluate_predictions, plot
from cart_core.metrics._evaluation import Sums, gather
from cart_core.metrics._rates import EventRates
from cart_core.metrics._segments import Segments
from cart_core.report import to_html

X, CLAIMS, YEARS, RATES = policies(1500, seed=1)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(X))


@functools.cache
def fitted(make=tree):
    X, claims, years, _ = policies(2000)
    return make().fit(X, pd.Series(claims, name="claims"), exposure=pd.Series(years, name="years"))


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("make", [tree, forest])
def test_figures_are_scikit_learns(make, weights):
    model = fitted(make)
    result, each = (
        evaluate(model, X, CLAIMS, weights, exposure=YEARS),
        1 if weights is None else weights,
    )
    expected, overall = model.predict(X) * YEARS, np.sum(each * CLAIMS) / np.sum(each * YEARS)
    for figures, counts in ((result.figures, expected), (result.null, overall * YEARS)):
        deviance = mean_poisson_deviance(CLAIMS, counts, sample_weight=weights)
        share = d2_tweedie_score(
            CLAIMS / YEARS, counts / YEARS, sample_weight=each * YEARS, power=1
        )
        ratio = np.sum(each * CLAIMS) / np.sum(each * counts)
        assert list(figures.values()) == pytest.approx([deviance, share, ratio], abs=1e-12)
    assert model.score(X, CLAIMS, weights, exposure=YEARS) == result.deviance_explained
    given = evaluate_predictions(CLAIMS, model.predict(X), None, weights, exposure=YEARS)
    assert given.figures == result.figures
    assert json.loads(json.dumps(result.to_dict()))["totals"] == pytest.approx(
        {
            "events": np.sum(each * CLAIMS),
            "expected": np.sum(each * expected),
            "exposure": np.sum(each * YEARS),
        }
    )


def test_chunks_merge_to_the_whole():
    order = np.argsort(CLAIMS)  # so that the chunks' rates differ, and the first has no events
    chunks = [
        gather(fitted(), X.iloc[rows], CLAIMS[rows], WEIGHTS[rows], YEARS[rows])
        for rows in np.split(order, [0, 100, 1200])
    ]
    merged = functools.reduce(Sums.merge, chunks).result()
    whole = evaluate(fitted(), X, CLAIMS, WEIGHTS, exposure=YEARS)
    assert dict(merged.figures) == pytest.approx(dict(whole.figures))
    assert dict(merged.null) == pytest.approx(dict(whole.null))


def test_the_out_of_bag_score_is_the_deviance_explained():
    model = forest(oob_score=True).fit(X, CLAIMS, exposure=YEARS)
    known = ~np.isnan(rates := model.oob_prediction_)
    share = d2_tweedie_score(
        (CLAIMS / YEARS)[known], rates[known], sample_weight=YEARS[known], power=1
    )
    assert model.oob_score_ == pytest.approx(share)


@pytest.mark.parametrize(
    "judge",
    [
        lambda model: evaluate(model, X, CLAIMS),
        lambda model: evaluate_predictions(CLAIMS, RATES, model=model),
        lambda model: model.score(X, CLAIMS),
        lambda model: model.prune(max_leaves=2).rules().table(X, CLAIMS),
        lambda model: compare(model, (X, CLAIMS), (X, None)),
        lambda model: to_html(model, X, CLAIMS),
        lambda model: plot.gains(model, X, CLAIMS),
        lambda model: plot.partition(model, X, CLAIMS),
    ],
)
def test_counts_are_never_taken_for_rates(judge):
    with pytest.raises(ValueError, match="fitted with an exposure, 'years'"):
        judge(fitted())


def test_exposure_that_cannot_be_judged_is_refused():
    with pytest.raises(ValueError, match="fitted without one"):
        evaluate(tree(cp=0.1).fit(X, CLAIMS), X, CLAIMS, exposure=YEARS)
    for y, exposure, message in [
        (CLAIMS, 0, "exposure is 0 in .* rows with events"),
        (CLAIMS * 0, 0, "exposure is 0 in every row"),
        (-CLAIMS, YEARS, "y is a count"),
    ]:
        with pytest.raises(ValueError, match=message):
            evaluate(fitted(), X, y, exposure=exposure)


def test_rules_and_nodes_have_the_events_and_exposure_of_their_rows():
    model = tree(shrinkage=50).fit(X, np.c_[CLAIMS, CLAIMS // 2], WEIGHTS, exposure=YEARS)
    for each in (model, model.prune(max_leaves=2)):
        paths = each.decision_path(X).T.toarray() * WEIGHTS
        assert np.array([node.events for node in each.nodes_]) == pytest.approx(
            paths @ np.c_[CLAIMS, CLAIMS // 2]
        )
        assert [node.exposure for node in each.nodes_] == pytest.approx(paths @ YEARS)
        assert each.rules().table()["training_exposure"].tolist() == [
            rule.exposure for rule in each.rules()
        ]


def test_rules_say_what_a_rate_rests_on():
    model = tree(cp=0, min_samples_leaf=1).fit(
        {"old": [0, 0, 1]}, {"claims": [20, 10, 1]}, exposure={"years": [150, 100, 2000]}
    )
    text = str(model.rules())
    assert "(observed 0.12 in 2 rows: 30 events, exposure 250)" in str(model.summary())
    assert "(observed 0.0005 in 1 row: 1 event, exposure 2,000)" in text
    assert "Predictions are rates: events for one unit of years." in text
    drawn = "\n".join(each.get_text() for each in plot.tree(model).texts)
    assert "1 event\nexposure 2,000" in drawn


def test_the_interval_of_a_rate_is_the_exact_poisson_one():
    events = np.array([0.0, 3, 10, 400])
    _, low, high = EventRates.of(Segments(np.arange(4), 4), events, np.full(4, 50.0)).interval()
    assert low * 50 == pytest.approx(np.nan_to_num(stats.gamma.ppf(0.025, events)), abs=0.02)
    assert high * 50 == pytest.approx(stats.gamma.ppf(0.975, events + 1), abs=0.03)


@pytest.mark.parametrize("kind", ["poisson", "overdispersed", "weighted"])
@pytest.mark.parametrize("n_rows", [4, 200])
def test_intervals_cover_the_true_rate(kind, n_rows):
    rng, n_rules = np.random.default_rng(0), 1500
    of_row, n = np.arange(n_rules).repeat(n_rows), n_rules * n_rows
    years = rng.uniform(0.01, 1, n) * 200 / n_rows
    frailty = rng.gamma(4 / n_rows, n_rows / 4, n) if kind == "overdispersed" else 1
    events = rng.poisson(0.3 * years * frailty).astype(float)
    segments = Segments(of_row, n_rules, rng.lognormal(0, 0.7, n) if kind == "weighted" else None)
    _, low, high = EventRates.of(segments, events, years).interval()
    assert 0.925 < np.mean((low <= 0.3) & (high >= 0.3)) < 0.995


def test_the_rule_table_sums_each_rules_rows():
    table = fitted().rules().table(X, CLAIMS, exposure=YEARS)
    rows = pd.DataFrame({"events": CLAIMS, "exposure": YEARS, "due": YEARS * fitted().predict(X)})
    sums = rows.groupby(fitted().apply(X)).sum()
    assert table["rate"] == pytest.approx((sums.events / sums.exposure).to_numpy())
    assert table["actual_over_expected"] == pytest.approx((sums.events / sums.due).to_numpy())


@pytest.mark.parametrize("make", [tree, forest])
def test_compare_tells_a_change_of_rate_from_one_of_exposure(make):
    rng, first = np.random.default_rng(0), (X, CLAIMS, None, YEARS)
    longer = compare(fitted(make), first, (X, rng.poisson(RATES * YEARS * 3), None, YEARS * 3))
    assert not longer["moved"].any()
    assert longer.outcomes[0].expected == pytest.approx(CLAIMS.sum() / YEARS.sum())
    worse = compare(fitted(make), first, (X, rng.poisson(RATES * YEARS * 3), None, YEARS))
    assert worse["moved"].mean() > 0.7
    assert "rate up" in str(worse)
    assert "exposure_later" not in compare(fitted(make), first, (X, None))


@pytest.mark.parametrize("make", [tree, forest])
def test_the_report_gives_rates(make):
    page = to_html(fitted(make), X, CLAIMS, exposure=YEARS, later=(X, CLAIMS, None, YEARS * 2))
    for words in (
        "Predictions are rates",
        "Deviance explained",
        "Exposure later",
        "Actual/expected",
    ):
        assert words in page


def test_gains_are_of_events_against_exposure():
    taken, captured = plot.gains(fitted(), X, CLAIMS, exposure=YEARS).lines[0].get_data()
    is_top = (rates := fitted().predict(X)) == rates.max()
    assert taken[1] == pytest.approx(YEARS[is_top].sum() / YEARS.sum())
    assert captured[1] == pytest.approx(CLAIMS[is_top].sum() / CLAIMS.sum())


def test_scikit_learn_routes_the_exposure():
    folds = [(np.arange(1000), np.arange(1000, 1500))]
    with config_context(enable_metadata_routing=True):
        model = tree().set_fit_request(exposure=True).set_score_request(exposure=True)
        (score,) = cross_val_score(model, X, CLAIMS, cv=folds, params={"exposure": YEARS})
    model.fit(X[:1000], CLAIMS[:1000], exposure=YEARS[:1000])
    assert score == model.score(X[1000:], CLAIMS[1000:], exposure=YEARS[1000:])
