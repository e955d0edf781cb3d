# Sorts each column once. Every node, fold and tree then works on parts of these lists.
#
# A segment is one column's entries for one node: ascending, with missing values last. A column
# that is mostly zero leaves its zeros out, so a segment shorter than its node implies them. A
# category's rank is its level code.

from hints cimport prefetch
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
cimport numpy as cnp
from nodes cimport SUBSET
from table cimport Column, Table, column_of, column_value, data_of, open_table


cdef extern from *:
    """
    #define CART_POSITIVE_RANK 0x80000000u
    #define CART_MISSING_RANK 0xFFFFFFFFu
    """
    # Where zeros are left out, they belong just below the first entry of at least this rank.
    const uint32_t POSITIVE_RANK "CART_POSITIVE_RANK"
    const uint32_t MISSING_RANK "CART_MISSING_RANK"

cdef enum:
    ROWS_PER_TILE = 32
    MAX_BAND_FEATURES = 32


cdef struct Segment:
    Entry* entries
    int32_t count
    int32_t feature


cdef struct Layout:
    # Where a segment's kinds of value lie. A position counts the implied zeros too.
    const Entry* entries
    Py_ssize_t n_negative  # the entries before the implied zeros; 0 if there are none
    Py_ssize_t n_zeros
    Py_ssize_t n_stored  # the entries that are not missing
    Py_ssize_t n_present  # n_stored + n_zeros
    Py_ssize_t n_missing


cdef inline Py_ssize_t count_below(
    const Entry* entries, Py_ssize_t n, uint32_t rank
) noexcept nogil:
    cdef Py_ssize_t middle, low = 0
    while low < n:
        middle = (low + n) >> 1
        if rank_of(entries[middle]) < rank:
            low = middle + 1
        else:
            n = middle
    return low


cdef inline Py_ssize_t run_length(const Entry* entries, Py_ssize_t n) noexcept nogil:
    """How many of `n` entries share the first's rank, in time logarithmic in that."""
    cdef uint32_t rank = rank_of(entries[0])
    cdef Py_ssize_t end = 1, reach = 1
    while end + reach <= n and rank_of(entries[end + reach - 1]) == rank:
        end += reach
        reach *= 2
    return end + count_below(entries + end, min(reach - 1, n - end), rank + 1)


cdef inline Layout layout_of(const Segment* segment, Py_ssize_t n_rows) noexcept nogil:
    cdef Layout layout
    layout.entries = segment.entries
    layout.n_stored = segment.count
    if segment.count and rank_of(segment.entries[segment.count - 1]) == MISSING_RANK:
        layout.n_stored = count_below(segment.entries, segment.count, MISSING_RANK)
    layout.n_missing = segment.count - layout.n_stored
    layout.n_zeros = n_rows - segment.count
    layout.n_present = n_rows - layout.n_missing
    layout.n_negative = 0
    if layout.n_zeros and segment.count and rank_of(segment.entries[0]) < POSITIVE_RANK:
        layout.n_negative = count_below(segment.entries, layout.n_stored, POSITIVE_RANK)
    return layout


cdef inline bint is_full(const Segment* segment, Py_ssize_t n_rows) noexcept nogil:
    """Whether it lists a value for every row."""
    return segment.count == n_rows and rank_of(segment.entries[n_rows - 1]) != MISSING_RANK


cdef inline bint is_constant(const Segment* segment, Py_ssize_t n_rows) noexcept nogil:
    if segment.count < n_rows:
        return segment.count == 0
    return rank_of(segment.entries[0]) == rank_of(segment.entries[n_rows - 1])


