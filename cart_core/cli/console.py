"""Where things go: results to standard output or a file, notes and progress to standard error."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, BinaryIO

from .._support.atomic import replacing
from .._support.progress import progress_bar
from .._support.text import clipped

#: In place of a path: standard input or output.
STANDARD_STREAM = "-"

_MAX_SHOWN_LENGTH = 60


class UsageError(ValueError):
    """Something that the user can put right. The message says what, and how."""


def note(text: str) -> None:
    print(text, file=sys.stderr)


def shown(value: object) -> str:
    """A cell or a name for a message: quoted, on one line, and short."""
    return repr(clipped(str(value), _MAX_SHOWN_LENGTH))


def listed(values: Iterable[object], limit: int = 12) -> str:
    values = list(values)
    rest = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(map(shown, values[:limit])) + rest


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False, default=str))


def shows_progress(is_long: bool) -> bool:
    """A bar would only litter a log, or flash by on a short job."""
    return is_long and sys.stderr.isatty()


def progress(title: str, is_long: bool) -> AbstractContextManager[Callable[[float], None]]:
    return progress_bar(title) if shows_progress(is_long) else nullcontext(lambda _: None)


def check_outputs(outputs: Sequence[str | None], inputs: Sequence[str]) -> None:
    """Before any work, refuse an output that would destroy an input or cannot be made."""
    paths = [path for path in outputs if path is not None and path != STANDARD_STREAM]
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise UsageError(f"Two outputs would go to one of {listed(paths)}. Name them apart.")
    for path in paths:
        if os.path.isdir(path):
            raise UsageError(f"{path} is a folder. Name a file to write.")
        if not os.path.isdir(folder := os.path.dirname(os.path.realpath(path))):
            raise UsageError(f"Cannot write {path}: there is no folder {folder}.")
        if os.path.isfile(path) and any(_is_same_file(path, source) for source in inputs):
            raise UsageError(f"{path} is an input, and would be overwritten. Name another file.")


def _is_same_file(path: str, source: str) -> bool:
    try:
        other = os.fstat(sys.stdin.fileno()) if source == STANDARD_STREAM else os.stat(source)
    except OSError:
        return False
    return os.path.samestat(os.stat(path), other)


@contextmanager
def output(path: str | None) -> Iterator[BinaryIO]:
    """Standard output, or a file that appears only once it is whole."""
    if path is None or path == STANDARD_STREAM:
        yield sys.stdout.buffer
    else:
        with replacing(path) as file:
            yield file
