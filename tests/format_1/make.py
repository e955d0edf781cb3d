"""Writes the sample files of format 1, each with rows and the scores that they got.

The samples stand for files that users already have, so this never replaces one. To cover something
new, add a sample and run ``python tests/format_1/make.py``.
"""

import json
import pickle
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from cart_core import CARTClassifier, CARTRegressor, ForestClassifier, ForestRegressor

FOLDER = Path(__file__).parent
N_ROWS, N_PROBES = 400, 60
PARIS = ZoneInfo("Europe/Paris")
SIZES = ["small", "medium", "large", "huge"]

#: The values of each column, and a level that training never sees.
COLUMNS = {
    "number": ([-np.inf, -2.5, 0.0, 1e-9, 0.1, 23.3, 23.4, 1e300], 23.35),
    "flag": ([False, True], None),
    "size": (SIZES, "new"),
    "text": (["", "a", "it's", "two\nlines", "中文", "\U0001f333"], "new"),
    "day": ([date(1969, 12, 30) + timedelta(i) for i in range(5)], None),
    "moment": ([datetime(2024, 2, 29, 1, 2, 3, 4 * i) for i in range(5)], None),
    "zoned": ([datetime(2024, 10, 27, 2 * i + 1, tzinfo=PARIS) for i in range(5)], None),
    "wait": ([timedelta(-1, 9000 * i, i) for i in range(5)], None),
    "code": ([-1, 2.5, 7, 2**40], 99),
    "vote": ([False, True], None),
    "holiday": ([date(2024, 1, 1), date(2024, 5, 1), date(2024, 12, 25)], date(2000, 1, 1)),
    "shift": ([datetime(2024, 1, 1, hour) for hour in (6, 14, 22)], datetime(2000, 1, 1, 1)),
    "call": ([datetime(2024, 1, 1, hour, tzinfo=PARIS) for hour in (6, 14, 22)], None),
    "term": ([timedelta(days) for days in (7, 30, 365)], timedelta(1)),
}
CATEGORICAL = ["size", "text", "code", "vote", "holiday", "shift", "call", "term"]


def mixed_columns(rng, n_rows, gaps, new=0.0):
    """Columns that all follow one hidden value, so that each can stand in for another."""
    hidden, columns = rng.random(n_rows), {}
    for name, (values, unseen) in COLUMNS.items():
        picks = np.clip(hidden + rng.normal(0, 0.25, n_rows), 0, 0.999) * len(values)
        order = values[::-1] if name in ("day", "wait") else values
        columns[name] = [
            None if luck < gaps else unseen if luck > 1 - new else order[int(pick)]
            for pick, luck in zip(picks, rng.random(n_rows), strict=True)
        ]
    return columns, hidden


