"""The class that an option names. A shell gives text, whatever the type of the classes."""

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
    return read_class("--positive", text, classes)


def read_class(option: str, text: str, classes: list[Any]) -> Any:
    if len(found := classes_spelled(text, classes)) != 1:
        raise UsageError(f"{option} {shown(text)} is not one of the classes {listed(classes)}.")
    return found[0]


def classes_spelled(text: str, classes: list[Any]) -> list[Any]:
    exact = [each for each in classes if text == str(each)]
    return exact or [each for each in classes if text.strip().casefold() in _spellings(each)]


def _spellings(value: Any) -> set[str]:
    texts = [str(value).strip(), label(value)]
    if isinstance(value, int | float):  # whole, since they are classes
        texts += [str(int(value)), f"{int(value)}.0"]
    return {text.casefold() for text in texts}
