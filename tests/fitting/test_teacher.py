"""Trees that learn from a teacher, and `distil`."""

import pickle
from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from cli_runs import customers, ok, run, save
from export_cases import need_module
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import ExtraTreeRegressor

import cart_core
from cart_core import CARTClassifier, CARTRegressor, ForestClassifier, distil
from cart_core._fitting.observations import Observations
from cart_core._fitting.training_set import read_training_set
from cart_core._fitting.tree import fit_model
from cart_core.export import to_python


def problem(n=300, seed=0, gaps=False):
    random = np.random.RandomState(seed)
    X = pd.DataFrame(random.normal(size=(n, 3)), columns=["a", "b", "c"])
    X["kind"] = pd.Categorical(random.choice(list("pqrstu"), n))
    y = X.a + X.b + X.kind.isin(["p", "s"]) + random.normal(size=n)
    if gaps:
        X.loc[random.rand(n) < 0.2, "a"] = np.nan
        X.loc[random.rand(n) < 0.2, "kind"] = np.nan
    return X, y.to_numpy()


def labels(y, n_classes=2):
    return np.array(["low", "mid", "top"])[np.digitize(y, [0, 1.5][: n_classes - 1])]


def pipeline(last):
    encode = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    return make_pipeline(encode, last)


def rule_rows(tree):
    return [tree.nodes_[rule.node].n_rows for rule in tree.rules()]


def test_a_taught_tree_beats_a_plain_one_of_its_size():
    (X, y), (X_new, y_new) = problem(), problem(3000, 1)
    plain, taught = (
        CARTRegressor(cp=0, max_leaves=32, teacher=teacher).fit(X, y).score(X_new, y_new)
        for teacher in (None, "forest")
    )
    assert taught > plain + 0.05


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("weighted", [False, True])
def test_nodes_describe_the_real_rows(n_classes, weighted, tmp_path):
    X, y = problem(gaps=True)
    y = labels(y, n_classes) if n_classes else y
    weights = np.random.RandomState(0).rand(len(y)) * (np.arange(len(y)) % 9 > 0)
    weights = weights if weighted else np.ones(len(y))
    kind = CARTClassifier if n_classes else CARTRegressor
    tree = kind(teacher="forest", min_samples_leaf=4, cp=0).fit(X, y, weights if weighted else None)
    for each in (tree, tree.prune(max_leaves=5)):
        leaves = each.apply(X)
        for rule in each.rules():
            here = (leaves == rule.node) & (weights > 0)
            assert each.nodes_[rule.node].n_rows == here.sum() >= 4
            assert each.nodes_[rule.node].weight == pytest.approx(weights[here].sum())
            if n_classes:
                assert rule.observed.tolist() == [(y[here] == c).sum() for c in each.classes_]
            else:
                mean = np.average(y[here], weights=weights[here])
                assert each.model_.observed_values[rule.node, 0] == pytest.approx(mean)
    values = tree.predict_proba(X) if n_classes else tree.predict(X)
    assert np.allclose(tree.shap_values(X).sum(axis=1) + tree.expected_value_, values)
    tree.save(tmp_path / "tree.cart")
    assert str(cart_core.load(tmp_path / "tree.cart").rules()) == str(tree.rules())
    exported = {}
    exec(to_python(tree), exported)
    rows = X.astype(object).where(X.notna(), None).to_dict("records")
    assert [exported["predict"](row) for row in rows] == tree.predict(X).tolist()


@pytest.mark.parametrize("parameters", [{}, {"max_leaves": 9}, {"prune_by": "error"}, {"cv": 2}])
def test_refitting_gives_the_same_tree_pruned_or_not(parameters):
    X, y = problem(gaps=True)
    tree = CARTClassifier(teacher="forest", n_jobs=1, **parameters).fit(X, labels(y))
    for each in (tree, tree.prune(max_leaves=3)):
        again = clone(each).set_params(n_jobs=2).fit(X, labels(y))
        assert np.array_equal(again.predict_proba(X), each.predict_proba(X))
    assert ("cv_error" in tree.cp_table_) == ("cv" in parameters)


