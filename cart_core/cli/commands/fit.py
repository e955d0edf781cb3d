"""``cart-core fit``: fit a tree to a file, and print its rules and an honest score."""

import argparse
import dataclasses
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import (
    CARTClassifier,
    CARTRegressor,
    CARTSurvival,
    ForestClassifier,
    ForestRegressor,
    ForestSurvival,
)
from ..._rules.summary import repeats_text
from ..._support.extras import require
from ..._support.text import count
from .. import options, review
from ..console import STANDARD_STREAM, UsageError, check_outputs, note, print_json, shows_progress
from .show import describe, importance_text, write_report

if TYPE_CHECKING:
    from ..training_table import TrainingTable

_EXAMPLES = """\
    cart-core fit passengers.csv --target survived --drop name ticket -o model.cart
    cart-core fit houses.parquet --target price --max-leaves 8 --report houses.html
    cart-core fit houses.parquet --target price --trees 100 -o forest.cart
    cart-core fit loans.csv --target status --losses bad:good=5 --min-samples-leaf 2%
    cart-core fit loans.csv --target status --shape policy.toml -o policy.cart
    cart-core fit patients.csv --target days --event status=dead -o survival.cart
    cart-core fit policies.csv --target claims --exposure years -o rates.cart
    cart-core fit umsatz.csv --target Umsatz --decimal , --encoding cp1252
"""
_CRITERIA = ("gini", "entropy", "squared_error", "absolute_error", "poisson", "gamma")
#: Options that are the estimator's parameters, under their own names. Unset ones are absent.
_PARAMETERS = (
    "max_leaves",
    "max_depth",
    "min_samples_leaf",
    "cp",
    "shrinkage",
    "missing_side",
    "criterion",
    "class_weight",
    "repeats",
    "search",
    "teacher",
)
_FOR_THE_SEARCH = (
    "max_leaves",
    "max_depth",
    "min_samples_leaf",
    "cp",
    "search",
    "teacher",
    "trees",
    "folds",
)
_NOT_FOR_SURVIVAL = (
    "task",
    "criterion",
    "teacher",
    "class_weight",
    "priors",
    "losses",
    "positive",
    "quantiles",
)
_NO_SCORE = (
    "No score: the shape may have been chosen on these very rows. Run cart-core evaluate on others."
)
_LONG_FIT_CELLS = 1_000_000


