"""Tells copies of one observation from real repeats."""

import numpy as np
from numpy.typing import NDArray

from ..._core._codes import code_hashes, count_codes
from ..observations import Observations
from .cells import (
    IMPROBABLE,
    MIN_COPIED,
    MIN_DISTINCT,
    MIN_MIXING,
    Cells,
    Codes,
    HashedRows,
    chances_of,
)

#: As `MIN_MIXING`: where nothing more need be asked, and where one column all but decides the rest.
_FREE_MIXING, _MIN_MIXING_OF_KEYS = 0.5, 0.02
#: Where cells occur this often, new rows will repeat them too.
_OFTEN = 10
#: Up to so many classes, each may have been repeated on its own.
_MAX_CLASSES = 10


def find_copies(rows: HashedRows, sample: Codes | None) -> Observations | None:
    """The observations behind the rows, if some are copies. `sample_patterns` gives `sample`."""
    n_rows = len(rows.patterns)
    if sample is not None and _originals(rows.take(sample), n_rows) is None:
        return None
    if (found := _originals(rows, n_rows)) is None:
        return None
    cells, n_originals = found
    # The rows of a cell are all alike, so they may be dealt to its observations in any order.
    order = cells.of_row.argsort(kind="stable")
    turn = np.empty(n_rows, np.intp)
    turn[order] = np.arange(n_rows) - np.repeat(cells.sizes.cumsum() - cells.sizes, cells.sizes)
    keys = cells.of_row * n_rows + turn % n_originals[cells.of_row]
    return Observations.of_copies(*code_hashes(keys.astype(np.uint64)))


def _originals(rows: HashedRows, n_in_table: int) -> tuple[Cells, Codes] | None:
    """The cells and how many observations each is; None if that is as many as it has rows."""
    n_rows = len(rows.patterns)
    most_cells = n_rows * (1 - MIN_COPIED) - 1
    cells = Cells(rows)
    if len(cells.sizes) > most_cells:
        return None
    sizes = _without_factors(cells)
    is_often = sizes.sum() >= _OFTEN * len(sizes)
    is_copied = _has_own_target(cells)
    # Measuring the chances takes longest, so it is left out where the answer is plain.
    mixes_freely = cells.are_real(sizes, np.bincount(cells.patterns, sizes) > 1, _FREE_MIXING)
    if not mixes_freely:
        pattern_sizes, chances = np.bincount(cells.patterns, sizes), chances_of(rows.table, None)
        expected = np.log(n_in_table * sizes.sum() / n_rows) + chances.logs[cells.firsts]
        is_improbable = expected[cells.first_cells] < np.log(pattern_sizes / IMPROBABLE)
        is_suspect = is_improbable & (pattern_sizes > 1)
        # A flight's number all but decides its carrier, so their pairs only seem improbable. It
        # all but decides the destination too, and most rows are of a flight that comes again.
        has_key = 2.5 * chances.most_distinct >= len(pattern_sizes)
        recurs = np.count_nonzero(sizes == 1) < 0.15 * sizes.sum()
        least = _MIN_MIXING_OF_KEYS if has_key and recurs else MIN_MIXING
        may_be_copied = chances.has_measurements or not is_often
        if may_be_copied and not cells.are_real(sizes, is_suspect, least):
            is_copied |= is_suspect[cells.patterns]
    n_originals = np.where(is_copied, 1, sizes)
    return (cells, n_originals) if n_originals.sum() <= most_cells else None


def _without_factors(cells: Cells) -> Codes:
    """The cells' sizes, were the table or some class not given several times over."""
    sizes = _without_factor(cells.sizes, bool(cells.is_mixed.any()))
    n_targets = int(cells.targets.max()) + 1
    if sizes is cells.sizes and 1 < n_targets <= _MAX_CLASSES and cells.is_mixed.any():
        sizes = sizes.copy()
        for target in range(n_targets):
            sizes[cells.targets == target] = _without_factor(sizes[cells.targets == target], True)
    return sizes


def _without_factor(sizes: Codes, has_mixed: bool) -> Codes:
    if len(sizes) < MIN_DISTINCT:
        return sizes
    histogram = np.bincount(sizes)
    factor = int(histogram.argmax())
    if np.count_nonzero(sizes % factor) > 0.1 * len(sizes):
        factor = int(np.gcd.reduce(sizes))
    # A designed experiment repeats its patterns too, but has one target for each.
    is_designed = not has_mixed and (factor >= 5 or sizes.max() == factor)
    # So does a table of rounded counts, but few of its cells are as small as can be.
    is_rounded = factor >= _OFTEN and histogram[factor] < 0.2 * len(sizes)
    if factor == 1 or is_designed or is_rounded:
        return sizes
    return np.maximum(sizes // factor, 1)


def _has_own_target(cells: Cells) -> NDArray[np.bool_]:
    """The cells whose target is a measurement that neither their pattern nor chance repeats."""
    n_cells = count_codes(cells.targets, int(cells.targets.max()) + 1)
    is_alone = n_cells[cells.targets] == 1
    is_measured = np.count_nonzero(is_alone) >= max(0.8 * len(is_alone), MIN_DISTINCT)
    return np.asarray(is_alone & cells.is_mixed[cells.patterns] & is_measured)
