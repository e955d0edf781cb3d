# Gives each distinct value of each column a bin, and lists the bins of each row.
#
# The bins of all columns are numbered in one run. Above them lie tiers of blocks, each of which
# joins eight of the tier below, so that a search can pass over many bins at once.

from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t
from libc.string cimport memset

cdef enum:
    TIER_BITS = 3
    MAX_TIERS = 9
    MAX_GRID_BINS = 1 << 16
    TILE_ROWS = 256


cdef struct Bin:
    # Its rows, as a stretch of its column's sorted list.
    int32_t start
    int32_t count
    uint32_t rank
    int32_t feature


cdef struct BinnedColumn:
    int32_t first
    int32_t missing  # the bin after those of its values
    int32_t zero  # the bin of the zeros that its list leaves out, or -1


cdef struct Bins:
    const Segment* segments  # of the whole table
    BinnedColumn* columns
    Bin* bins
    Py_ssize_t count
    Py_ssize_t n_tiers  # the bins themselves are the first
    Py_ssize_t[MAX_TIERS + 1] tier_starts
    Py_ssize_t n_features
    bint is_sparse  # most of the table's values are in no list
    # A dense table of few bins is a grid with a bin for every cell, held both ways round.
    uint16_t* by_row
    uint16_t* by_column
    # Any other has, row after row, the bins of the values that are in its lists.
    int64_t* row_starts
    uint32_t* listed


cdef inline Py_ssize_t first_cell(const Bins* bins, Py_ssize_t row) noexcept nogil:
    return row * bins.n_features if bins.by_row else bins.row_starts[row]


cdef inline Py_ssize_t bin_of_cell(const Bins* bins, Py_ssize_t cell) noexcept nogil:
    return bins.by_row[cell] if bins.by_row else bins.listed[cell]


cdef inline const void* address_of_row(const Bins* bins, Py_ssize_t row) noexcept nogil:
    if bins.by_row:
        return bins.by_row + row * bins.n_features
    return bins.listed + bins.row_starts[row]


cdef Py_ssize_t most_bins(const Segment* segment) noexcept nogil:
    """At least as many as it needs. Counting stops where most values prove to be distinct."""
    cdef Py_ssize_t n = 0, start = 0, n_stored = layout_of(segment, segment.count).n_stored
    while start < n_stored and n < 256 + start // 8:
        start += run_length(segment.entries + start, n_stored - start)
        n += 1
    return n + n_stored - start + 2


cdef void list_bins(Bins* bins, const Segment* segment, Py_ssize_t n_rows) noexcept nogil:
    cdef Layout layout = layout_of(segment, n_rows)
    cdef BinnedColumn* column = bins.columns + segment.feature
    cdef Py_ssize_t n, start = 0
    column.first, column.zero = bins.count, -1
    while True:
        if layout.n_zeros and start == layout.n_negative:
            column.zero = bins.count
            bins.bins[bins.count] = Bin(start, 0, POSITIVE_RANK - 1, segment.feature)
            bins.count += 1
        if start == layout.n_stored:
            break
        n = run_length(segment.entries + start, layout.n_stored - start)
        bins.bins[bins.count] = Bin(start, n, rank_of(segment.entries[start]), segment.feature)
        bins.count, start = bins.count + 1, start + n
    column.missing = bins.count
    bins.bins[bins.count] = Bin(start, layout.n_missing, MISSING_RANK, segment.feature)
    bins.count += 1


cdef inline const Entry* rows_of_bin(const Bins* bins, Py_ssize_t bin) noexcept nogil:
    return bins.segments[bins.bins[bin].feature].entries + bins.bins[bin].start


