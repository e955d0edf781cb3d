"""What rules, pictures and the report say is what was observed, and what the model does."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from cli_runs import ok, save
from export_cases import need_module
from matplotlib.text import Text
from report_pages import data_of

from cart_core import CARTClassifier, CARTRegressor, plot, report
from cart_core._model.cp_text import cp_text
from cart_core.export import to_dot
from cart_core.plot._names import shortened

RESULTS = Path(__file__).parents[1] / "format_1" / "results"
#: 200 ok and 5 fraud, of which 3 are among the 13 large amounts.
AMOUNTS = {"amount": [900] * 13 + [10] * 192}
FRAUD = ["fraud"] * 3 + ["ok"] * 10 + ["fraud"] * 2 + ["ok"] * 190
QUESTION = "How satisfied were you with the {} of your most recent order?"


def details(model, **options):
    texts = plot.tree(model, **options).texts
    return [text.get_text() for text in texts if (text.get_gid() or "").startswith("details")]


def report_of(model):
    need_module("jinja2")
    page = report.to_html(model)
    return page, data_of(page)


@pytest.mark.parametrize(
    "options",
    [{"class_weight": "balanced"}, {"class_weight": {"fraud": 40}}, {"priors": [0.5, 0.5]}],
)
def test_a_reweighted_leaf_shows_its_rows_as_observed(options):
    model = CARTClassifier(cp=None, **options).fit(AMOUNTS, FRAUD)
    expected = "92.3% likely once reweighted; observed in 3 of 13 rows, or 23.1%"
    drawing = to_dot(model).replace('\\n" + "', "")
    explanation = model.explain({"amount": 900})
    for text in (model.rules(), model.rules(nested=True), explanation, model.summary(), drawing):
        assert expected in str(text)
    assert model.rules()[1].observed.tolist() == model.nodes_[2].observed.tolist() == [3, 10]
    assert details(model)[2].startswith("fraud: 3 of 13 (23%)\nreweighted to 92%\n6% of rows")
    leaf = report_of(model)[1]["nodes"][2]
    assert (leaf["support"], leaf["shares"]) == (expected, [0.2308, 0.7692])


def test_the_command_line_shows_the_observed_rows(tmp_path):
    need_module("pyarrow")
    data = save(tmp_path, {**AMOUNTS, "y": FRAUD})
    fit = ("fit", data, "--target", "y", "--class-weight", "balanced", "--cp", "none")
    text = ok(*fit).out
    assert "in 3 of 13 rows, or 23.1%" in text and "The baseline always predicts ok" in text
    assert json.loads(ok(*fit, "--json").out)["rules"][1]["observed"] == [3, 10]


def test_losses_alone_change_no_share():
    model = CARTClassifier(cp=None, loss_matrix=[[0, 40], [1, 0]]).fit(AMOUNTS, FRAUD)
    assert str(model.rules()[1]).endswith("y = fraud  (13 rows; fraud: 23.1%, ok: 76.9%)")
    assert details(model)[2] == "fraud: 3 of 13 (23%)\n6% of rows"
    assert details(model, positive="ok")[2] == "ok: 10 of 13 (77%)\n6% of rows"


def test_shares_that_a_constraint_clips_are_labelled():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = X.sum(axis=1) + rng.normal(size=300) > 0
    model = CARTClassifier(cp=None, monotonic_cst=[1, 0]).fit(X, y)
    for rule in model.rules():
        n = (y[model.apply(X) == rule.node] == rule.prediction).sum()
        assert f"% likely; observed in {n} of {rule.rows} rows" in str(rule)


def test_a_share_says_whether_it_is_of_rows_or_of_weight():
    X, weights = {"sex": ["female", "male"] * 16}, [470 / 16 + 1e-3, 1731 / 16] * 16
    model = CARTRegressor(cp=0.01).fit(X, [1, 0] * 16, weights)
    (women,) = (node.id for node in model.nodes_ if node.prediction == 1)
    assert details(model)[women] == "16 rows\n50% of rows\n21% of weight"
    assert report_of(model)[1]["nodes"][women]["ofWeight"] == "21.4%"


def test_women_are_21_percent_of_the_titanics_table_of_counts():
    X, y = {"Sex": ["Female", "Female", "Male", "Male"]}, ["No", "Yes", "No", "Yes"]
    model = CARTClassifier()
    model.fit(X, y, [126, 344, 1364, 367])
    assert (
        details(model)[model.apply_one({"Sex": "Female"})]
        .splitlines()[-1]
        .startswith("21% of rows")
    )


@pytest.mark.parametrize("path", sorted(RESULTS.glob("*.pickle")), ids=lambda path: path.stem)
def test_a_pickled_result_of_the_first_release_prints(path):
    result, recorded = pickle.loads(path.read_bytes()), path.with_suffix(".txt").read_text("utf-8")
    earlier_defaults = r", (min_samples_leaf=3|cp='min'|repeats='rows').*\)"
    text = re.sub(earlier_defaults, ")", f"{result}\n")
    if path.stem in ("summary", "cp_table"):  # a printed cp is rounded up
        text, recorded = (re.sub(r"(?m)^ +\d\.\d+(e-\d+)?", "", each) for each in (text, recorded))
    if path.stem == "rules":  # the table of surrogates is now on request
        text, recorded = (each.partition("Missing values")[0] for each in (text, recorded))
    if path.stem.startswith("evaluation"):  # the null model is now called the baseline
        recorded = recorded.replace("Null model", "Baseline").replace("null model", "baseline")
        text, recorded = text.split(), recorded.split()
    assert text == recorded
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


def test_a_pickled_evaluation_keeps_its_class_and_figures():
    result = pickle.loads((RESULTS / "evaluation.pickle").read_bytes())
    assert (result.positive, result.to_dict()["recall"]) == (True, 1)


def words_in(ax):
    """The words of a picture, with its wrapped lines joined."""
    return " | ".join(text.get_text().replace("\n", " ") for text in ax.figure.findobj(Text))


@pytest.mark.parametrize("draw", ["tree", "importance", "partition"])
@pytest.mark.parametrize("padding", ["", "Thinking of the last twelve months as a whole: " * 3])
def test_long_names_look_different_and_can_be_shown_in_full(draw, padding):
    names = [
        f"{padding}{QUESTION.format(word)} {padding}".strip() for word in ("delivery", "price")
    ]
    levels = [f"Neither satisfied nor {word} with any of it" for word in ("unhappy", "bothered")]
    classes = [f"Customers who have {word} their subscription" for word in ("ended", "kept")]
    first, second = np.arange(40) % 2, np.arange(40) // 20
    X = {names[0]: np.take(levels, first), names[1]: second}
    y = np.take(classes, first & second)
    model = CARTClassifier(cp=0.01).fit(X, y)
    arguments = (model, X, y) if draw == "partition" else (model,)
    short = words_in(getattr(plot, draw)(*arguments))
    full = words_in(getattr(plot, draw)(*arguments, full_names=True))
    assert "delivery" in short and "price" in short
    assert all((name in short) == (not padding) and name in full for name in names)
    if draw != "importance":
        assert all(word in short for word in ("unhappy", "bothered", "ended", "kept"))
        assert all(text in full for text in (*levels, *classes))


@pytest.mark.parametrize("seed", range(5))
def test_different_texts_never_shorten_to_one(seed):
    rng = np.random.default_rng(seed)
    texts = set()
    for _ in range(300):
        letters = list("a" * rng.integers(15, 60))
        for at in rng.integers(len(letters), size=rng.integers(4)):
            letters[at] = rng.choice(["b", " ", "…"])
        texts.add("".join(letters))
    short = shortened(sorted(texts), 22)
    assert len(set(short)) == len(texts)
    assert all(len(new) <= len(old) for new, old in zip(short, sorted(texts), strict=True))


def test_numbered_names_stay_short():
    texts = [f"sensor_bank_reading_{number}_rolling_mean_of_7_days" for number in range(200)]
    short = shortened(texts, 22)
    assert all(f"{number}_" in text and len(text) < 30 for number, text in enumerate(short))


@pytest.mark.parametrize("n_rare", [0, 3])
def test_other_is_named_only_where_some_level_was_rare(n_rare):
    ages = ["<25", "25-29", "30-35"] * 8 + [">35"] * 40 + ["unknown"] * n_rare
    model = CARTRegressor(cp=0.01).fit({"Age": ages}, [age == ">35" for age in ages])
    if not n_rare:
        assert "IF Age in {'25-29', '30-35', '<25'}" in str(model.rules())
    explanations = [model.explain({"Age": age}) for age in ("<25", ">35")]
    texts = [model.rules(), model.rules(nested=True), *explanations, model.summary(), to_dot(model)]
    texts += [words_in(plot.tree(model)), report_of(model)[0].replace("&lt;", "<")]
    assert ("<other" in " ".join(map(str, texts))) == bool(n_rare)


def test_a_stand_in_that_names_other_says_what_it_is():
    x = np.arange(24)
    model = CARTRegressor(cp=0.01).fit({"x": x, "c": ["a"] * 12 + ["b"] * 9 + list("pqr")}, x > 11)
    assert "{b, <other>}" in str(model.rules(surrogates=True))
    assert "In a surrogate, <other> is any category" in str(model.rules(surrogates=True))


def test_the_summary_says_where_a_missing_value_goes():
    model = CARTClassifier(cp=0.01).fit({"x": [None] * 9 + [1] * 30}, [1] * 9 + [0] * 30)
    assert f"a missing value goes to {model.apply_one({'x': None})}\n" in str(model.summary())


def test_each_printed_cp_gives_its_own_tree():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    model = CARTRegressor(cp=0).fit(X, X[:, 0] ** 3 + rng.normal(size=600))
    _, data = report_of(model)
    assert len(data["steps"]) > 80
    for step in data["steps"]:
        assert model.prune(cp=float(step["cp"])).get_n_leaves() == step["leaves"]
    for line in str(model.cp_table_).splitlines()[1:60]:
        cp, n_splits, *_ = line.split()
        assert model.prune(cp=float(cp)).get_n_leaves() == int(n_splits) + 1


@pytest.mark.parametrize(
    ("cp", "next_cp", "expected"),
    [
        (0.0, 0.1, "0"),
        (0.01, 0.1, "0.01"),
        (0.012341, np.inf, "0.0124"),
        (0.012341, 0.01235, "0.012341"),
        (0.0123401, 0.0124, "0.01235"),
        (0.99999, np.inf, "1"),
        (5e-324, 1.0, "4.94e-324"),
        (0.1 + 0.2, 0.3 + 1e-12, "0.30000000000000004"),
    ],
)
def test_a_cp_takes_the_digits_that_it_needs(cp, next_cp, expected):
    assert cp_text(cp, next_cp) == expected
