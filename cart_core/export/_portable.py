"""Names, levels and classes for the formats that know only text, numbers and booleans."""

import math
from collections.abc import Sequence
from typing import Any

from .._model.schema import LEVEL_KINDS, OTHER, Feature
from ._constants import class_texts, level_constant, plain_classes
from ._plan import Output


def level_keys(column: Feature) -> list[str] | list[float]:
    """What stands for each level in an input: a float64 if that keeps them apart, or else text."""
    constants = [level_constant(level) for level in column.levels]
    if all(map(_fits_a_float, constants)):
        return [float(constant) for constant in constants]
    return _distinct(list(map(str, constants)), f"categories of column {column.name!r}")


def alias_codes(column: Feature) -> dict[str, int | None]:
    """The code of each text that stands for a level, or None if it stands for a gap."""
    return {text: int(code) if code == code else None for text, code in column.aliases.items()}


def level_codes(column: Feature) -> dict[Any, int | None]:
    """The code of each of `level_keys`, and of each alias."""
    codes = {key: code for code, key in enumerate(level_keys(column), OTHER + 1)}
    return alias_codes(column) | codes


def takes_text(column: Feature) -> bool:
    """Whether a column's input is text. Otherwise it is a float64."""
    # A column whose levels were all too rare to store is most likely text.
    return column.kind in LEVEL_KINDS and all(isinstance(key, str) for key in level_keys(column))


def class_keys(output: Output) -> list[Any]:
    """The classes, if all are booleans, all int64 or all floats; or else their text."""
    classes = plain_classes(output)
    types = set(map(type, classes))
    if types in ({bool}, {float}) or (types == {int} and all(abs(c) < 2**63 for c in classes)):
        return classes
    return _distinct(class_texts(output), "classes")


def claim(name: str, taken: set[str]) -> str:
    """Add `name` to `taken`, with as many final underscores as it needs to be new and not empty."""
    while not name or name in taken:
        name += "_"
    taken.add(name)
    return name


def claim_inputs(columns: Sequence[Feature], taken: set[str]) -> list[str]:
    """The names of these columns' inputs. They are claimed first, so that none need change."""
    taken.update(column.name for column in columns)
    return [column.name or claim("", taken) for column in columns]


def _fits_a_float(constant: str | int | float) -> bool:
    """Whether a finite float64 stands for this value alone."""
    if isinstance(constant, float):
        return math.isfinite(constant)
    return isinstance(constant, int) and abs(constant) < 2**53


def _distinct(texts: list[str], what: str) -> list[str]:
    if len(set(texts)) < len(texts):
        raise ValueError(
            f"Two {what} have the same text, so this format cannot tell them apart. "
            "Convert them to one type, and fit again."
        )
    return texts
