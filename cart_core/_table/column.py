"""The four library-neutral forms of a column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core._codes import code_objects, code_small_numbers, count_codes
from .values import is_missing_value, unsupported

#: Up to this many rows, Python values are quicker to encode than a call to a library's kernel.
FEW_ROWS = 64


@dataclass(slots=True, eq=False, repr=False)
class Numbers:
    """Booleans, integers or floats. A gap is NaN, or marked in `missing`."""

    values: NDArray[Any]
    missing: NDArray[np.bool_] | None = None

    def take(self, rows: NDArray[np.intp]) -> "Numbers":
        return Numbers(self.values[rows], None if self.missing is None else self.missing[rows])

    def present(self) -> NDArray[Any]:
        return self.values if self.missing is None else self.values[~self.missing]

    def coded(self, name: str) -> "Coded":
        values = self.values
        may_be_whole = values.dtype.kind in ("iuf" if values.size > FEW_ROWS else "iu")
        if may_be_whole and (coded := code_small_numbers(values, len(values))):
            return self._with_gaps(*coded)
        labels, codes = np.unique(values, return_inverse=True)
        return self._with_gaps(codes, labels.tolist())

    def _with_gaps(self, codes: NDArray[np.intp], labels: list[Any]) -> "Coded":
        if self.missing is not None:
            codes[self.missing] = -1
        return Coded(codes, labels)


@dataclass(slots=True, eq=False, repr=False)
class Times:
    """datetime64 (in UTC if there is a zone) or timedelta64 values. A gap is NaT."""

    values: NDArray[Any]
    timezone: str | None = None

    def take(self, rows: NDArray[np.intp]) -> "Times":
        return Times(self.values[rows], self.timezone)

    def coded(self, name: str) -> "Coded":
        distinct, codes = np.unique(self.values, return_inverse=True)
        labels = distinct.astype(f"{distinct.dtype.kind}8[us]").tolist()
        if self.timezone is not None:
            labels = [label and label.replace(tzinfo=UTC) for label in labels]
        return Coded(codes, labels)


@dataclass(slots=True, eq=False, repr=False)
class Coded:
    """Positions in a list of labels, -1 for a gap. Labels may be unused, repeated or missing."""

    codes: NDArray[Any]
    labels: list[Any]
    ordered: bool = False
    #: Whether the column's own type is categorical, so that its text is never read as values.
    declared: bool = False

    def take(self, rows: NDArray[np.intp]) -> "Coded":
        return Coded(self.codes[rows], self.labels, self.ordered, self.declared)

    def coded(self, name: str) -> "Coded":
        return self

    def counts(self, per_row: NDArray[np.int32] | None = None) -> NDArray[np.intp]:
        """The number of observations with each label. A row is one, unless `per_row` says."""
        if per_row is None:
            return count_codes(self.codes, len(self.labels))
        sums = np.bincount(self.codes.astype(np.intp) + 1, per_row, len(self.labels) + 1)
        return np.rint(sums[1:]).astype(np.intp)

    def objects(self) -> "Objects":
        labels = self.labels
        return Objects([None if code < 0 else labels[code] for code in self.codes.tolist()])


@dataclass(slots=True, eq=False, repr=False)
class Objects:
    """Python values of any type."""

    values: Sequence[Any]
    #: As in `Coded`.
    declared: bool = False

    def take(self, rows: NDArray[np.intp]) -> "Objects":
        return Objects(list(map(self.values.__getitem__, rows.tolist())), self.declared)

    def coded(self, name: str) -> Coded:
        try:
            return Coded(*code_objects(self.values), declared=self.declared)
        except TypeError:
            if any(value is not None and is_missing_value(value) for value in self.values):
                # A decimal's signalling NaN has no hash.
                values = [None if is_missing_value(value) else value for value in self.values]
                return replace(self, values=values).coded(name)
            culprit = next((v for v in self.values if type(v).__hash__ is None), self.values[0])
            raise unsupported(name, culprit) from None


Column = Numbers | Times | Coded | Objects


def numpy_column(values: NDArray[Any]) -> Column:
    """Wrap a 1-D array, masked or not."""
    kind = values.dtype.kind
    if type(values) is not np.ndarray and np.ma.is_masked(values):
        if kind in "biuf":
            return Numbers(np.ma.filled(values, 0), np.ma.getmaskarray(values))
        if kind in "mM":
            gap = np.array("NaT", values.dtype)  # NumPy deprecates a NaT that has no unit
            return Times(np.where(np.ma.getmaskarray(values), gap, np.asarray(values)))
        return Objects(values.tolist())
    if kind in "biuf":
        return Numbers(np.asarray(values))
    if kind in "mM":
        return Times(np.asarray(values))
    return Objects(values.tolist())
