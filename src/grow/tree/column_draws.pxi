# Draws the columns that a node searches, when that is not all of them.
#
# Keeping a column sorted costs each node a partition, searched or not. So if few are drawn, a tree
# keeps no lists, and each node sorts its rows by their ranks in the columns that it draws.

from hints cimport prefetch
from libc.stdint cimport INT32_MAX, int32_t, uint32_t, uint64_t
from libc.string cimport memset

cdef enum:
    PARTITIONS_PER_SORT = 6  # that take the same time
    FEW_BITS = 5


cdef inline uint64_t next_random(uint64_t* state) noexcept nogil:
    """SplitMix64 (Steele, Lea and Flood 2014)."""
    cdef uint64_t mixed
    state[0] += 0x9E3779B97F4A7C15ULL
    mixed = (state[0] ^ state[0] >> 30) * 0xBF58476D1CE4E5B9ULL
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EBULL
    return mixed ^ mixed >> 31


cdef bint is_sorting_quicker(const Problem* problem, const Segment* segments) noexcept nogil:
    cdef Py_ssize_t feature, n_cells = 0, n_features = problem.table.n_features
    for feature in range(n_features):
        n_cells += segments[feature].count
    # The ranks of a sparse table would take far more memory than its lists.
    return n_cells >= problem.table.n_rows * max(
        PARTITIONS_PER_SORT * problem.max_features, n_features // 4
    )


cdef uint32_t rank_rows(
    const Segment* segment, Py_ssize_t n_rows, bint is_category, uint32_t* ranks
) noexcept nogil:
    """Write each row's rank, with none skipped, and return the rank of a missing value."""
    cdef Layout layout = layout_of(segment, n_rows)
    cdef const Entry* entries = segment.entries
    cdef Py_ssize_t i, n_negative = layout.n_negative
    cdef uint32_t rank = 0
    for i in range(n_negative):
        rank += i == n_negative - 1 or rank_of(entries[i]) != rank_of(entries[i + 1])
    for i in range(n_rows if layout.n_zeros else 0):
        ranks[i] = rank
    rank = 0
    for i in range(layout.n_stored):
        rank += i > 0 and rank_of(entries[i]) != rank_of(entries[i - 1])
        rank += layout.n_zeros > 0 and i == n_negative
        ranks[slot_of(entries[i])] = rank = rank_of(entries[i]) if is_category else rank
    for i in range(layout.n_stored, segment.count):
        ranks[slot_of(entries[i])] = rank + 2
    return rank + 2


cdef inline const uint32_t* ranks_of(Worker* worker, Py_ssize_t feature) noexcept nogil:
    return worker.problem.ranks + feature * worker.problem.table.n_rows


cdef inline void sort_few_ranks(
    const uint32_t* ranks, const int32_t* ids, Py_ssize_t start, int n, Entry* entries
) noexcept nogil:
    """With its place in the low bits each key differs, and belongs after all the lower ones."""
    cdef int32_t[1 << FEW_BITS] keys
    cdef Py_ssize_t i, j
    cdef int32_t place, n_keys = n + 7 & ~7
    for i in range(1 << FEW_BITS):
        keys[i] = INT32_MAX
    for i in range(n):
        keys[i] = ranks[ids[i]] << FEW_BITS | i
    for i in range(n):
        place = 0
        for j in range(n_keys):
            place += keys[j] < keys[i]
        entries[place] = make_entry(keys[i] >> FEW_BITS, start + i)


cdef inline void sort_many_ranks(
    const uint32_t* ranks, const int32_t* ids, Py_ssize_t start, Py_ssize_t n, Entry* entries,
    Entry* spare, int n_passes, int n_bits,
) noexcept nogil:
    cdef uint32_t* counts = <uint32_t*>(spare + n)
    cdef Entry* keyed = spare if n_passes & 1 else entries
    cdef int digit_bits = (n_bits + n_passes - 1) // n_passes
    cdef Py_ssize_t i
    memset(counts, 0, (n_passes * sizeof(uint32_t)) << digit_bits)
    # Apart from the counting, many of these cache misses overlap.
    for i in range(n):
        keyed[i] = make_entry(ranks[ids[i]], start + i)
    for i in range(n):
        count_digits(counts, rank_of(keyed[i]), n_passes, digit_bits)
    radix_sort(counts, keyed, entries if n_passes & 1 else spare, n, n_passes, digit_bits)


