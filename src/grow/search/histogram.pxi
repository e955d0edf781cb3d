# Sums by bin and by block of bins, and the exact search for the best cut among them.
#
# Each set of sums follows a 64-bit tally, with the number of rows in its low half and the number
# of observations in its high half. The tally alone says whether a bin is empty, since subtraction
# leaves rounding in the sums.
#
# In place of `abs_sum`, a bin or block has any number that is at least twice the distance between
# half of its amount and the amount before any of its cuts. That is all that `gain_bound` needs.

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memset

cdef enum:
    MAX_BINNED_CLASSES = 32
    MAX_BIN_SUMS = MAX_BINNED_CLASSES + 2
    SCALAR_STRIDE = 4

ctypedef int64_t Tally


cdef inline Tally make_tally(Py_ssize_t n_rows, Py_ssize_t n_observations) noexcept nogil:
    return n_rows + (<Tally>n_observations << 32)


cdef inline Py_ssize_t rows_in(Tally tally) noexcept nogil:
    return <uint32_t>tally


cdef inline Py_ssize_t observations_in(Tally tally) noexcept nogil:
    return tally >> 32


cdef inline Tally* tally_of(const double* sums) noexcept nogil:
    return <Tally*>sums - 1


cdef struct Histogram:
    const Bins* bins
    double* sums
    Py_ssize_t stride
    bint tightens  # the bounds of the blocks that a search opens, for the sake of later ones
    # To read it as votes: the side that most rows take, as a sign, and a histogram of the others.
    # That has the tally and mass of the rows with no side, then the mass of those on the other.
    double sign
    const double* dissent


cdef inline Py_ssize_t block_of(const Bins* bins, Py_ssize_t tier, Py_ssize_t bin) noexcept nogil:
    return bins.tier_starts[tier] + (bin >> tier * TIER_BITS)


cdef inline Py_ssize_t widest_tier(const Bins* bins, Py_ssize_t bin, Py_ssize_t end) noexcept nogil:
    """Of the blocks that begin at `bin` and do not pass `end`."""
    cdef Py_ssize_t tier = 0, size = 1 << TIER_BITS
    while tier + 1 < bins.n_tiers and not bin & size - 1 and bin + size <= end:
        tier, size = tier + 1, size << TIER_BITS
    return tier


cdef inline Tally tally_at(const Histogram* histogram, Py_ssize_t block) noexcept nogil:
    return tally_of(histogram.sums + block * histogram.stride)[0]


cdef inline bint is_held(const Histogram* histogram, Py_ssize_t block) noexcept nogil:
    return tally_at(histogram, block) != 0


cdef inline Py_ssize_t next_held(
    const Histogram* histogram, Py_ssize_t bin, Py_ssize_t end
) noexcept nogil:
    """The first bin from `bin` on that has rows, or `end`."""
    cdef Py_ssize_t tier
    while bin < end and not is_held(histogram, bin):
        tier = widest_tier(histogram.bins, bin, end)
        while tier and is_held(histogram, block_of(histogram.bins, tier, bin)):
            tier -= 1
        bin += <Py_ssize_t>1 << tier * TIER_BITS
    return bin


cdef inline Tally add_block(
    const Histogram* histogram, const Targets* targets, Py_ssize_t block, const double* before,
    double* after,
) noexcept nogil:
    """Add the block's sums to `before`, and return its tally."""
    cdef const double* sums = histogram.sums + block * histogram.stride
    cdef const double* dissent
    cdef double mass
    if not histogram.dissent:
        if histogram.stride == SCALAR_STRIDE:
            after[0], after[1], after[2] = (
                before[0] + sums[0], before[1] + sums[1], before[2] + sums[2]
            )
        else:
            combine_sums(targets, after, before, 1, sums)
        return tally_of(sums)[0]
    dissent = histogram.dissent + block * SCALAR_STRIDE
    mass = sums[0] - dissent[0]
    after[0], after[2] = before[0] + mass, before[2] + mass
    after[1] = before[1] + histogram.sign * (mass - 2 * dissent[1])
    return tally_of(sums)[0] - tally_of(dissent)[0]


cdef inline Tally add_bins(
    const Histogram* histogram, const Targets* targets, Py_ssize_t bin, Py_ssize_t end, double* sums
) noexcept nogil:
    cdef Py_ssize_t tier, block
    cdef Tally tally = 0
    while bin < end:
        tier = widest_tier(histogram.bins, bin, end)
        block = block_of(histogram.bins, tier, bin)
        if is_held(histogram, block):
            tally += add_block(histogram, targets, block, sums, sums)
        bin += <Py_ssize_t>1 << tier * TIER_BITS
    return tally


