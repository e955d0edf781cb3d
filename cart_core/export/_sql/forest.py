"""A forest as a run of SELECTs: find some trees' leaves, add their values to the sums, and go on.

Engines limit both the columns of a SELECT and the terms of a sum, hence the batches.
"""

from collections.abc import Iterable, Iterator, Sequence

from .._plan import TIE_FACTOR, Plan, TreePlan
from .dialects import Dialect
from .inputs import Input
from .tree import leaf_stages, leaf_values

_TREES_PER_BATCH = 100

#: What one SELECT computes, by alias, from the columns of the one before.
Selection = dict[str, str]


def node_column(tree: int) -> str:
    return f"node{tree}"


def mean_columns(plan: Plan, output: int) -> list[str]:
    """An output's value or probabilities. Until the last step they hold sums."""
    return [f"v{output}_{i}" for i in range(len(plan.outputs[output].classes) or 1)]


def passed_on(aliases: Iterable[str]) -> Selection:
    return {alias: alias for alias in aliases}


def forest_steps(
    plan: Plan, engine: Dialect, inputs: Sequence[Input], kept: Iterable[str], keeps_leaves: bool
) -> Iterator[Selection]:
    """The steps from the converted inputs to the means."""
    read = passed_on(alias for column in inputs for alias in column.selected)
    carried, sums = passed_on(kept), Selection()
    for start in range(0, len(plan.trees), _TREES_PER_BATCH):
        batch = plan.trees[start : start + _TREES_PER_BATCH]
        trees = {node_column(number): tree for number, tree in enumerate(batch, start)}
        stages = {n: leaf_stages(tree, inputs, n, engine.max_nesting) for n, tree in trees.items()}
        for i in range(max(map(len, stages.values()))):
            nodes = {node: todo[i] if i < len(todo) else node for node, todo in stages.items()}
            yield carried | read | passed_on(sums) | nodes
        if keeps_leaves:
            carried |= passed_on(trees)
        sums = _sums(plan, engine, trees, goes_on=start > 0)
        yield carried | (read if start + len(batch) < len(plan.trees) else {}) | sums
    yield carried | _means(plan, engine)


def likeliest(plan: Plan, output: int, classes: Sequence[str]) -> str:
    """The constant of the predicted class, from the columns of the last step."""
    pairs = list(zip(mean_columns(plan, output), classes, strict=True))[:-1]
    whens = "".join(f"\n  WHEN 1 - {share} <= tie{output} THEN {key}" for share, key in pairs)
    return f"CASE{whens}\n  ELSE {classes[-1]}\nEND" if whens else classes[-1]


def _sums(plan: Plan, engine: Dialect, trees: dict[str, TreePlan], goes_on: bool) -> Selection:
    sums = {}
    for output in range(len(plan.outputs)):
        columns = [leaf_values(engine, tree, output, node) for node, tree in trees.items()]
        for alias, *terms in zip(mean_columns(plan, output), *columns, strict=True):
            sums[alias] = " + ".join([engine.running_sum.format(alias)] * goes_on + terms)
    return sums


def _means(plan: Plan, engine: Dialect) -> Selection:
    n_trees, step = engine.double(float(len(plan.trees))), Selection()
    for output in range(len(plan.outputs)):
        sums = mean_columns(plan, output)
        step |= {alias: f"{alias} / {n_trees}" for alias in sums}
        if plan.classifies and len(sums) > 1:
            lowest_cost = f"(1 - {engine.greatest(sums)} / {n_trees})"
            step[f"tie{output}"] = f"{lowest_cost} * {engine.double(TIE_FACTOR)}"
    return step
