"""Calibrates a single tree, at its own size and at those that pruning can give it."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core import _prune
from ..._model.distributions import Calibration, Mixture
from ..._model.leaf_rows import ABSENT
from ..._model.model import Model
from ..._model.pruning import pruned_shape
from ..._parameters.checks import invalid
from ..._parameters.quantiles import wants_quantiles
from ..._support.arrays import Floats
from ..._support.progress import progress_bar
from ..folds import Fold, count_folds, deal_folds, frozen_stream, given_folds
from ..leaf_rows import keep_rows, order_of_rows
from ..objective import Objective
from ..samples import Samples, training_part
from ..shortcuts import count_effective, count_groups
from ..teaching.tree import teach_on
from ..training_set import TrainingSet, read_training_set
from ..tree import fit_model, make_folds, train_on
from .levels import check_targets, fit_levels, spaced_rows

_N_FOLDS = 5
#: So many held-out observations tell a coverage of 90% to within half a point.
_ENOUGH = 5000
#: Each size that is calibrated has at least this share of the leaves of the one before.
_SIZE_STEP = 0.75


def train_calibrated_tree(
    parameters: Mapping[str, Any],
    X: Any,
    y: Any,
    sample_weight: Any,
    groups: Any,
    *,
    classifies: bool,
    exposure: Any = None,
) -> Model:
    """The tree that a plain fit gives, with its rows and their calibration."""
    n_folds = count_folds(parameters["cv"], needed=False)
    is_taught = parameters["teacher"] is not None
    # A splitter reads the groups itself.
    own_groups = groups if n_folds is not None or is_taught else None
    data = read_training_set(
        parameters, X, y, sample_weight, own_groups, classifies, exposure=exposure
    )
    check_targets(data)
    if n_folds is None:  # the folds are needed twice, and may come from an iterator
        given = given_folds(parameters["cv"], X, y, groups, data.n_rows, None)
        parameters = {**parameters, "cv": [(fold.train, fold.test) for fold in given]}
        folds = make_folds(parameters["cv"], None, data, X, y, groups)
    else:
        folds = _enough_folds(data, n_folds or _N_FOLDS)
    fit = teach_on if is_taught else train_on
    model = fit(parameters, data, X, y, groups)
    at_its_price = data._replace(settings=data.settings._replace(cp=model.cp))
    refit = partial(fit, {**parameters, "cp": model.cp, "cv": 0}, X=X, y=y, groups=groups)
    return _calibrated(model, at_its_price, folds, refit, n_folds is None or groups is not None)


def can_calibrate_edits(parameters: Mapping[str, Any], model: Model, data: TrainingSet) -> bool:
    """Where the fit kept rows together, shuffling them would give too narrow intervals."""
    was_shuffled = model.calibration is not None and not model.calibration.has_own_folds
    return wants_quantiles(parameters) and (was_shuffled or data.groups is not None)


def calibrate_edited(model: Model, data: TrainingSet) -> Model:
    """No fold could repeat the edits, so the search's trees of as many leaves stand in for it."""
    check_targets(data)
    settings = data.settings._replace(cp=None, max_leaves=model.tree.n_leaves, max_depth=None)
    refit = partial(fit_model, folds=(), progress=None)
    folds = _enough_folds(data, _N_FOLDS)
    data = data._replace(settings=settings, verbose=False)
    return _calibrated(model, data, folds, refit, data.groups is not None)


def _enough_folds(data: TrainingSet, n_folds: int) -> Sequence[Fold]:
    folds = deal_folds(n_folds, data.observations, data.groups, None, data.settings.seed)
    if not len(folds):
        raise invalid("quantiles", True, "One observation leaves none to calibrate on. Give more.")
    size = min(count_effective(data), count_groups(data))
    return folds[: int(len(folds) * _ENOUGH / size) + 1]


def _calibrated(
    model: Model,
    data: TrainingSet,
    folds: Sequence[Fold],
    refit: Callable[[TrainingSet], Model],
    has_own_folds: bool,
) -> Model:
    sizes = [model.tree.n_leaves]
    while sizes[0] > 1:
        sizes.insert(0, min(int(sizes[0] * _SIZE_STEP) + 1, sizes[0] - 1))
    judge, found, weights = _Judge(data, sizes, 2 * _ENOUGH // len(folds) + 1), [], []
    with progress_bar("Calibrating") if data.verbose else nullcontext(lambda _: None) as advance_to:
        for done, fold in enumerate(folds, 1):
            if len(fold.train) and len(fold.test):
                fold_model = refit(training_part(data._replace(verbose=False), fold))
                levels, weight = judge.held_out_levels(fold_model, fold)
                found.append(levels)
                weights.append(np.full(levels.shape[1], weight / levels.shape[1]))
            advance_to(done / len(folds))
    fit = partial(fit_levels, weights=np.concatenate(weights), n_observations=count_effective(data))
    levels = np.array([fit(at_size) for at_size in np.hstack(found)])
    return dataclasses.replace(
        model,
        leaf_rows=keep_rows(model.trees, data.table, data.y, data.weights, 1),
        calibration=Calibration(levels, tuple(sizes), has_own_folds=has_own_folds),
    )


class _Judge:
    """Finds where held-out rows lie in the distributions of their fold's tree."""

    def __init__(self, data: TrainingSet, sizes: list[int], n_rows_per_fold: int) -> None:
        self._data, self._sizes, self._n_rows_per_fold = data, sizes, n_rows_per_fold
        self._samples, self._order = Samples(data, Objective(data)), order_of_rows(data.y)
        self._ascending = data.y[:, 0].take(self._order)
        self._random = frozen_stream(data.settings.seed ^ 1)

    def held_out_levels(self, model: Model, fold: Fold) -> tuple[Floats, float]:
        """Sizes × some equally weighted rows, and the weight that they stand for."""
        data, held = self._data, self._samples.held_out(fold)
        leaves = _prune.find_leaves(model.tree, data.table, len(data.y))
        rows = spaced_rows(held.rows, held.weights, self._n_rows_per_fold, self._random)
        nodes = np.concatenate([_pruned_to(model, size, leaves[rows]) for size in self._sizes])
        mixture, y = self._mixture(model, fold, leaves), data.y[:, 0].take(rows)
        below, up_to = (
            mixture.shares_below(nodes, np.tile(n_first, len(self._sizes))).reshape(-1, len(rows))
            for n_first in (
                self._ascending.searchsorted(y),
                self._ascending.searchsorted(y, "right"),
            )
        )
        # A target that ties with training rows takes a random place among them.
        return below + self._random.random_sample(len(rows)) * (up_to - below), held.total_weight

    def _mixture(self, model: Model, fold: Fold, leaves: NDArray[np.intp]) -> Mixture:
        sample, weights = self._samples.grown_on(fold), np.zeros(len(leaves))
        weights[sample.rows] = 1 if sample.weights is None else sample.weights
        leaves = np.where(weights > 0, leaves, ABSENT)
        return Mixture(model.tree, leaves[self._order], weights[self._order], model.n_observations)


def _pruned_to(model: Model, n_leaves: int, leaves: NDArray[np.intp]) -> NDArray[np.intp]:
    """The nodes that replace some leaves in the smallest subtree with at least so many."""
    if n_leaves >= model.tree.n_leaves:
        return leaves
    table = model.cp_table
    _, kept = pruned_shape(
        model.tree, table["cp"].item(table["n_splits"].searchsorted(n_leaves - 1))
    )
    return kept.take(kept.searchsorted(leaves, "right") - 1)