class Spy(BaseEstimator):
    """Notes the values that each copy meets in a column that tells the rows apart."""

    met: ClassVar[list[set]] = []

    def fit(self, X, y):
        self.met.append(set(X[:, 0]))
        return self

    def predict(self, X):
        self.met[-1].update(X[:, 0])
        return X[:, 1]


def test_a_held_out_row_reaches_neither_the_teacher_nor_the_made_rows():
    X, groups = np.random.RandomState(0).normal(size=(90, 2)), np.arange(90) // 3
    Spy.met.clear()
    CARTRegressor(teacher=Spy(), cv=GroupKFold(3)).fit(X, X[:, 1], groups=groups)
    trained = [set(X[train, 0]) for train, _ in GroupKFold(3).split(X, groups=groups)]
    assert Spy.met == [set(X[:, 0]), *trained]


@pytest.mark.parametrize("classifies", [False, True])
def test_the_reported_error_is_that_of_a_tree_taught_without_the_rows(classifies):
    X, y = problem()
    y = labels(y, 3) if classifies else y * 100
    train, test = np.arange(200), np.arange(200, 300)
    kind, last = [(CARTRegressor, LinearRegression), (CARTClassifier, LogisticRegression)][
        classifies
    ]
    make = kind(teacher=pipeline(last()), cp=0)
    table = clone(make).set_params(cv=[(train, test)]).fit(X, y).cp_table_
    apart = make.fit(X.iloc[train], y[train])
    truth = y[:, None] == apart.classes_ if classifies else y[:, None]
    predict = apart.predict_proba if classifies else lambda X: apart.predict(X)[:, None]
    loss = np.square(predict(X.iloc[test]) - truth[test]).sum(axis=1).mean()
    assert table["cv_error"][-1] == pytest.approx(loss / truth.var(axis=0).sum(), rel=0.05)


def test_noise_gets_no_credit_from_a_teacher_that_memorises():
    random = np.random.RandomState(0)
    X, y = random.normal(size=(200, 3)), random.normal(size=200)
    tree = CARTRegressor(teacher=KNeighborsRegressor(1), cp="min", cv=4).fit(X, y)
    assert tree.cp_table_["cv_error"].min() > 0.97


@pytest.mark.parametrize("teacher", ["forest", pipeline(LogisticRegression())])
def test_weights_priors_and_costs_move_the_predictions(teacher):
    X, y = problem()
    y = labels(y)

    def fit(weights=None, **parameters):
        return CARTClassifier(teacher=teacher, **parameters).fit(X, y, weights)

    plain = fit()
    for tree in (
        fit(np.where(y == "low", 9, 1.1)),
        fit(class_weight={"low": 9, "mid": 1}),
        fit(priors=[0.85, 0.15]),
    ):
        assert tree.predict_proba(X)[:, 0].mean() > plain.predict_proba(X)[:, 0].mean() + 0.15
    costly = fit(loss_matrix=[[0, 9], [1, 0]])
    assert (costly.predict(X) == "low").mean() > (plain.predict(X) == "low").mean() + 0.2
    assert costly.predict_proba(X)[:, 0].mean() == pytest.approx((y == "low").mean(), abs=0.04)


def test_limits_hold_whatever_the_teacher_says():
    X, y = problem()
    X = X[["a", "b", "c"]]
    taught = CARTRegressor(teacher=KNeighborsRegressor(1), monotonic_cst={"c": 1}, cp=0).fit(X, y)
    along = [taught.predict(X.assign(c=c)) for c in np.linspace(-3, 3, 30)]
    assert np.diff(along, axis=0).min() >= 0 < np.diff(along, axis=0).max()
    weights = np.random.RandomState(0).exponential(size=len(y))
    tree = CARTRegressor(teacher="forest", min_weight_fraction_leaf=0.05, cp=0).fit(X, y, weights)
    assert min(node.weight for node in tree.nodes_) >= 0.05 * weights.sum()


