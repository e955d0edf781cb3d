"""What an evaluation is told before it sees a row: the target, and the class of interest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..._model.model import Target
from ..._model.unwrap import fitted_of
from ..._support.arrays import Floats
from .._classes import Classes, as_classes, positions
from .._interest import Tally, class_of_interest, refuse_positive, training_tallies


@dataclass(frozen=True, eq=False)
class Terms:
    target: Target
    #: The class that the caller named, if any.
    positive: Any
    #: For each output, how common its classes were in training.
    tallies: Sequence[Tally]
    #: The model's root, which tells one model's sums from another's.
    root: Floats | None = None
    #: Whether the model aims at medians, so that the null model should too.
    fits_medians: bool = False

    def __post_init__(self) -> None:
        if not self.classes:
            refuse_positive(self.positive)
        elif all(position is None for position in self.named):
            class_of_interest(self.classes[0], self.positive)  # refuses a class that none has

    @classmethod
    def of(cls, estimator: Any, positive: Any) -> "Terms":
        remedy = "For any other model, pass its predictions to cart_core.evaluate_predictions."
        fitted = fitted_of(estimator, remedy)
        if fitted.target.survival is not None:
            raise ValueError(
                "A survival model is judged on pairs of rows and on whole curves, which neither "
                "one prediction a row nor separate parts of a table can give. Collect the rows, "
                "and call cart_core.evaluate(model, X, y)."
            )
        fits_medians = estimator.criterion == "absolute_error"
        tallies = training_tallies(estimator) if fitted.target.classes else ()
        return cls(fitted.target, positive, tallies, fitted.baseline, fits_medians)

    @cached_property
    def classes(self) -> list[Classes]:
        return [as_classes(output) for output in self.target.classes]

    @cached_property
    def named(self) -> list[int | None]:
        """The position of `positive` in each output that has it."""
        found = [int(positions([self.positive], classes)[0]) for classes in self.classes]
        return [None if position < 0 else position for position in found]

    @property
    def candidates(self) -> list[list[int]]:
        """For each output, the classes whose AUC may be wanted once all the rows are in."""
        extremes = np.eye(2)  # rows that are all of one class, and all of the other
        return [
            list(range(len(classes)))
            if named is None and len(classes) != 2
            else sorted({self.positive_of(output, totals) or 0 for totals in extremes})
            for output, (classes, named) in enumerate(zip(self.classes, self.named, strict=True))
        ]

    def positive_of(self, output: int, totals: Floats) -> int | None:
        """The position of an output's class of interest, given the weight of each class."""
        positive = None if self.named[output] is None else self.positive
        return class_of_interest(self.classes[output], positive, self.tallies[output], totals)

    def agree_with(self, other: "Terms") -> bool:
        is_alike = (self.target.names, self.named) == (other.target.names, other.named)
        return is_alike and np.array_equal(np.asarray(self.root), np.asarray(other.root))
