"""The subtrees along a tree's pruning sequence."""

import dataclasses
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import _prune
from .cp_table import CpTable
from .forest import Forest
from .model import TIE, Model
from .tree import LEAF, Branches, GrownTree, Tree

#: A cp that was copied from a printout may lie this far below the model's own.
_PRINTED_PRECISION = 1e-5
#: With cp="auto", twice the leaves must lower the loss by up to 1.8%.
_MAX_SIZE_EXPONENT = 0.026
#: Beyond what a person reads, each so many more must also lower it by a standard error.
_READABLE_LEAVES, _LEAVES_PER_STANDARD_ERROR = 50, 100
CP_RULES = ("auto", "min", "1se")


def cut_back(tree: GrownTree | Tree, cp: float | None) -> GrownTree:
    """A copy, in preorder, of the smallest subtree that minimises risk + cp × splits.

    None keeps every split.
    """
    if isinstance(tree, GrownTree) and tree.exposures is not None:
        shape, kept = pruned_shape(tree, cp)
        return GrownTree(
            shape.nodes, shape.splits, shape.levels, tree.values[kept], tree.exposures[kept]
        )
    return GrownTree(*_prune.subtree(tree, -1.0 if cp is None else cp * (1 + TIE)))


def subtree(tree: GrownTree | Tree, cp: float | None) -> Tree:
    """`cut_back`, as a finished tree."""
    return Tree(*cut_back(tree, cp)[:4])


def pruned_shape(tree: GrownTree | Tree, cp: float | None) -> tuple[Branches, NDArray[np.intp]]:
    """`cut_back` without its values, which may be many, and where its nodes are in `tree`."""
    positions = np.arange(len(tree.nodes), dtype=np.float64)[:, None]
    nodes, splits, levels, kept, _ = cut_back(
        GrownTree(tree.nodes, tree.splits, tree.levels, positions), cp
    )
    return Branches(nodes, splits, levels), kept[:, 0].astype(np.intp)


def member_model(forest: Forest, index: int) -> Model:
    """A forest's tree on its own, with the pruning sequence that the forest does without."""
    tree, unit = forest.trees[index].expanded(), forest.root_impurities[index]
    nodes = tree.nodes.copy()
    _prune.set_complexities(nodes)
    table = CpTable(_prune.pruning_sequence(nodes, 0.0))
    kept = None if forest.calibration else forest.leaf_rows  # that holds only for the whole forest
    tree = dataclasses.replace(tree, nodes=nodes)
    return Model(
        forest.schema,
        forest.target,
        tree,
        table,
        None,
        unit,
        unit,
        shrinkage=forest.shrinkage,
        leaf_rows=kept and kept.member(index),
    )


def count_rows_within(table: Mapping[str, NDArray[Any]], max_leaves: int | None) -> int:
    """How many of the table's first rows have at most `max_leaves` leaves."""
    n_splits = table["n_splits"]
    if max_leaves is None or max_leaves > int(n_splits[-1]):
        return len(n_splits)
    return int(np.searchsorted(n_splits, max_leaves))


def choose_cp(table: CpTable, rule: str, max_leaves: int | None, n_observations: int) -> float:
    """The cp that one of the `CP_RULES` picks by the cross-validated errors."""
    errors = table["cv_error"][: count_rows_within(table, max_leaves)]
    if rule == "auto":
        # Where a tree explains little, as with a rare class, a small gain is much of what there is.
        explained = 1 - errors.min() / errors[0] if errors[0] > 0 else 0.0
        exponent = min(_MAX_SIZE_EXPONENT, 0.15 * explained + 3 / n_observations)
        n_leaves, spread = table["n_splits"][: len(errors)] + 1.0, table["cv_std"][errors.argmin()]
        excess = np.maximum(n_leaves - _READABLE_LEAVES, 0) / _LEAVES_PER_STANDARD_ERROR
        errors = errors * n_leaves**exponent + spread * excess
    best = int(np.argmax(errors <= errors.min() + TIE))
    margin = table["cv_std"][best] if rule == "1se" else 0.0
    return float(table["cp"][np.argmax(errors <= errors[best] + margin + TIE)])


