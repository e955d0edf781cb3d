"""Match labels to classes, whatever types hold them."""

from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._support.text import short_repr
from .._table.targets import check_classes, factorize
from ._inputs import only_column, read_values

Classes = tuple[Any, ...]
Codes = NDArray[np.intp]


class Labels(NamedTuple):
    """A column as its sorted distinct labels, and each row's position among them."""

    distinct: Classes
    codes: NDArray[Any]

    @classmethod
    def read(cls, what: str, column: NDArray[Any]) -> "Labels":
        distinct, codes = factorize(what, column)
        check_classes(distinct, what)
        return cls(as_classes(distinct), codes)

    def among(self, classes: Classes) -> Codes:
        """Each row's position in `classes`; -1 if its label is not there."""
        return np.asarray(positions(self.distinct, classes).take(self.codes))


def as_classes(array: NDArray[Any]) -> Classes:
    # `tolist` would turn times in nanoseconds into integers.
    return tuple(array if array.dtype.kind in "mM" else array.tolist())


def positions(labels: Sequence[Any], classes: Classes) -> Codes:
    """Where each label is in `classes`; -1 if it is not."""
    index = {_key(label): position for position, label in enumerate(classes)}
    return np.array([index.get(_key(label), -1) for label in labels], np.intp)


def check_alike(labels: Classes, classes: Classes) -> None:
    """Text against numbers would count as all wrong, which is never what was meant."""
    if labels and classes and isinstance(labels[0], str) != isinstance(classes[0], str):
        raise ValueError(
            f"y holds {labels[0]!r}, but the model predicts classes such as {classes[0]!r}. "
            "Give labels of the type that it was fitted on."
        )


def extended(classes: Classes, labels: Iterable[Any]) -> Classes:
    """`classes`, and then the other labels, sorted."""
    known = set(map(_key, classes))
    others = {_key(label): label for label in labels if _key(label) not in known}
    try:
        return (*classes, *(others[key] for key in sorted(others)))
    except TypeError:
        raise ValueError(
            f"The labels {short_repr(list(others.values()))} are of types that cannot be compared. "
            "Give y and the prediction the same type."
        ) from None


def read_given(classes: Any, labels: Classes = ()) -> Classes:
    """The caller's list of classes, which must hold every one of `labels`."""
    given = as_classes(only_column(read_values("classes", classes)[0]))
    if not given or len(extended((), given)) < len(given):
        raise ValueError(f"classes is {short_repr(list(given))}. List each class once.")
    if others := extended(given, labels)[len(given) :]:
        raise ValueError(f"classes lacks {others[0]!r}, which occurs. List every class.")
    return given


def both_of_a_pair(classes: Classes) -> Classes:
    """A lone 0, 1 or -1 implies its partner, so the positive class is 1 even where it is absent."""
    if len(classes) == 1 and _key(classes[0]) in (-1, 0, 1):
        return (-1, 1) if classes[0] == -1 else (0, 1)
    return classes


def _key(label: Any) -> Any:
    """One form for the equal times that hash apart."""
    if isinstance(label, np.datetime64 | np.timedelta64):
        return label.astype(f"{label.dtype.kind}8[us]").item()
    if isinstance(label, datetime) and label.tzinfo is not None:
        return label.astimezone(UTC).replace(tzinfo=None)
    return datetime(label.year, label.month, label.day) if type(label) is date else label