def samples():
    """Each sample's name, its fitted estimator, and the rows to score."""
    rng = np.random.default_rng(1)
    columns, hidden = mixed_columns(rng, N_ROWS, gaps=0.05)
    columns["text"][:8] = [f"rare {i}" for i in range(8)]
    columns["size"] = pd.Categorical(columns["size"], SIZES, ordered=True)
    lacks_number = np.array([value is None for value in columns["number"]])
    signal = np.where(lacks_number, 2.0, hidden)
    probes, _ = mixed_columns(rng, N_PROBES, gaps=0.3, new=0.1)
    rows = [dict(zip(probes, row, strict=True)) for row in zip(*probes.values(), strict=True)]
    mixed = {"categorical_features": CATEGORICAL, "max_depth": 5, "cp": None}

    grades = np.array(["low", "mid", "高"])[np.digitize(signal, [0.35, 0.7])]
    yield "classes", CARTClassifier(**mixed).fit(columns, grades), rows
    weights = rng.random(N_ROWS) + 0.1
    yield "values", CARTRegressor(**mixed).fit(columns, signal, weights), rows

    bagged = {"categorical_features": CATEGORICAL, "max_depth": 3, "max_surrogates": 2}
    forest = ForestClassifier(4, oob_score=True, oob_importance=True, **bagged)
    yield "forest_classes", forest.fit(columns, grades), rows[:20]

    X = np.round(hidden[:, None] + rng.normal(0, 0.2, (N_ROWS, 3)), 2)
    rows = np.where(rng.random((20, 3)) < 0.3, None, X[:20]).tolist()
    costs = CARTClassifier(loss_matrix=[[0, 1], [4, 0]], priors=[0.7, 0.3], cv=KFold(3), cp=0.01)
    yield "costs", costs.fit(X, hidden > 0.5), rows
    yield "root", CARTRegressor().fit(X, np.full(N_ROWS, 0.1)), rows[:2]
    small = {"max_depth": 2, "cp": 0.0}
    thirds = np.digitize(hidden, [0.35, 0.7])
    both = np.column_stack([hidden, -1e9 * X[:, 0]])
    yield "two_values", CARTRegressor(**small).fit(X, both), rows
    yield "two_forest_values", ForestRegressor(3, max_depth=2).fit(X, both, weights), rows
    both = np.column_stack([thirds, X[:, 0] > 0.5])
    yield "two_classes", CARTClassifier(**small).fit(X, both), rows
    yield "medians", CARTRegressor(criterion="absolute_error", **small).fit(X, hidden), rows
    yield "counts", CARTRegressor(criterion="poisson", **small).fit(X, thirds), rows
    for name, classes in {
        "float": np.array([-1, 0, 2], "f4"),
        "bytes": np.array([b"a", b"b", b"\xff"]),
        "date": np.array(["1969-12-31", "2024-02-29", "2262-01-01"], "M8[D]"),
        "object": np.array([Decimal(1), Decimal("2.00"), Decimal(30)], object),
    }.items():
        yield f"{name}_classes", CARTClassifier(**small).fit(X, classes[thirds]), rows[:8]


def tagged(value):
    if isinstance(value, timedelta):
        return {"timedelta": value // timedelta(microseconds=1)}
    return {type(value).__name__: value.isoformat()}


def untagged(form):
    match form:
        case {"timedelta": microseconds}:
            return timedelta(microseconds=microseconds)
        case {"datetime": text}:
            return datetime.fromisoformat(text)
        case {"date": text}:
            return date.fromisoformat(text)
    return form


def recorded(path):
    return json.loads(path.with_suffix(".json").read_text(), object_hook=untagged)


def scores(estimator, rows):
    """All that must stay the same, as JSON holds it."""
    predictions = estimator.predict(rows)
    found = {
        "leaves": estimator.apply(rows).tolist(),
        "dtype": predictions.dtype.str[1:],
        "predictions": [repr(value) for value in predictions.tolist()],
    }
    if hasattr(estimator, "cp_table_"):
        found["cp_table"] = {name: column.tolist() for name, column in estimator.cp_table_.items()}
        found["pruned_leaves"] = estimator.prune(cp=0.05).apply(rows).tolist()
    for name in ("oob_score_", "oob_importances_", "oob_decision_function_"):
        if hasattr(estimator, name):  # as text, since NaN equals nothing
            found[name] = repr(np.ravel(getattr(estimator, name))[:60].tolist())
    if hasattr(estimator, "predict_proba"):
        blocks = estimator.predict_proba(rows)
        found["probabilities"] = [block.tolist() for block in blocks]
    return found


def main():
    for name, estimator, rows in samples():
        path = FOLDER / f"{name}.cart"
        if path.exists():
            continue
        estimator.save(path)
        record = {"rows": rows, "scores": scores(estimator, rows)}
        path.with_suffix(".json").write_text(json.dumps(record, default=tagged) + "\n")
        if name.startswith("two_"):
            path.with_suffix(".pickle").write_bytes(pickle.dumps(estimator, protocol=4))


if __name__ == "__main__":
    main()
