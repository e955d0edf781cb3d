"""Drives the compiled grower, on one thread or several."""

import copy
import math
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import _grow
from .._model.schema import Schema
from .._model.tree import CUT, NODE, SPLIT, GrownTree, Tree, split_kind
from .._support.arrays import Floats
from .._support.threads import Team, count_threads, spans
from .grafting import Graft, graft
from .lookahead import grow_ahead
from .objective import Objective
from .observations import Counts
from .training_set import TrainingSet

#: How a person writes a cut on each kind of column. Mirrors src/grow/columns/cut_value.pxi.
_DECIMAL, _CODE, _DAYS, _TIME = range(4)
_NOTATIONS = {"number": _DECIMAL, "date": _DAYS, "datetime": _TIME, "duration": _TIME}
#: Below this many cells, a thread costs more to start than it saves.
_CELLS_PER_THREAD = 20_000
_PARTS_PER_THREAD = 4
#: A factor on the sizes from which a node keeps a histogram in place of lists. Tests vary it.
_HISTOGRAM_COST = 1.0


class Sample(NamedTuple):
    """The rows that one tree is grown on."""

    #: Ascending, with a weight for each unless all are 1.
    rows: NDArray[np.int32]
    weights: Floats | None
    #: The observations of every row of the table, unless each is one.
    counts: Counts | None
    #: The targets of every row of the table, if they are not the objective's.
    y: Floats | None = None


class Start(NamedTuple):
    """What a node inherits from those above it. The defaults are a root's."""

    seed: int
    #: Growth stops where pruning at this price of a split would undo it. It is given as a risk,
    #: or as a share of the first node's.
    price: float | None = None
    price_share: float | None = None
    depth: int = 0
    #: The bounds on its value under monotonic constraints.
    low: float = -math.inf
    high: float = math.inf
    #: The least mass of a leaf, and the root's value of each output. A root works these out.
    min_mass: float = 0.0
    root_values: Sequence[float] = ()
    #: The columns of the splits above it, which `interaction_cst` limits its own by.
    used: Sequence[int] = ()
    #: With a given shape the price is ignored, unless each searched part is to be pruned by itself.
    stops_below_given: bool = False


