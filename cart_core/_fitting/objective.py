"""Targets, weights, priors and losses in the form that the core works on."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core._codes import extremes
from .._parameters.criteria import Loss, Measure, Summary
from .._support.arrays import Floats
from .training_set import TrainingSet

#: A lighter weight changes no sum beside the heaviest, and its cube would underflow.
_LIGHTEST = 2.0**-200


class Objective:
    """What a tree is grown to predict.

    The targets and weights are divided by powers of two, which is exact, so that no unit can
    overflow their squares. Priors and losses become a *mass* for each class, by which splitting
    multiplies its weight (the altered priors of Breiman et al. 1984, section 4.4).

    With exposures, the targets are rates, and a row's mass is its weight times its exposure.
    """

    def __init__(self, data: TrainingSet) -> None:
        target, y, weights, settings = data.target, data.y, data.weights, data.settings
        self.criterion = criterion = settings.criterion
        self.weight_unit = 1.0 if weights is None else _unit_of(weights)
        self.weights = (
            None if weights is None else np.maximum(weights / self.weight_unit, _LIGHTEST)
        )
        self.total_weight = float(len(y) if self.weights is None else self.weights.sum())
        self.exposure_unit = 1.0 if data.exposure is None else _unit_of(data.exposure)
        self.exposure = None if data.exposure is None else data.exposure / self.exposure_unit
        size = self.total_weight if self.exposure is None else self.weigh(self.exposure).sum()
        #: The observations in a unit of weight, or of weighted exposure if there is any.
        self.per_size = data.observations.total / float(size)
        self.monotonic = (
            None if settings.monotonic is None else np.array(settings.monotonic, np.int8)
        )
        self.prunes_by_error = target.kind == "classes" and settings.prune_by == "error"
        #: Whether held-out rows are judged by the Brier score, though the risk is another.
        self.is_judged_apart = (
            criterion.loss == Loss.BRIER
            and criterion.measure != Measure.QUADRATIC
            and not self.prunes_by_error
        )
        self.class_masses: Floats | None = None
        #: [true][predicted], per unit of mass.
        self.costs: Floats | None = None
        self._severities: Floats | None = None
        #: Where each class is among the core's values, if not in its own place.
        self.places: NDArray[np.intp] | None = None

        sizes = [len(classes) for classes in target.classes] or [1] * y.shape[1]
        starts: list[int] = []
        for size in sizes:
            starts += [len(starts)] * size
        #: For each of a node's values, where those of its output start.
        self.output_starts = np.array(starts, np.int32)
        self.y_unit = 1.0
        if target.classes:
            if settings.priors is not None or target.loss_matrix is not None:
                self._alter_priors(y[:, 0], sizes[0], settings.priors, target.loss_matrix)
            places = np.arange(len(starts))
            # Ties between splits go by the classes' order, which should not depend on their names.
            # A tie between classes, and a monotonic constraint, do go by their sorted order.
            if not self.prunes_by_error and settings.monotonic is None:
                places = np.concatenate(data.class_ranks) + self.output_starts
                if places.tolist() != list(range(len(places))):
                    self.places = places
                if self.class_masses is not None:
                    self.class_masses = self.class_masses[places.argsort()]
            labels = y if len(sizes) == 1 else y + np.unique(starts)
            self.y = np.ascontiguousarray(places.astype(np.float64).take(labels))
        else:
            self.y_unit = _unit_of(y)
            self.y = np.divide(y, self.y_unit, dtype=np.float64, order="C")
            if self.exposure is not None:
                self.y /= self.exposure[:, None]
                self.y_unit /= self.exposure_unit
        #: Poisson: the events that the root's rate is worth in each node's.
        self.prior_events = self._one_event() if criterion.summary == Summary.RATES else 0.0
        #: Rates of rare events need stronger guards against chance than other targets do. These
        #: are the rows for each one that has events, and the least that noise gains for a level.
        self.rarity, self.least_chance_gain = 1.0, 0.0
        if target.exposure is not None and self.exposure is not None:
            self.rarity = self.total_weight / float(self.weigh(y.any(axis=1) * 1.0).sum() or 1)
            self.least_chance_gain = self.prior_events
        self._impurity_unit = math.prod(
            [self.weight_unit] + [self.y_unit * self.exposure_unit] * criterion.power
        )

    def weigh(self, values: Floats) -> Floats:
        """A value for each row, times the row's weight."""
        return values if self.weights is None else values * self.weights

    def _one_event(self) -> float:
        """One event, as in rpart; but less if the rows with events average less than one each."""
        events = self.y if self.weights is None else self.y * self.weights[:, None]
        if self.exposure is not None:
            events = events * self.exposure[:, None]
        one = 1 / self.weight_unit / (self.y_unit * self.exposure_unit)
        mean = float(events.sum()) / max(int(np.count_nonzero(events)), 1)
        return max(min(one, mean), mean * 1e-100)

    def _alter_priors(
        self, y: NDArray[Any], n_classes: int, priors: Floats | None, loss: Floats | None
    ) -> None:
        shares = np.bincount(y, self.weights, n_classes) / self.total_weight
        priors = shares if priors is None else np.where(shares > 0, priors, 0.0)
        if not priors.any():
            raise ValueError("priors gives no weight to any class that the rows hold.")
        priors = priors / priors.sum()
        masses = np.divide(priors, shares, out=np.zeros(n_classes), where=shares > 0)
        if loss is not None and n_classes > 1:
            self._severities = loss.sum(axis=1) / (loss.sum(axis=1) @ priors)
            masses *= self._severities
            self.costs = np.ascontiguousarray(loss / self._severities[:, None])
        self.class_masses = masses

    def in_users_units(self, impurity: float) -> float:
        return min(impurity * self._impurity_unit, sys.float_info.max) if impurity else 0.0

    def make_predictions(self, values: Floats) -> None:
        """Put node values in the user's terms. Probabilities follow the priors, but not losses."""
        if self.places is not None:
            values[:] = values.take(self.places, axis=1)
        if self._severities is not None:
            values /= self._severities
            values /= values.sum(axis=1, keepdims=True)
        elif self.y_unit != 1:
            values *= self.y_unit

    def undo_predictions(self, values: Floats) -> Floats:
        """Predictions as a grown tree would hold them."""
        values = values / self.y_unit
        if self._severities is not None:
            values *= self._severities
            values /= values.sum(axis=1, keepdims=True)
        return values if self.places is None else values.take(self.places.argsort(), axis=1)


def _unit_of(values: Floats) -> float:
    """The power of two at or just below the largest magnitude."""
    low, high = extremes(values)
    largest = max(high, -low)
    return math.ldexp(0.5, math.frexp(largest)[1]) if largest > 0 else 1.0
