"""What follows the printed rules: the categories to know, and where missing values go."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from .._model.model import Model
from .._model.routing import Routing
from .._model.schema import OTHER, Feature
from .._model.tree import IS_MISSING, LEFT, SUBSET, primary_splits
from .._support.text import aligned, label, quote
from .conditions import OTHER_TEXT, Fork, LevelSet, Presence, describe

_BY_SURROGATES = "follow surrogate splits, or else each split's fallback side."
_BY_FALLBACK = "take each split's fallback side."
_MISSING, _OTHER_MISSING = (
    "Missing values",
    'Missing values go where "or missing" says. Elsewhere they',
)
_ROUTED_NOTE = '"routed as" gives the answers that the value got in this way. Such a rule wins.'
_TABLE_NOTE = "The first surrogate that has a value answers the test, or else the fallback does."
_HEADINGS = ("Rules", "Test", "Fallback", "Surrogates, best first")
_NEW_LEVEL_NOTE = "A category not seen in training takes the fallback, unless a rule covers it."
_AGAINST_NOTE = '"in {a} against {b}" is yes for a and no for b; otherwise, try the next surrogate.'
_OTHER_NOTE = f"In a surrogate, {OTHER_TEXT} is any category that was rare in training, or is new."


class Notes:
    """Gathers the forks in preorder. It keeps only their text, since a tree may have millions."""

    def __init__(self, model: Model, with_table: bool) -> None:
        self._model, self._routing, self._with_table = model, Routing(model.tree), with_table
        self._lines: list[tuple[str, str, str, str]] = []
        self._with_other: dict[str, Feature] = {}
        self._any_fallback = self._any_surrogates = self._any_routed = False
        self._any_levels = self._any_subsets = self._any_other = self._any_marked = False

    def add(self, node: int, fork: Fork, rules: range) -> None:
        """`rules` are the numbers of the rules below the node."""
        for test in fork.tests:
            if isinstance(test, LevelSet) and OTHER in test.printed:
                self._with_other[test.feature] = test.column
        self._any_routed |= fork.finds_routed_gaps
        self._any_marked |= any(test.or_missing for test in fork.tests)
        test = fork.tests[LEFT]
        has_levels = not isinstance(test, Presence) and bool(test.column.levels)
        if not (fork.meets_gaps or has_levels):
            return
        self._any_fallback = True
        if self._any_surrogates and not self._with_table:
            return
        surrogates = list(self._routing.surrogates(node)) if fork.meets_gaps else []
        self._any_surrogates |= bool(surrogates)
        if not self._with_table:
            return
        self._any_levels |= has_levels
        self._any_subsets |= any(split.kind == SUBSET for split in surrogates)
        self._any_other |= any(OTHER in split.sides for split in surrogates)
        texts = "; ".join(describe(self._model, split) for split in surrogates)
        fallback = "yes" if self._routing.heavier(node) == LEFT else "no"
        self._lines.append((f"{rules[0]}-{rules[-1]}", test.value_text, fallback, texts or "none"))

    def on_levels(self) -> Iterator[str]:
        """Give the categories that a reader needs in order to apply ``<=`` or ``<other>``."""
        tree, features = self._model.tree, self._model.schema.features
        primaries = primary_splits(tree)
        for feature in np.unique(primaries["feature"][primaries["kind"] != IS_MISSING]):
            column = features[feature]
            if column.kind == "ordered":
                yield f"Order of {quote(column.name)}: {' < '.join(map(label, column.levels))}"
        for name, column in self._with_other.items():
            known = ", ".join(map(label, column.levels))
            yield f"{OTHER_TEXT} in {quote(name)} is a rare or new category: any but {{{known}}}"

    def on_missing_values(self) -> Iterator[str]:
        if self._any_fallback:
            subject = _OTHER_MISSING if self._any_marked else _MISSING
            yield f"{subject} {_BY_SURROGATES if self._any_surrogates else _BY_FALLBACK}"
        if self._any_routed:
            yield _ROUTED_NOTE
        if self._lines:
            yield _TABLE_NOTE
            yield from aligned([_HEADINGS, *self._lines], 2)
            yield from compress(
                (_NEW_LEVEL_NOTE, _AGAINST_NOTE, _OTHER_NOTE),
                (self._any_levels, self._any_subsets, self._any_other),
            )
