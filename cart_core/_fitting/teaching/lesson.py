"""Grows a regression tree on a teacher's predictions, and makes it a model of the real rows."""

import dataclasses
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core import _prune
from ..._model.cp_table import CpTable
from ..._model.model import TIE, Model, Target
from ..._model.pruning import count_rows_within, subtree
from ..._model.tree import LEAF, AnyTree
from ..._parameters.criteria import CRITERIA, Summary
from ..._support.arrays import Floats
from ..._table.encoded import Encoded
from ..observations import Observations
from ..training_set import TrainingSet
from ..tree import fit_model
from .made_rows import Recipe, make_encoded, plan_rows
from .real_rows import with_real_rows

Progress = Callable[[float], None] | None
#: Gives rows as `Tree.values` has them, for a recipe and the encoded table that it makes.
Predict = Callable[[Recipe, Encoded], Floats]


class Teacher(NamedTuple):
    predict: Predict
    #: Trees whose neighbouring leaves hold rows that are alike.
    guides: Sequence[AnyTree]
    #: The share of the target's variance that no tree can be expected to explain.
    noise: float


def stage(progress: Progress, start: float, end: float) -> Progress:
    """One part of a progress bar, as a whole one."""
    return progress and (lambda done: progress(start + done * (end - start)))


def as_values(target: Target, y: NDArray[Any]) -> Floats:
    """Targets as `Tree.values` has them: a class is a probability of 1."""
    if not target.classes:
        return y
    blocks = [y[:, [i]] == np.arange(len(classes)) for i, classes in enumerate(target.classes)]
    return np.hstack(blocks).astype(np.float64)


def learn_from(teacher: Teacher, data: TrainingSet, progress: Progress) -> Model:
    """The largest tree that the settings allow. Its risks are those of the teacher's values."""
    recipe = plan_rows(data, teacher.guides)
    table = make_encoded(data.table, recipe)
    lesson = _lesson(data, table, teacher.predict(recipe, table))
    student = fit_model(lesson, (), progress)

    tree, target = student.tree, data.target
    nodes, values = tree.nodes.copy(), tree.values
    impurity, risk = student.root_impurity, student.root_risk
    if _is_binary(target):
        values, impurity, risk = np.hstack([1 - values, values]), 2 * impurity, 2 * risk
    if target.classes:
        values = np.clip(values, 0, 1)
    masses = values * (nodes["weight"][:, None] if target.classes else 1)
    if target.loss_matrix is not None:
        masses = masses / _severities(target.loss_matrix)
        values = masses / masses.sum(axis=1, keepdims=True)
    if prunes_by_error(data):
        costs = _least_costs(target, masses)
        risk = float(costs[0])
        nodes["risk"] = costs / (risk or 1)
    real_share = len(data.y) if data.weights is None else float(data.weights.sum())
    real_share /= float(nodes["weight"][0])
    model = dataclasses.replace(
        student,
        target=target,
        tree=dataclasses.replace(tree, nodes=nodes, values=values),
        root_impurity=min(impurity * real_share, sys.float_info.max),
        root_risk=min(risk * real_share, sys.float_info.max),
        repeats=data.observations.account,
        observed_values=None,
        is_taught=True,
    )
    if prunes_by_error(data) or data.settings.min_weight_fraction_leaf:
        model = _pruned_again(model, data)
    return with_real_rows(model, data)


def _is_binary(target: Target) -> bool:
    """If so, one probability tells all, and monotonic constraints apply to it."""
    return [len(classes) for classes in target.classes] == [2]


def prunes_by_error(data: TrainingSet) -> bool:
    return bool(data.target.classes) and data.settings.prune_by == "error"


def _severities(loss_matrix: Floats) -> Floats:
    severities: Floats = loss_matrix.sum(axis=1)
    return severities


def row_weights(data: TrainingSet) -> Floats | None:
    """The rows' weights, with the priors multiplied in."""
    if data.settings.priors is None:
        return data.weights
    labels = data.y[:, 0]
    totals = np.bincount(labels, data.weights, len(data.settings.priors))
    factors: Floats = data.settings.priors[labels] * (totals.sum() / totals[labels])
    return factors if data.weights is None else factors * data.weights


