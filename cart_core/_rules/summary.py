"""The full account of a fitted tree, with the content of R's ``summary.rpart``."""

from collections.abc import Callable, Iterator

import numpy as np

from .._model.model import Model, Repeats, Target
from .._model.routing import Routing
from .._support.text import aligned, count, quote
from .conditions import side_of_missing
from .node_view import Node, NodeSplit, NodeView
from .outcomes import Outcomes


class Summary:
    """Prints the cp table, the importances, and each node's split, competitors and surrogates."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def __repr__(self) -> str:
        model = self._model
        outcomes = Outcomes(model)
        headline = "\n".join(
            filter(None, [self._headline(), repeats_text(model.repeats), outcomes.remark])
        )
        parts = [headline, repr(model.cp_table), "\n".join(self._importance_lines())]
        routing = Routing(model.tree)
        parts += [
            "\n".join(_node_lines(node, model, routing, outcomes)) for node in NodeView(model)
        ]
        return "\n\n".join(part for part in parts if part)

    def _headline(self) -> str:
        model, tree = self._model, self._model.tree
        leaves = "1 leaf" if tree.n_leaves == 1 else f"{tree.n_leaves:,} leaves"
        pruning = "not pruned" if model.cp is None else f"pruned at cp {model.cp:.6g}"
        shrinkage = f", shrinkage {model.shrinkage:.6g}" if model.shrinkage else ""
        edits = f", {count(len(model.edited), 'split')} made by hand" if model.edited else ""
        return (
            f"{model_title(model.target, 'tree')}: "
            f"{count(int(tree.nodes['n_rows'][0]), 'row')}, {leaves}, depth {tree.depth}, {pruning}"
            f"{shrinkage}{edits}"
        )

    def _importance_lines(self) -> Iterator[str]:
        shares, features = self._model.importances, self._model.schema.features
        ranked = [i for i in np.argsort(-shares, kind="stable") if shares[i] > 0]
        if ranked:
            yield "Importance"
            yield from aligned([(quote(features[i].name), f"{shares[i]:6.1%}") for i in ranked], 2)


def model_title(target: Target, kind: str, clip: Callable[[str], str] = str) -> str:
    """Such as ``Regression tree for price``."""
    task, names = "Classification" if target.classes else "Regression", target.names
    if target.survival is not None:
        task, names = "Survival", target.survival[:2]
    return f"{task} {kind} for {clip(', '.join(map(quote, names)))}"


def repeats_text(repeats: Repeats | None, override: str = "repeats='rows'") -> str:
    """How the rows were counted, if not as one observation each."""
    if repeats is None:
        return ""
    rows, observations = count(repeats.n_rows, "row"), count(repeats.n_observations, "observation")
    if repeats.kind == "copies":
        found = (
            f"Identical rows were taken as copies, and held out together: {rows} are {observations}"
        )
    elif repeats.kind == "counts":
        found = f"The weights were taken as counts: {rows} stand for {observations}"
    else:
        found = (
            f"The weights were taken as a table's shares: {rows} stand for at least {observations}"
        )
    return f"{found}.\nTo count each row once, give {override}."


def _node_lines(node: Node, model: Model, routing: Routing, outcomes: Outcomes) -> Iterator[str]:
    title = "Leaf" if node.is_leaf else "Node"
    yield f"{title} {node.id}: {outcomes.prediction(node.id)}  ({outcomes.support(node.id)})"
    figures = f"  weight {node.weight:.7g}, impurity {node.impurity:.7g}, risk {node.risk:.7g}"
    if node.split is None:
        yield figures
        return
    yield f"{figures}, complexity {node.complexity:.6g}"
    fallback = node.left if node.heavier == "left" else node.right
    rest = f"undecided rows go to {fallback}"
    if node.split.kind == "missing":
        rest = f"a missing value goes to {node.right}"
    elif side_of_missing(model, node.id, routing.primary(node.id)) is not None:
        rest = f"every missing value goes to {fallback}"
    yield f"  Yes goes to {node.left} and no to {node.right}; {rest}"
    for heading, splits in [
        ("Split, made by hand" if node.is_edited else "Split", (node.split,)),
        ("Competitors", node.competitors),
        ("Surrogates", node.surrogates),
    ]:
        if splits:
            yield f"  {heading}"
            yield from aligned([(split.text, _merit(split, node)) for split in splits], 4)


def _merit(split: NodeSplit, node: Node) -> str:
    if split.improvement is not None:
        return f"improvement {split.improvement:.7g}, {node.n_rows - split.n_rows:,} missing"
    return (
        f"agreement {split.agreement:.3f}, adjusted {split.adjusted_agreement:.3f}, "
        f"{count(split.n_rows, 'row')} routed"
    )
