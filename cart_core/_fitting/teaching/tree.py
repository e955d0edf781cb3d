"""From the arguments of `fit` to a taught model, and the choice of its size."""

import dataclasses
import math
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np

from ..._model.cp_table import CpTable
from ..._model.model import Model
from ..._model.pruning import choose_cp, count_rows_within, prune
from ..._support.progress import progress_bar
from ..cross_validation import loss_of_root
from ..folds import count_folds
from ..growth import Start, Trainer
from ..objective import Objective
from ..training_set import TrainingSet, read_training_set
from ..tree import make_folds
from .forest_teacher import forest_teacher
from .given_teacher import check_teacher, fit_teacher
from .held_out import held_out_errors
from .lesson import Progress, Teacher, learn_from, prunes_by_error, stage

#: Without folds, cp="auto" takes the smallest tree whose expected loss is so near the largest's.
_TOLERANCE = 0.03


def train_taught_tree(
    parameters: Mapping[str, Any],
    X: Any,
    y: Any,
    sample_weight: Any,
    groups: Any,
    *,
    classifies: bool,
    exposure: Any = None,
) -> Model:
    data = read_training_set(parameters, X, y, sample_weight, groups, classifies, exposure=exposure)
    return teach_on(parameters, data, X, y, groups)


def teach_on(
    parameters: Mapping[str, Any], data: TrainingSet, X: Any, y: Any, groups: Any
) -> Model:
    """As `train_on`, with a teacher."""
    given, cp, cv = parameters["teacher"], parameters["cp"], parameters["cv"]
    n_folds = count_folds(cv, needed=isinstance(cp, str) and cp != "auto")
    check_teacher(given, bool(data.target.classes))
    folds = make_folds(cv, n_folds, data, X, y, groups)

    def teach(rows: TrainingSet, progress: Progress) -> tuple[Model, Teacher]:
        if isinstance(given, str):
            teacher = forest_teacher(rows, stage(progress, 0, 0.8))
        else:
            teacher = fit_teacher(given, X, rows)
        return learn_from(teacher, rows, stage(progress, 0.8, 1)), teacher

    with progress_bar("Teaching") if data.verbose else nullcontext() as progress:
        own_share = 1 / (1 + len(folds))
        model, teacher = teach(data, stage(progress, 0, own_share))
        if not len(folds):
            return at_faithful_size(model, data, teacher.noise)
        del teacher
        table, objective = reachable_rows(model), Objective(data)
        errors, spreads = held_out_errors(
            lambda rows, part: teach(rows, part)[0],
            data,
            objective,
            folds,
            table["cp"],
            stage(progress, own_share, 1),
        )
    root_loss = real_root_loss(data, objective)
    table |= {"cv_error": errors / root_loss, "cv_std": spreads / root_loss}
    model = dataclasses.replace(model, cp_table=CpTable(table))
    if not isinstance(cp, str):
        return model
    return pruned_at(model, choose_cp(model.cp_table, cp, None, model.n_observations))


def reachable_rows(model: Model) -> dict[str, Any]:
    """The cp table up to the model's own size, which `max_leaves` may have limited."""
    n_rows = count_rows_within(model.cp_table, model.tree.n_leaves)
    return {name: column[:n_rows].copy() for name, column in model.cp_table.items()}


def pruned_at(model: Model, cp: float) -> Model:
    """As `prune`, but the table still shows the larger trees."""
    return dataclasses.replace(prune(model, cp=cp), cp_table=model.cp_table)


def at_faithful_size(model: Model, data: TrainingSet, noise: float) -> Model:
    """A tree's loss is the teacher's own plus the distance between the two."""
    if not isinstance(data.settings.cp, str) or data.settings.max_leaves is not None:
        return model
    losses = model.cp_table["rel_error"]
    if not prunes_by_error(data):  # an expected cost has the teacher's own errors in it
        losses = noise + (1 - noise) * losses
    row = int(np.argmax(losses <= losses[-1] * (1 + _TOLERANCE)))
    return pruned_at(model, float(model.cp_table["cp"][row]))


def real_root_loss(data: TrainingSet, objective: Objective) -> float:
    """The unit of a plain tree's errors. A taught root has the teacher's values instead."""
    trainer = Trainer(data, objective, 1)
    return loss_of_root(trainer.grow(trainer.all_rows(), Start(0, price=math.inf)), objective)
