"""The Python description of routing, on its own and against the compiled scorer."""

from math import nan

import numpy as np
import pytest
from made_models import FEATURES, Ask, Fork, build, random_model, random_rows, raw_row

from cart_core import CARTClassifier
from cart_core._model.routing import Routing
from cart_core._model.schema import OTHER
from cart_core._model.tree import LEFT, RIGHT

pytestmark = pytest.mark.quick

AGE, CITY, SIZE = 0, 3, 6
NO, YES = [1.0, 0.0], [0.0, 1.0]


def decide(fork, values):
    """The side that the root gives a row, and the feature that decided."""
    row = [values.get(feature, nan) for feature in range(len(FEATURES))]
    (step,) = Routing(build(fork).tree).path(row)
    return step.side, step.split and step.split.feature


def test_a_value_on_the_cut_goes_right():
    fork = Fork(Ask(AGE, 1.5), NO, YES)
    assert decide(fork, {AGE: 1.5}) == (RIGHT, AGE)
    assert decide(fork, {AGE: np.nextafter(1.5, 0)}) == (LEFT, AGE)


def test_a_gap_follows_the_first_surrogate_that_can_tell_and_then_the_heavier_side():
    surrogates = Ask(CITY, sides={1: LEFT, 2: RIGHT}), Ask(SIZE, 2.5, flipped=True)
    fork = Fork(Ask(AGE, 1.5), NO, YES, RIGHT, surrogates)
    assert decide(fork, {CITY: 1, SIZE: 1}) == (LEFT, CITY)
    assert decide(fork, {CITY: 3, SIZE: 3}) == (LEFT, SIZE)
    assert decide(fork, {SIZE: 1}) == (RIGHT, SIZE)
    assert decide(fork, {CITY: OTHER, SIZE: OTHER}) == (RIGHT, None)


@pytest.mark.parametrize("code", [OTHER, 3])
def test_an_unseen_level_takes_the_heavier_side_without_asking_surrogates(code):
    fork = Fork(Ask(CITY, sides={1: LEFT, 2: RIGHT}), NO, YES, RIGHT, [Ask(AGE, 1.5)])
    assert decide(fork, {CITY: code, AGE: 0}) == (RIGHT, None)


def test_a_split_on_missing_decides_every_row():
    fork = Fork(Ask(AGE), NO, YES)
    assert decide(fork, {}) == (RIGHT, AGE)
    assert decide(fork, {AGE: np.inf}) == (LEFT, AGE)


@pytest.mark.parametrize("seed", range(10))
def test_paths_end_where_the_compiled_scorer_does(seed):
    estimator = CARTClassifier()
    estimator.model_ = random_model(seed)
    rows = random_rows(seed, 200, gaps=0.3, new_levels=True)
    routing = Routing(estimator.model_.tree)
    leaves = [list(routing.path(row))[-1].child for row in rows]
    assert estimator.apply([raw_row(row) for row in rows]).tolist() == leaves


@pytest.mark.parametrize("seed", range(20))
def test_the_used_features_are_those_of_the_primaries_and_surrogates(seed):
    tree = random_model(seed, depth=1 + seed % 2).tree
    routing = Routing(tree)
    inner = [node for node in range(len(tree.nodes)) if not routing.is_leaf(node)]
    splits = [s for node in inner for s in (routing.primary(node), *routing.surrogates(node))]
    assert tree.used_features().tolist() == sorted({split.feature for split in splits})
