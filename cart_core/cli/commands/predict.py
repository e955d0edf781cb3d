"""``cart-core predict``: stream a file through a model."""

import argparse
import math

from ... import load
from ..._support.extras import require
from ..._support.text import count
from .. import options
from ..console import STANDARD_STREAM, check_outputs, note, output

_EXAMPLES = """\
    cart-core predict model.cart new.csv
    cart-core predict model.cart new.parquet --keep id -o predictions.parquet
    cart-core predict model.cart new.csv --keep id --rule
    cart-core predict houses.cart new.csv --interval 80%
    cart-core predict survival.cart new.csv --times 365 1825
    zcat new.csv.gz | cart-core predict model.cart - --raw --no-probabilities
"""


def add_parser(subparsers: options.Subparsers) -> argparse.ArgumentParser:
    about = "predict each row of a file, in order"
    parser = options.add_command(subparsers, "predict", about, _EXAMPLES)
    options.add_model(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="CSV, or by its ending .tsv, .parquet or .json (default: CSV on standard output)",
    )
    options.add_columns(parser, "--keep", "copy these columns, such as an id, to the output")
    parser.add_argument("--keep-all", action="store_true", help="copy every column")
    parser.add_argument(
        "--no-probabilities", action="store_true", help="leave out the classes' probabilities"
    )
    parser.add_argument(
        "--rule",
        action="store_true",
        help="add the column rule: the number of each row's leaf, as fit and show print the rules",
    )
    parser.add_argument(
        "--times",
        nargs="+",
        action="extend",
        type=_time,
        default=[],
        metavar="TIME",
        help="for a survival model, add survival_TIME: the chance of no event by each of these",
    )
    options.add_quantiles(parser)
    parser.add_argument(
        "--raw",
        action="store_true",
        help="do not put ' before text that a spreadsheet would run as a formula",
    )
    options.add_json(parser)
    options.add_data(parser)
    return parser


def _time(text: str) -> float:
    if 0 <= (time := options.read_number(text)) < math.inf:
        return abs(time)
    raise argparse.ArgumentTypeError(
        "give a number of 0 or more, in the unit of the training times"
    )


def run(arguments: argparse.Namespace) -> None:
    require("pyarrow", "cli")
    from ..files import writers
    from ..files.data_file import open_data
    from ..predictions import Predictions
    from ..values.model_inputs import used_features

    path = arguments.output
    check_outputs([path], [arguments.model, arguments.data])
    form = "json" if arguments.json else writers.format_of(path)
    estimator = load(arguments.model)
    wanted = [feature.name for feature in used_features(estimator)] or estimator.model_.schema.names
    with open_data(arguments, wanted, keep_blank=True) as data:
        predictions = Predictions(estimator, data, arguments)
        with output(path) as file:
            writers.write(file, form, predictions.schema, predictions, raw=arguments.raw)
    if path not in (None, STANDARD_STREAM):
        note(f"Wrote {count(predictions.n_rows, 'prediction')} to {path}.")
