"""The report as text and data. What it does in a browser is in test_report_browser.py."""

import re
import subprocess
import sys

import numpy as np
import pytest
from export_cases import GROWN, NAMES, case, need_module
from report_pages import data_of

from cart_core import CARTClassifier, CARTRegressor, NotFittedError, evaluate
from cart_core.report import _texts, _tree_page, to_html

need_module("jinja2")


def n_evaluations(page):
    return page.count('<div class="evaluation"')


@pytest.fixture(scope="module")
def noisy():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    y = np.sin(3 * X[:, 0]) + X[:, 1] + rng.normal(size=600) / 4
    return CARTRegressor(**GROWN, cv=3).fit(X, y), X, y


@pytest.mark.quick
@pytest.mark.parametrize("name", NAMES)
def test_every_kind_of_model_gives_a_small_ascii_page_that_refers_to_nothing(name):
    model, columns = case(name).estimator, case(name).columns
    page = to_html(model, columns, model.predict(columns))
    assert page.isascii()
    assert len(page) < 1_500_000
    assert not re.search(r"https?:|\b(src|href)=|url\(|@import", page)
    assert page.count("</script>") == 2
    assert data_of(page)["steps"][-1]["leaves"] == model.get_n_leaves()
    assert n_evaluations(page) == len(data_of(page)["steps"])


def test_a_long_sequence_is_thinned_to_stops_that_prune_gives(noisy):
    model = noisy[0]
    page = to_html(model)
    data = data_of(page)
    sizes = [step["leaves"] for step in data["steps"]]
    assert sizes == sorted(set(sizes))
    assert f"stops at {len(sizes)} of the {len(model.cp_table_['cp'])} sizes" in page
    assert {1, 600, *(model.prune(cp=rule).get_n_leaves() for rule in ("min", "1se"))} <= {*sizes}
    for stop, size in enumerate(sizes):
        split = [node["rows"] for node in data["nodes"] if node.get("opens", np.inf) <= stop]
        nodes = model.prune(max_leaves=size).model_.tree.nodes
        assert split == nodes["n_rows"][nodes["left"] >= 0].tolist()


def test_splits_that_gain_nothing_get_a_last_stop_of_their_own():
    model = CARTClassifier(**GROWN, prune_by="error", max_depth=1)
    data = data_of(to_html(model.fit([[0]] * 5 + [[1]] * 5, [0] * 8 + [1] * 2)))
    assert [step["leaves"] for step in data["steps"]] == [1, 2]
    assert data["nodes"][0]["opens"] == 1


def test_the_page_is_the_same_whatever_the_order_and_other_columns_of_the_rows():
    x = np.arange(64.0)
    X, y = {"x": x}, (x > 20) ^ (x % 9 == 0)
    model = CARTClassifier(cp=0.01).fit(X, y)
    others = {"x": x[::-1] + 0.125, "name": [f"person {i}" for i in range(64)]}
    assert to_html(model, X, y) == to_html(model, others, y[::-1])


def test_many_rows_are_evaluated_only_on_the_fitted_tree(noisy, monkeypatch):
    monkeypatch.setattr(_tree_page, "MAX_EVALUATED_ROWS", 1_000)
    page = to_html(*noisy)
    assert n_evaluations(page) == 1 and "only the fitted tree is evaluated" in page
    assert n_evaluations(to_html(noisy[0])) == 0


def test_long_lists_of_levels_and_many_classes_are_cut_and_counted(monkeypatch):
    monkeypatch.setattr(_texts, "MAX_FOLDED_CHARACTERS", 1_000)
    assert "more characters]" in data_of(to_html(case("many_levels").estimator))["texts"][0]
    assert "the first 12 of the 22 classes" in to_html(case("hostile").estimator)


def test_mistakes_are_named(noisy):
    model, X, y = noisy
    with pytest.raises(NotFittedError):
        to_html(CARTRegressor())
    with pytest.raises(TypeError, match="got str"):
        to_html("model.cart")
    with pytest.raises(ValueError, match="both X and y"):
        to_html(model, X)
    with pytest.raises(ValueError, match="not both"):
        to_html(model, X, y, evaluate(model, X, y))
    with pytest.raises(ValueError, match="both X and y"):
        to_html(model, sample_weight=y)
    with pytest.raises(ValueError, match="numbers are predicted"):
        to_html(model, positive=1)
    with pytest.raises(TypeError, match=r"cart_core\.evaluate"):
        to_html(model, evaluation=0.9)


def test_without_jinja2_the_error_names_the_extra():
    code = (
        "import sys; sys.modules['jinja2'] = None\n"
        "from cart_core import CARTRegressor, report\n"
        "report.to_html(CARTRegressor().fit([[0], [1]], [0, 1]))"
    )
    ran = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True)
    assert 'pip install ".[report]"' in ran.stderr
