"""A model's inputs in SQL: each is converted once, and then tested under an alias."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import Any

from ..._model.schema import LEVEL_KINDS, NUMERIC_KINDS, OTHER, Feature
from ..._model.tree import LEFT
from ..._table import format_cut
from ..._table.time import is_zoned
from ..._table.values import LARGEST_EXACT_INTEGER
from .._constants import level_constant
from .._plan import Cut, IsMissing, OrderedCut, Subset, Test
from . import text
from .dialects import Dialect


class Input:
    """One column, given all the tests that read it."""

    def __init__(
        self, dialect: Dialect, feature: Feature, alias: str, column: str, tests: Sequence[Test]
    ) -> None:
        self._dialect, self._feature, self._alias = dialect, feature, alias
        self._is_other = f"{alias}_other"
        #: Whether the levels are compared as doubles.
        self._floats = False
        #: The constants of each level code that has come up.
        self._constants: dict[int, list[str]] = {}
        self._texts = text.texts_by_code(feature)
        #: What the first subquery selects, by alias.
        self.selected = {alias: self._converted(column)}

        value = self.selected[alias]
        if feature.kind == "ordered":
            self.selected[alias] = self._band_code(
                value, [t for t in tests if isinstance(t, OrderedCut)]
            )
        elif any(isinstance(t, Subset) and OTHER in t.codes[0] + t.codes[1] for t in tests):
            # Listing every stored level at each such test would make the query quadratic.
            stored = self._among(value, range(1, len(feature.levels) + 1))
            self.selected[self._is_other] = (
                f"CASE WHEN {value} IS NULL OR {stored} THEN 0 ELSE 1 END"
            )

    @property
    def missing(self) -> str:
        return f"{self._alias} IS NULL"

    def goes(self, test: Test, side: int) -> str | None:
        """A condition that is true only where the test gives this side; None if it never does."""
        x = self._alias
        if isinstance(test, IsMissing):
            return f"{x} IS NOT NULL" if side == LEFT else self.missing
        if isinstance(test, Cut):
            is_time = self._feature.kind not in NUMERIC_KINDS
            note = f" /* {format_cut(self._feature, test.cut)} */" if is_time else ""
            cut = self._dialect.number_constant(test.cut)
            return f"{x} {'<' if side == test.below else '>='} {cut}{note}"
        if isinstance(test, OrderedCut):
            first = math.ceil(test.cut)
            if side == test.below:
                return f"{x} BETWEEN {OTHER if side == test.rest else OTHER + 1} AND {first - 1}"
            return f"({x} >= {first} OR {x} = {OTHER})" if side == test.rest else f"{x} >= {first}"
        if side != test.rest:
            return self._listed(test.codes[side])
        listed = self._listed(test.codes[1 - side])
        return f"({x} IS NOT NULL AND NOT ({listed}))" if listed else f"{x} IS NOT NULL"

    def _listed(self, codes: Sequence[int]) -> str | None:
        stored = [code for code in codes if code != OTHER]
        if len(stored) == len(codes):
            return self._among(self._alias, stored) if stored else None
        other = f"{self._is_other} = 1"
        return f"({self._among(self._alias, stored)} OR {other})" if stored else other

    def _among(self, value: str, codes: Iterable[int]) -> str:
        spelled = (self._constants.get(code) or self._spell(code) for code in codes)
        return text.is_in(value, [constant for constants in spelled for constant in constants])

    def _spell(self, code: int) -> list[str]:
        value = level_constant(self._feature.levels[code - 1])
        if isinstance(value, str):
            constants = list(map(self._dialect.level, self._texts[code]))
        else:
            constants = [self._dialect.double(float(value)) if self._floats else str(value)]
        self._constants[code] = constants
        return constants

    def _band_code(self, value: str, tests: Sequence[OrderedCut]) -> str:
        """The code of the first level that no cut separates from the value's own."""
        starts = sorted({1, *(math.ceil(test.cut) for test in tests)})
        bands = defaultdict(list)
        for code in range(1, len(self._feature.levels) + 1):
            bands[starts[bisect_right(starts, code) - 1]].append(code)
        whens = [f"WHEN {self._among(value, codes)} THEN {at} " for at, codes in bands.items()]
        return f"CASE {''.join(whens)}WHEN {value} IS NOT NULL THEN {OTHER} END"

    def _converted(self, column: str) -> str:
        dialect, feature = self._dialect, self._feature
        if feature.kind in LEVEL_KINDS:
            return self._level(column)
        sort = "zoned" if feature.timezone else feature.kind
        value = text.value(dialect, column, sort, feature)
        # As in the library, times are compared as doubles.
        return value if feature.kind in NUMERIC_KINDS else dialect.to_double.format(value)

    def _level(self, column: str) -> str:
        dialect, levels = self._dialect, self._feature.levels
        if not levels:
            return text.label(dialect, column, self._texts) if self._texts else column
        sorts = set(map(_sort_of, levels))
        if sorts <= {"number", "boolean"} and "number" in sorts:
            self._floats = any(isinstance(level, float) for level in levels)
            # Doubles would merge neighbours among large integers.
            is_wide = not self._floats and max(map(abs, levels)) >= LARGEST_EXACT_INTEGER
            return column if is_wide else text.value(dialect, column, "number", self._feature)
        if len(sorts) > 1:
            raise dialect.refusal(
                f"the categories of {self._feature.name!r} are of several types "
                f"({', '.join(sorted(sorts))}), and a column has one. Fit it as text"
            )
        if sorts == {"text"}:
            return text.label(dialect, column, self._texts)
        return text.value(dialect, column, sorts.pop(), self._feature)


def _sort_of(level: Any) -> str:
    """The attribute of `Dialect` that converts a column of such levels."""
    if isinstance(level, date):  # midnight is stored as a date, so it may be a timestamp
        return "zoned" if is_zoned(level) else "datetime"
    if isinstance(level, timedelta):
        return "duration"
    return {str: "text", bool: "boolean"}.get(type(level), "number")


def make_inputs(
    dialect: Dialect, table: str, features: Sequence[Feature], tests: Iterable[Test]
) -> list[Input]:
    by_input = defaultdict(list)
    for test in tests:
        by_input[test.input].append(test)
    return [
        Input(dialect, f, _alias(i, f.name), dialect.column(table, f.name), by_input[i])
        for i, f in enumerate(features)
    ]


def _alias(position: int, name: str) -> str:
    """Unique and safe unquoted, with enough of the name to keep the query readable."""
    return "_".join([f"x{position}", *re.findall("[a-z0-9]+", name.lower())])[:32]
