"""Read scores or probabilities, and say which class each column is of."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._support.text import short_repr
from ._classes import Classes, Codes, Labels, both_of_a_pair, read_given
from ._inputs import (
    Weights,
    as_numbers,
    only_column,
    read_beside,
    read_relative_weights,
    read_values,
)
from ._interest import find_positive


class Scored(NamedTuple):
    """Rows with a score for each class, or only for the class at `positive`."""

    classes: Classes
    codes: Codes
    scores: NDArray[np.float64]
    weights: Weights
    positive: int | None

    @classmethod
    def read(cls, y: Any, scores: Any, sample_weight: Any, classes: Any, positive: Any) -> "Scored":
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
        codes, weights = (
            labels.among(known),
            read_relative_weights(sample_weight, len(labels.codes)),
        )
        if positive is None and len(known) > 2:
            return cls(known, codes, numbers, weights, None)
        if positive is None and numbers.shape[1] == 1:  # a lone column is the last class's
            return cls(known, codes, numbers, weights, len(known) - 1)
        position = find_positive(known, positive, np.bincount(codes, weights, len(known)))
        return cls(known, codes, numbers, weights, position)

    def of_positive(self) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
        """Which rows are of the class of interest, and their scores for it."""
        position = self.positive
        if position is None:
            raise ValueError(f"There are {len(self.classes)} classes. Name one with positive=.")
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