cdef extern from "sort.h" nogil:
    ctypedef struct Summary "cart_summary":
        double low
        double high
        Py_ssize_t n_zeros
        Py_ssize_t n_missing
        bint has_fractions

    enum:
        PRESENT_VALUES "CART_PRESENT"
        NONZERO_VALUES "CART_NONZERO"
        MISSING_VALUES "CART_MISSING"
        SAMPLE_OVERRUN "CART_OVERRUN"

    Summary summarise "cart_summarise"(const double* values, Py_ssize_t n)
    Py_ssize_t list_slots "cart_list_slots"(
        const double* values, Py_ssize_t n, int which, Entry* entries
    )
    Py_ssize_t renumber_sample "cart_renumber_sample"(
        const Entry* source, Py_ssize_t n, const uint32_t* new_slots, Entry* target
    )


cdef Py_ssize_t sort_column(
    const Sorter* sorter, Entry* entries, Py_ssize_t n, bint is_category, bint is_sparse,
    uint8_t* has_gaps,
) noexcept nogil:
    """Fill `entries` from the sorter's values, and return how many there are."""
    cdef const double* values = sorter.values
    cdef Summary summary = summarise(values, n)
    cdef Py_ssize_t i, count = n - summary.n_missing
    cdef bint omits_zeros = is_sparse or not is_category and 2 * summary.n_zeros >= n
    cdef Spread spread = ANY if summary.has_fractions else WHOLE
    cdef double span = summary.high - summary.low
    cdef const Entry* missing = entries + count
    if spread == WHOLE and not omits_zeros and 0 <= span < min(n // N_LANES, MAX_COUNTED_STEPS):
        count_sort(
            sorter, entries, n, summary.low, <Py_ssize_t>span + 1,
            <uint32_t>summary.low if is_category else 0,
        )
    else:
        if omits_zeros:
            count = list_slots(values, n, NONZERO_VALUES, entries)
            sort_entries(sorter, entries, count, 0, spread)
            for i in range(count):
                entries[i] += make_entry(POSITIVE_RANK, 0) * (values[slot_of(entries[i])] > 0)
        elif count == n:
            sort_range(sorter, NULL, entries, n, summary.low, summary.high, 0, spread)
        elif count:
            list_slots(values, n, PRESENT_VALUES, entries)
            sort_range(sorter, entries, entries, count, summary.low, summary.high, 0, spread)
        for i in range(count if is_category else 0):
            entries[i] = make_entry(<uint32_t>values[slot_of(entries[i])], slot_of(entries[i]))
        if summary.n_missing:
            list_slots(values, n, MISSING_VALUES, sorter.spare)
            missing = sorter.spare
    for i in range(summary.n_missing):
        entries[count + i] = make_entry(MISSING_RANK, slot_of(missing[i]))
    has_gaps[0] = summary.n_missing > 0
    return count + summary.n_missing


cdef class Presort:
    """The sorted lists of a table. `sort` fills them, from several threads if wanted."""

    cdef Table table
    cdef Segment* segments
    cdef const uint8_t* kinds
    cdef const uint8_t* notations
    cdef uint8_t* has_gaps
    cdef list memory
    cdef tuple arguments
    cdef readonly Py_ssize_t n_cells

    def __init__(self, encoded, const uint8_t[::1] kinds, const uint8_t[::1] notations):
        cdef Table* table = &self.table
        cdef Py_ssize_t feature
        cdef Entry* entries
        self.arguments = encoded, kinds, notations
        self.memory = [open_table(table, encoded, False)]
        self.kinds, self.notations = &kinds[0], &notations[0]
        if table.indptr:
            self.n_cells = table.indptr[table.n_features]
        else:
            self.n_cells = table.n_rows * table.n_features
        entries = <Entry*>allocate(self.memory, self.n_cells * sizeof(Entry))
        self.segments = <Segment*>allocate(self.memory, table.n_features * sizeof(Segment))
        self.has_gaps = <uint8_t*>allocate(self.memory, table.n_features)
        for feature in range(table.n_features):
            self.segments[feature].feature = feature
            if table.indptr:
                self.segments[feature].entries = entries + table.indptr[feature]
            else:
                self.segments[feature].entries = entries + feature * table.n_rows

    def sort(self, Py_ssize_t first, Py_ssize_t last, monitor):
        """Sort the features from `first` up to `last`."""
        cdef Py_ssize_t feature, n_rows = self.table.n_rows
        cdef Sorter sorter
        cdef Interrupt interrupt = start_interrupt(monitor)
        cdef list scratch = []
        sorter.spare = <Entry*>allocate(
            scratch, n_rows * (sizeof(Entry) + sizeof(double)) + N_SORT_COUNTS * sizeof(uint32_t)
        )
        cdef double* values = <double*>(sorter.spare + n_rows)
        sorter.counts = <uint32_t*>(values + n_rows)
        with nogil:
            if self.table.indptr:
                for feature in range(first, last):
                    poll(&interrupt, 4 * self.sort_sparse(&sorter, feature))
            else:
                self.sort_dense(&sorter, first, last, values, &interrupt)

    cdef int sort_dense(
        self, Sorter* sorter, Py_ssize_t first, Py_ssize_t last, double* spare, Interrupt* interrupt
    ) except -1 nogil:
        """A band of columns at a time, which is still in cache when it is sorted.

        Until then its values wait just past where their entries may go, and the last column's in
        `spare`. Segments leave no room between them, so memory for omitted zeros stays untouched.
        """
        cdef Py_ssize_t i, width, n_rows = self.table.n_rows
        cdef Entry* entries = self.segments[first].entries
        cdef (double*)[MAX_BAND_FEATURES] parked
        while first < last:
            width = min(last - first, <Py_ssize_t>MAX_BAND_FEATURES)
            for i in range(width):
                parked[i] = <double*>(entries + (i + 1) * n_rows) if i + 1 < width else spare
            self.copy_columns(first, width, parked, interrupt)
            for i in range(width):
                sorter.values = parked[i]
                self.segments[first].entries = entries
                self.segments[first].count = sort_column(
                    sorter, entries, n_rows, self.kinds[first] == SUBSET, False,
                    self.has_gaps + first,
                )
                entries += self.segments[first].count
                first += 1
                poll(interrupt, 4 * n_rows)
        return 0

    cdef int copy_columns(
        self, Py_ssize_t first, Py_ssize_t width, double** targets, Interrupt* interrupt
    ) except -1 nogil:
        """Tiles keep row-major input in cache."""
        cdef Py_ssize_t i, line, row, end, start = 0
        cdef Column column
        cdef double* target
        while start < self.table.n_rows:
            end = min(start + ROWS_PER_TILE, self.table.n_rows)
            for i in range(width):
                column, target = column_of(&self.table, first + i), targets[i]
                # One row in eight, another for each column, reaches each line of either layout.
                for line in range(ROWS_PER_TILE // 8):
                    row = end + 8 * line + i % 8
                    prefetch(<char*>(<size_t>column.origin + row * column.stride))
                    prefetch(<char*>(<size_t>target + row * sizeof(double)))
                for row in range(start, end):
                    target[row] = column_value(column, row)
            poll(interrupt, (end - start) * width)
            start = end
        return 0

    cdef Py_ssize_t sort_sparse(self, Sorter* sorter, Py_ssize_t feature) noexcept nogil:
        cdef Segment* segment = self.segments + feature
        cdef int64_t start = self.table.indptr[feature]
        cdef Py_ssize_t i, row
        sorter.values = self.table.data + start
        segment.count = sort_column(
            sorter, segment.entries, self.table.indptr[feature + 1] - start,
            False, True, self.has_gaps + feature,
        )
        for i in range(segment.count):
            row = self.table.indices[start + slot_of(segment.entries[i])]
            segment.entries[i] = make_entry(rank_of(segment.entries[i]), row)
        return segment.count + 1


cdef void* allocate(list owner, Py_ssize_t n_bytes) except NULL:
    """Memory that lives as long as `owner`. NumPy asks for huge pages, which speed up gathers."""
    cdef cnp.npy_intp size = n_bytes + PADDING
    array = cnp.PyArray_EMPTY(1, &size, cnp.NPY_UINT8, False)
    owner.append(array)
    return data_of(array)
