"""How many observations each training row is. Folds, bags, leaf sizes and pooling all ask here."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.model import Repeats, RepeatsKind

Counts = NDArray[np.int32]

#: Up to so many, the observations of a table of counts are listed one by one, so that folds and
#: bags are exactly those of the expanded table. Beyond it, they follow the same distribution.
MAX_LISTED = 2**18


@dataclass(frozen=True, eq=False)
class Observations:
    """The independent observations behind the rows that have weight."""

    kind: RepeatsKind
    n_rows: int
    total: int
    #: For each row. The first of some copies counts 1, and the others 0. None if all count 1.
    counts: Counts | None = None
    #: For copies, the observation that each row is.
    of_row: NDArray[np.intp] | None = None
    #: A hash of each row of X, if each row is one observation and few of them differ.
    patterns: NDArray[np.uint64] | None = None

    @classmethod
    def of_rows(cls, n_rows: int, patterns: NDArray[np.uint64] | None = None) -> "Observations":
        return cls("rows", n_rows, n_rows, patterns=patterns)

    @classmethod
    def of_copies(cls, of_row: NDArray[np.intp], firsts: NDArray[np.intp]) -> "Observations":
        counts = np.zeros(len(of_row), np.int32)
        counts[firsts] = 1
        return cls("copies", len(of_row), len(firsts), counts, of_row)

    @classmethod
    def of_cells(cls, kind: RepeatsKind, counts: NDArray[Any]) -> "Observations":
        return cls(kind, len(counts), int(counts.sum()), counts.astype(np.int32))

    @property
    def is_summary(self) -> bool:
        """Whether a row may stand for many observations."""
        return self.kind in ("counts", "shares")

    @property
    def are_known(self) -> bool:
        """Whether `total` is their number. Shares give only the least that it could be."""
        return self.kind != "shares"

    @property
    def account(self) -> Repeats | None:
        """What a model remembers of this."""
        return None if self.kind == "rows" else Repeats(self.kind, self.n_rows, self.total)

    def listed(self) -> NDArray[np.intp] | None:
        """The row of each observation, unless a table of counts has too many."""
        assert self.counts is not None
        if self.is_summary and self.total > MAX_LISTED:
            return None
        return np.repeat(np.arange(self.n_rows), self.counts)

    def among(self, rows: NDArray[Any]) -> Counts | None:
        """Each row's count when only `rows` are fitted, which may part some copies."""
        if self.of_row is None:
            return self.counts
        chosen = np.full(self.total, -1)
        chosen[self.of_row[rows]] = rows
        counts = np.zeros(self.n_rows, np.int32)
        counts[chosen[chosen >= 0]] = 1
        return counts
