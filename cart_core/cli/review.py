"""What `evaluate`, `compare`, `stability` and `show --table` share: options, and their output."""

import argparse
import math
from collections.abc import Mapping, Sequence
from os.path import basename
from typing import Any

from .._support.extras import require
from . import options
from .console import STANDARD_STREAM, UsageError, check_outputs, print_json


def add_outcomes(parser: argparse.ArgumentParser) -> None:
    options.add_columns(parser, "--target", "the actual values (default: the model's target)")
    options.add_event(parser, "a survival model's event column (default: the model's)")
    parser.add_argument("--weight", metavar="COL", help="each row's weight")
    parser.add_argument(
        "--exposure", metavar="COL", help="for a model of rates (default: the model's exposure)"
    )


def add_repeats(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--repeats",
        choices=("auto", "rows", "counts", "copies"),
        default="auto",
        metavar="HOW",
        help="how many observations a row is, as in fit: rows, counts or copies (default: auto)",
    )


def add_table_file(parser: argparse._ActionsContainer, table: str) -> None:
    about = f"write {table} as CSV, or by its ending .tsv, .parquet or .json; - prints just the CSV"
    parser.add_argument("-o", "--output", metavar="FILE", help=about)


def add_report(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--report", metavar="HTML", help="write a report to open in a browser")


def cost(text: str) -> float:
    if not 0 < (number := options.read_number(text)) < math.inf:
        raise argparse.ArgumentTypeError("give a number above 0")
    return number


def check_table_file(arguments: argparse.Namespace, inputs: Sequence[str]) -> None:
    """Before any work."""
    from .files.writers import format_of

    if arguments.output == STANDARD_STREAM and arguments.json:
        raise UsageError("--json and -o - would both go to standard output. Name a file.")
    format_of(arguments.output)
    check_outputs([arguments.output], inputs)


def check_report(arguments: argparse.Namespace, inputs: Sequence[str]) -> None:
    """Before any work."""
    if arguments.report == STANDARD_STREAM:
        raise UsageError("The figures go to standard output. Give --report a file's name.")
    if arguments.report:
        require("jinja2", "report")
        check_outputs([arguments.output, arguments.report], inputs)


def report_on(rows: tuple[Any, ...], arguments: argparse.Namespace) -> dict[str, Any]:
    """The arguments of `to_html` for the rows of the command's file."""
    name = "standard input" if arguments.data == STANDARD_STREAM else basename(arguments.data)
    label = f"Read from {name}. If the model was fitted on these rows, the figures flatter it."
    named = dict(zip(("X", "y", "sample_weight", "exposure"), rows, strict=True))
    return {**named, "repeats": arguments.repeats, "label": label}


def show(
    arguments: argparse.Namespace, result: Any, table: Any, others: Mapping[str, Any] | None = None
) -> None:
    """Write any `table` that -o asks for. Print the result, and the `others` after or inside it."""
    others = others or {}
    if arguments.output is not None:
        from .tables import write_table

        write_table(table, arguments.output)
    if arguments.json:
        print_json(result.to_dict() | {name: each.to_dict() for name, each in others.items()})
    elif arguments.output != STANDARD_STREAM:
        print(result, *others.values(), sep="\n\n")
