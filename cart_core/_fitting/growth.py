"""Drives the compiled grower, on one thread or several."""

import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import _grow
from .._model.schema import Schema
from .._model.tree import CUT, LEAF, NODE, ORDERED, SPLIT, SUBSET, GrownTree
from .._parameters.settings import Settings
from .._support.threads import Team, count_threads, spans
from .._table.encoded import Encoded
from .objective import Floats, Objective
from .observations import Counts, Observations

_KINDS = {"category": SUBSET, "ordered": ORDERED}
#: Below this many cells, a thread costs more to start than it saves.
_CELLS_PER_THREAD = 20_000
_PARTS_PER_THREAD = 4


class Trainer:
    """Grows any number of trees from one presort of a table."""

    def __init__(
        self,
        schema: Schema,
        table: Encoded,
        objective: Objective,
        observations: Observations,
        settings: Settings,
        n_trees: int,
        progress: Callable[[float], None] | None,
    ) -> None:
        self.table, self.objective, self.settings = table, objective, settings
        self.observations = observations
        self._n_trees, self._progress = n_trees, progress
        self._done, self._lock = 0.0, threading.Lock()
        kinds = _kinds_of_split(schema)
        presort = _grow.Presort(table, kinds)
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
        self._training = _grow.Training(presort, objective, observations, settings)

    def grow_main(self) -> GrownTree:
        """The tree of all rows, with every surrogate and competitor. It uses the whole team."""
        cp = self.settings.cp
        price_share = -1.0 if cp is None else 0.0 if isinstance(cp, str) else cp
        rows = np.arange(len(self.objective.y), dtype=np.int32)
        return self._grow_tree(
            rows,
            self.objective.weights,
            self.observations.counts,
            price_share=price_share,
            keeps_details=True,
            is_alone=True,
        )

    def grow_fold(
        self, rows: NDArray[np.int32], weights: Floats | None, counts: Counts | None, price: float
    ) -> GrownTree:
        """The tree of some ascending rows, stopping at nodes of no more risk than `price`."""
        return self._grow_tree(rows, weights, counts, price=price)

    def grow_member(
        self,
        rows: NDArray[np.int32],
        weights: Floats | None,
        counts: Counts | None,
        seed: int,
        keeps_details: bool,
    ) -> GrownTree:
        """A forest's tree of some ascending rows."""
        return self._grow_tree(
            rows,
            weights,
            counts,
            seed=seed,
            keeps_details=keeps_details,
            samples_surrogates=not keeps_details,
        )

    def _grow_tree(
        self,
        rows: NDArray[np.int32],
        weights: Floats | None,
        counts: Counts | None,
        *,
        seed: int | None = None,
        price: float = -1.0,
        price_share: float = -1.0,
        keeps_details: bool = False,
        samples_surrogates: bool = False,
        is_alone: bool = False,
    ) -> GrownTree:
        """A tree that `is_alone` has all rows and the whole team; others, the calling thread."""
        total_work = len(rows) * math.log2(len(rows) + 1)
        reported = 0.0

        def monitor(work: float) -> None:
            nonlocal reported
            self.team.check()
            if self._progress is not None:
                with self._lock:
                    work = min(work, total_work - reported)
                    reported += work
                    self._done += work / total_work / self._n_trees
                    self._progress(min(self._done, 1.0))

        sample = _grow.Sample(
            self._training,
            rows,
            weights,
            counts,
            monitor,
            seed=self.settings.seed if seed is None else seed,
            price=price,
            price_share=price_share,
            keeps_details=keeps_details,
            samples_surrogates=samples_surrogates,
            takes_presort=is_alone and self._n_trees == 1,
        )
        if is_alone and self._is_large and self.team.size > 1:
            growers = [_grow.Grower(sample, monitor) for _ in range(self.team.size)]
            links = self._share_growth(growers, len(rows))
            grown = _join([self._read(grower) for grower in growers], links)
        else:
            grower = _grow.Grower(sample, monitor)
            grower.grow_root()
            grown = self._read(grower)
        monitor(total_work)
        return grown

    def _share_growth(self, growers: list[_grow.Grower], n_rows: int) -> list[tuple[int, ...]]:
        """Threads share the columns of the top nodes, and then take whole subtrees."""
        lead, team = growers[0], self.team

        def share_step(n_segments: int) -> None:
            team.map(
                lambda member, span: growers[member].assist(lead, *span),
                spans(n_segments, team.size * _PARTS_PER_THREAD),
            )

        subtrees = sorted(lead.grow_root(n_rows // (2 * team.size), share_step), reverse=True)
        return team.map(
            lambda member, subtree: (member, *growers[member].grow_subtree(subtree[1])), subtrees
        )

    def _read(self, grower: _grow.Grower) -> GrownTree:
        nodes, splits, levels, values = grower.records()
        n_nodes = len(nodes) // NODE.itemsize
        # `view` would check each record type in Python.
        return GrownTree(
            np.ndarray(n_nodes, NODE, nodes),
            np.ndarray(len(splits) // SPLIT.itemsize, SPLIT, splits),
            np.ndarray(len(levels) // 4, np.int32, levels),
            np.ndarray((n_nodes, len(self.objective.output_starts)), np.float64, values),
        )


def _kinds_of_split(schema: Schema) -> bytes:
    if schema.all_numeric:
        return bytes([CUT]) * len(schema.features)
    return bytes([_KINDS.get(feature.kind, CUT) for feature in schema.features])


def _join(parts: list[GrownTree], links: list[tuple[int, ...]]) -> GrownTree:
    """Make one tree of the growers' records, where `links` hang subtrees from the first's nodes."""
    n_nodes = n_splits = n_levels = 0
    first_nodes = []
    for part in parts:
        is_inner = part.nodes["left"] != LEAF
        part.nodes["left"] += is_inner * n_nodes
        part.nodes["right"] += is_inner * n_nodes
        part.nodes["first_split"] += n_splits
        part.splits["first_level"] += n_levels
        first_nodes.append(n_nodes)
        n_nodes += len(part.nodes)
        n_splits += len(part.splits)
        n_levels += len(part.levels)
    for member, parent, side, root in links:
        parts[0].nodes["right" if side else "left"][parent] = first_nodes[member] + root
    return GrownTree(*(_concatenate(arrays) for arrays in zip(*parts, strict=True)))


def _concatenate(arrays: tuple[NDArray[Any], ...]) -> NDArray[Any]:
    # As bytes, because NumPy copies records field by field.
    joined = np.concatenate([array.view(np.uint8) for array in arrays])
    return joined.view(arrays[0].dtype)
