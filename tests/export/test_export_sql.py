"""The SQL export, run in real engines."""

import dataclasses
import math
import re
from datetime import UTC, datetime, timedelta

import export_cases
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sql_engines
from cli_runs import ok, save
from export_cases import GROWN, HOSTILE, Case, case

from cart_core import (
    CARTClassifier,
    CARTRegressor,
    ForestClassifier,
    ForestRegressor,
    NotFittedError,
    load,
)
from cart_core.export import to_sql
from cart_core.export._sql.dialects import DIALECTS

OUTSIDE = (sql_engines.DuckDB, sql_engines.PostgreSQL, sql_engines.MySQL, sql_engines.Spark)
ENGINES = [sql_engines.SQLite, *(pytest.param(e, marks=pytest.mark.engine) for e in OUTSIDE)]
#: The dialects that CI does not run, by their names in sqlglot.
UNRUN = {"mysql": "mysql", "sqlserver": "tsql", "bigquery": "bigquery"}


@pytest.fixture(scope="module", params=ENGINES, ids=lambda engine: engine.dialect)
def engine(request, tmp_path_factory):
    started = request.param(tmp_path_factory.mktemp("engine"))
    yield started
    started.close()


def check(engine, probe, table="data"):
    if DIALECTS[engine.dialect].infinity is None:
        if "Infinity" in to_sql(probe.estimator, dialect="duckdb"):
            pytest.skip("The model needs an infinity")
        finite = [row for row in probe.rows if {math.inf, -math.inf}.isdisjoint(row.values())]
        probe = Case(probe.estimator, finite, probe.float32)
    engine.load(sql_engines.arrow_table(probe), table)
    query = to_sql(probe.estimator, table, engine.dialect, ["id"], leaf=True)
    rows, leaves = sorted(engine.run(query)[1]), probe.leaves.reshape(len(probe.rows), -1)
    assert [list(row[-leaves.shape[1] :]) for row in rows] == leaves.tolist()
    expected = np.hstack([probe.predictions.astype(object), *probe.probabilities])
    assert [list(row[1 : -leaves.shape[1]]) for row in rows] == expected.tolist()


def by_leaf(values, **parameters):
    """A regression tree with a leaf for each value of its one column."""
    model = CARTRegressor(**GROWN, min_level_size=1, level_penalty=0, **parameters)
    return model.fit({"x": values}, np.arange(len(values), dtype=float))


def probing(model, values):
    return Case(model, [{"x": value} for value in values])


def nesting(query):
    depth = deepest = 0
    for word in re.findall(r"\b(?:CASE|END)\b", query):
        depth += 1 if word == "CASE" else -1
        deepest = max(deepest, depth)
    return deepest


@pytest.mark.parametrize("name", export_cases.NAMES + export_cases.FORESTS)
def test_the_query_gives_the_leaves_predictions_and_probabilities(engine, name):
    check(engine, case(name))


@pytest.mark.parametrize("name", ["regression", "made_even", "time_levels"])
def test_a_tree_split_into_stages_scores_the_same(engine, name, monkeypatch):
    monkeypatch.setattr(DIALECTS[engine.dialect], "max_nesting", 3)
    assert "step3" in to_sql(case(name).estimator, dialect=engine.dialect)
    check(engine, case(name))


def test_a_forest_in_batches_and_stages_reads_a_table_named_like_a_step(engine, monkeypatch):
    monkeypatch.setattr(DIALECTS[engine.dialect], "max_nesting", 3)
    monkeypatch.setattr("cart_core.export._sql.forest._TREES_PER_BATCH", 3)
    check(engine, case("forest_made"), "step1")


def test_more_trees_than_a_sum_may_have_terms(engine):
    model = ForestRegressor(1_050, max_depth=1).fit({"x": [1.0, 2.0, 3.0]}, [0.1, 0.2, 0.7])
    engine.load(pa.table({"x": [1.0, 3.0]}))
    rows = sorted(engine.run(to_sql(model, dialect=engine.dialect, keep="x"))[1])
    assert [row[1] for row in rows] == model.predict({"x": [1.0, 3.0]}).tolist()


