"""The picture of a tree, judged by what Matplotlib renders."""

import base64
import io
import re
import subprocess
import sys
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache

import numpy as np
import pytest
from export_cases import NAMES, case
from matplotlib import image, pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from scipy import sparse

from cart_core import CARTClassifier, CARTRegressor, NotFittedError, plot
from cart_core.datasets import load_titanic
from cart_core.export import to_dot
from cart_core.plot._text import rounded

# Whether there is a font for Chinese depends on the machine.
pytestmark = pytest.mark.filterwarnings("ignore:Glyph .* missing from")
FULL = {"cp": None, "min_samples_leaf": 1}


def texts(ax, part):
    """The words of one part of each node, by the node's id."""
    found = ((*(text.get_gid() or "-").split("-"), text.get_text()) for text in ax.texts)
    return {int(node): words for name, node, words in found if name == part}


def boxes(ax):
    return {int(box.get_gid().removeprefix("node-")): box for box in ax.patches}


def assert_nothing_overlaps(ax):
    ax.figure.draw_without_rendering()
    renderer = ax.figure.canvas.get_renderer()
    frames = {node: box.get_window_extent(renderer) for node, box in boxes(ax).items()}
    words = [(text.get_gid() or "key", text.get_window_extent(renderer)) for text in ax.texts]
    outer = list(frames.values())
    for gid, extent in words:
        if gid.startswith(("prediction", "details", "rule", "split")):
            assert frames[int(gid.split("-")[1])].count_contains(extent.corners()) == 4, gid
        else:
            outer.append(extent)
    assert all(ax.bbox.count_contains(extent.corners()) == 4 for extent in outer)
    for extents in (outer, [extent for _, extent in words]):
        corners = np.array([extent.get_points() for extent in extents])
        lows, highs = corners.min(axis=1), corners.max(axis=1)
        starts_before_end = (lows[:, None] < highs).all(axis=2)
        assert np.array_equal(starts_before_end & starts_before_end.T, np.eye(len(extents)))


@cache
def titanic(n_leaves):
    model = CARTClassifier(cp=0, max_leaves=n_leaves).fit(*load_titanic())
    assert model.get_n_leaves() == n_leaves
    return model


@cache
def many_levels(n_leaves):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 300, 3000)
    X = {"the district in which the customer was living": [f"District of {c}" for c in codes]}
    model = CARTRegressor(cp=0, max_leaves=n_leaves).fit(X, rng.normal(size=300)[codes])
    assert model.get_n_leaves() == n_leaves
    return model


@pytest.mark.parametrize("make", [titanic, many_levels])
@pytest.mark.parametrize("n_leaves", [3, 60])
def test_a_new_figure_shows_every_leaf_legibly_and_without_overlap(make, n_leaves):
    ax = plot.tree(make(n_leaves))
    assert_nothing_overlaps(ax)
    assert len(boxes(ax)) == 2 * n_leaves - 1
    assert min(text.get_fontsize() for text in ax.texts) > 5.4


@pytest.mark.parametrize("make", [titanic, many_levels])
@pytest.mark.parametrize("n_leaves", [3, 60])
def test_given_axes_fold_the_tree_to_fit(make, n_leaves):
    _, (_, given) = pyplot.subplots(1, 2, figsize=(14, 6))
    assert plot.tree(make(n_leaves), ax=given) is given
    assert_nothing_overlaps(given)
    assert min(text.get_fontsize() for text in given.texts) > 5.4
    assert (len(boxes(given)) == 2 * n_leaves - 1) == (n_leaves == 3)
    assert len(pyplot.get_fignums()) == 1


def test_max_depth_shrinks_the_text_in_place_of_folding():
    ax = plot.tree(titanic(60), max_depth=99, ax=pyplot.subplots(figsize=(14, 10))[1])
    assert len(boxes(ax)) == 119
    assert_nothing_overlaps(ax)


def test_the_text_follows_a_resized_figure():
    ax = plot.tree(titanic(7))
    ax.set_title("A title takes room too")
    ax.figure.set_size_inches(4, 3)
    assert_nothing_overlaps(ax)


@pytest.mark.parametrize("name", NAMES)
def test_every_kind_of_tree_is_drawn_without_overlap(name):
    figure = Figure((9, 6))
    FigureCanvasAgg(figure)
    assert_nothing_overlaps(plot.tree(case(name).estimator, ax=figure.add_subplot()))


def test_what_the_nodes_and_branches_say():
    ax = plot.tree(titanic(3))
    assert texts(ax, "branch") == {
        1: "sex = female",
        2: "pclass < 3",
        3: "pclass ≥ 3",
        4: "sex = male",
    }
    assert texts(ax, "prediction") == {0: "0", 1: "1", 2: "1", 3: "0", 4: "0"}
    assert texts(ax, "details")[2] == "7% · 93%\n250 rows (19%)"
    x = {node: box.get_x() for node, box in boxes(ax).items()}
    assert x[2] < x[1] < x[3] < x[4]


