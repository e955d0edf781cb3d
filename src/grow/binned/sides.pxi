# Gives the rows of a binned node their sides.
#
# Only the rows of one side need be found, with those that lack the value. Where they are few, they
# come from the table's sorted list and are swapped to one end, and no other row is touched.

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset
from nodes cimport IS_MISSING, LEFT, NO_SIDE, RIGHT, SUBSET, side_of_level

cdef enum:
    LOPSIDED = 8  # a side is small if the node has so many times its rows


cdef inline int side_of_bin(
    const Bins* bins, const Candidate* split, Py_ssize_t bin
) noexcept nogil:
    """For a bin that the node holds."""
    cdef uint32_t rank = bins.bins[bin].rank
    if rank == MISSING_RANK:
        return RIGHT if split.kind == IS_MISSING else NO_SIDE
    if split.kind == SUBSET:
        return side_of_level(<int32_t*>split.levels.data + split.first_level, split.n_levels, rank)
    return RIGHT if split.kind != IS_MISSING and bin > split.last_bin else LEFT


cdef void sum_left_side(ActiveNode* node, const Candidate* split) noexcept nogil:
    """Set the sums and rows of the left side, and which side holds the most."""
    cdef const Histogram* histogram = &node.histogram
    cdef const Targets* targets = &node.targets
    cdef double* left = node.left_sums
    cdef ColumnSums sums
    cdef Py_ssize_t bin, end
    cdef Tally tally = 0
    sum_column(node, split.segment, &sums)
    bin, end = sums.column.first, sums.column.missing
    clear_sums(targets, left)
    if split.kind == SUBSET:
        for bin in range(sums.column.first, end):
            if is_held(histogram, bin) and side_of_bin(histogram.bins, split, bin) == LEFT:
                tally += add_block(histogram, targets, bin, left, left)
    else:
        tally = add_bins(
            histogram, targets, bin, end if split.kind == IS_MISSING else split.last_bin + 1, left
        )
    node.majority = LEFT if 2 * rows_in(tally) >= split.n_usable else RIGHT
    if sums.zero_tally:  # those rows cannot be looked up
        node.majority = side_of_bin(histogram.bins, split, sums.column.zero)
        if node.majority == LEFT:
            combine_sums(targets, left, left, 1, sums.zeros)
            tally += sums.zero_tally
    set_sides(
        node, split, rows_in(tally), left[0],
        (targets.total[0] if split.kind == IS_MISSING else sums.present[0]) - left[0],
    )


cdef Py_ssize_t list_dissenting_bins(
    Worker* worker, const ActiveNode* node, const Candidate* split
) except -1 nogil:
    """List the bins that do not take the majority's side, and count their rows in the table.

    Zeros that are in no list count as all of the table.
    """
    cdef const Histogram* histogram = &node.histogram
    cdef const BinnedColumn* column = histogram.bins.columns + split.segment
    cdef Buffer* listed = &worker.scratch.dissenting_bins
    cdef Py_ssize_t n_rows = 0, bin = column.first, end = column.missing
    if split.kind != SUBSET and split.kind != IS_MISSING:
        (&bin if node.majority == LEFT else &end)[0] = split.last_bin + 1
    listed.size = 0
    while bin <= column.missing:
        bin = next_held(histogram, bin, end)
        bin = bin if bin < end else column.missing
        if is_held(histogram, bin) and side_of_bin(histogram.bins, split, bin) != node.majority:
            (<int32_t*>append(listed, sizeof(int32_t)))[0] = bin
            n_rows += histogram.bins.bins[bin].count or worker.problem.table.n_rows
        bin += 1
    return n_rows