cdef int sort_segment(Worker* worker, const Pending* pending, Segment* segment) except -1 nogil:
    """Fill the segment's entries, and tell whether they vary."""
    cdef Py_ssize_t n = pending.n_rows, start = pending.start
    cdef const uint32_t* ranks = ranks_of(worker, segment.feature)
    cdef const int32_t* ids = worker.rows.ids + start
    cdef uint32_t missing = worker.problem.missing_ranks[segment.feature]
    cdef Entry* entries = segment.entries
    cdef Entry* spare
    cdef int n_bits, n_passes, digit_bits
    if n <= 1 << FEW_BITS and missing < 1 << (31 - FEW_BITS):
        sort_few_ranks(ranks, ids, start, n, entries)
    else:
        n_bits, digit_bits = bit_length(missing), min(bit_length(n) + 1, <int>MAX_DIGIT_BITS)
        n_passes = (n_bits + digit_bits - 1) // digit_bits
        spare = <Entry*>reserve(
            &worker.scratch.sort, n * sizeof(Entry) + N_SORT_COUNTS * sizeof(uint32_t)
        )
        if n_passes == 2:  # a constant unrolls the inner loop
            sort_many_ranks(ranks, ids, start, n, entries, spare, 2, n_bits)
        else:
            sort_many_ranks(ranks, ids, start, n, entries, spare, n_passes, n_bits)
    segment.count = n
    while n and rank_of(entries[n - 1]) == missing:
        n -= 1
        entries[n] = make_entry(MISSING_RANK, slot_of(entries[n]))
    poll(&worker.interrupt, 4 * pending.n_rows)
    return not is_constant(segment, pending.n_rows)


cdef struct ColumnDraw:
    # A node's segments, or the columns if there are no lists. The first `n_drawn` are drawn.
    int32_t* columns
    Py_ssize_t size
    Py_ssize_t n_drawn


cdef inline int32_t* ordered_columns(Worker* worker) except NULL nogil:
    """The list is in order between nodes, so that a node pays only for those that it draws."""
    cdef Py_ssize_t i, n_features = worker.problem.table.n_features
    if not worker.scratch.draw.size:
        append(&worker.scratch.draw, n_features * sizeof(int32_t))
        for i in range(n_features):
            (<int32_t*>worker.scratch.draw.data)[i] = i
    return <int32_t*>worker.scratch.draw.data


cdef inline void end_draw(const ColumnDraw* draw) noexcept nogil:
    cdef Py_ssize_t i, column
    for i in range(draw.n_drawn):
        column = draw.columns[i]
        draw.columns[i] = i
        if column >= draw.n_drawn:
            draw.columns[column] = column


cdef inline int32_t draw_column(ColumnDraw* draw, uint64_t* seed) noexcept nogil:
    cdef Py_ssize_t first = draw.n_drawn
    cdef Py_ssize_t other = first + ((next_random(seed) >> 32) * (draw.size - first) >> 32)
    draw.columns[first], draw.columns[other] = draw.columns[other], draw.columns[first]
    draw.n_drawn += 1
    return draw.columns[first]


cdef Py_ssize_t list_varying(Worker* worker, const ActiveNode* node) except -1 nogil:
    """A binned node draws among the columns that lists would have kept, and so draws the same."""
    cdef Py_ssize_t feature, n = 0, n_features = node.pending.n_segments
    cdef int32_t* features = <int32_t*>reserve(&worker.scratch.varying, 8 * n_features)
    for feature in range(n_features):
        features[n] = feature
        n += varies(node, feature) and not is_barred(worker.problem, &node.pending, feature)
    return n


cdef Py_ssize_t draw_segments(
    Worker* worker, ActiveNode* node, ColumnDraw* draw, Py_ssize_t n_wanted
) except -1 nogil:
    """Give the node up to `n_wanted` more segments to search, none constant, and count them."""
    cdef Py_ssize_t i, k, first, n = 0, n_rows = node.pending.n_rows
    cdef const int32_t* ids = worker.rows.ids + node.pending.start
    cdef const uint32_t* ranks
    cdef Entry* entries
    cdef int32_t* features
    n_wanted = min(n_wanted, draw.size - draw.n_drawn)
    if worker.rows.has_lists:
        node.drawn = draw.columns + draw.n_drawn
        for n in range(n_wanted):
            draw_column(draw, &node.pending.seed)
        if node.totals:  # whose segments are all the columns
            features = <int32_t*>worker.scratch.varying.data
            for n in range(n_wanted):
                features[draw.size + n] = features[node.drawn[n]]
            node.drawn = features + draw.size
        return n_wanted
    entries = <Entry*>reserve(&worker.scratch.arena, n_wanted * n_rows * sizeof(Entry) + PADDING)
    while n < n_wanted and draw.n_drawn < draw.size:
        first = draw.n_drawn
        for i in range(min(n_wanted - n, draw.size - first)):
            ranks = ranks_of(worker, draw_column(draw, &node.pending.seed))
            for k in range(n_rows if n_rows <= 1 << FEW_BITS else 0):
                prefetch(ranks + ids[k])
        for i in range(first, draw.n_drawn):
            node.segments[n] = Segment(entries + n * n_rows, 0, draw.columns[i])
            if not is_barred(worker.problem, &node.pending, draw.columns[i]):
                n += sort_segment(worker, &node.pending, node.segments + n)
    return n
