"""Cells whose meaning depends on the rest of their column."""

import json
import shlex
from datetime import date

import pytest
from cli_runs import as_csv, ok, refused, save

pytest.importorskip("pyarrow")

FIT = ("--target", "y", "--cp", "none", "--folds", "0", "--json")


def fitted(folder, content, *flags):
    return json.loads(ok("fit", save(folder, content), *FIT, "-o", folder / "m", *flags).out)


def predicted(folder, content):
    return [row["prediction"] for row in ok("predict", folder / "m", save(folder, content)).rows]


@pytest.mark.parametrize(
    ("labels", "flags", "classes"),
    [
        (["None", "Mild", "Severe", "", "NA"], (), ["Mild", "None", "Severe"]),
        (["None", "Mild", "Severe"], ("--na", "None"), ["Mild", "Severe"]),
        (["None", "yes", "no"], (), ["no", "yes"]),
        (["+", "-", "?"], (), ["+", "-"]),
        (["EU", "NA", "APAC"], (), ["APAC", "EU", "NA"]),
        (["1", "2", "None"], (), [1, 2]),
    ],
)
def test_a_mark_of_missing_is_a_class_beside_others_like_it(labels, flags, classes, tmp_path):
    columns = {"x": list(range(len(labels))) * 10, "y": labels * 10}
    assert fitted(tmp_path, columns, *flags)["classes"] == classes
    figures = json.loads(ok("evaluate", tmp_path / "m", tmp_path / "data.csv", "--json").out)
    assert (figures["n_rows"], figures["accuracy"]) == (10 * len(classes), 1)


def test_na_is_no_class_if_another_column_has_it_for_a_gap(tmp_path):
    columns = {"y": ["AA", "BB", "NA"] * 10, "x": [1, "NA", 3] * 10}
    assert fitted(tmp_path, columns)["classes"] == ["AA", "BB"]


def test_short_codes_keep_their_case(tmp_path):
    codes = ["AA"] * 50 + ["BB"] * 50 + ["Aa"] * 4
    assert fitted(tmp_path, {"x": codes, "y": codes})["classes"] == ["AA", "Aa", "BB"]
    done = ok("predict", tmp_path / "m", save(tmp_path, {"x": ["bb"]}))
    assert "rare or absent in training, such as 'bb'" in done.err
    words = ["Yes"] * 50 + ["No"] * 50 + ["yes", "no"]
    assert fitted(tmp_path, {"x": range(102), "y": words})["classes"] == ["No", "Yes"]


def births(years, layout="%d/%m/%y"):
    days = [date(year, 3, 15).strftime(layout) for year in years]
    return {"born": days, "y": ["ab"[year > 1980] for year in years]}


def test_two_digit_years_across_the_pivot_are_refused_with_the_remedy(tmp_path):
    straddling = births(range(1940, 1999))
    message = refused("fit", save(tmp_path, straddling), *FIT)
    assert "'born'" in message and "2068" in message and "four digits" in message
    assert "1967 or in 2067" in refused("fit", save(tmp_path, births([1963, 1967])), *FIT)
    fitted(tmp_path, births(range(1940, 1999), "%d/%m/%Y"))
    assert predicted(tmp_path, births([1940, 1990], "%d/%m/%Y")) == ["a", "b"]

    remark = fitted(tmp_path, births(range(1970, 2020)))["columns"][0]["remark"]
    assert "from 1970 to 2019" in remark
    assert "four digits" in refused("predict", tmp_path / "m", save(tmp_path, straddling))


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["987", "1,428", "#DIV/0!"], ","),
        (["987", "1,428,000", "#VALUE!"], "\t"),
        (["987.25", "1,428", "#REF!"], ";"),
    ],
)
def test_commas_between_thousands_are_read_if_nothing_else_fits(cells, separator, tmp_path):
    text = as_csv({"x": cells * 10, "y": list("abc") * 10}, delimiter=separator)
    fitted(tmp_path, text)
    assert predicted(tmp_path, text) == list("abc") * 10
    assert predicted(tmp_path, {"x": [2, 2_000_000]}) == ["a", "b"]


@pytest.mark.parametrize(
    ("cells", "separator"),
    [(["987", "1,428"], ";"), (["1,428", "12,5"], ","), (["0,125"] * 2, ",")],
)
def test_commas_that_could_be_decimal_marks_are_refused(cells, separator, tmp_path):
    text = as_csv({"x": cells * 10, "y": list("ab") * 10}, delimiter=separator)
    assert "--decimal ," in refused("fit", save(tmp_path, text), *FIT)


def test_a_first_row_of_spreadsheet_errors_is_data(tmp_path):
    cells = ["#DIV/0!", *range(9)]
    assert fitted(tmp_path, {"a": cells, "b": cells, "y": list("pq") * 5})["n_rows"] == 10


def test_thousands_may_first_appear_when_predicting(tmp_path):
    fitted(tmp_path, {"x": [5, 900] * 10, "y": list("ab") * 10})
    assert predicted(tmp_path, {"id": [1, 2], "x": ["7", "1,428"]}) == ["a", "b"]


@pytest.mark.parametrize("minutes", ["00", "45"])
def test_the_advice_on_times_of_day_works(minutes, tmp_path):
    columns = {
        "at": [f"{hour:02}.{minutes}.00" for hour in range(24)] * 5,
        "day": ["13.01.24", "10.11.23"] * 60,
        "y": (["day"] * 18 + ["night"] * 6) * 5,
    }
    message = refused("fit", save(tmp_path, columns), *FIT)
    words = shlex.split(message.replace(".\n", ""))
    for flag in ("--date-format", "--categorical"):
        account = fitted(tmp_path, columns, flag, words[words.index(flag) + 1])["columns"]
        assert account[1]["kind"] == "date"
        assert predicted(tmp_path, columns) == columns["y"]


def test_export_says_which_spellings_it_cannot_read(tmp_path, recwarn):
    fitted(tmp_path, {"x": [1, -999] * 10, "y": list("ab") * 10}, "--na", "-999")
    said = ok("export", tmp_path / "m", "--to", "c").err
    assert said.startswith("Warning: In training, 'x' had -999 for a gap")
    assert not ok("export", tmp_path / "m", "--to", "python").err and not recwarn


def test_lost_columns_and_new_levels_are_said_once(tmp_path, recwarn):
    columns = {"name": [f"n{i}" for i in range(60)], "x": ["p", "q"] * 30, "y": list("ab") * 30}
    said = ok("fit", save(tmp_path, columns), "--target", "y", "-o", tmp_path / "m").err
    assert said.count("Warning: nearly all the categories of 'name'") == 1
    said = ok("predict", tmp_path / "m", save(tmp_path, {"x": ["new"] * 9})).err
    assert said.count("Warning: in column 'x'") == 1
    assert not recwarn


@pytest.mark.parametrize("option", ["--weight", "--exposure", "--numeric"])
def test_points_are_in_doubt_in_a_column_that_must_hold_numbers_too(tmp_path, option):
    path = save(tmp_path, "x;holders;y\n" + "1;197;38\n2;1.680;156\n3;90;17\n" * 4)
    fit = "fit", path, "--target", "y", "--task", "regression", option, "holders", "--folds", 0
    assert "'1.680' in row 3, in a file with semicolons" in refused(*fit)
    assert ok(*fit, "--decimal", ",").out