cdef int mark_by_cells(
    Worker* worker, const ActiveNode* node, const Candidate* split
) except -1 nogil:
    cdef const Bins* bins = worker.bins
    cdef const BinnedColumn* column = bins.columns + split.segment
    cdef const int32_t* listed = <int32_t*>worker.scratch.dissenting_bins.data
    cdef const uint16_t* cells = bins.by_column + split.segment * worker.problem.table.n_rows
    cdef const int32_t* ids = worker.rows.ids + node.pending.start
    cdef uint8_t* sides = worker.rows.sides + node.pending.start
    cdef Py_ssize_t i, first = column.first, n = node.pending.n_rows
    cdef uint8_t* by_bin = <uint8_t*>reserve(&worker.scratch.spare, column.missing + 1 - first)
    memset(by_bin, node.majority, column.missing + 1 - first)
    for i in range(<Py_ssize_t>(worker.scratch.dissenting_bins.size // sizeof(int32_t))):
        by_bin[listed[i] - first] = side_of_bin(bins, split, listed[i])
    for i in range(n):
        sides[i] = by_bin[cells[ids[i]] - first]
    return 0


cdef int mark_by_lists(
    Worker* worker, const ActiveNode* node, const Candidate* split
) except -1 nogil:
    """Mark and list the dissenting rows alone."""
    cdef SampleRows* rows = worker.rows
    cdef const int32_t* listed = <int32_t*>worker.scratch.dissenting_bins.data
    cdef Py_ssize_t i, k, row, slot, start = node.pending.start, end = start + node.pending.n_rows
    cdef const Entry* entries
    cdef int side
    for slot in range(start, start if node.totals.knows_slots else end):
        rows.slots[rows.ids[slot]] = slot
    node.totals.knows_slots = True
    for k in range(<Py_ssize_t>(worker.scratch.dissenting_bins.size // sizeof(int32_t))):
        entries = rows_of_bin(worker.bins, listed[k])
        side = side_of_bin(worker.bins, split, listed[k])
        for i in range(worker.bins.bins[listed[k]].count):
            row = slot_of(entries[i])
            slot = rows.slots[row]  # out of date, or never set, for a row of another node
            if start <= slot < end and rows.ids[slot] == row:
                rows.sides[slot] = side
                (<int32_t*>append(&worker.scratch.dissenters, sizeof(int32_t)))[0] = slot
    return 0


cdef int mark_binned_sides(
    Worker* worker, ActiveNode* node, const Candidate* split, bint needs_all
) except -1 nogil:
    """`needs_all` says that each row must have its side, though it be the majority's."""
    cdef SampleRows* rows = worker.rows
    cdef Py_ssize_t i, slot, n_listed, start = node.pending.start, n = node.pending.n_rows
    sum_left_side(node, split)
    n_listed = n - (node.n_left if node.majority == LEFT else split.n_usable - node.n_left)
    node.swaps_rows, worker.scratch.dissenters.size = LOPSIDED * n_listed < n, 0
    n_listed = list_dissenting_bins(worker, node, split)
    if worker.bins.row_starts or node.swaps_rows and n_listed < n:
        if needs_all or node.n_unrouted or not node.swaps_rows:
            memset(rows.sides + start, node.majority, n)
        mark_by_lists(worker, node, split)
    else:
        node.swaps_rows = False
        mark_by_cells(worker, node, split)
    if node.n_unrouted:  # the choice of a side for those rows reads their targets
        for i in range(list_dissenters(worker, node)):
            slot = (<int32_t*>worker.scratch.dissenters.data)[i]
            rows.amounts[slot] = (
                weight_at(rows.weights, slot) * deviation_of(node.totals, rows.y[slot])
            )
            rows.labels[slot] = component_of(node.totals, rows.y[slot])
    return 0


cdef Py_ssize_t list_dissenters(Worker* worker, const ActiveNode* node) except -1 nogil:
    """Make sure that the scratch has their slots, and count them."""
    cdef Buffer* listed = &worker.scratch.dissenters
    cdef Py_ssize_t slot, count = 0, start = node.pending.start, n = node.pending.n_rows
    cdef int32_t* slots
    if not listed.size:
        slots = <int32_t*>reserve(listed, n * sizeof(int32_t))
        for slot in range(start, start + n):
            slots[count] = slot
            count += worker.rows.sides[slot] != node.majority
        listed.size = count * sizeof(int32_t)
    return listed.size // sizeof(int32_t)


cdef int swap_rows(Worker* worker, const ActiveNode* node) except -1 nogil:
    """Move the few rows of the smaller side to its end of the node's slots."""
    cdef SampleRows* rows = worker.rows
    cdef int side = 1 - node.majority
    cdef Py_ssize_t i, slot, n = 0, n_listed = list_dissenters(worker, node)
    cdef Py_ssize_t size = size_of_side(node, side)
    cdef Py_ssize_t first = node.pending.start + (node.n_left if side == RIGHT else 0)
    cdef Py_ssize_t place = first
    cdef int32_t* slots = <int32_t*>worker.scratch.dissenters.data
    for i in range(n_listed):
        slots[n] = slots[i]
        n += rows.sides[slots[i]] == side
    memset(rows.sides + first, node.majority, size)
    for i in range(n):
        rows.sides[slots[i]] = side
    for i in range(n):
        slot = slots[i]
        if not first <= slot < first + size:
            while rows.sides[place] == side:
                place += 1
            rows.ids[slot], rows.ids[place] = rows.ids[place], rows.ids[slot]
            rows.y[slot], rows.y[place] = rows.y[place], rows.y[slot]
            if rows.weights:
                rows.weights[slot], rows.weights[place] = rows.weights[place], rows.weights[slot]
            rows.slots[rows.ids[slot]] = slot
            place += 1
    return 0
