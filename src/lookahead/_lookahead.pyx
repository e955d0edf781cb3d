# Chooses one node's split by rollout: each candidate is completed greedily, and the cheapest wins.
# The sums, gains and subset search are the grower's own.

import numpy as np

from interactions cimport Used, read_interactions
from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t
from libc.string cimport memset
cimport numpy as cnp
from nodes cimport LEFT, NO_SIDE, RIGHT, SUBSET, TIE
from table cimport data_of

cnp.import_array()

include "buffer.pxi"
include "interrupt.pxi"
include "../grow/columns/sort.pxi"
include "../grow/search/sums.pxi"
include "../grow/search/offer.pxi"
include "../grow/search/level_sums.pxi"
include "../grow/search/all_subsets.pxi"
include "../grow/search/level_gains.pxi"
include "../grow/search/directions.pxi"
include "../grow/search/subsets.pxi"
include "ranked.pxi"
include "part_split.pxi"
include "completion.pxi"
include "candidates.pxi"


cdef void* take(list memory, size_t n_bytes) except NULL:
    """Room that lasts as long as the list."""
    array = np.empty(n_bytes // 8 + 1, np.float64)
    memory.append(array)
    return data_of(array)


cdef int read_terms(Ranked* node, terms) except -1:
    node.targets.measure, node.targets.scale = terms.measure, terms.scale
    node.targets.centre, node.targets.n_outputs = terms.centre, terms.n_outputs
    node.targets.is_swapped = terms.is_swapped
    node.has_classes, node.counts_errors = terms.has_classes, terms.counts_errors
    node.costs = <double*>data_of(terms.costs)
    node.output_starts = <int32_t*>data_of(terms.output_starts)
    node.kinds = <uint8_t*>data_of(terms.kinds)
    node.monotonic = <int8_t*>data_of(terms.monotonic)
    node.splits_on_missing = <uint8_t*>data_of(terms.splits_on_missing)
    node.fits_missing, node.min_mass = terms.fits_missing, terms.min_mass
    node.min_leaf, node.min_split = terms.min_leaf, terms.min_split
    read_interactions(&node.interactions, terms.interactions)
    return 0


cdef int prepare_trial(const Ranked* node, Trial* trial, list memory) except -1:
    cdef Py_ssize_t i, n_parts = 2 * trial.max_leaves, stride = node.stride, n = node.n_rows
    cdef Py_ssize_t n_doubles = 2 * stride + trial.max_leaves, size = histogram_size(node)
    cdef double* sums = <double*>take(memory, 8 * (n_parts * n_doubles + 4 * stride))
    cdef uint8_t* sides = <uint8_t*>take(memory, n_parts * (n + 1))
    cdef Scan* scan = &trial.scan
    cdef Part* part
    trial.parts = <Part*>take(memory, n_parts * sizeof(Part))
    memset(trial.parts, 0, n_parts * sizeof(Part))
    for i in range(n_parts):
        part = trial.parts + i
        part.total, part.left_sums, part.costs = sums, sums + stride, sums + 2 * stride
        part.sides = sides + i * (n + 1)
        sums += n_doubles
    scan.present, scan.left = sums, sums + stride
    scan.right, scan.weights = sums + 2 * stride, sums + 3 * stride
    scan.search.targets, scan.search.best = &node.targets, &scan.best
    scan.search.tolerance, scan.search.min_mass = node.tolerance, node.min_mass
    scan.search.interrupt = node.interrupt
    trial.parts.histogram = <double*>take(memory, 8 * size * (trial.max_leaves + 2))
    trial.left_histogram = trial.parts.histogram + size
    trial.histograms = trial.left_histogram + size
    trial.ids = <int32_t*>take(memory, 8 * (n + 1))
    trial.spare_ids = trial.ids + n + 1
    trial.row_sides = <uint8_t*>take(memory, n)
    trial.parts.total, trial.parts.n_rows = node.targets.total, n
    return 0


def rank_columns(const double[:, ::1] columns):
    """Each row's rank in each column, for `choose_split` to use on any of these rows."""
    cdef Py_ssize_t column, n = columns.shape[1]
    cdef Buffer[2] memory = [Buffer(NULL, 0, 0), Buffer(NULL, 0, 0)]
    ranks = np.empty((columns.shape[0], n), np.int32)
    cdef int32_t* first = <int32_t*>data_of(ranks)
    try:
        with nogil:
            for column in range(columns.shape[0]):
                rank_values(&columns[column, 0], n, first + column * n, memory, memory + 1)
    finally:
        release(memory, sizeof(memory))
    return ranks


cdef int read_ranks(
    Ranked* node, const int32_t[:, ::1] ranks, const Py_ssize_t[::1] ids, bint needs_bins,
    list memory,
) except -1:
    cdef Py_ssize_t column, n = node.n_rows, n_columns = node.n_columns, n_all = ranks.shape[1]
    cdef int32_t* spare = <int32_t*>take(memory, 4 * (n_all + 1))
    node.n_ranks = <int32_t*>take(memory, 4 * (3 * n_columns + 1))
    node.common_bins, node.first_bins = node.n_ranks + n_columns, node.n_ranks + 2 * n_columns
    node.ranks = <int32_t*>take(memory, 4 * n * n_columns)
    if needs_bins:
        node.bins = <int32_t*>take(memory, 4 * n * n_columns)
        node.first_places = <int32_t*>take(memory, 4 * (n + 1))
        node.places = <uint32_t*>take(memory, 4 * (n * n_columns + 1))
    node.first_bins[0] = 0
    with nogil:
        for column in range(n_columns):
            take_ranks(node, column, &ranks[column, 0], n_all, &ids[0], spare)
            if needs_bins:
                bin_rows(node, column, spare)
        if needs_bins:
            list_places(node)
    return 0


def choose_split(
    ranks, ids, const double[:, ::1] rows, double constant, terms, budget, monitor
):
    """The best split of the rows at `ids` in `ranks`, or None if a leaf costs no more.

    `rows` has what each row adds to a sum, and `constant` is the part of their impurity that no
    split changes. The result is the column, whether the test is "is missing", the side of each
    row, and the leaves that the completion had on each side.
    """
    cdef Ranked node
    cdef Trial trial
    cdef Interrupt interrupt = start_interrupt(monitor)
    cdef Py_ssize_t i, column, n = rows.shape[0], n_columns = len(ranks)
    cdef list memory = []
    cdef Best* bests = <Best*>take(memory, n_columns * sizeof(Best))
    cdef double* bins = <double*>take(memory, 8 * (n + 1) * rows.shape[1])
    cdef double impurity
    cdef uint8_t* sides
    cdef Used* used
    memset(&node, 0, sizeof(Ranked))
    memset(&trial, 0, sizeof(Trial))
    read_terms(&node, terms)
    node.n_rows, node.n_columns, node.stride, node.rows = n, n_columns, rows.shape[1], &rows[0, 0]
    node.targets.width, node.interrupt = node.stride - 2, &interrupt
    node.targets.total = <double*>take(memory, 8 * node.stride)
    sum_bins(&node, node.rows, n, node.targets.total)
    impurity = constant + impurity_of(&node, node.targets.total)
    node.tolerance = TIE * max(abs(constant), impurity)
    if not impurity > node.tolerance:
        return None
    node.price = terms.price + 4 * node.tolerance
    node.level_charge = terms.level_penalty * impurity / max(size_of(&node, node.targets.total), 1)
    node.risk_per_impurity = 1
    if node.counts_errors:
        node.risk_per_impurity = errors_of(&node, node.targets.total) / impurity
    trial.max_leaves = budget.n_leaves
    read_ranks(&node, ranks, ids, trial.max_leaves > 2, memory)
    prepare_trial(&node, &trial, memory)
    trial.parts.n_steps, trial.parts.low, trial.parts.high = budget.n_steps, budget.low, budget.high
    for column in budget.used:
        used = <Used*>take(memory, sizeof(Used))
        used[0] = Used(column, trial.parts.used)
        trial.parts.used = used
    if not may_split(&node, trial.parts):
        return None
    sides = <uint8_t*>take(memory, node.first_bins[n_columns])
    memset(bests, 0, n_columns * sizeof(Best))
    for column in range(n_columns):
        bests[column].cost, bests[column].sides = INFINITY, sides + node.first_bins[column]
    try:
        with nogil:
            if trial.max_leaves == 2:
                split_last(&node, &trial, bins, bests)
            else:
                roll_out(&node, &trial, bins, bests)
    finally:
        release(&trial.scan.levels, sizeof(Buffer))
        release(&trial.scan.sort_scratch, sizeof(Buffer))
    column = cheapest_column(&node, bests, False)
    if column < 0 or bests[column].cost >= risk_of(&node, node.targets.total):
        return None
    row_sides = np.empty(n, np.uint8)
    sides = <uint8_t*>data_of(row_sides)
    for i in range(n):
        sides[i] = side_of_rank(&node, column, bests + column, node.ranks[column * n + i])
    best = bests + column
    return column, best.is_on_missing, row_sides, (best.n_leaves[LEFT], best.n_leaves[RIGHT])


cdef inline int side_of_rank(
    const Ranked* node, Py_ssize_t column, const Best* best, int32_t rank
) noexcept:
    if rank == node.n_ranks[column]:
        return NO_SIDE
    if best.is_on_missing:
        return LEFT
    return best.sides[rank] if node.kinds[column] == SUBSET else rank >= best.cut
