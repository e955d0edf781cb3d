"""The report in Chromium and Firefox: what a reader sees, against the model's own answers."""

import re

import numpy as np
import pytest
from browser import chromium, firefox
from export_cases import GROWN, HOSTILE, case, need_module

from cart_core import CARTClassifier, CARTRegressor, ForestClassifier, compare, evaluate, stability
from cart_core._support.text import percent
from cart_core.datasets import load_titanic
from cart_core.report import to_html

pytestmark = pytest.mark.engine
ITEMS = "[role=treeitem]"
#: For slow tests whose answer comes from Python or from plain logic.
ONE_BROWSER = pytest.mark.parametrize("browser", [chromium], indirect=True)
SHOWN = ".evaluation:not([hidden])"


@pytest.fixture(scope="module", params=[chromium, firefox])
def browser(request, tmp_path_factory):
    need_module("jinja2")
    with request.param(tmp_path_factory.mktemp("report")) as page:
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
    parts = (page.texts(f"#rule-rows .{part}") for part in ("if", "outcome", "support"))
    return [f"{tests} THEN {then}  ({rows})" for tests, then, rows in zip(*parts, strict=True)]


def rule_nodes(page):
    return [int(text.removeprefix("node ")) for text in page.texts("#rule-rows .link")]


def evidence(model, X, y, **options):
    """The figures that the page should have beside each rule."""
    table = model.rules().table(X, y, **options)
    names = ("rows", "coverage", "events", "rate", "rate_low", "rate_high", "lift", "captured")
    return [
        [
            *(f"{rows:,}", percent(share), f"{events:,}", percent(rate)),
            *(f"{percent(low)} to {percent(high)}", f"{lift:.2f}", percent(captured)),
        ]
        for rows, share, events, rate, low, high, lift, captured in zip(
            *map(table.get, names), strict=True
        )
    ]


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
        assert (
            model.prune(cp=float(figures.pop("Pruned at cp"))).get_n_leaves()
            == pruned.get_n_leaves()
        )
        assert figures == {
            "Leaves": str(pruned.get_n_leaves()),
            "Depth": str(pruned.get_depth()),
            "Training error (no splits = 1)": f"{table['rel_error'][row]:.3f}",
            "Cross-validated": f"{table['cv_error'][row]:.3f} ± {table['cv_std'][row]:.3f}",
        }
        shares = dict(page.each("#importance tr", "[e.cells[0].innerText, e.cells[2].innerText]"))
        found = [float(shares.get(name, "0").strip("<%")) / 100 for name in X]
        assert found == pytest.approx(pruned.feature_importances_, abs=1e-3)
        confusion = page.each(f"{SHOWN} .confusion td", "e.textContent")
        assert confusion == [f"{n:,.0f}" for n in np.ravel(evaluate(pruned, X, y).confusion)]
        result = evaluate(pruned, X, y)
        assert page.rows(f"{SHOWN} .measures tbody tr") == [[*row] for row in result.table()]
        lines = [line.split() for line in str(result).splitlines()[-2:]]
        per_class = page.rows(f"{SHOWN} .per-class tbody tr")
        assert [row[2:] for row in per_class] == [line[3:] for line in lines]
        assert [row[3:] for row in page.rows("#rule-rows tr")] == evidence(pruned, X, y)
        assert page.each(f"{SHOWN} .gains polyline", "e.points.length > 1") == [True, True]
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


def test_the_details_follow_the_selection_and_the_slider(page, titanic):
    model, X, y = titanic
    page.open(to_html(model, X, y))
    page.find("#node-1 .test").click()
    node = model.nodes_[1]
    assert page.texts("#split li")[0].startswith(f"{node.split} goes left, to node 2 (")
    assert len(page.texts("#gaps li")) == len(node.surrogates) + 2
    assert len(page.texts("#rivals li")) == len(node.competitors) > 0
    page.press("HOME", on="#slider")
    assert page.texts("#details h3") == ["Leaf 0"]
    assert [page.texts("#details dd")] == evidence(model.prune(max_leaves=1), X, y)
    assert not re.search("undefined|null|NaN|object", page.find("body").text)


