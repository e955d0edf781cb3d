"""A calibration survives its file, and a damaged one is refused or safe to use."""

from dataclasses import replace

import numpy as np
import pytest
from damage import loaded_or_refused, parts, places, sealed

import cart_core
from cart_core import CARTRegressor, ForestRegressor
from cart_core._model_file import dumps

X = np.random.default_rng(0).normal(size=(40, 3))
Q = [0, 0.05, 0.5, 0.95, 1]
both = pytest.mark.parametrize("kind", [CARTRegressor, ForestRegressor])


def fitted(kind):
    given = {"cp": None} if kind is CARTRegressor else {"n_estimators": 3}
    return kind(quantiles=True, **given).fit(X, X[:, 0] + X[:, 1], 1 + X[:, 2] ** 2)


@both
def test_quantiles_come_back_bit_for_bit(kind, tmp_path):
    models = [fitted(kind)]
    if kind is CARTRegressor:
        models.append(models[0].prune(max_leaves=4))
    for model in models:
        model.save(tmp_path / "model.cart")
        loaded = cart_core.load(tmp_path / "model.cart")
        assert loaded.quantiles is True
        assert np.array_equal(loaded.predict_quantiles(X, Q), model.predict_quantiles(X, Q))
    assert parts(dumps(model.model_, "", {}))[0]["requires"] == ["leaf_rows", "quantiles"]


def test_each_fault_is_named():
    forest = fitted(ForestRegressor).model_
    kept, calibration = forest.leaf_rows, forest.calibration
    empty = kept.trees[0].group(np.full(40, -1), len(forest.trees[0].nodes))
    for change, reason in [
        ({"leaf_rows": None}, "not their targets"),
        ({"leaf_rows": replace(kept, targets=kept.targets[:, :1])}, "not their targets"),
        ({"leaf_rows": replace(kept, targets=kept.targets * 1e200)}, "too large"),
        ({"leaf_rows": replace(kept, trees=(empty, *kept.trees[1:]))}, "no rows"),
        ({"calibration": replace(calibration, levels=-calibration.levels)}, "out of range"),
        ({"calibration": replace(calibration, shift=2.0)}, "out of range"),
    ]:
        with pytest.raises(ValueError, match=reason):
            dumps(replace(forest, **change), "", {})


@both
@pytest.mark.filterwarnings("error")
def test_a_damaged_file_is_refused_or_gives_ordered_quantiles(kind):
    model, rng, files = fitted(kind), np.random.default_rng(0), []
    header, arrays = parts(dumps(model.model_, "", {}))
    for position in rng.integers(len(arrays), size=400):
        mutant = bytearray(arrays)
        mutant[position] = rng.choice([*b"\x00\x01\x7f\xffBHIfdP=", rng.integers(256)])
        files.append(sealed(header, bytes(mutant)))
    own = [(header, "quantiles"), *places(header["quantiles"]), *places(header["requires"])]
    for container, key in own:
        original = container[key]
        for container[key] in (None, True, 0, 1, 2**70, 1.0, np.nan, "quantiles", [], [[]], {}):
            files.append(sealed(header, arrays))
        container[key] = original
    loaded = list(filter(None, map(loaded_or_refused, files)))
    assert 0 < len(loaded) < len(files)
    for model.model_ in loaded:
        values = model.predict_quantiles(X, Q)
        assert np.isfinite(values).all() and np.all(values[:, 1:] >= values[:, :-1])
