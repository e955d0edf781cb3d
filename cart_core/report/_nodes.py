"""The nodes that a page holds, in words. The script only lays these words out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.model import TIE, Model
from .._model.tree import LEAF
from .._rules.colours import class_colour, node_fills, value_fill
from .._rules.conditions import Fork, walk
from .._rules.outcomes import Outcomes, has_uneven_weights, observed_shares
from .._rules.survival import time_text
from .._support.text import label, percent, quote
from ._bounds import MAX_CLASSES, MAX_CONDITIONS, MAX_SPLITS, clip
from ._numbers import outcome
from ._sentences import SplitWords
from ._texts import Texts


def describe_nodes(
    model: Model, steps: Sequence[Model], positive: int | None, rated: int | None
) -> dict[str, Any]:
    """The page's nodes in preorder, their texts, each given once, and their columns."""
    texts, outcomes = Texts(), Outcomes(model, outcome)
    kept = kept_splits(model)
    visits = list(walk(model, lambda node: node in kept))
    ids = [visit.node for visit in visits]
    nodes, parents = model.tree.nodes[ids], model.tree.parents()[ids].tolist()
    by_weight, weights = has_uneven_weights(model), nodes["weight"] / nodes["weight"][0]
    fills, shares = _fills(model, ids, rated), _shares(model, ids)
    ranks = _ranks(model, ids, positive)
    records = [
        {
            "id": visit.node,
            "parent": parents[i],
            "depth": nodes["depth"].item(i),
            "rows": nodes["n_rows"].item(i),
            "fill": fills[i],
            "test": None if visit.test is None else texts.condition(visit.test),
            "rule": [texts.condition(each) for each in visit.conditions[:MAX_CONDITIONS]],
            "moreConditions": len(visit.conditions[MAX_CONDITIONS:]),
            "prediction": clip(outcomes.prediction(visit.node)),
            "rank": ranks[i],
            "support": clip(outcomes.support(visit.node)),
            "shares": [round(share, 4) for share in shares[i][:MAX_CLASSES]],
            "ofWeight": percent(weights[i]) if by_weight else None,
        }
        for i, visit in enumerate(visits)
    ]
    if rated is not None:
        name = clip(label(model.target.classes[0][rated]))
        for record, chance in zip(records, model.tree.values[ids, rated].tolist(), strict=True):
            record["chance"] = f"{percent(chance)} {name}"
    if outcomes.survival:
        for record in records:
            record["median"] = time_text(outcomes.survival.facts(record["id"]).median)
    # Only now, so that the rules' lists of categories have had their room.
    words = SplitWords(model)
    for record, visit in zip(records, visits, strict=True):
        if model.tree.nodes["left"][visit.node] != LEAF:
            record["opens"] = _first_stop(model, visit.node, steps)
            record["edited"] = visit.node in model.edited
        if visit.fork:
            record |= _details(visit.node, visit.fork, words, texts)
    tested = sorted({clip(quote(visit.test.feature)) for visit in visits if visit.test})
    return {"nodes": records, "texts": texts.entries, "tested": tested}


def describe_classes(model: Model) -> list[tuple[str, str]]:
    """The name and colour of the first output's classes, as far as the page lists them."""
    classes = model.target.classes[0][:MAX_CLASSES] if model.target.classes else ()
    return [(clip(label(value)), class_colour(k)) for k, value in enumerate(classes)]


def kept_splits(model: Model) -> set[int]:
    """The splits that pruning gives up last, so that each small tree of the sequence is whole."""
    nodes = model.tree.nodes
    inner = np.flatnonzero(nodes["left"] != LEAF)
    order = np.lexsort((-nodes["n_rows"][inner], -nodes["complexity"][inner]))
    return set(inner[order[:MAX_SPLITS]].tolist())


def _fills(model: Model, nodes: list[int], rated: int | None) -> list[str]:
    if model.target.classes:
        return node_fills(model, nodes, rated)
    # By rank, or a few tiny leaves with extreme values would leave all the rest one shade.
    ranks = np.unique(model.tree.values[nodes, 0], return_inverse=True)[1]
    return [value_fill(position) for position in ranks / (ranks.max() or 1)]


def _shares(model: Model, nodes: list[int]) -> list[list[float]]:
    """For each node, the shares of the first output's classes."""
    if not model.target.classes:
        return [[] for _ in nodes]
    return list(observed_shares(model, nodes).tolist())


def _ranks(model: Model, nodes: list[int], positive: int | None) -> list[int]:
    """Each node's place by its first prediction: the highest value, or class by class.

    The class of interest comes first, and within a class the likeliest.
    """
    values = model.tree.values[nodes]
    keys: list[NDArray[Any]] = [-values[:, 0]]
    if model.target.classes:
        chosen = model.labels[nodes, 0]
        likelihood = values[np.arange(len(nodes)), chosen]
        keys = [-likelihood, chosen, chosen != positive]
    return list(np.lexsort(keys).argsort().tolist())


def _first_stop(model: Model, node: int, steps: Sequence[Model]) -> int:
    """The first stop of the slider at which the node is split."""
    complexity = model.tree.nodes["complexity"].item(node)
    return sum(complexity <= (step.cp or 0.0) * (1 + TIE) for step in steps[:-1])


def _details(node: int, fork: Fork, words: SplitWords, texts: Texts) -> dict[str, Any]:
    return {
        "split": [*map(texts.sentence, words.on_split(node, fork))],
        "gaps": [*map(texts.sentence, words.on_missing(node, fork))],
        "rivals": [*map(texts.sentence, words.on_rivals(node))],
    }
