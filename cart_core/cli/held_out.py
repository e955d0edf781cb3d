"""Score a fit on rows that it never saw. Each fold repeats the whole fit, pruning included."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._fitting.folds import Fold, deal_folds
from .._fitting.observations import Observations
from .._fitting.training_set import read_training_set
from .._model.forest import Forest, member_parameters
from .._table.survival import read_survival
from ..metrics._evaluation import Evaluation, evaluate_predictions
from ..metrics._evaluation.survival import judge
from .console import progress
from .training_table import TrainingTable

_N_FOLDS = 5
#: With this many rows, one held-out fifth is precise enough.
_MANY_ROWS = 50_000
#: Each fold's own pruning needs two groups to fit on.
_MIN_GROUPS = 4


def score(
    fitted: Any,
    make: Callable[[], Any],
    data: TrainingTable,
    n_folds: int | None,
    seed: int,
    is_long: bool,
    positive: Any,
) -> tuple[str, Evaluation | None]:
    """How the score was obtained, or why there is none, and the score."""
    if n_folds == 0:
        return "No score: --folds is 0.", None
    if data.weights is not None:
        data = data.take(np.flatnonzero(data.weights))
    n_rows = len(data.y)
    if n_rows < 2 or (data.groups is not None and len(np.unique(data.groups)) < _MIN_GROUPS):
        return "No score: there are too few rows or groups to hold any out.", None

    classes = fitted.classes_ if data.classifies else None
    strata = None if classes is None else classes.searchsorted(data.y).astype(np.int32)
    strata = strata if data.events is None else data.events.astype(np.int32)
    observations = _observations(fitted, data)
    groups = None if data.groups is None else np.unique(data.groups, return_inverse=True)[1]
    folds = deal_folds(n_folds or _N_FOLDS, observations, groups, strata, seed)
    if not folds:
        return "No score: there are too few rows or groups to hold any out.", None
    if n_folds is None and min(n_rows, observations.total) >= _MANY_ROWS:
        folds = folds[:1]
        method = f"Held-out score: {len(folds[0].test):,} rows, predicted by a fit to the others"
    else:
        method = f"Cross-validated score: {len(folds)} folds, each predicted by a fit to the others"

    rows, predicted, shares, weights, curves = [], [], [], [], []
    with progress("Scoring", is_long) as advance_to:
        for done, fold in enumerate(folds, 1):
            train, test = _sides(data, fold, observations)
            model, X = make(), test.X
            if observations.kind == "counts":
                model.set_params(repeats="counts")
            if getattr(model, "priors", None):
                model.set_params(priors=_among_present(model.priors, train.y))
            train.fit(model)
            rows.append(fold.test)
            if test.weights is not None:
                weights.append(test.weights)
            predicted.append(model.predict(X))
            if classes is not None:  # a rare class may be absent from this fold's training rows
                shares.append(np.zeros((len(test.y), len(classes))))
                shares[-1][:, classes.searchsorted(model.classes_)] = model.predict_proba(X)
            if data.event is not None:
                curves.append(partial(model.predict_survival, X))
            advance_to(done / len(folds))
    held_out = np.concatenate(rows)
    held_out_weights = None if data.weights is None else np.concatenate(weights)
    if curves:
        evaluation = judge(
            fitted.model_.target,
            read_survival({name: values[held_out] for name, values in data.outcomes.items()}),
            held_out_weights,
            np.concatenate(predicted),
            lambda times: np.concatenate([survival_at(times) for survival_at in curves]),
        )
    else:
        evaluation = evaluate_predictions(
            data.y[held_out],
            np.concatenate(predicted),
            np.concatenate(shares) if shares else None,
            held_out_weights,
            exposure=data.exposure and data.take(held_out).exposure,
            model=fitted,
            positive=positive,
        )
    if observations.kind == "counts":  # a row's count may be shared among all the folds
        evaluation = dataclasses.replace(evaluation, n_rows=round(np.concatenate(weights).sum()))
    return method, evaluation


def _among_present(priors: dict[Any, float], y: Any) -> dict[Any, float] | None:
    """A fold may lack a rare class, whose share the others then take."""
    present = {label: priors[label] for label in np.unique(y).tolist()}
    total = sum(present.values())
    return {label: share / total for label, share in present.items()} if total else None


def _observations(fitted: Any, data: TrainingTable) -> Observations:
    """Those of the fit. A model keeps only their number, so they are found again."""
    if fitted.model_.repeats is None:
        return Observations.of_rows(len(data.y))
    parameters = fitted.get_params()
    if isinstance(fitted.model_, Forest):
        parameters = member_parameters(parameters)
    arguments = data.X, data.outcomes, data.weights, data.groups, data.classifies
    return read_training_set(parameters, *arguments, exposure=data.exposure).observations


def _sides(
    data: TrainingTable, fold: Fold, observations: Observations
) -> tuple[TrainingTable, TrainingTable]:
    """The rows to fit and those to score. A table of counts shares a row's weight between them."""
    if fold.held_out is None:
        return data.take(fold.train), data.take(fold.test)
    assert data.weights is not None and observations.counts is not None
    held_out = data.weights / observations.counts * fold.held_out
    train = data._replace(weights=data.weights - held_out).take(fold.train)
    return train, data._replace(weights=held_out).take(fold.test)
