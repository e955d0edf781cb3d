"""The library, the command line and the exports read a file's text alike."""

import json
import math
import pickle
from runpy import run_path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from cli_runs import ok, save
from raw_files import raw_file

import cart_core
from cart_core import CARTRegressor, ForestRegressor
from cart_core._support.spelling import PADDING, Spelling, parse_number, read_text
from cart_core.cli.values.cells import FileColumn, parse_numbers, parse_times
from cart_core.export import to_c, to_json, to_pmml, to_python

READERS = {"pandas": pd.read_csv, "polars": pl.read_csv}
GROWN = ("--target", "y", "--cp", "none", "--folds", "0")


def records(frame):
    return frame.to_dict("records") if isinstance(frame, pd.DataFrame) else frame.to_dicts()


def without_y(frame):
    return frame[[name for name in frame.columns if name != "y"]]


def assert_all_give(expected, model, data, folder):
    """From the file, by every way there is to score it."""
    model.save(folder / "again.cart")
    (folder / "tree.py").write_text(to_python(model))
    exported = run_path(str(folder / "tree.py"))["predict"]
    scored = json.loads(ok("predict", folder / "again.cart", data, "--json").out)
    assert [row["prediction"] for row in scored] == expected
    for read in READERS.values():
        frame = read(data)
        rows = records(frame)
        for copy in model, cart_core.load(folder / "again.cart"), pickle.loads(pickle.dumps(model)):
            assert copy.predict(frame).tolist() == expected
        assert model.predict(rows).tolist() == expected
        assert model.predict(frame[:7]).tolist() == expected[:7]
        assert list(map(model.predict_one, rows)) == expected
        assert list(map(exported, rows)) == expected


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("seed", range(8))
def test_a_fit_to_text_is_the_fit_to_the_typed_table(seed, reader, tmp_path):
    file, later = raw_file(seed), raw_file(100 + seed // 2)
    later.typed.setdefault("sales", None)
    make = (lambda: ForestRegressor(5)) if seed > 5 else (lambda: CARTRegressor(cp=None))
    typed = make().fit(file.typed, file.y)
    model = make().fit(without_y(READERS[reader](save(tmp_path, file.text))), file.y)
    kinds = [[f.kind for f in m.model_.schema.features] for m in (model, typed)]
    assert kinds[0] == kinds[1]
    assert model.predict(file.typed).tolist() == typed.predict(file.typed).tolist()
    for scored in file, later:
        if "sales" not in file.typed or scored.typed["sales"]:
            expected = typed.predict({name: scored.typed[name] for name in file.typed}).tolist()
            assert_all_give(expected, model, save(tmp_path, scored.text), tmp_path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(8))
def test_the_command_lines_model_scores_what_read_csv_gives(seed, tmp_path):
    file = raw_file(seed, marks_labels=True)
    data = save(tmp_path, file.text)
    ok("fit", data, *GROWN, "-o", tmp_path / "m")
    expected = CARTRegressor(cp=None).fit(file.typed, file.y).predict(file.typed).tolist()
    assert_all_give(expected, cart_core.load(tmp_path / "m"), data, tmp_path)


@pytest.mark.parametrize(
    ("cells", "flags"),
    [
        (["1", "5", "-999"], ("--na", "-999")),
        (["1.5", "5.5", "lost"], ("--na", "lost")),
        (["1,5", "1.234,5", "?"], ("--decimal", ",")),
        (["$12", "$1,428", "?"], ("--numeric", "x")),
        (["01/02/2020", "02/01/2020", "?"], ("--date-format", "%m/%d/%Y")),
        (["09.30.00", "18.45.59", "?"], ("--date-format", "%H.%M.%S")),
        (["1.5", "2.5", "?"], ("--categorical", "x")),
    ],
)
def test_the_library_follows_the_options_of_the_command_lines_fit(cells, flags, tmp_path):
    y = [1, 2, 9] * 10
    data = save(tmp_path, {"x": cells * 10, "y": y})
    ok("fit", data, *GROWN, *flags, "-o", tmp_path / "m")
    model = cart_core.load(tmp_path / "m")
    assert_all_give(y, model, data, tmp_path)
    assert model.predict_one([None]) == 9


def test_a_number_that_means_a_gap_does_so_in_an_array(tmp_path):
    data = save(tmp_path, {"x": [1, 5, -999] * 10, "y": [1.5, 2.5, 9.5] * 10})
    ok("fit", data, *GROWN, "--na", "-999", "-o", tmp_path / "m")
    model, X = cart_core.load(tmp_path / "m"), np.array([[-999.0], [-998.0]])
    assert model.predict(X).tolist() == list(map(model.predict_one, X)) == [9.5, 1.5]


def test_a_header_with_spaces_after_its_commas_is_matched(tmp_path):
    text = "id, x, y\n" + "1, a, 1.5\n1, b, 2.5\n" * 10
    ok("fit", save(tmp_path, text), *GROWN, "-o", tmp_path / "m")
    model = cart_core.load(tmp_path / "m")
    assert_all_give([1.5, 2.5] * 10, model, tmp_path / "data.csv", tmp_path)
    exported, row = run_path(str(tmp_path / "tree.py"))["predict"], {" x": "a", "x ": "b"}
    for score in exported, model.predict_one, lambda row: model.predict(pd.DataFrame([row])):
        with pytest.raises(ValueError, match="lacks the column 'x'"):
            score(row)


@pytest.mark.parametrize("export", [to_c, to_json, to_pmml])
def test_an_export_that_takes_typed_values_says_what_it_cannot_read(export):
    X = {"sales": ["1,428", "7"] * 9, "born": ["31/01/2024", "01/02/2024"] * 9}
    with pytest.warns(UserWarning, match=r"'sales' had .*1,234\.5; 'born' had .*%d/%m/%Y"):
        export(CARTRegressor().fit(X, [1, 2] * 9))


def test_pmml_says_that_it_takes_no_text_for_a_date():
    model = CARTRegressor().fit({"born": ["2024-01-31", "2024-02-01"] * 9}, [1, 2] * 9)
    with pytest.warns(UserWarning, match="'born' had dates as text"):
        to_pmml(model)


def scraps(rng, parts, n_texts=4000):
    texts = {"".join(rng.choice(parts, rng.integers(1, 7))).strip(PADDING) for _ in range(n_texts)}
    return sorted(texts - {""})


@pytest.mark.parametrize("unit", [None, "%", "$"])
@pytest.mark.parametrize("decimal", [None, ".", ","])
def test_any_text_is_the_same_number_to_arrow_and_to_python(decimal, unit):
    parts = [*"0123.,-+e _'%$x\u2212\u0663\u202f\n", "000", "428", "inf", "inity", "nan", "E"]
    texts = scraps(np.random.default_rng(0), parts)
    ours = [parse_number(text, decimal, unit) for text in texts]
    assert sum(number is not None for number in ours) > 10
    assert list(map(repr, parse_numbers(pa.array(texts), decimal, unit).to_pylist())) == list(
        map(repr, ours)
    )
    for text, number in zip(texts, ours, strict=True):
        if number is not None and not math.isnan(number):  # alone, Arrow casts it at once
            assert parse_numbers(pa.array([text]), decimal, unit).to_pylist() == [number]


def test_any_text_is_the_same_time_to_arrow_and_to_python():
    rng = np.random.default_rng(0)
    parts = [" 10", "T23", ":30", ":59", ":60", ".5", ".1234567", "Z", "+01", ":00", " UTC", "x"]
    days = ["2024-02-29", "2023-02-29", "1969-12-31"]
    n_read = 0
    for text in (rng.choice(days) + tail for tail in ["", *scraps(rng, parts, 1500)]):
        (theirs,) = parse_times(FileColumn("x", pa.array([text]), np.arange(1)), ["ISO 8601"])
        ours = read_text(text, "datetime", Spelling())
        assert theirs.as_py() == ours, text
        n_read += ours is not None
    assert n_read > 10