@pytest.mark.parametrize("repeats", ["counts", "copies"])
def test_repeated_rows_are_counted(repeats, tmp_path):
    X, y = problem(60)
    counts = np.arange(60) % 4 + 1
    rows = np.arange(60).repeat(counts if repeats == "copies" else 1)
    tree = CARTClassifier(teacher="forest", repeats=repeats, cv=2, cp=0)
    tree.fit(X.iloc[rows], labels(y)[rows], counts if repeats == "counts" else None)
    assert sum(rule_rows(tree)) == counts.sum()
    tree.save(tmp_path / "tree.cart")


@pytest.mark.parametrize("criterion", ["poisson", "absolute_error"])
def test_other_criteria_and_several_outputs(criterion):
    X, y = problem()
    counts = np.random.RandomState(0).poisson(np.exp(y / 2)[:, None], (len(y), 2))
    tree = CARTRegressor(teacher="forest", criterion=criterion).fit(X, counts)
    assert tree.predict(X).min() >= 0 and tree.score(X, counts) > 0.1
    both = np.column_stack([labels(y), labels(y, 3)])
    for block in CARTClassifier(teacher="forest").fit(X, both).predict_proba(X):
        assert np.allclose(block.sum(axis=1), 1)


@pytest.mark.parametrize("n_rows", [1, 2, 7])
def test_tiny_and_constant_tables(n_rows):
    X = np.arange(n_rows)[:, None]
    assert CARTRegressor(teacher="forest").fit(X, [5.0] * n_rows).predict([[0]]) == [5.0]
    assert CARTClassifier(teacher="forest").fit(X, ["a"] * n_rows).predict([[0]]) == ["a"]


