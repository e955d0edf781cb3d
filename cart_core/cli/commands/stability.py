"""``cart-core stability``: how often refits on resamples choose each column and cut."""

import argparse
from typing import Any

from ... import load
from ..._estimators.tree import TreeEstimator
from ..._model.schema import Feature
from ..._support.extras import require
from .. import options, review
from ..console import UsageError, shows_progress

_EXAMPLES = """\
    cart-core stability model.cart train.csv
    cart-core stability model.cart visits.csv --group patient --resamples 200 -o cuts.csv
"""


def add_parser(subparsers: options.Subparsers) -> argparse.ArgumentParser:
    about = "refit a tree on resamples of a file, and count its columns and cuts"
    parser = options.add_command(subparsers, "stability", about, _EXAMPLES)
    options.add_model(parser)
    review.add_outcomes(parser)
    parser.add_argument("--group", metavar="COL", help="draw rows that share this together")
    whole = options.whole_number
    parser.add_argument(
        "--resamples", type=whole(2), default=100, metavar="N", help="refits (default: 100)"
    )
    parser.add_argument("--seed", type=whole(0), default=0, metavar="N", help="seeds the resamples")
    review.add_table_file(parser, "the table of cuts")
    options.add_json(parser)
    options.add_data(parser)
    return parser


def run(arguments: argparse.Namespace) -> None:
    require("pyarrow", "cli")
    from ..._review import stability
    from ..model_rows import read_whole

    review.check_table_file(arguments, [arguments.model, arguments.data])
    estimator: Any = load(arguments.model)
    if not isinstance(estimator, TreeEstimator):
        raise UsageError("stability is for a single tree. For a forest, see show --importance.")
    part = read_whole(estimator, arguments, needs_every_column=True, group=arguments.group)
    # The refits must take each column for what the model took it for.
    features = estimator.model_.schema.features
    X = {f.name: _in_order(f, part.X[f.name]) for f in features}
    categories = [position for position, f in enumerate(features) if f.kind == "category"]
    _, y, weights, exposure = part.rows
    result = stability(
        estimator.set_params(categorical_features=categories),
        X,
        y,
        weights,
        part.groups,
        exposure=exposure,
        n_resamples=arguments.resamples,
        random_state=arguments.seed,
        verbose=shows_progress(is_long=True),
    )
    review.show(arguments, result, result.cuts)


def _in_order(feature: Feature, values: Any) -> Any:
    """A file does not keep the order of a column's levels. One that the model lacks is missing."""
    if feature.kind != "ordered":
        return values
    pa = require("pyarrow", "cli")
    positions = {level: position for position, level in enumerate(feature.levels)}
    codes = pa.array([positions.get(value) for value in values.tolist()], pa.int32())
    return pa.DictionaryArray.from_arrays(codes, pa.array(feature.levels), ordered=True)