def test_a_size_is_unfolded_named_and_kept_in_the_address(page):
    X, y = load_titanic()
    model = CARTClassifier(cp=0.001).fit(X, y)
    six = model.prune(max_leaves=6).get_n_leaves()
    page.open(to_html(model))
    assert ids(page, "[aria-expanded=false]") and "#" not in page.driver.current_url
    page.press("HOME", on="#slider")
    while tiles(page)["Leaves"] != str(six):
        page.press("RIGHT")
    assert page.driver.current_url.endswith(f".html#leaves={six}")
    for _ in range(2):
        assert len(ids(page)) == 2 * six - 1
        heading = f"{six} leaves, pruned from the fitted {model.get_n_leaves()} "
        assert page.texts("#facts")[0].startswith(heading)
        page.driver.refresh()
    for address, n_leaves in [("1", 1), ("x", model.get_n_leaves()), ("6.5", six)]:
        page.open(to_html(model), f"#leaves={address}")
        assert tiles(page)["Leaves"] == str(n_leaves)


def test_a_long_list_of_categories_opens_and_closes(page):
    towns = [f"Town_number_{i}" for i in range(56)]
    model = CARTRegressor(cp=0.01).fit({"town": towns * 10}, np.arange(560) % 2)
    page.open(to_html(model))
    whole = f"IF {model.rules()[0].conditions[0]}"
    assert whole.count(",") == 27
    for is_open in (False, True, False):
        assert (page.find("#rule-rows .if").text == whole) == is_open
        name = page.find("#rule-rows .more").get_attribute("aria-label")
        assert name == ("show fewer" if is_open else "+26 more")
        page.press("ENTER", on="#rule-rows .more")
    page.each("html", "e.scrollTo(0, 0)")
    page.find("#node-1 .more").click()
    assert page.find("#node-1 .test").text == whole.removeprefix("IF ")
    assert len(type_filter(page, "number_5")) > 0


def test_rules_can_be_ordered_by_prediction_and_by_the_mean_of_new_rows(page):
    X, _ = load_titanic(as_frame=True)
    X = X.dropna(subset="fare")
    y = X.pop("fare")
    model = CARTRegressor(cp=0.004).fit(X[::2], y[::2])
    page.open(to_html(model, X[1::2], y[1::2]))
    page.choose("#order", "prediction")
    by_prediction = rule_nodes(page)
    assert by_prediction == [r.node for r in sorted(model.rules(), key=lambda r: -r.prediction)]
    page.choose("#order", "rate")
    means = y[1::2].groupby(model.apply(X[1::2])).mean().sort_values(ascending=False)
    assert rule_nodes(page)[: len(means)] == list(means.index) != by_prediction


def test_of_three_classes_the_reader_chooses_whose_figures_to_see(page):
    X, _ = load_titanic(as_frame=True)
    y = X.pop("pclass")
    model = CARTClassifier(cp=0.005).fit(X, y)
    page.open(to_html(model, X, y))
    show_everything(page)
    for position, name in enumerate([2, 1, 3], 1):
        page.find(f"#view option:nth-child({position})").click()
        shown = [row[3:] for row in page.rows("#rule-rows tr")]
        assert shown == evidence(model, X, y, positive=name)
        assert page.texts("#order [value=rate]") == [f"Highest share of {name} first"]
    page.choose("#order", "prediction")
    rules = sorted(model.rules(), key=lambda rule: (rule.prediction, -rule.probabilities.max()))
    assert rule_nodes(page) == [rule.node for rule in rules]


