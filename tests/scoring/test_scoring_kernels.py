"""Every level of kernel takes each row to the leaf that a plain walk of the tree finds."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse

from cart_core import CARTClassifier, CARTRegressor, ForestClassifier, ForestRegressor
from cart_core._model.routing import Routing
from cart_core._scoring.scorer import TreeScorer
from cart_core._table import encode_value

SCORES = """
import pickle, sys
from pathlib import Path
import numpy as np, scipy.sparse
from cart_core._core import _score

def layouts(X):
    yield X
    yield np.asfortranarray(X)
    yield np.repeat(X, 3, axis=1)[:, ::3]
    yield X[::-1, ::-1].copy()[::-1, ::-1]
    yield {f"x{i}": column.copy() for i, column in enumerate(X.T)}
    yield {f"x{i}": np.repeat(column, 1 + i % 2)[:: 1 + i % 2] for i, column in enumerate(X.T)}
    yield scipy.sparse.csr_array(X)

for name, model, X, leaves, values in pickle.loads(Path(sys.argv[1]).read_bytes()):
    score = getattr(model, "predict_proba", model.predict)
    score_one = getattr(model, "predict_proba_one", model.predict_one)
    assert np.array_equal(np.ravel([score_one(row) for row in X.tolist()]), values.ravel()), name
    # The longest spans several blocks.
    for n_rows in (4, 9, 127, 128, 129, len(X), 4501):
        rows = np.arange(n_rows) % len(X)
        for layout, given in enumerate(layouts(X[rows])):
            case = (name, X.dtype, n_rows, layout)
            assert np.array_equal(model.apply(given).ravel(), leaves[rows].ravel()), case
            assert np.array_equal(score(given).ravel(), values[rows].ravel()), case
