"""From an encoded table to a pruned model."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _prune
from ._class_rows import count_class_rows
from ._cp_table import CpTable
from ._cross_validation import Fold, cross_validate
from ._encoded import Encoded
from ._goal import Floats, Goal
from ._growth import Nursery
from ._model import Model, Target
from ._pruning import choose_cp, count_rows_within, subtree
from ._schema import Schema
from ._settings import Settings

#: No split is worth anywhere near this, and prices made from it cannot overflow.
_MAX_CP = 1e100


def fit_model(
    schema: Schema,
    table: Encoded,
    target: Target,
    y: NDArray[Any],
    weights: Floats | None,
    settings: Settings,
    folds: Sequence[Fold],
    progress: Callable[[float], None] | None,
) -> Model:
    """Grow, cross-validate on any `folds`, and prune.

    `y` is rows × outputs, of values or of positions in the target's classes. Weights are positive.
    """
    goal = Goal(target, y, weights, settings)
    nursery = Nursery(schema, table, goal, settings, 1 + len(folds), progress)
    grown = nursery.grow_main()
    _prune.set_complexities(grown.nodes)
    impurity, risk = _prune.divide_by_root(grown, goal.weight_unit)
    root_loss = risk
    if settings.criterion == "entropy" and not goal.prunes_by_error:
        root_loss = goal.total_weight * float(grown.values[0] @ (1 - grown.values[0]))
    goal.make_predictions(grown.values)

    lowest_cp = 0.0 if settings.cp is None or isinstance(settings.cp, str) else settings.cp
    columns = _prune.pruning_sequence(grown.nodes, lowest_cp)
    if len(folds):
        columns["cv_error"], columns["cv_std"] = cross_validate(
            nursery, folds, np.minimum(columns["cp"], _MAX_CP) * risk, root_loss or 1.0
        )
    cp_table = CpTable(columns)
    cp = _final_cp(cp_table, settings, (len(grown.nodes) + 1) // 2)
    root_impurity, root_risk = goal.in_users_units(impurity), goal.in_users_units(risk)
    model = Model(schema, target, subtree(grown, cp), cp_table, cp, root_impurity, root_risk)
    is_plain = weights is None and goal.class_masses is None and settings.monotonic is None
    if is_plain or not target.classes:
        return model
    return dataclasses.replace(model, class_rows=count_class_rows(model, table, y, None))


def _final_cp(table: CpTable, settings: Settings, n_leaves: int) -> float | None:
    if isinstance(settings.cp, str) and "cv_error" in table:
        return choose_cp(table, settings.cp, settings.max_leaves)
    if settings.cp is None and n_leaves <= (settings.max_leaves or n_leaves):
        return None
    return float(table["cp"][count_rows_within(table, settings.max_leaves) - 1])
