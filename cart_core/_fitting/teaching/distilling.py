"""A tree that mimics a model which is fitted already, and how well it does."""

import dataclasses
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._model.cp_table import CpTable
from ..._model.model import Model, Target
from ..._model.unwrap import fitted_of
from ..._parameters.checks import invalid
from ..._parameters.class_costs import with_loss_matrix
from ..._parameters.criteria import CRITERIA
from ..._parameters.quantiles import wants_quantiles
from ..._parameters.settings import make_settings
from ..._support.arrays import side_by_side
from ..._support.progress import progress_bar
from ..folds import count_folds
from ..objective import Objective
from ..training_set import TrainingSet, read_training_set
from ..tree import make_folds
from .forest_teacher import guide_forest
from .given_teacher import asking, positions_among, probabilities_of
from .held_out import held_out_errors
from .lesson import Progress, as_values, learn_from, stage
from .tree import at_faithful_size, reachable_rows, real_root_loss

_N_FOLDS = 5
#: From so many rows, one fold tells the fidelity well enough.
_MANY_ROWS = 10_000
#: A model's predictions have no noise. This share stands in for it, to keep the tree readable.
_NOISE = 0.4


def answers_of(model: Any, X: Any, criterion: Any) -> tuple[NDArray[Any], list[NDArray[Any]]]:
    """A model's predictions, and the classes of each output if they are classes."""
    classes: list[NDArray[Any]] = []
    if hasattr(model, "predict_proba"):
        blocks, classes = probabilities_of(model, X)
        if not hasattr(model, "predict"):
            best = [
                known[block.argmax(axis=1)] for block, known in zip(blocks, classes, strict=True)
            ]
            return best[0] if len(best) == 1 else side_by_side(best), classes
    y = np.asarray(model.predict(X))
    if classes and not hasattr(model, "classes_") and not np.isin(y, classes[0]).all():
        raise ValueError("The model has no classes_, to name the columns of its predict_proba.")
    is_asked = any(criterion == name and c.target == "classes" for name, c in CRITERIA.items())
    if not classes and (is_asked or hasattr(model, "classes_") or y.dtype.kind not in "iuf"):
        classes = [np.unique(output) for output in y.reshape(len(y), -1).T]
        if len(classes) == 1 and hasattr(model, "classes_"):
            classes = [np.asarray(model.classes_)]
    return y, classes


def distil_model(
    model: Any,
    parameters: Mapping[str, Any],
    X: Any,
    y: NDArray[Any],
    classes: list[NDArray[Any]],
    sample_weight: Any,
    groups: Any,
) -> Model:
    """`y` and `classes` are the model's `answers_of`."""
    cp, cv = parameters["cp"], parameters["cv"]
    if isinstance(cp, str) and cp in ("min", "1se"):
        raise invalid("cp", cp, "distil has no true outcomes to judge by. Use 'auto' or a number.")
    for name in ("teacher", "class_weight", "priors"):
        if parameters.get(name) is not None:
            raise invalid(name, parameters[name], "The tree mimics the model as it is. Use None.")
    if wants_quantiles(parameters):
        remedy = "distil has no true outcomes to calibrate on. Fit a tree with a teacher instead."
        raise invalid("quantiles", True, remedy)
    n_folds = _N_FOLDS if cv is None else count_folds(cv, needed=False)
    parameters = {**parameters, "teacher": model}
    plain = {**parameters, "loss_matrix": None}
    data = read_training_set(plain, X, y, sample_weight, groups, bool(classes))
    folds = make_folds(cv, n_folds, data, X, y, groups)
    if cv is None and len(data.y) >= _MANY_ROWS:
        folds = folds[:1]
    if classes:
        data = _with_all_classes(data, classes, parameters)
    if hasattr(model, "_saved_as"):  # ours remember what they predict
        own = fitted_of(model).target
        target = dataclasses.replace(data.target, names=own.names, exposure=own.exposure)
        data = data._replace(target=target)

    def teach(rows: TrainingSet, progress: Progress) -> Model:
        teacher = guide_forest(rows)._replace(predict=asking(model, X, rows))
        return learn_from(teacher, rows, progress)

    def teach_answers(rows: TrainingSet, progress: Progress) -> Model:
        """A tree whose values are its predicted classes, whatever costs chose them."""
        tree = teach(rows, progress)
        values = as_values(tree.target, tree.labels) if classes else tree.tree.values
        return dataclasses.replace(tree, tree=dataclasses.replace(tree.tree, values=values))

    with progress_bar("Distilling") if data.verbose else nullcontext() as progress:
        own_share = 1 / (1 + len(folds))
        tree = teach(data, stage(progress, 0, own_share))
        if len(folds):
            table, judged = reachable_rows(tree), _as_judged(data)
            judge, rest = Objective(judged), stage(progress, own_share, 1)
            errors, _ = held_out_errors(teach_answers, data, judge, folds, table["cp"], rest)
            unit = judge.total_weight * len(classes) if classes else real_root_loss(judged, judge)
            tree = dataclasses.replace(
                tree, cp_table=CpTable(table | {"fidelity": 1 - errors / unit})
            )
    return at_faithful_size(tree, data, _NOISE)


def _with_all_classes(
    data: TrainingSet, classes: list[NDArray[Any]], parameters: Mapping[str, Any]
) -> TrainingSet:
    """A model may give a class some probability in every row, and yet never predict it."""
    known = tuple(np.unique(output) for output in classes)
    for output in known:
        output.setflags(write=False)
    columns = zip(known, data.target.classes, data.y.T, strict=True)
    y = np.column_stack([positions_among(every, seen)[labels] for every, seen, labels in columns])
    target = with_loss_matrix(parameters["loss_matrix"], Target(data.target.names, known))
    return data._replace(
        target=target,
        y=y.astype(np.int32),
        class_ranks=[np.arange(len(output)) for output in known],
        settings=make_settings(parameters, data.schema, target, data.observations.total, None),
    )


def _as_judged(data: TrainingSet) -> TrainingSet:
    """Fidelity counts every disagreement on a class alike, and squares those on a value."""
    criterion = CRITERIA["gini" if data.target.classes else "squared_error"]
    return data._replace(
        target=dataclasses.replace(data.target, loss_matrix=None),
        settings=data.settings._replace(criterion=criterion, prune_by="error"),
    )
