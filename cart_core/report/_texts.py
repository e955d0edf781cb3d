"""The page's texts. Each is given once, and a long list of categories is given folded."""

from collections.abc import Sequence
from itertools import accumulate
from string.templatelib import Template
from typing import NamedTuple

from .._model.schema import Feature
from .._rules.conditions import Condition, LevelSet, level_texts
from ._bounds import MAX_FOLDED_CHARACTERS, MAX_LIST_CHARACTERS, clip

#: A list shows about so many characters until it is opened, unless only a few more would follow.
_SHOWN_CHARACTERS, _FEW_CHARACTERS = 40, 30


class Folded(NamedTuple):
    """A text whose middle holds `n_hidden` categories, and shows when the reader asks."""

    before: str
    hidden: str
    after: str
    n_hidden: int


class Levels(NamedTuple):
    """Some of a column's categories, as a part of a sentence."""

    column: Feature
    codes: Sequence[int]


class Texts:
    """Gives each text a number. Those that come first get the room for long lists."""

    def __init__(self) -> None:
        self.entries: list[str | Folded] = []
        self._ids: dict[str, int] = {}
        self._room = MAX_FOLDED_CHARACTERS

    def condition(self, condition: Condition) -> int:
        if condition.text in self._ids or not isinstance(condition, LevelSet):
            return self._id(condition.text)
        return self._id(condition.text, level_texts(condition.column, condition.printed))

    def sentence(self, template: Template) -> list[int]:
        """The numbers of its parts, most of which other sentences share."""
        parts = (part if isinstance(part, str) else part.value for part in template)
        return [self._part(part) for part in parts]

    def _part(self, part: str | Condition | Levels) -> int:
        if isinstance(part, Levels):
            levels = level_texts(*part)
            return self._id(levels[0] if len(levels) == 1 else f"{{{', '.join(levels)}}}", levels)
        return self.condition(part) if isinstance(part, Condition) else self._id(part)

    def _id(self, text: str, levels: Sequence[str] = ()) -> int:
        if text not in self._ids:
            self._ids[text] = len(self.entries)
            self.entries.append(self._folded(text, levels) or clip(text))
        return self._ids[text]

    def _folded(self, text: str, levels: Sequence[str]) -> Folded | None:
        ends = accumulate(len(level) + 2 for level in levels)
        rest = levels[max(1, sum(end <= _SHOWN_CHARACTERS for end in ends)) :]
        hidden = "".join(f", {level}" for level in rest)
        if not _FEW_CHARACTERS < len(hidden) <= min(self._room, MAX_LIST_CHARACTERS):
            return None
        before, _, after = text.rpartition(hidden)
        self._room -= len(hidden)
        return Folded(clip(before), hidden, after, len(rest))
