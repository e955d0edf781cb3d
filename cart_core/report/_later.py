"""A comparison with a later period, as sentences and a table."""

from collections.abc import Collection, Sequence
from typing import Any

from .._model.forest import Forest
from .._model.model import Model
from .._review import Comparison, compare
from .._rules.rules import leaf_conditions
from .._support.text import amount, count, percent
from ._bounds import MAX_COMPARED_ROWS, MAX_OUTPUTS, MAX_SPLITS, clip
from ._evidence import share_text, value_writer
from ._numbers import number
from ._request import Request
from ._steps import leaves_of


def compare_fitted(request: Request) -> Comparison | None:
    """The fitted model's comparison: the one that was given, or that of the given rows."""
    given, fitted = request.comparison, request.fitted
    if given is None:
        return None if request.later is None else _compare(request, request.estimator)
    if request.later is not None:
        raise ValueError("Give the later rows, or a ready comparison, not both.")
    if not isinstance(given, Comparison):
        raise TypeError(
            f"comparison must be a result of cart_core.compare, not a {type(given).__name__}."
        )
    if isinstance(fitted, Forest):
        is_own = "band" in given
    else:
        is_own = list(given["conditions"]) == leaf_conditions(fitted)
    if not is_own:
        raise ValueError("The comparison is of another model's rules. Give compare this model.")
    return given


def compare_steps(
    request: Request, steps: Sequence[Model], ids: Collection[int]
) -> dict[int, dict[str, Any]]:
    """The comparison at each stop that has one. `ids` are the page's nodes."""
    if (fitted := compare_fitted(request)) is None:
        return {}
    results = {len(steps) - 1: fitted}
    n_rows = int(fitted["rows"].sum() + fitted["rows_later"].sum())
    if request.later is not None and n_rows * len(steps) <= MAX_COMPARED_ROWS:
        for i, step in enumerate(steps[:-1]):
            if step.tree.n_leaves <= MAX_SPLITS + 1:
                results[i] = _compare(request, request.estimator.prune(cp=step.cp))
    described = {i: describe_comparison(result) for i, result in results.items()}
    for i, each in described.items():
        leaves = leaves_of(steps[i], steps[-1])
        for row in each["rows"]:  # The page has most rules' conditions already.
            if (node := leaves.item(row[0] - 1)) in ids:
                row[1] = node
    return described


def describe_comparison(result: Comparison) -> dict[str, Any]:
    """Each row has its number, its conditions, what moved, and then a figure for each heading."""
    rows = result.listed_rows()
    columns = {
        "Rows": [*map(number, result["rows"][rows].tolist())],
        "Rows later": [*map(number, result["rows_later"][rows].tolist())],
        "Share": [*map(percent, result["share"][rows].tolist())],
        "Share later": [*map(percent, result["share_later"][rows].tolist())],
    }
    for name in ("exposure", "exposure_later"):
        if name in result:
            columns[name.capitalize().replace("_", " ")] = [*map(amount, result[name][rows])]
    outcome = result.outcomes[0]
    for ending in ("", "_later"):
        if outcome.column(ending) in result:
            values = result[outcome.column(ending)][rows]
            write = value_writer(values) if outcome.is_amount else share_text
            heading = (outcome.name.capitalize() + ending).replace("_", " ")
            columns[heading] = [*map(write, values.tolist())]
    notes = list(result.notes)
    if len(rows) < len(result["moved"]):
        notes.append(
            f"The table has {len(rows)} of the {count(len(result['moved']), 'rule')}: those that "
            "most surely moved, and then the largest."
        )
    if len(result.outcomes) > 1:
        notes.append(f"The table shows only the {outcome.about}.")
    *findings, verdict = result.findings
    return {
        "findings": [*map(clip, findings[: 1 + 2 * MAX_OUTPUTS]), verdict],
        "headings": list(columns),
        "rows": [
            [row + 1, clip(result["conditions"][row]), _moves(result, row), *cells]
            for row, *cells in zip(rows.tolist(), *columns.values(), strict=True)
        ],
        "note": " ".join(map(clip, notes)),
    }


def _moves(result: Comparison, row: int) -> str:
    return clip(", ".join(result.moves(row)))


def _compare(request: Request, estimator: Any) -> Comparison:
    if request.X is None:
        raise ValueError("later is compared with X and y. Give those too, or a ready comparison.")
    y = request.y if request.fitted.target.survival is None else None  # compare takes none
    first = request.X, y, request.sample_weight, request.exposure
    return compare(
        estimator, first, request.later, positive=request.positive, repeats=request.repeats
    )