def test_a_forest_of_more_classes_than_a_function_takes_arguments(engine):
    x = np.arange(402.0)
    model = ForestClassifier(2, max_depth=2).fit({"x": x}, x.astype(int) // 2)
    check(engine, probing(model, [0.0, 200.0, 401.0]))


def test_a_bushy_tree_past_the_limit_on_nesting(engine):
    values = np.arange(2_048.0).tolist()
    check(engine, probing(by_leaf(values), [*values, None]))


def test_plain_decimals_are_read_exactly(engine):
    rng = np.random.default_rng(0)
    cuts = np.unique([round(x, k) for k in range(16) for x in rng.uniform(-99, 99, 12).tolist()])
    x = np.unique([cuts, np.nextafter(cuts, -np.inf)]).tolist()
    y = rng.normal(size=len(x)) * 10.0 ** rng.integers(-4, 15, len(x))
    model = CARTRegressor(**GROWN).fit({"x": x}, x)
    tree = dataclasses.replace(model.model_.tree, values=np.resize(y, (len(model.nodes_), 1)))
    model.model_ = dataclasses.replace(model.model_, tree=tree)
    check(engine, probing(model, x))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_numbers_are_plain_where_the_engine_allows(dialect):
    query = to_sql(CARTRegressor(**GROWN).fit({"x": [0.25, 0.35]}, [0.1, 1 / 3]), dialect=dialect)
    assert bool(re.search(r"(<|>=) 0\.3\b", query)) == (dialect != "sqlserver")
    has_plain_values = bool(re.search(r"THEN 0\.1\s+ELSE 0\.3{16}\s", query))
    assert has_plain_values == (dialect in ("sqlite", "postgresql", "mysql", "bigquery"))


def test_cuts_and_values_of_any_size_are_read_exactly(engine):
    rng = np.random.default_rng(0)
    wide = rng.normal(size=100) * 10.0 ** rng.integers(-300, 300, 100)
    lows = np.r_[wide, rng.normal(size=50), rng.normal(size=50).round(4)]
    values = np.unique([lows, np.nextafter(lows, np.inf), np.nextafter(lows, -np.inf)]).tolist()
    values += [np.finfo(float).max.item(), math.inf]
    check(engine, probing(by_leaf(values), values))


@pytest.mark.parametrize(
    ("levels", "new"),
    [([2**53, 2**53 + 1, -(2**62)], 2**53 + 2), ([0.1, 2.0, math.inf, -math.inf], 0.3)],
    ids=["wide integers", "floats"],
)
def test_numbers_as_levels(engine, levels, new):
    check(engine, probing(by_leaf(levels, categorical_features=["x"]), [*levels, new, None]))


def test_integer_levels_may_arrive_as_floats(engine):
    check(engine, probing(by_leaf([1, 2, 3], categorical_features=["x"]), [1.0, 3.0, math.nan]))


def test_the_last_microsecond_of_a_year_and_of_a_skipped_hour(engine):
    ends = [datetime(year, 12, 31, 23, 59, 59, 999_999) for year in (1900, 1969, 2026)]
    values = [*ends, datetime(1970, 1, 1), datetime(2027, 1, 1)]
    values += [datetime(2027, 3, 14, 2, 59, 59, 999_999), datetime(2027, 3, 14, 3)]
    check(engine, probing(by_leaf(values), values))


def test_levels_are_exact_in_a_column_that_ignores_case(engine):
    levels = ["a", "A", "b", "B"]
    model = by_leaf(levels)
    engine.load(pa.table({"x": levels}))
    for statement in engine.make_blind:
        engine.run(statement)
    assert len(engine.run("SELECT x FROM blind WHERE x = 'a'")[1]) == 2
    rows = engine.run(to_sql(model, "blind", engine.dialect, "x"))[1]
    assert dict(rows) == dict(zip(levels, range(4), strict=True))


@pytest.mark.parametrize("few", [0, 32], ids=["many levels", "few levels"])
def test_labels_match_exactly_and_else_without_their_spaces(engine, few, monkeypatch):
    monkeypatch.setattr(DIALECTS[engine.dialect], "few_levels", few)
    levels = ["a", "a ", " b", "b  ", " c ", "", "d\t", "e"]
    probes = [*levels, " a", "a  ", "b", "c", " c", "  ", "d", " d\t", "e ", "\te", "e\xa0", None]
    check(engine, probing(by_leaf(levels), probes))
    ranks = pd.Categorical(levels, levels, ordered=True)
    check(engine, probing(by_leaf(pd.Series(ranks)), probes))


def scores_as_predict(engine, model, table):
    """Against what the driver returns."""
    values = [x for (x,) in engine.run(f"SELECT x FROM {table}")[1]]
    rows = engine.run(to_sql(model, table, engine.dialect, "x"))[1]
    assert dict(rows) == dict(zip(values, model.predict({"x": values}).tolist(), strict=True))
    return dict(rows)


def typed_table(engine, name, column_type, constants):
    """A table with the one column x, and what the driver returns from it."""
    form = {"mysql": "TEMPORARY TABLE {} (x {})", "spark": "TABLE {} (x {}) USING parquet"}
    engine.run("CREATE " + form.get(engine.dialect, "TABLE {} (x {})").format(name, column_type))
    engine.run(f"INSERT INTO {name} VALUES ({'), ('.join(constants)})")
    return [x for (x,) in engine.run(f"SELECT x FROM {name}")[1]]


def test_a_column_of_fixed_width(engine):
    returned = typed_table(engine, "padded", "char(4)", ["'a'", "' a'", "'bb'", "'cccc'", "NULL"])
    assert len(set(scores_as_predict(engine, by_leaf(returned), "padded").values())) == 5
    assert len(set(scores_as_predict(engine, by_leaf(["bb", "a", "cccc"]), "padded").values())) == 3


def test_durations_in_a_column_of_times(engine):
    if engine.dialect == "spark":
        pytest.skip("Spark's TIME is no duration")
    clock = ["00:00:00", "00:00:59.999999", "00:01:00", "01:02:03.5", "23:59:59"]
    if engine.dialect in ("mysql", "sqlite"):
        clock += ["-00:00:00.5", "-00:01:00", "-100:30:00.25", "838:59:59"]
    column_type = "TIME" if engine.dialect == "duckdb" else "TIME(6)"
    typed_table(engine, "clock", column_type, [f"'{time}'" for time in clock])
    exact = [pd.Timedelta(time).to_pytimedelta() for time in clock]
    check_exactly(engine, "clock", exact)


def check_exactly(engine, table, values):
    """Each of the table's times is told from those a microsecond away."""
    step = timedelta(microseconds=1)
    model = by_leaf(sorted({value + i * step for value in values for i in (-1, 0, 1)}))
    rows = engine.run(to_sql(model, table, engine.dialect))[1]
    assert sorted(value for (value,) in rows) == sorted(model.predict({"x": values}))


@pytest.mark.parametrize("zone", ["+00:00", "-03:30"])
def test_zoned_instants_on_both_sides_of_1970(engine, zone):
    values = [datetime(year, 7, 1, 1, 2, 3, 4, UTC) for year in (1890, 1960, 1970, 2027, 2100)]
    values += [datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=s) for s in (-0.5, 0, 0.5)]
    if engine.dialect != "mysql":
        engine.load(pa.table({"x": values}))
        return check_exactly(engine, "data", values)
    # A TIMESTAMP cannot hold them, and a DATETIME is in the session's zone.
    engine.run(f"SET time_zone = '{zone}'")
    try:
        typed_table(
            engine, f"at{zone[1:3]}", "DATETIME(6)", [f"'{v}'" for v in as_local(values, zone)]
        )
        check_exactly(engine, f"at{zone[1:3]}", values)
    finally:
        engine.run(f"SET time_zone = '{sql_engines.SESSION_ZONE}'")


