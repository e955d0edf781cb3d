# The exact search for the best cut in a sorted segment.
#
# `offer` alone decides. Two filters keep most cuts from it, and never drop one that could win: a
# bound on each block of rows, and a quick estimate of each cut in the blocks that remain.

from hints cimport prefetch
from kernels cimport SCALAR_BLOCK, sum_blocks
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy

cdef enum:
    MIN_BLOCKS = 4  # a shorter stretch is not worth a second pass
    MAX_RUN = 128  # the cuts that are estimated together
    N_PROBES = 16


# An estimator adds up rows and estimates the gain of the cut after each: never much too low.

cdef struct MeanEstimator:
    # Two-class Gini and squared error.
    double mass
    double excess  # of the amounts over the mean
    double total_mass
    double mean
    double scale


cdef struct VoteEstimator:
    double excess


cdef struct GiniEstimator:
    # Any number of classes, in constant time a row: the squared excess is
    # Σ left² − 2 × mass × Σ left × share + mass² × Σ share².
    double mass
    double squares
    double products  # Σ left × total
    double total_mass
    double purity  # Σ share²
    double* left


cdef struct PlainEstimator:
    double* left


ctypedef fused GainEstimator:
    MeanEstimator
    VoteEstimator
    GiniEstimator
    PlainEstimator


cdef inline void begin(
    GainEstimator* state, const Search* search, const double* left, double* spare
) noexcept nogil:
    cdef const double* total = search.total
    cdef Py_ssize_t k
    if GainEstimator is MeanEstimator:
        state.mass, state.total_mass, state.mean = left[0], total[0], search.mean
        state.excess = left[1] - state.mean * left[0]
        state.scale = search.targets.scale * total[0]
    elif GainEstimator is VoteEstimator:
        state.excess = left[1] - total[1] / 2
    else:
        state.left = <double*>memcpy(spare, left, n_sums(search.targets) * sizeof(double))
    if GainEstimator is GiniEstimator:
        state.mass, state.total_mass = left[0], total[0]
        state.squares = state.products = state.purity = 0
        for k in range(1, search.targets.width + 1):
            state.squares += left[k] * left[k]
            state.products += left[k] * total[k]
            state.purity += total[k] * total[k]
        # The margin covers the cancellation in the estimate.
        state.purity = state.purity / (total[0] * total[0]) + ROUNDING


cdef inline double estimate(
    GainEstimator* state, const Search* search, const Targets* targets, uint32_t slot
) noexcept nogil:
    cdef double excess, mass = targets.masses[slot] if targets.masses else 1.0
    cdef int32_t label
    if GainEstimator is MeanEstimator:
        state.mass += mass
        state.excess += targets.amounts[slot] - state.mean * mass
        return state.scale * state.excess * state.excess / (
            state.mass * (state.total_mass - state.mass)
        )
    elif GainEstimator is VoteEstimator:
        state.excess += targets.amounts[slot]
        return 2 * fabs(state.excess)
    elif GainEstimator is GiniEstimator:
        label = targets.labels[slot]
        state.mass += mass
        state.squares += mass * (2 * state.left[label] + mass)
        state.products += mass * search.total[label]
        state.left[label] += mass
        excess = state.total_mass * (state.squares + state.mass * state.mass * state.purity)
        return (excess - 2 * state.mass * state.products) / (
            state.mass * (state.total_mass - state.mass)
        )
    else:
        add_row(targets, slot, state.left)
        if targets.measure == QUADRATIC:
            return gain_of(targets, state.left, search.total)
        return gain_bound(targets, state.left, state.left, search.total)


cdef inline double estimate_cuts(
    GainEstimator* state, const Search* search, const Entry* entries, Py_ssize_t n,
    const double* left, double* spare, double* gains,
) noexcept nogil:
    """Estimate the cut after each entry, with no branch on the data, and return the highest."""
    cdef Targets targets = search.targets[0]
    cdef double[2] penalties = [-INFINITY, 0]
    cdef double gain, top = -INFINITY
    cdef Py_ssize_t i
    begin(state, search, left, spare)
    for i in range(n):
        gain = estimate(state, search, &targets, slot_of(entries[i]))
        gain += penalties[rank_of(entries[i]) != rank_of(entries[i + 1])]
        gains[i] = gain
        top = top if top > gain else gain
    return top


cdef inline void probe(Search* search, const double* left, Py_ssize_t n_below) noexcept nogil:
    """Raise the floor to just below a cut out of turn, so that a lower one can still tie."""
    cdef double floor = search.floor
    if offer(search, left, n_below):
        search.floor = max(floor, search.floor - 2 * search.tolerance)