cdef void fill_grid(Bins* bins, Py_ssize_t n_rows) noexcept nogil:
    cdef const BinnedColumn* column
    cdef const Entry* entries
    cdef uint16_t* cells
    cdef Py_ssize_t feature, row, bin, start = 0, width = bins.n_features
    for feature in range(width):
        column, cells = bins.columns + feature, bins.by_column + feature * n_rows
        for row in range(n_rows if column.zero >= 0 else 0):
            cells[row] = column.zero
        for bin in range(column.first, column.missing + 1):
            entries = rows_of_bin(bins, bin)
            for row in range(bins.bins[bin].count):
                cells[slot_of(entries[row])] = bin
    while start < n_rows:  # in tiles, which stay in cache
        for feature in range(width):
            cells = bins.by_column + feature * n_rows
            for row in range(start, min(start + TILE_ROWS, n_rows)):
                bins.by_row[row * width + feature] = cells[row]
        start += TILE_ROWS


cdef void fill_listed(Bins* bins, Py_ssize_t n_rows) noexcept nogil:
    cdef int64_t* places = bins.row_starts
    cdef const Entry* entries
    cdef Py_ssize_t i, bin, feature
    memset(places, 0, (n_rows + 1) * sizeof(int64_t))
    for feature in range(bins.n_features):
        for i in range(bins.segments[feature].count):
            places[slot_of(bins.segments[feature].entries[i])] += 1
    for i in range(n_rows):
        places[i + 1] += places[i]
    # Each row fills from its end, which leaves its start.
    for bin in range(bins.count):
        entries = rows_of_bin(bins, bin)
        for i in range(bins.bins[bin].count):
            places[slot_of(entries[i])] -= 1
            bins.listed[places[slot_of(entries[i])]] = bin


cdef class Binner:
    """Makes a table's bins when some tree first needs them."""

    cdef Bins bins
    cdef Presort presort
    cdef list memory
    cdef object lock
    cdef bint is_presort_used_up, is_grid
    cdef Py_ssize_t max_bins, n_listed

    def __init__(self, Presort presort):
        cdef Py_ssize_t feature
        self.presort, self.memory, self.lock = presort, [], threading.Lock()
        for feature in range(presort.table.n_features):
            self.max_bins += most_bins(presort.segments + feature)
            self.n_listed += presort.segments[feature].count
        self.bins.is_sparse = 4 * self.n_listed < presort.table.n_rows * presort.table.n_features
        self.is_grid = not self.bins.is_sparse and self.max_bins <= MAX_GRID_BINS

    cdef const Bins* get(self, monitor) except NULL:
        with self.lock:
            if not self.bins.n_tiers:
                if self.is_presort_used_up:
                    self.presort = Presort(*self.presort.arguments)
                    self.presort.sort(0, self.presort.table.n_features, monitor)
                    self.is_presort_used_up = False
                self.make()
        return &self.bins

    cdef int make(self) except -1:
        cdef Bins* bins = &self.bins
        cdef Py_ssize_t n_rows = self.presort.table.n_rows, n = self.presort.table.n_features
        cdef Py_ssize_t i, widest = 0, n_tiers = 1
        bins.segments, bins.n_features, bins.count = self.presort.segments, n, 0
        bins.columns = <BinnedColumn*>allocate(self.memory, n * sizeof(BinnedColumn))
        bins.bins = <Bin*>allocate(self.memory, self.max_bins * sizeof(Bin))
        if self.is_grid:
            bins.by_row = <uint16_t*>allocate(self.memory, 2 * n * n_rows * sizeof(uint16_t))
            bins.by_column = bins.by_row + n * n_rows
        else:
            bins.row_starts = <int64_t*>allocate(self.memory, (n_rows + 1) * sizeof(int64_t))
            bins.listed = <uint32_t*>allocate(self.memory, self.n_listed * sizeof(uint32_t))
        with nogil:
            for i in range(n):
                list_bins(bins, bins.segments + i, n_rows)
                widest = max(widest, bins.count - bins.columns[i].first)
            if self.is_grid:
                fill_grid(bins, n_rows)
            else:
                fill_listed(bins, n_rows)
        while n_tiers < MAX_TIERS and widest >> n_tiers * TIER_BITS >= 4:
            n_tiers += 1
        # Each tier is padded to whole blocks of the next.
        for i in range(n_tiers):
            n = bins.count >> i * TIER_BITS | (1 << TIER_BITS) - 1
            bins.tier_starts[i + 1] = bins.tier_starts[i] + n + 1
        bins.n_tiers = n_tiers
        return 0
