"""What every wheel must pass. It needs only NumPy and pytest, and starts no other process.

After a deliberate change to the trees or their rounding, run this file to record them again.
"""

import hashlib
import json
import pickle
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import cart_core
from cart_core import CARTClassifier, CARTRegressor
from cart_core.datasets import load_titanic

pytestmark = pytest.mark.quick

RECORD = Path(__file__).with_name("platform_trees.json")
SAMPLES = [RECORD.parent / "format_1" / name for name in ("classes.cart", "values.cart")]
N_ROWS = 2003


def uniform(name, n=N_ROWS):
    """Doubles in [0, 1) from a hash, which no platform or NumPy version can change."""
    words = np.frombuffer(hashlib.shake_128(name.encode()).digest(8 * n), "<u8")
    return (words >> np.uint64(11)).astype(np.float64) / 2**53


def whole(name, limit):
    return (uniform(name) * limit).astype(np.int64)


def with_gaps(name, values, gap):
    return np.where(uniform(f"gaps in {name}") < 0.1, gap, values)


# Only arithmetic that IEEE 754 fixes to the last bit: no powers, logarithms or matrix products.
A, B, C, NOISE = (uniform(name) - 0.5 for name in ("a", "b", "c", "noise"))
LEVEL, DAY = whole("level", 20), whole("day", 30_000)
AMOUNT = 8 * A * B + C + LEVEL % 3 / 3 + DAY / 30_000 + NOISE
IS_HIGH = AMOUNT > 0.8
GRADE = np.array(["low", "mid", "high", "top"])[np.digitize(AMOUNT, [0, 0.8, 1.6])]
COUNT = np.floor(np.abs(AMOUNT) * 3)
WEIGHTS = uniform("weights") + 0.1
MATRIX = np.column_stack([A, B, np.floor(C * 100) / 10, LEVEL, DAY, np.maximum(A + C, 0)])
MIXED = {
    "a": with_gaps("a", A, np.nan),
    "b": B,
    "near a": A + C / 4,
    "level": with_gaps("level", np.array([f"é{i}" for i in LEVEL], object), None),
    "day": with_gaps("day", (DAY - 10_000).astype("M8[D]"), np.datetime64("NaT", "D")),
    "flag": C > 0,
    "beyond 32 bits": DAY * 2**33 + LEVEL,
}

CASES = {
    "gini": (CARTClassifier(cp=None), MATRIX, IS_HIGH, None),
    "gini, float32": (CARTClassifier(cp=None), MATRIX.astype(np.float32), GRADE, None),
    "gini, mixed, cross-validated": (CARTClassifier(), MIXED, GRADE, WEIGHTS),
    "gini, random columns": (CARTClassifier(cp=None, max_features=2), MIXED, IS_HIGH, None),
    "gini, rpart": (CARTClassifier.rpart(), MIXED, GRADE, None),
    "entropy": (CARTClassifier(criterion="entropy", cp=None), MATRIX, IS_HIGH, None),
    "entropy, mixed, cross-validated": (CARTClassifier(criterion="entropy"), MIXED, GRADE, WEIGHTS),
    "squared": (CARTRegressor(cp=None), MATRIX, AMOUNT, None),
    "squared, mixed, cross-validated": (CARTRegressor(), MIXED, AMOUNT, WEIGHTS),
    "squared, two outputs": (CARTRegressor(cp=0.001), MIXED, np.c_[AMOUNT, COUNT], None),
    "squared, monotonic": (
        CARTRegressor(cp=None, monotonic_cst=[0, 0, 1, 0, 1, 0]),
        MATRIX,
        AMOUNT,
        WEIGHTS,
    ),
    "absolute, mixed": (CARTRegressor(criterion="absolute_error", cp=None), MIXED, AMOUNT, WEIGHTS),
    "poisson, mixed": (CARTRegressor(criterion="poisson", cp=None), MIXED, COUNT, None),
}
# C libraries round logarithms differently, so the scores of these may differ in the last bits.
EXACT_CASES = [name for name in CASES if not name.startswith(("entropy", "poisson"))]


@cache
def fitted(name):
    estimator, X, y, weights = CASES[name]
    return estimator.fit(X, y, weights)


def digest(*arrays):
    content = b"".join(np.asarray(array).astype("<f8").tobytes() for array in arrays)
    return hashlib.sha256(content).hexdigest()[:16]


