"""``cart-core export``: write a saved model for another system."""

import argparse
import sys
import warnings
from typing import Any

from ... import load
from .. import options
from ..console import STANDARD_STREAM, UsageError, check_outputs, note, output

_EXAMPLES = """\
    cart-core export model.cart --to sql --dialect postgresql --table passengers --keep id
    cart-core export model.cart --to python -o score.py
    cart-core export model.cart --to dot | dot -Tsvg > tree.svg
"""
_FORMATS = ("sql", "python", "c", "onnx", "pmml", "dot", "json")
#: Options that are an exporter's parameters, and its format. Unset ones are absent.
_FORMAT_OF_OPTION = {"table": "sql", "dialect": "sql", "keep": "sql", "prefix": "c"}


def add_parser(subparsers: options.Subparsers) -> argparse.ArgumentParser:
    about = "write a model as SQL, Python, C, ONNX, PMML, DOT or JSON"
    parser = options.add_command(subparsers, "export", about, _EXAMPLES)
    options.add_model(parser)
    form = parser.add_mutually_exclusive_group(required=True)
    form.add_argument("--to", type=str.lower, choices=_FORMATS, help="the format")
    form.add_argument("--json", action="store_const", const="json", dest="to", help="--to json")
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    options.add_quantiles(parser)
    own = parser.add_argument_group("for one format", argument_default=argparse.SUPPRESS)
    own.add_argument("--table", help="SQL: the table to score (default: data)")
    own.add_argument("--dialect", help="SQL: sqlite (default), duckdb, postgresql, spark and more")
    own.add_argument("--keep", nargs="+", action="extend", metavar="COL", help="SQL: pass through")
    own.add_argument("--prefix", help="C: the start of every name (default: cart)")
    return parser


def run(arguments: argparse.Namespace) -> None:
    from ... import export

    form, path = arguments.to, arguments.output
    given = {name: value for name, value in vars(arguments).items() if name in _FORMAT_OF_OPTION}
    for name in given:
        if _FORMAT_OF_OPTION[name] != form:
            raise UsageError(f"--{name} is only for --to {_FORMAT_OF_OPTION[name]}.")
    if form == "onnx" and path in (None, STANDARD_STREAM) and sys.stdout.isatty():
        raise UsageError("ONNX is binary. Name a file with -o.")
    check_outputs([path], [arguments.model])
    estimator = load(arguments.model)
    if shares := list(options.asked_quantiles(arguments, estimator.model_).values()):
        estimator = (
            export.with_quantiles(estimator, shares)
            if arguments.interval is None
            else export.with_interval(estimator, arguments.interval)
        )
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        result: Any = getattr(export, f"to_{form}")(estimator, **given)
    data = result.SerializeToString() if form == "onnx" else (result.rstrip("\n") + "\n").encode()
    with output(path) as file:
        file.write(data)
    for warning in caught:
        note(f"Warning: {warning.message}")
