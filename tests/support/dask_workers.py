"""A local Dask cluster, and the code that tests run on its workers, which cannot import a test."""

import os
import time
from collections import Counter
from contextlib import contextmanager

import pandas as pd
from export_cases import need_module

from cart_core import ForestRegressor
from cart_core._fitting.bagging import Bagging


@contextmanager
def dask_cluster(folder):
    distributed = need_module("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=folder,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def note(log, event):
    with log.open("a") as file:
        file.write(f"{event} {os.getpid()}\n")


def events(log, event):
    """How many times each process noted it."""
    return Counter(line for line in log.read_text().splitlines() if line.startswith(event))


def die_once(marker):
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        return
    os._exit(1)


class Tracked(ForestRegressor):
    def __setstate__(self, state):
        super().__setstate__(state)
        note(self.log, "received")

    def predict(self, X):
        if isinstance(X, pd.DataFrame) and len(X):
            note(self.log, "scored")
        return super().predict(X)


def watch_growth(log, marker=None):
    """Run in a worker: note each table, sort and tree, and end the process at tree 12."""
    from cart_core.dask._forest import _WorkerTable

    def wrap(owner, name, before):
        original = getattr(owner, name)
        original = getattr(original, "original", original)

        def watched(*arguments):
            before(*arguments)
            return original(*arguments)

        watched.original = original
        setattr(owner, name, watched)

    def before_tree(bagging, trainer, index):
        note(log, "tree")
        for _ in range(600):  # else one worker could grow them all before the other starts
            if len(events(log, "sort")) > 1:
                break
            time.sleep(0.05)
        if marker and index == 12:
            die_once(marker)

    wrap(_WorkerTable, "__init__", lambda *_: note(log, "table"))
    wrap(Bagging, "presort", lambda *_: note(log, "sort"))
    wrap(Bagging, "grow_one", before_tree)
