"""Survival trees and forests beside scikit-survival's, all at their defaults and on one thread.

    python benchmarks/survival.py accuracy | speed | scale

"accuracy" and "speed" need scikit-survival. It pins an older scikit-learn, so give it an
environment of its own.
"""

import argparse
import pickle
import time
import tracemalloc
import warnings

import numpy as np
from survival_tables import HELD_BACK, TUNING, as_numbers, load, made

from cart_core import CARTSurvival, ForestSurvival, LevelsWarning

#: Their forest of 100 trees takes gigabytes, so it is grown and asked so many trees at a time.
N_TREES_AT_ONCE = 10


def their_answers(model, X, y, test, times):
    model.fit(X, y)
    curves = model.predict_survival_function(test, return_array=True)
    curves = np.column_stack([np.ones(len(test)), curves])
    return model.predict(test), curves[:, model.unique_times_.searchsorted(times, "right")]


def answers(X, y, train, test, times):
    """The risks and curves of our tree, ours at cp="min", their tree, our forest and theirs."""
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.tree import SurvivalTree

    def ours(model):
        model.set_params(n_jobs=1).fit(X.iloc[train], y[train])
        return model.predict(X.iloc[test]), model.predict_survival(X.iloc[test], times)

    numbers = as_numbers(X)
    rows = numbers[train], y[train], numbers[test], times
    parts = [
        their_answers(RandomSurvivalForest(N_TREES_AT_ONCE, random_state=seed), *rows)
        for seed in range(100 // N_TREES_AT_ONCE)
    ]
    return [
        ours(CARTSurvival()),
        ours(CARTSurvival(cp="min")),
        their_answers(SurvivalTree(random_state=0), *rows),
        ours(ForestSurvival()),
        [np.mean(part, axis=0) for part in zip(*parts, strict=True)],
    ]


def held_out_scores(X, y):
    """Concordance and the integrated Brier score, both by scikit-survival's own functions."""
    from sklearn.model_selection import RepeatedKFold
    from sksurv.metrics import concordance_index_censored, integrated_brier_score

    scores, n_repeats = [], 3 if len(y) < 1000 else 1
    for train, test in RepeatedKFold(n_splits=4, n_repeats=n_repeats, random_state=0).split(X):
        held = y[test]
        last = np.quantile(held["time"][held["time"] < held["time"].max()], 0.9)
        times = np.linspace(np.quantile(held["time"], 0.05), last, 30)
        scores.append(
            [
                (
                    concordance_index_censored(held["event"], held["time"], risks)[0],
                    integrated_brier_score(y, held, curves, times),
                )
                for risks, curves in answers(X, y, train, test, times)
            ]
        )
    return np.mean(scores, axis=0).T.ravel()


def accuracy():
    print("Concordance, then Brier: tree, cp='min', their tree, forest, their forest")
    for title, names in (("tuning", TUNING), ("held back", HELD_BACK)):
        scores = []
        for name in names:
            X, y = load(name)
            scores.append(held_out_scores(X, y))
            print(f"{name:24}{len(y):6}", *(f"{s:.3f}" for s in scores[-1]), flush=True)
        print(f"{'mean, ' + title:30}", *(f"{s:.3f}" for s in np.mean(scores, axis=0)))


def seconds(work, *arguments, n_runs=1):
    runs = []
    for _ in range(n_runs):
        start = time.process_time()
        work(*arguments)
        runs.append(time.process_time() - start)
    return min(runs)


def our_megabytes(model, X):
    """What a loaded model holds once it has predicted, with its compiled trees."""
    packed = pickle.dumps(model)
    tracemalloc.start()
    loaded = pickle.loads(packed)
    loaded.predict_survival(X[:1], [1])
    size, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return size / 1e6


def their_megabytes(model):
    """Only the nodes' values, which are nearly all of it."""
    return sum(tree.tree_.value.nbytes for tree in getattr(model, "estimators_", [model])) / 1e6


def speed():
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.tree import SurvivalTree

    tables = {f"made, {n_rows:,}": made(n_rows) for n_rows in (5_000, 10_000)}
    for name in ("survival/flchain", "asaur/prostateSurvival", "survival/nafld1"):
        X, y = load(name, 5_000)
        tables[f"{name}, 5,000"] = as_numbers(X), y
    print(f"Ours, theirs and the ratio. Forests have {N_TREES_AT_ONCE} trees.")
    for name, (X, y) in tables.items():
        for ours, theirs in (
            (CARTSurvival(n_jobs=1), SurvivalTree(random_state=0)),
            (
                ForestSurvival(N_TREES_AT_ONCE, n_jobs=1),
                RandomSurvivalForest(N_TREES_AT_ONCE, random_state=0),
            ),
        ):
            fast, slow = seconds(ours.fit, X, y, n_runs=3), seconds(theirs.fit, X, y)
            small, large = our_megabytes(ours, X), their_megabytes(theirs)
            print(
                f"{name:30}{type(ours).__name__:15}{fast:7.3f} s{slow:7.2f} s{slow / fast:6.0f}x"
                f"{small:7.2f} MB{large:7.1f} MB{large / small:6.0f}x",
                flush=True,
            )


def scale():
    print("CPU seconds to fit; then to give 10,000 rows their risks, 20 points, and medians")
    test, times = made(10_000, seed=1)[0], np.linspace(0, 1800, 20)
    for model, n_rows in (
        (CARTSurvival(n_jobs=1), 100_000),
        (CARTSurvival(n_jobs=1), 1_000_000),
        (ForestSurvival(n_jobs=1), 10_000),
        (ForestSurvival(n_jobs=1), 100_000),
    ):
        figures = (
            seconds(model.fit, *made(n_rows)),
            seconds(model.predict, test, n_runs=2),
            seconds(model.predict_survival, test, times),
            seconds(model.predict_median, test),
        )
        print(f"{type(model).__name__:15}{n_rows:10,}", *(f"{s:8.4f}" for s in figures), flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, speed, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    warnings.simplefilter("ignore", LevelsWarning)
    parts[parser.parse_args().part]()
