"""A forest's report."""

import numpy as np
import pytest
from export_cases import need_module
from report_pages import cells, data_of, section, words

from cart_core import ForestClassifier, ForestRegressor, evaluate
from cart_core._support.text import percent
from cart_core.datasets import load_titanic
from cart_core.report import to_html

need_module("jinja2")
RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 3))
Y = 1e4 * (5 + X[:, 0] + RNG.normal(size=300) / 2)


def test_it_says_what_the_forest_is_and_how_it_scores():
    X, y = load_titanic()
    forest = ForestClassifier(20, min_samples_leaf=5, oob_score=True).fit(X, y)
    page = to_html(forest, X, y)
    about = words(section(page, "about"))
    assert "ForestClassifier(n_estimators=20, min_samples_leaf=5, oob_score=True)" in about
    assert f"Leaves in all {sum(t.get_n_leaves() for t in forest.estimators_):,} " in about
    assert f"Accuracy: {percent(forest.oob_score_)}." in page and "the 1,309 training rows" in page
    measures = [[*row] for row in evaluate(forest, X, y).table()]
    assert cells(section(page, "evaluation"))[1 : len(measures) + 1] == measures
    roots = [tree.nodes_[0].split.feature for tree in forest.estimators_]
    columns = cells(section(page, "columns"))[1:]
    assert {row[0]: int(row[3]) for row in columns} == {name: roots.count(name) for name in X}
    assert columns[0][:2] == ["sex", "2 categories"]


def test_bands_are_tenths_by_prediction():
    forest = ForestRegressor(10, shrinkage=0).fit(X[:100], Y[:100])
    predicted = forest.predict(X[100:])
    shown = cells(section(to_html(forest, X[100:], Y[100:]), "bands"))[1:]
    assert len(shown) == 10 and sum(int(row[1]) for row in shown) == 200
    for band, *figures in shown:
        held = np.array([eval(band, {"prediction": value}) for value in predicted])
        means = (f"{each[held].mean():,.0f}" for each in (predicted, Y[100:]))
        assert figures[:3] == [str(held.sum()), *means]


@pytest.mark.parametrize(
    ("forest", "y", "wanted"),
    [
        (ForestRegressor(3, bootstrap=False), Y, "bootstrap=True and oob_score=True"),
        (ForestRegressor(3, oob_score=lambda y, p: 0.25), Y, "returned 0.25."),
        (ForestRegressor(3, oob_score=True), np.c_[Y, -Y], "of the 300 training rows"),
        (ForestRegressor(3, oob_importance=True), 0 * Y, "The evaluated rows are in bands"),
        (ForestClassifier(3), (X[:, :2] > 0), "only the first output"),
        (ForestClassifier(3), Y // 2e4, "whose predicted class is right"),
        (ForestClassifier(3, class_weight="balanced"), Y > 6e4, "rows of class true"),
    ],
)
def test_every_kind_of_forest_has_a_page(forest, y, wanted):
    page = to_html(forest.fit(X, y), X, y, sample_weight=np.arange(300) % 3)
    assert wanted in page and " at 0x" not in page


def test_the_page_is_bounded_and_names_stay_text():
    wide = {f"<i>{i}": column for i, column in enumerate(RNG.normal(size=(400, 60)))}
    page = to_html(ForestRegressor(300, max_features=5).fit(wide, wide["<i>7"]))
    assert len(page) < 50_000 and "<i>" not in page
    assert "the 100 most important of the 400" in page
    assert data_of(page)["importance"]["bars"][0][:2] == ["'<i>7'", 1]
