"""A tree's shape as a file: written by show, edited by a person, and rebuilt by fit."""

import random
from datetime import date

import numpy as np
import pandas as pd
import pytest
from cli_runs import ok, refused, run

import cart_core

POLICY = """\
[split]
column = "job"
levels = ["none", "pilot"]
missing = "left"

[split.right]
column = "age"
cut = 30

[split.right.right]
column = "income"
missing = "apart"
"""


@pytest.fixture(scope="module")
def loans():
    rng, n = np.random.default_rng(0), 900
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 80, n),
            "income": np.where(rng.random(n) < 0.15, np.nan, rng.normal(2000, 600, n).round(2)),
            "job": ["pilot", "diver", None, *rng.choice(["fixed", 'say "no"', "none"], n - 3)],
            "zone": pd.Categorical(rng.integers(1, 5, n)),
            "grade": pd.Categorical.from_codes(rng.integers(0, 3, n), list("CAB"), ordered=True),
            "owner": rng.random(n) < 0.4,
            "opened": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 700, n), "D"),
            "seen": pd.Timestamp("2024-01-01", tz="Europe/Paris")
            + pd.to_timedelta(rng.integers(0, 10**7, n), "s"),
            "waited": pd.to_timedelta(rng.integers(0, 9000, n), "s"),
        }
    )
    parts = [
        X.age < 30,
        X.income.isna(),
        X.job == "none",
        X.zone == 2,
        X.grade == "C",
        X.owner,
        X.opened < "2025-01-01",
        X.seen.dt.month < 3,
        X.waited < pd.Timedelta(hours=1),
    ]
    return X.assign(loss=sum(parts) + rng.normal(0, 0.2, n))


