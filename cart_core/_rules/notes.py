"""What follows the printed rules: the levels to know, and where gaps and new levels go."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from .._model.model import Model
from .._model.routing import Routing
from .._model.schema import OTHER, Feature
from .._model.tree import IS_MISSING, LEAF, LEFT, SUBSET
from .._support.text import aligned, label, quote
from .conditions import OTHER_TEXT, Fork, LevelSet, Presence, describe

_MISSING_NOTE = """\
Missing values
When a row has no value for a test, use the answer of the first stand-in (surrogate split) that
it has a value for. If there is none, use the fallback, the side with more training data."""
_NEW_LEVEL_NOTE = "A level not seen in training takes the fallback too, unless a rule covers it."
_AGAINST_NOTE = '"in {a} against {b}" is yes for a and no for b; for any other level, try the next.'
_ROUTED_NOTE = '"routed as" gives the answers that the missing value got in this way.'
_OTHER_NOTE = f"In a stand-in, {OTHER_TEXT} is any level that was rare in training, or is new."
_HEADINGS = ("Rules", "Test", "Fallback", "Stand-ins, best first")


class Notes:
    """Gathers the forks in preorder. It keeps only their text, since a tree may have millions."""

    def __init__(self, model: Model) -> None:
        self._model, self._routing = model, Routing(model.tree)
        self._lines: list[tuple[str, str, str, str]] = []
        self._with_other: dict[str, Feature] = {}
        self._any_levels = self._any_subsets = self._any_routed = self._any_other = False

    def add(self, node: int, fork: Fork, rules: range) -> None:
        """`rules` are the numbers of the rules below the node."""
        for test in fork.tests:
            if isinstance(test, LevelSet) and OTHER in test.printed:
                self._with_other[test.feature] = test.column
        self._any_routed |= fork.finds_routed_gaps
        test = fork.tests[LEFT]
        has_levels = not isinstance(test, Presence) and bool(test.column.levels)
        if not (fork.meets_gaps or has_levels):
            return
        self._any_levels |= has_levels
        features, stand_ins = self._model.schema.features, []
        for split in self._routing.surrogates(node) if fork.meets_gaps else ():
            self._any_subsets |= split.kind == SUBSET
            self._any_other |= OTHER in split.sides
            stand_ins.append(describe(features[split.feature], split))
        span = f"{rules[0]}-{rules[-1]}"
        fallback = "yes" if self._routing.heavier(node) == LEFT else "no"
        self._lines.append((span, str(test), fallback, "; ".join(stand_ins) or "none"))

    def on_levels(self) -> Iterator[str]:
        """Give the levels that a reader needs in order to apply ``<=`` or ``<other>``."""
        tree, features = self._model.tree, self._model.schema.features
        primaries = tree.splits[tree.nodes["first_split"][tree.nodes["left"] != LEAF]]
        for feature in np.unique(primaries["feature"][primaries["kind"] != IS_MISSING]):
            column = features[feature]
            if column.kind == "ordered":
                yield f"Order of {quote(column.name)}: {' < '.join(map(label, column.levels))}"
        for name, column in self._with_other.items():
            known = ", ".join(map(label, column.levels))
            yield f"{OTHER_TEXT} in {quote(name)} is a rare or new level: any but {{{known}}}"

    def on_gaps(self) -> list[str]:
        if not self._lines:
            return []
        asides = compress(
            (_NEW_LEVEL_NOTE, _AGAINST_NOTE, _ROUTED_NOTE, _OTHER_NOTE),
            (self._any_levels, self._any_subsets, self._any_routed, self._any_other),
        )
        return [_MISSING_NOTE, *aligned([_HEADINGS, *self._lines], 2), *asides]
