"""Refit a tree on bootstrap samples of its training rows."""

from contextlib import nullcontext
from typing import Any

import numpy as np

from .._fitting.folds import count_folds, frozen_stream, given_folds
from .._fitting.resamples import resample
from .._fitting.teaching.tree import teach_on
from .._fitting.training_set import read_training_set
from .._fitting.tree import train_on
from .._model.schema import Schema
from .._model.unwrap import is_ours
from .._parameters.checks import check_count, check_flag
from .._parameters.settings import check_seed
from .._support.progress import progress_bar
from .._table.exposure import require_exposure
from .cuts import Choices
from .stable_cuts import Stability, summarize

_MAX_RESAMPLES, _MIN_GROUPS = 100_000, 5


def stability(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    *,
    exposure: Any = None,
    n_resamples: int = 100,
    random_state: Any = 0,
    verbose: bool | None = None,
) -> Stability:
    """Refit a tree on resamples, and count how often each column and cut is chosen. Print it.

    Each refit is a whole `fit` on a bootstrap sample, with its own choice of size.

    Parameters
    ----------
    estimator : CARTClassifier or CARTRegressor
        The refits have its parameters, and it is not changed. If it is fitted to these columns,
        its own cuts are looked for, even those made by hand; else those of a fit to all the rows.
    X, y, sample_weight, groups, exposure
        As for `fit`. Groups are drawn whole, and so are the copies of an observation.
    n_resamples : int, default=100
        The number of refits. With 100, a share is within about 10 points of its true value.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the resamples and their folds.
    verbose : bool, optional
        Show a progress bar. By default, as the estimator does.

    Returns
    -------
    Stability
    """
    parameters = _parameters_of(estimator)
    n_resamples = check_count("n_resamples", n_resamples, 2, _MAX_RESAMPLES)
    seeds = frozen_stream(check_seed(random_state)).randint(2**63, size=n_resamples, dtype=np.int64)
    classifies = estimator._estimator_type == "classifier"
    if (given := getattr(estimator, "model_", None)) is not None:
        require_exposure(given.target, exposure)
    data = read_training_set(parameters, X, y, sample_weight, groups, classifies, exposure=exposure)
    if data.groups is not None and (n_groups := int(data.groups.max()) + 1) < _MIN_GROUPS:
        raise ValueError(
            f"There are {n_groups} groups, and resamples of so few say nothing. "
            f"Give {_MIN_GROUPS} or more, or leave groups out."
        )
    verbose = data.verbose if verbose is None else check_flag("verbose", verbose)
    data = data._replace(verbose=False)
    if count_folds(parameters["cv"], needed=False) is None:  # each refit keeps its rows' folds
        folds = given_folds(parameters["cv"], X, y, groups, data.n_rows, None)
        parameters["cv"] = [(fold.train, fold.test) for fold in folds]
    fit = train_on if parameters.get("teacher") is None else teach_on

    with progress_bar("Refitting") if verbose else nullcontext(lambda _: None) as advance_to:
        is_given = given is not None and _encoding(given.schema) == _encoding(data.schema)
        whole: Any = given if is_given else fit(parameters, data, X, y, groups)
        refits = []
        # Competitors bear on no choice.
        plain = data._replace(settings=data.settings._replace(max_competitors=0))
        for done, seed in enumerate(seeds.tolist(), 1):
            advance_to(done / (1 + n_resamples))
            refits.append(Choices.of(fit(parameters, resample(plain, seed), X, y, groups).tree))
    return summarize(data, Choices.of(whole.tree), refits, is_given)


def _encoding(schema: Schema) -> list[Any]:
    """Where this is equal, a cut means the same."""
    return [(feature.name, feature.kind, feature.levels) for feature in schema.features]


def _parameters_of(estimator: Any) -> dict[str, Any]:
    if not is_ours(estimator) or isinstance(estimator, type):
        raise TypeError(
            f"Expected a tree of cart_core, such as CARTClassifier(), got {estimator!r:.60}. "
            "If it is a pipeline or a search, pass the tree inside it."
        )
    parameters: dict[str, Any] = estimator._all_parameters()
    if "n_estimators" in parameters:
        raise TypeError(
            "stability is for a single tree. A forest already averages over resamples: "
            "see its feature_importances_."
        )
    return parameters
