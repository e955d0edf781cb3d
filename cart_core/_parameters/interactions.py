"""Which columns may share a rule. src/common/interactions.pxd reads the same arrays."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_BITS = 64


class Interactions(NamedTuple):
    """A checked ``interaction_cst``: either groups, or the most columns that a rule may have."""

    #: Columns × words, with a bit for each group that holds the column.
    groups: NDArray[np.uint64] | None = None
    max_columns: int = 0

    def of_columns(self, columns: Sequence[int]) -> Interactions:
        """The same limits for a table of only these columns."""
        return self if self.groups is None else Interactions(self.groups.take(columns, axis=0))


def may_share_rule(interactions: Interactions | None, columns: Iterable[int]) -> bool:
    """Whether one path may split on all these columns, which are given by position."""
    distinct = sorted(set(columns))
    if interactions is None:
        return True
    if interactions.groups is None:
        return len(distinct) <= interactions.max_columns
    return bool(np.bitwise_and.reduce(interactions.groups[distinct]).any())


def from_groups(groups: Sequence[Collection[int]], n_features: int) -> Interactions | None:
    """The columns in no group make one more. None if that leaves nothing forbidden."""
    rest = frozenset(range(n_features)).difference(*groups)
    distinct = [sorted(group) for group in dict.fromkeys([*map(frozenset, groups), rest]) if group]
    bits = _as_bits(distinct, n_features)
    # A group inside another allows nothing more, but would rule out surrogates.
    widest = [g for g in distinct if np.bitwise_count(np.bitwise_and.reduce(bits[g])).sum() == 1]
    return Interactions(_as_bits(widest, n_features)) if len(widest) > 1 else None


def _as_bits(groups: list[list[int]], n_features: int) -> NDArray[np.uint64]:
    bits = np.zeros((n_features, -(-len(groups) // _BITS)), np.uint64)
    for number, group in enumerate(groups):
        bits[group, number // _BITS] |= np.uint64(1 << number % _BITS)
    return bits
