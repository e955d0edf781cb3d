"""Which class the figures and pictures are about. Every caller decides it here."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.forest import Forest
from .._model.model import Model
from .._support.text import short_repr
from ._classes import Classes, as_classes, positions

#: The weight of each class in some rows; None if it is not known.
Tally = NDArray[Any] | None

_YES_WORDS = ("1", "true", "yes")
#: A letter means yes only beside its opposite: "y" beside "x" does not.
_YES_LETTERS = {frozenset("ny"): "y", frozenset("ft"): "t"}
#: A sample that was balanced on purpose is this close to even, and hides which class is rare.
_NEARLY_EVEN = 0.05


def class_of_interest(classes: Classes, positive: Any, *tallies: Tally) -> int | None:
    """The position of `positive`; else, of two classes, of 1, True or yes, else of the rarer.

    Among more or fewer classes there is none unless it is named. The first of `tallies` that is
    clearly uneven says which class is rarer.
    """
    if positive is not None:
        position = int(positions([positive], classes)[0])
        if position < 0:
            raise ValueError(
                f"positive={positive!r} is not among the classes {short_repr(list(classes))}."
            )
        return position
    if len(classes) != 2:
        return None
    says_yes = _says_yes(classes)
    if sum(says_yes) == 1:
        return says_yes.index(True)
    shares = [tally[0] / tally.sum() for tally in tallies if tally is not None and tally.any()]
    for margin in (_NEARLY_EVEN, 0.0):
        for share in shares:
            if abs(share - 0.5) > margin + 1e-12:
                return int(share > 0.5)
    return 1


def find_positive(classes: Classes, positive: Any, tally: Tally) -> int:
    """As `class_of_interest`, for a measure whose classes may be only those that occur."""
    try:
        return class_of_interest(classes, positive, tally) or 0
    except ValueError as error:
        remedy = "If it is a class that does not occur here, list it in classes=."
        raise ValueError(f"{error} {remedy}") from None


def training_tallies(estimator: Any) -> Sequence[Tally]:
    """For each output, how common its classes were in training, before any class weights.

    They come before the rows being scored, so that one model has one class of interest.
    """
    fitted = getattr(estimator, "model_", None)
    if isinstance(fitted, Model):
        return tree_tallies(fitted)
    if isinstance(fitted, Forest) and estimator.class_weight is None:
        return fitted.target.per_output(fitted.baseline)
    return [None] * getattr(estimator, "n_outputs_", 1)


def tree_tallies(model: Model) -> Sequence[Tally]:
    if model.observed is None:
        return [None] * len(model.target.names)
    return model.target.per_output(model.observed[0].astype(np.float64))


def interest_of_tree(model: Model, positive: Any) -> int | None:
    """The class of interest of a tree's first output, where there are no other rows to go by."""
    if not model.target.classes:
        refuse_positive(positive)
        return None
    return class_of_interest(as_classes(model.target.classes[0]), positive, tree_tallies(model)[0])


def refuse_positive(positive: Any) -> None:
    """For regression."""
    if positive is not None:
        raise ValueError(f"positive={positive!r} names a class, but numbers are predicted here.")


def _says_yes(classes: Classes) -> list[bool]:
    words = [
        label.decode("latin-1") if isinstance(label, bytes) else label
        for label in classes
        if isinstance(label, str | bytes)
    ]
    if len(words) < len(classes):
        return [isinstance(label, int | float) and label == 1 for label in classes]
    words = [word.strip().lower() for word in words]
    return [word in (*_YES_WORDS, _YES_LETTERS.get(frozenset(words))) for word in words]