def test_hue_is_the_class_and_depth_is_the_purity():
    fills = {node: box.get_facecolor()[:3] for node, box in boxes(plot.tree(titanic(3))).items()}
    assert {node for node, (red, _, blue) in fills.items() if red > blue} == {1, 2}
    assert sum(fills[4]) < sum(fills[0]) < sum(fills[3])
    assert sum(fills[2]) < sum(fills[1])


def key(ax):
    return [text.get_text() for text in ax.texts if not text.get_gid()]


def loans(n_bad, **options):
    """Groups of 200 loans, with so many bad ones in each."""
    X = {"grade": np.repeat(range(len(n_bad)), 200)}
    y = [label for n in n_bad for label in ["bad"] * n + ["good"] * (200 - n)]
    return CARTClassifier(cp=None, **options).fit(X, y)


@pytest.mark.parametrize(
    ("n_bad", "positive"),
    [((0, 2, 9, 38), None), ((1, 2, 3, 120), None), ((40, 60, 80), None), ((40, 90, 180), "bad")],
)
def test_a_rare_or_named_class_colours_the_nodes_by_its_rate(n_bad, positive):
    model = loans(n_bad)
    ax, leaves = plot.tree(model, positive=positive), [rule.node for rule in model.rules()]
    fills = [boxes(ax)[leaf].get_facecolor()[:3] for leaf in leaves]
    assert all(blue > red for red, _, blue in fills)
    assert (np.diff(np.sum(fills, axis=1)) < -0.05).all()
    assert texts(ax, "details")[leaves[-1]].startswith(f"bad: {n_bad[-1]} of 200 (")
    title, lowest, _, _, highest, *_ = key(ax)
    assert title == "Probability of bad:"
    assert (lowest, highest) == (f"{n_bad[0] / 2:g}%", f"{n_bad[-1] / 2:g}%")
    swatches = [to_hex(each.get_facecolor()[0]) for each in ax.collections[-6:-2]]
    assert [swatches[0], swatches[-1]] == [to_hex(fills[0]), to_hex(fills[-1])]
    assert_nothing_overlaps(ax)

    drawing = to_dot(model, positive=positive)
    in_dot = re.findall('fillcolor="(.*?)"', drawing)
    assert (in_dot[0], in_dot[-1]) == (swatches[0], swatches[-1])
    assert "probability of bad" in drawing


def test_rule_numbers_are_those_of_the_rules_even_when_folded():
    model = titanic(7)
    numbers = {rule.node: number for number, rule in enumerate(model.rules(), 1)}
    assert texts(plot.tree(model), "rule") == {node: f"rule {n}" for node, n in numbers.items()}
    right = model.nodes_[0].right
    n_left = sum(node < right for node in numbers)
    folded = texts(plot.tree(model, max_depth=1), "rule")
    assert folded == {1: f"rules 1\u2013{n_left}", right: f"rules {n_left + 1}\u20137"}


@pytest.mark.parametrize("n_low", [10, 30])
def test_the_thick_branch_is_the_one_that_a_missing_value_takes(n_low):
    x = np.arange(40.0)
    model = CARTClassifier(cp=0.01).fit({"x": x}, x < n_low)
    ax = plot.tree(model)
    (thick,) = (each for each in ax.collections if each.get_gid() == "fallbacks")
    box = boxes(ax)[model.apply_one({"x": None})]
    assert thick.get_segments()[-1][-1, 0] == pytest.approx(box.get_x() + box.get_width() / 2)
    assert key(ax)[-1] == "A missing value takes the thick branch."


def test_a_surrogate_is_named_where_training_rows_needed_it():
    x = np.arange(100.0)
    X = {"x": x, "like_x": np.where(x % 10 == 5, 100 - x, x)}
    assert not texts(plot.tree(CARTClassifier(cp=0.1).fit(X, x < 50)), "split")
    X["x"] = np.where(np.isin(x, [3, 97]), np.nan, x)
    ax = plot.tree(CARTClassifier(cp=0.1).fit(X, x < 50))
    assert texts(ax, "split") == {0: "if x is missing,\nuse like_x"}
    assert "surrogate" in key(ax)[-1]
    assert_nothing_overlaps(ax)


def test_a_split_made_by_hand_is_marked():
    model = CARTClassifier(cp=0, max_leaves=3).fit(*load_titanic())
    model.model_ = replace(model.model_, edited=(1,))
    assert texts(plot.tree(model), "split") == {1: "split by hand"}


def test_a_higher_value_is_darker():
    model = CARTRegressor(**FULL).fit([[0], [1]], [-1e300, 1e300])
    root, low, high = (sum(box.get_facecolor()) for box in boxes(plot.tree(model)).values())
    assert high < root < low


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([152.133, 96.31, 0.0, -0.012345], ["152", "96.3", "0", "-0.0123"]),
        ([1e9, 1e9 + 1], ["1,000,000,000.00", "1,000,000,001.00"]),
        ([1e-9, 2.5e-9], ["1e-09", "2.5e-09"]),
    ],
)
def test_values_are_rounded_but_stay_apart(values, expected):
    assert rounded(values) == expected