cdef void scan_run(
    Search* search, const Entry* entries, Py_ssize_t n, Py_ssize_t n_before, double* left
) noexcept nogil:
    """Try the cut after each of at most MAX_RUN entries. `left` sums the rows before them."""
    cdef const Targets* targets = search.targets
    cdef double[MAX_RUN] gains
    cdef double* sums = search.spare
    cdef double top
    cdef Py_ssize_t i, end, n_rivals = 0, peak = 0
    cdef MeanEstimator mean
    cdef VoteEstimator vote
    cdef GiniEstimator gini
    cdef PlainEstimator plain
    if targets.measure == AGREEMENT:
        top = estimate_cuts(&vote, search, entries, n, left, sums, gains)
    elif targets.measure == LOGARITHMIC or targets.n_outputs > 1:
        top = estimate_cuts(&plain, search, entries, n, left, sums, gains)
    elif targets.labels:
        top = estimate_cuts(&gini, search, entries, n, left, sums, gains)
    else:
        top = estimate_cuts(&mean, search, entries, n, left, sums, gains)
    if search.has_negligible_rows:
        for i in range(n):
            gains[i] = INFINITY if rank_of(entries[i]) != rank_of(entries[i + 1]) else -INFINITY
    elif top <= search.floor:
        return
    else:
        while peak < n - 1 and gains[peak] != top:
            peak += 1
        copy_sums(targets, sums, left)
        add_rows(targets, entries, peak + 1, sums)
        probe(search, sums, n_before + peak + 1)
        for i in range(n):
            n_rivals += gains[i] > search.floor
        if n_rivals == 1 and search.best.n_below == n_before + peak + 1:
            search.floor = search.best.gain + search.tolerance
            return
    copy_sums(targets, sums, left)
    end = 0
    for i in range(n):
        if gains[i] > search.floor:
            add_rows(targets, entries + end, i + 1 - end, sums)
            end = i + 1
            offer(search, sums, n_before + end)


cdef inline int scan_rows(
    Search* search, const Entry* entries, Py_ssize_t n, Py_ssize_t n_before, double* left
) except -1 nogil:
    """Try the cut after each entry. `left` sums the rows before them, and is spoilt."""
    while n > MAX_RUN:
        scan_run(search, entries, MAX_RUN, n_before, left)
        add_rows(search.targets, entries, MAX_RUN, left)
        entries, n, n_before = entries + MAX_RUN, n - MAX_RUN, n_before + MAX_RUN
        poll(search.interrupt, MAX_RUN * search.targets.width)
    if n:
        scan_run(search, entries, n, n_before, left)
    return poll(search.interrupt, n * search.targets.width)


cdef inline void sum_scalar_blocks(
    const Targets* targets, const Entry* entries, Py_ssize_t n_blocks, double* sums, double* spare
) noexcept nogil:
    cdef double mass = sums[0], amount = sums[1], abs_sum = sums[2]
    cdef double* masses = spare + 2 * n_blocks
    cdef Py_ssize_t b
    sum_blocks(entries, n_blocks, targets.amounts, spare)
    if targets.masses:
        sum_blocks(entries, n_blocks, targets.masses, masses)
    for b in range(n_blocks):
        mass += masses[2 * b] if targets.masses else SCALAR_BLOCK
        amount += spare[2 * b]
        abs_sum += spare[2 * b + 1]
        sums[3 * b + 3], sums[3 * b + 4], sums[3 * b + 5] = mass, amount, abs_sum


cdef inline void sum_flagged_blocks(
    const Targets* targets, const Entry* entries, Py_ssize_t n_blocks, double* sums
) noexcept nogil:
    """Bytes stay in cache where amounts would not."""
    cdef double mass = sums[0], amount = sums[1], abs_sum = sums[2]
    cdef double low = targets.flagged_amounts[0], high = targets.flagged_amounts[1]
    cdef double n_flagged = 0, n = 0
    cdef Py_ssize_t b
    for b in range(n_blocks):
        prefetch(<char*>(<size_t>entries + 2048))
        prefetch(<char*>(<size_t>entries + 2048 + 64))
        n_flagged += count_flags(targets, entries, SCALAR_BLOCK)
        n, entries, sums = n + SCALAR_BLOCK, entries + SCALAR_BLOCK, sums + 3
        sums[0] = mass + n
        sums[1] = amount + ((n - n_flagged) * low + n_flagged * high)
        sums[2] = abs_sum + ((n - n_flagged) * fabs(low) + n_flagged * fabs(high))


cdef inline Py_ssize_t next_scalar_block(
    const Search* search, const double* sums, Py_ssize_t b, Py_ssize_t n_blocks
) noexcept nogil:
    """The first block from `b` on that may beat the floor: `gain_bound` without its divisions."""
    cdef const double* first
    cdef double total_mass = search.total[0], mean = search.mean, spread, reach
    cdef double offset = 0, height = 0, curve = 0
    if search.targets.measure == AGREEMENT:
        mean, offset, height = 0, search.total[1], search.floor * fabs(search.floor)
    else:
        curve = 4 * search.floor / (search.targets.scale * total_mass)
    while b < n_blocks:
        first = sums + 3 * b
        reach = first[5] - first[2] + fabs(mean) * (first[3] - first[0])
        reach += fabs(first[1] + first[4] - offset - mean * (first[0] + first[3]))
        spread = min(first[0] * (total_mass - first[0]), first[3] * (total_mass - first[3]))
        if reach * reach >= height + curve * spread:
            break
        b += 1
    return b


