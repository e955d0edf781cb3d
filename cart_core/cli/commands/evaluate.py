"""``cart-core evaluate``: score a model on a file that has the target."""

import argparse
from functools import reduce
from typing import Any

from ... import load
from ..._estimators.tree import TreeEstimator
from ..._support.extras import require
from .. import options, review
from ..console import UsageError
from .show import write_report

_EXAMPLES = """\
    cart-core evaluate model.cart test.csv --positive fraud
    cart-core evaluate model.cart test.parquet --target outcome --json
    cart-core evaluate model.cart test.csv --rules -o rules.csv
    cart-core evaluate model.cart test.csv --false-negative-cost 10
"""


def add_parser(subparsers: options.Subparsers) -> argparse.ArgumentParser:
    about = "score a model on a file, beside the baseline"
    parser = options.add_command(subparsers, "evaluate", about, _EXAMPLES)
    options.add_model(parser)
    review.add_outcomes(parser)
    options.add_positive(parser)
    review.add_report(parser)
    options.add_json(parser)
    rules = parser.add_argument_group("each rule's evidence")
    rules.add_argument(
        "--rules", action="store_true", help="add each rule's rate or mean, with its 95%% interval"
    )
    review.add_table_file(rules, "that table")
    review.add_repeats(rules)
    costs = parser.add_argument_group("the cheapest threshold (a cost that is not given is 1)")
    for name, about in (("positive", "a false alarm"), ("negative", "a miss")):
        costs.add_argument(
            f"--false-{name}-cost", type=review.cost, metavar="COST", help=f"what {about} costs"
        )
    options.add_data(parser)
    return parser


def run(arguments: argparse.Namespace) -> None:
    require("pyarrow", "cli")
    from ...metrics._evaluation import Sums, evaluate, gather
    from ..model_rows import read_parts, read_whole
    from ..values.positive import read_positive

    review.check_table_file(arguments, [arguments.model, arguments.data])
    review.check_report(arguments, [arguments.model, arguments.data])
    estimator: Any = load(arguments.model)
    classes = estimator.model_.target.classes
    positive = read_positive(arguments.positive, classes)
    has_rules = arguments.rules or arguments.output is not None
    if has_rules and not isinstance(estimator, TreeEstimator):
        raise UsageError("--rules and -o are for a single tree. A forest has no one set of rules.")
    costs = arguments.false_positive_cost, arguments.false_negative_cost
    if any(costs) and len(classes) != 1:
        raise UsageError("A threshold is for a model that predicts one class. Drop the costs.")
    if any(costs) and positive is None and len(classes[0]) != 2:
        raise UsageError("A threshold is for one class against the rest. Name it with --positive.")

    is_survival = estimator.model_.target.survival is not None
    needs_whole = has_rules or arguments.report or is_survival
    whole = read_whole(estimator, arguments) if needs_whole else None
    others: dict[str, Any] = {}
    if whole is not None and arguments.report:
        evidence = review.report_on(whole.rows, arguments)
        write_report(estimator, arguments.report, positive, **evidence)
    if whole is not None and has_rules:
        *rows, exposure = whole.rows
        table = estimator.rules().table(
            *rows, exposure=exposure, positive=positive, repeats=arguments.repeats
        )
        others["rule_table"] = table
    if whole is not None and is_survival:  # its figures have no sums to merge
        result = evaluate(estimator, *whole.rows[:3])
    else:
        parts = read_parts(estimator, arguments) if whole is None else [whole]
        sums = reduce(Sums.merge, (gather(estimator, *p.rows, positive=positive) for p in parts))
        result = sums.result()
        if any(costs):
            others["threshold"] = sums.threshold(*(cost or 1.0 for cost in costs))
    review.show(arguments, result, others.get("rule_table"), others)