def test_a_later_period_is_compared_at_each_size_unless_the_comparison_is_ready(page, titanic):
    model, X, y = titanic
    later = X[X["pclass"] > 1], y[X["pclass"] > 1]
    page.open(to_html(model, X, y, later=later))
    for size in (model, model.prune(cp=model.cp_table_["cp"][len(model.cp_table_["cp"]) - 2])):
        result, rows = compare(size, (X, y), later), page.rows("#later-rows tr")
        assert page.texts("#findings li") == result.findings
        assert [row[1] for row in rows] == [f"IF {text}" for text in result["conditions"]]
        assert [row[5] for row in rows] == [*map(percent, result["share_later"])]
        assert [row[-1] != "no clear change" for row in rows] == list(result["moved"])
        assert result["moved"].any() and not page.find("#later-other-size").is_displayed()
        page.press("LEFT", on="#slider")
    refits = stability(model, X, y, n_resamples=3)
    ready = compare(model, (X, y), (later[0], None))
    page.open(to_html(model, comparison=ready, stability=refits), "#leaves=2")
    assert len(page.rows("#later-rows tr")) == model.get_n_leaves()
    assert page.each("#later .notice, #stability .notice", "e.hidden") == [False, False]


def test_splits_made_by_hand_are_marked_and_nothing_is_cross_validated(page, titanic):
    model, X, y = titanic
    editor = model.edit(X, y)
    editor.collapse(1)
    editor.split(1, "age", cut=18)
    edited = editor.model()
    page.open(to_html(edited))
    assert page.each(".by-hand", "e.closest('[role=treeitem]').id") == ["node-2", "node-3"]
    page.find("#node-1 .test").click()
    assert page.texts("#details h4")[0] == "How it splits (made by hand)"
    assert "1 split made by hand" in page.texts("#facts")[0]
    assert "Cross-validated" not in page.find("body").text
    assert page.each("#curve .validated", "e.getAttribute('points')") == [""]
    page.open(to_html(model))
    assert page.texts(".by-hand, #edited") == [] and "Cross-validated" in tiles(page)


def test_a_forest_has_its_importances_and_gains(page, titanic):
    _, X, y = titanic
    forest = ForestClassifier(10, oob_importance=True).fit(X, y)
    page.open(to_html(forest, X, y, later=(X[:300], None)))
    bands = compare(forest, (X, y), (X[:300], None))
    assert page.texts("#later-rows .if") == bands["conditions"]
    shown = {name: share for name, _, share in page.rows("#importance tr")}
    assert shown == {
        n: percent(s) for n, s in zip(X, forest.feature_importances_, strict=True) if s
    }
    assert page.texts("#shuffled th")[0] == X.columns[forest.oob_importances_.argmax()]
    assert page.each(".gains polyline", "e.points.length")[1] > 20


def type_filter(page, text):
    """The ids of the rules that remain."""
    page.find("#search").clear()
    page.find("#search").send_keys(text)
    return rule_nodes(page)


@ONE_BROWSER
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
    assert rule_nodes(page) == reached("size", "large")
    for text in ("town", "area < 0.5"):
        assert type_filter(page, text) == [r.node for r in model.rules() if text in str(r)]


def test_bars_and_the_order_of_rules_go_by_the_observed_rows(page, titanic):
    _, X, y = titanic
    model = CARTClassifier(cp=0.01, class_weight={0: 1, 1: 5}).fit(X, y)
    page.open(to_html(model, positive=0))
    widths = page.each("#node-0 .bar span", "parseFloat(e.style.width)")
    assert widths == pytest.approx([100 * (1 - y.mean()), 100 * y.mean()], abs=0.01)
    page.choose("#order", "rate")
    rates = (1 - y).groupby(model.apply(X)).mean().sort_values(ascending=False, kind="stable")
    assert rule_nodes(page) == list(rates.index)


