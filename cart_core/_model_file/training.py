"""The header's optional account of the training rows. No prediction depends on it."""

import sys
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from .._model.forest import Forest
from .._model.model import Model, Repeats, RepeatsKind, Target
from .._model.tree import LEAF, Tree
from .arrays import MAX_INT32
from .faults import require


def pack_training(model: Model | Forest) -> dict[str, Any]:
    form: dict[str, Any] = {}
    if model.repeats is not None:
        form["repeats"] = list(model.repeats)
    if model.shrinkage:
        form["shrinkage"] = model.shrinkage
    if isinstance(model, Forest):
        if model.held_out_gains is not None:
            form["held_out_gains"] = model.held_out_gains.tolist()
        return form
    if model.whole_features:
        form["whole_features"] = list(model.whole_features)
    if model.observed_values is not None:
        form["observed_values"] = model.observed_values.ravel().tolist()
    if model.is_taught:
        form["taught"] = True
    if model.binary_features:
        form["binary_features"] = list(model.binary_features)
    if model.edited:
        form["edited"] = list(model.edited)
    if model.edited_missing:
        form["edited_missing"] = list(model.edited_missing)
    if model.class_rows is not None:
        form["class_rows"] = model.class_rows[model.tree.nodes["left"] == LEAF].ravel().tolist()
    return form


def unpack_repeats(form: dict[str, Any]) -> Repeats | None:
    if "repeats" not in form:
        return None
    entries = form["repeats"]
    is_valid = type(entries) is list and len(entries) == 3 and entries[0] in get_args(RepeatsKind)
    require(is_valid and _are_within(entries[1:], int, MAX_INT32), "its repeats are malformed")
    return Repeats(*entries)


def unpack_shrinkage(form: dict[str, Any]) -> float:
    strength: float = form.get("shrinkage", 0.0)
    require(_are_within([strength], float, sys.float_info.max), "its shrinkage is malformed")
    return strength


def unpack_taught(form: dict[str, Any]) -> bool:
    is_taught: bool = form.get("taught", False)
    require(type(is_taught) is bool, "it does not say whether it was taught")
    return is_taught


def unpack_binary_features(form: dict[str, Any], n_features: int) -> tuple[int, ...]:
    features = form.get("binary_features", [])
    require(_are_within(features, int, n_features - 1), "it calls an unknown column binary")
    return tuple(features)


def unpack_whole_features(form: dict[str, Any], n_features: int) -> tuple[int, ...]:
    features = form.get("whole_features", [])
    require(_are_within(features, int, n_features - 1), "it calls an unknown column whole")
    return tuple(features)


def unpack_edited(form: dict[str, Any], tree: Tree) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """`Model.edited` and `Model.edited_missing`."""
    edited, missing = form.get("edited", []), form.get("edited_missing", [])
    for nodes in (edited, missing):
        is_valid = _are_within(nodes, int, len(tree.nodes) - 1) and nodes == sorted(set(nodes))
        require(is_valid, "its edited splits are malformed")
    are_inner = LEAF not in tree.nodes["left"][edited + missing]
    fit = are_inner and not tree.nodes["n_surrogates"][missing].any()
    require(fit, "its edited splits misfit its nodes")
    return tuple(edited), tuple(missing)


def unpack_observed_values(form: dict[str, Any], tree: Tree) -> NDArray[np.float64] | None:
    if "observed_values" not in form:
        return None
    values, most = form["observed_values"], sys.float_info.max
    is_valid = _are_within(values, float, most, -most) and len(values) == tree.values.size
    require(is_valid, "its observed values are malformed")
    return np.reshape(values, tree.values.shape)


def unpack_gains(form: dict[str, Any], n_features: int) -> NDArray[np.float64] | None:
    if "held_out_gains" not in form:
        return None
    gains = form["held_out_gains"]
    is_valid = _are_within(gains, float, 1) and len(gains) == n_features
    require(is_valid, "its importances are not a share for each column")
    return np.array(gains)


def unpack_class_rows(form: dict[str, Any], tree: Tree, target: Target) -> NDArray[np.int64] | None:
    if "class_rows" not in form:
        return None
    entries, width = form["class_rows"], tree.values.shape[1]
    is_valid = _are_within(entries, int, MAX_INT32) and len(entries) == tree.n_leaves * width
    require(is_valid and target.classes, "its classes' rows are malformed")
    at_leaves = np.zeros(tree.values.shape, np.int64)
    at_leaves[tree.nodes["left"] == LEAF] = np.reshape(entries, (-1, width))
    rows = tree.sum_leaves(at_leaves)
    starts = np.cumsum([0, *map(len, target.classes)])[:-1]
    add_up = np.add.reduceat(rows, starts, axis=1) == tree.nodes["n_rows"][:, None]
    require(add_up.all(), "its classes' rows do not add up")
    return rows


def _are_within(values: Any, kind: type[float], most: float, least: float = 0) -> bool:
    return type(values) is list and all(type(v) is kind and least <= v <= most for v in values)
