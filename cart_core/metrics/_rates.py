"""Measures of predicted rates, against counts of events over exposures."""

import math
from typing import NamedTuple

import numpy as np

from .._support.arrays import Floats
from ._errors import over_outputs
from ._inputs import Weights, average, shares, total_weight
from ._intervals import poisson_interval
from ._segments import Segments, ratio

#: A segment's dispersion is blended with that of them all, which counts as so many events.
_POOLED_EVENTS = 20


def deviances(events: Floats, expected: Floats) -> Floats:
    """Each count's Poisson deviance. It is infinite for events where none were expected."""
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.where(events > 0, events * (np.log(events) - np.log(expected)), 0)
    return np.asarray(np.maximum(2 * (logs - events + expected), 0))


class Deviances(NamedTuple):
    """One output over some rows. All but `weight` are weighted means over the rows."""

    weight: float
    events: float
    exposure: float
    expected: float
    deviance: float
    #: That of the rows' own overall rate.
    null_deviance: float

    @classmethod
    def gather(cls, events: Floats, rates: Floats, exposure: Floats, weights: Weights) -> Deviances:
        if weights is not None and not weights.all():
            kept = weights > 0
            events, rates, exposure, weights = (a[kept] for a in (events, rates, exposure, weights))
        if rates.min(initial=0) < 0:
            raise ValueError(f"A rate cannot be negative, but one of {rates.min():g} is predicted.")
        expected = rates * exposure
        means = [average(each, weights) for each in (events, exposure, expected)]
        overall = means[0] / (means[1] or 1)
        losses = (deviances(events, each) for each in (expected, overall * exposure))
        weight = total_weight(weights, len(events))
        return cls(weight, *means, *(average(each, weights) for each in losses))

    def merge(self, other: Deviances) -> Deviances:
        parts = np.array(shares(self.weight, other.weight))
        means = np.array([self[1:], other[1:]])
        both = Deviances(self.weight + other.weight, *(parts @ means).tolist())
        # The null model now also loses what sets the two chunks' rates apart.
        between = float(parts @ deviances(means[:, 0], both.rate * means[:, 1]))
        return both._replace(null_deviance=both.null_deviance + between)

    @property
    def rate(self) -> float:
        return self.events / (self.exposure or 1)

    @property
    def explained(self) -> float:
        """The share of the null model's deviance that is gone. As for R², if that is none."""
        if not self.null_deviance:
            return float(self.deviance == 0)
        return 1 - self.deviance / self.null_deviance

    def of_null(self) -> Deviances:
        return self._replace(expected=self.events, deviance=self.null_deviance)

    def figures(self) -> dict[str, float]:
        return {
            "deviance": self.deviance,
            "deviance_explained": self.explained,
            "actual_over_expected": self.events / self.expected if self.expected else math.nan,
        }

    def totals(self) -> dict[str, float]:
        means = {"events": self.events, "expected": self.expected, "exposure": self.exposure}
        return {name: mean * self.weight for name, mean in means.items()}


def deviance_explained(events: Floats, rates: Floats, exposure: Floats, weights: Weights) -> float:
    """The mean over the outputs. `events` and `rates` are rows × outputs."""
    outputs = zip(events.T, rates.T, strict=True)
    return over_outputs([Deviances.gather(*each, exposure, weights).explained for each in outputs])


class EventRates(NamedTuple):
    """Each segment's weighted events and exposure."""

    events: Floats
    exposure: Floats
    #: The variance of `events` over their mean: 1 for Poisson counts that have no weights.
    dispersion: Floats

    @classmethod
    def of(cls, segments: Segments, events: Floats, exposure: Floats) -> EventRates:
        """Counts often vary more than Poisson's law says. They are never taken to vary less."""
        means = [np.nan_to_num(segments.average(each)) for each in (events, exposure)]
        units, size = segments.units / segments.units.max(), float(events.max()) or 1.0
        rates = np.nan_to_num(ratio(*means))
        expected = rates[segments.of_row] * exposure / size
        # A row pulls its segment's rate toward its own, and so hides part of its error.
        total = (means[1] * segments.totals)[segments.of_row]
        hidden = np.nan_to_num(ratio(segments.units * exposure, total))
        seen, due = (
            np.nan_to_num(segments.average(units * each)) * segments.coverage
            for each in (size * (events / size - expected) ** 2, expected * (1 - hidden))
        )
        is_known = segments.sizes > 1 + 1e-9
        pooled = seen[is_known].sum() / (due[is_known].sum() or math.inf)
        unit = ratio(segments.average(units * exposure), means[1]) * segments.units.max()
        totals = [each * segments.totals for each in means]
        n_own = np.nan_to_num(np.minimum(totals[0] / unit, segments.sizes - 1)) * is_known
        own = np.nan_to_num(ratio(seen, due))
        blended = (n_own * own + _POOLED_EVENTS * pooled) / (n_own + _POOLED_EVENTS)
        return cls(totals[0], totals[1], unit * np.maximum(blended, 1))

    @property
    def rate(self) -> Floats:
        return ratio(self.events, self.exposure)

    def interval(self) -> tuple[Floats, Floats, Floats]:
        """The rate, and the ends of its 95% interval, by Byar's form of the exact Poisson one."""
        ends = poisson_interval(self.events / self.dispersion)
        low, high = (ratio(end * self.dispersion, self.exposure) for end in ends)
        return self.rate, low, high