cdef inline void tighten(
    const Histogram* histogram, Py_ssize_t tier, Py_ssize_t bin
) noexcept nogil:
    """Work out a block's bound from those of its parts, in which amounts may cancel."""
    cdef double* whole = histogram.sums + block_of(histogram.bins, tier, bin) * SCALAR_STRIDE
    cdef double* part = histogram.sums + block_of(histogram.bins, tier - 1, bin) * SCALAR_STRIDE
    cdef double bound = 0, lead = -whole[1]
    for _ in range(1 << TIER_BITS):
        bound = max(bound, fabs(lead + part[1]) + part[2])
        lead, part = lead + 2 * part[1], part + SCALAR_STRIDE
    whole[2] = bound


cdef Tally scan_histogram(
    Search* search, const Histogram* histogram, Py_ssize_t bin, Py_ssize_t end, double* left,
    Tally tally,
) noexcept nogil:
    """Try the cut after each bin. `left` and `tally` have the rows before them, and then after.

    The search counts observations. A block is opened only if its bound beats the floor.
    """
    cdef const Targets* targets = search.targets
    cdef double[MAX_BIN_SUMS] spare
    cdef double* before = left
    cdef double* after = spare
    cdef Py_ssize_t block, tier = widest_tier(histogram.bins, bin, end)
    cdef Tally added
    while bin < end:
        block = block_of(histogram.bins, tier, bin)
        if is_held(histogram, block):
            added = add_block(histogram, targets, block, before, after)
            if tier and gain_bound(targets, before, after, search.total) > search.floor:
                if histogram.tightens and not histogram.dissent:
                    tighten(histogram, tier, bin)
                tier -= 1
                continue
            before, after, tally = after, before, tally + added
            if not tier and offer(search, before, observations_in(tally)):
                search.best.last_bin = bin
        bin += <Py_ssize_t>1 << tier * TIER_BITS
        tier = widest_tier(histogram.bins, bin, end)
    copy_sums(targets, left, before)
    return tally


cdef inline void sum_tiers_of(const Histogram* histogram, Py_ssize_t stride) noexcept nogil:
    cdef const Bins* bins = histogram.bins
    cdef Py_ssize_t i, k, tier, block
    cdef double[MAX_BIN_SUMS] total
    cdef double* part = histogram.sums
    cdef double* whole
    cdef Tally tally
    for tier in range(1, bins.n_tiers):
        part = histogram.sums + bins.tier_starts[tier - 1] * stride
        whole = histogram.sums + bins.tier_starts[tier] * stride
        for block in range((bins.tier_starts[tier] - bins.tier_starts[tier - 1]) >> TIER_BITS):
            tally = 0
            memset(total, 0, (stride - 1) * sizeof(double))
            for i in range(1 << TIER_BITS):
                if tier == 1 and stride == SCALAR_STRIDE:
                    part[2] = fabs(part[1])
                tally += tally_of(part)[0]
                for k in range(stride - 1):
                    total[k] += part[k]
                part += stride
            tally_of(whole)[0] = tally
            for k in range(stride - 1):
                whole[k] = total[k]
            whole += stride


cdef void sum_tiers(const Histogram* histogram) noexcept nogil:
    """Fill the blocks from the bins."""
    if histogram.stride == SCALAR_STRIDE:  # a constant unrolls the inner loops
        sum_tiers_of(histogram, SCALAR_STRIDE)
    else:
        sum_tiers_of(histogram, histogram.stride)


cdef inline void add_to_tiers(
    const Histogram* histogram, Py_ssize_t bin, Tally tally, double mass, Py_ssize_t component,
    double amount,
) noexcept nogil:
    """Add to one bin, and to the blocks that hold it."""
    cdef double* sums
    cdef Py_ssize_t tier
    for tier in range(histogram.bins.n_tiers):
        sums = histogram.sums + block_of(histogram.bins, tier, bin) * histogram.stride
        tally_of(sums)[0] += tally
        sums[0] += mass
        sums[component] += amount
        if histogram.stride == SCALAR_STRIDE:
            sums[2] = sums[2] + fabs(amount) if tier else fabs(sums[1])


cdef void subtract_histogram(const Histogram* histogram, const Histogram* part) noexcept nogil:
    cdef Py_ssize_t k, stride = histogram.stride
    cdef double* sums = histogram.sums
    cdef const double* other = part.sums
    for _ in range(histogram.bins.count):
        tally_of(sums)[0] -= tally_of(other)[0]
        sums[0], sums[1] = sums[0] - other[0], sums[1] - other[1]
        for k in range(2, stride - 2):
            sums[k] -= other[k]
        sums, other = sums + stride, other + stride
    sum_tiers(histogram)
