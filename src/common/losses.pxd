# The losses of the criteria. cart_core/_parameters/criteria.py says which criterion has which.

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, log, log1p


cdef enum Loss:
    SQUARED_LOSS
    ABSOLUTE_LOSS
    POISSON_LOSS
    GAMMA_LOSS
    BRIER_LOSS
    ERROR_COST  # of a wrong class, when pruning by error


cdef inline double log_ratio_term(double observed, double expected) noexcept nogil:
    """o ln(o/e) − (o − e), of which entropy and the deviances are made.

    The second part sums to zero over a node, and cancels the rounding in the first.
    """
    cdef double excess = observed - expected
    if observed <= 0 or expected <= 0:
        return max(-excess, 0.0)
    if 2 * observed < expected:
        return observed * log(observed / expected) - excess
    return observed * log1p(excess / expected) - excess


cdef inline double loss_of(Loss loss, double y, double value) noexcept nogil:
    """What a row of unit weight loses when a number is predicted for it."""
    if loss == SQUARED_LOSS:
        return (y - value) * (y - value)
    if loss == ABSOLUTE_LOSS:
        return fabs(y - value)
    if loss == GAMMA_LOSS:
        return 2 * log_ratio_term(1, y / value)
    return 2 * log_ratio_term(y, max(value, DBL_EPSILON))  # a fold may have had no events
