"""What the splits along a path ask of one column, merged into one condition."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from .._model.model import Model
from .._model.routing import Routing, Split
from .._model.schema import OTHER, Feature
from .._model.tree import IS_MISSING, LEFT, ORDERED, RIGHT, SUBSET
from .._support.text import label, quote
from .._table import decode_cut, format_cut
from .._table.time import DAY

#: How `OTHER` is printed. A level that is really named so gets quotes.
OTHER_TEXT = "<other>"
#: Where no level was rare, up to this many levels are listed in order not to name `OTHER`.
_MAX_LISTED_FOR_OTHER = 100


@dataclass(frozen=True, repr=False)
class Condition:
    """A test of one column. ``str()`` gives it in words."""

    column: Feature = field(hash=False)
    #: Whether training rows lacked the value, and every row that lacks it passes.
    or_missing: bool = field(default=False, kw_only=True)

    @property
    def feature(self) -> str:
        """The column's name."""
        return self.column.name

    def __repr__(self) -> str:
        return self.text

    @cached_property
    def text(self) -> str:
        """The test in words. It is cached, since all the rules below a node share it."""
        return f"({self.value_text} or missing)" if self.or_missing else self.value_text

    @property
    def value_text(self) -> str:
        """The test in words, without `or_missing`."""
        return self._words(quote(self.feature))

    def _words(self, name: str) -> str:
        raise NotImplementedError


@dataclass(frozen=True, repr=False)
class Range(Condition):
    """``low <= x < high``, for numbers, dates and durations. An open end is None."""

    low_cut: float | None = None
    high_cut: float | None = None
    #: What the column held in training, as far as that lets a range read as one value.
    holds: Literal["anything", "whole numbers", "0 or 1"] = "anything"

    @property
    def low(self) -> Any:
        return None if self.low_cut is None else decode_cut(self.column, self.low_cut)

    @property
    def high(self) -> Any:
        return None if self.high_cut is None else decode_cut(self.column, self.high_cut)

    def _words(self, name: str) -> str:
        if self.holds == "0 or 1" and {self.low_cut, self.high_cut} == {None, 1}:
            return f"{name} = {int(self.high_cut is None)}"
        low = None if self.low_cut is None else format_cut(self.column, self.low_cut)
        if self.high_cut is None:
            return f"{name} >= {low}"
        if self.low_cut is not None and self._is_one_step(self.low_cut, self.high_cut):
            return f"{name} = {low}"
        high = format_cut(self.column, self.high_cut)
        return f"{name} < {high}" if low is None else f"{low} <= {name} < {high}"

    def _is_one_step(self, low: float, high: float) -> bool:
        if self.column.kind == "date":
            return high - low == DAY
        return self.holds == "whole numbers" and high - low == 1 and low.is_integer()


@dataclass(frozen=True, repr=False)
class Flag(Condition):
    """A boolean column has this value."""

    value: bool

    def _words(self, name: str) -> str:
        return f"{name} is {label(self.value)}"


@dataclass(frozen=True, repr=False)
class LevelRange(Condition):
    """An ordered column has one of a run of `levels`."""

    codes: range

    @property
    def levels(self) -> tuple[Any, ...]:
        return levels_of(self.column, self.codes)

    def _words(self, name: str) -> str:
        if not self.codes:
            return f"{name} in {{}}"
        first, last = self.codes[0], self.codes[-1]
        low, high = (label(self.column.levels[code - 1]) for code in (first, last))
        if first == last:
            return f"{name} = {low}"
        if first == 1:
            return f"{name} <= {high}"
        return (
            f"{name} >= {low}" if last == len(self.column.levels) else f"{low} <= {name} <= {high}"
        )


