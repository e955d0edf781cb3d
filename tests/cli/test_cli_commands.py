"""What each command prints, writes and refuses."""

import json
import sqlite3
import subprocess
import sys

import numpy as np
import pytest
from cli_runs import as_csv, customers, ok, refused, run, save

import cart_core
from cart_core.cli import held_out as _held_out

pytestmark = pytest.mark.quick

pa = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")

TABLE = customers()
X = {name: TABLE[name] for name in TABLE if name not in ("id", "churned")}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A model, and the file that it was fitted to."""
    folder = tmp_path_factory.mktemp("fitted")
    model, data = folder / "model.cart", save(folder, TABLE)
    ok("fit", data, "--target", "churned", "--drop", "id", "--cp", "none", "-o", model)
    return model, data


def fitted(folder, columns, *flags):
    return json.loads(ok("fit", save(folder, columns), "--target", "y", "--json", *flags).out)


@pytest.mark.parametrize(
    "command", ["fit", "predict", "evaluate", "compare", "stability", "show", "export"]
)
def test_help_has_examples_and_a_wrong_call_is_status_2(command):
    assert f"examples:\n  cart-core {command} " in ok(command, "--help").out
    assert run(command).status == 2


def test_a_command_that_needs_the_extra_names_it(files, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    for call in ("fit", files[1], "--target", "churned"), ("predict", *files), ("evaluate", *files):
        assert 'pip install ".[cli]"' in refused(*call)


def test_fit_accounts_for_columns_gaps_and_rows(tmp_path):
    table = {**TABLE, "churned": ["NA", "", *TABLE["churned"][2:]], "blank": [""] * 120}
    done = ok("fit", save(tmp_path, table), "--target", "churned", "--drop", "id")
    said = " ".join(done.err.split())
    for words in (
        *("id left out dropped", "joined date", "balance number 12 missing", "member boolean"),
        *("branch category 3 categories; codes such as", "blank left out empty", "'NA' (1)"),
        *("2 rows lacked a target", "Task: classification"),
    ):
        assert words in said
    assert "IF " in done.out and "Cross-validated score: 5 folds" in done.out


@pytest.mark.parametrize(
    ("y", "flags", "classes"),
    [
        ([0, 1], (), [0, 1]),
        (["0.0", "1.0"], (), [0, 1]),
        ([1, 2, 3], (), [1, 2, 3]),
        (["TRUE", "false"], (), [False, True]),
        (["01", "02"], (), ["01", "02"]),
        ([0, 1], ("--task", "regression"), None),
        ([0.5, 1.5], (), None),
        (range(30), (), None),
        ([0.5, 1.5], ("--task", "classification"), ["0.5", "1.5"]),
    ],
)
def test_the_task_follows_the_target_and_evaluate_reads_it_alike(y, flags, classes, tmp_path):
    columns = {"x": list(range(len(y))) * 10, "y": list(y) * 10}
    assert fitted(tmp_path, columns, *flags, "-o", tmp_path / "m")["classes"] == classes
    figures = json.loads(ok("evaluate", tmp_path / "m", tmp_path / "data.csv", "--json").out)
    assert figures["accuracy" if classes else "r2"] == pytest.approx(1)


def test_the_score_is_of_rows_that_the_fit_never_saw(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    noise = {"x": rng.random(400), "y": [2, *rng.integers(2, size=399)]}  # one class has one row
    memorise = ("--cp", "none", "--min-samples-leaf", "1")
    score = fitted(tmp_path, noise, *memorise)["score"]
    assert score["n_rows"] == 400 and score["accuracy"] < 0.6
    monkeypatch.setattr(_held_out, "_MANY_ROWS", 400)
    score = fitted(tmp_path, noise, *memorise)["score"]
    assert score["method"].startswith("Held-out") and score["n_rows"] == 80
    assert score["accuracy"] < 0.65


def test_groups_are_held_out_together(tmp_path):
    rng = np.random.default_rng(0)
    once = {"who": np.arange(100), "x": rng.random(100), "y": rng.integers(2, size=100)}
    repeats = {name: np.repeat(column, 6) for name, column in once.items()}
    repeats["x"] += 1e-6 * rng.random(600)  # exact copies need no groups
    assert fitted(tmp_path, repeats, "--drop", "who", "--cp", "none")["score"]["accuracy"] > 0.9
    assert fitted(tmp_path, repeats, "--group", "who", "--cp", "none")["score"]["accuracy"] < 0.7


def test_weights_count_and_a_bad_one_is_named(tmp_path):
    columns = {"x": [1] * 4, "w": [3, 1, 3, 1], "y": [0.5, 4.5] * 2}
    assert fitted(tmp_path, columns, "--weight", "w")["rules"][0]["prediction"] == 1.5
    data = save(tmp_path, {**columns, "w": [3, 1, -3, 1]})
    assert "in row 4" in refused("fit", data, "--target", "y", "--weight", "w")


def test_parquet_columns_keep_their_types(tmp_path):
    sizes = pa.DictionaryArray.from_arrays([0, 1, 2] * 20, ["S", "M", "L"], ordered=True)
    columns = {
        "size": sizes,
        "code": pa.array(["1", "2", "3"] * 20).dictionary_encode(),
        "wait": pa.array([1, 2, None] * 20, pa.duration("s")),
        "at": pa.array([1, 2, 3] * 20, pa.timestamp("ms", "UTC")),
        "shop": [7, 8, 9] * 20,
        "y": [0.5, 1.5, None] * 20,
    }
    data, model = tmp_path / "data.parquet", tmp_path / "m"
    parquet.write_table(pa.table(columns), data, row_group_size=25)
    done = ok("fit", data, "--target", "y", "--categorical", "shop", "--json", "-o", model)
    kinds = ["ordered", "category", "duration", "datetime", "category"]
    assert list(json.loads(done.out)["features"].values()) == kinds
    rows = ok("predict", model, data, "--keep", "size").rows
    assert [list(row.values()) for row in rows[:2]] == [["S", "0.5"], ["M", "1.5"]]
    assert json.loads(ok("evaluate", model, data, "--json").out)["rmse"] == 0


def test_a_country_called_na_is_kept_and_remembered(tmp_path):
    columns = {"country": ["NA", "ZA", ""] * 20, "y": list("abc") * 20}
    assert fitted(tmp_path, columns)["missing_spellings"] == {"NA": 20}
    assert fitted(tmp_path, columns, "--na", "-o", tmp_path / "m")["missing_spellings"] == {}
    rows = ok("predict", tmp_path / "m", tmp_path / "data.csv").rows
    assert [row["prediction"] for row in rows] == columns["y"]


def test_common_levels_that_differ_in_case_stay_apart(tmp_path):
    columns = {"genes": ["AAA", "Aaa", "aaa"] * 20, "y": list("abc") * 20}
    done = ok("fit", save(tmp_path, columns), "--target", "y", "--json")
    assert json.loads(done.out)["score"]["accuracy"] == 1 and "kept apart" in done.err


def test_codes_stay_codes_in_a_file_that_shows_no_leading_zero(tmp_path):
    fitted(tmp_path, {"code": ["007", "7", "12"] * 20, "y": list("abc") * 20}, "-o", tmp_path / "m")
    done = ok("predict", tmp_path / "m", save(tmp_path, "code\n7\n12\n99\n"))
    assert [row["prediction"] for row in done.rows[:2]] == ["b", "c"]
    assert "1 row had a category that was rare or absent in training, such as '99'" in done.err


def test_predictions_are_the_librarys_in_every_format(files, tmp_path):
    model = cart_core.load(files[0])
    no, yes = model.predict_proba(X).T.tolist()
    expected = {"id": TABLE["id"], "prediction": model.predict(X).tolist()}
    expected |= {"probability_no": no, "probability_yes": yes}
    rows = pa.table(expected).to_pylist()
    call = ("predict", *files, "--keep", "id")
    assert json.loads(ok(*call, "--json").out) == rows
    ok(*call, "-o", tmp_path / "out.parquet")
    assert parquet.read_table(tmp_path / "out.parquet").to_pylist() == rows
    text = ok(*call)
    assert [{k: float(v) if "_" in k else v for k, v in row.items()} for row in text.rows] == rows
    ok(*call, "-o", tmp_path / "out.tsv")
    assert (tmp_path / "out.tsv").read_text() == text.out.replace(",", "\t")
    everything = ok("predict", *files, "--keep-all", "--no-probabilities").out
    assert everything == as_csv({**TABLE, "prediction": expected["prediction"]})


def test_a_file_with_no_rows_gives_an_empty_result(files, tmp_path):
    call = ("predict", files[0], save(tmp_path, ",".join(TABLE)))
    assert ok(*call).out == "prediction,probability_no,probability_yes\n"
    assert json.loads(ok(*call, "--json").out) == []


def test_formulas_stay_text_and_numbers_are_never_altered(tmp_path):
    formulas = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "\t=1", '=A("b,c")']
    harmless = ["-5", "+3.20", "-1e-5", "-1,5", "007", "a=b", "-", ""]
    cells = formulas + harmless
    columns = {"=note": cells, "x": range(14), "y": ["=a"] * 7 + ["b"] * 7}
    fitted(tmp_path, columns, "--drop", "=note", "-o", tmp_path / "m")
    call = ("predict", tmp_path / "m", tmp_path / "data.csv", "--keep", "=note")
    safe, raw = ok(*call).rows, ok(*call, "--raw").rows
    assert [row["'=note"] for row in safe] == ["'" + cell for cell in formulas] + harmless
    assert [row["=note"] for row in raw] == cells
    assert (safe[0]["prediction"], raw[0]["prediction"]) == ("'=a", "=a")


def test_a_late_error_leaves_the_old_output_whole(files, tmp_path):
    head, body = as_csv(TABLE).split("\n", 1)
    data = save(tmp_path, f"{head}\n{body * 500}1,2024-01-01,old,1,Oslo,7,true,no\n")
    out = save(tmp_path, "earlier", "out.csv")
    assert "'old'" in refused("predict", files[0], data, "-o", out)
    assert out.read_text() == "earlier" and len(list(tmp_path.iterdir())) == 2


def test_no_command_overwrites_an_input(files):
    model, data = files
    before = model.read_bytes(), data.read_bytes()
    for call in (
        ("fit", data, "--target", "churned", "-o", data),
        ("fit", data, "--target", "churned", "--report", f"{data.parent}/./{data.name}"),
        ("predict", model, data, "-o", data),
        ("predict", model, data, "-o", model),
        ("show", model, "--report", model),
        ("evaluate", model, data, "--report", data),
        ("compare", model, data, data, "--report", model),
        ("export", model, "--to", "c", "-o", model),
    ):
        assert "would be overwritten" in refused(*call)
    assert (model.read_bytes(), data.read_bytes()) == before


def test_common_mistakes_get_a_message(files, tmp_path):
    model, data = files
    lacking = save(tmp_path, {name: TABLE[name] for name in TABLE if name != "age"})
    for words, *call in (
        ("Did you mean 'churned'?", "fit", data, "--target", "churn"),
        ("120 different labels", "fit", data, "--target", "id"),
        ("where a number belongs", "fit", data, "--target", "city", "--task", "regression"),
        ("no folder", "fit", data, "--target", "churned", "-o", tmp_path / "no" / "m"),
        ("absent.csv: No such file", "predict", model, tmp_path / "absent.csv"),
        ("not a cart_core model", "predict", data, model),
        ("no column 'age'", "predict", model, lacking),
        ("Cannot write .xlsx", "predict", model, data, "-o", tmp_path / "out.xlsx"),
        ("only for --to sql", "export", model, "--to", "c", "--table", "t"),
    ):
        assert words in refused(*call)


@pytest.mark.parametrize(
    ("estimator", "columns", "y"),
    [
        (cart_core.CARTClassifier(categorical_features=["age"], min_level_size=1), X, "member"),
        (cart_core.CARTRegressor(), {"country": ["NA", "ZA", None] * 40}, [1.0, 2.0, 4.0] * 40),
        (cart_core.CARTRegressor(), X, {"a": TABLE["age"], "b": TABLE["age"][::-1]}),
        (cart_core.ForestClassifier(n_estimators=3), X, "churned"),
    ],
)
def test_a_model_from_python_predicts_as_it_does_there(estimator, columns, y, tmp_path):
    estimator.fit(columns, TABLE[y] if isinstance(y, str) else y).save(tmp_path / "m")
    data = save(tmp_path, {"row": range(120), **columns})
    rows = json.loads(ok("predict", tmp_path / "m", data, "--json", "--no-probabilities").out)
    expected = estimator.predict(columns).reshape(120, -1).tolist()
    assert [list(row.values()) for row in rows] == expected
    assert json.loads(ok("show", tmp_path / "m", "--json").out)["importances"]


def test_unnamed_columns_go_by_position(tmp_path):
    cart_core.CARTRegressor().fit([[0, 1], [0, 2]] * 9, [5, 7] * 9).save(tmp_path / "m")
    for text, flags in ("a,b\n0,2\n0,1\n", ()), ("0,2\n0,1\n", ("--header-row", "0")):
        assert ok("predict", tmp_path / "m", save(tmp_path, text), *flags).out.split()[1:] == [
            "7",
            "5",
        ]
    assert "--header-row 0" in refused("predict", tmp_path / "m", tmp_path / "data.csv")


def test_evaluate_agrees_with_the_library_across_blocks(files, tmp_path):
    head, body = as_csv({**TABLE, "churned": ["", "maybe", *TABLE["churned"][2:]]}).split("\n", 1)
    data = save(tmp_path, f"{head}\n{body * 250}")
    done = ok("evaluate", files[0], data, "--weight", "age", "--json")
    rest = {name: column[1:] for name, column in X.items()}
    y = ["maybe", *TABLE["churned"][2:]]
    expected = cart_core.evaluate(cart_core.load(files[0]), rest, y, rest["age"])
    figures = json.loads(done.out)
    for name in "accuracy", "auc", "brier":
        assert figures[name] == pytest.approx(expected.figures[name])
    assert figures["n_rows"] == 119 * 250 and "250 rows that lacked a target" in done.err


def test_show_prints_what_the_library_does(files):
    model = cart_core.load(files[0])
    assert ok("show", files[0]).out == f"{model.rules()}\n"
    assert ok("show", files[0], "--surrogates").out == f"{model.rules(surrogates=True)}\n"
    assert ok("show", files[0], "--summary").out == f"{model.summary()}\n"
    small = model.prune(max_leaves=3).rules(nested=True)
    assert ok("show", files[0], "--nested", "--max-leaves", "3").out == f"{small}\n"
    assert len(ok("show", files[0], "--importance").out.splitlines()) == 1 + len(X)


def test_fit_lists_the_surrogates_only_on_request(files):
    call = ("fit", files[1], "--target", "churned", "--drop", "id", "--cp", "none", "--folds", "0")
    assert "Surrogates, best first" not in ok(*call).out
    assert "Surrogates, best first" in ok(*call, "--surrogates").out


def test_show_draws_the_tree(files, tmp_path):
    pytest.importorskip("matplotlib")
    ok("show", files[0], "--max-leaves", "3", "--plot", tmp_path / "tree.png")
    assert (tmp_path / "tree.png").read_bytes().startswith(b"\x89PNG")


def test_the_report_says_how_its_score_was_obtained(files, tmp_path):
    pytest.importorskip("jinja2")
    ok("fit", files[1], "--target", "churned", "--folds", "2", "--report", tmp_path / "r.html")
    assert "Cross-validated score: 2 folds" in (tmp_path / "r.html").read_text("utf-8")


def test_evaluate_and_compare_report_on_their_files(files, tmp_path):
    pytest.importorskip("jinja2")
    (model, data), path = files[:2], tmp_path / "r.html"
    printed = ok("evaluate", model, data, "--report", path).out
    assert printed == ok("evaluate", model, data).out
    page = path.read_text("utf-8")
    assert f"Read from {data.name}." in page and "evaluated rows." in page
    assert 'id="later"' not in page
    ok("compare", model, data, data, "--report", path)
    assert "next to no shift" in path.read_text("utf-8")


def test_a_forest_has_a_report_from_fit_and_from_show(files, tmp_path):
    pytest.importorskip("jinja2")
    model, first, second = (tmp_path / name for name in ("f.cart", "1.html", "2.html"))
    ok("fit", files[1], "--target", "churned", "--trees", "5", "-o", model, "--report", first)
    ok("show", model, "--report", second)
    assert "Cross-validated score" in first.read_text("utf-8")
    for page in (first, second):
        assert "estimates the score on new rows" in page.read_text("utf-8")


@pytest.mark.parametrize("form", ["sql", "python", "c", "pmml", "dot", "json"])
def test_export_writes_what_the_library_does(form, files):
    expected = getattr(cart_core.export, f"to_{form}")(cart_core.load(files[0]))
    assert ok("export", files[0], "--to", form).out.strip() == expected.strip()


def test_exported_sql_takes_its_options(tmp_path):
    fitted(
        tmp_path, {"x": [1, 2] * 9, "y": ["a", "b"] * 9}, "--shrinkage", "0", "-o", tmp_path / "m"
    )
    query = ok("export", tmp_path / "m", "--to", "sql", "--table", "t", "--keep", "id").out
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t AS SELECT 9 AS id, 2 AS x")
    assert database.execute(query).fetchall() == [(9, "b", 0, 1)]
    database.close()


def test_progress_shows_on_a_terminal_for_long_work(files, monkeypatch):
    monkeypatch.setattr("cart_core.cli.files.data_file._LONG_FILE_BYTES", 0)
    monkeypatch.setattr("cart_core.cli.commands.fit._LONG_FIT_CELLS", 0)
    call = ("fit", files[1], "--target", "churned", "--folds", "2")
    assert "100%|" not in ok(*call).err
    monkeypatch.setattr("cli_runs.Errors.isatty", lambda _: True)
    assert all(f"{title}: 100%" in ok(*call).err for title in ("Reading", "Fitting", "Scoring"))


def test_a_real_process_reads_a_pipe_and_stops_quietly_when_its_reader_does(files):
    head, body = as_csv(TABLE).split("\n", 1)
    call = [sys.executable, "-P", "-m", "cart_core", "predict", files[0], "-", "--keep-all"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(call, **pipes) as process:
        process.stdin.write(f"{head}\n{body * 500}".encode())
        process.stdin.close()
        assert process.stdout.readline().startswith(head.encode())
        process.stdout.close()
        if sys.platform != "win32":  # which reports a closed pipe as another error
            assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_fit_grows_a_forest(files, tmp_path):
    call = ("fit", files[1], "--target", "churned", "--drop", "id", "--trees", "7")
    done = ok(*call, "--seed", "3", "-o", tmp_path / "forest.cart")
    assert "A forest of 7 trees" in done.out and "Cross-validated score" in done.out
    expected = cart_core.ForestClassifier(7, random_state=3).fit(X, TABLE["churned"])
    saved = cart_core.load(tmp_path / "forest.cart")
    assert np.array_equal(saved.predict_proba(X), expected.predict_proba(X))
    assert json.loads(ok(*call, "--group", "age", "--json").out)["n_trees"] == 7
    assert "--cp is for a single tree" in refused(*call, "--cp", "none")
    assert "--surrogates is for a single tree" in refused(*call, "--surrogates")
