"""A stored model keeps its parameters, its units and its account of the training rows."""

import pickle
import pickletools
import re
from http import HTTPMethod

import numpy as np
import pandas as pd
import pytest
from damage import parts, places, sealed
from format_1 import make_pickles
from format_1.make import FOLDER, recorded, scores
from sklearn.base import clone
from sklearn.model_selection import KFold

import cart_core
from cart_core import CARTClassifier, CARTRegressor, ForestClassifier
from cart_core._model_file import dumps, loads

pytestmark = pytest.mark.quick

X, HIDDEN = make_pickles.table()
TARGETS = make_pickles.targets(HIDDEN)


@pytest.mark.parametrize("name", TARGETS)
def test_a_pickle_of_the_first_release_prints_clones_saves_and_refits(name, tmp_path):
    path = FOLDER / f"{name}.pickle"
    model, record = pickle.loads(path.read_bytes()), recorded(path)
    assert (model.repeats, model.round_cuts, model.shrinkage) == ("rows", False, 0)
    assert set(re.findall(r"\w+=\w+", record["repr"])) < set(re.findall(r"\w+=\w+", repr(model)))
    assert not model.model_.trees[0].splits.flags.writeable
    assert scores(pickle.loads(pickle.dumps(model)), record["rows"]) == record["scores"]
    if name.startswith(("interval", "enum")):
        with pytest.raises(ValueError, match="Cannot save the class"):
            model.save(tmp_path / "m")
    else:
        model.save(tmp_path / "m")
        assert scores(cart_core.load(tmp_path / "m"), record["rows"]) == record["scores"]
    twin = clone(model).set_params(**{"cv": KFold(3)} if name == "described" else {})
    assert twin.fit(X, TARGETS[name]).score(X, TARGETS[name]) > 0.6


def test_a_file_of_the_first_release_has_the_parameters_that_it_was_fitted_with():
    assert cart_core.load(FOLDER / "classes.cart").get_params()["repeats"] == "rows"


@pytest.mark.parametrize("name", TARGETS)
def test_a_new_pickle_names_no_private_module(name):
    data = pickle.dumps(pickle.loads((FOLDER / f"{name}.pickle").read_bytes()))
    texts = {text for _, text, _ in pickletools.genops(data) if isinstance(text, str)}
    assert {text for text in texts if text.startswith("cart_core")} == {"cart_core"}


@pytest.mark.parametrize(
    "values",
    [
        [HTTPMethod.GET, (1, 2)],
        [1j, frozenset("a")],
        [pd.Interval(0, 1), pd.Period("2020")],
        [b"a", range(3)],
    ],
    ids=repr,
)
def test_a_model_pickles_whatever_its_levels(values):
    columns = {
        f"c{i}": pd.Series([value, "other"] * 10, dtype=object) for i, value in enumerate(values)
    }
    try:
        model = CARTClassifier(categorical_features=list(columns)).fit(columns, [0, 1] * 10)
    except (TypeError, ValueError) as error:
        assert "'c0'" in str(error) or "'c1'" in str(error)
    else:
        assert pickle.loads(pickle.dumps(model)).predict(columns).tolist() == [0, 1] * 10


class EvenPriors(CARTClassifier):
    def __init__(self, max_depth=2):
        super().__init__(max_depth=max_depth, priors=[0.5, 0.5])


def test_what_a_subclass_fixes_is_saved(tmp_path):
    EvenPriors().fit(X, HIDDEN > 0.8).save(tmp_path / "m")
    loaded = cart_core.load(tmp_path / "m")
    assert (loaded.priors, loaded.max_depth) == ([0.5, 0.5], 2)


@pytest.mark.parametrize("weight", [1e70, 1e-70, 1e250])
def test_weights_keep_the_users_unit(weight):
    weights, y = np.full(len(HIDDEN), weight), HIDDEN > 0.5
    total = pytest.approx(weights.sum(), rel=1e-9, abs=0)
    assert CARTRegressor().fit(X, HIDDEN, weights).nodes_[0].weight == total
    assert CARTClassifier(class_weight="balanced").fit(X, y, weights).nodes_[0].weight == total
    assert ForestClassifier(1).fit(X, y, weights).estimators_[0].nodes_[0].weight == total


def counted(estimator):
    columns = {"g": list("aabbcc"), "flag": [0, 0, 1, 1, 0, 0]}
    return estimator.fit(columns, [0, 1] * 3, [90, 10, 20, 80, 50, 55])


def test_observed_rows_survive_pruning_and_saving(tmp_path):
    counted(CARTClassifier(priors=[0.9, 0.1], cp=0.0)).prune(max_leaves=2).save(tmp_path / "m")
    loaded = cart_core.load(tmp_path / "m")
    assert sorted(loaded.model_.observed.tolist()) == [[20, 80], [140, 65], [160, 145]]
    assert "6 rows stand for 305 observations" in str(loaded.summary())


def edited():
    columns, y = {"g": list("aabbcc"), "flag": [0, 0, 1, 1, 0, 0]}, [0, 1] * 3
    editor = CARTRegressor(min_level_size=1).fit(columns, y).edit(columns, y)
    editor.split(0, "flag", cut=1)
    editor.split(1, "g", levels=["a"], missing="left")
    return editor.model()


@pytest.mark.parametrize(
    "make",
    [
        lambda: counted(CARTClassifier(class_weight="balanced")),
        lambda: counted(ForestClassifier(3)),
        lambda: counted(CARTRegressor(shrinkage=5)),
        edited,
    ],
)
def test_a_damaged_account_of_the_training_rows_is_refused_or_harmless(make):
    estimator = make()
    model = estimator.model_
    header, arrays = parts(dumps(model, estimator._saved_as, {}))
    assert len(header["training"]) >= 2
    assert np.array_equal(loads(sealed(header, arrays))[0].importances, model.importances)
    n_refused = 0
    for node, key in [(header, "training"), *places(header["training"])]:
        original = node[key]
        for value in (None, -1, 0, 2, 7, 2**70, 0.5, np.nan, True, "rows", [], [[1]], {}, {"a": 1}):
            node[key] = value
            try:
                estimator.model_ = loads(sealed(header, arrays))[0]
            except ValueError as error:
                assert "altered" in str(error)
                n_refused += 1
            else:
                assert np.isfinite(estimator.feature_importances_).all()
                assert str(getattr(estimator, "estimators_", [estimator])[0].summary())
        node[key] = original
    assert n_refused > 50
