"""A single tree or a forest as a run of arrays: its trees, then what it keeps beside them."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.cp_table import CpTable
from .._model.forest import Forest
from .._model.model import Model
from .._model.tree import SparseTree, Tree
from .arrays import ArrayReader, ArrayWriter
from .checks import TreeCheck, check_cp_table
from .exposure import describe_exposure, pack_exposure, unpack_exposure
from .header import (
    EXPOSURE,
    LEAF_ROWS,
    QUANTILES,
    SURVIVAL,
    ForestEntry,
    Header,
    Pruning,
    TreeEntry,
)
from .leaf_rows import describe_leaf_rows, pack_leaf_rows, unpack_leaf_rows
from .quantiles import describe_calibration, pack_calibration, with_calibration
from .survival import describe_survival, unpack_survival
from .training import (
    unpack_binary_features,
    unpack_class_rows,
    unpack_edited,
    unpack_gains,
    unpack_observed_values,
    unpack_repeats,
    unpack_shrinkage,
    unpack_taught,
    unpack_whole_features,
)
from .trees import pack_tree, unpack_tree


def describe_extensions(model: Model | Forest) -> dict[str, Any]:
    """`Header.extensions`."""
    entries: dict[str, Any] = {}
    if model.target.exposure is not None:
        entries[EXPOSURE] = describe_exposure(model)
    if model.leaf_rows is not None:
        entries[LEAF_ROWS] = describe_leaf_rows(model.leaf_rows)
    if model.target.survival is not None:
        entries[SURVIVAL] = describe_survival(model)
    if model.calibration is not None:
        entries[QUANTILES] = describe_calibration(model.calibration)
    return entries


def pack_model(
    model: Model | Forest, arrays: ArrayWriter
) -> tuple[list[TreeEntry], ForestEntry | None]:
    entries = _pack_plain(model, arrays)
    if model.target.exposure is not None:
        pack_exposure(model, arrays)
    if model.leaf_rows is not None:
        pack_leaf_rows(model.leaf_rows, model.trees, arrays)
    if model.calibration is not None:
        pack_calibration(model, arrays)
    return entries


def unpack_model(header: Header, arrays: ArrayReader) -> Model | Forest:
    model, entries = _unpack_plain(header, arrays), header.extensions
    if EXPOSURE in entries:
        model = unpack_exposure(entries[EXPOSURE], model, arrays)
    if LEAF_ROWS in entries:
        model = replace(model, leaf_rows=unpack_leaf_rows(entries[LEAF_ROWS], model.trees, arrays))
    if SURVIVAL in entries:
        model = unpack_survival(entries[SURVIVAL], model)
    if QUANTILES in entries:
        model = with_calibration(entries[QUANTILES], model, arrays)
    return model


def _pack_plain(
    model: Model | Forest, arrays: ArrayWriter
) -> tuple[list[TreeEntry], ForestEntry | None]:
    check = TreeCheck(model.schema, model.target)
    for tree in model.trees:
        pack_tree(tree, arrays, check, has_complexities=isinstance(model, Model))
    if isinstance(model, Model):
        pruning = _pack_pruning(model, arrays)
        return [TreeEntry(len(model.tree.nodes), model.root_impurity, pruning)], None
    members = zip(model.trees, model.root_impurities, strict=True)
    entries = [
        TreeEntry(len(tree.nodes), unit, None, isinstance(tree, SparseTree))
        for tree, unit in members
    ]
    return entries, _pack_out_of_bag(model, arrays)


def _unpack_plain(header: Header, arrays: ArrayReader) -> Model | Forest:
    schema, target = header.schema, header.target
    check = TreeCheck(schema, target)
    trees = tuple(unpack_tree(entry, arrays, check) for entry in header.trees)
    units = tuple(entry.root_impurity for entry in header.trees)
    repeats = unpack_repeats(header.training)
    if (forest := header.forest) is None:
        pruning, tree = header.trees[0].pruning, trees[0]
        assert pruning is not None and isinstance(tree, Tree)
        table = _unpack_cp_table(pruning, arrays)
        class_rows = unpack_class_rows(header.training, tree, target)
        return Model(
            schema,
            target,
            tree,
            table,
            pruning.cp,
            units[0],
            pruning.root_risk,
            class_rows,
            repeats,
            unpack_shrinkage(header.training),
            unpack_observed_values(header.training, tree),
            unpack_whole_features(header.training, len(schema.features)),
            unpack_binary_features(header.training, len(schema.features)),
            unpack_taught(header.training),
            *unpack_edited(header.training, tree),
        )
    values = _unpack_gappy("oob_values", (forest.oob_rows, check.width), arrays)
    n_importances = len(schema.features) * forest.oob_importances
    importances = _unpack_gappy("oob_importances", (n_importances,), arrays)
    gains = unpack_gains(header.training, len(schema.features))
    return Forest(
        schema,
        target,
        trees,
        units,
        values,
        forest.oob_score,
        importances,
        gains,
        repeats,
        unpack_shrinkage(header.training),
    )


def _pack_pruning(model: Model, arrays: ArrayWriter) -> Pruning:
    table = model.cp_table
    check_cp_table(table)
    for name, column in table.items():
        (arrays.integers if name == "n_splits" else arrays.floats)(column)
    return Pruning(model.cp, model.root_risk, len(table["cp"]), list(table))


def _unpack_cp_table(pruning: Pruning, arrays: ArrayReader) -> CpTable:
    columns = {
        name: arrays.integers(name, pruning.cp_rows).astype(np.int64)
        if name == "n_splits"
        else arrays.floats(name, pruning.cp_rows)
        for name in pruning.cp_columns
    }
    table = CpTable(columns)
    check_cp_table(table)
    return table


def _pack_out_of_bag(forest: Forest, arrays: ArrayWriter) -> ForestEntry:
    values, importances = forest.oob_values, forest.oob_importances
    for result in (values, importances):
        if result is not None:
            is_gap = np.isnan(result).ravel()
            arrays.floats(np.where(is_gap, 0.0, result.ravel()))
            arrays.integers(is_gap, default=0)
    n_rows = 0 if values is None else len(values)
    return ForestEntry(n_rows, forest.oob_score, importances is not None)


def _unpack_gappy(name: str, shape: tuple[int, ...], arrays: ArrayReader) -> NDArray[Any] | None:
    if not shape[0]:
        return None
    flat = arrays.floats(name, math.prod(shape))  # first, as proof that the file holds so many
    flat[arrays.integers(name, len(flat), default=0, most=1) == 1] = np.nan
    return flat.reshape(shape)
