"""The key below the picture of a tree: what its colours and lines mean."""

from collections.abc import Mapping
from typing import NamedTuple

from .._rules.colours import class_colour, rate_key, value_fill
from .._rules.survival import time_text
from .._support.arrays import Floats
from ._cards import Card, Words
from ._text import rate_percent, rounded

_MAX_CLASSES = 12


class Entry(NamedTuple):
    text: str
    #: The colour of its swatch, if it has one.
    colour: str | None = None


def key_groups(words: Words, nodes: list[int]) -> list[list[Entry]]:
    """The colours of the classes, and any scale by which these nodes are shaded."""
    target, classes, values = words.targets[0], words.classes, words.model.tree.values[nodes]
    if not classes:
        low, high = values[:, 0].min().item(), values[:, 0].max().item()
        places = (0.0, 0.5, 1.0) if low < high else (0.0,)
        texts = rounded([low * (1 - place) + high * place for place in places])
        return [[Entry(f"{target}:"), *map(Entry, texts, map(value_fill, places), strict=True)]]
    swatches = [Entry(name, class_colour(k)) for k, name in enumerate(classes[:_MAX_CLASSES])]
    if len(classes) > _MAX_CLASSES:
        swatches.append(Entry(f"{len(classes) - _MAX_CLASSES:,} more reuse these"))
    groups = [[Entry(f"{target}:"), *swatches]]
    if words.rated is not None:
        scale = rate_entries(words.rated, values[:, words.rated])
        title = Entry(f"Probability of {classes[words.rated]}:")
        groups = [[title, *scale], *groups * words.has_shares]
    return groups


def rate_entries(position: int, rates: Floats) -> list[Entry]:
    """The scale of one class's rates. Shades whose rates read the same are given once."""
    fills = {rate_percent(rate): fill for rate, fill in rate_key(position, rates)}
    return [Entry(*pair) for pair in fills.items()]


def key_notes(words: Words, cards: Mapping[int, Card], depth: int) -> list[str]:
    """The sentences that explain a tree folded at `depth`."""
    notes, tree = [words.caption], words.model.tree
    if words.survival:
        notes.append(f"Curves are Kaplan-Meier's, from time 0 to {time_text(words.survival.end)}.")
    forks = [card for card in cards.values() if card.depth < depth and card.fallback is not None]
    if any(card.has_surrogates for card in forks):
        notes.append("A missing value follows surrogate splits, or else the thick branch.")
    elif forks:
        notes.append("A missing value takes the thick branch.")
    if depth < tree.depth:
        size = f"{tree.n_leaves:,} leaves and depth {tree.depth:,}"
        notes.append(f"Dashed nodes are folded: the tree has {size}.")
    return notes
