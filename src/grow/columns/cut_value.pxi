# Places a cut between two neighbouring values.

from libc.float cimport DBL_EPSILON, DBL_MAX, FLT_EPSILON
from libc.math cimport INFINITY, NAN, fabs, frexp, rint
from libc.stdint cimport uint8_t
from table cimport Table, value_at

cdef enum:
    MAX_EXACT_POWER = 22
    MAX_FLOAT32_STEPS = 1 << 22  # float32 keeps so many steps of a decimal grid well apart
    MAX_SURE_STEPS = 1 << 12  # a longer decimal seldom seems to lie on so few by chance
    N_GRID_SAMPLES = 512
    MAX_TRIES = 9

cdef enum:  # how a person writes a column's values; cart_core/_fitting/growth.py mirrors this
    DECIMAL
    CODE  # of a level, or true and false
    DAYS  # in microseconds, as is a time
    TIME


cdef double[MAX_EXACT_POWER + 1] POWERS_OF_TEN = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
]

#: A day, an hour, a minute and a second.
cdef double[4] TIME_STEPS = [86400e6, 3600e6, 60e6, 1e6]


cdef inline double without_noise(double value, double noise) noexcept nogil:
    """A short decimal within `noise` of the value, if there is one, else the value."""
    cdef int step = 16, power = 0
    cdef double rounded
    # The finest decimal grid that is still coarser than the noise.
    while step:
        if power + step <= MAX_EXACT_POWER and POWERS_OF_TEN[power + step] * noise <= 0.5:
            power += step
        step >>= 1
    rounded = rint(value * POWERS_OF_TEN[power]) / POWERS_OF_TEN[power]
    return rounded + 0.0 if fabs(rounded - value) <= noise else value


cdef double cut_between(double low, double high, bint is_float32) noexcept nogil:
    """A cut with low < cut <= high: the midpoint where that works, and finite if it can be."""
    cdef double middle, cut, epsilon = DBL_EPSILON
    if low == -INFINITY:
        return 0 if high == INFINITY else high
    if high == INFINITY:
        return high if low == DBL_MAX else min(low + max(fabs(low), 1.0), DBL_MAX)
    middle = low / 2 + high / 2
    if not low < middle <= high:
        return high
    if low == rint(low) and high == rint(high):
        return middle
    if is_float32:
        epsilon = FLT_EPSILON / 2
    cut = without_noise(middle, epsilon * max(fabs(low), fabs(high)))
    return cut if low < cut <= high else middle


cdef int count_decimals(const Table* table, const Segment* segment) noexcept nogil:
    """The most decimals among evenly spaced values of a column, if float32 can hold them."""
    cdef Py_ssize_t i, n = min(segment.count, <Py_ssize_t>N_GRID_SAMPLES), n_too_long = 0
    cdef int decimals, most = 0, most_sure = 0
    cdef double value, steps
    for i in range(n):
        value = value_at(table, slot_of(segment.entries[i * segment.count // n]), segment.feature)
        for decimals in range(most, MAX_EXACT_POWER):
            steps = fabs(value) * POWERS_OF_TEN[decimals]
            if not steps <= MAX_FLOAT32_STEPS:
                n_too_long += 1
                break
            if fabs(steps - rint(steps)) <= steps * FLT_EPSILON / 2:
                most = decimals
                most_sure = decimals if steps <= MAX_SURE_STEPS else most_sure
                break
        if n_too_long > 8 + i // 4:  # these are not short decimals, though some may seem so
            return most_sure
    return most


cdef inline bint parts_copies(double cut, int decimals) noexcept nogil:
    """Whether a cut lies between a value that the column could hold and its float32 copy.

    float32(0.7) is below 0.7, so `x < 0.7` would send the two different ways.
    """
    cdef double scale = POWERS_OF_TEN[decimals], steps = rint(cut * scale)
    return decimals and fabs(steps) <= MAX_FLOAT32_STEPS and (
        (steps / scale < cut) != (<float>(steps / scale) < cut)
    )


cdef inline double shortest_decimal(double middle, double reach, int decimals) noexcept nogil:
    """The cut with the fewest digits within `reach` of `middle`; NaN if it would take over 15."""
    cdef int i, power, coarsest
    cdef double cut, place, nearest, scale
    if not 1e-15 * fabs(middle) < reach < 1e20:
        return NAN
    frexp(reach, &coarsest)
    # This grid's step is over twice the reach. If a coarser one has a point there, so has it.
    coarsest = <int>(0.30103 * (coarsest + 1) + 1001) - 1000
    for power in range(coarsest, max(coarsest - 4, -MAX_EXACT_POWER), -1):
        scale = POWERS_OF_TEN[abs(power)]
        place = middle / scale if power >= 0 else middle * scale
        nearest = rint(place)
        for i in range(MAX_TRIES):  # outward from the nearest, on both sides in turn
            cut = nearest + (i + 1) // 2 * (1 if (i & 1) == (place > nearest) else -1)
            cut = (cut * scale if power >= 0 else cut / scale) + 0.0
            if fabs(cut - middle) > reach:
                break
            if not parts_copies(cut, decimals):
                return cut
    return NAN


cdef double round_cut(double low, double high, uint8_t notation, int decimals) noexcept nogil:
    """The number that a person would say, in the middle half of the gap; NaN if there is none."""
    cdef double step, cut, middle = low / 2 + high / 2, reach = (high - low) / 4
    cdef Py_ssize_t i
    if notation == CODE:
        return NAN
    # Among whole numbers, `< 3` parts the values just as `< 2.5` does.
    if notation == DAYS:
        return rint(middle / TIME_STEPS[0] + 0.25) * TIME_STEPS[0]
    for i in range(4 * (notation == TIME)):
        step = TIME_STEPS[i]
        cut = rint(middle / step + 1e-3) * step
        if fabs(cut - middle) <= reach or cut == high and low == rint(low / step) * step:
            return cut
    if not decimals and low == rint(low) and high == rint(high):
        return high if high - low == 1 else shortest_decimal(middle + 0.5, max(reach, 0.5), 0)
    return shortest_decimal(middle, reach, decimals)
