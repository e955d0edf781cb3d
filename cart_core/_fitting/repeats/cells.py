"""Which rows are equal, and how likely they were to be."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core._codes import code_hashes, count_codes, extremes, hash_rows
from ..._support.arrays import Floats
from ..._table.encoded import Encoded, Sparse, count_columns, count_rows, stored_values, take_rows

Codes = NDArray[np.intp]
Hashes = NDArray[np.uint64]

#: A pattern is improbable if it occurs this many times more often than its values would suggest.
IMPROBABLE = 10
#: Repeats are real if they differ in the target this often, as a share of how often chance would.
MIN_MIXING = 1 / 3
#: Fewer copies than this share of the rows change no result.
MIN_COPIED = 0.01
#: With fewer distinct values or cells, their spacing or a common factor tells nothing.
MIN_DISTINCT = 20
#: Growth merges equal rows if that leaves so many times fewer.
MIN_MERGED = 2
#: The rows that the decision looks at in a large table.
_N_JUDGED = 4096
_N_FIRST_COLUMNS = 2
#: The target and the groups are hashed as if they were columns from these on.
_TARGET, _GROUP = 2**40, 2**41


class HashedRows(NamedTuple):
    """Rows of the training table, with the hashes that tell which are equal."""

    table: Encoded
    patterns: Hashes
    y: NDArray[Any]

    def take(self, rows: NDArray[np.intp]) -> "HashedRows":
        return HashedRows(take_rows(self.table, rows), self.patterns[rows], self.y[rows])


class Cells:
    """The distinct patterns, targets and cells of some rows, numbered as they first appear."""

    def __init__(self, rows: HashedRows) -> None:
        self.of_row, self.firsts = code_cells(rows.patterns, rows.y)
        self.sizes = count_codes(self.of_row, len(self.firsts))
        self.patterns, first_cells = code_hashes(rows.patterns[self.firsts])
        self.targets, _ = code_hashes(_hash(rows.y[self.firsts], _TARGET))
        self.first_cells = first_cells
        #: For each pattern, whether it has several targets.
        self.is_mixed = count_codes(self.patterns, len(first_cells)) > 1

    def are_real(self, sizes: NDArray[Any], is_suspect: NDArray[np.bool_], least: float) -> bool:
        """Whether the suspect patterns have several targets at `least` times the rate of chance."""
        shares = np.bincount(self.targets, sizes) / sizes.sum()
        n_others = np.bincount(self.patterns, sizes)[is_suspect] - 1
        chances = 1 - shares[self.targets[self.first_cells[is_suspect]]] ** n_others
        return bool(np.count_nonzero(self.is_mixed[is_suspect]) >= least * chances.sum())


class Chances(NamedTuple):
    #: The log of each row's probability, were the columns independent.
    logs: Floats
    has_measurements: bool
    #: The most distinct values in any column.
    most_distinct: int
    #: The log of the number of patterns that the columns' values could make.
    log_possible: float


def starts_distinctly(table: Encoded) -> bool:
    """Whether the first columns alone tell the rows apart. It spares most large tables the rest."""
    if count_rows(table) > 8 * _N_JUDGED and not isinstance(table, Sparse):
        first = hash_rows(take_rows(table, np.arange(_N_JUDGED // 8)), max_columns=_N_FIRST_COLUMNS)
        if 2 * len(code_hashes(first)[1]) < len(first):
            return False
    hashes = hash_rows(table, max_columns=_N_FIRST_COLUMNS)
    if (sample := sample_patterns(hashes)) is not None:
        hashes = hashes[sample]
        if len(hashes) < _N_JUDGED // 2:
            return False
    return len(code_hashes(hashes)[1]) > len(hashes) * (1 - MIN_COPIED)


def hashed(table: Encoded, y: NDArray[Any], groups: Codes | None) -> HashedRows:
    patterns = hash_rows(table)
    if groups is not None:
        patterns += _hash(groups, _GROUP)
    return HashedRows(table, patterns, y)


def code_cells(patterns: Hashes, y: NDArray[Any]) -> tuple[Codes, Codes]:
    """Each row's cell, and each cell's first row."""
    if y.dtype.kind == "i" and y.size == len(y):  # one class is as good as its hash
        return code_hashes(np.add(patterns, y.ravel(), dtype=np.uint64, casting="unsafe"))
    return code_hashes(patterns + _hash(y, _TARGET))


def _hash(values: NDArray[Any], first_column: int) -> Hashes:
    columns = values if values.ndim == 2 else values[:, None]
    return hash_rows(columns.astype(np.float64, copy=False), first_column)


def sample_patterns(patterns: Hashes) -> Codes | None:
    """All the rows of some patterns, which repeat as the table does. None if it is small.

    Where the table has very few patterns, the sample may be empty.
    """
    if len(patterns) <= 2 * _N_JUDGED:
        return None
    return np.flatnonzero(patterns < np.uint64(2**64 * _N_JUDGED // len(patterns)))


def are_few(sampled: Hashes) -> bool:
    """Whether a large table seems worth merging, by the patterns of `sample_patterns`."""
    sizes = np.bincount(code_hashes(sampled)[0])
    # Each pattern may need two rows.
    return bool(MIN_MERGED * np.minimum(sizes, 2).sum() <= _N_JUDGED)


def are_whole(values: Floats) -> bool:
    return bool((values == np.rint(values)).all())


def chances_of(table: Encoded, weights: Floats | None) -> Chances:
    n_rows = count_rows(table)
    chances, common, has_measurements, most_distinct = np.zeros(n_rows), 0.0, False, 0
    log_possible = 0.0
    total = float(n_rows if weights is None else weights.sum())
    for feature in range(count_columns(table)):
        rows, values = stored_values(table, feature)
        # A last zero stands for those that a sparse column leaves out.
        values = np.concatenate((values, [0.0]), dtype=np.float64)
        codes, firsts = code_hashes(hash_rows(values[:, None]))
        each = np.ones(len(values) - 1) if weights is None else weights[rows]
        left_out = total - each.sum() if len(each) < n_rows else 0.0
        shares = np.bincount(codes, np.concatenate((each, [left_out]))) / total
        distinct = values[firsts[shares > 0]]
        most_distinct = max(most_distinct, len(distinct))
        log_possible += np.log(len(distinct))
        if len(distinct) >= MIN_DISTINCT:
            occupied = _occupied_share(distinct)
            has_measurements |= occupied < 0.5
            shares[shares * len(firsts) < IMPROBABLE] *= occupied
        logs = np.log(np.where(shares > 0, shares, 1))
        common += logs[codes[-1]]
        chances[rows] += logs[codes[:-1]] - logs[codes[-1]]
    return Chances(chances + common, has_measurements, most_distinct, log_possible)


def _occupied_share(distinct: Floats) -> float:
    """The share of a column's possible values that occur, if its smallest gap is their spacing.

    Most values of a measurement never occur, so each one that does was less likely than it seems.
    """
    values = np.sort(distinct[np.isfinite(distinct)]) / 2  # halves cannot overflow
    gaps = np.diff(values)
    return max(float(extremes(gaps)[0] / (values[-1] - values[0]) * len(gaps)), 1e-9)
