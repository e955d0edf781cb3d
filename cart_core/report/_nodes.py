"""The nodes that a page holds, in words. The script only lays these words out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.model import TIE, Model
from .._model.tree import LEAF
from .._rules.colours import class_colour, node_fills, value_fill
from .._rules.conditions import Condition, walk
from .._rules.node_view import Node, NodeSplit, NodeView
from .._rules.outcomes import Outcomes, has_uneven_weights, observed_shares
from .._support.text import amount, label, percent, quote
from ._bounds import MAX_CLASSES, MAX_CONDITIONS, MAX_SPLITS, clip
from ._steps import price_text, split_prices


def describe_nodes(model: Model, steps: Sequence[Model], positive: int | None) -> dict[str, Any]:
    """The page's nodes in preorder, their conditions' texts, each given once, and their columns."""
    texts: dict[str, int] = {}

    def text_id(condition: Condition) -> int:
        return texts.setdefault(clip(str(condition)), len(texts))

    view, outcomes = NodeView(model), Outcomes(model)
    kept = kept_splits(model)
    visits = list(walk(model, lambda node: node in kept))
    ids = [visit.node for visit in visits]
    by_weight, total_weight = has_uneven_weights(model), view[0].weight
    prices = split_prices(model)
    records = []
    for visit, fill, shares in zip(visits, _fills(model, ids), _shares(model, ids), strict=True):
        node_id, test, rule = visit.node, visit.test, visit.conditions
        node = view[node_id]
        record = {
            "id": node_id,
            "parent": node.parent,
            "depth": node.depth,
            "rows": node.n_rows,
            "fill": fill,
            "test": None if test is None else text_id(test),
            "rule": [text_id(condition) for condition in rule[:MAX_CONDITIONS]],
            "moreConditions": len(rule[MAX_CONDITIONS:]),
            "prediction": clip(outcomes.prediction(node_id)),
            "support": clip(outcomes.support(node_id)),
            "shares": [round(share, 4) for share in shares[:MAX_CLASSES]],
            "rate": None if positive is None else shares[positive],
            "ofWeight": percent(node.weight / total_weight) if by_weight else None,
            "weight": amount(node.weight),
            "impurity": amount(node.impurity),
            "risk": amount(node.risk),
        }
        records.append(record | _branching(node, steps, prices))
    tested = sorted({clip(quote(visit.test.feature)) for visit in visits if visit.test})
    return {"nodes": records, "texts": list(texts), "tested": tested}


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


def _fills(model: Model, nodes: list[int]) -> list[str]:
    if model.target.classes:
        return node_fills(model, nodes)
    # By rank, or a few tiny leaves with extreme values would leave all the rest one shade.
    ranks = np.unique(model.tree.values[nodes, 0], return_inverse=True)[1]
    return [value_fill(position) for position in ranks / (ranks.max() or 1)]


def _shares(model: Model, nodes: list[int]) -> list[list[float]]:
    """For each node, the shares of the first output's classes."""
    if not model.target.classes:
        return [[] for _ in nodes]
    return list(observed_shares(model, nodes).tolist())


def _branching(node: Node, steps: Sequence[Model], prices: NDArray[np.float64]) -> dict[str, Any]:
    if node.split is None or node.complexity is None:
        return {}
    on_presence = node.split.kind == "missing"
    return {
        # The first stop of the slider at which the node is split.
        "opens": sum(node.complexity <= (step.cp or 0.0) * (1 + TIE) for step in steps[:-1]),
        "complexity": price_text(node.complexity, prices, 4),
        "kind": node.split.kind,
        # Where a missing value goes, unless a surrogate decides.
        "fallback": node.left if node.heavier == "left" and not on_presence else node.right,
        "splits": [_contender(split, node) for split in (node.split, *node.competitors)],
        "surrogates": [
            (clip(s.text), f"{s.agreement:.1%}", f"{s.adjusted_agreement:.1%}", f"{s.n_rows:,}")
            for s in (() if on_presence else node.surrogates)
        ],
    }


def _contender(split: NodeSplit, node: Node) -> tuple[str, str, str]:
    return clip(split.text), amount(split.improvement or 0.0), f"{node.n_rows - split.n_rows:,}"
