"""The ``cart-core`` command.

Each subcommand is a module with ``add_parser(subparsers)``, which returns its parser, and
``run(arguments)``. Those modules import Arrow only as they run, so that help needs no extra.
Results go to standard output, and notes to standard error.
"""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence

from .. import LevelsWarning
from .._support.version import __version__
from .commands import compare, demo, evaluate, export, fit, predict, show, stability
from .console import note

_SUBCOMMANDS = (demo, fit, predict, evaluate, compare, stability, show, export)

_FAILED = 1
# As a shell reports a program that was ended by SIGINT or SIGPIPE.
_INTERRUPTED, _PIPE_CLOSED = 130, 141

_EXAMPLES = """\
examples:
  cart-core demo
  cart-core fit passengers.csv --target survived -o model.cart
  cart-core predict model.cart new.csv --keep id -o predictions.csv
  cart-core fit --help
"""


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # the locale's may not hold the user's names
    try:
        # The commands say this once, where the library would for each fold and block.
        with warnings.catch_warnings(action="ignore", category=LevelsWarning):
            arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes again on exit, which would print the same error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (ValueError, TypeError, OSError, ImportError, MemoryError, NotImplementedError) as error:
        # The library and Arrow refuse bad input with these.
        if os.environ.get("CART_CORE_TRACEBACK"):
            raise
        note(f"cart-core: error: {_describe(error)}")
        return _FAILED
    return 0


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer rows or columns."
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}."
    return str(error)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cart-core",
        description="Classification and regression trees: raw tables in, readable rules out.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for subcommand in _SUBCOMMANDS:
        subcommand.add_parser(subparsers).set_defaults(run=subcommand.run)
    return parser
