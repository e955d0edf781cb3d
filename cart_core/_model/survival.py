"""Kaplan-Meier curves of a survival model's nodes, from the training rows that it keeps.

The two columns of its `LeafRows.targets` are the time, and 1 for an event or 0 if censored.
"""

from collections.abc import Iterator
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._support.arrays import Floats
from .forest import Forest
from .leaf_rows import LeafRows
from .model import Model

#: A curve this near to a half has reached it, whatever the rounding of its factors.
HALF = 0.5 * (1 + 1e-9)
_ROWS_PER_BATCH = 1 << 21

Indices = NDArray[np.intp]


class Curve(NamedTuple):
    """The chance of getting past each time with no event. It is 1 before the first."""

    #: The distinct times of the events, ascending, and the curve's height from each of them on.
    times: Floats
    survival: Floats
    #: The longest time of any row. Past it, the curve is only carried forward.
    end: float

    def at(self, times: Floats) -> Floats:
        heights: Floats = np.append(1.0, self.survival)[self.times.searchsorted(times, "right")]
        return heights

    @property
    def median(self) -> float:
        """The first time at which the curve is a half or less; infinity if it never is."""
        return float(self.times[self.survival <= HALF].min(initial=np.inf))


class Curves:
    """The curves of several sets of rows, computed together. None depends on the other sets.

    Times are given as positions among the kept rows, which are in order of time.
    """

    def __init__(self, kept: LeafRows, rows: NDArray[np.integer], sizes: Indices) -> None:
        """`rows` holds one set after another, each ascending, and `sizes` has their sizes."""
        self._times, self._n_sets = kept.targets[:, 0], len(sizes)
        sets, times = np.repeat(np.arange(len(sizes)), sizes), self._times[rows]
        events = kept.targets[:, 1][rows]
        if kept.weights is None:
            at_risk = sizes.cumsum()[sets] - np.arange(len(rows), dtype=np.float64)
        else:
            weights = kept.weights[rows]
            events = events * weights
            at_risk = _accumulate(np.add, weights[::-1].copy(), sets[::-1])[::-1]
        is_first = np.ones(len(rows), bool)
        is_first[1:] = (times[1:] != times[:-1]) | (sets[1:] != sets[:-1])
        ending = np.bincount(is_first.cumsum() - 1, events)
        has_events = ending > 0
        steps = is_first.nonzero()[0][has_events]
        factors = np.maximum(1 - ending[has_events] / at_risk[steps], 0)
        # The first entry belongs to no set, so that every look-up finds one.
        self._sets = np.append(-1, sets[steps])
        self._keys = np.append(-1, sets[steps] * len(self._times) + rows[steps])
        self._survival = np.append(1.0, _accumulate(np.multiply, factors, sets[steps]))

    @classmethod
    def of_nodes(cls, kept: LeafRows, index: int, firsts: Indices, lasts: Indices) -> Curves:
        """For the nodes at `firsts` in the tree of this `index`, whose last leaves are `lasts`."""
        grouped = kept.trees[index]
        starts = grouped.starts[firsts].astype(np.intp)
        sizes = grouped.starts[lasts + 1] - starts
        places = np.arange(sizes.sum()) + np.repeat(starts + sizes - sizes.cumsum(), sizes)
        rows: NDArray[np.integer] = grouped.rows[places]
        if (firsts != lasts).any():
            offsets = np.repeat(np.arange(len(sizes)) * len(kept.targets), sizes)
            rows = np.sort(rows + offsets) - offsets
        return cls(kept, rows, sizes)

    def __len__(self) -> int:
        return self._n_sets

    def after(self, sets: Indices, n_rows: Indices) -> Floats:
        """Their heights once the times of the first `n_rows` kept rows have passed."""
        places = self._keys.searchsorted(sets * len(self._times) + n_rows) - 1
        heights: Floats = np.where(self._sets[places] == sets, self._survival[places], 1.0)
        return heights

    def medians(self) -> Floats:
        """Each set's `Curve.median`."""
        medians, is_low = np.full(self._n_sets, np.inf), self._survival <= HALF
        rows = self._keys[is_low] % len(self._times)
        np.minimum.at(medians, self._sets[is_low], self._times[rows])
        return medians

    def only(self, end: float) -> Curve:
        """The curve of the only set."""
        return Curve(self._times[self._keys[1:]], self._survival[1:], end)


def _accumulate(operation: np.ufunc, values: Floats, sets: Indices) -> Floats:
    """Running sums or products within each run of equal `sets`, in place.

    The reach doubles at each step. Differences of one long running sum would lose the light rows.
    """
    reach = 1
    while (is_within := sets[reach:] == sets[:-reach]).any():
        operation(values[reach:], values[:-reach].copy(), out=values[reach:], where=is_within)
        reach *= 2
    return values


def kaplan_meier(times: Floats, events: NDArray[np.bool_], weights: Floats | None = None) -> Curve:
    """The curve of any rows, in any order."""
    order = times.argsort(kind="stable")
    targets = np.column_stack([times[order], events[order]])
    kept = LeafRows(targets, None if weights is None else weights[order], ())
    return _curve_of(kept, np.arange(len(order)))


def _curve_of(kept: LeafRows, rows: NDArray[np.integer]) -> Curve:
    end = float(kept.targets[rows[-1], 0]) if len(rows) else 0.0
    return Curves(kept, rows, np.array([len(rows)])).only(end)


def rows_of(model: Model | Forest) -> LeafRows:
    assert model.target.survival is not None and model.leaf_rows is not None
    return model.leaf_rows


def overall_curve(model: Model | Forest) -> Curve:
    """The curve of all the training rows: the null model's."""
    kept = rows_of(model)
    return _curve_of(kept, np.arange(len(kept.targets)))


def node_curve(model: Model, node: int) -> Curve:
    kept = rows_of(model)
    return _curve_of(kept, np.sort(kept.trees[0].in_node(model.tree, node)))


def node_medians(model: Model, nodes: Indices | None = None) -> Floats:
    """The `Curve.median` of these nodes, or of all."""
    kept, tree = rows_of(model), model.tree
    nodes = np.arange(len(tree.nodes)) if nodes is None else nodes
    lasts, starts = tree.last_leaves()[nodes], kept.trees[0].starts
    medians = np.empty(len(nodes))
    for batch in _batches(starts[lasts + 1] - starts[nodes]):
        medians[batch] = Curves.of_nodes(kept, 0, nodes[batch], lasts[batch]).medians()
    return medians


def _batches(sizes: NDArray[np.integer]) -> Iterator[slice]:
    """A row is in every node on its path, so all the nodes' rows at once may not fit in memory."""
    numbers = sizes.cumsum(dtype=np.int64) // _ROWS_PER_BATCH
    starts = np.flatnonzero(np.diff(numbers, prepend=-1)).tolist()
    return starmap(slice, pairwise([*starts, len(sizes)]))


def node_events(model: Model, *, weighted: bool = False) -> Floats:
    """Each node's training rows that ended in the event, or their weight."""
    kept = rows_of(model)
    grouped, events = kept.trees[0], kept.targets[:, 1]
    if weighted and kept.weights is not None:
        events = events * kept.weights
    so_far = np.append(0, events[grouped.rows].cumsum())[grouped.starts]
    totals: Floats = so_far[model.tree.last_leaves() + 1] - so_far[:-1]
    return totals
