"""The options that say what a tree may do and what its mistakes cost, and rule numbers."""

import re

import numpy as np
import pyarrow.parquet as pq
import pytest
from cli_runs import customers, ok, refused, run, save

import cart_core


@pytest.fixture
def fit(tmp_path):
    columns = customers()
    del columns["id"]
    return "fit", save(tmp_path, columns), "--target", "churned", "-o", tmp_path / "model.cart"


def fitted(fit, *options):
    ok(*fit, "--folds", 0, *options)
    return cart_core.load(fit[-1])


@pytest.mark.parametrize(
    ("options", "parameter", "value"),
    [
        ("--min-samples-leaf 10", "min_samples_leaf", 10),
        ("--min-samples-leaf 0.1", "min_samples_leaf", 0.1),
        ("--min-samples-leaf 1.1% --trees 2", "min_samples_leaf", 0.011),
        ("--priors yes=0.25 no=0.75", "priors", {"yes": 0.25, "no": 0.75}),
        ("--priors YES=25%", "priors", {"yes": 0.25, "no": 0.75}),
        (
            "--losses yes:no=5",
            "loss_matrix",
            {"no": {"no": 0, "yes": 1}, "yes": {"no": 5, "yes": 0}},
        ),
        ("--feature-costs Age=2 city=.5 --trees 2", "feature_costs", {"age": 2, "city": 0.5}),
        ("--interaction-cst pairwise --trees 2", "interaction_cst", "pairwise"),
        (
            "--interaction-cst Age city --interaction-cst age,member",
            "interaction_cst",
            [["age", "city"], ["age", "member"]],
        ),
    ],
)
def test_an_option_sets_its_parameter(fit, options, parameter, value):
    assert fitted(fit, *options.split()).get_params()[parameter] == value


def test_classes_may_be_numbers_or_hold_the_signs_that_the_options_use(tmp_path):
    for first, second, third in (("<=50K", "a:b", "a"), (-1, 2, 10)):
        data = save(tmp_path, {"x": range(30), "y": [first, second, third] * 10})
        fit = "fit", data, "--target", "y", "-o", tmp_path / "model.cart"
        losses = f"{second}:{first}=7", f"{second}=3", f"{first}:{third}=0.5"
        model = fitted(fit, "--losses", *losses, "--priors", f"{first}=0.5", f"{second}=0.25")
        assert model.priors == {first: 0.5, second: 0.25, third: 0.25}
        assert model.loss_matrix == {
            first: {first: 0, second: 1, third: 0.5},
            second: {first: 7, second: 0, third: 3},
            third: {first: 1, second: 1, third: 0},
        }
    assert "no share for '2', '10'" in refused(*fit, "--priors", "-1=0.5")


def test_a_fold_may_lack_a_class_that_has_a_prior_and_a_loss(tmp_path):
    data = save(tmp_path, {"x": range(41), "y": ["a"] * 20 + ["b"] * 20 + ["rare"]})
    done = ok("fit", data, "--target", "y", "--priors", "a=0.4", "b=0.4", "--losses", "rare=2")
    assert "Cross-validated score" in done.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--priors maybe=0.2", "--priors 'maybe' is not one of the classes 'no', 'yes'"),
        ("--priors yes=5", "leaves no share for 'no'"),
        ("--priors yes=0.2 Yes=0.3", "gives 'yes' two values"),
        ("--losses yes:maybe=2", "--losses 'maybe' is not one of the classes"),
        ("--losses yes:yes=2", "A right answer costs nothing"),
        ("--losses yes=2 --trees 2", "--losses is for a single tree"),
        ("--priors 1=0.5 --target age", "--priors is for classes"),
        ("--feature-costs agee=2", "Did you mean 'age'?"),
        ("--feature-costs age=0", "Use a positive number"),
        ("--interaction-cst age city --drop city", "no column 'city' (given to --interaction-cst)"),
        ("--interaction-cst age,city member,branch", "again for each group"),
    ],
)
def test_a_value_that_does_not_fit_the_table_is_refused(fit, options, message):
    assert message in refused(*fit, *options.split())
    assert not fit[-1].exists()


@pytest.mark.parametrize(
    "options",
    [
        *(f"--min-samples-leaf {size}" for size in ("0", "1.0", "100%", "nan", "%", "few")),
        *(f"--losses {loss}" for loss in ("5", "=5", "yes=", "yes=-1", "yes=inf", "yes=5%")),
    ],
)
def test_a_mistyped_value_is_a_usage_error(fit, options):
    assert run(*fit, *options.split()).status == 2


def test_predict_gives_the_numbers_that_the_rules_are_printed_with(fit, tmp_path):
    printed = ok(*fit, "--folds", 0, "--cp", "none").out
    rules = re.findall(r"(\d+)\. IF.*\n +THEN churned = (\w+).*?(\d+) rows", printed)
    predict = "predict", fit[-1], fit[1], "--rule"
    rows = ok(*predict, "--no-probabilities").rows
    assert list(rows[0]) == ["prediction", "rule"]
    assert len(rules) > 5
    for number, label, size in rules:
        assert [row["prediction"] for row in rows if row["rule"] == number] == [label] * int(size)
    ok(*predict, "-o", tmp_path / "out.parquet")
    numbers = pq.read_table(tmp_path / "out.parquet")["rule"].to_numpy()
    assert np.array_equal(numbers, [int(row["rule"]) for row in rows])

    clashing = save(tmp_path, customers() | {"rule": range(120)}, "clashing.csv")
    assert "two columns named 'rule'" in refused(
        "predict", fit[-1], clashing, "--rule", "--keep-all"
    )
    fitted(fit, "--trees", 2)
    assert "--rule is for a single tree" in refused(*predict)
