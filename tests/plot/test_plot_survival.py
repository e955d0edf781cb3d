"""The pictures of a survival model."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from pytest import approx
from survival_cases import forest, patients, survival_at, tree

from cart_core import CARTRegressor, CARTSurvival, plot


def drawn(picture, *arguments, **options):
    return picture(*arguments, ax=Figure((14, 9), layout="constrained").add_subplot(), **options)


def curves(ax):
    names = [text.get_text().partition(":")[0] for text in ax.get_legend().get_texts()]
    return dict(zip(names, ax.lines, strict=False))


@pytest.mark.parametrize("is_given", [False, True])
def test_each_rule_has_the_curve_of_its_rows_and_their_number_at_risk(is_given):
    model, (X, y) = tree(), patients(seed=int(is_given))
    ax, leaves = drawn(plot.survival, model, *(X, y) * is_given), model.apply(X)
    lines, counts = curves(ax), []
    assert sorted(lines) == [f"Rule {number}" for number in range(1, 6)]
    for name, line in lines.items():
        rows = y[leaves == model.rules()[int(name[5:]) - 1].node]
        times, heights = line.get_data()
        assert heights == approx([survival_at(rows, time) for time in times])
        assert times[-1] == rows["days"].max()
        counts += [str((rows["days"] >= time).sum()) for time in ax.get_xticks()]
    assert [text.get_text() for text in ax.texts if text.get_gid() == "at-risk"] == counts


def test_a_large_tree_shows_its_largest_rules_or_those_asked_for():
    model = CARTSurvival(cp=None).fit(*patients())
    ax = drawn(plot.survival, model)
    assert len(curves(ax)) == 8
    assert f"8 largest of {model.get_n_leaves()}" in ax.get_title("left")
    assert set(curves(drawn(plot.survival, model, rules=[2, 9]))) == {"Rule 2", "Rule 9"}
    for rules in ([0], [], ["1"], range(1, 13)):
        with pytest.raises(ValueError, match=r"rules must|told apart"):
            plot.survival(model, rules=rules)


def test_a_forest_has_a_curve_for_each_quarter_of_the_risks():
    lines = curves(drawn(plot.survival, forest(), *patients(seed=1)))
    assert list(lines) == ["Band 1", "Band 2", "Band 3", "Band 4"]
    assert (np.diff([np.interp(150, *line.get_data()) for line in lines.values()]) < 0).all()
    with pytest.raises(ValueError, match="Give X and y"):
        plot.survival(forest())


def test_each_node_of_the_tree_has_its_median_and_curve():
    ax = drawn(plot.tree, tree())
    parts = {artist.get_gid(): artist for artist in ax.get_children()}
    for node in tree().nodes_:
        time = "not reached" if np.isinf(node.median) else f"{node.median:.0f}"
        assert f"median {time}\n{node.events} events" in parts[f"details-{node.id}"].get_text()
        depths = parts[f"curve-{node.id}"].get_ydata()
        assert np.ptp(depths) / 28 == approx(1 - node.curve.survival[-1])


def test_pictures_refuse_the_wrong_kind_of_model():
    for picture in (plot.gains, plot.roc, plot.calibration, plot.partition):
        with pytest.raises(TypeError, match="censored time"):
            picture(tree(), *patients())
    with pytest.raises(TypeError, match="needs a CARTSurvival"):
        plot.survival(CARTRegressor().fit([[1], [2]], [1, 2]))