def _lesson(data: TrainingSet, table: Encoded, values: Floats) -> TrainingSet:
    """A made row weighs as much as a usual observation, but counts as none. So the limits on a
    leaf's size are limits on its real rows."""
    n_real, observations, settings = len(data.y), data.observations, data.settings
    counts = np.zeros(len(values), np.int32)
    counts[:n_real] = 1 if observations.counts is None else observations.counts
    weights = row_weights(data)
    if weights is not None:
        each = weights.sum() / (observations.total if observations.is_summary else n_real)
        weights = np.concatenate([weights / each, np.ones(len(values) - n_real)])
    if data.target.loss_matrix is not None:  # altered priors, as for a plain tree
        values = values * _severities(data.target.loss_matrix)
        masses = values.sum(axis=1)
        values, weights = values / masses[:, None], masses * (1 if weights is None else weights)
    if _is_binary(data.target):
        values = values[:, 1:]
    has_rates = settings.criterion.summary == Summary.RATES
    if has_rates:
        values = np.maximum(values, 0)
    exposure = data.exposure
    if exposure is not None:  # a made row has the usual one
        usual = np.average(exposure, weights=None if weights is None else weights[:n_real])
        exposure = np.concatenate([exposure, np.full(len(values) - n_real, usual)])
        values = values * exposure[:, None]
    has_amounts = settings.criterion.summary == Summary.SCALES and values.min() > 0
    settings = settings._replace(
        criterion=settings.criterion if has_rates or has_amounts else CRITERIA["squared_error"],
        prune_by="impurity",
        priors=None,
        # The charge is reckoned for each observation, and the made rows dilute what chance gains.
        level_penalty=settings.level_penalty * n_real / len(values),
        cp=0.0 if isinstance(settings.cp, str) else settings.cp,
    )
    if prunes_by_error(data):
        settings = settings._replace(cp=None, max_leaves=None)
    return data._replace(
        table=table,
        target=Target(("value",) * values.shape[1]),
        y=values,
        exposure=exposure,
        weights=weights,
        observations=Observations("counts", len(counts), observations.total, counts),
        groups=None,
        class_ranks=[],
        settings=settings,
    )


def _least_costs(target: Target, masses: Floats) -> Floats:
    """What each node's best class costs, if the teacher's probabilities are true."""
    costs: Floats = np.zeros(len(masses))
    for block in target.per_output(masses):
        losses = 1 - np.eye(block.shape[1]) if target.loss_matrix is None else target.loss_matrix
        costs += (block @ losses).min(axis=1)
    return costs


def _pruned_again(model: Model, data: TrainingSet) -> Model:
    """Prune by the nodes' present risks, once the splits that leave too little real weight go."""
    settings, nodes = data.settings, model.tree.nodes.copy()
    if settings.min_weight_fraction_leaf:
        real = with_real_rows(model, data._replace(weights=row_weights(data)))
        totals = real.event_totals
        weights = real.tree.nodes["weight"] if totals is None else totals[:, -1]
        is_light = weights < settings.min_weight_fraction_leaf * weights[0] * (1 - TIE)
        is_undone = (nodes["left"] != LEAF) & (is_light[nodes["left"]] | is_light[nodes["right"]])
        nodes["left"][is_undone] = LEAF
    tree = subtree(dataclasses.replace(model.tree, nodes=nodes), None)
    nodes = tree.nodes.copy()
    _prune.set_complexities(nodes)
    lowest = 0.0 if settings.cp is None or isinstance(settings.cp, str) else settings.cp
    table = CpTable(_prune.pruning_sequence(nodes, lowest))
    cp: float | None = float(table["cp"][count_rows_within(table, settings.max_leaves) - 1])
    if settings.cp is None and tree.n_leaves <= (settings.max_leaves or tree.n_leaves):
        cp = None
    tree = subtree(dataclasses.replace(tree, nodes=nodes), cp)
    return dataclasses.replace(model, tree=tree, cp=cp, cp_table=table)