def add_parser(subparsers: options.Subparsers) -> argparse.ArgumentParser:
    about = "fit a tree to a file, and print its rules and score"
    parser = options.add_command(subparsers, "fit", about, _EXAMPLES)
    parser.add_argument("--target", required=True, metavar="COL", help="the column to predict")
    options.add_event(parser, "fit a survival model, whose target is the time to this event")
    parser.add_argument(
        "--task", choices=("classification", "regression"), help="default: from the target"
    )
    parser.add_argument("-o", "--output", metavar="MODEL", help="save the model here")
    review.add_report(parser)
    parser.add_argument(
        "--shape", metavar="TOML", help="take the splits from this file, as show --shape writes it"
    )
    options.add_positive(parser)
    options.add_surrogates(parser)
    options.add_json(parser)

    columns = parser.add_argument_group("columns")
    options.add_columns(columns, "--drop", "leave these out")
    options.add_columns(columns, "--categorical", "read these as labels, even if they are numbers")
    options.add_columns(columns, "--numeric", "read these as numbers, such as 007 or $12")
    columns.add_argument("--weight", metavar="COL", help="each row's weight")
    columns.add_argument(
        "--exposure",
        metavar="COL",
        help="the time, or the number at risk, over which the target was counted: predict rates",
    )
    columns.add_argument("--group", metavar="COL", help="hold out rows that share this together")

    tree = parser.add_argument_group("the tree", argument_default=argparse.SUPPRESS)
    whole = options.whole_number
    tree.add_argument("--max-leaves", type=whole(1), metavar="N", help="at most this many rules")
    tree.add_argument("--max-depth", type=whole(0), metavar="N", help="at most N tests in a rule")
    tree.add_argument(
        "--min-samples-leaf",
        type=options.rows_or_share,
        metavar="N",
        help="the fewest rows in a rule, or a share of all such as 0.05 or 5%% (default: 3)",
    )
    tree.add_argument(
        "--cp", type=options.cp, help="pruning: auto (default), min, 1se, none or a split's price"
    )
    tree.add_argument(
        "--shrinkage",
        type=options.shrinkage,
        metavar="ROWS",
        help="how far small groups' predictions are pulled toward their parents': "
        "auto (default), a number, or 0 for not at all",
    )
    tree.add_argument(
        "--missing-side",
        choices=("best", "surrogates"),
        metavar="HOW",
        help="best (default): missing values take one side where that fits them better; "
        "surrogates: they always follow surrogate splits",
    )
    tree.add_argument("--criterion", choices=_CRITERIA, metavar="NAME", help=", ".join(_CRITERIA))
    tree.add_argument(
        "--search",
        choices=("greedy", "lookahead"),
        metavar="HOW",
        help="greedy (default), or lookahead: slower, and finds columns that only matter together",
    )
    tree.add_argument("--class-weight", choices=("balanced",), help="count each class equally")
    options.add_amounts(
        tree,
        "--priors",
        "CLASS=SHARE",
        "the classes' shares of the population, such as bad=5%%; one may be left out",
        percent=True,
    )
    options.add_amounts(
        tree,
        "--losses",
        "TRUE[:PREDICTED]=LOSS",
        "what mistakes cost: with bad:good=5, taking a bad for a good costs 5, and with bad=5 "
        "any mistake on a bad does. The others cost 1",
    )
    options.add_amounts(
        tree,
        "--feature-costs",
        "COL=COST",
        "a column's split must be so many times better to be chosen. The others cost 1",
    )
    tree.add_argument(
        "--interaction-cst",
        nargs="+",
        action="append",
        metavar="COL",
        help="a group of columns that may share a rule; repeat it for each group. The rest make "
        "one more. Or pairwise, or no_interactions",
    )
    tree.add_argument(
        "--repeats",
        choices=("auto", "rows", "counts", "copies"),
        metavar="HOW",
        help="rows: each is one observation; counts: --weight counts them; "
        "copies: identical rows are one (default: from the table)",
    )
    tree.add_argument(
        "--teacher", choices=("forest",), help="learn from a forest's predictions: a better tree"
    )
    tree.add_argument(
        "--quantiles",
        action="store_true",
        help="keep what predict --interval needs; the model then holds the training targets",
    )
    tree.add_argument(
        "--trees", type=whole(1), default=None, metavar="N", help="grow a random forest of N trees"
    )
    tree.add_argument(
        "--seed", type=whole(0), default=0, metavar="N", help="seeds folds and forests"
    )
    tree.add_argument(
        "--folds",
        type=whole(0),
        default=None,
        metavar="N",
        help="score by N-fold cross-validation, or 0 for no score "
        "(default: 5 folds, or one held-out fifth of a large file)",
    )
    options.add_data(parser)
    return parser


def make_estimator(arguments: argparse.Namespace, data: TrainingTable) -> Any:
    from ..values.named_parameters import named_parameters

    classifies = data.classifies
    for option in ("class_weight", "priors", "losses"):
        if option in arguments and not classifies:
            raise UsageError(
                f"{_flag(option)} is for classes. Pass --task classification, or drop it."
            )
    given = {name: value for name, value in vars(arguments).items() if name in _PARAMETERS}
    given |= named_parameters(arguments, data.X.column_names, data.y)
    given["random_state"] = arguments.seed
    if data.event is not None:
        return (
            ForestSurvival(arguments.trees, **given) if arguments.trees else CARTSurvival(**given)
        )
    if arguments.trees:
        return (ForestClassifier if classifies else ForestRegressor)(arguments.trees, **given)
    return (CARTClassifier if classifies else CARTRegressor)(**given)


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def _check_options(arguments: argparse.Namespace) -> None:
    for option in ("max_leaves", "cp", "search", "teacher", "priors", "losses", "surrogates"):
        is_given = arguments.surrogates if option == "surrogates" else option in arguments
        if arguments.trees and is_given:
            raise UsageError(f"{_flag(option)} is for a single tree. Drop --trees.")
    for option in _FOR_THE_SEARCH if arguments.shape is not None else ():
        if option in arguments and (option == "cp" or getattr(arguments, option)):
            raise UsageError(f"{_flag(option)} has no use where --shape gives the tree. Drop one.")
    for option in _NOT_FOR_SURVIVAL if arguments.event is not None else ():
        if getattr(arguments, option, None) is not None:
            raise UsageError(
                f"{_flag(option)} has no use in a survival model. Drop it, or --event."
            )
    if arguments.report:
        require("jinja2", "report")
    if STANDARD_STREAM in (arguments.output, arguments.report):
        raise UsageError("The rules go to standard output. Give -o and --report a file's name.")
    if arguments.folds == 1:
        raise UsageError("One fold leaves nothing to fit on. Give --folds 2 or more, or 0.")
    inputs = [arguments.data, *filter(None, [arguments.shape])]
    check_outputs([arguments.output, arguments.report], inputs)


