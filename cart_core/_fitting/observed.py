"""What a model keeps of its training rows, so that its rules can say what was observed."""

import dataclasses
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import _prune
from .._model.model import Model
from .._model.tree import CUT, LEAF, GrownTree, Tree, primary_splits
from .._support.arrays import Floats
from .._table.encoded import Encoded, stored_values
from .objective import Objective
from .training_set import TrainingSet


def with_class_rows(
    model: Model, data: TrainingSet, objective: Objective, shares: Floats | None
) -> Model:
    """Add the rows of each class in each node, unless its values show them.

    `shares` are the values before any shrinkage; None if there was none.
    """
    if data.weights is None and objective.class_masses is None and data.settings.monotonic is None:
        if shares is None:
            return model
        n_rows: NDArray[np.int32] = model.tree.nodes["n_rows"]
        class_rows = np.rint(shares * n_rows.reshape(-1, 1)).astype(np.int64)
    else:
        leaves = _prune.find_leaves(model.tree, data.table, len(data.y))
        class_rows = count_class_rows(model, data, leaves)
    return dataclasses.replace(model, class_rows=class_rows)


def count_class_rows(
    model: Model, data: TrainingSet, leaves: NDArray[np.intp]
) -> NDArray[np.int64]:
    """Nodes × classes, from each row's leaf. A row of a table of counts stands for many."""
    n_nodes, width = model.tree.values.shape
    sizes = data.observations.counts if data.observations.kind == "counts" else None
    cells = leaves[:, None] * width + data.y + np.cumsum([0, *map(len, model.target.classes)])[:-1]
    each = None if sizes is None else sizes.repeat(data.y.shape[1])
    at_leaves = np.bincount(cells.ravel(), each, n_nodes * width).astype(np.int64)
    return model.tree.sum_leaves(at_leaves.reshape(n_nodes, width))


def with_event_totals(model: Model, data: TrainingSet, leaves: NDArray[np.intp]) -> Model:
    """Add each node's events and exposure, from each row's leaf. They tell what was observed."""
    n_nodes, weights = len(model.tree.nodes), 1.0 if data.weights is None else data.weights
    with np.errstate(over="ignore"):
        at_leaves = [np.bincount(leaves, each * weights, n_nodes) for each in data.outcomes.T]
        totals = sum_up(model.tree, np.column_stack(at_leaves)).clip(max=sys.float_info.max)
    totals[:, -1] = totals[:, -1].clip(min=sys.float_info.min)
    return dataclasses.replace(model, event_totals=totals, observed_values=None)


def sum_up(tree: Tree, sums: Floats) -> Floats:
    """From the leaves upward. `Tree.sum_leaves` subtracts, which would lose a light node."""
    nodes = tree.nodes
    inner = np.flatnonzero(nodes["left"] != LEAF)
    inner = inner[np.argsort(-nodes["depth"][inner])]
    for level in np.split(inner, np.flatnonzero(np.diff(nodes["depth"][inner])) + 1):
        left, right = nodes["left"][level], nodes["right"][level]
        sums[level] = sums[left] + sums[right]
    return sums


def find_whole_features(tree: GrownTree, table: Encoded) -> tuple[int, ...]:
    """The columns that have two cuts 1 apart, and that hold nothing but whole numbers."""
    splits = primary_splits(tree)
    splits = splits[(splits["kind"] == CUT) & (splits["cut"] == np.rint(splits["cut"]))]
    cuts = set(zip(splits["feature"].tolist(), splits["cut"].tolist(), strict=True))
    features = sorted({feature for feature, cut in cuts if (feature, cut + 1) in cuts})
    columns = ((feature, stored_values(table, feature)[1]) for feature in features)
    return tuple(feature for feature, values in columns if not (np.floor(values) < values).any())


def find_binary_features(tree: GrownTree, table: Encoded) -> tuple[int, ...]:
    """The columns that some split cuts at 1, and that hold nothing but 0 and 1."""
    splits = tree.splits
    features = splits["feature"][(splits["cut"] == 1) & (splits["kind"] == CUT)]
    columns = {feature: stored_values(table, feature)[1] for feature in features.tolist()}
    # The first rows rule out most columns.
    return tuple(
        i for i in sorted(columns) if _is_binary(columns[i][:64]) and _is_binary(columns[i])
    )


def _is_binary(values: NDArray[Any]) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())
