"""Decides whether weights are counts, and whether identical rows are copies of one observation.

A *pattern* is a row of X, and a *cell* is a pattern with its target. Rows can repeat because few
patterns are possible, and then they are real observations. A repeat is suspect if its pattern is
too improbable to have come up again by chance, and such patterns hardly ever differ in the target.
docs/repeats.md gives the rules in full.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core._codes import code_hashes, count_codes, extremes, hash_rows
from .._table.encoded import Encoded, count_columns, count_rows, stored_values, take_rows
from .observations import Observations

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
Hashes = NDArray[np.uint64]

#: The rows that the decision looks at in a large table.
_N_JUDGED = 4096
_N_FIRST_COLUMNS = 2
#: A pattern is improbable if it occurs this many times more often than its values would suggest.
_IMPROBABLE = 10
#: Repeats are real if they differ in the target this often, as a share of how often chance would.
_FREE_MIXING, _MIN_MIXING, _MIN_MIXING_OF_KEYS = 0.5, 1 / 3, 0.02
#: Fewer copies than this share of the rows change no result.
_MIN_COPIED = 0.01
#: Where cells occur this often, new rows will repeat them too.
_OFTEN = 10
#: With fewer distinct values or cells, their spacing or a common factor tells nothing.
_MIN_DISTINCT = 20
#: A table of counts that has lost some columns repeats each cell at most so many times.
_MAX_COLLAPSED = 48
#: The core counts in 32 bits.
_MAX_OBSERVATIONS = 2**31 - 1
#: The target and the groups are hashed as if they were columns from these on.
_TARGET, _GROUP = 2**40, 2**41


class Rows(NamedTuple):
    """Rows of the training table, with the hashes that tell which are equal."""

    table: Encoded
    patterns: Hashes
    targets: Hashes

    def take(self, rows: NDArray[np.intp]) -> "Rows":
        return Rows(take_rows(self.table, rows), self.patterns[rows], self.targets[rows])


class Cells:
    """The distinct patterns, targets and cells of some rows, numbered as they first appear."""

    def __init__(self, rows: Rows) -> None:
        self.of_row, self.firsts = code_hashes(rows.patterns + rows.targets)
        self.sizes = count_codes(self.of_row, len(self.firsts))
        self.patterns, first_cells = code_hashes(rows.patterns[self.firsts])
        self.targets, _ = code_hashes(rows.targets[self.firsts])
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


def count_observations(
    repeats: str,
    table: Encoded,
    unpooled: Callable[[], Encoded],
    y: NDArray[Any],
    weights: Floats | None,
    groups: Codes | None,
    task: str,
) -> Observations:
    """`repeats` is the parameter, and `task` is "classes", "values" or "rates"."""
    found = None
    if repeats == "counts":
        found = None if weights is None else _given_counts(weights)
    elif repeats == "copies":
        rows = _hashed(unpooled(), y, groups)
        found = Observations.of_copies(*code_hashes(rows.patterns + rows.targets))
    elif repeats == "auto":
        may_repeat = not _starts_distinctly(table)
        may_count = weights is not None and (may_repeat or _are_whole(weights))
        if weights is not None and may_count and (task != "rates" or _are_whole(y)):
            found = _find_counts(_hashed(unpooled(), y, groups), weights, task)
        if found is None and may_repeat:
            found = _find_copies(_hashed(table, y, groups))
    if found is None or found.total == len(y):
        return Observations.of_rows(len(y))
    return found


def _starts_distinctly(table: Encoded) -> bool:
    """Whether the first columns alone tell the rows apart. It spares most large tables the rest."""
    hashes = hash_rows(table, max_columns=_N_FIRST_COLUMNS)
    if (sample := _sample(hashes)) is not None:
        hashes = hashes[sample]
        if len(hashes) < _N_JUDGED // 2:
            return False
    return len(code_hashes(hashes)[1]) > len(hashes) * (1 - _MIN_COPIED)


def _given_counts(weights: Floats) -> Observations:
    if not _are_whole(weights):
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


def _hashed(table: Encoded, y: NDArray[Any], groups: Codes | None) -> Rows:
    patterns = hash_rows(table)
    if groups is not None:
        patterns += _hash(groups, _GROUP)
    return Rows(table, patterns, _hash(y, _TARGET))


def _hash(values: NDArray[Any], first_column: int) -> Hashes:
    return hash_rows(values.astype(np.float64, copy=False).reshape(len(values), -1), first_column)


def _sample(patterns: Hashes) -> Codes | None:
    """All the rows of some patterns, which repeat as the table does. None if it is small."""
    if len(patterns) <= 2 * _N_JUDGED:
        return None
    return np.flatnonzero(patterns < np.uint64(2**64 * _N_JUDGED // len(patterns)))


def _are_whole(values: Floats) -> bool:
    return bool((values == np.rint(values)).all())


def _find_counts(rows: Rows, weights: Floats, task: str) -> Observations | None:
    """The observations behind a table of counts, if the weights make it one."""
    is_whole = _are_whole(weights)
    if (taken := _sample(rows.patterns)) is None:
        taken = np.arange(len(weights))
    elif not len(taken):
        return None
    sample = rows.take(taken)
    cells, each = Cells(sample), weights[taken]
    if not _lists_cells(cells, each):
        return None
    # With one target for each pattern, weights that are not whole are more likely a survey's,
    # and those of rates are exposures.
    is_crossed = 2 * np.count_nonzero(cells.is_mixed[cells.patterns]) >= len(cells.firsts)
    if not (is_crossed or (is_whole and task != "rates")):
        return None
    if task != "classes" and 2 * (cells.targets.max() + 1) > len(cells.firsts):
        return None  # these are means
    found = _of_cells(weights, is_whole=is_whole)
    assert found.counts is not None
    counts = found.counts[taken].astype(np.float64)
    sizes = np.bincount(cells.of_row, counts)
    pattern_sizes = np.bincount(cells.patterns, sizes)
    chances = _chances(sample.table, counts).logs
    expected = np.log(found.total) + chances[cells.firsts[cells.first_cells]]
    is_suspect = (pattern_sizes > 1) & (expected < np.log(pattern_sizes / _IMPROBABLE))
    is_minor = pattern_sizes[is_suspect].sum() < 0.25 * pattern_sizes[pattern_sizes > 1].sum()
    if found.total == found.n_rows or not (
        is_minor or cells.are_real(sizes, is_suspect, _MIN_MIXING)
    ):
        return None
    return found


def _lists_cells(cells: Cells, weights: Floats) -> bool:
    """Whether each cell comes once, or as often as the levels of some columns that were dropped.

    A survey repeats its cells unevenly.
    """
    most = int(cells.sizes.max())
    if most == 1:
        return True
    is_full = 2 * np.count_nonzero(cells.sizes == most) >= len(cells.sizes)
    weights_vary = (weights != weights[cells.firsts][cells.of_row]).any()
    return bool(is_full and most <= _MAX_COLLAPSED and weights_vary)


def _find_copies(rows: Rows) -> Observations | None:
    """The observations behind the rows, if some rows are copies."""
    n_rows, sample = len(rows.patterns), _sample(rows.patterns)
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


def _originals(rows: Rows, n_in_table: int) -> tuple[Cells, Codes] | None:
    """The cells and how many observations each is; None if that is as many as it has rows."""
    n_rows = len(rows.patterns)
    most_cells = n_rows * (1 - _MIN_COPIED) - 1
    cells = Cells(rows)
    if len(cells.sizes) > most_cells:
        return None
    factor = int(np.gcd.reduce(cells.sizes))
    sizes = cells.sizes // factor if _is_multiplied(cells, factor) else cells.sizes
    is_often = n_rows >= _OFTEN * len(sizes)
    is_copied = _has_own_target(cells)
    # Measuring the chances takes longest, so it is left out where the answer is plain.
    mixes_freely = cells.are_real(sizes, np.bincount(cells.patterns, sizes) > 1, _FREE_MIXING)
    if (not is_often or factor > 1) and not mixes_freely:
        pattern_sizes, chances = np.bincount(cells.patterns, sizes), _chances(rows.table, None)
        expected = np.log(n_in_table * sizes.sum() / n_rows) + chances.logs[cells.firsts]
        is_improbable = expected[cells.first_cells] < np.log(pattern_sizes / _IMPROBABLE)
        is_suspect = is_improbable & (pattern_sizes > 1)
        # A flight's number all but decides its carrier, so their pairs only seem improbable. It
        # all but decides the destination too, and most rows are of a flight that comes again.
        has_key = 2.5 * chances.most_distinct >= len(pattern_sizes)
        recurs = np.count_nonzero(sizes == 1) < 0.15 * sizes.sum()
        least = _MIN_MIXING_OF_KEYS if has_key and recurs else _MIN_MIXING
        may_be_copied = chances.has_measurements or not is_often
        if may_be_copied and not cells.are_real(sizes, is_suspect, least):
            is_copied |= is_suspect[cells.patterns]
    n_originals = np.where(is_copied, 1, sizes)
    return (cells, n_originals) if n_originals.sum() <= most_cells else None


def _is_multiplied(cells: Cells, factor: int) -> bool:
    """Whether the whole table was given `factor` times, which divides every cell's rows.

    A designed experiment also repeats each pattern equally, but then has one target for each.
    """
    if not 1 < factor < _OFTEN or len(cells.sizes) < _MIN_DISTINCT:
        return False
    return bool(cells.sizes.max() > factor or cells.is_mixed.any())


def _has_own_target(cells: Cells) -> NDArray[np.bool_]:
    """The cells whose target is a measurement that neither their pattern nor chance repeats."""
    n_cells = count_codes(cells.targets, int(cells.targets.max()) + 1)
    is_alone = n_cells[cells.targets] == 1
    is_measured = np.count_nonzero(is_alone) >= max(0.8 * len(is_alone), _MIN_DISTINCT)
    return np.asarray(is_alone & cells.is_mixed[cells.patterns] & is_measured)


def _chances(table: Encoded, weights: Floats | None) -> Chances:
    n_rows = count_rows(table)
    chances, common, has_measurements, most_distinct = np.zeros(n_rows), 0.0, False, 0
    total = float(n_rows if weights is None else weights.sum())
    for feature in range(count_columns(table)):
        rows, values = stored_values(table, feature)
        # A last zero stands for those that a sparse column leaves out.
        values = np.append(values, 0.0)
        codes, firsts = code_hashes(hash_rows(values[:, None]))
        each = np.ones(len(values) - 1) if weights is None else weights[rows]
        shares = (
            np.bincount(codes, np.append(each, total - each.sum() if len(each) < n_rows else 0))
            / total
        )
        distinct = values[firsts[shares > 0]]
        most_distinct = max(most_distinct, len(distinct))
        if len(distinct) >= _MIN_DISTINCT:
            occupied = _occupied_share(distinct)
            has_measurements |= occupied < 0.5
            shares[shares * len(firsts) < _IMPROBABLE] *= occupied
        logs = np.log(np.where(shares > 0, shares, 1))
        common += logs[codes[-1]]
        chances[rows] += logs[codes[:-1]] - logs[codes[-1]]
    return Chances(chances + common, has_measurements, most_distinct)


def _occupied_share(distinct: Floats) -> float:
    """The share of a column's possible values that occur, if its smallest gap is their spacing.

    Most values of a measurement never occur, so each one that does was less likely than it seems.
    """
    values = np.sort(distinct[np.isfinite(distinct)]) / 2  # halves cannot overflow
    gaps = np.diff(values)
    return max(float(extremes(gaps)[0] / (values[-1] - values[0]) * len(gaps)), 1e-9)
