# A stable radix sort of doubles that also ranks them.
#
# Values are sorted on a short key that spreads their range evenly, in two or three passes where
# all 64 bits would take six. The few that share a key are then sorted again on their own range.

from hints cimport prefetch
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

# A rank in the high half, and a slot (a row's position in its tree) in the low half.
ctypedef uint64_t Entry

cdef extern from "sort.h" nogil:
    Py_ssize_t rank_by_position "cart_rank_by_position"(
        Entry* entries, Py_ssize_t n, uint32_t first_rank, uint32_t* edges
    )

cdef enum:
    MAX_DIGIT_BITS = 11
    N_SORT_COUNTS = 3 << MAX_DIGIT_BITS
    MAX_FEW = 24
    # With this many more key bits than it takes to count the values, few share a key.
    SPARE_KEY_BITS = 5
    MAX_CACHED_ENTRIES = 2048
    N_LANES = 4
    MAX_COUNTED_STEPS = 1024


cdef enum Spread:
    ANY
    WHOLE  # whole numbers, which may be their own keys
    NESTED  # values that shared a key


cdef struct Keying:
    # A key is the distance from `low`: times `scale`, or between bit patterns and shifted.
    double low
    double scale
    int shift


cdef inline uint32_t slot_of(Entry entry) noexcept nogil:
    return <uint32_t>entry


cdef inline uint32_t rank_of(Entry entry) noexcept nogil:
    return <uint32_t>(entry >> 32)


cdef inline Entry make_entry(uint32_t rank, uint32_t slot) noexcept nogil:
    return <uint64_t>rank << 32 | slot


cdef struct Sorter:
    const double* values  # by slot; never NaN
    Entry* spare  # as long as the entries
    uint32_t* counts  # N_SORT_COUNTS


cdef inline uint64_t ordered_bits(double value) noexcept nogil:
    cdef uint64_t bits
    value += 0.0  # -0.0 must not sort apart from 0.0
    memcpy(&bits, &value, 8)
    return bits ^ (<uint64_t>0 - (bits >> 63) | <uint64_t>1 << 63)


cdef inline int bit_length(uint64_t number) noexcept nogil:
    cdef int length = 0
    while number:
        number >>= 1
        length += 1
    return length


cdef inline void sort_few(
    const double* values, Entry* entries, Py_ssize_t n, uint32_t first_rank
) noexcept nogil:
    """Counting the values below each one takes n² steps, but none of them is a branch."""
    cdef double[MAX_FEW] keys
    cdef uint32_t[MAX_FEW] slots, n_placed
    cdef Py_ssize_t i, j, below
    for i in range(n):
        slots[i], n_placed[i] = slot_of(entries[i]), 0
        keys[i] = values[slots[i]]
    for i in range(n):
        below = 0
        for j in range(n):
            below += keys[j] < keys[i]
        entries[below + n_placed[below]] = make_entry(first_rank + below, slots[i])
        n_placed[below] += 1


cdef inline uint32_t slot_at(const Entry* unsorted, Py_ssize_t i) noexcept nogil:
    return slot_of(unsorted[i]) if unsorted else i


cdef inline void count_digits(
    uint32_t* counts, uint32_t key, int n_passes, int digit_bits
) noexcept nogil:
    cdef Py_ssize_t digit
    for digit in range(n_passes):
        counts[(digit << digit_bits) + (key & (1 << digit_bits) - 1)] += 1
        key >>= digit_bits


cdef inline void key_entries(
    const Sorter* sorter, const Entry* unsorted, Entry* keyed, Py_ssize_t n, Keying keying,
    bint is_linear, int n_passes, int digit_bits,
) noexcept nogil:
    """Put a key in each entry's rank half, and count the digits of every pass."""
    cdef const double* values = sorter.values
    cdef uint32_t* counts = sorter.counts
    cdef uint32_t slot, key
    cdef Py_ssize_t i
    memset(counts, 0, (n_passes * sizeof(uint32_t)) << digit_bits)
    for i in range(n):
        slot = slot_at(unsorted, i)
        if n_passes > 2:  # so many entries that they are out of cache
            prefetch(<char*>(<size_t>(keyed + i) + 2048))
            prefetch(<char*>(<size_t>(values + slot) + 2048))
        if is_linear:
            key = <int32_t>((values[slot] - keying.low) * keying.scale)
        else:
            key = (ordered_bits(values[slot]) - ordered_bits(keying.low)) >> keying.shift
        keyed[i] = make_entry(key, slot)
        count_digits(counts, key, n_passes, digit_bits)


