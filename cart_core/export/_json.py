"""A tree or a forest as plain JSON. docs/interchange.md specifies the document."""

import json
import math
from typing import Any

from .._model.schema import LEVEL_KINDS, Feature
from .._model.unwrap import fitted_of
from ._plan import Cut, IsMissing, OrderedCut, Output, Test, TreePlan, make_plan
from ._portable import alias_codes, class_keys, level_keys
from ._unread_text import warn_of_unread_text

_SIDES = {0: "left", 1: "right", None: None}


def to_json(model: object, *, indent: int | None = None) -> str:
    """Return a fitted model as strict JSON in ASCII, with all that is needed to score it.

    It is meant for other programs. To load the model in cart_core again, use its `save` method.

    Parameters
    ----------
    model : CARTClassifier, CARTRegressor, ForestClassifier or ForestRegressor
    indent : int, optional
        Spaces per level of nesting. By default the document is one line.
    """
    plan = make_plan(fitted_of(model))
    warn_of_unread_text(plan, "JSON")
    trees = [_nodes(tree) for tree in plan.trees]
    for leaf, median in (plan.medians or {}).items():
        trees[0][leaf]["median"] = median if math.isfinite(median) else None
    document = {
        "format": "cart_core",
        "version": 1,
        "inputs": list(map(_input, plan.inputs, plan.positions, strict=True)),
        "outputs": list(map(_output, plan.outputs)),
        "trees": [{"nodes": nodes} for nodes in trees],
    }
    separators = (",", ":") if indent is None else None
    text = json.dumps(document, indent=indent, separators=separators, allow_nan=False)
    return text.replace("<", "\\u003c")  # so that no name can close an HTML <script>


def _input(column: Feature, position: int) -> dict[str, Any]:
    form: dict[str, Any] = {"name": column.name, "position": position, "kind": column.kind}
    if column.kind in LEVEL_KINDS:
        form["levels"] = level_keys(column)
    if column.aliases:
        form["aliases"] = alias_codes(column)
    if column.timezone is not None:
        form["timezone"] = column.timezone
    return form


def _output(output: Output) -> dict[str, Any]:
    classes = {"classes": class_keys(output)} if output.classes else {}
    return {"name": output.name, **classes}


def _nodes(tree: TreePlan) -> list[dict[str, Any]]:
    nodes: list[dict[str, Any]] = []
    for node, inner in enumerate(tree.nodes):
        if inner is not None:
            left, right = inner.children
            tests, fallback = list(map(_test, inner.tests)), _SIDES[inner.fallback]
            nodes.append({"tests": tests, "fallback": fallback, "left": left, "right": right})
        elif tree.labels:
            shares = [block[node].tolist() for block in tree.values]
            nodes.append({"class": [int(x[node]) for x in tree.labels], "probabilities": shares})
        else:
            nodes.append({"value": [block.item(node) for block in tree.values]})
    return nodes


def _test(test: Test) -> dict[str, Any]:
    if isinstance(test, IsMissing):
        return {"type": "missing", "input": test.input}
    if isinstance(test, Cut):
        cut = test.cut if math.isfinite(test.cut) else "Infinity"
        return {"type": "cut", "input": test.input, "cut": cut, "below": _SIDES[test.below]}
    fields: dict[str, Any]
    if isinstance(test, OrderedCut):
        kind, fields = "rank", {"cut": test.cut, "below": _SIDES[test.below]}
    else:
        kind, fields = "subset", {"left": test.codes[0], "right": test.codes[1]}
    return {"type": kind, "input": test.input, **fields, "rest": _SIDES[test.rest]}
