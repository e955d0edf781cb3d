"""The estimators inside scikit-learn's tools, and without scikit-learn."""

import pickle
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import exceptions
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, BaggingRegressor
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_html_repr
from sklearn.utils.estimator_checks import check_estimator

import cart_core
from cart_core import CARTClassifier, CARTRegressor

both = pytest.mark.parametrize("estimator_class", [CARTClassifier, CARTRegressor])


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    return X, (X[:, 0] + 0.3 * rng.normal(size=300) > 0).astype(int)


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.mark.filterwarnings("ignore:Estimator .* does not inherit from")
@both
def test_check_estimator_passes(estimator_class):
    results = check_estimator(estimator_class(), on_fail=None, on_skip=None)
    assert len(results) > 50
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_tags_tell_the_task():
    assert is_classifier(CARTClassifier()) and not is_regressor(CARTClassifier())
    assert is_regressor(CARTRegressor()) and not is_classifier(CARTRegressor())


@both
def test_a_clone_has_the_parameters_but_not_the_fit(estimator_class, data):
    tree = estimator_class.rpart(cv=KFold(3), monotonic_cst=[1, 0, 0]).fit(*data)
    twin = clone(tree)
    assert repr(twin) == repr(tree)
    assert twin.monotonic_cst is not tree.monotonic_cst
    assert not hasattr(twin, "cp_")
    assert twin.fit(*data).cp_table_ == tree.cp_table_


def test_pipeline(data):
    pipeline = make_pipeline(StandardScaler(), CARTClassifier()).fit(*data)
    assert pipeline.score(*data) == CARTClassifier().fit(*data).score(*data)
    assert "CARTClassifier" in estimator_html_repr(pipeline)


def test_grid_search_on_a_raw_table():
    X = pd.DataFrame({"a": list("pq") * 60, "b": [1.0, 1.0, None, None] * 30})
    y = np.where((X["a"] == "p") ^ X["b"].isna(), "yes", "no")
    search = GridSearchCV(CARTClassifier(), {"max_depth": [1, 2]}, scoring="roc_auc").fit(X, y)
    assert (search.best_params_, search.best_score_) == ({"max_depth": 2}, 1.0)


def test_calibration_and_ensembles(data):
    calibrated = CalibratedClassifierCV(CARTClassifier(), cv=3)
    boosted = AdaBoostClassifier(CARTClassifier(max_depth=1, cp=None), n_estimators=5)
    bagged = BaggingRegressor(CARTRegressor(cp=None), n_estimators=5, random_state=0)
    for ensemble in (calibrated, boosted, bagged):
        assert ensemble.fit(*data).score(*data) > 0.75


def test_requested_metadata_reaches_fit_and_score(data, routing):
    X, y = data
    weights, groups = np.linspace(0.1, 5, len(y)), np.arange(len(y)) // 10
    tree = CARTClassifier().set_fit_request(sample_weight="exposure", groups=True)
    tree.set_score_request(sample_weight="exposure")
    results = cross_validate(
        pickle.loads(pickle.dumps(tree)),
        X,
        y,
        cv=GroupKFold(2),
        params={"exposure": weights, "groups": groups},
        return_estimator=True,
        return_indices=True,
    )
    train, test = results["indices"]["train"][0], results["indices"]["test"][0]
    direct = CARTClassifier().fit(X[train], y[train], weights[train], groups[train])
    assert results["estimator"][0].cp_table_ == direct.cp_table_
    assert results["test_score"][0] == direct.score(X[test], y[test], weights[test])


def test_metadata_that_nobody_asked_for_is_an_error(data, routing):
    with pytest.raises(exceptions.UnsetMetadataPassedError, match="set_fit_request"):
        make_pipeline(CARTRegressor()).fit(*data, sample_weight=np.ones(300))


def test_a_clone_has_requests_of_its_own(routing):
    tree = CARTRegressor().set_fit_request(sample_weight=True)
    twin = clone(tree).set_fit_request(groups=False)
    shared = {"sample_weight": True, "exposure": False}
    assert twin.get_metadata_routing().fit.requests == shared | {"groups": False}
    assert tree.get_metadata_routing().fit.requests == shared | {"groups": None}


def test_bad_requests_are_refused(routing):
    with pytest.raises(TypeError, match="score takes no 'groups'"):
        CARTRegressor().set_score_request(groups=True)
    with pytest.raises(ValueError, match="sample_weight=3"):
        CARTRegressor().set_fit_request(sample_weight=3)


def test_a_request_needs_routing_turned_on():
    with pytest.raises(RuntimeError, match="enable_metadata_routing=True"):
        CARTRegressor().set_fit_request(sample_weight=True)


def test_the_not_fitted_error_is_ours_and_theirs_and_crosses_processes():
    with pytest.raises(exceptions.NotFittedError) as caught:
        CARTRegressor().predict([[1]])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, cart_core.NotFittedError)
    assert isinstance(copy, exceptions.NotFittedError)
    assert str(copy) == str(caught.value)


def test_loading_scoring_and_fitting_arrays_need_numpy_alone(data, tmp_path):
    CARTClassifier().fit(*data).save(tmp_path / "tree.cart")
    program = f"""
        import sys
        sys.path.insert(0, {str(Path(cart_core.__file__).parent.parent)!r})
        from importlib.util import find_spec
        import numpy as np
        import cart_core

        X = np.arange(60.0).reshape(20, 3) - 30
        tree = cart_core.load("tree.cart")
        tree.score(X, tree.predict(X))
        unneeded = {{"cart_core._fitting", "cart_core._rules"}}
        assert all(map(find_spec, unneeded)), "a package was renamed"
        print(sorted(unneeded & set(sys.modules)))
        cart_core.CARTRegressor().fit(X, X[:, 0])
        heavy = {{"sklearn", "pandas", "polars", "pyarrow", "scipy", "narwhals", "tqdm"}}
        print(sorted(heavy & set(sys.modules)))
    """
    command = [sys.executable, "-c", textwrap.dedent(program)]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.stdout.split() == ["[]", "[]"], result.stderr