cdef inline void accumulate(uint32_t* counts, Py_ssize_t n) noexcept nogil:
    """Turn each count into the sum of those before it."""
    cdef Py_ssize_t i
    cdef uint32_t total = 0
    for i in range(n):
        counts[i], total = total, total + counts[i]


cdef inline void distribute(
    uint32_t* places, const Entry* source, Entry* target, Py_ssize_t n, int shift, uint32_t mask,
    bint fetches_ahead,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint32_t key, place
    cdef Entry entry
    for i in range(n):
        entry = source[i]
        key = entry >> shift & mask
        place = places[key]
        places[key] = place + 1
        target[place] = entry
        if fetches_ahead:
            prefetch(<char*>(<size_t>(target + place) + 64))
            prefetch(<char*>(<size_t>(source + i) + 2048))


cdef void radix_sort(
    uint32_t* counts, Entry* source, Entry* target, Py_ssize_t n, int n_passes, int digit_bits
) noexcept nogil:
    """Sort on the rank half, whose digits are counted. Each pass moves to the other array."""
    cdef uint32_t n_digits = 1 << digit_bits
    cdef int shift = 32
    for _ in range(n_passes):
        accumulate(counts, n_digits)
        distribute(counts, source, target, n, shift, n_digits - 1, n > MAX_CACHED_ENTRIES)
        source, target = target, source
        counts += n_digits
        shift += digit_bits


cdef void count_sort(
    const Sorter* sorter, Entry* entries, Py_ssize_t n, double low, Py_ssize_t n_steps,
    uint32_t first_rank,
) noexcept nogil:
    """Sort all slots, whose values are `low` plus fewer than `n_steps` ones. NaN comes after them.

    Each of several stretches of the slots has its own counts, so that equal values seldom wait for
    one another's.
    """
    cdef const double* values = sorter.values
    cdef uint32_t* counts = sorter.counts
    cdef int32_t* steps = <int32_t*>sorter.spare
    cdef Py_ssize_t i, lane, length = n // N_LANES
    cdef double step, last = n_steps
    for i in range(n):
        step = values[i] - low
        steps[i] = <int32_t>(step if step < last else last)
    memset(counts, 0, (n_steps + 1) * N_LANES * sizeof(uint32_t))
    for i in range(length):
        for lane in range(N_LANES):
            counts[steps[lane * length + i] * N_LANES + lane] += 1
    for i in range(N_LANES * length, n):
        counts[steps[i] * N_LANES + N_LANES - 1] += 1
    accumulate(counts, (n_steps + 1) * N_LANES)
    for i in range(length):
        for lane in range(N_LANES):
            place_slot(entries, counts + lane, steps, lane * length + i, first_rank)
    for i in range(N_LANES * length, n):
        place_slot(entries, counts + N_LANES - 1, steps, i, first_rank)


cdef inline void place_slot(
    Entry* entries, uint32_t* places, const int32_t* steps, Py_ssize_t slot, uint32_t first_rank
) noexcept nogil:
    cdef size_t step = steps[slot], place = places[step * N_LANES]
    places[step * N_LANES] = place + 1
    entries[place] = make_entry(first_rank + step, slot)
    prefetch(<char*>(<size_t>(entries + place) + 64))


cdef void sort_entries(
    const Sorter* sorter, Entry* entries, Py_ssize_t n, uint32_t first_rank, Spread spread
) noexcept nogil:
    """Sort by value. Ranks ascend, are equal only for equal values, and stay below 2³¹ − 1.

    Those of a NESTED sort lie within `n` of `first_rank`.
    """
    cdef double value, low = INFINITY, high = -INFINITY
    cdef Py_ssize_t i
    if n > MAX_FEW:
        for i in range(n):
            value = sorter.values[slot_of(entries[i])]
            low = low if low < value else value
            high = high if high > value else value
        sort_range(sorter, entries, entries, n, low, high, first_rank, spread)
    elif n:
        sort_few(sorter.values, entries, n, first_rank)


cdef void sort_range(
    const Sorter* sorter, const Entry* unsorted, Entry* entries, Py_ssize_t n, double low,
    double high, uint32_t first_rank, Spread spread,
) noexcept nogil:
    """`sort_entries` within known bounds. If `unsorted` is NULL, the slots count up from 0."""
    cdef Keying keying = Keying(low, 1, 0)
    cdef Py_ssize_t i
    cdef int n_passes, digit_bits, key_bits = min(bit_length(n) + SPARE_KEY_BITS, 30)
    cdef bint is_exact = spread == WHOLE and high - low < 1 << key_bits
    cdef Entry* keyed
    if low == high:
        for i in range(n):
            entries[i] = make_entry(first_rank, slot_at(unsorted, i))
        return
    if is_exact:
        key_bits = bit_length(<uint64_t>(high - low))
    # A pass costs time for each digit as well as for each entry.
    digit_bits = min(bit_length(n) + 1, <int>MAX_DIGIT_BITS)
    n_passes = (key_bits + digit_bits - 1) // digit_bits
    digit_bits = (key_bits + n_passes - 1) // n_passes
    key_bits = digit_bits * n_passes
    keyed = sorter.spare if n_passes & 1 else entries
    if not is_exact:
        keying.scale = ((1 << key_bits) - 1) / (high - low)
    if spread == NESTED or not 0 < keying.scale < INFINITY:
        # Keys from the bit pattern bound the nesting, however skewed the values are.
        keying.shift = max(bit_length(ordered_bits(high) - ordered_bits(low)) - key_bits, 0)
        key_entries(sorter, unsorted, keyed, n, keying, False, n_passes, digit_bits)
    elif n_passes == 2:  # a constant unrolls the inner loop
        key_entries(sorter, unsorted, keyed, n, keying, True, 2, digit_bits)
    elif n_passes == 3:
        key_entries(sorter, unsorted, keyed, n, keying, True, 3, digit_bits)
    else:
        key_entries(sorter, unsorted, keyed, n, keying, True, n_passes, digit_bits)
    radix_sort(
        sorter.counts, keyed, entries if n_passes & 1 else sorter.spare, n, n_passes, digit_bits
    )
    if not is_exact:
        rank_shared_keys(sorter, entries, n, first_rank)


cdef inline void sort_pair(const double* values, Entry* pair, uint32_t first_rank) noexcept nogil:
    cdef uint32_t one = slot_of(pair[0]), other = slot_of(pair[1])
    cdef Py_ssize_t is_swapped = values[other] < values[one]
    pair[is_swapped] = make_entry(first_rank + is_swapped, one)
    pair[1 - is_swapped] = make_entry(first_rank + (values[one] < values[other]), other)


cdef void rank_shared_keys(
    const Sorter* sorter, Entry* entries, Py_ssize_t n, uint32_t first_rank
) noexcept nogil:
    """Rank each entry by its position, and then sort each run that shared a key."""
    cdef uint32_t* edges = <uint32_t*>sorter.spare
    cdef Sorter nested = sorter[0]
    cdef Py_ssize_t i, start, length, n_edges = rank_by_position(entries, n, first_rank, edges)
    # Backwards, so that a run's own stretch of the spare holds no edge that is still needed.
    for i in range(n_edges - 2, -1, -2):
        start, length = edges[i], edges[i + 1] - edges[i] + 1
        if length == 2:
            sort_pair(sorter.values, entries + start, first_rank + start)
        else:
            nested.spare = sorter.spare + start
            sort_entries(&nested, entries + start, length, first_rank + start, NESTED)


cdef int sort_values(
    Buffer* scratch, const double* values, Entry* order, Py_ssize_t n
) except -1 nogil:
    """Fill `order` with the positions of `values`, ascending."""
    cdef Sorter sorter
    cdef Py_ssize_t i
    sorter.values = values
    sorter.spare = <Entry*>reserve(scratch, n * sizeof(Entry) + N_SORT_COUNTS * sizeof(uint32_t))
    sorter.counts = <uint32_t*>(sorter.spare + n)
    for i in range(n):
        order[i] = i
    sort_entries(&sorter, order, n, 0, ANY)
    return 0
