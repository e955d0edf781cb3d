"""The report in Chromium: what a reader sees and does, against the model's own answers."""

import base64
import re

import numpy as np
import pytest
from browser import chromium
from export_cases import GROWN, HOSTILE, case, need_module

from cart_core import CARTClassifier, CARTRegressor, evaluate
from cart_core.datasets import load_titanic
from cart_core.report import to_html

pytestmark = pytest.mark.engine
ITEMS = "[role=treeitem]"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    need_module("jinja2")
    with chromium(tmp_path_factory.mktemp("report")) as page:
        yield page


@pytest.fixture
def page(browser):
    yield browser
    assert browser.complaints() == []


@pytest.fixture(scope="module")
def titanic():
    X, y = load_titanic(as_frame=True)
    return CARTClassifier(cp=0.008, cv=5).fit(X, y), X, y


def ids(page, selector=ITEMS):
    return page.each(selector, "Number(e.id.slice(5))")


def tiles(page):
    return dict(page.each("#tiles div", "[...e.children].map((part) => part.textContent)"))


def shown_rules(page):
    """The page's rules, in the form of `str(rule)`."""
    rows = page.each("#rule-rows tr", "[...e.cells].map((cell) => cell.textContent)")
    return [f"{tests} THEN {outcome}  ({support})" for _, tests, outcome, support in rows]


def show_everything(page):
    page.driver.execute_script(
        "for (const id of ['unfold-all', 'all-rules']) {"
        "  const button = document.getElementById(id); if (!button.hidden) button.click() }"
    )


def test_a_click_folds_and_unfolds_a_node(page, titanic):
    model = titanic[0]
    page.open(to_html(model))
    page.find("#unfold-all").click()
    everything = list(range(len(model.nodes_)))
    assert ids(page) == everything
    page.find("#node-1 .fold").click()
    assert ids(page) == [0, 1, *everything[model.nodes_[0].right :]]
    assert ids(page, "[aria-expanded=false]") == [1]
    page.find("#node-1 .fold").click()
    assert ids(page) == everything
    page.find("#fold-all").click()
    assert ids(page) == [0, 1, model.nodes_[0].right]


def test_the_keyboard_alone_walks_and_folds_the_tree(page, titanic):
    model = titanic[0]
    right = model.nodes_[0].right
    page.open(to_html(model))
    page.press("ENTER", on="#fold-all")
    for key, selected, n_items in [
        ("TAB", 0, 3),
        ("DOWN", 1, 3),
        ("RIGHT", 1, 5),
        ("RIGHT", 2, 5),
        ("LEFT", 1, 5),
        ("END", right, 5),
        ("HOME", 0, 5),
        ("SPACE", 0, 1),
        ("ENTER", 0, 5),
    ]:
        page.press(key)
        assert ids(page, ":focus") == ids(page, "[aria-selected=true]") == [selected]
        assert len(ids(page)) == n_items
    assert page.texts("#details h3") == ["Node 0"]


def test_each_stop_of_the_slider_is_what_prune_gives(page, titanic):
    model, X, y = titanic
    page.open(to_html(model, X, y))
    show_everything(page)
    page.press("HOME", on="#slider")
    table = model.cp_table_
    assert len(table["cp"]) > 5
    for row, cp in enumerate(table["cp"]):
        pruned = model.prune(cp=cp)
        assert shown_rules(page) == [str(rule) for rule in pruned.rules()]
        rows = [f"{node.n_rows:,} rows" for node in pruned.nodes_]
        assert page.texts(f"{ITEMS} .number") == rows
        figures = tiles(page)
        assert model.prune(cp=float(figures.pop("cp"))).get_n_leaves() == pruned.get_n_leaves()
        assert figures == {
            "Leaves": str(pruned.get_n_leaves()),
            "Depth": str(pruned.get_depth()),
            "Training loss (root = 1)": f"{table['rel_error'][row]:.3f}",
            "Cross-validated": f"{table['cv_error'][row]:.3f} ± {table['cv_std'][row]:.3f}",
        }
        shares = dict(page.each("#importance tr", "[e.cells[0].innerText, e.cells[2].innerText]"))
        found = [float(shares.get(name, "0").strip("<%")) / 100 for name in X]
        assert found == pytest.approx(pruned.feature_importances_, abs=1e-3)
        confusion = page.each(".evaluation:not([hidden]) .confusion td", "e.textContent")
        assert confusion == [f"{n:,.0f}" for n in np.ravel(evaluate(pruned, X, y).confusion)]
        page.press("RIGHT")
    assert page.texts("#call") == ["the fitted tree"]


