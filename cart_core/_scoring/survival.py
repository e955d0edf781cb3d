"""Each row's survival curve: its leaf's, or the mean of its leaves' in a forest."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from .._core._codes import count_codes
from .._model.forest import Forest
from .._model.model import Model
from .._model.survival import HALF, Curves, rows_of
from .._support.arrays import Floats
from .._table.encoded import Encoded, count_rows
from .scorer import Scorer


def survival_at(
    model: Model | Forest, scorer: Scorer, table: Encoded, n_jobs: int | None, times: Floats
) -> Floats:
    """Rows × times."""
    n_passed = rows_of(model).targets[:, 0].searchsorted(times, "right")
    total = np.zeros((count_rows(table), len(times)))
    for curves, of_row in _leaf_curves(model, scorer, table, n_jobs):
        total += curves.after(np.arange(len(curves))[:, None], n_passed).take(of_row, axis=0)
    total /= len(model.trees)
    return total


def medians(model: Model | Forest, scorer: Scorer, table: Encoded, n_jobs: int | None) -> Floats:
    """The first time at which each row's curve is a half or less; infinity if it never is."""
    found = list(_leaf_curves(model, scorer, table, n_jobs))
    if len(found) == 1:
        curves, of_row = found[0]
        return curves.medians().take(of_row)
    # A mean of curves never rises either, so each row bisects the times of the events.
    times, events = rows_of(model).targets.T
    candidates = np.append(np.unique(times[events > 0]), np.inf)
    n_passed = times.searchsorted(candidates, "right")
    low = np.zeros(count_rows(table), np.intp)
    high = low + len(candidates) - 1
    while (low < high).any():
        middle = (low + high) // 2
        n_rows = n_passed[middle]
        total = sum(curves.after(of_row.astype(np.intp), n_rows) for curves, of_row in found)
        is_reached = (total <= HALF * len(found)) | (low == high)
        low, high = np.where(is_reached, low, middle + 1), np.where(is_reached, middle, high)
    return candidates.take(low)


def _leaf_curves(
    model: Model | Forest, scorer: Scorer, table: Encoded, n_jobs: int | None
) -> Iterator[tuple[Curves, NDArray[np.int32]]]:
    """For each tree, the curves of just the leaves that rows reach, and each row's among them."""
    for index, tree in enumerate(model.trees):
        leaves = scorer.leaves(table, n_jobs, slice(index, index + 1))[:, 0]
        is_reached = count_codes(leaves, len(tree.nodes)) > 0
        reached = is_reached.nonzero()[0]
        of_row = (is_reached.cumsum(dtype=np.int32) - 1).take(leaves)
        yield Curves.of_nodes(rows_of(model), index, reached, reached), of_row
