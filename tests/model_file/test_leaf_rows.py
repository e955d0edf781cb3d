"""The training rows that a model keeps are in the right nodes, after pruning and in a file."""

from dataclasses import replace

import numpy as np
import pytest
from damage import loaded_or_refused, parts, places, sealed
from scipy.sparse import csc_array

from cart_core import CARTRegressor, ForestRegressor
from cart_core._fitting.leaf_rows import keep_rows
from cart_core._model_file import dumps, loads
from cart_core._table.encoded import Sparse

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 3))
TARGETS = np.column_stack([X[:, 0] + RNG.normal(size=40), np.arange(40)])  # then the row's number
WEIGHTS = RNG.uniform(1, 2, 40)


def with_rows(estimator, table=X):
    model = estimator.fit(X, TARGETS[:, 0]).model_
    kept = keep_rows(model.trees, table, TARGETS, WEIGHTS, 1)
    estimator.model_ = replace(model, leaf_rows=kept)
    return estimator


def check_every_node(tree):
    kept, paths = tree.model_.leaf_rows, tree.decision_path(X).toarray()
    for node, passes in enumerate(paths.T):
        rows = kept.trees[0].in_node(tree.model_.tree, node)
        numbers = kept.targets[rows, 1].astype(int)
        assert sorted(numbers) == np.flatnonzero(passes).tolist()
        assert np.array_equal(kept.targets[rows], TARGETS[numbers])
        assert np.array_equal(kept.weights[rows], WEIGHTS[numbers])
        assert tree.model_.tree.nodes["left"][node] >= 0 or np.all(np.diff(rows) > 0)


def reloaded(estimator):
    estimator.model_ = loads(dumps(estimator.model_, "", {}))[0]
    return estimator


def test_every_node_has_its_rows_after_pruning_and_loading():
    matrix = csc_array(X)
    sparse = Sparse(matrix.data, matrix.indices, matrix.indptr.astype(np.int64), X.shape)
    tree = with_rows(CARTRegressor(cp=None), sparse)
    for n_leaves in (tree.get_n_leaves(), 6, 3, 1):
        check_every_node(tree.prune(max_leaves=n_leaves))
        check_every_node(reloaded(tree.prune(max_leaves=n_leaves)))


def test_each_of_a_forests_trees_has_its_own_rows():
    forest = reloaded(with_rows(ForestRegressor(3)))
    for tree in forest.estimators_:
        check_every_node(tree)
        check_every_node(tree.prune(max_leaves=2))


def test_only_a_model_with_rows_requires_the_extension():
    tree = with_rows(CARTRegressor(cp=None))
    assert parts(dumps(tree.model_, "", {}))[0]["requires"] == ["leaf_rows"]
    assert "requires" not in parts(dumps(tree.fit(X, X[:, 0]).model_, "", {}))[0]


def test_each_fault_of_the_rows_is_named():
    model = with_rows(CARTRegressor(cp=None)).model_
    kept = model.leaf_rows
    for change, reason in [
        ({"targets": kept.targets[::-1]}, "out of order"),
        ({"targets": kept.targets + np.inf}, "not finite"),
        ({"weights": kept.weights * 0}, "weight is out of range"),
        ({"trees": kept.pruned(np.array([0])).trees}, "not in its leaves"),
    ]:
        with pytest.raises(ValueError, match=reason):
            dumps(replace(model, leaf_rows=replace(kept, **change)), "", {})


def test_damaged_rows_are_refused_or_whole():
    model = with_rows(ForestRegressor(2)).model_
    header, arrays = parts(dumps(model, "", {}))
    start = len(parts(dumps(replace(model, leaf_rows=None), "", {}))[1])
    rng, files = np.random.default_rng(0), []
    for position in rng.integers(start, len(arrays), 300):
        mutant = bytearray(arrays)
        mutant[position] = rng.choice([*b"\x00\x01\x7f\xffBHIfdP=", rng.integers(256)])
        files.append(sealed(header, bytes(mutant)))
    for container, key in [
        (header, "leaf_rows"),
        (header, "requires"),
        *places(header["leaf_rows"]),
    ]:
        original = container[key]
        for container[key] in (None, True, 0, -1, 1, 2**31 - 1, 2**70, 1.0, "", [], [[]], {}):
            files.append(sealed(header, arrays))
        container[key] = original
    loaded = list(filter(None, map(loaded_or_refused, files)))
    assert 0 < len(loaded) < len(files)
    for forest in loaded:
        for tree, rows in zip(forest.trees, forest.leaf_rows.trees, strict=True):
            assert len(set(rows.in_node(tree, 0))) == len(rows.rows) <= 40
        assert dumps(forest, "", {})
