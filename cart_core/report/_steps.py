"""The stops of the slider and the pruning curve."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.cp_text import cp_text
from .._model.model import TIE, Model
from .._model.pruning import CP_RULES, choose_cp, count_rows_within, prune, pruned_shape
from .._model.tree import LEAF
from .._support.text import percent
from ._bounds import MAX_CURVE_POINTS, MAX_STEPS
from ._importance import describe_importance


def smaller_trees(model: Model) -> list[int]:
    """The rows of the cp table whose trees are smaller than the model's, thinned if many."""
    return _thinned(model, n_smaller_trees(model), MAX_STEPS - 1)


def n_smaller_trees(model: Model) -> int:
    return count_rows_within(model.cp_table, model.tree.n_leaves - 1)


def step_models(model: Model) -> list[Model]:
    """The model at each stop, from the root alone to `model` itself."""
    models = [model]
    for row in reversed(smaller_trees(model)):
        # Pruning the previous result is the same tree as pruning `model`, for less work.
        models.append(prune(models[-1], cp=float(model.cp_table["cp"][row])))
    return models[::-1]


def leaves_of(step: Model, model: Model) -> NDArray[np.intp]:
    """The ids that a stop's leaves have in the fitted tree, from left to right."""
    leaves = np.flatnonzero(step.tree.nodes["left"] == LEAF)
    return leaves if step is model else pruned_shape(model.tree, step.cp)[1].take(leaves)


def split_prices(model: Model) -> NDArray[np.float64]:
    """The values of cp at which the tree loses splits, ascending, and then infinity."""
    nodes = model.tree.nodes
    is_inner = nodes["left"] != LEAF
    prices: NDArray[np.float64] = nodes["complexity"][is_inner]
    return np.append(np.sort(prices), np.inf)


def price_text(cp: float, prices: NDArray[np.float64], digits: int = 3) -> str:
    """A short cp that prunes the tree with these `split_prices` just as this one does."""
    return cp_text(cp, float(prices[prices.searchsorted(cp * (1 + TIE), "right")]), digits)


def describe_step(step: Model) -> dict[str, Any]:
    """The figures of one stop."""
    nodes, table = step.tree.nodes, step.cp_table
    row = count_rows_within(table, step.tree.n_leaves) - 1
    is_validated = "cv_error" in table and table["n_splits"][row] + 1 == step.tree.n_leaves
    return {
        "leaves": step.tree.n_leaves,
        "depth": step.tree.depth,
        "cp": None if step.cp is None else price_text(step.cp, split_prices(step)),
        "error": float(nodes["risk"][nodes["left"] == LEAF].sum()),
        "cvError": _finite(table["cv_error"][row]) if is_validated else None,
        "cvStd": _finite(table["cv_std"][row]) if is_validated else None,
        "importance": describe_importance(step.schema, step.importances, percent),
    }


def describe_curve(model: Model) -> list[dict[str, Any]]:
    """Points of the cp table, which may go on to trees larger than the model's."""
    table = model.cp_table
    rows = {*_thinned(model, len(table["cp"]), MAX_CURVE_POINTS), *smaller_trees(model)}
    rows.add(count_rows_within(table, model.tree.n_leaves) - 1)
    keys = {"error": "rel_error", "cvError": "cv_error", "cvStd": "cv_std"}
    return [
        {
            "leaves": int(table["n_splits"][row]) + 1,
            **{key: _finite(table[name][row]) for key, name in keys.items() if name in table},
        }
        for row in sorted(rows)
    ]


def _thinned(model: Model, n_rows: int, limit: int) -> list[int]:
    """At most `limit` of the table's first rows: all the small trees, then ever fewer."""
    if n_rows <= limit:
        return list(range(n_rows))
    table, n_dense = model.cp_table, limit // 2
    sparse: NDArray[Any] = np.geomspace(
        n_dense, n_rows - 1, limit - n_dense - len(CP_RULES)
    ).round()
    rows = {*range(n_dense), *sparse.astype(int).tolist()}
    if "cv_error" in table:
        for rule in CP_RULES:
            cp = choose_cp(table, rule, None, model.n_observations)
            rows.add(int(np.argmax(table["cp"] == cp)))
    return sorted(row for row in rows if row < n_rows)


def _finite(value: float) -> float | None:
    """JSON has no infinity."""
    return float(value) if np.isfinite(value) else None