def decisions(estimator, X):
    """Every split, surrogate and competitor, and the leaf of each row."""
    tree = estimator.model_.tree
    return digest(
        *(tree.nodes[field] for field in ("left", "right", "n_rows", "n_surrogates", "heavier")),
        *(tree.splits[field] for field in ("feature", "kind", "flipped", "n_levels", "cut")),
        tree.levels,
        estimator.apply(X),
    )


def numbers(estimator):
    """These show a fused multiply-add, or a sum in another order, long before a split does."""
    tree = estimator.model_.tree
    return digest(
        *(tree.nodes[field] for field in ("weight", "impurity", "risk", "complexity")),
        *(tree.splits[field] for field in ("score", "adjusted")),
        tree.values,
        *estimator.cp_table_.values(),
    )


def shape(name):
    estimator = fitted(name)
    return {"leaves": estimator.get_n_leaves(), "decisions": decisions(estimator, CASES[name][1])}


@pytest.fixture(scope="module")
def recorded():
    return json.loads(RECORD.read_text("utf-8"))


@pytest.mark.parametrize("name", CASES)
def test_the_tree_is_the_recorded_one(name, recorded):
    assert shape(name) == recorded["trees"][name]


@pytest.mark.parametrize("name", EXACT_CASES)
def test_its_numbers_are_the_recorded_bits(name, recorded):
    assert numbers(fitted(name)) == recorded["numbers"][name]


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_a_file_from_another_platform_loads_the_same_bits(path, recorded):
    assert numbers(cart_core.load(path)) == recorded["files"][path.name]


def test_threads_grow_and_score_as_one_thread_does():
    X = uniform("large", 60_000 * 5).reshape(-1, 5)
    y = X[:, 0] * X[:, 1] + X[:, 2]
    one, four = (CARTRegressor(cp=None, max_depth=8, n_jobs=n).fit(X, y) for n in (1, 4))
    assert (decisions(four, X), numbers(four)) == (decisions(one, X), numbers(one))


def test_many_threads_may_be_the_first_to_score_a_model():
    original = fitted("gini, mixed, cross-validated")
    fresh = pickle.loads(pickle.dumps(original))
    start = threading.Barrier(8)

    def score(_):
        start.wait(60)
        return digest(*(fresh.predict_proba(MIXED) for _ in range(5)))

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(score, range(8))) == {digest(*[original.predict_proba(MIXED)] * 5)}


def test_any_memory_layout_reaches_the_same_leaves():
    estimator = fitted("squared")
    leaves = estimator.apply(MATRIX)
    assert np.array_equal(estimator.apply(np.asfortranarray(MATRIX)), leaves)
    assert np.array_equal(estimator.apply(MATRIX.astype(">f8")), leaves)
    assert np.array_equal(estimator.apply(MATRIX[::-1]), leaves[::-1])
    assert np.array_equal(estimator.apply(MATRIX[:3]), leaves[:3])


@pytest.mark.parametrize("name", ["gini, random columns", "squared, mixed, cross-validated"])
def test_one_row_is_scored_as_in_a_batch(name):
    columns = [column.tolist() for column in MIXED.values()]
    rows = list(zip(*columns, strict=True))
    expected = fitted(name).predict(MIXED).tolist()
    assert [fitted(name).predict_one(list(row)) for row in rows] == expected
    assert [
        fitted(name).predict_one(dict(zip(MIXED, row, strict=True))) for row in rows
    ] == expected


def test_saving_replaces_a_file_that_was_just_loaded(tmp_path):
    path = tmp_path / "árbol 木.cart"
    for name in ("gini, rpart", "squared, mixed, cross-validated"):
        fitted(name).save(path)
        loaded = cart_core.load(path)
        assert np.array_equal(loaded.predict(MIXED), fitted(name).predict(MIXED))
        assert str(loaded.rules()) == str(fitted(name).rules())
    assert list(tmp_path.iterdir()) == [path]


def test_the_data_files_are_installed():
    assert len(load_titanic()[1]) == 1309
    assert Path(cart_core.__file__).with_name("py.typed").is_file()


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="it has a GIL")
def test_a_free_threaded_python_stays_so():
    fitted("gini").predict(MATRIX)
    assert not sys._is_gil_enabled()


if __name__ == "__main__":
    record = {
        "trees": {name: shape(name) for name in CASES},
        "numbers": {name: numbers(fitted(name)) for name in EXACT_CASES},
        "files": {path.name: numbers(cart_core.load(path)) for path in SAMPLES},
    }
    RECORD.write_text(json.dumps(record, indent=2) + "\n", "utf-8", newline="\n")
