"""The columns of a result, and their names, for everything that returns or exports predictions.

A result has ``prediction``, then ``probability_<class>`` for each class. With several outputs they
are ``prediction_<output>`` and ``probability_<output>_<class>``. Where those labels would not give
usable and distinct names, positions stand for them.

A result never replaces a column of the user's. One that the user chose to keep is refused, by
`check_kept`. An export cannot leave out a model's input, so there the result's name gets a ``_``.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._model.model import Target

PREDICTION = "prediction"
#: What a survival model adds.
MEDIAN = "median"
#: The two ends of an interval.
BOUNDS = ("lower", "upper")


class ResultColumn(NamedTuple):
    name: str
    kind: Literal["prediction", "probability"]
    #: The position of its output.
    output: int
    #: For a probability, the position of its class.
    position: int = 0


class Naming(NamedTuple):
    """What a destination makes of names. By default it takes any, and tells all apart."""

    #: What is left of a name when it is compared with another.
    fold: Callable[[str], str] = str
    allows: Callable[[str], bool] = lambda _: True

    def clash(self, names: Iterable[str]) -> str | None:
        """The first name that is taken for an earlier one."""
        seen = set()
        for name in names:
            if self.fold(name) in seen:
                return name
            seen.add(self.fold(name))
        return None

    def accepts(self, names: list[str]) -> bool:
        return all(map(self.allows, names)) and self.clash(names) is None


_ANY_NAME = Naming()


def result_columns(
    outputs: Sequence[str], classes: Sequence[Sequence[str]] = (), naming: Naming = _ANY_NAME
) -> list[ResultColumn]:
    """The columns, in order. `classes` has each output's labels, if probabilities are wanted."""
    # An output's name must fit even into the longest name that is built on it.
    n_classes = max(map(len, classes), default=0)
    if naming.accepts([f"probability_{name}_{n_classes}" for name in outputs]):
        columns = _columns(outputs, classes, naming)
        # Output "a" with class "b_c" would still meet output "a_b" with class "c".
        if naming.accepts([column.name for column in columns]):
            return columns
    return _columns(_positions(outputs), classes, naming)


def output_suffixes(outputs: Sequence[str]) -> list[str]:
    """What each output adds to the name of a result that every output has."""
    return [f"_{name}" for name in outputs] if len(outputs) > 1 else [""]


def quantile_names(shares: Sequence[float]) -> list[str]:
    """Such as ``quantile_0.25``."""
    return [f"quantile_{share!r}".removesuffix(".0") for share in shares]


def check_kept(kept: Iterable[str], results: Iterable[str], naming: Naming = _ANY_NAME) -> None:
    """Refuse columns to pass through that a result, or another of them, would hide."""
    if (name := naming.clash([*results, *kept])) is not None:
        raise ValueError(
            f"The result would have two columns named {name!r}. Rename yours, or do not keep it."
        )


def prediction_arrays(target: Target, predicted: NDArray[Any]) -> list[NDArray[Any]]:
    """The result of `predict` as a column for each output, in the type of its own classes."""
    columns = predicted.reshape(len(predicted), len(target.names)).T
    types = [classes.dtype for classes in target.classes] or [columns.dtype] * len(columns)
    return [column.astype(dtype, copy=False) for column, dtype in zip(columns, types, strict=True)]


def all_probabilities(estimator: Any, X: Any) -> NDArray[np.float64]:
    """The result of `predict_proba`, with the outputs side by side."""
    found = estimator.predict_proba(X)
    return np.hstack(found) if isinstance(found, list) else np.asarray(found)


def _columns(
    outputs: Sequence[str], classes: Sequence[Sequence[str]], naming: Naming
) -> list[ResultColumn]:
    ends = output_suffixes(outputs)
    columns = [ResultColumn(PREDICTION + end, "prediction", i) for i, end in enumerate(ends)]
    for output, labels in enumerate(classes):
        start = f"probability{ends[output]}_"
        if not naming.accepts([start + label for label in labels]):
            labels = _positions(labels)
        columns += [ResultColumn(start + c, "probability", output, i) for i, c in enumerate(labels)]
    return columns


def _positions(labels: Sequence[str]) -> list[str]:
    return list(map(str, range(len(labels))))