@dataclass(frozen=True, repr=False)
class LevelSet(Condition):
    """An unordered column has one of `levels`, or, if `other`, a rare or new level."""

    #: The codes that pass or, if `negated`, those that fail: whichever are fewer.
    listed: frozenset[int]
    negated: bool
    #: Whether training rows had `OTHER`. If none did, naming it would only be noise.
    pooled: bool

    @property
    def levels(self) -> tuple[Any, ...]:
        passing = _complement(self.column, self.listed) if self.negated else self.listed
        return levels_of(self.column, sorted(passing))

    @property
    def other(self) -> bool:
        return (OTHER in self.listed) != self.negated

    @property
    def printed(self) -> frozenset[int]:
        """The codes that the text names."""
        if self.negated or self.pooled or self.listed == {OTHER}:
            return self.listed
        return self.listed - {OTHER}

    def _words(self, name: str) -> str:
        texts = level_texts(self.column, self.printed)
        if len(texts) == 1:
            return f"{name} {'!=' if self.negated else '='} {texts[0]}"
        return f"{name} {'not in' if self.negated else 'in'} {{{', '.join(texts)}}}"


@dataclass(frozen=True, repr=False)
class Presence(Condition):
    """The value is missing, or present."""

    missing: bool
    #: For a missing value: what earlier splits on this column must have taken it for.
    routed_as: Condition | None = None

    def _words(self, name: str) -> str:
        aside = f" (routed as {self.routed_as})" if self.routed_as else ""
        return f"{name} is {'missing' if self.missing else 'present'}{aside}"


class Fork(NamedTuple):
    """An inner node, as a reader sees it."""

    #: What each side asks.
    tests: tuple[Condition, Condition]
    #: Whether a row that lacks the tested value can get here and need the surrogates.
    meets_gaps: bool
    #: Whether it asks if a value is missing that surrogates may have routed at an earlier split.
    finds_routed_gaps: bool


class Visit(NamedTuple):
    """A node, and what a row meets on its way there."""

    #: The ids of the node and of all below it.
    subtree: range
    #: The test on the branch that leads here; None at the root.
    test: Condition | None
    #: The node's rule, if it were a leaf; empty if the walk was told to leave it out.
    conditions: tuple[Condition, ...]
    #: None where the walk goes no deeper.
    fork: Fork | None

    @property
    def node(self) -> int:
        return self.subtree.start

    @property
    def n_leaves(self) -> int:
        return (len(self.subtree) + 1) // 2


class _Path:
    """The conditions on the way to a node, changed in place: a step costs the same at any depth."""

    def __init__(self) -> None:
        #: By feature and by whether they are about presence. None keeps a dropped one's place.
        self._conditions: dict[tuple[int, bool], Condition | None] = {}
        #: Each change's depth, its key, whether that was new, and what it held.
        self._changes: list[tuple[int, tuple[int, bool], bool, Condition | None]] = []

    def conditions(self) -> tuple[Condition, ...]:
        return tuple(filter(None, self._conditions.values()))

    def on_value(self, feature: int) -> Condition | None:
        return self._conditions.get((feature, False))

    def step_to(self, depth: int, feature: int, test: Condition) -> None:
        """Go back to above `depth`, and add a test, which already includes the earlier ones."""
        conditions, changes = self._conditions, self._changes
        while changes and changes[-1][0] >= depth:
            _, key, was_new, held = changes.pop()
            if was_new:
                del conditions[key]
            else:
                conditions[key] = held
        on_value, on_presence = (feature, False), (feature, True)
        earlier = conditions.get(on_value)
        if not isinstance(test, Presence):
            # A test of the value implies "is present".
            presence = conditions.get(on_presence)
            if isinstance(presence, Presence) and not presence.missing:
                self._set(depth, on_presence, None)
            self._set(depth, on_value, test)
        elif earlier is None:
            self._set(depth, on_presence, test)
        elif test.missing:
            routed_as = None if earlier.or_missing else earlier
            self._set(depth, on_value, None)
            self._set(depth, on_presence, Presence(test.column, True, routed_as))
        elif earlier.or_missing:
            self._set(depth, on_value, replace(earlier, or_missing=False))

    def _set(self, depth: int, key: tuple[int, bool], condition: Condition | None) -> None:
        self._changes.append((depth, key, key not in self._conditions, self._conditions.get(key)))
        self._conditions[key] = condition


