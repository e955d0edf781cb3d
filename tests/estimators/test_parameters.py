"""Every form that a parameter may take, and the error for each that it may not."""

import numpy as np
import pandas as pd
import pytest

from cart_core import CARTClassifier, CARTRegressor, ForestClassifier, ForestRegressor

pytestmark = pytest.mark.quick

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(200, 8)), columns=list("abcdefgh"))
X["town"] = rng.choice(list("pqrs"), 200)
y = np.where(X["a"] + X["b"] + rng.normal(size=200) > 0.7, "yes", "no")
HUGE = 10**400
LABELLED_LOSS = pd.DataFrame([[0, 4], [1, 0]], index=["yes", "no"], columns=["yes", "no"])

BAD_VALUES = {
    "criterion": ["Gini", "squared_error", None, ["gini"]],
    "max_depth": [0, -1, 2.5, "3", True],
    "min_samples_split": [1, 0.0, 1.5, None, np.nan],
    "min_samples_leaf": [0, 1.0, -0.1, "1"],
    "min_weight_fraction_leaf": [0.6, -0.1, np.nan, None],
    "cp": ["best", -0.1, np.nan, np.inf, True, [0.1], HUGE],
    "prune_by": ["risk", None],
    "max_leaves": [0, 2.5],
    "max_surrogates": [-1, 1001, None, HUGE],
    "max_competitors": [-1, 101],
    "split_on_missing": ["no", None],
    "min_level_size": [0, 0.1],
    "level_penalty": [-1, np.inf, "1"],
    "class_weight": ["auto", [1, 2], {"maybe": 2}, {"no": -1}, {"no": "2"}, {"no": 0, "yes": 0}],
    "priors": [[1], [0.5, 0.6], [1.5, -0.5], [np.nan, 1], "equal", {"no": 1}, [1e308, 1e308]],
    "loss_matrix": [[0, 1], [[1, 1], [1, 0]], [[0, -1], [1, 0]], [[0, 0], [1, 0]], [[0, 1], [1]]],
    "monotonic_cst": [[1], {"z": 1}, {"a": 2}, {"a": "up"}, {"town": 1}, 1],
    "interaction_cst": ["pairs", ["a", "b"], [["z"]], [[9]], [[-1]], [[True]], {"a": 1}, 2],
    "feature_costs": [[1], {"z": 1}, {"a": 0}, {"a": -1}, {"a": np.inf}, {"a": "2"}, 2],
    "max_features": [0, 1.5, "auto", True],
    "random_state": [-1, 0.5, "0"],
    "n_jobs": [0, 1.5, "all"],
    "verbose": ["yes", -1],
}


def fitted(**parameters):
    return CARTClassifier(**{"cp": None, **parameters}).fit(X, y)


def rules(**parameters):
    return str(fitted(**parameters).rules())


@pytest.mark.parametrize(
    ("name", "value"),
    [pytest.param(n, v, id=f"{n}-{i}") for n, vs in BAD_VALUES.items() for i, v in enumerate(vs)],
)
def test_a_bad_value_is_named_with_a_remedy(name, value):
    with pytest.raises(ValueError) as caught:
        fitted(**{name: value})
    shown = "<an integer of 1329 bits>" if value is HUGE else repr(value)
    complaint, remedy = str(caught.value).split(" is not valid. ")
    assert complaint == f"{name}={shown}"
    assert remedy.endswith(".")


@pytest.mark.parametrize(
    ("given", "same"),
    [
        ({"criterion": "log_loss"}, {"criterion": "entropy"}),
        ({"min_samples_split": 0.101}, {"min_samples_split": 21}),
        ({"min_samples_split": 1.0}, {"max_depth": 1}),
        ({"min_samples_leaf": 0.051}, {"min_samples_leaf": 11}),
        ({"max_features": "sqrt"}, {"max_features": 3}),
        ({"max_features": "log2"}, {"max_features": 3}),
        ({"max_features": 0.5}, {"max_features": 4}),
        ({"max_features": 0.01}, {"max_features": 1}),
        ({"max_depth": np.int8(2)}, {"max_depth": 2}),
        ({"cp": np.float32(0.25)}, {"cp": 0.25}),
        ({"monotonic_cst": {"b": -1}}, {"monotonic_cst": np.array([0, -1] + [0] * 7)}),
        ({"priors": {"yes": 0.8, "no": 0.2}}, {"priors": (0.2, 0.8)}),
        ({"priors": pd.Series({"yes": 0.8, "no": 0.2})}, {"priors": pd.Series([0.2, 0.8])}),
        ({"monotonic_cst": pd.Series({"b": -1})}, {"monotonic_cst": {"b": -1}}),
        ({"loss_matrix": LABELLED_LOSS}, {"loss_matrix": [[0, 1], [4, 0]]}),
        ({"loss_matrix": [[0, 2.0**1021], [2.0**1023, 0]]}, {"loss_matrix": [[0, 1], [4, 0]]}),
        ({"priors": [0.499, 0.499]}, {"priors": [0.5, 0.5]}),
        ({"class_weight": {"yes": 3}}, {"class_weight": {"no": 1, "yes": 3, "maybe": 9}}),
    ],
    ids=lambda parameters: next(iter(parameters)),
)
def test_two_ways_to_say_the_same(given, same):
    assert rules(**given) == rules(**same) != rules()


