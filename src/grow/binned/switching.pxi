# Decides which nodes keep a histogram and which keep sorted lists, and makes the lists anew.
#
# A histogram pays where a node has many rows for each bin. It also pays in a chain, where split
# after split takes a few rows from a large node. The decisions depend on sizes alone, so the tree
# is the same on any processor and any number of threads.

from hints cimport prefetch
from libc.stdint cimport uint32_t
from libc.string cimport memset

cdef enum:
    CELLS_PER_SUM = 1  # that a node needs for its histogram to be quicker than lists
    ROOT_MARGIN = 16  # a root needs so many times that, to repay making the bins and the lists
    MIN_BINNED_ROWS = 48
    MIN_BINNED_TABLE_ROWS = 1024
    MAX_HISTOGRAM_SUMS = 1 << 25
    MIN_BINNED_DEPTH = 4
    CHAIN_LENGTH = 16  # lopsided splits, each of which leaves all but this share of the rows


cdef inline double histogram_rows(const Problem* problem) noexcept nogil:
    """The rows whose lists take as long as a histogram."""
    return problem.histogram_cost * max(
        CELLS_PER_SUM * problem.n_histogram_sums / problem.cells_per_row, <double>MIN_BINNED_ROWS
    )


cdef inline bint has_many_rows_a_bin(const Problem* problem, Py_ssize_t n_rows) noexcept nogil:
    return problem.has_grid and n_rows >= histogram_rows(problem)


cdef inline bint starts_binned(const Problem* problem, const Pending* root) noexcept nogil:
    return has_many_rows_a_bin(problem, root.n_rows // ROOT_MARGIN) and (
        problem.max_depth - root.depth >= MIN_BINNED_DEPTH
    )


cdef inline bint is_chain(const Problem* problem, const Pending* pending) noexcept nogil:
    """Whether lists have wasted as much on the line down to this node as a histogram costs."""
    return (
        pending.n_peeled >= problem.histogram_cost * CHAIN_LENGTH * pending.n_rows
        and pending.n_peeled >= problem.histogram_cost * problem.table.n_rows
        and pending.n_peeled >= 2 * histogram_rows(problem)
        and problem.max_depth - pending.depth >= CHAIN_LENGTH
        and is_long(problem, pending.n_rows)
    )


cdef inline bint is_long(const Problem* problem, Py_ssize_t n_rows) noexcept nogil:
    """Whether a chain's node has the rows to outweigh a visit to every column."""
    return n_rows >= problem.histogram_cost * max(
        <double>MIN_BINNED_ROWS, problem.table.n_features / (8 * problem.cells_per_row)
    )


cdef int choose_form(Worker* worker, ActiveNode* node, Py_ssize_t place) except -1 nogil:
    """Give a node that is to be searched a histogram or lists, if it has not the one it needs."""
    cdef const Problem* problem = worker.problem
    cdef Pending* pending = &node.pending
    # Subtraction would lose a row that is very light.
    cdef bint may_bin = worker.rows.may_bin and node.lightest > 1e-9 * node.record.weight
    if may_bin and not node.totals and (
        is_chain(problem, pending)
        or pending.form != LISTED and has_many_rows_a_bin(problem, pending.n_rows)
    ):
        count_histogram(worker, node, worker.memory.histograms + place)
        pending.form, pending.n_segments = BINNED, problem.table.n_features
    if node.totals:
        node.segments = <Segment*>need_bins(worker).segments
        node.histogram = histogram_of(worker.bins, node.totals)
        node.histogram.tightens = pending.n_peeled and node.totals.width == 1
    elif pending.form != LISTED:
        make_lists(worker, node, worker.memory.lists + place)
    return 0


