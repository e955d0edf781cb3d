"""Match labels to classes, whatever types hold them."""

from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base import short_repr
from .._targets import check_classes, factorize
from ._inputs import as_numbers, only_column, read_beside, read_values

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
        return positions(self.distinct, classes).take(self.codes)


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


def find_positive(positive: Any, classes: Classes) -> int:
    """The position of the class of interest: by default the second of two."""
    if positive is None:
        if len(classes) > 2:
            raise ValueError(f"There are {len(classes)} classes. Name one with positive=.")
        return len(classes) - 1
    position = int(positions([positive], classes)[0])
    if position < 0:
        raise ValueError(
            f"positive={positive!r} is not among the classes {short_repr(list(classes))}. "
            "If it is a class that does not occur here, list it in classes=."
        )
    return position


class Scored(NamedTuple):
    """Rows with a score for each class, or only for the class at `positive`."""

    classes: Classes
    codes: Codes
    scores: NDArray[np.float64]
    positive: int | None

    @classmethod
    def read(cls, y: Any, scores: Any, classes: Any, positive: Any) -> "Scored":
        labels = Labels.read("y", only_column(read_values("y", y)[0]))
        numbers = read_scores(scores, len(labels.codes))
        known = labels.distinct if classes is None else read_given(classes, labels.distinct)
        if classes is None and numbers.shape[1] <= 2:
            known = both_of_a_pair(known)
        check_columns(numbers, known)
        if len(known) == 1 and classes is None and positive is None:
            raise ValueError(
                f"y holds only {known[0]!r}, so it is unclear which class the probabilities are "
                "of. Give classes= or positive=."
            )
        is_plural = positive is None and len(known) > 2
        position = None if is_plural or not known else find_positive(positive, known)
        return cls(known, labels.among(known), numbers, position)

    def of_positive(self) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
        """Which rows are of the class of interest, and their scores for it."""
        position = find_positive(None, self.classes) if self.positive is None else self.positive
        return self.codes == position, self.scores[:, position if self.scores.shape[1] > 1 else 0]


def read_scores(scores: Any, n_rows: int) -> NDArray[np.float64]:
    return as_numbers("probabilities", read_beside("probabilities", scores, n_rows))


def check_columns(scores: NDArray[np.float64], classes: Classes) -> None:
    """There must be a column for each class, or one for two."""
    n_columns = scores.shape[1]
    if classes and len(classes) != n_columns and (len(classes), n_columns) != (2, 1):
        raise ValueError(
            f"probabilities has {n_columns} column(s), but the classes are "
            f"{short_repr(list(classes))}. Give a column for each class, and name the columns "
            "with classes= if y lacks some."
        )


def _key(label: Any) -> Any:
    """One form for the equal times that hash apart."""
    if isinstance(label, np.datetime64 | np.timedelta64):
        return label.astype(f"{label.dtype.kind}8[us]").item()
    if isinstance(label, datetime) and label.tzinfo is not None:
        return label.astimezone(UTC).replace(tzinfo=None)
    return datetime(label.year, label.month, label.day) if type(label) is date else label
