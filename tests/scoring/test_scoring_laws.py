"""A row's result depends on neither its batch nor its container, nor on what classes are called."""

import itertools
from collections import namedtuple
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cart_core import CARTClassifier, CARTRegressor, ForestClassifier, ForestRegressor
from cart_core.export import to_python

#: Each kind of column, from a whole number that rises with the signal.
KINDS = {
    "real": lambda k: k / 7,
    "whole": lambda k: k,
    "large": lambda k: 2**40 + k,
    "flag": lambda k: k > 10,
    "text": lambda k: f"é{k // 3}",
    "code": lambda k: k // 4,
    "price": lambda k: Decimal(k).scaleb(-2),
    "day": lambda k: date(1969, 12, 20) + timedelta(k),
    "time": lambda k: datetime(2027, 1, 1) + timedelta(microseconds=k),
    "zoned": lambda k: datetime(2027, 1, 1, tzinfo=UTC) + timedelta(hours=k),
    "span": lambda k: timedelta(seconds=k - 10),
}
Row = namedtuple("Row", list(KINDS)[::-1])


def table(rng, n_rows, spread):
    """Columns with gaps, and the signal. A wider spread brings new levels."""
    noise = rng.normal(size=(len(KINDS), n_rows))
    signal = noise.sum(axis=0) / 3
    numbers = np.rint(10 + spread * (noise + signal)).astype(int).tolist()
    columns = {
        name: [None if rng.random() < 0.15 else make(k) for k in column]
        for (name, make), column in zip(KINDS.items(), numbers, strict=True)
    }
    return columns, signal


def tuples(columns):
    return list(zip(*columns.values(), strict=True))


def dicts(columns):
    return [dict(zip(columns, row, strict=True)) for row in tuples(columns)]


def backwards(columns):
    return dict(reversed(columns.items()))


def chunked(columns):
    parts = [pa.table(columns)[start:][:40] for start in range(0, len(columns["text"]), 40)]
    position = list(columns).index("text")
    return pa.concat_tables(
        part.set_column(position, "text", part["text"].cast("string").dictionary_encode())
        for part in parts
    )


#: Lists of rows, each of which `predict_one` takes too.
ROWS = {
    "dicts": lambda c: dicts(backwards(c)),
    "lists": lambda c: list(map(list, tuples(c))),
    "tuples": tuples,
    "named tuples": lambda c: [Row(**row) for row in dicts(c)],
    "arrays": lambda c: list(np.array(tuples(c), object)),
    "pandas rows": lambda c: [row for _, row in pd.DataFrame(backwards(c)).iterrows()],
    "pandas tuples": lambda c: list(pd.DataFrame(backwards(c)).itertuples()),
    "pandas dicts": lambda c: pd.DataFrame(c).convert_dtypes().to_dict("records"),
    "polars dicts": lambda c: pl.DataFrame(c).to_dicts(),
    "records": lambda c: list(pd.DataFrame(backwards(c)).to_records(index=False)),
}
TABLES = {
    **ROWS,
    "columns": backwards,
    "array": lambda c: np.array(tuples(c), object),
    "structured": lambda c: pd.DataFrame(backwards(c)).to_records(index=False),
    "pandas": lambda c: pd.DataFrame(backwards(c)),
    "pandas nullable": lambda c: pd.DataFrame(c).convert_dtypes(),
    "pandas categories": lambda c: pd.DataFrame(c).astype("category"),
    "pandas arrow": lambda c: pa.table(c).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda c: pl.DataFrame(backwards(c)),
    "polars categories": lambda c: pl.DataFrame(c).cast({pl.String: pl.Categorical}),
    "arrow": lambda c: pa.table(backwards(c)),
    "arrow chunks": chunked,
}
MODELS = {
    "tree": lambda: CARTClassifier(cp=None),
    "regression tree": lambda: CARTRegressor(cp=None),
    "forest": lambda: ForestClassifier(n_estimators=5),
    "regression forest": lambda: ForestRegressor(n_estimators=5),
}


@cache
def problem(kind):
    """A model, new rows, and each row's results from the export, which shares no code with it."""
    rng = np.random.default_rng(list(MODELS).index(kind))
    X, signal = table(rng, 500, 3)
    y = signal if "regression" in kind else np.digitize(signal, [-0.5, 0.5])
    model = MODELS[kind]().set_params(categorical_features=["code"]).fit(X, y)
    columns, _ = table(rng, 150, 4)
    module = {}
    exec(to_python(model), module)
    methods = ["predict"] if "regression" in kind else ["predict", "predict_proba"]
    results = {name: np.array(list(map(module[name], dicts(columns)))) for name in methods}
    return model, columns, results


@pytest.mark.filterwarnings("ignore::UserWarning")  # a small batch may be mostly new levels
@pytest.mark.parametrize("container", TABLES)
@pytest.mark.parametrize("kind", MODELS)
def test_a_result_depends_on_neither_batch_nor_container(kind, container):
    model, columns, results = problem(kind)
    rng = np.random.default_rng(list(TABLES).index(container))
    # Readers and walkers change their method at 4, 8 and 64 rows, and gaps change a column's type.
    for size in (1, 1, 2, 5, 9, 70, 150):
        chosen = rng.permutation(150)[:size]
        X = TABLES[container]({name: [c[i] for i in chosen] for name, c in columns.items()})
        for method, expected in results.items():
            assert_array_equal(getattr(model, method)(X), expected[chosen])
            if container in ROWS and size < 150:
                one = getattr(model, f"{method}_one")
                assert_array_equal(list(map(one, X)), expected[chosen])


