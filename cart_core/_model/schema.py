"""What a model knows about its columns, and how their values become numbers."""

import re
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from math import nan
from typing import Any, Literal

from .._support.spelling import USUAL_MISSING, Spelling, parse_number

Kind = Literal["number", "boolean", "category", "ordered", "date", "datetime", "duration"]

#: The kinds that are their own encoding, and those that are encoded through `levels`.
NUMERIC_KINDS = ("number", "boolean")
LEVEL_KINDS = ("category", "ordered")

#: The code of every level that is not stored: rare in training, or new.
OTHER = 0

_INTERVAL = re.compile(r"([(\[])(-?[0-9]+)(?:\.0)?, (-?[0-9]+)(?:\.0)?([)\]])")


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
    #: How its text was read, if the library found values in text or the command line fitted it.
    spelling: Spelling | None = None
    #: The share of the training values that were `OTHER`.
    pooled: float = field(default=0.0, compare=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle also holds the cached properties, as the version that wrote it computed them.
        vars(self).update({f.name: state[f.name] for f in fields(self) if f.name in state})

    @cached_property
    def codes(self) -> dict[Any, float]:
        """The encoded value of each stored level, of each alias and of None.

        Text that is not here is looked up again without its surrounding spaces.
        """
        codes = {level: float(code) for code, level in enumerate(self.levels, OTHER + 1)}
        return {**self.aliases, **codes, None: nan}

    @cached_property
    def aliases(self) -> dict[str, float]:
        """Texts that are no level, but stand for one or for a gap, with their encoded values."""
        aliases: dict[str, float] = {}
        for code, level in enumerate(self.levels, OTHER + 1):
            if type(level) is str and (level[:1] in " ([" or level[-1] == " "):
                for text in _spellings_of(level):
                    aliases.setdefault(text, float(code))
        if self.spelling is not None and self.kind in LEVEL_KINDS and self.level_types <= {str}:
            marks = USUAL_MISSING if self.spelling.missing is None else self.spelling.missing
            aliases = dict.fromkeys(("", *marks), nan) | aliases
        levels = frozenset(self.levels if aliases else ())
        return {text: code for text, code in aliases.items() if text not in levels}

    @cached_property
    def gap_numbers(self) -> tuple[float, ...]:
        """Numbers such as -999, which the command line was told to take as missing."""
        marks = self.spelling.missing if self.spelling and self.kind == "number" else None
        numbers = (parse_number(mark, None) for mark in marks or ())
        return tuple(number for number in numbers if number is not None and number == number)

    @cached_property
    def level_types(self) -> frozenset[type]:
        """The types that occur among the levels."""
        return frozenset(map(type, self.levels))


def _spellings_of(level: str) -> list[str]:
    """A level without its padding. pandas prints (0, 5] as (0.0, 5.0] once a column has a gap."""
    bare = level.strip(" ")
    if interval := _INTERVAL.fullmatch(bare):
        return [bare, interval.expand(r"\1\2, \3\4"), interval.expand(r"\1\2.0, \3.0\4")]
    return [bare]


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
    #: The columns that had commas between thousands, though no decimal mark was given.
    grouped: tuple[str, ...] = ()

    def of(self, name: str) -> Spelling:
        """The part that bears on one column."""
        decimal = "." if name in self.grouped else self.decimal
        return Spelling(self.missing, decimal, self._formats.get(name), self._units.get(name))

    @cached_property
    def _formats(self) -> dict[str, str]:
        return dict(self.date_formats)

    @cached_property
    def _units(self) -> dict[str, str]:
        return dict(self.units)


@dataclass(frozen=True)
class Schema:
    """The training table's columns. Unnamed ones are x0, x1, ... and match by position."""

    features: tuple[Feature, ...]
    named: bool
    spellings: Spellings | None = None

    def __post_init__(self) -> None:
        # A value is encoded from its feature alone.
        if spellings := self.spellings:
            spelled = tuple(replace(f, spelling=spellings.of(f.name)) for f in self.features)
            object.__setattr__(self, "features", spelled)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The features' names, in order."""
        return tuple(feature.name for feature in self.features)

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each feature's position, by name."""
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def all_numeric(self) -> bool:
        """Whether every column holds numbers or booleans."""
        return all(feature.kind in NUMERIC_KINDS for feature in self.features)

    @cached_property
    def has_gap_numbers(self) -> bool:
        """If so, even floats must be encoded."""
        return self.spellings is not None and any(f.gap_numbers for f in self.features)
