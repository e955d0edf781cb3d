"""95% intervals for a rate and for a mean. benchmarks/intervals.py measures how well they cover."""

import numpy as np

from .._support.arrays import Floats

#: The normal distribution's 97.5% point.
Z = 1.959963984540054

#: For up to three events, the Poisson mean that gives so many or more 5% of the time. At four it
#: joins Wilson's bound.
_FEW_EVENTS = (0, 0.5, 1, 1.5, 2, 3, 4)
_POISSON_BOUNDS = (0, 0.001966, 0.051293, 0.175923, 0.355362, 0.817691, 1.6)
_T_OF_FEW = (12.706205, 4.302653, 3.182446, 2.776445, 2.570582)


def least_rate(events: Floats, others: Floats) -> Floats:
    """The lower end of Wilson's interval, from counts that need not be whole.

    Wilson's bound is too high for one to three events, where it covers as little as 84%.
    """
    n = events + others
    # The product of the two ends is events² / (n (n + Z²)), which spares a subtraction.
    high = events + Z**2 / 2 + Z * np.sqrt(events * others / n + Z**2 / 4)
    poisson = np.interp(events, _FEW_EVENTS, _POISSON_BOUNDS, right=np.inf)
    low: Floats = np.minimum(events**2 / high, poisson) / n
    return low


def student_point(freedom: Floats) -> Floats:
    """The 97.5% point of Student's t, for degrees of freedom from 1 up."""
    terms = (
        (79 * Z**9 + 776 * Z**7 + 1482 * Z**5 - 1920 * Z**3 - 945 * Z) / 92160,
        (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384,
        (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96,
        (Z**3 + Z) / 4,
        Z,
    )
    few = np.interp(freedom, np.arange(1, 6), _T_OF_FEW)
    return np.where(freedom <= 5, few, np.polyval(terms, 1 / np.maximum(freedom, 5)))


def reach(point: Floats, variance: Floats, growth: Floats) -> Floats:
    """How far a mean may be from its estimate, where its variance grows by so much a unit.

    It solves d² = point² (variance + growth × d), as Wilson's interval does for a rate. With no
    growth, it gives Student's interval.
    """
    half = point**2 * np.maximum(growth, 0) / 2
    distance: Floats = half + np.sqrt(half**2 + point**2 * variance)
    return distance


def poisson_interval(counts: Floats) -> tuple[Floats, Floats]:
    """Byar's interval for the mean of a Poisson count, which need not be whole."""

    def end(n: Floats, z: float) -> Floats:
        bound: Floats = n * np.maximum(1 - 1 / (9 * n) + z / (3 * np.sqrt(n)), 0) ** 3
        return bound

    return end(np.maximum(counts, 1e-9), -Z), end(counts + 1, Z)
