"""Where a text file's table starts and ends, and what cuts it, wherever Arrow's blocks fall."""

import csv
import gzip
import io
import json

import numpy as np
import pytest
from cli_runs import as_csv, block_size, long_file, ok, refused, run, save  # noqa: F401

import cart_core

pytest.importorskip("pyarrow")

FIT = ("--cp", "none", "--folds", "0", "--json")


def fitted(folder, content, target="y", *flags):
    return json.loads(ok("fit", save(folder, content), "--target", target, *FIT, *flags).out)


def films(n_rows):
    rng = np.random.default_rng(0)
    columns = {
        "title": [f"Film {i}" for i in range(n_rows)],
        "genre": rng.choice(["comedy", "drama"], n_rows).tolist(),
        "seats": rng.integers(1, 200, n_rows).tolist(),
        "profit": rng.normal(5, 100, n_rows).round(2).tolist(),
    }
    return columns | {"y": [seats / 4 for seats in columns["seats"]]}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """It reads only `seats`."""
    path, table = tmp_path_factory.mktemp("model") / "model.cart", films(40)
    cart_core.CARTRegressor().fit({"seats": table["seats"]}, {"y": table["y"]}).save(path)
    return path


def with_last(table, *cells, **layout):
    """A function among the cells is applied to its column."""
    pairs = zip(table.items(), cells, strict=True)
    columns = {name: [*c, cell(c) if callable(cell) else cell] for (name, c), cell in pairs}
    return as_csv(columns, **layout)


def mean(column):
    return round(np.mean(column), 2)


@long_file
def test_unlabelled_totals_are_refused_after_300_000_rows(model, tmp_path):
    seats = np.random.default_rng(0).integers(1, 200, 300_000).tolist()
    data = save(tmp_path, with_last({"seats": seats, "y": seats[::-1]}, sum, sum))
    for call in ("fit", data, "--target", "y"), ("predict", model, data), ("evaluate", model, data):
        assert "The last row, 300002, looks like totals" in refused(*call)
    assert ok("predict", model, data, "--footer-rows", "1").out.count("\n") == 300_001


TOTALS = {
    "sums": ("", "", sum, sum, sum),
    "one sum beside other figures": ("", "", sum, 3, 7),
    "a sum beside one of both signs": ("", "", sum, sum, ""),
    "sums of unrounded figures": ("", "", "", "", lambda c: sum(c) + 0.1),
    "thousands": ("", "", lambda c: f"{sum(c):,}", "", ""),
    "another language": ("Yhteensä", "-", sum, sum, sum),
    "averages": ("", "", mean, mean, mean),
    "the word alone": ("Total:", "", "", "", ""),
    "totals of more rows": ("TOTAL", "all", 10**6, 1, 10**6),
    "a longer label": ("Total for May", "", 10**6, 1, ""),
    "labelled averages": ("Mean of all films", "all", mean, mean, mean),
    "rounded averages": ("Average", "all", *[lambda c: round(mean(c))] * 3),
}
DATA = {
    "Mean Girls": ("Mean Girls", "comedy", 97, 130.1, 24.25),
    "with the mean's figure": ("Mean Girls", "comedy", lambda c: round(mean(c)), 130.1, 3),
    "with gaps": ("Total Recall", "", 113, "", ""),
    "the largest": ("Sum of All Fears", "drama", 900, 5000, 225),
    "called Total": ("Total", "drama", 20, 1.5, 5),
    "called Average": ("Average", "drama", 3, 150, 1),
    "an outlier": ("Avatar", "drama", 10**7, 10**7, 10**7),
}


@pytest.mark.parametrize("n_rows", [12, 500])
@pytest.mark.parametrize("form", TOTALS)
def test_totals_are_refused(form, n_rows, model, tmp_path):
    data = save(tmp_path, with_last(films(n_rows), *TOTALS[form]))
    assert f"{n_rows + 2}, looks like totals" in refused("fit", data, "--target", "y")
    assert len(ok("predict", model, data, "--footer-rows", "1").rows) == n_rows


@pytest.mark.parametrize("n_rows", [12, 500])
@pytest.mark.parametrize("form", DATA)
def test_a_last_row_that_only_sounds_like_totals_is_data(form, n_rows, model, tmp_path):
    data = save(tmp_path, with_last(films(n_rows), *DATA[form]))
    assert ok("predict", model, data, "--keep", "title").rows[-1]["title"] == DATA[form][0]


