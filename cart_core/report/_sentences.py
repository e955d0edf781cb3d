"""A node's split in plain sentences, for a reader who has never heard of a surrogate."""

from collections.abc import Iterator
from string.templatelib import Template

from .._model.model import Model
from .._model.routing import Routing, Split
from .._model.schema import LEVEL_KINDS, NUMERIC_KINDS, OTHER
from .._model.tree import IS_MISSING, LEFT, ORDERED, RIGHT, SUBSET
from .._rules.conditions import Fork
from .._support.text import count, label, percent, quote
from .._table import format_cut
from ._texts import Levels

_SIDES = {LEFT: "left", RIGHT: "right"}


class SplitWords:
    """Each method gives the sentences under one heading of a node's details."""

    def __init__(self, model: Model) -> None:
        self._model, self._routing = model, Routing(model.tree)
        self._n_rows = model.tree.nodes["n_rows"]
        names = model.target.names
        varying = quote(names[0]) if len(names) == 1 else "the outputs"
        varying = varying if model.target.survival is None else "survival"
        self._varying = "the teacher's predictions" if model.is_taught else varying

    def on_split(self, node: int, fork: Fork) -> Iterator[Template]:
        for side, test in zip((LEFT, RIGHT), fork.tests, strict=True):
            child = self._routing.child(node, side)
            rows = count(self._n_rows.item(child), "row")
            yield t"{test} goes {_SIDES[side]}, to node {str(child)} ({rows})."
        split = self._routing.primary(node)
        if OTHER in split.sides:
            yield t"A rare or new category goes {_SIDES[split.sides[OTHER]]}."
            if len(split.sides) <= len(self._model.schema.features[split.feature].levels):
                yield t"Any other that this split never saw goes {self._fallback(node)}."
        elif split.kind != IS_MISSING and self._kind(split) in LEVEL_KINDS:
            yield t"A category that this split never saw goes {self._fallback(node)}."
        yield t"The split explains {_gain(split)} of all the variation in {self._varying}."

    def on_missing(self, node: int, fork: Fork) -> Iterator[Template]:
        split = self._routing.primary(node)
        name = self._name(split)
        if split.kind == IS_MISSING:
            yield t"If {name} is missing, the row goes right."
            return
        if not fork.meets_gaps:
            yield t"No row that lacks {name} gets here."
            return
        lead = t"If {name} is missing, "
        for surrogate in self._routing.surrogates(node):
            sides = t"use {self._name(surrogate)}: " + self._sides(surrogate)
            yield lead + sides + t". That matches the split {percent(surrogate.score)} of the time."
            lead = t"Failing that, "
        yield lead + t"the row goes {self._fallback(node)}."
        n_missing = self._n_rows.item(node) - split.n_rows
        rows = count(n_missing, "training row") if n_missing else "No training row"
        yield t"{rows} lacked {name} here."

    def on_rivals(self, node: int) -> Iterator[Template]:
        for split in self._routing.competitors(node):
            sides = self._sides(split)
            yield t"By {self._name(split)}: " + sides + t". That would explain {_gain(split)}."

    def _sides(self, split: Split) -> Template:
        """What a split sends left, and what it sends right unless that is all the rest."""
        column = self._model.schema.features[split.feature]
        if split.kind == IS_MISSING:
            return t"a missing value goes right"
        if split.kind == SUBSET:
            left, right = (Levels(column, split.codes(side, 0)) for side in (LEFT, RIGHT))
            return t"{left} goes left, and {right} goes right"
        is_low = split.below == LEFT
        if split.kind == ORDERED:
            edge = split.codes(LEFT, len(column.levels))[-1 if is_low else 0]
            value, words = label(column.levels[edge - 1]), " or lower" if is_low else " or higher"
        elif column.kind == "boolean":
            value, words = label(not is_low), ""
        elif split.feature in self._model.binary_features:
            value, words = str(int(not is_low)), ""
        else:
            value = format_cut(column, split.cut)
            is_amount = column.kind in (*NUMERIC_KINDS, "duration")
            if is_low:
                return t"{'less than' if is_amount else 'before'} {value} goes left"
            words = " or more" if is_amount else " or later"
        return t"{value}{words} goes left"

    def _name(self, split: Split) -> str:
        return quote(self._model.schema.features[split.feature].name)

    def _kind(self, split: Split) -> str:
        return self._model.schema.features[split.feature].kind

    def _fallback(self, node: int) -> str:
        return _SIDES[self._routing.heavier(node)]


def _gain(split: Split) -> str:
    return percent(max(split.score, 0.0))
