"""From the arguments of a forest's `fit` to a fitted forest."""

import dataclasses
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np

from .. import metrics
from .._model.forest import Forest, member_parameters, spares_surrogates
from .._model.tree import AnyTree
from .._parameters.checks import as_number, check_count, check_flag, invalid, is_whole
from .._parameters.quantiles import wants_quantiles
from .._support.limits import MAX_TREES
from .._support.progress import progress_bar
from .._support.threads import Team, count_threads
from ..metrics._rates import deviance_explained
from .bagging import Bagging, Member
from .bags import Bags
from .calibration.forest import calibrate_forest
from .calibration.levels import check_targets
from .forest_shares import finish_member
from .forest_shrinkage import choose_shrinkage
from .leaf_rows import keep_times
from .objective import Objective
from .observations import MAX_LISTED
from .out_of_bag import out_of_bag_values, permutation_importances, with_balanced_rates
from .training_set import read_training_set

_MAX_TARGET = 1e140
_NODES_PER_THREAD = 100_000
#: Nothing prunes a forest's trees, so a Poisson leaf may be without events only if that is no
#: accident: this many were due, and chance gives none once in 150 times.
MIN_EXPECTED_EVENTS = 5.0

#: Grows all the trees in order, reporting the fraction done if it is given a function for that.
GrowAll = Callable[[Bagging, Callable[[float], None] | None], list[Member]]


def grow_here(bagging: Bagging, progress: Callable[[float], None] | None) -> list[Member]:
    return bagging.grow(range(bagging.n_trees), progress)


def train_forest(
    parameters: Mapping[str, Any],
    X: Any,
    y: Any,
    sample_weight: Any,
    groups: Any,
    *,
    classifies: bool,
    grow_all: GrowAll,
    exposure: Any = None,
) -> Forest:
    n_trees = check_count("n_estimators", parameters["n_estimators"], 1, MAX_TREES)
    bootstrap = check_flag("bootstrap", parameters["bootstrap"])
    scorer = parameters["oob_score"]
    wants_score = callable(scorer) or check_flag("oob_score", scorer)
    wants_importances = check_flag("oob_importance", parameters["oob_importance"])
    if not bootstrap:
        for name in ("oob_score", "oob_importance", "max_samples", "quantiles"):
            if parameters.get(name) is not None and parameters[name] is not False:
                raise invalid(name, parameters[name], "It needs bootstrap=True.")
    for_members = member_parameters(parameters)
    class_weight = parameters.get("class_weight")
    balances_samples = isinstance(class_weight, str) and class_weight == "balanced_subsample"
    if balances_samples:
        for_members["class_weight"] = "balanced"

    data = read_training_set(
        for_members, X, y, sample_weight, groups, classifies, exposure=exposure
    )
    if wants_quantiles(parameters):
        check_targets(data)
    targets, _ = data.as_rates(slice(None), None)
    largest = 0.0 if classifies else max(float(targets.max()), -float(targets.min()))
    if largest > _MAX_TARGET:
        raise ValueError(
            f"y reaches {largest:g}, but a forest adds up its trees' values and squared errors, "
            f"so it takes at most {_MAX_TARGET:g}. Divide y by a constant."
        )
    data = data._replace(settings=data.settings._replace(min_expected_events=MIN_EXPECTED_EVENTS))
    objective, bags = Objective(data), None
    if bootstrap:
        n_draws = _count_draws(parameters["max_samples"], data.observations.total)
        bags = Bags(
            data.observations,
            objective.weights,
            data.groups,
            n_draws,
            len(objective.output_starts),
            objective.rarity,
        )
    bagging = Bagging(
        data, objective, n_trees, bags, balances_samples, spares_surrogates(parameters)
    )
    with progress_bar("Growing trees") if data.verbose else nullcontext() as progress:
        members = grow_all(bagging, progress)
    credit = np.maximum(np.sum([member.gains for member in members], axis=0), 0)
    root_impurities = tuple(member.root_impurity for member in members)
    shrinkage, idle = choose_shrinkage(bagging, members)
    trees = finish_all(bagging, members, shrinkage, idle)
    if data.exposure is not None and bootstrap:
        trees = with_balanced_rates(bagging, trees)
    forest = Forest(
        data.schema,
        data.target,
        trees,
        root_impurities,
        held_out_gains=credit / credit.sum() if credit.any() else None,
        repeats=data.observations.account,
        shrinkage=shrinkage,
        leaf_rows=keep_times(trees, data),
    )
    if wants_quantiles(parameters):
        forest = calibrate_forest(forest, bagging)
    if wants_importances:
        importances = permutation_importances(bagging, trees)
        forest = dataclasses.replace(forest, oob_importances=importances)
    if wants_score:
        values = out_of_bag_values(bagging, trees)
        score = _score(bagging, values, scorer)
        if data.kept is not None:
            values, kept_values = np.full((data.n_rows, values.shape[1]), np.nan), values
            values[data.kept] = kept_values
        forest = dataclasses.replace(forest, oob_values=values, oob_score=score)
    return forest


def finish_all(
    bagging: Bagging, members: list[Member], shrinkage: float, idle: float | None
) -> tuple[AnyTree, ...]:
    """Empties `members`, so that each tree's memory is freed as it is finished."""
    grown = dict(enumerate(members))
    members.clear()

    def finish_one(_: int, index: int) -> AnyTree:
        return finish_member(grown.pop(index).expanded(), bagging.objective, shrinkage, idle)

    n_nodes = sum(len(member.tree.nodes) for member in grown.values())
    team = Team(count_threads(bagging.data.settings.n_jobs, n_nodes // _NODES_PER_THREAD))
    return tuple(team.map(finish_one, range(len(grown))))


def _count_draws(max_samples: Any, n_rows: int) -> int:
    if max_samples is None:
        return n_rows
    if is_whole(max_samples):
        if 1 <= max_samples <= n_rows:
            return int(max_samples)
    elif 0 < (share := as_number(max_samples)) <= 1:
        return max(1, round(share * n_rows))
    remedy = f"Use a number of rows from 1 to {n_rows}, a share up to 1.0, or None for as many."
    raise invalid("max_samples", max_samples, remedy)


def _score(bagging: Bagging, values: Any, scorer: Any) -> float:
    target, counts = bagging.data.target, bagging.data.observations.counts
    rows = np.flatnonzero(~np.isnan(values[:, 0]))
    if not len(rows):
        raise ValueError("oob_score has no rows: every tree drew them all. Raise n_estimators.")
    y, predicted = bagging.data.y[rows], target.predictions(values)[rows]
    actual = target.classes_at(y) if target.classes else y.reshape(predicted.shape)
    sizes = counts[rows] if counts is not None and bagging.data.observations.is_summary else None
    measure: Callable[..., float] = metrics.accuracy if target.classes else metrics.r2
    if target.survival:
        actual, measure = bagging.data.times_and_events[rows], metrics.concordance_index
    elif bagging.data.exposure is not None:
        exposure = bagging.data.exposure[rows]
        if not callable(scorer):
            weights = None if sizes is None else sizes.astype(np.float64)
            return deviance_explained(y, values[rows], exposure, weights)
        predicted = (predicted.T * exposure).T  # a scorer compares counts with expected counts
    if not callable(scorer):
        return float(measure(actual, predicted, sizes))
    if sizes is not None:  # a scorer takes no weights, so it gets the rows in their proportions
        each = np.repeat(np.arange(len(rows)), -(-sizes // -(-sizes.sum() // MAX_LISTED)))
        actual, predicted = actual[each], predicted[each]
    return float(scorer(actual, predicted))
