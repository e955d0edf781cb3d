"""The extension that holds the calibration of a model's quantiles."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._model.distributions import SHARES, Calibration
from .._model.forest import Forest
from .._model.model import Model
from .arrays import MAX_INT32, ArrayReader, ArrayWriter
from .faults import require

#: Within these, no arithmetic of a forest's quantiles can overflow.
_MAX_LEVEL, _MAX_FOREST_VALUE = 1e100, 1e150


def describe_calibration(calibration: Calibration) -> dict[str, Any]:
    """Its entry in the header."""
    sizes, shift = list(calibration.n_leaves), calibration.shift
    return {"n_leaves": sizes, "shift": shift, "own_folds": calibration.has_own_folds}


def pack_calibration(model: Model | Forest, arrays: ArrayWriter) -> None:
    assert model.calibration is not None
    _check(model, model.calibration)
    arrays.floats(model.calibration.levels.ravel())


def with_calibration(form: Any, model: Model | Forest, arrays: ArrayReader) -> Model | Forest:
    kinds = {"n_leaves": list, "shift": float, "own_folds": bool}
    is_valid = type(form) is dict and all(type(form.get(key)) is kinds[key] for key in kinds)
    require(is_valid, "its calibration is malformed")
    sizes = form["n_leaves"]
    is_valid = sizes and all(type(size) is int and 0 < size <= MAX_INT32 for size in sizes)
    require(is_valid and sizes == sorted(set(sizes)), "its calibrated sizes are malformed")
    levels = arrays.floats("quantile_levels", len(sizes) * len(SHARES)).reshape(len(sizes), -1)
    calibration = Calibration(levels, tuple(sizes), form["shift"], form["own_folds"])
    _check(model, calibration)
    return replace(model, calibration=calibration)


def _check(model: Model | Forest, calibration: Calibration) -> None:
    kept, levels, is_forest = model.leaf_rows, calibration.levels, isinstance(model, Forest)
    is_fit = not model.target.classes and len(model.target.names) == 1
    require(is_fit, "it has quantiles, but is no regression of one output")
    is_fit = kept is not None and kept.targets.shape[1] >= 1 + is_forest
    require(is_fit, "it has quantiles, but not their targets")
    assert kept is not None
    require(all(len(tree.rows) for tree in kept.trees), "a tree has no rows for its quantiles")
    is_valid = np.abs(levels).max() <= _MAX_LEVEL and np.all(levels[:, 1:] >= levels[:, :-1])
    require(is_valid and 0 <= calibration.shift <= 1, "its calibration is out of range")
    if is_forest:
        largest = max(np.abs(tree.expanded().values).max() for tree in model.trees)
        is_valid = max(largest, np.abs(kept.targets).max()) <= _MAX_FOREST_VALUE
        require(is_valid, "a value is too large for its quantiles")