def outcome(score, X):
    try:
        return np.asarray(score(X)).tolist()
    except ValueError:
        return None


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", MODELS)
def test_a_batch_fails_only_if_one_of_its_rows_fails_alone(kind):
    X, signal = table(np.random.default_rng(0), 300, 3)
    model = MODELS[kind]().set_params(max_depth=1).fit(X, (signal > 0).astype(int))
    rng = np.random.default_rng(1)
    rows = [
        {name if rng.random() < 0.9 else name.title(): value for name, value in row.items()}
        for row in dicts(X)
    ]
    alone = [outcome(model.predict_one, row) for row in rows]
    assert 10 < alone.count(None) < 200
    for size in (1, 2, 3):
        for start in range(0, 100, size):
            expected = alone[start:][:size]
            found = outcome(model.predict, rows[start:][:size])
            assert found == (None if None in expected else expected)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
@pytest.mark.parametrize("kind", [CARTClassifier, ForestClassifier])
def test_a_chain_of_near_ties_has_one_answer(kind, order):
    # The middle weight ties with both of the others, which do not tie with each other.
    weights = 1 + 1.2e-11 * np.array(order)
    settings = {"n_estimators": 2, "bootstrap": False} if kind is ForestClassifier else {"cp": None}
    model = kind(**settings).fit([[0]] * 3, [0, 1, 2], sample_weight=weights)
    module = {}
    exec(to_python(model), module)
    expected = next(label for label in range(3) if order[label] > 0)
    assert model.predict([[0]])[0] == model.predict_one([0]) == module["predict"]([0]) == expected


#: Folds that do not depend on the classes.
FOLDS = [(np.arange(400) % 5 != i, np.arange(400) % 5 == i) for i in range(5)]
RENAMED = {
    "pruned": lambda names: CARTClassifier(cv=FOLDS),
    "grown": lambda names: CARTClassifier(cp=None),
    "entropy": lambda names: CARTClassifier(cv=FOLDS, criterion="entropy"),
    "rpart": lambda names: CARTClassifier.rpart(),
    "balanced": lambda names: CARTClassifier(cv=FOLDS, class_weight="balanced"),
    "priors": lambda names: CARTClassifier(cv=FOLDS, priors=dict.fromkeys(names, 1 / len(names))),
    "losses": lambda names: CARTClassifier(
        cv=FOLDS,
        loss_matrix={
            a: {b: (a != b) * (1 + i**0.5 + j / 7) for j, b in enumerate(names)}
            for i, a in enumerate(names)
        },
    ),
    "forest": lambda names: ForestClassifier(n_estimators=5),
    "balanced forest": lambda names: ForestClassifier(n_estimators=5, class_weight="balanced"),
}


def assert_renaming_changes_nothing(make, n_classes, without=()):
    rng = np.random.default_rng(n_classes)
    (X, signal), (new, _) = table(rng, 400, 3), table(rng, 200, 3)
    X = {name: column for name, column in X.items() if name not in without}
    codes = np.digitize(signal, np.quantile(signal, np.linspace(0, 1, n_classes + 1)[1:-1] ** 1.5))
    weights = rng.uniform(1, 2, len(codes))  # so that few splits tie

    def results(order):
        names = np.array([f"class {i}" for i in order])
        model = make(names.tolist()).fit(X, names[codes], weights)
        chosen = np.argsort(order)[model.classes_.searchsorted(model.predict(new))]
        return model.predict_proba(new)[:, order], chosen

    shares, chosen = results(np.arange(n_classes))
    ranked = np.sort(shares, axis=1)
    is_clear = ranked[:, -1] - ranked[:, -2] > 1e-9
    assert len(np.unique(chosen[is_clear])) > 1
    for order in (np.arange(n_classes)[::-1], rng.permutation(n_classes)):
        other_shares, other_chosen = results(order)
        assert_allclose(other_shares, shares, rtol=0, atol=1e-12)
        assert_array_equal(other_chosen[is_clear], chosen[is_clear])


@pytest.mark.parametrize(("n_classes", "without"), [(2, ["text"]), (3, []), (6, [])])
@pytest.mark.parametrize("kind", RENAMED)
def test_renaming_the_classes_changes_nothing_but_ties(kind, n_classes, without):
    assert_renaming_changes_nothing(RENAMED[kind], n_classes, without)


def test_renaming_the_classes_leaves_the_folds_alone():
    assert_renaming_changes_nothing(lambda names: CARTClassifier(), 3)


@pytest.mark.parametrize("kind", ["grown", "forest"])
def test_renaming_two_classes_leaves_the_subsets_of_levels_alone(kind):
    assert_renaming_changes_nothing(RENAMED[kind], 2)