TABLES = {
    "pandas": lambda X: X.set_index(X.index[::-1]),
    "polars": lambda X: pl.DataFrame(X.to_dict("list")),
    "arrow": lambda X: pa.table(X.to_dict("list")),
    "dict": lambda X: X.to_dict("list"),
    "records": lambda X: X.to_dict("records"),
    "rows": lambda X: X.to_numpy().tolist(),
    "array": lambda X: X.to_numpy(),
    "structured": lambda X: X.to_records(index=False),
    "sparse": lambda X: sparse.csr_matrix(X.to_numpy()),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_model_is_asked_about_the_very_rows_that_the_tree_learns_from(name):
    X, y = problem()
    X = TABLES[name](X[["a", "b", "c"]].clip(lower=0))
    model = CARTRegressor(max_depth=2, cp=0).fit(X, y)
    tree = distil(model, X, cp=1e-9, min_samples_leaf=1, cv=0)
    assert np.allclose(tree.predict(X), model.predict(X))
    assert tree.cp_table_["rel_error"][-1] == 0


def test_a_level_that_only_made_rows_hold_goes_to_its_best_side():
    X, y = {"kind": list("pqr") * 5}, [0.0, 0.1, 1.0] * 5
    data = read_training_set(CARTRegressor(cp=0).get_params(), X, y, None, None, False)
    counts = np.array([1, 0, 1] * 5, np.int32)
    tree = CARTRegressor()
    tree.model_ = fit_model(
        data._replace(observations=Observations.of_cells("counts", counts)), (), None
    )
    assert tree.predict({"kind": list("pqr")}) == pytest.approx([0.05, 0.05, 1])


def test_lookahead_finds_what_the_teacher_knows():
    class Xor:
        def predict(self, X):
            return (X[:, 0] > 0) != (X[:, 1] > 0)

    X = np.random.RandomState(0).normal(size=(500, 6))
    assert distil(Xor(), X, search="lookahead", max_leaves=4, cv=2).fidelity_ > 0.95


def test_the_command_line_takes_a_teacher(tmp_path):
    call = ("fit", save(tmp_path, customers()), "--target", "churned", "--teacher", "forest")
    ok(*call, "--drop", "id", "--folds", "2", "-o", tmp_path / "tree.cart")
    assert cart_core.load(tmp_path / "tree.cart").model_.is_taught
    assert "--teacher is for a single tree" in run(*call, "--trees", "5").err


def test_a_teacher_is_a_parameter_like_any_other(tmp_path):
    X, y = problem()
    teacher = pipeline(ExtraTreeRegressor())
    tree = CARTRegressor(teacher=teacher).set_params(teacher__extratreeregressor__max_depth=4)
    assert tree.get_params()["teacher__extratreeregressor__max_depth"] == 4
    assert "teacher__" not in repr(tree)
    tree.fit(X, y)
    assert not hasattr(teacher[-1], "tree_") and teacher[-1].random_state is None
    for twin in (clone(tree).fit(X, y), pickle.loads(pickle.dumps(tree)).fit(X, y)):
        assert np.array_equal(twin.predict(X), tree.predict(X))
    tree.save(tmp_path / "tree.cart")
    loaded = cart_core.load(tmp_path / "tree.cart")
    assert np.array_equal(loaded.predict(X), tree.predict(X))
    with pytest.raises(ValueError, match=r"set_params\(teacher="):
        loaded.fit(X, y)


@pytest.mark.parametrize(
    ("teacher", "message"),
    [
        ("boosting", "Use None, 'forest'"),
        (LinearRegression, "Give an instance"),
        (LogisticRegression(), "must be a regressor"),
        (KNeighborsRegressor(), "takes no sample_weight"),
    ],
)
def test_a_bad_teacher_is_refused(teacher, message):
    with pytest.raises(ValueError, match=message):
        CARTRegressor(teacher=teacher).fit([[1], [2], [3]], [1, 2, 3], [0.5, 1, 2])


@pytest.mark.parametrize("classifies", [False, True])
def test_fidelity_is_what_new_rows_show(classifies, tmp_path):
    (X, y), (X_new, _) = problem(1000), problem(5000, 1)
    model = pipeline(LogisticRegression() if classifies else LinearRegression())
    model.fit(X, labels(y, 3) if classifies else y)
    tree = distil(model, X, max_leaves=20)
    assert sum(rule_rows(tree)) == len(X)
    for each in (tree, tree.prune(max_leaves=3)):
        assert each.fidelity_ == pytest.approx(each.score(X_new, model.predict(X_new)), abs=0.05)
    tree.save(tmp_path / "tree.cart")
    assert cart_core.load(tmp_path / "tree.cart").fidelity_ == tree.fidelity_
    assert not hasattr(tree.fit(X, model.predict(X)), "fidelity_")


def test_distil_keeps_a_class_that_is_never_predicted():
    X, y = problem()
    y = pd.Series(np.where(np.arange(len(y)) % 20, labels(y), "rare"), name="grade")
    forest = ForestClassifier(20, max_depth=2).fit(X, y)
    tree = distil(forest, X)
    assert "rare" not in forest.predict(X) and "grade" in str(tree.rules())
    assert tree.classes_.tolist() == ["low", "mid", "rare"]
    assert np.abs(tree.predict_proba(X) - forest.predict_proba(X)).mean() < 0.03


def test_distil_takes_anything_that_predicts():
    class Policy:
        def predict(self, X):
            return np.where(X["a"] > 0, "yes", "no")

    X, _ = problem()
    tree = distil(Policy(), X)
    assert tree.get_n_leaves() == 2 and tree.fidelity_ > 0.98
    clusters = KMeans(3, random_state=0).fit(X[["a", "b"]])
    assert distil(clusters, X[["a", "b"]], criterion="gini").classes_.tolist() == [0, 1, 2]
    with pytest.raises(TypeError, match="needs a fitted model"):
        distil(X, Policy())


@pytest.mark.engine
@pytest.mark.parametrize(("library", "prefix"), [("xgboost", "XGB"), ("lightgbm", "LGBM")])
def test_boosting_libraries(library, prefix):
    kind = getattr(need_module(library), f"{prefix}Classifier")
    options = {"enable_categorical": True} if prefix == "XGB" else {"verbose": -1}
    model, (X, y) = kind(n_estimators=20, n_jobs=1, **options), problem(gaps=True)
    assert CARTClassifier(teacher=model).fit(X, labels(y, 3)).score(X, labels(y, 3)) > 0.6
    assert distil(model.fit(X, (y > 0).astype(int)), X).fidelity_ > 0.7
    booster = model.get_booster() if prefix == "XGB" else model.booster_
    assert distil(booster, X).fidelity_ > 0.5