def as_local(instants, zone):
    offset = datetime.strptime(zone, "%z").utcoffset()
    return [(instant + offset).replace(tzinfo=None) for instant in instants]


TEXTS = {
    "decimals": ["29.85", "1889.5", " ", "-0.5", "?", " 1e3 ", None, "#DIV/0!"],
    "thousands": ["1,428", "12", "1,000,000.5", "NA"],
    "booleans": ["true", "FALSE", "", " True"],
    "dates": ["2024-01-31", "1960-02-01", "NA", "2024-02-01"],
    "timestamps": ["2024-01-31T10:00:00", "2024-01-31 10:00:00.5", "", "1960-01-31 09:00:00"],
    "zoned": ["2024-01-31T10:00:00+02:00", "2024-01-31T09:00:00Z", "", "2024-01-31T09:30:00+00:00"],
}


@pytest.mark.parametrize("form", TEXTS)
def test_text_that_holds_values_is_read_as_in_training(engine, form):
    model = by_leaf(TEXTS[form])
    assert model.model_.schema.features[0].kind != "category"
    check(engine, probing(model, TEXTS[form]))


def test_a_file_s_spellings_are_read_in_text_and_typed_values_still_serve(engine, tmp_path):
    cells = ["1.234,5 kg", "2,5 kg", "1.000 kg", "-999 kg", "lost", "7 kg"]
    data = save(tmp_path, {"x": cells, "g": ["a", "lost", "b"] * 2, "y": list("abcdef")})
    spelled = (
        "--decimal",
        ",",
        "--numeric",
        "x",
        "--task",
        "classification",
        "--na",
        "lost",
        "-999",
    )
    grown = ("--cp", "none", "--min-samples-leaf", "1", "--folds", "0")
    ok("fit", data, "--target", "y", *spelled, *grown, "-o", tmp_path / "m")
    model = load(tmp_path / "m")
    for values in cells, [1234.5, 2.5, 1000.0, -999.0, None]:
        check(engine, Case(model, [{"x": x, "g": g} for x in values for g in ("a", " lost", "b")]))


