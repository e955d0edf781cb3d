# The term of which entropy and Poisson deviance are made.

from libc.math cimport log, log1p


cdef inline double log_ratio_term(double observed, double expected) noexcept nogil:
    """o ln(o/e) − (o − e). The second part sums to zero, and cancels the first's rounding."""
    cdef double excess = observed - expected
    if observed <= 0 or expected <= 0:
        return max(-excess, 0.0)
    if 2 * observed < expected:
        return observed * log(observed / expected) - excess
    return observed * log1p(excess / expected) - excess
