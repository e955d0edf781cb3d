"""The options that several commands share, and the checks on their values."""

import argparse
import io
import math
import re
from collections.abc import Callable
from datetime import UTC, datetime
from textwrap import dedent
from typing import Any

from .._parameters.quantiles import COVERAGE, check_coverage
from .._scoring.result_columns import BOUNDS, quantile_names
from .._table.text_columns import is_clock_format
from .console import UsageError

type Subparsers = argparse._SubParsersAction[argparse.ArgumentParser]

_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


def add_command(
    subparsers: Subparsers, name: str, about: str, examples: str
) -> argparse.ArgumentParser:
    return subparsers.add_parser(
        name,
        help=about,
        description=f"{about[0].upper()}{about[1:]}.",
        epilog="examples:\n" + "".join(f"  {line}\n" for line in dedent(examples).splitlines()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # an abbreviation could break when an option is added
    )


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from fit -o, or from model.save")


def add_surrogates(parser: argparse.ArgumentParser) -> None:
    about = "after the rules, list the surrogate splits that missing values follow"
    parser.add_argument("--surrogates", action="store_true", help=about)


def add_json(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")


def add_positive(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--positive",
        metavar="CLASS",
        help="the class of interest (default, of two: 1, true or yes, else the rarer)",
    )


def add_event(parser: argparse.ArgumentParser, about: str) -> None:
    parser.add_argument(
        "--event",
        metavar="COL[=VALUE]",
        help=f"{about}. It holds 1 for the event and 0 if censored, unless VALUE means the event",
    )


def add_columns(parser: argparse._ActionsContainer, flag: str, about: str) -> None:
    parser.add_argument(flag, nargs="+", action="extend", default=[], metavar="COL", help=about)


def add_data(parser: argparse.ArgumentParser) -> None:
    """The data file, and how to read it."""
    parser.add_argument(
        "data", metavar="DATA", help="a CSV, TSV or Parquet file, or - for standard input"
    )
    values = parser.add_argument_group("how values are spelled (a model remembers these from fit)")
    values.add_argument(
        "--na",
        nargs="*",
        action="extend",
        metavar="TEXT",
        help="what means missing besides an empty cell. In fit it replaces NA, null, None, ? and "
        "the like, and alone it leaves those as text; later it adds to the model's",
    )
    values.add_argument(
        "--decimal",
        choices=(".", ","),
        metavar="MARK",
        help=", for numbers like 1.234,5 or . for numbers like 1,234.5",
    )
    values.add_argument(
        "--date-format",
        type=_date_format,
        action="append",
        default=[],
        metavar="FORMAT",
        help="such as %%d/%%m/%%Y; repeat it if columns differ",
    )
    layout = parser.add_argument_group("how a text file is laid out")
    layout.add_argument("--encoding", type=_encoding, help="such as cp1252 (default: UTF-8)")
    layout.add_argument(
        "--sep", type=_separator, help="one character, tab or space (default: found in the file)"
    )
    layout.add_argument("--no-quotes", action="store_true", help='read " as an ordinary character')
    for flag, least, about in (
        ("--header-row", 0, "the row of column names; 0 for none (default: found in the file)"),
        ("--first-row", 1, "the first row of data (default: the one after the header)"),
        ("--footer-rows", 0, "how many last rows to leave out, such as totals"),
    ):
        layout.add_argument(flag, type=whole_number(least), metavar="N", help=about)


def whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"give a whole number of {least} or more")
        return int(text)

    return parse


def cp(text: str) -> str | float | None:
    if text.lower() in ("auto", "min", "1se", "none"):
        return None if text.lower() == "none" else text.lower()
    return _amount(text, "auto, min, 1se, none")


def shrinkage(text: str) -> str | float:
    return "auto" if text.lower() == "auto" else _amount(text, "auto")


def rows_or_share(text: str) -> int | float:
    if text.isdecimal() and int(text):
        return int(text)
    if not 0 < (share := read_number(text, percent=True)) < 1:
        raise argparse.ArgumentTypeError(
            "give a whole number of 1 or more, or a share of the rows such as 0.05 or 5%"
        )
    return share


def add_quantiles(parser: argparse.ArgumentParser) -> None:
    """For a model from ``fit --quantiles``."""

    def share(text: str) -> float:
        if not 0 < (number := read_number(text, percent=True)) < 1:
            raise argparse.ArgumentTypeError("give a share between 0 and 1, such as 0.9 or 90%")
        return round(number, 15)

    either = parser.add_mutually_exclusive_group()
    either.add_argument(
        "--interval",
        type=share,
        nargs="?",
        const=COVERAGE,
        metavar="SHARE",
        help="add lower and upper: bounds that hold this share of outcomes (default: 90%%)",
    )
    either.add_argument(
        "--quantiles",
        type=share,
        nargs="+",
        metavar="SHARE",
        help="add quantile_SHARE: the value below which each of these shares of outcomes falls",
    )


def asked_quantiles(arguments: argparse.Namespace, model: Any) -> dict[str, float]:
    """The share of each result that those options ask of a fitted model, by its name."""
    if arguments.interval is None and arguments.quantiles is None:
        return {}
    if model.calibration is None:
        raise UsageError("This model has no intervals or quantiles. Fit it with --quantiles.")
    if arguments.quantiles is None:
        return dict(zip(BOUNDS, check_coverage(arguments.interval), strict=True))
    return dict(zip(quantile_names(arguments.quantiles), arguments.quantiles, strict=True))


def add_amounts(
    parser: argparse._ActionsContainer, flag: str, form: str, about: str, *, percent: bool = False
) -> None:
    """An option that takes a number for each of several names."""

    def parse(text: str) -> tuple[str, float]:
        name, _, number = text.rpartition("=")  # a name may have one too, as in <=50K
        if not name or not 0 <= (amount := read_number(number, percent=percent)) < math.inf:
            raise argparse.ArgumentTypeError(f"{text!r} is not {form}, with a number of 0 or more")
        return name, amount

    parser.add_argument(flag, nargs="+", action="extend", type=parse, metavar=form, help=about)


def read_number(text: str, *, percent: bool = False) -> float:
    """NaN if it is none."""
    try:
        # As an exponent, so that 1.1% is the same float as 0.011.
        return float(f"{text[:-1]}e-2" if percent and text.endswith("%") else text)
    except ValueError:
        return math.nan


def _amount(text: str, words: str) -> float:
    if not 0 <= (amount := read_number(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"give {words} or a number of 0 or more")
    return amount


def _separator(text: str) -> str:
    text = _NAMED_SEPARATORS.get(text, text)
    if len(text) != 1 or not text.isascii() or text in '"\r\n':
        raise argparse.ArgumentTypeError("give one ASCII character, tab or space")
    return text


def _encoding(text: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), text)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{text!r} is unknown; try cp1252 or utf-16") from None
    return text


def _date_format(text: str) -> str:
    example = datetime(2024, 1, 31, tzinfo=UTC)
    try:
        year = datetime.strptime(example.strftime(text), text).year
        is_valid = year == example.year or is_clock_format(text)
    except ValueError, re.error:
        is_valid = False
    if not is_valid:
        raise argparse.ArgumentTypeError(
            "give a strptime format with a year, such as '%d/%m/%Y', or of a time of day alone"
        )
    return text
