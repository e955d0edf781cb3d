"""From the arguments of a tree's `fit` to a pruned model."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._core import _prune
from .._model.cp_table import CpTable
from .._model.model import TIE, Model
from .._model.pruning import choose_cp, count_rows_within
from .._model.tree import GrownTree, Tree
from .._support.arrays import Floats
from .._support.progress import progress_bar
from .cross_validation import cross_validate
from .finishing import as_shares, cut_back, finish, strengths_to_try
from .folds import Fold, count_folds, deal_folds, given_folds
from .growth import Trainer
from .objective import Objective
from .observed import count_class_rows, find_binary_features, find_whole_features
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
    folds = make_folds(parameters["cv"], n_folds, data, X, y, groups)
    if not data.verbose:
        return fit_model(data, folds, None)
    with progress_bar("Fitting") as progress:
        return fit_model(data, folds, progress)


def make_folds(
    cv: Any, n_folds: int | None, data: TrainingSet, X: Any, y: Any, groups: Any
) -> Sequence[Fold]:
    if n_folds is None:
        return given_folds(cv, X, y, groups, data.n_rows, data.kept)
    return deal_folds(n_folds, data.observations, data.groups, data.strata, data.settings.seed)


def fit_model(
    data: TrainingSet,
    folds: Sequence[Fold],
    progress: Callable[[float], None] | None,
    given: Tree | GrownTree | None = None,
) -> Model:
    """Grow, following any `given` shape; cross-validate on any `folds`; and prune."""
    settings, objective = data.settings, Objective(data)
    trainer = Trainer(data, objective, 1 + len(folds), progress)
    grown = trainer.grow_main(given)
    impurity, risk = as_shares(grown, is_prunable=True)
    lowest_cp = 0.0 if settings.cp is None or isinstance(settings.cp, str) else settings.cp
    columns = _prune.pruning_sequence(grown.nodes, lowest_cp)

    strengths, best = _strengths(data, len(folds)), 0
    if len(folds):
        root_loss = risk
        if objective.is_judged_apart:
            root_loss = objective.total_weight * float(grown.values[0] @ (1 - grown.values[0]))
        prices = np.minimum(columns["cp"], _MAX_CP) * risk
        errors, spreads = cross_validate(trainer, folds, prices, strengths, root_loss or 1.0)
        lowest = errors[:, : count_rows_within(columns, settings.max_leaves)].min(axis=1)
        best = int(np.argmax(lowest <= lowest.min() + TIE))
        columns["cv_error"], columns["cv_std"] = errors[best].copy(), spreads[best].copy()
    cp_table = CpTable(columns)
    cp = _final_cp(cp_table, data, (len(grown.nodes) + 1) // 2)

    pruned, shrinkage = cut_back(grown, cp), float(strengths[best])
    observed_values = None
    if shrinkage:
        observed_values = pruned.values.copy()
        objective.make_predictions(observed_values)
    model = Model(
        data.schema,
        data.target,
        finish(pruned, objective, shrinkage),
        cp_table,
        cp,
        objective.in_users_units(impurity),
        objective.in_users_units(risk),
        repeats=data.observations.account,
        shrinkage=shrinkage,
        observed_values=observed_values if data.target.kind == "values" else None,
        whole_features=find_whole_features(pruned, data.table),
        binary_features=find_binary_features(pruned, data.table),
    )
    if data.target.kind != "classes":
        return model
    if data.weights is None and objective.class_masses is None and settings.monotonic is None:
        if observed_values is None:
            return model
        class_rows = np.rint(observed_values * pruned.nodes["n_rows"][:, None]).astype(np.int64)
        return dataclasses.replace(model, class_rows=class_rows)
    sizes = data.observations.counts if data.observations.kind == "counts" else None
    return dataclasses.replace(model, class_rows=count_class_rows(model, data.table, data.y, sizes))


def _strengths(data: TrainingSet, n_folds: int) -> Floats:
    """Where the user sets the size, or nothing is held out, "auto" leaves the values plain."""
    shrinkage, is_chosen = data.settings.shrinkage, n_folds and isinstance(data.settings.cp, str)
    if isinstance(shrinkage, str) and not (is_chosen and data.observations.are_known):
        return np.zeros(1)
    # However well the folds went, a few rows do not make a class certain.
    return strengths_to_try(shrinkage, 1.0 if data.target.kind == "classes" else 0.0)


def _final_cp(table: CpTable, data: TrainingSet, n_leaves: int) -> float | None:
    settings = data.settings
    if isinstance(settings.cp, str) and "cv_error" in table:
        return choose_cp(table, settings.cp, settings.max_leaves, data.observations.total)
    if settings.cp is None and n_leaves <= (settings.max_leaves or n_leaves):
        return None
    return float(table["cp"][count_rows_within(table, settings.max_leaves) - 1])