cdef int scan_blocks(
    Search* search, const Entry* entries, Py_ssize_t n_blocks, Py_ssize_t block,
    Py_ssize_t n_before, double* left, Buffer* scratch,
) except -1 nogil:
    """`scan_rows` over whole blocks, which leaves their sums in `left`."""
    cdef const Targets* targets = search.targets
    cdef Py_ssize_t b, end, stride = n_sums(targets), step = 2 + n_blocks // N_PROBES
    cdef double* sums = <double*>reserve(scratch, (n_blocks + 1) * (stride + 4) * sizeof(double))
    cdef double* first
    cdef bint is_quick = is_scalar(targets) and targets.measure != LOGARITHMIC
    copy_sums(targets, sums, left)
    if targets.flags:
        sum_flagged_blocks(targets, entries, n_blocks, sums)
    elif is_scalar(targets):
        sum_scalar_blocks(targets, entries, n_blocks, sums, sums + 3 * (n_blocks + 1))
    else:
        for b in range(n_blocks):
            first = sums + b * stride
            copy_sums(targets, first + stride, first)
            add_rows(targets, entries + b * block, block, first + stride)
    copy_sums(targets, left, sums + n_blocks * stride)

    b = step if n_blocks >= N_PROBES else n_blocks
    while b < n_blocks:
        if rank_of(entries[b * block - 1]) != rank_of(entries[b * block]):
            probe(search, sums + b * stride, n_before + b * block)
        b += step

    b = 0
    while True:
        if is_quick:
            b = next_scalar_block(search, sums, b, n_blocks)
        if b == n_blocks:
            return 0
        first, end = sums + b * stride, b + 1
        if rank_of(entries[b * block]) == rank_of(entries[end * block]):
            # A long run of one value holds no cut.
            end = b + (run_length(entries + b * block, (n_blocks - b) * block + 1) - 1) // block
        elif is_quick or gain_bound(targets, first, first + stride, search.total) > search.floor:
            scan_rows(search, entries + b * block, block, n_before + b * block, first)
        b = end


cdef inline int scan_stretch(
    Search* search, const Entry* entries, Py_ssize_t n, Py_ssize_t n_before, double* left,
    Buffer* scratch,
) except -1 nogil:
    """Try the cuts between `n` entries. `left` sums the rows before them, and is spoilt."""
    cdef const Targets* targets = search.targets
    cdef Py_ssize_t start = max(search.min_below - n_before - 1, 0)
    cdef Py_ssize_t end = min(search.max_below - n_before, n - 1)
    cdef Py_ssize_t n_blocks, block = SCALAR_BLOCK
    cdef bint has_bounds = targets.labels != NULL or targets.n_outputs == 1
    if start >= end or rank_of(entries[start]) == rank_of(entries[end]):
        return 0
    if end - start > block and rank_of(entries[end - block]) == rank_of(entries[end]):
        end = count_below(entries, end, rank_of(entries[end]))  # the last value's rows need no sum
    if start + 1 == end:
        add_rows(targets, entries, end, left)
        offer(search, left, n_before + end)
        return 0
    add_rows(targets, entries, start, left)
    if not is_scalar(targets):
        block = max(block, 4 * targets.width)
    if end - start >= MIN_BLOCKS * block and has_bounds and not search.has_negligible_rows:
        n_blocks = (end - start) // block
        scan_blocks(search, entries + start, n_blocks, block, n_before + start, left, scratch)
        start += n_blocks * block
    scan_rows(search, entries + start, end - start, n_before + start, left)
    return 0


cdef inline int scan_cuts(
    Search* search, const Layout* layout, double* left, Buffer* scratch
) except -1 nogil:
    """Try every cut of a segment, lowest first."""
    cdef const Targets* targets = search.targets
    cdef const Entry* above = layout.entries + layout.n_negative
    cdef Py_ssize_t n_above = layout.n_stored - layout.n_negative
    cdef Py_ssize_t n_before = layout.n_negative + layout.n_zeros
    if search.min_below <= layout.n_negative > 0:
        clear_sums(targets, left)
        scan_stretch(search, layout.entries, layout.n_negative, 0, left, scratch)
        clear_sums(targets, left)
        add_rows(targets, layout.entries, layout.n_negative, left)
        offer(search, left, layout.n_negative)
    if search.max_below < n_before:
        return 0
    clear_sums(targets, left)
    if layout.n_zeros:
        add_rows(targets, above, n_above, left)
        combine_sums(targets, left, search.total, -1, left)
        offer(search, left, n_before)
    return scan_stretch(search, above, n_above, n_before, left, scratch)
