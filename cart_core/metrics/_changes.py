"""Whether segments differ between two samples by more than chance would make them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._support.arrays import Floats
from ._rates import EventRates, deviances
from ._segments import Moments, Segments, ratio

#: The normal distribution's 95% point.
_Z_ONE_SIDED = 1.6448536269514722


class Proportions(NamedTuple):
    """Segments × (the rest, some part): their observations, and the weight of one."""

    counts: Floats
    units: Floats

    @classmethod
    def of_events(cls, segments: Segments, is_event: NDArray[np.bool_]) -> "Proportions":
        return cls(*segments.effective_counts(is_event))

    @classmethod
    def of_coverage(cls, segments: Segments) -> "Proportions":
        shares = segments.coverage
        own = np.nan_to_num(ratio(shares**2, segments.sizes))
        usual = own.sum()
        parts, squares = np.stack([1 - shares, shares], 1), np.stack([usual - own, own], 1)
        # As for events, one observation of the usual weight steadies a segment that has few.
        units = (squares + usual**2) / (parts + usual)
        return cls(parts / units, units)


def proportion_p_values(first: Proportions, second: Proportions) -> Floats:
    """The likelihood-ratio test with Yates's correction, which is close to Fisher's exact test."""
    (b, a), (d, c) = first.counts.T, second.counts.T
    # If the weighted odds are the same in both, the counts have this ratio of odds.
    odds = first.units[:, 0] / first.units[:, 1] * second.units[:, 1] / second.units[:, 0]
    # The excess e in `a` solves (a - e)(d - e) = odds (b + e)(c + e).
    slope, gap = a + d + odds * (b + c), a * d - odds * b * c
    excess = ratio(2 * gap, slope + np.sqrt(np.maximum(slope**2 - 4 * (1 - odds) * gap, 0)))
    signs = np.array([[1], [-1], [-1], [1]])
    expected = np.stack([a, b, c, d]) - signs * excess
    observed = expected + signs * np.sign(excess) * np.maximum(np.abs(excess) - 0.5, 0)
    logs = np.log(np.where((observed > 0) & (expected > 0), ratio(observed, expected), 1))
    return _two_sided(np.sqrt(np.maximum(2 * (observed * logs).sum(axis=0), 0)))


def mean_p_values(first: Moments, second: Moments) -> Floats:
    """Welch's test, with the variance that a skewed target would have at the common mean."""
    exponent = max(first.exponent, second.exponent)
    first, second = first.in_units(exponent), second.in_units(exponent)
    change = second.mean - first.mean
    growths = np.sign(change) * np.concatenate([first.growths, -second.growths])
    variance = first.variance + second.variance
    freedoms = first.sizes - 1, second.sizes - 1
    freedom = ratio(
        np.ones_like(variance),
        ratio(ratio(first.variance, variance) ** 2, freedoms[0])
        + ratio(ratio(second.variance, variance) ** 2, freedoms[1]),
    )
    freedom = np.maximum(np.where(variance > 0, freedom, np.minimum(*freedoms)), 1)
    variance = variance + growths.max(axis=0, initial=0) * np.abs(change)
    with np.errstate(divide="ignore", invalid="ignore"):
        squares = np.where((change == 0) & (variance == 0), 0, change**2 / variance)
    # Wallace's (1959) transformation of Student's t to a normal deviate.
    shrunk = (8 * freedom + 1) / (8 * freedom + 3)
    return _two_sided(shrunk * np.sqrt(freedom * np.log1p(squares / freedom)))


def rate_p_values(first: EventRates, second: EventRates) -> Floats:
    """The likelihood ratio test, on as many Poisson events as would tell as much."""
    counts = np.array([each.events / each.dispersion for each in (first, second)])
    exposures = np.array([each.exposure / each.dispersion for each in (first, second)])
    expected = ratio(counts.sum(axis=0), exposures.sum(axis=0)) * exposures
    return _two_sided(np.sqrt(deviances(counts, expected).sum(axis=0)))


def holm(p_values: Floats) -> Floats:
    """Holm's adjustment: under 0.05, the chance of any false alarm among them all is under 5%."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def psi_terms(first: Segments, second: Segments) -> Floats:
    """Each segment's part of the population stability index.

    A segment that just one sample lacks is given half an observation there, not an infinite part.
    """
    p, q = first.coverage, second.coverage
    floor_p, floor_q = (0.5 / each.size for each in (first, second))
    p, q = np.where(p > 0, p, np.minimum(floor_p, q)), np.where(q > 0, q, np.minimum(floor_q, p))
    terms: Floats = (q - p) * np.log(np.where(p > 0, ratio(q, p), 1))
    return terms


def psi_by_chance(first: Segments, second: Segments) -> float:
    """About the index that two samples of one population stay under, 95% of the time."""
    freedom = np.count_nonzero(first.totals + second.totals) - 1
    if not freedom:
        return 0.0
    spread = 2 / (9 * freedom)  # Wilson and Hilferty's approximation of chi-squared
    point = freedom * (1 - spread + _Z_ONE_SIDED * math.sqrt(spread)) ** 3
    return float(point * (1 / first.size + 1 / second.size))


def _two_sided(deviates: Floats) -> Floats:
    return np.array([math.erfc(each / math.sqrt(2)) for each in deviates.tolist()])
