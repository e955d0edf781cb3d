"""A file as people save it gives the clean file's result, or a message with the cause and flag."""

import csv
import gzip
import json
import unicodedata

import pytest
from cli_runs import as_csv, block_size, customers, long_file, ok, refused, save  # noqa: F401

import cart_core

pa = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")

TABLE = customers()
CLEAN = as_csv(TABLE)
HEAD, BODY = CLEAN.split("\n", 1)
FIT = ("--target", "churned", "--drop", "id", "--cp", "none", "--folds", "0", "--json")


def respelled(name, spell, **layout):
    column = [None if value is None else spell(value) for value in TABLE[name]]
    return as_csv({**TABLE, name: column}, **layout)


def with_cell(name, row, text):
    """`row` counts as a spreadsheet does."""
    column = list(TABLE[name])
    column[row - 2] = text
    return as_csv({**TABLE, name: column})


def as_parquet(columns):
    sink = pa.BufferOutputStream()
    parquet.write_table(pa.table(columns), sink, row_group_size=50)
    return sink.getvalue().to_pybytes()


def european(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


SAME = {
    "parquet": as_parquet(TABLE),
    "parquet of text": as_parquet({k: [v and str(v) for v in c] for k, c in TABLE.items()
                                   if k != "member"} | {"member": TABLE["member"]}),
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    **{f"separator {s!r}": as_csv(TABLE, delimiter=s) for s in ";\t| "},
    "quotes": as_csv(TABLE, quoting=csv.QUOTE_ALL),
    "padding": CLEAN.replace(",", " , "),
    "padded quotes": as_csv(TABLE, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "empty rows": f"\n{HEAD}\n\n   \n{BODY},,,,,,,\n\n",
    "title": "churned,,,,,,,\n,,,,,,,\n" + CLEAN,
    "notes above": "sep=,\n# Exported: today, by me\n" + CLEAN,
    "index column": as_csv({"": list(range(120)), **TABLE}),
    "split accents": unicodedata.normalize("NFD", CLEAN),
    "thousands": respelled("balance", "{:,}".format),
    "spreadsheet error": with_cell("balance", 7, "#DIV/0!"),
    "exponents": respelled("balance", "{:.6E}".format),
    "minus sign": respelled("balance", lambda b: str(b).replace("-", "\u2212")),
    "boolean case": respelled("member", lambda m: str(m).upper()),
    "slip of typing": with_cell("city", 2, TABLE["city"][0].upper() + "."),
    **{f"gap {g}": with_cell("balance", 7, g) for g in ("NA", " n/a", "NULL", "#N/A", "?", "-")},
}  # fmt: skip

#: The file, what the message must name, and the flags that then give the clean result.
NEED_A_FLAG = {
    "cp1252": (CLEAN.encode("cp1252"), "not UTF-8", "--encoding cp1252"),
    "utf-16": (CLEAN.encode("utf-16"), "not UTF-8", "--encoding utf-16"),
    "decimal comma": (respelled("balance", european, delimiter=";"), "'balance'", "--decimal ,"),
    "thousands": (
        respelled("balance", "{:_}".format, delimiter="\t").replace("_", "'"),
        "'balance'",
        "--decimal .",
    ),
    "stray word": (with_cell("balance", 7, "unknown"), "'unknown' in row 7", "--na unknown"),
    "units": (f"{HEAD}\n,,years,$,,,,\n{BODY}", "Row 2 looks like units", "--first-row 3"),
    "totals": (CLEAN + "Total,,5000,9,,,,\n", "122, looks like totals", "--footer-rows 1"),
    "bare sums": (CLEAN + f",,{sum(TABLE['age'])},,,,,\n", "totals", "--footer-rows 1"),
    "notes below": (CLEAN + "\nSource: us\nMay, 2024\n", "Row 123 has 1 field", "--footer-rows 2"),
    "odd separator": (as_csv(TABLE, delimiter="^"), "no column", "--sep ^"),
    "odd dates": (respelled("joined", "{:%Y-%d-%m}".format), "'joined'", "--date-format %Y-%d-%m"),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """The model's file, its rules and its predictions."""
    folder = tmp_path_factory.mktemp("clean")
    model, data = folder / "model.cart", save(folder, CLEAN)
    rules = json.loads(ok("fit", data, *FIT, "-o", model).out)["rules"]
    return model, rules, ok("predict", model, data, "--keep", "id").out


def assert_clean(clean, data, *flags):
    model, rules, predictions = clean
    assert json.loads(ok("fit", data, *FIT, *flags).out)["rules"] == rules
    assert ok("predict", model, data, "--keep", "id", *flags).out == predictions


def test_the_clean_file_gives_the_librarys_tree_which_uses_every_column(clean):
    X = {name: TABLE[name] for name in TABLE if name not in ("id", "churned")}
    expected = cart_core.CARTClassifier(cp=None).fit(X, {"churned": TABLE["churned"]})
    assert str(cart_core.load(clean[0]).rules()) == str(expected.rules())
    assert expected.feature_importances_.all()


@pytest.mark.parametrize("form", SAME)
def test_another_form_gives_the_clean_result(form, clean, tmp_path):
    assert_clean(clean, save(tmp_path, SAME[form]))


@pytest.mark.parametrize("form", NEED_A_FLAG)
def test_a_doubtful_form_names_the_flag_that_reads_it(form, clean, tmp_path):
    content, cause, flags = NEED_A_FLAG[form]
    data = save(tmp_path, content)
    for message in refused("fit", data, *FIT), refused("predict", clean[0], data):
        assert cause in message and flags.split()[0] in message
    assert_clean(clean, data, *flags.split())


def test_a_compressed_file_is_read(clean, tmp_path):
    assert_clean(clean, save(tmp_path, gzip.compress(CLEAN.encode()), "São (2).CSV.GZ"))


def test_columns_are_found_in_any_case_and_order(clean, tmp_path):
    data = save(tmp_path, {f" {name.upper()}": TABLE[name] for name in reversed(TABLE)})
    assert ok("predict", clean[0], data, "--keep", "id").out == clean[2]
    assert json.loads(ok("fit", data, *FIT).out)["target"] == "CHURNED"


@pytest.mark.parametrize(
    ("spelling", "flags"),
    [
        *(
            (respelled("joined", f"{{:{layout}}}".format), ())
            for layout in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%Y/%m/%d %H:%M")
        ),
        (respelled("balance", european), ("--decimal", ",")),
        (respelled("balance", "${}".format), ("--numeric", "balance")),
        (with_cell("balance", 7, "-999.0"), ("--na", "-999")),
    ],
    ids=range(8),
)
def test_the_model_remembers_spellings_through_load_prune_and_save(
    spelling, flags, clean, tmp_path
):
    data, model = save(tmp_path, spelling), tmp_path / "model.cart"
    assert json.loads(ok("fit", data, *FIT, *flags, "-o", model).out)["rules"] == clean[1]
    assert ok("predict", model, data, "--keep", "id").out == clean[2]
    cart_core.load(model).prune(max_leaves=6).save(model)
    cart_core.load(clean[0]).prune(max_leaves=6).save(tmp_path / "clean.cart")
    expected = ok("predict", tmp_path / "clean.cart", save(tmp_path, CLEAN, "clean.csv"))
    assert ok("predict", model, data).out == expected.out


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empty"),
        (HEAD, "no rows"),
        (b"PK\x03\x04rest", "Save the table as CSV"),
        (BODY.replace("no\n", "0\n").replace("yes\n", "1\n"), "--header-row 0"),
        (CLEAN.replace("age", "city", 1), "Columns 3 and 5 are both called 'city'"),
        (CLEAN.replace("\n0010,", "\n\n \n0010,x,"), "Row 14 has 9 fields"),
        (with_cell("age", 12, "x").replace("\n0003", "\n\n \n0003"), "'x' in row 14"),
        (with_cell("churned", 120, "@").replace("@", '"no'), "quote in row 120"),
        (with_cell("joined", 9, "2024-02-30"), "'2024-02-30' in row 9"),
        (with_cell("joined", 9, "2024-02-03T10:00Z"), "with and without an offset"),
        (respelled("joined", lambda d: f"{d.day % 12 + 1}/{d.month}/2024"), "which is the day"),
        (respelled("joined", lambda d: f"{d.day} janv. 2024"), "--date-format"),
        (respelled("joined", lambda d: f"{d.day} марта 2024"), "--date-format"),
        (respelled("balance", "{} kg".format), "--numeric balance"),
        (respelled("balance", "{} кг".format), "--numeric balance"),
        (respelled("balance", lambda b: f"({-b})" if b < 0 else b), "negative"),
        (respelled("balance", lambda b: european(round(b)), delimiter=";"), "--decimal ,"),
    ],
    ids=range(17),
)
def test_fit_says_what_is_wrong_and_where(content, words, tmp_path):
    assert words in refused("fit", save(tmp_path, content), *FIT)


@long_file
def test_rows_are_numbered_and_footers_found_across_blocks(clean, tmp_path):
    n_copies = 250  # well over the megabyte that Arrow reads at once
    long = f"{HEAD}\n \n{BODY * n_copies}"
    done = ok("predict", clean[0], save(tmp_path, long + "the end"), "--footer-rows", "1")
    assert done.rows == ok("predict", clean[0], save(tmp_path, CLEAN)).rows * n_copies
    last_row = 2 + 120 * n_copies + 1
    for tail, words in (
        (b"1,2024-01-01,old,1,Oslo,7,true,no\n", f"'old' in row {last_row}"),
        (b"1,2024-01-01,1,1,S\xe3o,7,true,no\n", f"row {last_row}"),
        (b"\xa9 2024\n", "--encoding"),
        (b"1,2\n", f"Row {last_row} has 2 fields"),
    ):
        assert words in refused("predict", clean[0], save(tmp_path, long.encode() + tail))


def test_na_adds_to_what_the_model_takes_as_missing(clean, tmp_path):
    def predicted(gaps, *flags):
        data = save(tmp_path, {**TABLE, "city": gaps * 60})
        return ok("predict", clean[0], data, *flags)

    assert predicted(["NA", "lost"], "--na", "lost").out == predicted(["", ""]).out
    assert predicted(["lost", "lost"]).out != predicted(["", ""]).out
    assert "'city', which every row leaves empty" in predicted(["", ""]).err


@long_file
def test_quotes_that_may_have_swallowed_rows_get_a_warning(clean, tmp_path):
    data = save(tmp_path, CLEAN.replace("\n0010", '\n"0010').replace("\n0020", '\n"0020'))
    assert "row 12 may hold further rows" in ok("predict", clean[0], data).err
    assert len(ok("predict", clean[0], data, "--no-quotes").rows) == 120
