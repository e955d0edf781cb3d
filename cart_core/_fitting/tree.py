"""From the arguments of a tree's `fit` to a pruned model."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from .._core import _prune
from .._model.model import Model
from .._model.pruning import cut_back
from .._model.tree import GrownTree, Tree
from .._support.progress import progress_bar
from .._table.encoded import Encoded
from .finishing import finish
from .folds import Fold, Partition, count_folds, deal_folds, given_folds
from .growth import Trainer
from .leaf_rows import keep_times
from .merging import merge_rows
from .objective import Objective
from .observed import find_binary_features, find_whole_features, with_class_rows, with_event_totals
from .samples import Samples
from .shortcuts import allows_shortcuts, deal_enough_folds
from .sizing import Sized, size_by_shortcut, size_in_full
from .training_set import TrainingSet, read_training_set


def train_tree(
    parameters: Mapping[str, Any],
    X: Any,
    y: Any,
    sample_weight: Any,
    groups: Any,
    *,
    classifies: bool,
    exposure: Any = None,
) -> Model:
    n_folds = count_folds(parameters["cv"], needed=isinstance(parameters["cp"], str))
    # A splitter reads the groups itself.
    data = read_training_set(
        parameters, X, y, sample_weight, groups if n_folds else None, classifies, exposure=exposure
    )
    return train_on(parameters, data, X, y, groups)


def train_on(
    parameters: Mapping[str, Any], data: TrainingSet, X: Any, y: Any, groups: Any
) -> Model:
    """`data` is all or some of the rows of the user's `X`, `y` and `groups`."""
    cv = parameters["cv"]
    n_folds = count_folds(cv, needed=isinstance(parameters["cp"], str))
    is_quick = cv is None and bool(n_folds) and allows_shortcuts(data)
    folds = deal_enough_folds(data) if is_quick else make_folds(cv, n_folds, data, X, y, groups)
    with progress_bar("Fitting") if data.verbose else nullcontext() as progress:
        return fit_model(data, folds, progress, takes_shortcut=is_quick)


def make_folds(
    cv: Any, n_folds: int | None, data: TrainingSet, X: Any, y: Any, groups: Any
) -> Sequence[Fold]:
    if n_folds is None:
        return given_folds(cv, X, y, groups, data.n_rows, data.kept)
    if not n_folds:
        return ()
    return deal_folds(n_folds, data.observations, data.groups, data.strata, data.settings.seed)


def fit_model(
    data: TrainingSet,
    folds: Sequence[Fold],
    progress: Callable[[float], None] | None,
    given: Tree | GrownTree | None = None,
    *,
    takes_shortcut: bool = False,
) -> Model:
    """Grow, following any `given` shape; cross-validate on any `folds`; and prune."""
    objective = Objective(data)
    may_repeat_rows = bool(folds) and not isinstance(folds, Partition)
    samples = Samples(data, objective) if may_repeat_rows else merge_rows(data, objective)
    trainer = Trainer(samples.data, samples.objective, 1 + len(folds), progress)
    sized = (
        size_by_shortcut(trainer, samples, folds)
        if takes_shortcut
        else size_in_full(trainer, samples, folds, given)
    )
    return make_model(data, objective, sized, samples.data.table)


def make_model(data: TrainingSet, objective: Objective, sized: Sized, table: Encoded) -> Model:
    """`table` has every distinct row of the data's."""
    grown, (impurity, risk), cp_table, cp, shrinkage = sized
    pruned, observed_values = cut_back(grown, cp), None
    if shrinkage:
        observed_values = pruned.values.copy()
        objective.make_predictions(observed_values)
    tree = finish(pruned, objective, shrinkage)
    model = Model(
        data.schema,
        data.target,
        tree,
        cp_table,
        cp,
        objective.in_users_units(impurity),
        objective.in_users_units(risk),
        repeats=data.observations.account,
        shrinkage=shrinkage,
        observed_values=observed_values if data.target.kind == "values" else None,
        whole_features=find_whole_features(pruned, table),
        binary_features=find_binary_features(pruned, table),
        leaf_rows=keep_times([tree], data),
    )
    if data.target.exposure is not None:
        leaves = _prune.find_leaves(model.tree, data.table, len(data.y))
        return with_event_totals(model, data, leaves)
    if data.target.kind != "classes":
        return model
    return with_class_rows(model, data, objective, observed_values)