def test_a_ready_evaluation_is_marked_once_the_slider_leaves_its_tree(page, titanic):
    model, X, y = titanic
    page.open(to_html(model, evaluation=evaluate(model, X, y), label="On <all> rows"))
    assert page.texts("#label") == ["On <all> rows"]
    assert not page.find("#other-size").is_displayed()
    page.press("LEFT", on="#slider")
    assert page.find("#other-size").is_displayed()
    assert page.find(".evaluation").is_displayed()


def test_the_details_give_the_split_its_surrogates_and_its_competitors(page, titanic):
    model = titanic[0]
    node = model.nodes_[1]
    page.open(to_html(model))
    page.find("#node-1 .test").click()
    assert node.surrogates and node.competitors
    splits = [node.split, *node.surrogates, *node.competitors]
    assert page.texts("#details td:first-child") == [split.text for split in splits]
    page.press("HOME", on="#slider")
    assert page.texts("#details h3") == ["Leaf 0"]
    assert page.texts("#details table") == []


def test_the_details_say_where_a_missing_value_goes(page):
    income = [None] * 20 + list(range(80))
    X = {"Income": income, "Age": [70] * 15 + [30] * 85}
    model = CARTClassifier(cp=0.01).fit(X, ["bad"] * 20 + ["good"] * 80)
    assert (model.nodes_[0].split.kind, model.nodes_[0].heavier) == ("missing", "left")
    page.open(to_html(model))
    assert page.texts("#gaps") == ["A missing value takes its own branch: Income is missing."]
    assert "Surrogates" not in page.texts("#details h4")
    page.open(to_html(CARTClassifier(cp=0.01).fit({"Age": X["Age"]}, X["Age"])))
    assert page.texts("#gaps")[0].endswith("branch: Age < 50.")


def type_filter(page, text):
    """The ids of the rules that remain."""
    page.find("#search").clear()
    page.find("#search").send_keys(text)
    return [int(node) for node in page.texts("#rule-rows button")]


def test_the_filter_lists_the_rules_that_can_apply_to_a_level(page):
    pd = need_module("pandas")
    rng = np.random.default_rng(0)
    towns = ["Old_Town", "Old Town East", "Gilbert", "gilbert", "it's", "large", "B", "C", "D"]
    sizes = ["small", "medium", "large"]
    town, size = rng.integers(len(towns) + 1, size=900), rng.integers(3, size=900)
    X = {
        "town": [[*towns, None][code] for code in town],
        "size": pd.Categorical.from_codes(size, sizes, ordered=True),
        "area": rng.integers(3, size=900),
    }
    y = rng.normal(size=(len(towns) + 1, 3))[town, X["area"]] + size + 3 * (town == len(towns))
    model = CARTRegressor(cp=0.001).fit(pd.DataFrame(X), y)
    assert {"subset", "ordered", "missing"} < {n.split.kind for n in model.nodes_ if n.split}
    page.open(to_html(model))
    show_everything(page)
    grid = pd.MultiIndex.from_product([[*towns, None], sizes, range(3)], names=list(X)).to_frame()

    def reached(column, level):
        return sorted(set(model.apply(grid[grid[column] == level]).tolist()))

    for level in towns:
        assert type_filter(page, level) == reached("town", level), level
    assert type_filter(page, "MEDIUM") == type_filter(page, "medi") == reached("size", "medium")
    assert type_filter(page, "size=large") == reached("size", "large")
    type_filter(page, "large")
    titles = ["Can apply to town = large", "Can apply to size = large", "Containing the text"]
    assert page.texts("#meaning option") == titles
    page.find("#meaning option:nth-child(2)").click()
    assert list(map(int, page.texts("#rule-rows button"))) == reached("size", "large")
    for text in ("town", "area < 0.5"):
        assert type_filter(page, text) == [r.node for r in model.rules() if text in str(r)]


