"""``cart-core evaluate``: score a model on a file that has the target."""

import argparse

from ... import load
from ..._support.extras import require
from .. import options
from ..console import print_json

_EXAMPLES = """\
    cart-core evaluate model.cart test.csv --positive fraud
    cart-core evaluate model.cart test.parquet --target outcome --json
"""


def add_parser(subparsers: options.Subparsers) -> argparse.ArgumentParser:
    about = "score a model on a file, beside the baseline"
    parser = options.add_command(subparsers, "evaluate", about, _EXAMPLES)
    options.add_model(parser)
    options.add_columns(parser, "--target", "the actual values (default: the model's target)")
    parser.add_argument("--weight", metavar="COL", help="each row's weight")
    options.add_positive(parser)
    options.add_json(parser)
    options.add_data(parser)
    return parser


def run(arguments: argparse.Namespace) -> None:
    require("pyarrow", "cli")
    from ..file_score import score_file

    evaluation = score_file(load(arguments.model), arguments)
    if arguments.json:
        print_json(evaluation.to_dict())
    else:
        print(evaluation)