def prune(model: Model, *, cp: float | str | None = None, max_leaves: int | None = None) -> Model:
    """A smaller model. Its cp table ends at its own row."""
    if cp is None and max_leaves is None:
        raise ValueError("prune needs cp or max_leaves, as in prune(max_leaves=5).")
    table = model.cp_table
    if max_leaves is not None:
        _check_max_leaves(model, max_leaves, is_alone=cp is None)
    price = 0.0 if cp is None else _checked_cp(model, cp, max_leaves)
    if max_leaves is not None and max_leaves < model.tree.n_leaves:
        price = max(price, float(table["cp"][count_rows_within(table, max_leaves) - 1]))
    elif cp is None:
        return model
    shape, kept = pruned_shape(model.tree, price)
    tree = Tree(shape.nodes, shape.splits, shape.levels, model.tree.values[kept])
    n_rows = count_rows_within(table, tree.n_leaves)
    columns = {name: column[:n_rows].copy() for name, column in table.items()}
    columns["cp"][-1] = price
    rows, values = model.class_rows, model.observed_values
    still_split = np.where(tree.nodes["left"] == LEAF, -1, kept)
    return dataclasses.replace(
        model,
        tree=tree,
        cp=price,
        cp_table=CpTable(columns),
        class_rows=None if rows is None else rows[kept],
        event_totals=None if model.event_totals is None else model.event_totals[kept],
        observed_values=None if values is None else values[kept],
        edited=tuple(np.flatnonzero(np.isin(still_split, model.edited)).tolist()),
        edited_missing=tuple(np.flatnonzero(np.isin(still_split, model.edited_missing)).tolist()),
        leaf_rows=model.leaf_rows and model.leaf_rows.pruned(kept),
    )


def _checked_cp(model: Model, cp: Any, max_leaves: int | None) -> float:
    if isinstance(cp, str) and cp in CP_RULES:
        if model.edited:
            raise ValueError(
                f"cp={cp!r} needs cross-validated errors, which a tree that was split by hand "
                "cannot have. Give max_leaves, or a number as cp."
            )
        if "cv_error" not in model.cp_table:
            remedy = "cv=10" if model.is_taught else f"cp={cp!r}"
            raise ValueError(f"cp={cp!r} needs cross-validated errors. Refit with {remedy}.")
        price = choose_cp(model.cp_table, cp, max_leaves, model.n_observations)
    elif isinstance(cp, Real) and not isinstance(cp, bool) and 0 <= float(cp) < np.inf:
        price = float(cp)
    else:
        raise ValueError(f"cp must be 'auto', 'min', '1se' or a number of 0 or more, not {cp!r}.")
    if price < (model.cp or 0.0) * (1 - _PRINTED_PRECISION):
        raise ValueError(
            f"cp={cp!r} asks for a larger tree than this one, which was pruned at "
            f"cp={model.cp!r}. Refit with cp={cp!r}, or with cp=None and then prune."
        )
    return max(price, model.cp or 0.0)


def _check_max_leaves(model: Model, max_leaves: Any, *, is_alone: bool) -> None:
    if isinstance(max_leaves, bool) or not isinstance(max_leaves, Integral) or max_leaves < 1:
        raise ValueError(f"max_leaves must be a whole number of 1 or more, not {max_leaves!r}.")
    n_leaves, table = model.tree.n_leaves, model.cp_table
    if is_alone and model.cp is not None and int(max_leaves) > n_leaves:
        larger = table["n_splits"][table["n_splits"] >= n_leaves]
        # Beyond the table, a larger subtree may exist unless growth ran to its end.
        if larger[0] < int(max_leaves) if len(larger) else table["cp"][-1] > 0:
            raise ValueError(
                f"max_leaves={max_leaves} asks for a larger tree than this one, which has "
                f"{n_leaves} leaves. Refit with cp=0 and max_leaves={max_leaves}."
            )
