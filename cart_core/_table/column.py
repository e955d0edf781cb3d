"""The four library-neutral forms of a column."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core._codes import code_objects, code_small_numbers, count_codes, read_array, read_values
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

    source: Sequence[Any] | NDArray[np.object_]
    #: As in `Coded`.
    declared: bool = False

    @property
    def values(self) -> Sequence[Any]:
        source = self.source
        if isinstance(source, np.ndarray):
            source = self.source = list(source.tolist())
        return source

    def plain(self) -> "Plain | None":
        """The column as numbers or as text, if it holds only the built-in types of one of them."""
        source = self.source
        if type(source) in (list, tuple):
            (column,) = plain_columns(*read_values(self.values))
        elif isinstance(source, np.ndarray):
            (column,) = plain_columns(*read_array(source[:, None], (0,)))
        else:
            return None
        if isinstance(column, Coded):
            column.declared = self.declared
        return column

    def take(self, rows: NDArray[np.intp]) -> "Objects":
        if isinstance(self.source, np.ndarray):
            return Objects(self.source[rows], self.declared)
        return Objects(list(map(self.values.__getitem__, rows.tolist())), self.declared)

    def coded(self, name: str) -> Coded:
        try:
            return Coded(*code_objects(self.values), declared=self.declared)
        except TypeError:
            if any(value is not None and is_missing_value(value) for value in self.values):
                # A decimal's signalling NaN has no hash.
                values = [None if is_missing_value(value) else value for value in self.values]
                return Objects(values, self.declared).coded(name)
            culprit = next((v for v in self.values if type(v).__hash__ is None), self.values[0])
            raise unsupported(name, culprit) from None


Column = Numbers | Times | Coded | Objects
#: What compiled code makes of Python values. The numbers no longer show their first types.
Plain = Numbers | Coded


def plain_columns(cells: NDArray[np.float64], contents: Sequence[Any]) -> list[Plain | None]:
    """Wrap what a compiled reader of Python values gives."""
    return list(map(_plain_column, cells, contents, strict=True))


def _plain_column(cells: NDArray[np.float64], content: Any) -> Plain | None:
    if content is float:
        return Numbers(cells)
    if content is bool:
        return Numbers(cells == 1, np.isnan(cells))
    return None if content is None else Coded(cells.view(np.int64), content)


def is_object_array(values: NDArray[Any]) -> bool:
    """Whether compiled code can read the Python values of this array in place."""
    return type(values) is np.ndarray and values.dtype.kind == "O" and values.flags.aligned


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
    return Objects(values if is_object_array(values) else values.tolist())
