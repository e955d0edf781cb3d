"""Time and memory with hundreds of classes, on one thread. Linux only.

    python benchmarks/many_classes.py [levels] [forests] [--rows 5000 20000 60000]

`levels` times the default tree on a category with a level for every 20 rows. `forests` gives the
peak memory of a process that fits a default forest, and then scores and stores it.
"""

import argparse
import pickle
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from memory import status

import cart_core

#: The share of the rows whose class is their level's.
KINDS = {"decide": 1.0, "partly decide": 0.5, "are noise": 0.0}


def table_of_levels(n_rows, n_levels, n_classes, share, random):
    """The rows that their level does not decide follow a number, loosely."""
    import pandas as pd  # here, or its memory would count against the forests

    levels, numbers = random.integers(n_levels, size=n_rows), random.random((n_rows, 3))
    by_level = np.random.default_rng(0).integers(n_classes, size=n_levels)[levels]
    by_number = (n_classes * numbers[:, 0] + random.normal(0, 3, n_rows)).astype(int) % n_classes
    X = pd.DataFrame(numbers, columns=list("abc")).assign(level=pd.Categorical(levels))
    return X, np.where(random.random(n_rows) < share, by_level, by_number)


def table_of_numbers(n_rows, n_classes, spread, random):
    """Each class is a cloud around its own centre."""
    centres = np.random.default_rng(0).standard_normal((n_classes, 10))
    y = random.permutation(n_rows) % n_classes
    return centres[y] + spread * random.standard_normal((n_rows, 10)), y


def brier(model, X, y):
    errors = model.predict_proba(X)
    errors[np.arange(len(y)), np.searchsorted(model.classes_, y)] -= 1
    return np.einsum("ij,ij->", errors, errors) / len(y)


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def time_levels(sizes):
    print("| The levels | Rows | Fit, s | Leaves | Held-out Brier score |\n|---|--:|--:|--:|--:|")
    for kind, share in KINDS.items():
        for n_rows in sizes:
            shape, random = (n_rows, n_rows // 20, 200, share), np.random.default_rng(1)
            model = cart_core.CARTClassifier(n_jobs=1)
            fit = seconds(model.fit, *table_of_levels(*shape, random))
            loss = brier(model, *table_of_levels(*shape, random))
            figures = f"{fit:.2f} | {model.model_.tree.n_leaves} | {loss:.4f}"
            print(f"| {kind} | {n_rows:,} | {figures} |", flush=True)


def measure_forest(n_classes, spread):
    random = np.random.default_rng(1)
    model = cart_core.ForestClassifier(n_jobs=1)
    fit = seconds(model.fit, *table_of_numbers(5000, n_classes, spread, random))
    X, y = table_of_numbers(5000, n_classes, spread, random)
    predict, peak = seconds(model.predict, X), status("VmHWM")
    loss = brier(model, X, y)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "forest.cart")
        model.save(path)
        sizes = path.stat().st_size, len(pickle.dumps(model))
        del model
        load = seconds(cart_core.load, path)
    megabytes = " | ".join(f"{size / 1e6:.0f}" for size in (peak, status("VmHWM"), *sizes))
    return f"{fit:.2f} | {predict:.2f} | {load:.2f} | {megabytes} | {loss:.4f}"


def measure_forests():
    print(
        "| Classes | Spread | Fit, s | Predict, s | Load, s | Peak, MB | With storing, MB "
        "| File, MB | Pickle, MB | Held-out Brier score |\n" + "|--:" * 10 + "|"
    )
    for n_classes in (100, 300, 1000):
        for spread in (0.5, 1.0):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                figures = pool.submit(measure_forest, n_classes, spread).result()
            print(f"| {n_classes:,} | {spread} | {figures} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", choices=["levels", "forests"])
    parser.add_argument("--rows", type=int, nargs="+", default=[5000, 20_000, 60_000])
    options = parser.parse_args()
    if "levels" in options.parts or not options.parts:
        time_levels(options.rows)
    if "forests" in options.parts or not options.parts:
        measure_forests()


if __name__ == "__main__":
    main()