def test_fit_keeps_mean_girls(tmp_path):
    assert fitted(tmp_path, with_last(films(30), *DATA["Mean Girls"]))["n_rows"] == 31


def test_totals_are_found_with_decimal_commas_gaps_and_compression(model, tmp_path):
    table = films(500)
    table["y"] = ["NA", *(str(y).replace(".", ",") for y in table["y"][1:])]
    total = str(sum(table["seats"][1:]) / 4).replace(".", ",")
    text = "Sales\n" + with_last(table, "", "", "", "", total, delimiter=";")
    data = save(tmp_path, gzip.compress(text.encode()), "data.csv.gz")
    assert "503, looks like totals" in refused("predict", model, data)


def test_a_level_called_average_is_data_however_far_up_it_last_came(model, tmp_path):
    text = "grade,seats\nAverage,5\n" + "Good,4\nPoor,6\n" * 300 + "Average,5\n"
    assert len(ok("predict", model, save(tmp_path, text)).rows) == 602


def test_totals_above_the_footer_get_a_warning(model, tmp_path):
    data = save(tmp_path, with_last(films(30), *TOTALS["sums"]) + "Source: us\n")
    assert "--footer-rows 2" in ok("predict", model, data, "--footer-rows", "1").err
    assert "totals" not in ok("predict", model, data, "--footer-rows", "2").err


@pytest.mark.parametrize(
    ("text", "seats"),
    [
        ("id,seats\n1,9\n,\n3,190\n", ["9", "", "190"]),
        ('id,seats\r\n1,9\r\n"",""\r\n , \r\n3,190\r\n', ["9", "", "", "190"]),
        ("A title,\n,\nid,seats\n,\n1,9\n\n,\n\n3,190\n,\n\n", ["9", "", "190"]),
        ("id,seats\n1,9\n\n3,190\n", ["9", "190"]),
        ("id,seats\r\r\n1,9\r\r\n,\r\r\n3,190\r\r\n", ["9", "", "190"]),
        ("seats\n9\n\n190\n\n", ["9", "", "190"]),
        ('seats\r\r\n9\r\r\n""\r\r\n190\r\r\n', ["9", "", "190"]),
    ],
)
def test_predict_writes_a_row_for_each_record_among_the_data(text, seats, model, tmp_path):
    done = ok("predict", model, save(tmp_path, text), "--keep", "seats")
    assert [row["seats"] for row in done.rows] == seats
    expected = cart_core.load(model).predict({"seats": [float(s or "nan") for s in seats]})
    assert [float(row["prediction"]) for row in done.rows] == expected.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_records_line_up_with_those_of_the_csv_module(seed, model, tmp_path):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet([2, 1, 1, 1])
    lines = [[f"a{i},7", f'"b\n\n{i}",8', ",", ""][rng.choice(4, p=shares)] for i in range(900)]
    text = "\n".join(["first,1", *lines, "last,1"])
    data = save(tmp_path, f"id,seats\n{text}\n,\nThe end\n")
    done = ok("predict", model, data, "--keep", "id", "--footer-rows", "1")
    records = filter(None, csv.reader(io.StringIO(text)))
    assert [row["id"] for row in done.rows] == [record[0] for record in records]


def test_fit_leaves_blank_records_out(tmp_path):
    done = ok("fit", save(tmp_path, "x,y\n1,a\n,\n2,b\n"), "--target", "y", *FIT)
    assert json.loads(done.out)["n_rows"] == 2 and "Left out 1 empty row" in done.err


@pytest.mark.parametrize(
    ("text", "flags", "features"),
    [
        ("x y\n" + "1 a\n2 b\n" * 9, (), ["x"]),
        ("x y \n" + "1 a \n2 b \n" * 9, (), ["x"]),
        (
            '"x" "the town" "y"\n' + '1 "Oslo, NO" "a"\n2 "Rome, IT" "b"\n' * 9,
            (),
            ["x", "the town"],
        ),
        ("x y\n" + "1,5 a\n2,5 b\n" * 9, ("--decimal", ","), ["x"]),
        ("# Notes on it\nx y\n" + "1 a\n2 b\n" * 9, (), ["x"]),
        ("the x,y\n" + "a b,a\nc d,b\n" * 9, (), ["the x"]),
        ("x of y,y\n" + "a b c,a\nc d e,b\n" * 9, (), ["x of y"]),
    ],
)
def test_single_spaces_separate_where_nothing_else_does(text, flags, features, tmp_path):
    found = fitted(tmp_path, text, "y", *flags, "-o", tmp_path / "m")
    assert list(found["features"]) == features
    rows = ok("predict", tmp_path / "m", tmp_path / "data.csv").rows
    assert [row["prediction"] for row in rows] == ["a", "b"] * 9


