"""Gives a taught tree's nodes the counts, weights and outcomes of the real rows alone."""

import dataclasses

import numpy as np

from ..._core import _prune
from ..._model.model import Model
from ..._model.tree import LEAF
from ..._support.arrays import Floats
from ..observed import count_class_rows, sum_up, with_event_totals
from ..training_set import TrainingSet


def with_real_rows(model: Model, data: TrainingSet) -> Model:
    tree, observations = model.tree, data.observations
    leaves = _prune.find_leaves(tree, data.table, len(data.y))
    nodes, splits = tree.nodes.copy(), tree.splits.copy()

    def sum_by_node(amounts: Floats | None) -> Floats:
        return sum_up(tree, np.bincount(leaves, amounts, len(nodes)).astype(np.float64))

    nodes["weight"] = sum_by_node(data.weights)
    if observations.kind in (
        "copies",
        "shares",
    ):  # growth counted observations, and these show rows
        nodes["n_rows"] = sum_by_node(None)
        inner = nodes["left"] != LEAF
        n_splits = 1 + nodes["n_surrogates"].astype(np.intp) + nodes["n_competitors"]
        growth = (nodes["n_rows"] / tree.nodes["n_rows"])[inner].repeat(n_splits[inner])
        splits["n_rows"] = np.rint(splits["n_rows"] * growth)
    model = dataclasses.replace(model, tree=dataclasses.replace(tree, nodes=nodes, splits=splits))
    if model.target.classes:
        return dataclasses.replace(model, class_rows=count_class_rows(model, data, leaves))
    if data.exposure is not None:
        return with_event_totals(model, data, leaves)
    # As shares of the whole, so that no sum overflows.
    shares = (1 if data.weights is None else data.weights) / nodes["weight"][0]
    sums = np.column_stack([sum_by_node(output * shares) for output in data.y.T])
    means = sums * (nodes["weight"][0] / nodes["weight"][:, None])
    return dataclasses.replace(model, observed_values=means)
