"""Intervals and quantiles on the command line, and in what it exports."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from cli_runs import ok, refused, run, save

import cart_core

X = {"a": np.arange(200.0) % 17, "b": np.arange(200.0) % 7}
Y = (X["a"] + (1 + X["b"]) * np.random.default_rng(0).normal(size=200)).round(2)


def fit(tmp_path, *options):
    data, saved = save(tmp_path, X | {"y": Y}), tmp_path / "model.cart"
    return data, saved, ok("fit", data, "--target", "y", "--folds", 0, "-o", saved, *options).out


def columns(done, *names):
    return [[float(row[name]) for name in names] for row in done.rows]


@pytest.mark.parametrize("options", [(), ("--trees", 10)])
def test_predict_adds_the_librarys_bounds_or_quantiles(options, tmp_path):
    data, saved, printed = fit(tmp_path, "--quantiles", *options)
    model, predict = cart_core.load(saved), ("predict", saved, data)
    assert ("90% interval" in printed) == (not options)
    for given, share in (((), 0.9), (("80%",), 0.8)):
        done = ok(*predict, "--interval", *given)
        assert columns(done, "lower", "upper") == model.predict_interval(X, share).tolist()
    done = ok(*predict, "--quantiles", 0.5, "7%", 0.5)
    assert list(done.rows[0]) == ["prediction", "quantile_0.5", "quantile_0.07"]
    assert columns(done, "quantile_0.07") == model.predict_quantiles(X, 0.07).tolist()
    assert "between 0 and 1" in run(*predict, "--interval", 90).err


def test_a_trees_bounds_are_exported_and_a_forests_refused(tmp_path):
    data, saved, _ = fit(tmp_path, "--quantiles")
    tree = cart_core.load(saved)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE data (a, b)")
        database.executemany("INSERT INTO data VALUES (?, ?)", zip(*X.values(), strict=True))
        cursor = database.execute(ok("export", saved, "--to", "sql", "--interval").out)
        assert cursor.description[1][0] == "prediction_lower"
        expected = np.column_stack([tree.predict(X), tree.predict_interval(X)])
        assert np.array(cursor.fetchall()) == pytest.approx(expected, rel=1e-14)
    module = {}
    exec(ok("export", saved, "--to", "python", "--quantiles", 0.3).out, module)
    assert module["predict"]([3, 4])[1] == tree.predict_quantiles_one([3, 4], 0.3)[0]
    for form in ("c", "pmml", "json", "dot"):
        assert "upper" in ok("export", saved, "--to", form, "--interval").out
    assert cart_core.export.with_interval(tree).model_.leaf_rows is None

    ok("show", saved, "--shape", shape := tmp_path / "shape.toml")
    assert "90% interval" in fit(tmp_path, "--quantiles", "--shape", shape)[2]
    fit(tmp_path, "--quantiles", "--trees", 3)
    assert "no value per leaf" in refused("export", saved, "--to", "sql", "--interval")
    fit(tmp_path)
    assert "Fit it with --quantiles" in refused("predict", saved, data, "--interval")
    classes = ("--target", "b", "--task", "classification")
    assert "is for numbers" in refused("fit", data, *classes, "--quantiles")