def test_spaces_separate_a_file_with_no_header(tmp_path):
    assert fitted(tmp_path, "1 5 a\n2 5 b\n" * 9, "x2", "--header-row", "0")["n_rows"] == 18
    assert "--header-row 0" in refused("fit", tmp_path / "data.csv", "--target", "y")


def test_one_column_of_two_word_names_stays_one(tmp_path):
    towns = {"home town": ["New York", "San Jose"] * 9}
    cart_core.CARTClassifier().fit(towns, ["a", "b"] * 9).save(tmp_path / "m")
    rows = ok("predict", tmp_path / "m", save(tmp_path, towns)).rows
    assert [row["prediction"] for row in rows] == ["a", "b"] * 9


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("x,y\n" + "1,yes\n2,no\n" * 9, "yes"),
        ("x,y\n" + "1,yes\n2,no\n" * 9, "No"),
        ("x,y\n" + "1,yes\n2,no\n" * 9, "1"),
        ("x y\n" + "1 yes\n2 no\n" * 9, "yes"),
        ("x,y\n1,maybe\n" + "1,yes\n2,no\n" * 9, "maybe"),
        ("x,z,y\nunknown,3,a\n" + "1,4,a\n2,5,b\n" * 9, "unknown"),
        ("name,town\nAnn,Oslo\nBo,Rome\nCy,Lima\n", "Oslo"),
        ("A title\n\n,x,y\n" + "0,1,yes\n1,2,no\n" * 9, "yes"),
    ],
)
def test_a_target_that_names_a_value_is_refused(text, target, tmp_path):
    message = refused("fit", save(tmp_path, text), "--target", target)
    assert f"There is no column '{target}'" in message and "The file has" in message


@pytest.mark.parametrize(
    ("text", "target"),
    [("1,2,yes\n3,4,no\n" * 9, "yes"), ("a,p,e\nb,p,f\n" * 9 + "a,q,e\nb,p,e\n", "e"),
     ("5.1,3.5,7\n4.9,3,2\n6,2,1\n", "7")],
)  # fmt: skip
def test_a_first_row_of_data_is_no_header_though_the_target_is_in_it(text, target, tmp_path):
    assert "--header-row 0" in refused("fit", save(tmp_path, text), "--target", target)


@pytest.mark.parametrize(
    ("head", "target"),
    [
        ("Inputs,Inputs,Outcome\nx,z,y", "y"),
        ("# Made by me, today, here\nx,z,y", "y"),
        ("0,1,2", "2"),
        ("2019,2020,2021", "2021"),
        ("400.5,401,y", "y"),
    ],
)
def test_a_real_header_is_still_found(head, target, tmp_path):
    assert fitted(tmp_path, f"{head}\n" + "0,5,1\n1,6,2\n" * 9, target)["n_rows"] == 18


def test_a_column_may_be_named_after_one_of_its_values(tmp_path):
    assert fitted(tmp_path, "n,spam\n" + "1,spam\n2,ham\n" * 9, "spam")["n_rows"] == 18


def test_any_jumble_gives_a_result_or_a_message(model, tmp_path):
    rng = np.random.default_rng(0)
    cells = ["", "", " ", "1", "2", "3,5", "1e308", "-inf", "nan", "Total", "mean", '"', "$", "y"]
    for _ in range(60):
        separator, width = rng.choice(list(",; ")), rng.integers(1, 4)
        rows = [["seats", "y", "z"][:width], *rng.choice(cells, (rng.integers(8), width))]
        data = save(tmp_path, "\n".join(map(separator.join, rows)))
        done = run("predict", model, data)
        assert done.status == 0 or "--" in done.err or "no column" in done.err, data.read_text()
