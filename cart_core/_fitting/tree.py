"""From the arguments of a tree's `fit` to a pruned model."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._core import _prune
from .._model.cp_table import CpTable
from .._model.model import Model
from .._model.pruning import choose_cp, count_rows_within, subtree
from .._model.tree import GrownTree, Tree
from .._parameters.settings import Settings
from .._support.progress import progress_bar
from .class_rows import count_class_rows
from .cross_validation import cross_validate
from .finishing import finish
from .folds import Fold, count_folds, deal_folds, given_folds
from .growth import Trainer
from .objective import Objective
from .training_set import TrainingSet, read_training_set

#: No split is worth anywhere near this, and prices made from it cannot overflow.
_MAX_CP = 1e100


def train_tree(
    parameters: Mapping[str, Any],
    X: Any,
    y: Any,
    sample_weight: Any,
    groups: Any,
    *,
    classifies: bool,
) -> Model:
    n_folds = count_folds(parameters["cv"], needed=isinstance(parameters["cp"], str))
    # A splitter reads the groups itself.
    data = read_training_set(
        parameters, X, y, sample_weight, groups if n_folds else None, classifies
    )
    folds: Sequence[Fold]
    if n_folds is None:
        folds = given_folds(parameters["cv"], X, y, groups, data.n_rows, data.kept)
    else:
        folds = deal_folds(n_folds, data.observations, data.groups, data.strata, data.settings.seed)
    if not data.verbose:
        return fit_model(data, folds, None)
    with progress_bar("Fitting") as progress:
        return fit_model(data, folds, progress)


def fit_model(
    data: TrainingSet,
    folds: Sequence[Fold],
    progress: Callable[[float], None] | None,
    given: Tree | GrownTree | None = None,
) -> Model:
    """Grow, following any `given` shape; cross-validate on any `folds`; and prune."""
    schema, target, observations, settings = (
        data.schema,
        data.target,
        data.observations,
        data.settings,
    )
    objective = Objective(data)
    trainer = Trainer(data, objective, 1 + len(folds), progress)
    grown = trainer.grow_main(given)
    root_shares = grown.values[0].copy()
    impurity, risk = finish(grown, objective, is_prunable=True)
    root_loss = risk
    if objective.is_judged_apart:
        root_loss = objective.total_weight * float(root_shares @ (1 - root_shares))

    lowest_cp = 0.0 if settings.cp is None or isinstance(settings.cp, str) else settings.cp
    columns = _prune.pruning_sequence(grown.nodes, lowest_cp)
    if len(folds):
        columns["cv_error"], columns["cv_std"] = cross_validate(
            trainer, folds, np.minimum(columns["cp"], _MAX_CP) * risk, root_loss or 1.0
        )
    cp_table = CpTable(columns)
    cp = _final_cp(cp_table, settings, (len(grown.nodes) + 1) // 2)
    root_impurity, root_risk = objective.in_users_units(impurity), objective.in_users_units(risk)
    model = Model(
        schema,
        target,
        subtree(grown, cp),
        cp_table,
        cp,
        root_impurity,
        root_risk,
        repeats=observations.account,
    )
    is_plain = (
        data.weights is None and objective.class_masses is None and settings.monotonic is None
    )
    if is_plain or not target.classes:
        return model
    sizes = observations.counts if observations.kind == "counts" else None
    return dataclasses.replace(model, class_rows=count_class_rows(model, data.table, data.y, sizes))


def _final_cp(table: CpTable, settings: Settings, n_leaves: int) -> float | None:
    if isinstance(settings.cp, str) and "cv_error" in table:
        return choose_cp(table, settings.cp, settings.max_leaves)
    if settings.cp is None and n_leaves <= (settings.max_leaves or n_leaves):
        return None
    return float(table["cp"][count_rows_within(table, settings.max_leaves) - 1])
