"""Assemble the page: template, style, script and data in one document."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from .._model.model import Model
from .._model.unwrap import model_of
from .._rules.conditions import OTHER_TEXT, pooled_features
from .._rules.outcomes import Outcomes
from .._support.extras import require
from .._support.text import count, quote
from .._support.text import label as label_of
from .._support.version import __version__
from ..metrics._classes import as_classes, positions
from ..metrics._evaluation import Evaluation
from ..metrics._interest import interest_of_tree
from ._bounds import MAX_CLASSES, MAX_SPLITS, clip
from ._levels import describe_levels
from ._nodes import describe_classes, describe_nodes
from ._scores import describe_evaluation, evaluate_steps
from ._steps import (
    describe_curve,
    describe_step,
    n_smaller_trees,
    price_text,
    split_prices,
    step_models,
)

if TYPE_CHECKING:
    from jinja2 import Template

#: Joined into one script, in which each may use what those before it define.
_SCRIPTS = ("dom.js", "state.js", "tree.js", "filter.js", "rules.js", "pruning.js", "start.js")


def to_html(
    model: Any,
    X: Any = None,
    y: Any = None,
    evaluation: Any = None,
    *,
    positive: Any = None,
    label: str | None = None,
    title: str | None = None,
) -> str:
    """Return a report on a fitted tree as one HTML page. Needs the extra ``report``.

    The page has a foldable tree, each node's details, the rules, a slider along the pruning
    sequence, the importances and any evaluation. It loads nothing and holds no rows of data.

    Parameters
    ----------
    model : CARTClassifier or CARTRegressor
        A fitted tree.
    X, y : optional
        Rows to evaluate the tree on, at each stop of the slider.
    evaluation : optional
        In place of `X` and `y`, a result of `cart_core.evaluate`.
    positive : label, optional
        The class of interest, as for `cart_core.evaluate`. The rules can be ordered by its share.
    label : str, optional
        How the evaluation was obtained, such as ``"Held-out rows, 25% of the file"``.
    title : str, optional
        The page's heading. By default it names the target.

    Returns
    -------
    str
        The page. It is all ASCII, so it can be written in any usual encoding.
    """
    template = _template()
    fitted = model_of(model)
    steps = step_models(fitted)
    style, script = _asset("report.css"), "\n".join(map(_asset, _SCRIPTS))
    task = "Classification" if fitted.target.classes else "Regression"
    targets = clip(", ".join(map(quote, fitted.target.names)))
    results = evaluate_steps(model, steps, X, y, evaluation, positive)
    interest = _interest(fitted, results.get(len(steps) - 1), positive)
    levels, unlisted = describe_levels(fitted)
    nodes = describe_nodes(fitted, steps, interest)
    page = template.render(
        title=f"{task} tree for {targets}" if title is None else str(title),
        facts=_facts(fitted),
        model=fitted,
        outcomes=Outcomes(fitted),
        interest=None if interest is None else clip(label_of(fitted.target.classes[0][interest])),
        names_other=bool(pooled_features(fitted)) or any(OTHER_TEXT in t for t in nodes["texts"]),
        omissions=list(_omissions(fitted, steps, unlisted)),
        evaluations={step: describe_evaluation(result) for step, result in results.items()},
        label=None if label is None else str(label),
        data={
            **nodes,
            "columns": levels,
            "classes": describe_classes(fitted),
            "steps": [describe_step(step) for step in steps],
            "curve": describe_curve(fitted),
        },
        style=style,
        script=script,
        policy=(
            f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
            "base-uri 'none'; form-action 'none'"
        ),
        version=__version__,
    )
    return page.encode("ascii", "xmlcharrefreplace").decode("ascii")


def _interest(model: Model, result: Evaluation | None, positive: Any) -> int | None:
    """The position of the first output's class of interest: the evaluation's, if there is one."""
    if result is None or not model.target.classes:
        return interest_of_tree(model, positive)
    judged = (result.outputs or [result])[0].positive
    position = int(positions([judged], as_classes(model.target.classes[0]))[0])
    return None if position < 0 else position


def _facts(model: Model) -> list[str]:
    tree = model.tree
    return [
        count(int(tree.nodes["n_rows"][0]), "training row"),
        count(len(model.schema.features), "column"),
        "1 leaf" if tree.n_leaves == 1 else f"{tree.n_leaves:,} leaves",
        "not pruned"
        if model.cp is None
        else f"pruned at cp {price_text(model.cp, split_prices(model))}",
        *[f"shrinkage {model.shrinkage:.3g}"] * bool(model.shrinkage),
    ]


def _omissions(model: Model, steps: Sequence[Model], unlisted: list[str]) -> Iterator[str]:
    n_splits, n_sizes = model.tree.n_leaves - 1, n_smaller_trees(model) + 1
    if n_splits > MAX_SPLITS:
        yield (
            f"The tree and the rules hold {MAX_SPLITS:,} of the {n_splits:,} splits: those that "
            "pruning gives up last. A branch that goes on is marked, and shows the figures of all "
            "its rows together. model.rules() has every rule."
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
        yield f"Colours show only the first of the {len(model.target.names):,} outputs, {first}."
    if model.target.classes and (n_classes := len(model.target.classes[0])) > MAX_CLASSES:
        yield (
            f"The legend and the bars show the first {MAX_CLASSES} of the {n_classes:,} classes, "
            "and the colours of predictions repeat after those."
        )


@cache
def _template() -> "Template":
    require("jinja2", "report")
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.from_string(_asset("page.html"))


def _asset(name: str) -> str:
    # A character reference means nothing inside a script or a style, so these must be ASCII.
    return files(__package__).joinpath("assets", name).read_text(encoding="ascii")


def _digest(source: str) -> str:
    """The term of a content security policy that allows exactly this script or style."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