def test_a_spelling_that_the_query_cannot_read_gets_a_warning():
    with pytest.warns(UserWarning, match="'x' had text in the format %d/%m/%Y"):
        to_sql(by_leaf(["31/01/2024", "01/02/2024"]))
    with pytest.warns(UserWarning, match="written as 1,234.5"):
        to_sql(by_leaf(TEXTS["thousands"]), dialect="bigquery")


def test_sqlite_takes_text_that_is_no_number_as_missing():
    engine, model = sql_engines.SQLite(None), by_leaf([0.0, 1.5, 2.0**60, None])
    engine.load(pa.table({"x": ["0", " 1.5 ", "15e-1", str(2**60 + 1), "", " ", "NA", "?"]}))
    assert [value for (value,) in engine.run(to_sql(model))[1]] == [0, 1, 1, 2, 3, 3, 3, 3]
    engine.load(pa.table({"x": ["False", "TRUE", "1", ""]}))
    assert engine.run(to_sql(by_leaf([False, True, None])))[1] == [(0,), (1,), (1,), (2,)]
    engine.close()


def test_the_names_of_the_table_and_of_the_results(engine):
    kept = [name for name in HOSTILE if "${" not in name] + ["node", "k1"]
    table = "it's a \"table`"
    engine.load(pa.table({"x": [1.0], **{name: [name] for name in kept}}), table)
    model = CARTClassifier(**GROWN).fit({"x": [1.0, 2.0]}, ["no", "yes"])
    names, rows = engine.run(to_sql(model, table, engine.dialect, kept))
    assert names == [*kept, "prediction", "probability_no", "probability_yes"]
    assert rows == [(*kept, "no", 1.0, 0.0)]


def test_a_root_alone_needs_no_column(engine):
    engine.load(pa.table({"unrelated": [1, 2]}))
    query = to_sql(case("root").estimator, dialect=engine.dialect, probabilities=False)
    assert engine.run(query) == (["prediction"], [("b",), ("b",)])


def test_a_column_that_the_table_lacks_is_an_error(engine):
    engine.load(pa.table({"unrelated": [1.0]}))
    query = to_sql(case("is_missing").estimator, dialect=engine.dialect)
    with pytest.raises(
        Exception, match=r"no such column|Unknown column|not have a column|not exist|UNRESOLVED"
    ):
        engine.run(query)


@pytest.mark.engine
@pytest.mark.parametrize("dialect", UNRUN)
@pytest.mark.parametrize("name", ["binary", "multioutput_classes", "time_levels", "hostile"])
def test_the_dialects_that_are_not_run_at_least_parse(dialect, name):
    sqlglot = export_cases.need_module("sqlglot")
    model = case(name).estimator
    (parsed,) = sqlglot.parse(to_sql(model, "a.b", dialect, leaf=True), UNRUN[dialect])
    assert parsed.named_selects[-1] == "leaf"
    read = {column.name for column in parsed.find_all(sqlglot.exp.Column) if column.table == "t"}
    assert read and read <= set(model.feature_names_in_)


@pytest.mark.engine
@pytest.mark.parametrize("dialect", UNRUN)
def test_a_forest_parses_in_the_dialects_that_are_not_run(dialect):
    sqlglot = export_cases.need_module("sqlglot")
    query = to_sql(case("forest_two_classes").estimator, dialect=dialect, leaf=True)
    assert sqlglot.parse_one(query, read=UNRUN[dialect]).named_selects[-1] == "leaf_2"