print(_score.KERNELS)
"""


def plain_leaves(model, X):
    """Rows × trees."""
    features, trees = model.model_.schema.features, model.model_.trees
    rows = [list(map(encode_value, features, row, strict=True)) for row in X.tolist()]
    routings = [Routing(tree) for tree in trees]
    return np.array(
        [[[0, *(step.child for step in r.path(row))][-1] for r in routings] for row in rows]
    )


def awkward_rows(model, X, dtype, random):
    """Rows of X, some of whose values are at or beside a cut, or are extreme."""
    X = X[:401].astype(dtype)
    splits = np.concatenate([tree.splits for tree in model.model_.trees])
    limits = np.finfo(dtype)
    extremes = [np.nan, np.inf, -np.inf, 0.0, -0.0, limits.max, limits.min, limits.tiny / 4, 2.5]
    if dtype is np.float64:  # R's NA, which is a NaN only by its lowest bits
        extremes.append(np.uint64(0x7FF0_0000_0000_07A2).view(dtype))
    for feature, column in enumerate(X.T):
        # The first splits are the top of the tree, which most rows pass.
        cuts = splits["cut"][splits["feature"] == feature].astype(dtype)
        cuts = np.concatenate([cuts[:3].repeat(len(cuts) // 3), cuts])
        beside = [np.nextafter(cuts, dtype(side)) for side in (-np.inf, np.inf)]
        for values, share in ((np.concatenate([cuts, *beside]), 0.2), (extremes, 0.03)):
            chosen = random.random(len(X)) < share * bool(len(values))
            column[chosen] = random.choice(values, chosen.sum())
    return X


def fitted_models(random):
    X = random.normal(size=(3000, 12))
    X[:, 1] += X[:, 0]
    X[:, 4] = 1e9 + X[:, 4]  # float32 cannot tell these apart
    y = X[:, 0] * X[:, 2] + np.sin(3 * X[:, 1]) + 0.3 * X[:, 4] + random.normal(size=len(X)) / 4
    classes = np.digitize(y, np.quantile(y, [0.3, 0.6]))
    gaps = np.where(random.random(X.shape) < 0.15, np.nan, X)
    levels = gaps.copy()
    for feature, n_levels in enumerate((5, 40, 90)):
        ranks = X[:, feature].argsort().argsort() * n_levels // len(X)
        levels[:, feature] = random.permutation(n_levels)[ranks] + 0 * gaps[:, feature]
    counts = random.poisson(0.04, (3000, 40)) * 1.0
    rare = np.arange(len(X)) == 0
    cases = {
        "stump": (CARTRegressor(cp=None, max_depth=1), X, y),
        "few features": (CARTRegressor(cp=None, max_depth=9), X[:, :3], X[:, :3].sum(axis=1)),
        "deep": (CARTClassifier(cp=None, min_samples_leaf=1), X, classes),
        "whole numbers": (CARTRegressor(cp=None, max_depth=7), np.rint(2 * X[:, :4]), y),
        "chain": (CARTRegressor(cp=None, max_depth=70), counts, counts.any(axis=1) * 1.0),
        "gap at the root": (
            CARTRegressor(cp=None, max_depth=4),
            gaps,
            y + 9 * np.isnan(gaps[:, 3]),
        ),
        "gaps": (CARTRegressor(cp=None, max_surrogates=0), gaps, y + np.isnan(gaps[:, 3])),
        "surrogates": (CARTRegressor(cp=None), gaps, y),
        "levels": (CARTRegressor(cp=None, categorical_features=[0, 1, 2]), levels, y),
        "small trees": (ForestRegressor(n_estimators=9, max_depth=4), X[:, :4], y),
        "forest": (ForestClassifier(n_estimators=3), gaps, classes),
        "forest with lone leaves": (ForestRegressor(n_estimators=35), X[:200], 1.0 * rare[:200]),
    }
    for name, (model, rows, target) in cases.items():
        yield name, model.fit(rows, target), rows


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    random, made = np.random.default_rng(0), []
    for name, model, rows in fitted_models(random):
        for dtype in (np.float32, np.float64):
            X = awkward_rows(model, rows, dtype, random)
            leaves, trees = plain_leaves(model, X), model.model_.trees
            values = sum(tree.values[at] for tree, at in zip(trees, leaves.T, strict=True))
            made.append((name, model, X, leaves, values / len(trees)))
    path = tmp_path_factory.mktemp("kernels") / "cases"
    path.write_bytes(pickle.dumps(made))
    return path


@pytest.mark.parametrize("kernels", ["portable", "sse4", "neon", "avx2", "avx512"])
def test_kernels_agree_with_a_plain_walk(kernels, cases):
    done = subprocess.run(
        [sys.executable, "-c", SCORES, cases],
        capture_output=True,
        text=True,
        env={**os.environ, "CART_CORE_KERNELS": kernels},
    )
    assert done.returncode == 0, done.stderr
    if done.stdout.strip() != kernels:
        pytest.skip(f"this processor has no {kernels} kernels")


def test_a_feature_that_a_step_has_no_room_to_name_is_still_followed():
    random = np.random.default_rng(1)
    X, n_columns = random.normal(size=(9000, 3)), 1 << 17
    model = CARTRegressor(cp=None, min_samples_leaf=1, min_samples_split=2, max_depth=30)
    tree = model.fit(X, X.sum(axis=1)).model_.tree
    assert tree.n_leaves * n_columns > 1 << 30
    splits = tree.splits.copy()
    splits["feature"] = np.array([0, 1, n_columns - 1])[splits["feature"]]
    wide = type(tree)(tree.nodes, splits, tree.levels, tree.values)
    every = np.arange(n_columns)
    scorer = TreeScorer(wide, n_columns)
    scorer.compiled = (type(scorer.compiled[0])(wide, every, every.astype(np.int32)),)
    rows = np.zeros((130, n_columns), np.float32)
    rows[:, [0, 1, -1]] = X[:130]
    assert np.array_equal(scorer.leaves(rows, 1), plain_leaves(model, rows[:, [0, 1, -1]]))


def test_a_forest_of_large_trees_adds_them_in_order():
    random = np.random.default_rng(2)
    X = random.normal(size=(9000, 3))
    model = ForestRegressor(n_estimators=3).fit(X, random.normal(size=len(X)))
    leaves, trees = plain_leaves(model, X[:300]), model.model_.trees
    sums = sum(tree.values[at, 0] for tree, at in zip(trees, leaves.T, strict=True))
    rows = np.tile(X[:300], (500, 1))
    for given in (rows, scipy.sparse.csr_array(rows)):
        assert np.array_equal(model.predict(given), np.tile(sums / 3, 500))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "u8"])
def test_numbered_levels_are_encoded_as_single_values_are(dtype):
    random = np.random.default_rng(3)
    X = random.choice([0, 1, 2, 5, 9, 70], (600, 2))
    model = CARTRegressor(cp=None, categorical_features=[0, 1])
    model.fit(X, np.sin(X).sum(axis=1))
    numbers = [0, 1, 2, 3, 5, 9, 70, 71, 127]
    if dtype[0] != "u":
        numbers += [-1, -70]
    if dtype[0] == "f":
        numbers += [-0.0, -0.25, 0.5, 1e-7, np.nextafter(5, 6), np.nan, np.inf, -np.inf]
    rows = random.choice(numbers, (700, 2)).astype(dtype)
    assert np.array_equal(model.apply(rows), plain_leaves(model, rows)[:, 0])
