"""Tells a table of counts from one with survey weights or exposures."""

import numpy as np

from ..._core._codes import extremes
from ..._parameters.criteria import Summary
from ..._support.arrays import Floats
from ..._table.encoded import count_columns
from ..observations import Observations
from .cells import (
    IMPROBABLE,
    MIN_DISTINCT,
    MIN_MIXING,
    Cells,
    HashedRows,
    are_whole,
    chances_of,
    sample_patterns,
)

#: A table of counts that has lost some columns repeats each cell at most so many times.
_MAX_COLLAPSED = 48
#: The core counts in 32 bits.
_MAX_OBSERVATIONS = 2**31 - 1


def given_counts(weights: Floats) -> Observations:
    if not are_whole(weights):
        raise ValueError(
            "repeats='counts' needs whole numbers in sample_weight, but it holds "
            f"{weights[weights != np.rint(weights)][0]}. Round them, or use repeats='auto'."
        )
    return _of_cells(weights, is_whole=True)


def _of_cells(weights: Floats, *, is_whole: bool) -> Observations:
    """Where weights are not whole, the lightest cell is one observation."""
    low, high = extremes(weights)
    counts = weights if is_whole else np.rint(weights / max(low, high * 1e-9))
    if (total := float(counts.sum())) > _MAX_OBSERVATIONS:
        is_whole, counts = False, np.ceil(counts * (2**29 / total))
    return Observations.of_cells("counts" if is_whole else "shares", np.maximum(counts, 1))


def find_counts(
    rows: HashedRows, weights: Floats, task: Summary, is_categorical: bool
) -> Observations | None:
    """The observations behind a table of counts, if the weights make it one."""
    is_whole = are_whole(weights)
    if (taken := sample_patterns(rows.patterns)) is None:
        taken = np.arange(len(weights))
    elif not len(taken):
        return None
    sample = rows.take(taken)
    cells, each = Cells(sample), weights[taken]
    n_cells, n_patterns = len(cells.firsts), len(cells.first_cells)
    # With one target for each pattern, weights that are not whole are more likely a survey's,
    # and those of rates are exposures.
    mixed_share = np.count_nonzero(cells.is_mixed[cells.patterns]) / n_cells
    if mixed_share < 0.5 and not (is_whole and task != Summary.RATES):
        return None
    if task != Summary.SHARES and 2 * (cells.targets.max() + 1) > n_cells:
        return None  # these are means
    found = _of_cells(weights, is_whole=is_whole)
    assert found.counts is not None
    if found.total == found.n_rows or cells.sizes.max() > _MAX_COLLAPSED:
        return None
    counts = found.counts[taken].astype(np.float64)
    chances = chances_of(sample.table, counts)
    # The patterns that occur, as a share of all that could.
    filled = np.exp(np.log(n_patterns * len(weights) / len(taken)) - chances.log_possible)
    if not _lists_cells(cells, each, is_crossed=bool(is_whole and min(mixed_share, filled) > 0.8)):
        return None
    # A few categories that name each other, such as a code and its label, only seem improbable.
    is_nested = is_categorical and count_columns(sample.table) <= 3 and n_patterns <= 200
    if is_nested and chances.most_distinct >= 0.8 * n_patterns:
        return found
    # Were these counts, there would be small ones between the large ones and the absent cells.
    if each.min() >= 100 and n_cells >= MIN_DISTINCT and max(mixed_share, filled) < 0.8:
        return None
    sizes = np.bincount(cells.of_row, counts)
    pattern_sizes = np.bincount(cells.patterns, sizes)
    expected = np.log(found.total) + chances.logs[cells.firsts[cells.first_cells]]
    is_suspect = (pattern_sizes > 1) & (expected < np.log(pattern_sizes / IMPROBABLE))
    is_minor = pattern_sizes[is_suspect].sum() < 0.25 * pattern_sizes[pattern_sizes > 1].sum()
    return found if is_minor or cells.are_real(sizes, is_suspect, MIN_MIXING) else None


def _lists_cells(cells: Cells, weights: Floats, *, is_crossed: bool) -> bool:
    """Whether each cell comes once, or as often as the levels of some columns that were dropped.

    A survey repeats its cells unevenly, and its weights are alike in size.
    """
    sizes = cells.sizes
    if sizes.max() == 1:
        return True
    if is_crossed:
        has_small_counts = weights.min() <= 3 and np.median(weights) < 0.6 * weights.mean()
        if has_small_counts or sizes.var() < 0.25 * sizes.mean():
            return True
    weights_vary = (weights != weights[cells.firsts][cells.of_row]).any()
    return bool(weights_vary and 2 * np.count_nonzero(sizes == sizes.max()) >= len(sizes))
