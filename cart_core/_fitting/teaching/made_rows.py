"""Rows for a teacher to label. Each cell of one comes from one of two real rows that are alike."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._model.tree import AnyTree
from ..._scoring.scorer import TreeScorer
from ..._table.encoded import Columns, Encoded, Sparse, by_row, count_columns, stored_values
from ..._table.sources.sparse import as_sparse
from ..folds import frozen_stream
from ..training_set import TrainingSet

Rows = NDArray[np.intp]

_PER_OBSERVATION, _MAX_ROWS, _MAX_CELLS, _MIN_TIMELY_ROWS = 20, 25_000, 2**22, 2500
#: A row's partner is at most so many places away, when rows are in the order of a tree's leaves.
_REACH = 6
_N_GUIDES = 10


class Recipe(NamedTuple):
    """For each new row, two rows of a table, and a key that chooses between them in each column."""

    first: Rows
    second: Rows
    keys: NDArray[np.uint64]

    @classmethod
    def of_real(cls, rows: Rows) -> "Recipe":
        return cls(rows, rows, np.zeros(len(rows), np.uint64))

    def sources(self, column: int) -> Rows:
        """The row that gives each new row its cell in this column."""
        return np.where(_takes_second(self.keys, np.array([column])), self.second, self.first)

    def part(self, start: int, end: int) -> "Recipe":
        return Recipe(self.first[start:end], self.second[start:end], self.keys[start:end])


def _takes_second(keys: NDArray[np.uint64], columns: NDArray[Any]) -> NDArray[np.bool_]:
    """A hash, since a stored choice for each cell would be too large for a sparse table."""
    mixed = keys + columns.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(factor)
    return mixed >= np.uint64(2**63)


def plan_rows(data: TrainingSet, guides: Sequence[AnyTree]) -> Recipe:
    """The real rows, then the made ones. Rows are alike if one of the `guides` keeps them close."""
    n_real, n_features = len(data.y), len(data.schema.features)
    per_row = len(data.table.data) / n_real if isinstance(data.table, Sparse) else n_features
    affordable = int(_MAX_CELLS / max(per_row, 1))
    # The search takes time for each cell and each class.
    timely = max(affordable // max(sum(map(len, data.target.classes)), 1), _MIN_TIMELY_ROWS)
    n_made = min(_PER_OBSERVATION * data.observations.total, _MAX_ROWS, affordable, timely)
    random = frozen_stream(data.settings.seed + 1)  # the folds have the seed itself
    # Evenly spaced draws give each row its due, in proportion to its weight.
    ends = np.cumsum(np.ones(n_real) if data.weights is None else data.weights / data.weights.max())
    marks = (np.arange(n_made) + random.random_sample(n_made)) * (ends[-1] / max(n_made, 1))
    first = ends[:-1].searchsorted(marks, "right")
    second, table, guides = first.copy(), by_row(data.table), guides[:_N_GUIDES]
    for turn, guide in enumerate(guides):
        leaves = TreeScorer(guide, n_features).leaves(table, data.settings.n_jobs)[:, 0]
        order = np.argsort(leaves * n_real + random.permutation(n_real))
        places = np.empty(n_real, np.intp)
        places[order] = np.arange(n_real)
        near = places[first[turn :: len(guides)]]
        low, high = np.maximum(near - _REACH, 0), np.minimum(near + _REACH + 1, n_real)
        second[turn :: len(guides)] = order[random.randint(low, high, dtype=np.int64)]
    real, keys = np.arange(n_real), random.randint(2**64, size=n_real + n_made, dtype=np.uint64)
    return Recipe(np.concatenate([real, first]), np.concatenate([real, second]), keys)


def make_encoded(table: Encoded, recipe: Recipe) -> Encoded:
    """The recipe's rows, as a training table."""
    if isinstance(table, Sparse):
        from scipy.sparse import csc_array

        matrix = csc_array((table.data, table.indices, table.indptr), table.shape)
        return as_sparse(make_sparse(matrix, recipe).tocsc())
    return Columns(
        [stored_values(table, i)[1][recipe.sources(i)] for i in range(count_columns(table))],
        len(recipe.first),
    )


def make_sparse(matrix: Any, recipe: Recipe) -> Any:
    """The recipe's rows of a SciPy matrix, compressed by row."""
    matrix, halves = matrix.tocsr(), []
    for is_second, rows in enumerate((recipe.first, recipe.second)):
        half = matrix[rows]
        keys = recipe.keys.repeat(np.diff(half.indptr))
        half.data[_takes_second(keys, half.indices) != is_second] = 0
        halves.append(half)
    return halves[0] + halves[1]