def walk(
    model: Model,
    opens: Callable[[int], bool] | None = None,
    *,
    with_conditions: bool = True,
) -> Iterator[Visit]:
    """Visit the nodes in preorder.

    `opens` says whether to go below an inner node. Listing each node's conditions takes time in
    proportion to their number, which a caller that needs none can save.
    """
    routing, pooled = Routing(model.tree), pooled_features(model)
    path = _Path()
    # For a feature, the node that ends the latest subtree in which it is known to be present.
    present_until: dict[int, int] = {}
    # A subtree, its depth, the test that leads there, and that test's feature and merged form.
    stack: list[tuple[range, int, Condition | None, int, Condition | None]]
    stack = [(range(len(model.tree.nodes)), 0, None, 0, None)]
    while stack:
        subtree, depth, test, feature, merged = stack.pop()
        if merged:
            path.step_to(depth, feature, merged)
        node, conditions = subtree.start, path.conditions() if with_conditions else ()
        if len(subtree) == 1 or (opens and not opens(node)):
            yield Visit(subtree, test, conditions, None)
            continue
        split = routing.primary(node)
        feature, on_presence = split.feature, split.kind == IS_MISSING
        may_be_missing = node >= present_until.get(feature, 0)
        tests = both_sides(model, split, routing.heavier(node), feature in pooled)
        if may_be_missing and (side := side_of_missing(model, node, split)) is not None:
            marked = replace(tests[side], or_missing=True)
            tests = (marked, tests[RIGHT]) if side == LEFT else (tests[LEFT], marked)
        earlier = path.on_value(feature)
        left, right = intersect(earlier, tests[LEFT]), intersect(earlier, tests[RIGHT])
        # A cut reads best alone, and a list of levels without those that cannot get here.
        shown = (left, right) if split.kind == SUBSET else tests
        finds_routed = on_presence and earlier is not None and not earlier.or_missing
        fork = Fork(shown, may_be_missing and not on_presence, finds_routed)
        yield Visit(subtree, test, conditions, fork)
        middle = routing.child(node, RIGHT)
        if on_presence and may_be_missing:
            present_until[feature] = middle
        stack.append((range(middle, subtree.stop), depth + 1, shown[RIGHT], feature, right))
        stack.append((range(node + 1, middle), depth + 1, shown[LEFT], feature, left))


def levels_of(column: Feature, codes: Iterable[int]) -> tuple[Any, ...]:
    """The stored levels that have these codes."""
    return tuple([column.levels[code - 1] for code in codes if code != OTHER])


def side_of_missing(model: Model, node: int, primary: Split) -> int | None:
    """The side of every missing value, if an editor set it, or if the node met some in training
    and has no surrogates."""
    nodes = model.tree.nodes
    if primary.kind == IS_MISSING or nodes["n_surrogates"].item(node):
        return None
    is_known = primary.n_rows < nodes["n_rows"].item(node) or node in model.edited_missing
    return nodes["heavier"].item(node) if is_known else None


def both_sides(
    model: Model, split: Split, fallback: int, pooled: bool
) -> tuple[Condition, Condition]:
    """What a primary split asks of a value that goes left, and of one that goes right."""
    if split.kind != SUBSET:
        return _one_side(model, split, LEFT), _one_side(model, split, RIGHT)
    column = model.schema.features[split.feature]
    listed = frozenset(split.codes(1 - fallback, len(column.levels)))
    left, right = (LevelSet(column, listed, side == fallback, pooled) for side in (LEFT, RIGHT))
    return left, right


def intersect(earlier: Condition | None, later: Condition) -> Condition:
    """One condition for two tests of a column's value along a path, in its shortest form."""
    both = _intersect_values(earlier, later)
    or_missing = later.or_missing and (earlier is None or earlier.or_missing)
    return both if both.or_missing == or_missing else replace(both, or_missing=or_missing)