def test_rules_can_be_filtered_sorted_and_followed_to_their_leaf(page, titanic):
    model = titanic[0]
    page.open(to_html(model))
    page.find("#fold-all").click()
    page.find("#search").send_keys("FEMALE")
    page.choose("#order", "rows")
    wanted = sorted((r for r in model.rules() if "sex = female" in str(r)), key=lambda r: -r.rows)
    assert shown_rules(page) == [str(rule) for rule in wanted]
    assert page.texts("#rule-count") == [
        f"{len(wanted)} of {model.get_n_leaves()} rules: those that can apply to sex = female. "
        "Most training rows first."
    ]
    page.find("#rule-rows .link").click()
    assert ids(page, ":focus") == [wanted[0].node]


@pytest.mark.parametrize(
    "name",
    ["root", "multioutput_regression", "multioutput_classes", "extremes", "hostile", "many_levels"],
)
def test_the_rules_are_the_models(page, name):
    model = case(name).estimator
    page.open(to_html(model))
    show_everything(page)
    shown, rules = shown_rules(page), [str(rule) for rule in model.rules()]
    if isinstance(model, CARTRegressor):  # whose predictions the page rounds
        shown, rules = ([rule.split(" THEN ")[0] for rule in each] for each in (shown, rules))
    assert shown == rules
    assert ids(page) == list(range(len(model.nodes_)))


def test_markup_in_names_stays_text(page):
    names = ["<img src=x>", "</script><i id=loose>", "<!--<script>", "{{ 7 * 7 }}", "中文😀"]
    y = np.repeat(names, 10)
    X = dict.fromkeys(names, y)
    model = CARTClassifier(**GROWN).fit(X, y)
    review = {"later": (X, y), "stability": stability(model, X, y, n_resamples=2)}
    title = "</title>".join(HOSTILE[:7])
    page.open(to_html(model, X, y, label=names[1], title=title, **review))
    assert page.texts("img, #loose") == []
    assert len(page.texts("script")) == 2
    assert page.texts("h1") == page.texts("title") == [title]
    assert [names[0] in text for text in page.texts("#later, #stability")] == [True, True]
    for selector in ("#legend", "#importance", "#tree", "#details", "#rules", "#evaluation"):
        assert all(name in page.texts(selector)[0] for name in names)


@ONE_BROWSER
def test_a_tree_5000_deep_unfolds_within_the_width_of_the_page(page):
    page.open(to_html(case("deep").estimator))
    page.find("#unfold-all").click()
    assert len(ids(page)) == 2_001
    assert len(page.texts("#tree .cut-off")) == 1
    assert tiles(page)["Depth"] == "4,999"
    assert "1,000 of the 4,999 splits" in page.find("#omissions").text
    assert page.each("html", "e.scrollWidth <= e.clientWidth") == [True]


@ONE_BROWSER
def test_a_tree_of_100000_leaves_is_bounded_and_its_small_subtrees_are_whole(page):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 2))
    model = CARTRegressor(**GROWN).fit(X, X[:, 0] * X[:, 1] + rng.normal(size=len(X)) / 10)
    html = to_html(model)
    assert len(html) < 1_500_000
    page.open(html)
    assert tiles(page)["Leaves"] == "100,000"
    assert (len(ids(page)), len(shown_rules(page))) == (31, 25)
    assert "1,000 of the 99,999 splits" in page.find("#omissions").text
    page.press("HOME", on="#slider")
    for _ in range(6):
        page.press("PAGE_UP")
    n_leaves = int(re.fullmatch(r"model.prune\(max_leaves=(\d+)\)", page.find("#call").text)[1])
    assert 100 < n_leaves < 1_000
    show_everything(page)
    wanted = [str(rule).split(" THEN ")[0] for rule in model.prune(max_leaves=n_leaves).rules()]
    assert page.texts("#rule-rows .if") == wanted


def test_a_tree_longer_than_a_sheet_of_paper_starts_on_the_first(page, titanic, tmp_path):
    page.open(to_html(CARTClassifier(cp=None, max_leaves=20).fit(*titanic[1:])))
    page.find("#unfold-all").click()
    assert min(page.filled_shares(tmp_path)) > 0.6
