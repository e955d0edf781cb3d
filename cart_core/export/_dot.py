"""A tree as a Graphviz drawing, in the words of its rules."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from .._model.model import Model
from .._model.routing import Routing
from .._model.tree import IS_MISSING
from .._model.unwrap import model_of
from .._rules.colours import node_fills, rated_class
from .._rules.conditions import both_sides, describe, side_of_missing
from .._rules.outcomes import Outcomes
from .._support.text import label

_LINE_WIDTH = 48
_WRAPPER = textwrap.TextWrapper(_LINE_WIDTH, drop_whitespace=False, break_on_hyphens=False)


def to_dot(model: object, *, surrogates: bool = False, positive: Any = None) -> str:
    """Return a fitted tree in Graphviz's DOT language. Save it as UTF-8.

    Nodes have the ids that `apply` returns. Each branch bears its condition, and the bold one
    also takes the rows that nothing decides. A test of presence decides them all, and has none.
    Leaves are coloured as in `plot.tree`.

    Parameters
    ----------
    model : CARTClassifier or CARTRegressor
    surrogates : bool, default=False
        List in each node the tests that stand in for a missing value.
    positive : label, optional
        Colour the leaves by this class's probability.
    """
    fitted = model_of(model)
    rated = rated_class(fitted, positive)
    lines = [
        "graph [ordering=out];",
        'node [shape=box, style=rounded, fontname="Helvetica", fontsize=11];',
        'edge [fontname="Helvetica", fontsize=10];',
        *_statements(fitted, surrogates, rated),
    ]
    if rated is not None:
        key = (
            f"Darker leaves have a higher probability of {label(fitted.target.classes[0][rated])}."
        )
        lines.append(f'graph [label={_label([key])}, fontname="Helvetica", fontsize=10];')
    return "digraph tree {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _statements(model: Model, surrogates: bool, rated: int | None) -> Iterator[str]:
    routing, outcomes = Routing(model.tree), Outcomes(model)
    nodes = range(len(model.tree.nodes))
    leaves = list(filter(routing.is_leaf, nodes))
    fills = dict(zip(leaves, node_fills(model, leaves, rated), strict=True))
    for node in nodes:
        lines = [f"#{node}", outcomes.prediction(node), outcomes.support(node)]
        if routing.is_leaf(node):
            look = f'style="rounded,filled", fillcolor="{fills[node]}"'
            yield f"{node} [label={_label(lines)}, {look}];"
            continue
        split, heavier = routing.primary(node), routing.heavier(node)
        if surrogates and split.kind != IS_MISSING:
            for place, surrogate in enumerate(routing.surrogates(node)):
                lead = "failing that," if place else "if missing, left when"
                lines.append(f"{lead} {describe(model, surrogate)}")
        yield f"{node} [label={_label(lines)}];"
        conditions = both_sides(model, split, heavier, pooled=True)
        for side, condition in enumerate(conditions):
            style = ", style=bold" if side == heavier and split.kind != IS_MISSING else ""
            child, or_missing = (
                routing.child(node, side),
                side == side_of_missing(model, node, split),
            )
            text = str(replace(condition, or_missing=or_missing))
            yield f"{node} -> {child} [label={_label([text])}{style}];"


def _label(texts: Iterable[str]) -> str:
    """A quoted string for each line, since Graphviz limits the length of one."""
    lines = [
        _escaped(line)
        for text in texts
        for line in (_WRAPPER.wrap(text) if len(text) > _LINE_WIDTH else [text])
    ]
    return '"' + '\\n" + "'.join(lines) + '"'


def _escaped(text: str) -> str:
    # Graphviz reads HTML entities even in plain labels.
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