def _intersect_values(earlier: Condition | None, later: Condition) -> Condition:
    column = later.column
    if isinstance(later, LevelSet):
        return _intersect_sets(earlier, later)
    if isinstance(earlier, Range) and isinstance(later, Range):
        low = _tighter(max, earlier.low_cut, later.low_cut)
        return Range(column, low, _tighter(min, earlier.high_cut, later.high_cut), later.holds)
    if isinstance(earlier, LevelRange) and isinstance(later, LevelRange):
        old, new = earlier.codes, later.codes
        return LevelRange(column, range(max(old.start, new.start), min(old.stop, new.stop)))
    return later


def describe(model: Model, split: Split) -> str:
    """In words, what a split sends left. Levels that go neither way are not named."""
    if split.kind != SUBSET:
        return _one_side(model, split, LEFT).value_text
    column = model.schema.features[split.feature]
    left = ", ".join(level_texts(column, split.codes(LEFT, len(column.levels))))
    right = ", ".join(level_texts(column, split.codes(RIGHT, len(column.levels))))
    return f"{quote(column.name)} in {{{left}}} against {{{right}}}"


def _one_side(model: Model, split: Split, side: int) -> Condition:
    column = model.schema.features[split.feature]
    if split.kind == IS_MISSING:
        return Presence(column, missing=side == RIGHT)
    if split.kind == ORDERED:
        codes = split.codes(side, len(column.levels))
        return LevelRange(column, range(codes[0], codes[-1] + 1))
    if column.kind == "boolean":
        return Flag(column, side != split.below)
    low, high = (None, split.cut) if side == split.below else (split.cut, None)
    if split.feature in model.binary_features:
        return Range(column, low, high, "0 or 1")
    is_whole = split.feature in model.whole_features
    return Range(column, low, high, "whole numbers" if is_whole else "anything")


def _tighter(
    choose: Callable[[float, float], float], earlier: float | None, later: float | None
) -> float | None:
    if earlier is None or later is None:
        return later if earlier is None else earlier
    return choose(earlier, later)


def _intersect_sets(earlier: Condition | None, later: LevelSet) -> LevelSet:
    listed, negated = later.listed, later.negated
    if isinstance(earlier, LevelSet):
        if earlier.negated:
            listed = listed | earlier.listed if negated else listed - earlier.listed
        else:
            listed = earlier.listed - listed if negated else earlier.listed & listed
            negated = False

    # "in" reads better than "not in", so it wins a tie.
    n_listed = len(listed) - (OTHER in listed)
    n_unlisted = len(later.column.levels) - n_listed
    n_passing = n_unlisted if negated else n_listed
    if negated and n_unlisted <= n_listed + 1:
        listed, negated = _complement(later.column, listed), False
    elif not negated and n_listed > n_unlisted + 1:
        listed, negated = _complement(later.column, listed), True
    if negated and OTHER in listed and not later.pooled and n_passing <= _MAX_LISTED_FOR_OTHER:
        listed, negated = _complement(later.column, listed), False
    return LevelSet(later.column, listed, negated, later.pooled)


def _complement(column: Feature, codes: frozenset[int]) -> frozenset[int]:
    return frozenset(range(len(column.levels) + 1)) - codes


def level_texts(column: Feature, codes: Iterable[int]) -> list[str]:
    """The levels that have these codes, as a rule lists them."""
    ascending = sorted(codes)
    texts = list(map(label, levels_of(column, ascending)))
    return [*texts, OTHER_TEXT] if len(texts) < len(ascending) else texts


def pooled_features(model: Model) -> set[int]:
    """The features in which some split saw rows of the level `OTHER`."""
    tree = model.tree
    has_seen = tree.splits["kind"] == SUBSET
    # A split that was made by hand gives it a side in any case.
    for position in tree.nodes["first_split"].take(model.edited).tolist() if model.edited else ():
        has_seen[position] &= model.schema.features[tree.splits["feature"][position]].pooled > 0
    subsets = tree.splits[has_seen]
    return set(subsets["feature"][tree.levels[subsets["first_level"]] >> 1 == OTHER].tolist())
