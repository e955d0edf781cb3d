"""``cart-core compare``: whether a model's rules hold in a later period."""

import argparse
from typing import Any

from ... import load
from ..._support.extras import require
from .. import options, review
from ..console import STANDARD_STREAM, UsageError, note
from .show import write_report

_EXAMPLES = """\
    cart-core compare model.cart 2024.csv 2025.csv
    cart-core compare model.cart test.csv applications.parquet --json
    cart-core compare model.cart 2024.csv 2025.csv --positive bad -o moves.csv
"""


def add_parser(subparsers: options.Subparsers) -> argparse.ArgumentParser:
    about = "show which rules' shares and outcomes moved between two files"
    parser = options.add_command(subparsers, "compare", about, _EXAMPLES)
    options.add_model(parser)
    review.add_outcomes(parser)
    options.add_positive(parser)
    review.add_repeats(parser)
    review.add_table_file(parser, "every column")
    review.add_report(parser)
    options.add_json(parser)
    options.add_data(parser)
    parser.add_argument("later", metavar="LATER", help="another such file; it may lack the target")
    return parser


def run(arguments: argparse.Namespace) -> None:
    require("pyarrow", "cli")
    from ..._review import compare
    from ..model_rows import read_whole
    from ..values.positive import read_positive

    paths = [arguments.data, arguments.later]
    if paths == [STANDARD_STREAM] * 2:
        raise UsageError("Only one of the two files can be standard input.")
    review.check_table_file(arguments, [arguments.model, *paths])
    review.check_report(arguments, [arguments.model, *paths])
    estimator = load(arguments.model)
    positive = read_positive(arguments.positive, estimator.model_.target.classes)
    if arguments.target and estimator.model_.target.survival is not None:
        raise UsageError("Only the shares of a survival model are compared. Drop --target.")
    samples = []
    for path in paths:
        note(f"Reading {'standard input' if path == STANDARD_STREAM else path}.")
        own = argparse.Namespace(**{**vars(arguments), "data": path})
        samples.append(read_whole(estimator, own, needs_target=False).rows)
    if arguments.target and all(y is None for _, y, *_ in samples):
        raise UsageError("Neither file has the column that --target names.")
    result = compare(estimator, *samples, positive=positive, repeats=arguments.repeats)
    if arguments.report:
        first, later = samples
        evidence: dict[str, Any] = {"comparison": result}
        if first[1] is not None:  # with outcomes, the page can judge each size of the tree
            evidence = {**review.report_on(first, arguments), "later": later}
        write_report(estimator, arguments.report, positive, **evidence)
    review.show(arguments, result, result)