@pytest.mark.parametrize("huge", [2**31 - 1, 2**32, HUGE], ids=["int", "long", "more"])
def test_huge_counts_do_not_wrap_around(huge):
    for name in ("max_depth", "max_leaves", "max_features", "n_jobs", "random_state"):
        assert rules(**{name: huge}) == rules()
    for name in ("min_samples_split", "min_samples_leaf"):
        assert fitted(**{name: huge}).get_n_leaves() == 1
    assert rules(min_level_size=huge) == rules(min_level_size=201)


def test_huge_prices_stop_splits():
    assert fitted(cp=1e300, cv=3).get_n_leaves() == 1
    on_town = CARTClassifier(cp=None, level_penalty=1e308).fit(X[["town"]], y)
    assert on_town.get_n_leaves() == 1


@pytest.mark.parametrize("make", [int, np.random.RandomState, np.random.default_rng])
def test_random_state_decides_the_draws(make):
    first, again, other = (rules(max_features=1, random_state=make(seed)) for seed in (1, 1, 2))
    assert first == again != other


def test_no_random_state_follows_numpys_global_seed():
    np.random.seed(3)
    first, second = (rules(max_features=1, random_state=None) for _ in range(2))
    np.random.seed(3)
    assert rules(max_features=1, random_state=None) == first != second


def test_auto_prunes_by_error_only_with_losses():
    loss = [[0, 1], [4, 0]]
    assert fitted().cp_table_ == fitted(prune_by="impurity").cp_table_
    assert (
        fitted(loss_matrix=loss).cp_table_ == fitted(loss_matrix=loss, prune_by="error").cp_table_
    )


@pytest.mark.parametrize(
    "parameters",
    [{"priors": [0.5, 0.5]}, {"loss_matrix": 1 - np.eye(2)}, {"monotonic_cst": {"a": 1}}],
)
def test_some_parameters_need_a_single_output(parameters):
    with pytest.raises(ValueError, match="y has 2 outputs"):
        CARTClassifier(**parameters).fit(X, np.stack([y, y], axis=1))


def test_monotonic_constraints_need_two_classes():
    with pytest.raises(ValueError, match="y has 3 classes"):
        CARTClassifier(monotonic_cst={"a": 1}).fit(X, np.arange(200) % 3)


def test_a_regressor_names_its_own_criteria():
    with pytest.raises(ValueError, match=r"criterion='gini'.*'squared_error'"):
        CARTRegressor(criterion="gini").fit(X, X["a"])


def test_n_jobs_is_checked_when_scoring_too():
    with pytest.raises(ValueError, match="n_jobs=0"):
        fitted().set_params(n_jobs=0).predict(X)


def test_set_params_changes_nothing_if_a_name_is_unknown():
    tree = CARTRegressor()
    with pytest.raises(ValueError, match="minsplit=5"):
        tree.set_params(max_depth=2, minsplit=5)
    assert tree.max_depth is None


@pytest.mark.parametrize(
    ("one", "other", "differing"),
    [
        (CARTClassifier, CARTRegressor, {"criterion"}),
        (ForestClassifier, ForestRegressor, {"criterion", "max_features"}),
        (CARTClassifier, ForestClassifier, {"max_features", "max_surrogates", "min_samples_leaf"}),
        (CARTRegressor, ForestRegressor, {"max_features", "max_surrogates", "min_samples_leaf"}),
    ],
)
def test_the_constructors_agree_on_their_shared_defaults(one, other, differing):
    ours, theirs = one().get_params(), other().get_params()
    shared = ours.keys() & theirs.keys()
    assert {name for name in shared if repr(ours[name]) != repr(theirs[name])} == differing


def test_repr_shows_what_differs_from_the_defaults():
    assert repr(CARTRegressor()) == "CARTRegressor()"
    tree = CARTClassifier(cp=None, priors=np.array([0.5, 0.5]))
    assert repr(tree) == "CARTClassifier(cp=None, priors=array([0.5, 0.5]))"


@pytest.mark.parametrize("estimator_class", [CARTClassifier, CARTRegressor])
def test_the_rpart_preset_is_ordinary_parameters(estimator_class):
    expected = estimator_class(
        cp=0.01,
        prune_by="error",
        min_samples_split=20,
        min_samples_leaf=2,
        max_depth=30,
        split_on_missing=False,
        min_level_size=1,
        level_penalty=0,
        repeats="rows",
        round_cuts=False,
        missing_side="surrogates",
    )
    assert estimator_class.rpart(min_samples_leaf=2).get_params() == expected.get_params()
    assert estimator_class.rpart(min_samples_split=90).min_samples_leaf == 7