def test_bars_and_the_order_of_rules_go_by_the_observed_rows(page, titanic):
    _, X, y = titanic
    model = CARTClassifier(cp=0.01, class_weight={0: 1, 1: 5}).fit(X, y)
    page.open(to_html(model, positive=0))
    widths = page.each("#node-0 .bar span", "parseFloat(e.style.width)")
    assert widths == pytest.approx([100 * (1 - y.mean()), 100 * y.mean()], abs=0.01)
    page.find("#order [value=rate]").click()
    rates = (1 - y).groupby(model.apply(X)).mean().sort_values(ascending=False, kind="stable")
    assert list(map(int, page.texts("#rule-rows button"))) == list(rates.index)


def test_rules_can_be_filtered_sorted_and_followed_to_their_leaf(page, titanic):
    model = titanic[0]
    page.open(to_html(model))
    page.find("#fold-all").click()
    page.find("#search").send_keys("FEMALE")
    page.find("#order [value=rows]").click()
    wanted = sorted((r for r in model.rules() if "sex = female" in str(r)), key=lambda r: -r.rows)
    assert shown_rules(page) == [str(rule) for rule in wanted]
    page.find("#rule-rows button").click()
    assert ids(page, ":focus") == [wanted[0].node]


@pytest.mark.parametrize(
    "name",
    ["root", "multioutput_regression", "multioutput_classes", "extremes", "hostile"],
)
def test_the_rules_are_the_models(page, name):
    model = case(name).estimator
    page.open(to_html(model))
    show_everything(page)
    assert shown_rules(page) == [str(rule) for rule in model.rules()]
    assert ids(page) == list(range(len(model.nodes_)))


def test_markup_in_names_stays_text(page):
    names = ["<img src=x>", "</script><i id=loose>", "<!--<script>", "{{ 7 * 7 }}", "中文😀"]
    y = np.repeat(names, 10)
    X = dict.fromkeys(names, y)
    model = CARTClassifier(**GROWN).fit(X, y)
    title = "</title>".join(HOSTILE[:7])
    page.open(to_html(model, X, y, label=names[1], title=title))
    assert page.texts("img, #loose") == []
    assert len(page.texts("script")) == 2
    assert page.texts("h1") == page.texts("title") == [title]
    for selector in ("#legend", "#importance", "#tree", "#details", "#rules", "#evaluation"):
        assert all(name in page.texts(selector)[0] for name in names)


def test_the_policy_refuses_to_load_even_a_file_beside_the_page(page):
    page.open(to_html(case("root").estimator).replace("<main>", '<main><img src="beside.png">'))
    (complaint,) = page.complaints()
    assert "Content Security Policy" in complaint


def test_a_tree_5000_deep_unfolds_within_the_width_of_the_page(page):
    page.open(to_html(case("deep").estimator))
    page.find("#unfold-all").click()
    assert len(ids(page)) == 2_001
    assert len(page.texts("#tree .cut-off")) == 1
    assert tiles(page)["Depth"] == "4,999"
    assert "1,000 of the 4,999 splits" in page.find("#omissions").text
    assert page.each("html", "e.scrollWidth <= e.clientWidth") == [True]


def test_a_tree_of_100000_leaves_is_bounded_and_its_small_subtrees_are_whole(page):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 2))
    model = CARTRegressor(**GROWN).fit(X, X[:, 0] * X[:, 1] + rng.normal(size=len(X)) / 10)
    html = to_html(model)
    assert len(html) < 1_500_000
    page.open(html)
    assert tiles(page)["Leaves"] == "100,000"
    assert len(ids(page)) == len(shown_rules(page)) == 25
    assert "1,000 of the 99,999 splits" in page.find("#omissions").text
    page.press("HOME", on="#slider")
    for _ in range(6):
        page.press("PAGE_UP")
    n_leaves = int(re.fullmatch(r"model.prune\(max_leaves=(\d+)\)", page.find("#call").text)[1])
    assert 100 < n_leaves < 1_000
    show_everything(page)
    wanted = [str(rule).split(" THEN ")[0] for rule in model.prune(max_leaves=n_leaves).rules()]
    assert page.texts("#rule-rows .if") == wanted


def test_print_keeps_the_content_and_drops_the_controls(page, titanic):
    page.open(to_html(*titanic))
    assert base64.b64decode(page.driver.print_page()).startswith(b"%PDF")
    page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    try:
        assert not any(page.each("#slider, #search, #fold-all", "e.checkVisibility()"))
        assert all(page.each("#tree, #tiles, #curve, #rules, #evaluation", "e.checkVisibility()"))
    finally:
        page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
