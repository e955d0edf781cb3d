"""Writes the sample pickles of release 0.1.0 that no model file stands behind.

Run it with that release installed, as ``python tests/format_1/make_pickles.py``. Like make.py, it
never replaces a sample.
"""

import json
import pickle
import sys
import tempfile
from http import HTTPMethod
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

sys.path.insert(0, str(Path(__file__).parents[1]))

from format_1.make import FOLDER, scores

import cart_core
from cart_core import CARTClassifier, CARTRegressor, ForestClassifier, ForestRegressor

RESULTS = FOLDER / "results"


def table():
    """The training columns, and a hidden value from 0 to 1 that they follow."""
    rng = np.random.RandomState(2)
    hidden = rng.random_sample(240)
    size = np.round(hidden + rng.normal(0, 0.15, len(hidden)), 2)
    size[rng.random_sample(len(hidden)) < 0.1] = np.nan
    picks = np.digitize(hidden + rng.normal(0, 0.2, len(hidden)), [0.3, 0.6])
    return {"size": size, "colour": np.array(["red", "green", "blue"])[picks].tolist()}, hidden


def targets(hidden):
    """The target of each sample."""
    thirds = np.digitize(hidden, [0.35, 0.7])
    intervals = pd.cut(hidden, [0, 0.35, 0.7, 1])
    methods = np.array([HTTPMethod.GET, HTTPMethod.POST, HTTPMethod.PUT], object)[thirds]
    return {
        "forest_classifier": thirds,
        "balanced_forest": hidden > 0.8,
        "interval_tree": intervals,
        "interval_forest": intervals,
        "enum_tree": methods,
        "described": hidden,
        "default_tree": hidden > 0.5,
        "default_forest": hidden,
    }


def reloaded(estimator):
    with tempfile.TemporaryDirectory() as folder:
        estimator.save(Path(folder, "model.cart"))
        return cart_core.load(Path(folder, "model.cart"))


def estimators():
    X, hidden = table()
    y = targets(hidden)
    unfitted = {
        "forest_classifier": ForestClassifier(4, max_depth=3, oob_score=True, oob_importance=True),
        "balanced_forest": ForestClassifier(4, max_depth=3, class_weight="balanced"),
        "interval_tree": CARTClassifier(max_depth=3),
        "interval_forest": ForestClassifier(3, max_depth=3, oob_score=True),
        "enum_tree": CARTClassifier(max_depth=2, cp=None),
        "described": CARTRegressor(max_depth=3, cv=KFold(3)),
        "default_tree": CARTClassifier(),
        "default_forest": ForestRegressor(2, max_depth=3),
    }
    fitted = {name: estimator.fit(X, y[name]) for name, estimator in unfitted.items()}
    return fitted | {"described": reloaded(fitted["described"])}


def results(tree):
    """What a user may have kept besides a model."""
    X, hidden = table()
    both = np.column_stack([hidden, -hidden])
    return {
        "evaluation": cart_core.evaluate(tree, X, hidden > 0.8),
        "evaluation_of_outputs": cart_core.evaluate(CARTRegressor().fit(X, both), X, both),
        "rules": tree.rules(),
        "rule": tree.rules()[0],
        "nodes": tree.nodes_,
        "node": tree.nodes_[0],
        "summary": tree.summary(),
        "explanation": tree.explain({"size": None, "colour": "red"}),
        "cp_table": tree.cp_table_,
        "unfitted": CARTClassifier(max_depth=4),
        "not_fitted_error": CARTClassifier()._not_fitted(),
    }


def write_new(path, data):
    if not path.exists():
        path.write_bytes(data)


def main():
    X, _ = table()
    rows = [
        {"size": None if np.isnan(size) else size, "colour": colour}
        for size, colour in zip(X["size"][:30].tolist(), X["colour"], strict=False)
    ]
    fitted = estimators()
    for name, estimator in fitted.items():
        # Scoring first leaves in the pickle whatever a model in use has cached.
        record = {"rows": rows, "scores": scores(estimator, rows), "repr": repr(estimator)}
        estimator.predict_one(rows[0])
        write_new(FOLDER / f"{name}.pickle", pickle.dumps(estimator, protocol=4))
        write_new(FOLDER / f"{name}.json", json.dumps(record).encode() + b"\n")
    RESULTS.mkdir(exist_ok=True)
    for name, result in results(fitted["default_tree"]).items():
        write_new(RESULTS / f"{name}.txt", f"{result}\n".encode())
        write_new(RESULTS / f"{name}.pickle", pickle.dumps(result, protocol=4))


if __name__ == "__main__":
    main()
