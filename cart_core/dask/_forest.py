"""Grows a forest's trees on the workers of a `distributed` cluster."""

import dataclasses
import pickle
import threading
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from .._fitting.bagging import Bagging, Member
from .._fitting.growth import Trainer
from .._model.unwrap import is_ours
from .._support.extras import require
from .._support.threads import spans

#: Beyond this many trees, a task grows several, to spare the scheduler.
_MAX_TASKS = 10_000


def fit_forest(
    forest: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    *,
    exposure: Any = None,
    client: Any = None,
) -> Any:
    """Fit a forest with its trees shared among a cluster's workers, and return it.

    The result is exactly that of the forest's own ``fit``, even if a worker is lost.

    Parameters
    ----------
    forest : ForestClassifier or ForestRegressor
    X, y, sample_weight, groups, exposure
        As for ``fit``: in memory, because every tree draws from all the rows. They are encoded
        here, and each worker receives and sorts them once.
    client : distributed.Client, optional
        By default, the current one.
    """
    if not hasattr(forest, "n_estimators") or not is_ours(forest):
        raise TypeError(
            f"Expected a ForestClassifier or ForestRegressor, got {type(forest).__name__}. "
            "A single tree grows on one machine: call its own fit."
        )
    if client is None:
        try:
            client = require("distributed", "dask").get_client()
        except ValueError:
            raise ValueError(
                "fit_forest needs a cluster. Start a distributed.Client, or pass one as client=."
            ) from None
    forest._fit(X, y, sample_weight, groups, partial(_grow_on, client), exposure)
    return forest


class _WorkerTable:
    """A worker's copy of the table. Its presort is made on first use, and never travels."""

    def __init__(self, packed: bytes) -> None:
        self._bagging: Bagging = pickle.loads(packed)
        self._trainer: Trainer | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _WorkerTable, (_pack(self._bagging),)

    def grow(self, span: tuple[int, int]) -> bytes:
        with self._lock:
            if self._trainer is None:
                self._trainer = self._bagging.presort(self._bagging.n_trees)
        return _pack([self._bagging.grow_one(self._trainer, index) for index in range(*span)])


def _pack(value: object) -> bytes:
    # Dask's own format leaves arrays inside its messages, where they may be misaligned.
    return pickle.dumps(value, protocol=4)


def _grow_on(
    client: Any, bagging: Bagging, progress: Callable[[float], None] | None
) -> list[Member]:
    # A task takes one of a worker's threads, so it starts none of its own.
    settings = bagging.data.settings._replace(n_jobs=1)
    bagging = dataclasses.replace(bagging, data=bagging.data._replace(settings=settings))
    with warnings.catch_warnings():
        # Scattered data would be lost with its workers. The scheduler can always run a task again.
        warnings.filterwarnings("ignore", "Sending large graph")
        table = client.submit(_WorkerTable, _pack(bagging), pure=False)
    tasks = client.map(_grow_span, spans(bagging.n_trees, _MAX_TASKS), table=table, pure=False)
    try:
        finished = require("distributed", "dask").as_completed(tasks, loop=client.loop)
        grown = {}
        for task in finished:
            grown[task.key] = pickle.loads(task.result())
            if progress is not None:
                progress(len(grown) / len(tasks))
            task.release()  # so that a worker's loss does not have it grown again
    finally:
        client.cancel([table, *tasks])
    return [member for task in tasks for member in grown[task.key]]


def _grow_span(span: tuple[int, int], table: _WorkerTable) -> bytes:
    return table.grow(span)
