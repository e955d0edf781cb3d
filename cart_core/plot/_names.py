"""Names that are too long for a picture, shortened so that different ones still look different."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

from .._support.text import label

#: A column's name is shown whole up to this length, on several lines if need be.
_COLUMN_LENGTH = 80
#: The same for a level or a class, on one line.
_LEVEL_LENGTH = 22
#: Enough of a text's end to close any quotes.
_TAIL = 3


def plain(value: Any) -> str:
    """A name, level or class on one line, quoted only if some of it would be invisible."""
    is_visible = isinstance(value, str) and value.isprintable() and value.strip() == value != ""
    return str.__str__(value) if is_visible else label(value)


def column_names(names: Iterable[str], in_full: bool) -> list[str]:
    return shortened([plain(name) for name in names], None if in_full else _COLUMN_LENGTH)


def level_names(values: Iterable[Any], in_full: bool) -> list[str]:
    """For a column's levels, or a target's classes."""
    values = list(values)
    texts = [plain(value) for value in values]
    if len(set(texts)) < len(texts):  # such as 1 beside "1"
        texts = [label(value) for value in values]
    return shortened(texts, None if in_full else _LEVEL_LENGTH)


def wrapped(text: str, width: int) -> str:
    """On several lines, broken at spaces where it has any."""
    if len(text) <= width:
        return text
    return textwrap.fill(text, width, break_on_hyphens=False)


def shortened(texts: Sequence[str], length: int | None) -> list[str]:
    """Each text in about `length` characters: its ends, and what tells it from the others."""
    if length is None:
        return list(texts)
    alike: dict[str, set[str]] = defaultdict(set)
    for text in texts:
        # Group the texts that would start alike when shortened. Only those need telling apart.
        alike[text if len(text) <= length else _ends(text, length)[: -(length // 3)]].add(text)
    short: dict[str, str] = {}
    for group in alike.values():
        if len(group) > 1:
            short |= _told_apart(sorted(group), length)
        else:
            short |= {text: _ends(text, length) for text in group}
    n_uses = Counter(short.values())
    return [
        short[text] if n_uses[short[text]] == 1 and len(short[text]) < len(text) else text
        for text in texts
    ]


def _ends(text: str, length: int) -> str:
    """Both ends of a long text, since related names often differ only at the end."""
    if len(text) <= length:
        return text
    tail = length // 3
    return f"{text[: length - tail - 1]}…{text[-tail:]}"


def _told_apart(ascending: list[str], length: int) -> dict[str, str]:
    """Texts with the same start. Each keeps the place where it parts from its nearest neighbour."""
    short, n_kept = {}, length // 3
    for at, text in enumerate(ascending):
        others = [*ascending[max(at - 1, 0) : at], *ascending[at + 1 : at + 2]]
        parting = max(_n_shared(text, other) for other in others)
        start = text.rfind(" ", 0, parting) + 1  # of the word, unless that is a long way back
        if parting - start > n_kept:
            start = parting - n_kept // 2
        end = max(start + length - n_kept, parting + 1)
        head = text[:start] if start <= n_kept + 1 else f"{text[:n_kept]}…"
        tail = text[end:] if len(text) - end <= _TAIL + 1 else f"…{text[-_TAIL:]}"
        short[text] = head + text[start:end] + tail
    return short


def _n_shared(first: str, second: str) -> int:
    """The length of the start that two texts have in common."""
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))))
