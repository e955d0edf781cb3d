"""The class that ``--positive`` names. A shell gives text, whatever the type of the classes."""

from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

from ..._support.text import label
from ...metrics._classes import as_classes
from ..console import UsageError, listed, shown


def read_positive(text: str | None, outputs: Iterable[NDArray[Any]]) -> Any:
    """The class spelled so among each output's classes, or else the one that is but for case."""
    if text is None:
        return None
    classes = list(dict.fromkeys(each for output in outputs for each in as_classes(output)))
    if not classes:
        raise UsageError("--positive names a class, but this model predicts numbers. Drop it.")
    exact = [each for each in classes if text == str(each)]
    found = exact or [each for each in classes if text.strip().casefold() in _spellings(each)]
    if len(found) != 1:
        raise UsageError(f"--positive {shown(text)} is not one of the classes {listed(classes)}.")
    return found[0]


def _spellings(value: Any) -> set[str]:
    texts = [str(value).strip(), label(value)]
    if isinstance(value, int | float):  # whole, since they are classes
        texts += [str(int(value)), f"{int(value)}.0"]
    return {text.casefold() for text in texts}
