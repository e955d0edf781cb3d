"""What every kind of input offers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .column import Column, Plain

FLOAT_TYPES = (np.dtype(np.float64), np.dtype(np.float32))


class Table:
    """A view of the user's table, which converts nothing until a column is asked for."""

    __slots__ = ("n_columns", "n_rows", "names", "source")

    n_rows: int
    n_columns: int
    names: tuple[str, ...] | None
    source: Any

    def column(self, position: int) -> Column:
        """One column, sharing the source's memory where it can."""
        raise NotImplementedError

    def plain_columns(self, positions: Sequence[int]) -> Sequence[Plain | None]:
        """As `Objects.plain` for each, if the table is stored by row and one pass is quicker."""
        return [None] * len(positions)

    def matrix(self) -> NDArray[Any] | None:
        """The whole table as one array of booleans, integers or floats, if that costs little."""
        return None


def is_core_ready(array: NDArray[Any]) -> bool:
    """Whether the compiled core can read this array in place."""
    return array.dtype in FLOAT_TYPES and array.flags.aligned


def is_sequence(value: Any) -> bool:
    """Whether a value holds several others, in order."""
    if isinstance(value, str | bytes | Mapping):
        return False
    return isinstance(value, Sequence) or (
        hasattr(value, "__array__") and hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
    )


def column_names(labels: Sequence[Any]) -> tuple[str, ...]:
    """Labels as distinct strings."""
    names = tuple(map(str, labels))
    if len(set(names)) < len(names):
        repeated = next(name for name, n in Counter(names).items() if n > 1)
        raise ValueError(f"Duplicate column name {repeated!r}. Rename or drop one of the columns.")
    return names


def not_a_table(found: str) -> ValueError:
    return ValueError(
        f"Expected a 2D table of rows and columns, got {found} instead. Reshape your data: "
        "X.reshape(-1, 1) for a single feature, X.reshape(1, -1) or [X] for a single row."
    )