def test_a_long_list_of_levels_says_how_many_it_leaves_out():
    model = many_levels(3)
    split = model.nodes_[0].split
    n_listed = min(
        len(getattr(split, f"{side}_levels")) + (split.other == side) for side in ("left", "right")
    )
    branch = texts(plot.tree(model), "branch")[1]
    assert max(map(len, branch.splitlines())) < 36
    assert f"… {n_listed - branch.count('District of')} more}}" in branch


@pytest.mark.parametrize("shape", ["wide", "deep"])
def test_a_huge_tree_folds_and_accounts_for_every_leaf(shape):
    x = np.arange(100_000 if shape == "wide" else 5_001)
    model = CARTRegressor(**FULL).fit(x[:, None], x if shape == "wide" else x % 2)
    assert model.get_n_leaves() == len(x)
    ax = plot.tree(model)
    details = [words.splitlines()[-1] for words in texts(ax, "details").values()]
    folded = [int(line.split()[0].replace(",", "")) for line in details if "leaves" in line]
    n_tips = (len(details) + 1) // 2
    assert n_tips >= 8
    assert all(ax.figure.get_size_inches() <= (16, 9))
    assert sum(folded) + n_tips - len(folded) == len(x)
    assert f"{len(x):,} leaves" in ax.texts[-1].get_text()
    with pytest.raises(ValueError, match="Use at most"):
        plot.tree(model, max_depth=5_000)


def printed_cuts(model, **options):
    branches = texts(plot.tree(model, **options), "branch")
    inner = [node for node in model.nodes_ if not node.is_leaf]
    return {node.id: branches[node.left].split("< ")[1] for node in inner}


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, lambda X: dict(enumerate(X.T))])
def test_every_cut_is_the_models_even_given_the_training_table(form):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(400, 2)) * [1, 1e-3] + [0, 5]
    model = CARTRegressor(cp=None, max_depth=3).fit(form(X), rng.normal(size=400))
    printed = printed_cuts(model, X=form(X))
    assert len(printed) > 3
    assert all(float(text) == model.nodes_[node].split.cut for node, text in printed.items())


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        ([1250, 1300], "1275"),
        ([1.0, np.nextafter(1, 2)], "1.0000000000000002"),
        ([1_800_000_010, 1_800_000_020], "1800000015"),
        ([datetime(2020, 1, 1, 7, 1), datetime(2020, 1, 3, 9, 2)], "2020-01-02 08:01:30"),
        ([datetime(2020, 1, 1), datetime(2020, 1, 3)], "2020-01-02"),
        ([timedelta(seconds=100), timedelta(seconds=130)], "0:01:55"),
    ],
)
def test_a_cut_is_never_rounded(x, expected):
    model = CARTClassifier(**FULL, round_cuts=False).fit({"x": x}, [0, 1])
    assert printed_cuts(model, X={"x": x}) == {0: expected}


def test_names_and_levels_stay_text():
    X = {"$x^$ 城市": ["$a_$", "b\nc"] * 5}
    ax = plot.tree(CARTClassifier(**FULL).fit(X, {"$y^$": ["$\\oops$", "甲\n"] * 5}))
    assert_nothing_overlaps(ax)  # as mathematics, these would not parse
    assert set(texts(ax, "branch").values()) == {"$x^$ 城市 = '$a_$'", "$x^$ 城市 = 'b\\nc'"}
    assert set(texts(ax, "prediction").values()) == {"$\\oops$", "'甲\\n'"}


def test_mistakes_are_named_and_leave_no_figure():
    with pytest.raises(NotFittedError):
        plot.tree(CARTClassifier())
    with pytest.raises(TypeError, match="got str"):
        plot.tree("model.cart")
    for depth in (-1, 1.5, True):
        with pytest.raises(ValueError, match="max_depth"):
            plot.tree(titanic(3), max_depth=depth)
    assert not pyplot.get_fignums()


def test_a_notebook_shows_a_fitted_tree_and_leaves_no_figure():
    data, metadata = titanic(60)._repr_mimebundle_()
    pixels = image.imread(io.BytesIO(base64.b64decode(data["image/png"])))
    assert pixels.std() > 0.05
    assert pixels.shape[1] == pytest.approx(2 * metadata["image/png"]["width"], abs=2)
    assert metadata["image/png"]["width"] < 1100
    assert data["text/plain"] == "CARTClassifier(cp=0, max_leaves=60)"
    assert not pyplot.get_fignums()
    assert CARTRegressor()._repr_mimebundle_() == ({"text/plain": "CARTRegressor()"}, {})


def test_without_matplotlib_a_notebook_gets_text_and_a_picture_names_the_extra():
    code = """
import sys
sys.modules["matplotlib"] = None
from cart_core import CARTRegressor, plot
model = CARTRegressor(cp=None).fit([[0], [1]], [0, 1])
print(model._repr_mimebundle_())
plot.tree(model)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.strip() == "({'text/plain': 'CARTRegressor(cp=None)'}, {})"
    assert done.stderr.strip().endswith('pip install ".[plot]"')