@pytest.fixture
def fit(loans, tmp_path):
    """The arguments that rebuild a shape's text on the loans, and save the model."""
    loans.iloc[:, [0, 1, 2, 3, 4, 5, 9]].to_csv(tmp_path / "loans.csv", index=False)

    def arguments(text):
        (tmp_path / "shape.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        files = "--shape", tmp_path / "shape.toml", "-o", tmp_path / "out.cart"
        return "fit", tmp_path / "loans.csv", "--target", "loss", *files

    return arguments


def test_a_written_shape_rebuilds_the_same_tree(loans, tmp_path):
    data, first, shape, second = (tmp_path / n for n in ("d.parquet", "a", "s.toml", "b"))
    loans.to_parquet(data)
    ok("fit", data, "--target", "loss", "--folds", 0, "--cp", 0.001, "--shrinkage", 5, "-o", first)
    ok("show", first, "--shape", shape)
    out = ok("fit", data, "--target", "loss", "--shape", shape, "-o", second).out
    assert "No score: the shape may have been chosen on these very rows" in out
    fitted, rebuilt = cart_core.load(first), cart_core.load(second)
    assert {node.split.feature for node in fitted.nodes_ if node.split} == set(loans.columns[:-1])
    assert str(rebuilt.rules()) == str(fitted.rules())
    assert rebuilt.predict(loans.astype({"zone": str})) == pytest.approx(
        fitted.predict(loans.astype({"zone": str}))
    )
    assert all(node.is_edited != node.is_leaf for node in rebuilt.nodes_)
    assert ok("show", second, "--shape", "-").out == shape.read_text("utf-8")


def test_a_shape_from_python_holds_on_a_file_that_lost_the_columns_types(loans, fit, tmp_path):
    X = loans[["zone", "grade", "owner"]]
    tree = cart_core.CARTRegressor(cp=0.005).fit(X, loans.loss)
    tree.save(tmp_path / "tree.cart")
    ok(*fit(ok("show", tmp_path / "tree.cart", "--shape", "-").out))
    rebuilt = cart_core.load(tmp_path / "out.cart")
    assert tree.get_n_leaves() >= 8
    assert [node.n_rows for node in rebuilt.nodes_] == [node.n_rows for node in tree.nodes_]


@pytest.mark.parametrize(
    "levels",
    [[1.0, 2.0, 3.0], ["10", "20", "30"], [date(2024, 1, day) for day in (1, 2, 3)]],
    ids=["floats", "digits", "dates"],
)
def test_categories_that_a_file_spells_as_other_types_are_found(tmp_path, levels):
    table = pd.DataFrame({"zone": pd.Categorical(levels * 9), "y": [0.5, 9.5, 0.5] * 9})
    data, first, shape, second = (tmp_path / n for n in ("d.csv", "a", "s.toml", "b"))
    table.to_csv(data, index=False)
    cart_core.CARTRegressor(shrinkage=0).fit(table[["zone"]], table.y).save(first)
    ok("show", first, "--shape", shape)
    ok("fit", data, "--target", "y", "--shape", shape, "-o", second)
    rules = cart_core.load(second).rules()
    assert sorted((rule.prediction, rule.rows) for rule in rules) == [(0.5, 18), (9.5, 9)]


@pytest.mark.parametrize(
    "text",
    [POLICY, "\ufeff" + POLICY.replace("\n", "\r\n"), POLICY.replace('"age"', '" Age"')],
)
def test_a_shape_by_hand_gives_the_figures_of_its_rules(loans, fit, tmp_path, text):
    ok(*fit(text))
    # Only one row is a pilot, which a fit would pool with the diver.
    first = loans.job.isin(["none", "pilot"]) | loans.job.isna()
    rule = np.select([first, loans.age < 30, loans.income.notna()], [0, 1, 2], 3)
    expected = loans.loss.groupby(rule).agg(["mean", "size"])
    rules = cart_core.load(tmp_path / "out.cart").rules()
    assert [r.prediction for r in rules] == pytest.approx(expected["mean"].tolist())
    assert [r.rows for r in rules] == expected["size"].tolist()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("cut = 30", "cut = 300", "[split.right]: The split has an empty side"),
        ("cut = 30", "cut = 3,5", "not TOML in UTF-8: Expected newline"),
        ("cut = 30", 'cut = "old"', "[split.right]: 'old' is no cut for column 'age'"),
        ("cut = 30", "cutoff = 30", "[split.right]: 'cutoff' is not one of the keys"),
        ("cut = 30", "", "[split.right]: Give just one of a cut, levels"),
        ('"pilot"', '"pilo"', "[split]: Column 'job' has no level 'pilo'"),
        ('["none", "pilot"]', '"none"', "levels must be a list"),
        ('"left"', '"up"', "missing must be 'left', 'right' or 'apart'"),
        ('"age"', '"agee"', "(named in [split.right] of"),
        ('"job"', '"jobb"', "(named in [split] of"),
        ('"age"', '"loss"', "These are the columns to predict from"),
        ("[split.right.right]", "[split.left.right]", "[split.left] needs a column"),
        ("[split]", "shrinkage = -1\n[split]", "shrinkage must be a number"),
        (POLICY, "", "has no [split]"),
        (POLICY, "split = " + "[" * 5000, "not TOML"),
        (POLICY, "#" * 2**22 + "\n", "larger than a shape file may be"),
        (POLICY, "".join(f'[split{".left" * n}]\ncolumn="age"\n' for n in range(202)), "in a row"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_shape_is_refused_with_its_place(fit, tmp_path, old, new, message):
    assert message in refused(*fit(POLICY.replace(old, new)))
    assert not (tmp_path / "out.cart").exists()


def test_options_of_the_search_are_refused_and_constraints_hold(fit):
    for option in (["--max-leaves", 3], ["--cp", "none"], ["--trees", 5], ["--folds", 3]):
        assert f"{option[0]} has no use where --shape" in refused(*fit(POLICY), *option)
    message = refused(*fit(POLICY), "--interaction-cst", "pairwise")
    assert "[split.right.right]: The split breaks interaction_cst" in message
    assert "would be overwritten" in refused(*fit(POLICY), "--report", fit(POLICY)[5])


def test_any_damage_to_a_shape_gives_a_tree_or_one_clear_error(fit):
    rng, n_built = random.Random(0), 0
    values = ["nan", "-inf", "1e400", "9" * 30, "true", '""', "[]", "[[1]]", "[1, 2.5]", "{}"]
    values += ["{a = 1}", "[{a = 1}]", "2024-01-01", "07:30:00", '"apart"', '"zone"', '"owner"']
    keys = ["column", "cut", "levels", "right_levels", "missing", "left", "right", "shrinkage"]
    for _ in range(250):
        lines = POLICY.splitlines()
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(lines))
            key = lines[at].partition(" =")[0] if "=" in lines[at] else rng.choice(keys)
            cut = rng.randrange(len(lines[at]) + 1)
            garbled = lines[at][:cut] + chr(rng.randrange(256)) + lines[at][cut + 1 :]
            lines[at] = rng.choice([f"{key} = {rng.choice(values)}"] * 4 + ["", garbled])
        result = run(*fit("\n".join(lines).encode("latin-1")))
        n_built += result.status == 0
        assert result.status == 0 or "shape.toml" in result.err.partition("error: ")[2]
    assert 0 < n_built < 200
