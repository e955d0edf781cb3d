"""On a large table, cv=None uses fewer folds, and stops growth well past the chosen size."""

import numpy as np
import pytest

from cart_core import CARTClassifier, CARTRegressor
from cart_core._fitting import sizing
from cart_core._fitting.growth import Trainer

N_ROWS = 20_000


@pytest.fixture
def grown(monkeypatch):
    """The leaves of each tree that is grown."""
    sizes, grow = [], Trainer.grow

    def counting(*arguments, **keywords):
        tree = grow(*arguments, **keywords)
        sizes.append(len(tree.nodes) // 2 + 1)
        return tree

    monkeypatch.setattr(Trainer, "grow", counting)
    return sizes


def noisy(classifies, n_rows=N_ROWS):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 3))
    y = X[:, 0] + (X[:, 1] > 0) + 2 * rng.normal(size=n_rows)
    X[rng.random(X.shape) < 0.05] = np.nan
    return (CARTClassifier, X, y > 0) if classifies else (CARTRegressor, X, y)


def assert_starts_the_table_of(model, whole):
    for name, column in model.cp_table_.items():
        np.testing.assert_allclose(column, whole.cp_table_[name][: len(column)], rtol=1e-9)
    assert model.model_.tree.nodes.tobytes() == whole.model_.tree.nodes.tobytes()
    assert model.model_.tree.splits.tobytes() == whole.model_.tree.splits.tobytes()


@pytest.mark.parametrize("classifies", [False, True])
@pytest.mark.parametrize(
    "parameters", [{}, {"cp": "min"}, {"cp": "1se", "n_jobs": 2}, {"max_leaves": 5}], ids=str
)
def test_the_listed_rows_are_those_of_full_growth(classifies, parameters, monkeypatch, grown):
    kind, X, y = noisy(classifies)
    model = kind(**parameters).fit(X, y)
    assert len(grown) == 4
    monkeypatch.setattr(sizing, "_lowest_useful_price", lambda *_: 0.0)
    whole = kind(shrinkage=model.shrinkage_, **parameters).fit(X, y)
    assert len(model.cp_table_["cp"]) < len(whole.cp_table_["cp"]) / 4
    assert_starts_the_table_of(model, whole)
    assert model.prune(max_leaves=3).cp_ == pytest.approx(whole.prune(max_leaves=3).cp_)


@pytest.mark.parametrize("price", [100.0, 1e9])
def test_growth_that_stopped_too_soon_is_done_again_once(price, monkeypatch, grown):
    kind, X, y = noisy(False)
    monkeypatch.setattr(sizing, "_lowest_useful_price", lambda *_: price)
    model = kind().fit(X, y)
    assert len(grown) == 8
    assert model.cp_table_["cp"][-1] == 0


def periodic():
    hours = np.arange(N_ROWS)
    return hours[:, None], hours // 24 % 7 >= 5


def periodic_beside_a_step():
    X, y = periodic()
    return np.hstack([X, X % 2]), y + 100.0 * (X[:, 0] % 2)


def parity():
    X = np.random.default_rng(1).integers(2, size=(N_ROWS, 8))
    return X, X.sum(axis=1) % 2


@pytest.mark.parametrize("make", [periodic, periodic_beside_a_step, parity])
def test_a_target_that_needs_many_weak_splits_gets_them(make, grown):
    X, y = make()
    model = CARTRegressor(repeats="rows").fit(X, y)
    assert len(grown) == 4
    ten = CARTRegressor(repeats="rows", cv=10).fit(X, y)
    assert model.get_n_leaves() >= ten.get_n_leaves() > 200


def test_threads_change_no_bit_of_the_table():
    kind, X, y = noisy(True)
    parameters = {"cp": "min", "repeats": "rows", "max_features": 2}
    one, two = (kind(n_jobs=n, **parameters).fit(X.round(1), y) for n in (1, 2))
    assert one.cp_table_ == two.cp_table_


def test_three_groups_are_three_ordinary_folds():
    kind, X, y = noisy(False)
    fits = [kind(cv=cv).fit(X, y, groups=np.arange(N_ROWS) % 3) for cv in (None, 10)]
    assert fits[0].cp_table_ == fits[1].cp_table_


@pytest.mark.parametrize(
    ("n_rows", "case", "n_folds"),
    [
        (9_999, "plain", 10),
        (10_000, "plain", 5),
        (N_ROWS, "cv=10", 10),
        (N_ROWS, "rare class", 10),
        (N_ROWS, "few groups", 10),
        (N_ROWS, "many groups", 3),
        (N_ROWS, "uneven weights", 10),
        (1000, "counts", 3),
    ],
)
def test_the_number_of_folds(n_rows, case, n_folds, grown):
    _, X, y = noisy(True, n_rows)
    rows, model = np.arange(n_rows), CARTClassifier(max_depth=2, cv=10 if case == "cv=10" else None)
    weights = {"uneven weights": 1 + 99.5 * (rows < 1000), "counts": np.full(n_rows, 30)}.get(case)
    groups = {"few groups": rows // 100, "many groups": rows // 2}.get(case)
    model.set_params(repeats="counts" if case == "counts" else "rows")
    model.fit(X, rows < 300 if case == "rare class" else y, weights, groups=groups)
    assert len(grown) == 1 + n_folds
