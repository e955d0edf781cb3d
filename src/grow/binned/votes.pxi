# Turns a node's histogram into votes for surrogates, at the cost of the dissenting rows alone.

from libc.stdint cimport int32_t
from libc.string cimport memset
from nodes cimport LEFT, NO_SIDE


cdef inline Histogram dissent_of(Worker* worker) noexcept nogil:
    """It is empty between uses."""
    cdef double* sums = <double*>worker.scratch.dissent.data + 1
    return Histogram(worker.bins, sums, SCALAR_STRIDE, False, 0, NULL)


cdef int cast_binned_votes(Worker* worker, ActiveNode* node) except -1 nogil:
    cdef const SampleRows* rows = worker.rows
    cdef const Bins* bins = worker.bins
    cdef size_t size = bins.tier_starts[bins.n_tiers] * SCALAR_STRIDE * sizeof(double)
    cdef Py_ssize_t i, slot, count, n = list_dissenters(worker, node)
    cdef const int32_t* slots = <int32_t*>worker.scratch.dissenters.data
    cdef bint are_few = are_few_rows(worker, n), has_side
    cdef Histogram dissent
    cdef double weight
    if not worker.scratch.dissent.size:
        memset(append(&worker.scratch.dissent, size), 0, size)
    dissent, node.n_voters = dissent_of(worker), node.count
    for i in range(n):
        slot = slots[i]
        has_side, weight = rows.sides[slot] != NO_SIDE, weight_at(rows.weights, slot)
        count = 0 if has_side else count_at(rows, slot)
        node.n_voters -= count
        add_row_to_bins(
            &dissent, rows.ids[slot], rows.ids[slots[min(i + BINS_AHEAD, n - 1)]], are_few,
            make_tally(0, count), 0 if has_side else weight, 1, weight if has_side else 0,
        )
        touch_columns(bins, node.totals, rows.ids[slot], 0)
    if not are_few:
        sum_tiers(&dissent)
    node.histogram.dissent, node.histogram.sign = dissent.sums, 1 if node.majority == LEFT else -1
    start_votes(node, <double*>reserve(&worker.scratch.votes, 3 * sizeof(double)), rows.amounts)
    return poll(&worker.interrupt, <Py_ssize_t>(n * worker.problem.cells_per_row))


cdef void clear_binned_votes(Worker* worker, ActiveNode* node) noexcept nogil:
    cdef const Bins* bins = worker.bins
    cdef Py_ssize_t i, row, cell, tier, n = worker.scratch.dissenters.size // sizeof(int32_t)
    cdef double* blocks = <double*>worker.scratch.dissent.data
    node.histogram.dissent = NULL
    if not are_few_rows(worker, n):
        memset(blocks, 0, worker.scratch.dissent.size)
        return
    for i in range(n):
        row = worker.rows.ids[(<int32_t*>worker.scratch.dissenters.data)[i]]
        for cell in range(first_cell(bins, row), first_cell(bins, row + 1)):
            for tier in range(bins.n_tiers):
                memset(
                    blocks + block_of(bins, tier, bin_of_cell(bins, cell)) * SCALAR_STRIDE, 0,
                    SCALAR_STRIDE * sizeof(double),
                )
