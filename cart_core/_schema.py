"""What a model knows about its columns, and how their values become numbers."""

from dataclasses import dataclass
from typing import Any, Literal

from ._cached import cached_property

Kind = Literal["number", "boolean", "category", "ordered", "date", "datetime", "duration"]

#: The kinds that are their own encoding, and those that are encoded through `levels`.
NUMERIC_KINDS = ("number", "boolean")
LEVEL_KINDS = ("category", "ordered")

#: The code of every level that is not stored: rare in training, or new.
OTHER = 0


@dataclass(frozen=True)
class Feature:
    """One column. Its encoded value is a float, and NaN when missing.

    ========================  ==========================================================
    number                    itself
    boolean                   0 or 1
    category, ordered         1 + the position in `levels`, or `OTHER`
    date, datetime, duration  microseconds (since 1970-01-01; in UTC if there is a zone)
    ========================  ==========================================================
    """

    name: str
    kind: Kind = "number"
    levels: tuple[Any, ...] = ()
    timezone: str | None = None

    @cached_property
    def codes(self) -> dict[Any, float]:
        """The encoded value of each stored level, and of None."""
        codes = {level: float(code) for code, level in enumerate(self.levels, OTHER + 1)}
        return {**codes, None: float("nan")}

    @cached_property
    def level_types(self) -> frozenset[type]:
        """The types that occur among the levels."""
        return frozenset(map(type, self.levels))


@dataclass(frozen=True)
class Spellings:
    """How the command line read the training file's text, so that it reads later files alike."""

    #: The texts that are missing values; None for the usual ones.
    missing: tuple[str, ...] | None = None
    #: "." or ","; None for plain numbers, whose thousands are not grouped.
    decimal: str | None = None
    #: Pairs of a column's name and its `strptime` format, or its unit.
    date_formats: tuple[tuple[str, str], ...] = ()
    units: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Schema:
    """The training table's columns. Unnamed ones are x0, x1, ... and match by position."""

    features: tuple[Feature, ...]
    named: bool
    spellings: Spellings | None = None

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The features' names, in order."""
        return tuple(feature.name for feature in self.features)

    @cached_property
    def all_numeric(self) -> bool:
        """Whether a table of floats is already encoded."""
        return all(feature.kind in NUMERIC_KINDS for feature in self.features)
