"""From the arguments of a tree's `fit` to a fitted model."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._class_costs import apply_class_weight, apply_priors, with_loss_matrix
from ._encoded import Encoded
from ._fit import fit_model
from ._folds import make_folds
from ._model import Model, Target
from ._model_file import Described
from ._parameters import (
    check_count,
    check_criterion,
    check_verbose,
    make_settings,
    without_pandas,
)
from ._progress import progress_bar
from ._schema import Schema
from ._settings import Settings
from ._table import learn, read, warn_of_pooled_columns
from ._tally import types_of
from ._targets import check_counts, read_classes, read_numbers, read_weights


class Responses(NamedTuple):
    """The target and the weights of the rows that have any weight."""

    target: Target
    y: NDArray[Any]
    weights: NDArray[np.float64] | None
    priors: NDArray[np.float64] | None
    #: Which rows of the user's table these are; None if they are all of them.
    kept: NDArray[np.intp] | None


def read_responses(
    parameters: Mapping[str, Any], y: Any, sample_weight: Any, n_rows: int, *, classifies: bool
) -> Responses:
    criterion = check_criterion(parameters["criterion"], classifies=classifies)
    target, values = read_classes(y, n_rows) if classifies else read_numbers(y, n_rows)
    outputs: NDArray[Any] = values
    weights = read_weights(sample_weight, n_rows)
    priors = kept = None
    if classifies:
        weights = apply_class_weight(parameters.get("class_weight"), target, outputs, weights)
        priors, weights = apply_priors(parameters.get("priors"), target, outputs, weights)
        target = with_loss_matrix(parameters.get("loss_matrix"), target)
    if weights is not None and not weights.all():
        kept = weights.nonzero()[0]
        outputs, weights = outputs[kept], weights[kept]
    if criterion == "poisson":
        check_counts(outputs)
    return Responses(target, outputs, weights, priors, kept)


class TrainingSet(NamedTuple):
    """The checked arguments and parameters of a `fit`, without its rows of no weight."""

    schema: Schema
    table: Encoded
    target: Target
    y: NDArray[Any]
    weights: NDArray[np.float64] | None
    settings: Settings
    #: The rows of the user's table, and which of them these are if not all.
    n_rows: int
    kept: NDArray[np.intp] | None
    verbose: bool


def _check_refittable(parameters: Mapping[str, Any]) -> None:
    """Refuse the placeholders that stand for what a model file could not hold."""
    if Described in types_of(parameters.values()):
        name, value = next(item for item in parameters.items() if type(item[1]) is Described)
        raise ValueError(
            f"{name} was {value.description}, which a model file keeps only as a description. "
            f"To refit, give it again with set_params({name}=...)."
        )


def read_training_set(
    parameters: Mapping[str, Any], X: Any, y: Any, sample_weight: Any, classifies: bool
) -> TrainingSet:
    _check_refittable(parameters)
    parameters = without_pandas(parameters)
    verbose = check_verbose(parameters["verbose"])
    table = read(X)
    if not table.n_rows:
        raise ValueError("X has no rows. Give at least one to fit on.")
    target, outputs, weights, priors, kept = read_responses(
        parameters, y, sample_weight, table.n_rows, classifies=classifies
    )
    schema, encoded = learn(
        table,
        categorical_features=parameters["categorical_features"],
        min_level_size=check_count("min_level_size", parameters["min_level_size"], 1),
        rows=kept,
    )
    warn_of_pooled_columns(table, schema)
    settings = make_settings(parameters, schema, target, len(outputs), priors)
    return TrainingSet(
        schema, encoded, target, outputs, weights, settings, table.n_rows, kept, verbose
    )


def train_tree(
    parameters: Mapping[str, Any],
    X: Any,
    y: Any,
    sample_weight: Any,
    groups: Any,
    *,
    classifies: bool,
) -> Model:
    data = read_training_set(parameters, X, y, sample_weight, classifies)
    folds = make_folds(
        parameters["cv"],
        X,
        y,
        groups,
        n_rows=data.n_rows,
        kept=data.kept,
        strata=data.y[:, 0] if classifies else None,
        needed=isinstance(data.settings.cp, str),
        seed=data.settings.seed,
    )
    problem = (data.schema, data.table, data.target, data.y, data.weights, data.settings, folds)
    if not data.verbose:
        return fit_model(*problem, None)
    with progress_bar("Fitting") as progress:
        return fit_model(*problem, progress)
