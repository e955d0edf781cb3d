"""The folds that `cv` and `groups` describe."""

import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit

from cart_core import CARTClassifier, CARTRegressor
from cart_core._fitting.folds import count_folds, deal_folds, given_folds
from cart_core._fitting.observations import Observations
from cart_core._fitting.training_set import _read_groups

pytestmark = pytest.mark.quick


def folds_of(cv, n_rows, *, groups=None, kept=None, strata=None, needed=True, seed=0):
    X = np.zeros((n_rows, 1))
    if (n_folds := count_folds(cv, needed=needed)) is None:
        folds = given_folds(cv, X, None, groups, n_rows, kept)
    else:
        observations = Observations.of_rows(n_rows if kept is None else len(kept))
        groups = None if groups is None else _read_groups(groups, n_rows, kept)
        folds = deal_folds(n_folds, observations, groups, strata, seed)
    return [(fold.train.tolist(), fold.test.tolist()) for fold in folds]


@pytest.fixture
def data():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(90, 2))
    return X, (X[:, 0] + rng.normal(size=90) > 0).astype(int)


@pytest.mark.parametrize(
    ("cv", "n_rows", "n_folds"), [(None, 103, 10), (3, 10, 3), (None, 4, 4), (10**30, 300, 300)]
)
def test_counted_folds_hold_out_each_row_once(cv, n_rows, n_folds):
    folds = folds_of(cv, n_rows)
    rows = list(range(n_rows))
    assert len(folds) == n_folds
    assert sorted(row for _, test in folds for row in test) == rows
    assert all(sorted(train + test) == rows for train, test in folds)
    assert np.ptp([len(test) for _, test in folds]) <= 1


def test_there_are_no_folds_unless_needed_or_asked_for():
    assert folds_of(None, 50, needed=False) == folds_of(0, 50, needed=False) == []
    assert len(folds_of(5, 50, needed=False)) == 5
    assert folds_of(None, 1) == []


def test_the_seed_decides_the_shuffle():
    assert folds_of(5, 50, seed=7) == folds_of(5, 50, seed=7) != folds_of(5, 50, seed=8)


@pytest.mark.parametrize("n_classes", [2, 300])
def test_each_class_is_spread_evenly(n_classes):
    strata = np.random.default_rng(0).integers(n_classes, size=2000, dtype=np.int32)
    folds = folds_of(7, 2000, strata=strata)
    counts = [np.bincount(strata[test], minlength=n_classes) for _, test in folds]
    assert np.ptp(counts, axis=0).max() <= 1


def test_groups_stay_together_and_rare_ones_are_spread():
    rng = np.random.default_rng(0)
    numbers = rng.integers(40, size=600)
    groups, strata = [f"site {n}" for n in numbers], (numbers < 5).astype(np.int32)
    folds = folds_of(5, 600, groups=groups, strata=strata)
    assert len(folds) == 5
    for train, test in folds:
        assert not set(numbers[train]) & set(numbers[test])
        assert len(set(numbers[test])) == 8
        assert len({n for n in numbers[test] if n < 5}) == 1


def test_folds_shrink_to_the_groups_that_have_weight():
    folds = folds_of(None, 6, groups=[1, 1, 2, 2, 3, 3], kept=np.array([0, 1, 4]))
    assert sorted(folds) == [([0, 1], [2]), ([2], [0, 1])]


@pytest.mark.parametrize(
    ("groups", "message"),
    [([1, 2], "groups has 2"), ([1, None, 2], "groups is missing"), (["a"] * 3, "group 'a'")],
)
def test_bad_groups_are_refused(groups, message):
    with pytest.raises(ValueError, match=message):
        folds_of(None, 3, groups=groups)


def test_given_rows_refer_to_the_original_table():
    cv = [([0, 1, 2], [3, 4]), ([0, 4], [1])]
    assert folds_of(cv, 5, kept=np.array([0, 2, 4])) == [([0, 1], [2])]


def test_masks_are_rows():
    mask = np.array([True, False, True])
    assert folds_of([(mask, ~mask)], 3) == [([0, 2], [1])]


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        (0, "need folds"),
        (1, "2 or more"),
        (-3, "2 or more"),
        (2.5, "2 or more"),
        (True, "2 or more"),
        ("loo", "splitter"),
        (KFold, "splitter"),
        ([], "No fold holds out"),
        ([1, 2, 1], "not a .train, test. pair"),
        ([([0], [3])], "row 3. Use positions 0 to 2"),
        ([([-1], [0])], "row -1"),
        ([([0.5], [1])], "row positions"),
        ([([True, False], [1])], "masks of 3"),
        ([([], [1])], "trains on no row"),
    ],
)
def test_bad_folds_are_refused(cv, message):
    with pytest.raises(ValueError, match=f"cv=.*{message}"):
        folds_of(cv, 3)


@pytest.mark.parametrize("splitter", [StratifiedKFold(3), TimeSeriesSplit(4), GroupKFold(3)])
def test_a_splitter_gives_the_result_of_its_pairs(splitter, data):
    X, y = data
    groups = np.arange(90) // 5 if isinstance(splitter, GroupKFold) else None
    expected = CARTClassifier(cv=list(splitter.split(X, y, groups))).fit(X, y).cp_table_
    for table in (X, {"a": X[:, 0], "b": X[:, 1]}):
        assert CARTClassifier(cv=splitter).fit(table, y, groups=groups).cp_table_ == expected


def test_a_spent_iterator_fails_clearly(data):
    tree = CARTClassifier(cv=KFold(3).split(data[0])).fit(*data)
    with pytest.raises(ValueError, match="used up by one fit"):
        tree.fit(*data)


def test_groups_stop_repeated_rows_from_leaking():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 8)
    X, noise = rng.normal(size=(60, 2))[groups], rng.normal(size=60)[groups]
    X += 1e-6 * rng.normal(size=X.shape)  # exact copies need no groups
    assert CARTRegressor().fit(X, noise).get_n_leaves() > 30
    assert CARTRegressor(cp="1se").fit(X, noise, groups=groups).get_n_leaves() == 1
