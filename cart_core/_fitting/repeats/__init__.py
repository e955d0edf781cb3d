"""Decides whether weights are counts, and whether identical rows are copies of one observation.

A *pattern* is a row of X, and a *cell* is a pattern with its target. Rows can repeat because few
patterns are possible, and then they are real observations. A repeat is suspect if its pattern is
too improbable to have come up again by chance, and such patterns hardly ever differ in the target.
docs/repeats.md gives the rules in full.
"""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from ..._parameters.criteria import Summary
from ..._support.arrays import Floats
from ..._table.encoded import Encoded
from ..observations import Observations
from .cells import (
    Codes,
    are_few,
    are_whole,
    code_cells,
    hashed,
    sample_patterns,
    starts_distinctly,
)
from .copies import find_copies
from .counts import find_counts, given_counts


def count_observations(
    repeats: str,
    table: Encoded,
    unpooled: Callable[[], Encoded],
    y: NDArray[Any],
    weights: Floats | None,
    groups: Codes | None,
    task: Summary,
    is_categorical: bool,
) -> Observations:
    """`repeats` is the parameter, and `task` is what a node predicts.

    `is_categorical` says that every column is.
    """
    found = patterns = None
    if repeats == "counts":
        found = None if weights is None else given_counts(weights)
    elif repeats == "copies":
        rows = hashed(unpooled(), y, groups)
        found = Observations.of_copies(*code_cells(rows.patterns, y))
    elif repeats == "auto":
        may_repeat = not starts_distinctly(table)
        may_count = weights is not None and (may_repeat or are_whole(weights))
        if weights is not None and may_count and (task != Summary.RATES or are_whole(y)):
            found = find_counts(hashed(unpooled(), y, groups), weights, task, is_categorical)
        if found is None and may_repeat:
            rows = hashed(table, y, groups)
            sample = sample_patterns(rows.patterns)
            found = find_copies(rows, sample)
            if sample is not None and are_few(rows.patterns[sample]):
                patterns = rows.patterns
    if found is None or found.total == len(y):
        return Observations.of_rows(len(y), patterns)
    return found
