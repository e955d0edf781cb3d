"""``cart-core show``: print or draw a saved model."""

import argparse
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from ... import load
from ..._estimators.tree import TreeEstimator
from ..._support.extras import require
from ..._support.text import aligned, count, quote
from ...metrics._json import plain
from .. import options, review
from ..console import STANDARD_STREAM, UsageError, check_outputs, note, output, print_json

_EXAMPLES = """\
    cart-core show model.cart
    cart-core show model.cart --max-leaves 5 --nested
    cart-core show model.cart --table -o rules.csv
    cart-core show model.cart --plot tree.png --report tree.html
    cart-core show model.cart --max-leaves 6 --shape policy.toml
"""
_PICTURE_FORMATS = ("png", "svg", "pdf")


def add_parser(subparsers: options.Subparsers) -> argparse.ArgumentParser:
    parser = options.add_command(subparsers, "show", "print or draw a model's rules", _EXAMPLES)
    options.add_model(parser)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--nested", action="store_true", help="print nested IF/THEN/ELSE")
    form.add_argument("--summary", action="store_true", help="print pruning and each node's splits")
    form.add_argument("--importance", action="store_true", help="print each column's importance")
    form.add_argument("--table", action="store_true", help="print a row for each rule")
    options.add_json(form)
    review.add_table_file(parser, "that table")
    options.add_surrogates(parser)
    parser.add_argument(
        "--max-leaves", type=options.whole_number(1), metavar="N", help="prune to N rules or fewer"
    )
    parser.add_argument("--plot", metavar="FILE", help="draw the tree as .png, .svg or .pdf")
    parser.add_argument("--curves", metavar="FILE", help="draw a survival tree's curves likewise")
    review.add_report(parser)
    parser.add_argument("--shape", metavar="TOML", help="write the splits, to edit for fit --shape")
    parser.add_argument("--full-names", action="store_true", help="shorten no name in --plot")
    options.add_positive(parser)
    return parser


def run(arguments: argparse.Namespace) -> None:
    from ..values.positive import read_positive

    paths = [arguments.plot, arguments.curves, arguments.report, arguments.shape, arguments.output]
    check_outputs(paths, [arguments.model])
    if arguments.output is not None:
        if not arguments.table:
            raise UsageError("-o writes the table of rules. Give --table too.")
        if arguments.shape == STANDARD_STREAM:
            raise UsageError("--shape - prints the shape and nothing else. Name a file for it.")
        require("pyarrow", "cli")
        review.check_table_file(arguments, [])
    estimator: Any = load(arguments.model)
    is_tree = isinstance(estimator, TreeEstimator)
    for option in (
        "nested",
        "surrogates",
        "summary",
        "table",
        "max_leaves",
        "plot",
        "curves",
        "shape",
    ):
        if getattr(arguments, option) and not is_tree:
            raise UsageError(f"--{option.replace('_', '-')} is for a single tree, not a forest.")
    if arguments.max_leaves and arguments.max_leaves < estimator.get_n_leaves():
        estimator = estimator.prune(max_leaves=arguments.max_leaves)
    if arguments.curves and estimator.model_.target.survival is None:
        raise UsageError("--curves is for a survival tree, and this is not one. Drop it.")
    positive = read_positive(arguments.positive, estimator.model_.target.classes)
    if arguments.shape:
        write_shape(estimator, arguments.shape)
        if arguments.shape == STANDARD_STREAM:
            return
    if arguments.plot:
        draw(estimator, arguments.plot, positive, arguments.full_names)
    if arguments.curves:
        draw_curves(estimator, arguments.curves, arguments.full_names)
    if arguments.report:
        write_report(estimator, arguments.report, positive)

    if arguments.json:
        print_json(describe(estimator))
    elif arguments.importance or not is_tree:
        if not is_tree:
            note(
                f"A forest of {count(len(estimator.model_.trees), 'tree')} has no one set of rules."
            )
        print(importance_text(estimator))
    elif arguments.table:
        table = estimator.rules().table()
        review.show(arguments, table, table)
    elif arguments.summary:
        print(estimator.summary())
    else:
        print(estimator.rules(arguments.nested, surrogates=arguments.surrogates))


def describe(estimator: Any) -> dict[str, Any]:
    """A model in JSON's types."""
    model = estimator.model_
    names, classes = model.target.names, [output.tolist() for output in model.target.classes]
    document = {
        "task": "classification" if classes else "regression",
        "target": names[0] if len(names) == 1 else names,
        "classes": classes[0] if len(classes) == 1 else classes or None,
        "features": {feature.name: feature.kind for feature in model.schema.features},
        "importances": _importances(estimator),
        "shrinkage": model.shrinkage,
    }
    if survival := model.target.survival:
        document |= {"task": "survival", "target": survival.time, "event": survival.event}
    if model.target.exposure is not None:
        document["exposure"] = model.target.exposure
    if not isinstance(estimator, TreeEstimator):
        return {**document, "n_trees": len(model.trees)}
    has_totals = model.event_totals is not None
    rules = [
        {
            "node": rule.node,
            "conditions": list(map(str, rule.conditions)),
            "prediction": _listed(rule.prediction),
            "probabilities": _listed(rule.probabilities),
            "rows": rule.rows,
            "observed": _listed(rule.observed),
            "observed_value": _listed(rule.observed_value),
            **({"events": rule.events, "median": plain(rule.median)} if survival else {}),
            **({"events": _listed(rule.events), "exposure": rule.exposure} if has_totals else {}),
        }
        for rule in estimator.rules()
    ]
    return {**document, "n_leaves": len(rules), "depth": estimator.get_depth(), "rules": rules}


def _listed(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_listed, value))
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _importances(estimator: Any) -> dict[str, float]:
    shares = zip(
        estimator.model_.schema.names, estimator.feature_importances_.tolist(), strict=True
    )
    return dict(sorted(shares, key=lambda pair: -pair[1]))


def importance_text(estimator: Any) -> str:
    shares = [(quote(name), f"{share:6.1%}") for name, share in _importances(estimator).items()]
    return "\n".join(["Importance", *aligned(shares, 2)])


def write_report(estimator: Any, path: str, positive: Any, **evidence: Any) -> None:
    from ...report import to_html

    page = to_html(estimator, positive=positive, **evidence)
    with output(path) as file:
        file.write(page.encode())
    note(f"Wrote the report to {path}.")


def write_shape(estimator: TreeEstimator, path: str) -> None:
    from ..shape_file import shape_text

    text = shape_text(estimator.model_)
    with output(path) as file:
        file.write(text.encode())
    if path != STANDARD_STREAM:
        note(f"Wrote the shape to {path}.")


def draw(
    estimator: TreeEstimator, path: str, positive: Any = None, full_names: bool = False
) -> None:
    from ... import plot

    _draw(path, "tree", lambda: plot.tree(estimator, positive=positive, full_names=full_names))


def draw_curves(estimator: TreeEstimator, path: str, full_names: bool) -> None:
    from ... import plot

    _draw(path, "curves", lambda: plot.survival(estimator, full_names=full_names))


def _draw(path: str, subject: str, make: Callable[[], Any]) -> None:
    form = os.path.splitext(path)[1].lower().removeprefix(".")
    if form not in _PICTURE_FORMATS:
        raise UsageError(f"Cannot draw to {path}. End its name in .png, .svg or .pdf.")
    require("matplotlib", "plot").use("agg")  # needs no screen
    figure = make().figure
    with output(path) as file:
        figure.savefig(file, format=form, dpi=150)
    require("matplotlib.pyplot", "plot").close(figure)
    note(f"Drew the {subject} to {path}.")
