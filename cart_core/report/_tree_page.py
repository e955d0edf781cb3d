"""A tree's page."""

from collections.abc import Iterator, Sequence
from typing import Any

from .._model.model import Model
from .._rules.colours import rated_class
from .._rules.conditions import OTHER_TEXT, pooled_features
from .._rules.outcomes import Outcomes
from .._rules.sample import Sample
from .._support.text import count, label, quote
from ._bounds import MAX_CLASSES, MAX_EVALUATED_ROWS, MAX_RULE_FIGURES, MAX_SPLITS, clip
from ._document import render
from ._evidence import Tested, describe_evidence, on_training_rows, shown_classes
from ._gains import describe_gains
from ._later import compare_steps
from ._levels import describe_levels
from ._nodes import describe_classes, describe_nodes
from ._numbers import number
from ._request import Request
from ._scores import describe_evaluation
from ._stability import describe_stability
from ._steps import describe_curve, describe_step, leaves_of, n_smaller_trees, step_models
from ._survival import describe_curves

_SCRIPTS = (
    *("dom.js", "charts.js", "texts.js", "state.js", "tree.js", "filter.js", "rules.js"),
    *("details.js", "later.js", "pruning.js"),
)
_SURVIVAL_SCRIPTS = ("survival.js", "survival_tree.js")


def tree_page(request: Request, model: Model) -> str:
    steps = step_models(model)
    result, sample = request.judge()
    interest = request.interest(result)
    rated = None if interest is None else _rated(model, request.positive, interest)
    levels, unlisted = describe_levels(model)
    nodes = describe_nodes(model, steps, interest, rated)
    ids = [node["id"] for node in nodes["nodes"]]
    classes = shown_classes(model, interest)

    tested, last = _test(model, steps, sample), len(steps) - 1
    results, gains = {}, {}
    if sample is not None:
        for step, (leaves, segments, _) in tested.items():
            values = model.tree.values[leaves][segments.of_row]
            gains[step] = describe_gains(model.target, sample, values, classes)
            if step != last:
                results[step] = request.evaluate(steps[step], values)
    if result is not None:
        results[last] = result
    viewed = classes[: max(1, MAX_RULE_FIGURES // len(ids))]
    omissions = [*_omissions(model, steps, unlisted)]
    if tested and len(viewed) < len(classes):
        omissions.append(
            f"The rules have figures for {len(viewed)} of the classes. Name any other as positive."
        )
    if sample and len(tested) < len(steps):
        omissions.append("With so many rows, only the fitted tree is evaluated.")
    outcomes, curves = Outcomes(model), None
    if outcomes.survival:
        curves = describe_curves(model, {i: outcomes.survival.cohort(i).curve for i in ids})
    return render(
        "tree.html",
        (*_SCRIPTS, *_SURVIVAL_SCRIPTS * bool(curves), "start.js"),
        title=request.heading("tree"),
        facts=_facts(model, model),
        model=model,
        outcomes=outcomes,
        rated=None if rated is None else clip(label(model.target.classes[0][rated])),
        names_other=bool(pooled_features(model)) or _names_other(nodes),
        omissions=omissions,
        evaluations={step: describe_evaluation(each) for step, each in results.items()},
        gains=gains,
        stability=describe_stability(request.stability, model),
        has_rows=sample is not None,
        label=request.label,
        data={
            **nodes,
            "columns": levels,
            "classes": describe_classes(model),
            "steps": [describe_step(step) | {"facts": _facts(step, model)} for step in steps],
            "curve": describe_curve(model),
            "evidence": describe_evidence(model, tested, sample, viewed, ids),
            "later": compare_steps(request, steps, set(ids)),
            "gains": {step: each.curves for step, each in gains.items() if each},
            "survival": curves,
        },
    )


def _rated(model: Model, positive: Any, interest: int) -> int | None:
    """`interest`, if the nodes are coloured by its rate. `positive` may be of a later output."""
    return interest if positive is not None or rated_class(model) is not None else None


def _test(model: Model, steps: Sequence[Model], sample: Sample | None) -> dict[int, Tested]:
    """The given rows or else the training rows, at each stop of the slider that is measured."""
    if sample is None or sample.y is None:
        found = (on_training_rows(model, leaves_of(step, model)) for step in steps)
        return {step: tested for step, tested in enumerate(found) if tested}
    row_cost = max(1, model.tree.values.shape[1] // MAX_CLASSES)
    first = 0 if len(sample.y) * len(steps) * row_cost <= MAX_EVALUATED_ROWS else len(steps) - 1
    return {
        i: Tested(leaves_of(step, model), sample.by_rule(step), sample.y[:, 0])
        for i, step in enumerate(steps[first:], first)
    }


def _names_other(nodes: dict[str, Any]) -> bool:
    return any(OTHER_TEXT in str(text) for text in nodes["texts"])


def _facts(step: Model, model: Model) -> str:
    n_leaves = step.tree.n_leaves
    size = "1 leaf" if n_leaves == 1 else f"{n_leaves:,} leaves"
    facts = [
        size if step is model else f"{size}, pruned from the fitted {model.tree.n_leaves:,}",
        *[f"{count(len(step.edited), 'split')} made by hand"] * bool(step.edited),
        count(int(model.tree.nodes["n_rows"][0]), "training row"),
        count(len(model.schema.features), "column"),
        *[f"shrinkage {number(model.shrinkage, 3)}"] * bool(model.shrinkage),
    ]
    return " · ".join(facts)


def _omissions(model: Model, steps: Sequence[Model], unlisted: list[str]) -> Iterator[str]:
    n_splits, n_sizes = model.tree.n_leaves - 1, n_smaller_trees(model) + 1
    if n_splits > MAX_SPLITS:
        yield (
            f"The tree and the rules hold {MAX_SPLITS:,} of the {n_splits:,} splits: those that "
            "pruning gives up last. A branch that goes on is marked, and shows its training "
            "rows together, with no evidence. model.rules() has every rule."
        )
    if len(steps) < n_sizes:
        yield f"The slider stops at {len(steps)} of the {n_sizes:,} sizes of the pruning sequence."
    if unlisted:
        yield (
            f"The filter finds the categories of {clip(', '.join(unlisted))} only as text, in "
            "rules that name them: there are too many to list."
        )
    if len(model.target.names) > 1:
        first = clip(quote(model.target.names[0]))
        yield f"Colours, rates and gains are of the first output alone, {first}."
    if model.target.classes and (n_classes := len(model.target.classes[0])) > MAX_CLASSES:
        yield (
            f"The legend and the bars show the first {MAX_CLASSES} of the {n_classes:,} classes, "
            "and the colours of predictions repeat after those."
        )