def _imply_rates(arguments: argparse.Namespace) -> None:
    """--exposure leaves only one task and one criterion."""
    if arguments.event is not None:
        raise UsageError("--event takes each row's time from --target. Drop --exposure.")
    for option, needed in (("task", "regression"), ("criterion", "poisson")):
        if getattr(arguments, option, None) not in (None, needed):
            raise UsageError(f"--exposure needs {_flag(option)} {needed}. Drop one of the two.")
        setattr(arguments, option, needed)


def run(arguments: argparse.Namespace) -> None:
    require("pyarrow", "cli")
    from ..held_out import score
    from ..shape_file import read_shape
    from ..training_table import read_training_table
    from ..values.levels import report_lost_columns
    from ..values.positive import read_positive

    _check_options(arguments)
    if arguments.exposure is not None:
        _imply_rates(arguments)
    shape = None if arguments.shape is None else read_shape(arguments.shape)
    data, spellings, account = read_training_table(arguments, shape.categories if shape else ())
    positive = None
    if arguments.positive is not None:  # before the fit, which may be long
        positive = read_positive(arguments.positive, [np.unique(data.y)] * data.classifies)
    make = partial(make_estimator, arguments, data)
    n_trees = arguments.trees or (100 if "teacher" in arguments else 1)
    is_long = data.X.num_rows * data.X.num_columns * n_trees > _LONG_FIT_CELLS
    for_report = {"oob_score": True} if arguments.trees and arguments.report else {}
    estimator = make().set_params(verbose=shows_progress(is_long), **for_report)
    if "quantiles" in arguments:  # the models of the score do without
        if data.classifies:
            raise UsageError("--quantiles is for numbers. Pass --task regression, or drop it.")
        estimator.set_params(quantiles=True)
    estimator = data.fit(estimator) if shape is None else shape.fit(estimator, data)
    estimator.set_params(verbose=False)
    if (repeats := estimator.model_.repeats) is not None:
        note(repeats_text(repeats, "--repeats rows"))
    schema = dataclasses.replace(estimator.model_.schema, spellings=spellings)
    estimator.model_ = dataclasses.replace(estimator.model_, schema=schema)
    report_lost_columns(schema)
    if arguments.output:  # before the score, which takes longer and may be interrupted
        estimator.save(arguments.output)
        note(f"Saved the model to {arguments.output}.")
    else:
        note("The model is not saved: -o FILE does that.")

    method, evaluation = _NO_SCORE, None
    if shape is None:
        method, evaluation = score(
            estimator, make, data, arguments.folds, arguments.seed, is_long, positive
        )
    if arguments.report:
        write_report(estimator, arguments.report, positive, evaluation=evaluation, label=method)
    if arguments.json:
        figures = evaluation and {"method": method, **evaluation.to_dict()}
        account["repeats"] = repeats and repeats._asdict()
        print_json({**describe(estimator), **account, "score": figures})
        return
    if arguments.trees:
        title, body = f"A forest of {count(arguments.trees, 'tree')}", importance_text(estimator)
    else:
        title = f"A tree of {count(estimator.get_n_leaves(), 'rule')}"
        body = str(estimator.rules(surrogates=arguments.surrogates))
    is_counted = repeats is not None and repeats.kind == "counts"
    n_rows = repeats.n_observations if is_counted else data.X.num_rows
    print(f"{title}, fitted to {count(n_rows, 'row')}\n\n{body}\n")
    print(method if evaluation is None else f"{method}\n{evaluation}")