class Trainer:
    """Grows any number of trees from one presort of a table."""

    def __init__(
        self,
        data: TrainingSet,
        objective: Objective,
        n_trees: int,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        self.data, self.objective, settings = data, objective, data.settings
        self._n_trees, self._progress = n_trees, progress
        self._done, self._lock = 0.0, threading.Lock()
        kinds = _kinds_of_split(data.schema)
        presort = _grow.Presort(data.table, kinds, _notations(data.schema))
        n_worthwhile = presort.n_cells // _CELLS_PER_THREAD
        self.team = Team(count_threads(settings.n_jobs, n_worthwhile * n_trees))
        self._is_large = n_worthwhile > 1
        if self._is_large:
            self.team.map(
                lambda _, span: presort.sort(*span, lambda _: self.team.check()),
                spans(len(kinds), self.team.size),
            )
        else:
            presort.sort(0, len(kinds), lambda _: None)
        self._presort = presort
        self._training = self._make_training()

    def _make_training(self) -> _grow.Training:
        observations, settings = self.data.observations, self.data.settings
        return _grow.Training(
            self._presort, self.objective, observations, settings, _HISTOGRAM_COST
        )

    def with_max_depth(self, max_depth: int | None) -> Trainer:
        """A trainer that shares this one's presort."""
        other = copy.copy(self)
        other.data = self.data._replace(settings=self.data.settings._replace(max_depth=max_depth))
        other._training = other._make_training()
        return other

    def all_rows(self) -> Sample:
        rows = np.arange(len(self.objective.y), dtype=np.int32)
        return Sample(rows, self.objective.weights, self.data.observations.counts)

    def grow_main(self, given: Tree | GrownTree | None = None) -> GrownTree:
        """The tree of all rows, with every surrogate and competitor. It uses the whole team."""
        cp = self.data.settings.cp
        start = Start(self.data.settings.seed, price_share=0.0 if isinstance(cp, str) else cp)
        if given is None:
            return self.search(self.all_rows(), start, is_main=True)
        return self.grow(self.all_rows(), start, given, keeps_details=True, is_alone=True)

    def search(self, sample: Sample, start: Start, *, is_main: bool = False) -> GrownTree:
        """Grow the main tree or a fold's, by the search that the settings ask for."""
        if self.data.settings.looks_ahead:
            return grow_ahead(self, sample, start, is_main=is_main)
        return self.grow(sample, start, keeps_details=is_main, is_alone=is_main)

    def place_cut(self, feature: int, low: float, high: float) -> float:
        return self._training.place_cut(feature, low, high)

    def grow(
        self,
        sample: Sample,
        start: Start,
        given: Tree | GrownTree | None = None,
        *,
        keeps_details: bool = False,
        samples_surrogates: bool = False,
        is_alone: bool = False,
        share: float = 1.0,
    ) -> GrownTree:
        """Grow a tree, or the part of one below any node.

        A `given` shape supplies the links and the primary splits, and the rows supply the rest.
        A tree that `is_alone` has all rows and the whole team; others, the calling thread.
        The progress bar counts it as this `share` of a tree.
        """
        rows = sample.rows
        total_work = len(rows) * math.log2(len(rows) + 1)
        reported = 0.0

        def monitor(work: float) -> None:
            nonlocal reported
            self.team.check()
            if self._progress is not None:
                with self._lock:
                    work = min(work, total_work - reported)
                    reported += work
                    self._done += share * work / total_work / self._n_trees
                    self._progress(min(self._done, 1.0))

        lists = _grow.Sample(
            self._training,
            *sample,
            monitor,
            start=start,
            given=given,
            keeps_details=keeps_details,
            samples_surrogates=samples_surrogates,
            takes_presort=is_alone and self._n_trees == 1 and not self.data.settings.looks_ahead,
        )
        if is_alone and self._is_large and self.team.size > 1:
            growers = [_grow.Grower(lists, monitor) for _ in range(self.team.size)]
            grafts = self._share_growth(growers, len(rows))
            grown = graft([self._read(grower) for grower in growers], grafts)
        else:
            grower = _grow.Grower(lists, monitor)
            grower.grow_root()
            grown = self._read(grower)
        monitor(total_work)
        return grown

    def _share_growth(self, growers: list[_grow.Grower], n_rows: int) -> list[Graft]:
        """Threads share the columns of the top nodes, and then take whole subtrees."""
        lead, team = growers[0], self.team

        def share_step(n_segments: int) -> None:
            team.map(
                lambda member, span: growers[member].assist(lead, *span),
                spans(n_segments, team.size * _PARTS_PER_THREAD),
            )

        subtrees = sorted(lead.grow_root(n_rows // (2 * team.size), share_step), reverse=True)
        return team.map(
            lambda member, subtree: Graft(member, *growers[member].grow_subtree(subtree[1])),
            subtrees,
        )

    def _read(self, grower: _grow.Grower) -> GrownTree:
        nodes, splits, levels, values, exposures = grower.records()
        n_nodes = len(nodes) // NODE.itemsize
        # `view` would check each record type in Python.
        return GrownTree(
            np.ndarray(n_nodes, NODE, nodes),
            np.ndarray(len(splits) // SPLIT.itemsize, SPLIT, splits),
            np.ndarray(len(levels) // 4, np.int32, levels),
            np.ndarray((n_nodes, len(self.objective.output_starts)), np.float64, values),
            None if self.objective.exposure is None else exposures.view(np.float64),
        )


def _kinds_of_split(schema: Schema) -> bytes:
    if schema.all_numeric:
        return bytes([CUT]) * len(schema.features)
    return bytes([split_kind(feature) for feature in schema.features])


def _notations(schema: Schema) -> bytes:
    return bytes([_NOTATIONS.get(feature.kind, _CODE) for feature in schema.features])
