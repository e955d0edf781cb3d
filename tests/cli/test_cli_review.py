"""The evidence for a reviewer, from the command line."""

import json

import numpy as np
import pandas as pd
import pytest
from cli_runs import block_size, customers, ok, refused, run, save  # noqa: F401

import cart_core

pytestmark = pytest.mark.quick

pytest.importorskip("pyarrow")

TABLE = {**customers(), "weight": [1.5, 0.25, 3] * 40}
FRAME = pd.DataFrame(TABLE)
X, Y = FRAME.drop(columns=["id", "churned", "weight"]), FRAME.churned
TREE = cart_core.CARTClassifier(cp=None, max_leaves=4, categorical_features=["branch"]).fit(X, Y)


@pytest.fixture
def files(tmp_path):
    TREE.save(tmp_path / "model.cart")
    return tmp_path / "model.cart", save(tmp_path, TABLE)


def printed(*arguments):
    return json.loads(ok(*arguments, "--json").out)


def test_evaluate_adds_the_rules_and_the_threshold(files):
    flags = "--rules", "--weight", "weight", "--positive", "no", "--false-negative-cost", 4
    found = printed("evaluate", *files, *flags)
    table = TREE.rules().table(X, Y, FRAME.weight, positive="no")
    arguments = Y, TREE.predict_proba(X), FRAME.weight
    best = cart_core.metrics.best_threshold(*arguments, false_negative_cost=4, positive="no")
    assert found["rule_table"] == table.to_dict() and found["threshold"] == best.to_dict()
    assert found["ks"] == pytest.approx(cart_core.metrics.ks(*arguments))
    assert ok("evaluate", *files, *flags).out.endswith(f"{table}\n\n{best}\n")
    assert printed("evaluate", *files, *flags[1:])["threshold"] == best.to_dict()


def test_the_tables_are_inert_in_a_spreadsheet(tmp_path):
    table, model = {"x": [1, 2, 3] * 10, "y": ["=1+1", "@a", "=1+1"] * 10}, tmp_path / "m.cart"
    ok("fit", save(tmp_path, table), "--target", "y", "-o", model, "--folds", 0)
    data = save(tmp_path, {"x": [1, 3], "y": ["=1+1", "@a"]})
    rows = ok("evaluate", model, data, "-o", "-").rows
    assert [row["prediction"] for row in rows] == ["'=1+1", "'@a", "'=1+1"]
    assert [row["rate"] for row in rows] == ["0", "", "1"]
    assert ok("show", model, "--table", "-o", "-").rows[1]["prediction"] == "'@a"
    assert "training_rows" in ok("show", model, "--table", "-o", tmp_path / "rules.json").out
    assert json.loads((tmp_path / "rules.json").read_text())[1]["prediction"] == "@a"


def test_compare_takes_a_later_file_with_some_or_no_outcomes(files, tmp_path):
    later = {name: column[:60] for name, column in TABLE.items()}
    later["churned"][:7] = [None] * 7
    expected = cart_core.compare(TREE, (X, Y), (X[:60], later["churned"]))
    path = save(tmp_path, later, "later.csv")
    assert printed("compare", *files, path) == expected.to_dict()
    assert ok("compare", *files, path, "-o", tmp_path / "moves.csv").out == f"{expected}\n"
    assert pd.read_csv(tmp_path / "moves.csv").psi.sum() == pytest.approx(expected.psi)
    del later["churned"]
    done = ok("compare", *files, save(tmp_path, later, "later.csv"))
    assert "has no column 'churned'" in done.err and "rate_later" not in done.out


def test_stability_refits_with_the_models_parameters_and_types(tmp_path):
    grades = pd.Categorical(X.city, ["São Paulo", "Oslo", "New York"], ordered=True)
    table = X.assign(city=grades, branch=X.branch.astype(int).astype("category"))
    tree = cart_core.CARTClassifier(cp=None, max_leaves=12).fit(table, Y)
    tree.save(tmp_path / "m.cart")
    groups = np.arange(120) // 2
    data = save(tmp_path, {**TABLE, "branch": table.branch.tolist(), "pair": groups})
    flags = "--resamples", 5, "--seed", 3, "--group", "pair", "--weight", "weight"
    expected = cart_core.stability(
        tree, table, Y, FRAME.weight, groups, n_resamples=5, random_state=3
    )
    assert printed("stability", tmp_path / "m.cart", data, *flags) == expected.to_dict()
    rows = ok("stability", tmp_path / "m.cart", data, *flags, "-o", "-").rows
    assert [row["cut"] for row in rows] == expected.cuts["cut"]


def test_what_is_refused(files, tmp_path):
    (model, data), forest = files, tmp_path / "forest.cart"
    cart_core.ForestRegressor(3).fit(X, X.age).save(forest)
    assert "single tree" in refused("evaluate", forest, data, "--rules")
    assert "single tree" in refused("stability", forest, data)
    assert "Drop the costs" in refused("evaluate", forest, data, "--false-positive-cost", 2)
    assert run("evaluate", *files, "--false-positive-cost", 0).status == 2
    assert "is an input" in refused("compare", *files, data, "-o", data)
    assert "standard input" in refused("compare", model, "-", "-")
    assert "Neither file" in refused("compare", *files, data, "--target", "lost")
    assert "standard output" in refused("evaluate", *files, "-o", "-", "--json")
    assert "Give --table" in refused("show", model, "-o", "-")
    assert "is missing in row" in refused("stability", *files, "--group", "balance")
    header = save(tmp_path, dict.fromkeys(TABLE, ()), "header.csv")
    assert "no rows" in refused("compare", *files, header)