cdef int make_lists(Worker* worker, ActiveNode* node, Buffer* memory) except -1 nogil:
    """Sort all of the node's cells by their bins, which also puts each column's together."""
    cdef Pending* pending = &node.pending
    cdef const Bins* bins = need_bins(worker)
    cdef const int32_t* ids = worker.rows.ids
    cdef Py_ssize_t i, slot, cell, n = 0, end = pending.start + pending.n_rows, n_segments = 0
    cdef int n_bits = bit_length(bins.count), digit_bits, n_passes
    cdef Entry* entries
    cdef Entry* spare
    cdef Entry* keyed
    cdef uint32_t* counts
    cdef const Bin* bin
    for slot in range(pending.start, end):
        prefetch(address_of_row(bins, ids[slot]))
        n += first_cell(bins, ids[slot] + 1) - first_cell(bins, ids[slot])
    digit_bits = min(bit_length(n) + 1, <int>MAX_DIGIT_BITS + 2)
    n_passes = (n_bits + digit_bits - 1) // digit_bits
    digit_bits = (n_bits + n_passes - 1) // n_passes
    entries = <Entry*>reserve(memory, n * sizeof(Entry) + PADDING)
    spare = <Entry*>reserve(&worker.scratch.sort, n * sizeof(Entry) + (4 * n_passes << digit_bits))
    counts = <uint32_t*>memset(spare + n, 0, 4 * n_passes << digit_bits)
    keyed, i = spare if n_passes & 1 else entries, 0
    for slot in range(pending.start, end):
        for cell in range(first_cell(bins, ids[slot]), first_cell(bins, ids[slot] + 1)):
            keyed[i] = make_entry(bin_of_cell(bins, cell), slot)
            count_digits(counts, rank_of(keyed[i]), n_passes, digit_bits)
            i += 1
    radix_sort(counts, keyed, entries if n_passes & 1 else spare, n, n_passes, digit_bits)
    i = 0
    while i < n:
        bin = bins.bins + rank_of(entries[i])
        end = i + count_below(
            entries + i, min(n - i, pending.n_rows), bins.columns[bin.feature].missing + 1
        )
        node.segments[n_segments] = Segment(entries + i, end - i, bin.feature)
        for cell in range(i, end):
            bin = bins.bins + rank_of(entries[cell])
            entries[cell] = make_entry(bin.rank, slot_of(entries[cell]))
        i, n_segments = end, n_segments + 1
    pending.n_segments = drop_idle(
        worker.problem, node.segments, node.segments, n_segments, pending.n_rows
    )
    pending.form, pending.has_own_lists, pending.n_peeled = LISTED, True, 0
    return poll(&worker.interrupt, 4 * n)


cdef int pass_down_histogram(
    Worker* worker, ActiveNode* node, Pending* children, Py_ssize_t place
) except -1 nogil:
    """The larger child inherits the node's, if it is to have one."""
    cdef const Problem* problem = worker.problem
    cdef Pending* larger = children
    cdef Pending* smaller = children + 1
    cdef Totals* totals = node.totals
    cdef Totals* part
    cdef Histogram histogram
    cdef RowSums sums
    larger.form = smaller.form = BARE
    larger.has_own_lists = smaller.has_own_lists = False
    if not larger.n_segments or not (
        has_many_rows_a_bin(problem, larger.n_rows) or is_long(problem, larger.n_rows) and (
            worker.bins.is_sparse or 4 * smaller.n_rows < larger.n_rows
        )
    ):
        larger.n_peeled = 0
        return 0
    larger.form, totals.knows_slots = BINNED, totals.knows_slots and node.swaps_rows
    if smaller.n_segments and has_many_rows_a_bin(problem, smaller.n_rows):
        smaller.form = BINNED
        part = empty_totals(worker.bins, totals, worker.memory.histograms + place + 1)
        fill_totals(worker, part, smaller)
        sums, histogram = part.rows, histogram_of(worker.bins, part)
        subtract_histogram(&node.histogram, &histogram)
    else:
        sums = sum_rows(worker, totals, smaller)
        change_histogram(worker, totals, smaller.start, smaller.n_rows, -1)
    subtract_row_sums(problem, totals, &sums)
    return 0