def test_sql_server_never_nests_more_than_ten_cases():
    x = np.arange(8_192.0)
    model = CARTRegressor(**GROWN).fit({"x": x, "twin": x}, x).prune(max_leaves=2_048)
    assert nesting(to_sql(model, dialect="duckdb")) > 10
    assert nesting(to_sql(model, dialect="sqlserver")) <= 10


def test_text_is_escaped_as_the_unrun_dialects_document():
    assert DIALECTS["mysql"].string("é\\") == "_utf8mb4 X'c3a95c'"
    assert DIALECTS["sqlserver"].level("it's\\\n ") == "N'it''s\\' + N'\n |'"
    assert DIALECTS["bigquery"].string("it's\\\n") == r"'it\'s\\\n'"


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_query_grows_in_step_with_the_tree(dialect):
    def size(n):
        levels = [f"level {i:04}" for i in range(n)]
        columns = {"x": np.arange(1_000.0, 1_000 + n), "rank": pd.Categorical(levels, ordered=True)}
        return len(to_sql(CARTClassifier(**GROWN).fit(columns, np.arange(n) % 2), dialect=dialect))

    assert size(800) < 2.2 * size(400)


def test_classes_that_make_the_same_name_are_numbered():
    model = CARTClassifier(**GROWN).fit({"x": [1, 2]}, ["a", "A"])
    assert '"probability_0"' in to_sql(model, dialect="sqlite")
    assert '"probability_A"' in to_sql(model, dialect="postgresql")


def test_a_table_is_named_with_dots_or_in_parts():
    model = case("root").estimator
    assert 'FROM "a"."b" AS' in to_sql(model, "a.b")
    assert "FROM [a.b].[c]]] AS" in to_sql(model, ("a.b", "c]"), "sqlserver")


def _twins():
    return CARTRegressor(**GROWN).fit({"a": [1, 2, 3, 4], "A": [1, 2, 3, 4]}, [0, 0, 1, 1])


def _many_classes():
    return CARTClassifier(cp=None, max_depth=1).fit({"x": np.arange(4_000)}, np.arange(4_000) // 2)


@pytest.mark.parametrize(
    ("make", "arguments", "reason"),
    [
        (_twins, {}, "cannot tell the column 'A'"),
        (lambda: ForestRegressor(2_000).fit([[0]], [0]), {"leaf": True}, "2,000 columns.*fewer"),
        (_many_classes, {}, "2,000 columns"),
        (lambda: by_leaf(["a\0", "b\0"]), {}, "NUL"),
        (lambda: by_leaf([0.0, 1e-310]), {"dialect": "sqlserver"}, "as small as"),
        (lambda: by_leaf(np.arange(24_000.0)), {"dialect": "sqlserver"}, "65,535 names"),
        (lambda: by_leaf(np.arange(20_000.0)), {"dialect": "bigquery"}, "1,000,000 bytes"),
        (lambda: by_leaf([1, 2]), {"dialect": "spark", "keep": "${a}"}, "variable"),
        (lambda: by_leaf([1, 2]), {"keep": ["Prediction"]}, "two columns named"),
        (lambda: by_leaf([1, 2]), {"dialect": "oracle"}, "must be one of"),
        (lambda: by_leaf([1, 2]), {"table": "a..b"}, "table must be"),
    ],
)
def test_what_cannot_be_written_is_refused_with_the_reason(make, arguments, reason):
    with pytest.raises(ValueError, match=reason):
        to_sql(make(), **arguments)


def test_a_forest_too_large_for_spark_is_sent_to_its_module(monkeypatch):
    monkeypatch.setattr(DIALECTS["spark"], "max_query_bytes", 1_000)
    with pytest.raises(ValueError, match=r"1,000 bytes.*shallower.*cart_core\.spark"):
        to_sql(case("forest_values").estimator, dialect="spark")


def test_only_a_fitted_tree_is_exported():
    with pytest.raises(NotFittedError):
        to_sql(CARTClassifier())
    with pytest.raises(TypeError, match="got str"):
        to_sql("model.cart")


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (-0.025, "-0.025"),
        (1.5e-7, "(15 / 100000000.0)"),
        (1e-5, "(1 / 100000.0)"),
        (12345678901234.5, "12345678901234.5"),
        (1e16, "(5000000000000000 * 1.0 * 2)"),
    ],
)
def test_sqlite_gets_a_plain_decimal_or_else_exact_arithmetic(value, text):
    assert DIALECTS["sqlite"].double(value) == text
