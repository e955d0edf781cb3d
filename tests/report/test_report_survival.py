"""The pages of a survival tree and forest."""

import browser
import numpy as np
import pytest
from pytest import approx
from report_pages import data_of
from survival_cases import forest, patients, survival_at, tree

from cart_core import CARTSurvival, evaluate
from cart_core.report import to_html


def test_each_node_has_its_curve_and_each_rule_its_evidence():
    model, (X, y), later = tree(), patients(), patients(seed=1)
    page = to_html(model, *later)
    data, leaves = data_of(page), model.apply(X)
    survival, table = data["survival"], model.rules().table(*later)
    for k, node in enumerate(table["node"]):
        steps, heights = survival["curves"][str(node)]
        times = np.linspace(0, 1, survival["steps"] + 1)[steps] * survival["end"]
        assert heights == approx([survival_at(y[leaves == node], t) for t in times], abs=6e-4)
        cells = data["evidence"][0]["rules"][str(node)]["cells"]
        assert cells[2:4] == [str(table["events"][k]), f"{table['risk'][k]:.2f}"]
    for size in (2, 5):
        result = evaluate(model.prune(max_leaves=size), *later)
        assert f"<td>{result.integrated_brier_score:.3f}</td>" in page


@pytest.mark.engine
def test_the_curves_are_drawn_and_follow_the_slider(tmp_path):
    X, y = patients()
    name = "</script><b>days"
    model = CARTSurvival(max_leaves=5).fit(X, y.rename(columns={"days": name}))
    with browser.chromium(tmp_path) as page:
        page.open(to_html(model))
        assert len(page.texts("#rule-curves .curve")) == 5
        assert repr(name) in page.texts("#rule-curves text")
        page.find("#node-1").click()
        assert len(page.texts("#node-curve .curve")) == 2
        page.open(to_html(model), "#leaves=2")
        assert sorted(text[:6] for text in page.texts("#rule-curves span")) == ["Rule 1", "Rule 2"]
        for rows, n_curves in (((X, y), 4), ((), 1)):
            page.open(to_html(forest(), *rows))
            assert len(page.texts("#band-curves .curve")) == n_curves
            assert "Concordance" in page.find("#out-of-bag").text
        assert page.complaints() == []
