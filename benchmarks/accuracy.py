"""Held-out loss of the default tree beside other libraries', and with many-level columns added.

    python benchmarks/accuracy.py [peers | levels | large]

The first run of `peers` needs R with rpart; the peers' predictions are then cached in
build/accuracy. docs/accuracy.md has the method and the figures.
"""

import argparse
import itertools
import warnings

import accuracy_peers
import accuracy_tables
import numpy as np
import real_tables

from cart_core import CARTClassifier, CARTRegressor, LevelsWarning

PLAIN = {"cp": "min", "shrinkage": 0, "missing_side": "surrogates", "round_cuts": False}
N_LEVELS = 50
# With fewer rows, the added levels have under 8 training rows each, and many are pooled as rare.
LARGE_ROWS = 500
N_LARGE_SPLITS = 3
CLASS_CRITERIA = ("gini", "entropy")
REGRESSION_CRITERIA = ("squared_error", "absolute_error", "poisson")


def run(table, X, n_splits=None, estimator=None, **parameters):
    """Our held-out predictions, one split after another, and the fitted models."""
    estimator = estimator or (CARTClassifier if table.n_classes else CARTRegressor)
    blocks, models = [], []
    for train, test in table.splits(n_splits):
        model = estimator(n_jobs=1, **parameters).fit(X.iloc[train], table.y[train])
        blocks.append((model.predict_proba if table.n_classes else model.predict)(X.iloc[test]))
        models.append(model)
    return np.concatenate(blocks), models


def loss(table, predicted, criterion="squared_error"):
    """Brier score, or the regression criterion's own loss, on the first splits or all."""
    y = table.y[np.concatenate([test for _, test in table.splits()])][: len(predicted)]
    if table.n_classes:
        return ((predicted - np.eye(table.n_classes)[y]) ** 2).sum(axis=1).mean()
    if criterion == "absolute_error":
        return np.abs(y - predicted).mean()
    if criterion == "poisson":
        return 2 * (y * np.log(np.where(y > 0, y, 1) / predicted) - y + predicted).mean()
    return ((y - predicted) ** 2).mean()


def geometric_mean(ratios):
    return np.exp(np.log(ratios).mean(axis=0))


def show(label, cells):
    texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"{label:<26}" + "".join(f"{text:>17}" for text in texts), flush=True)


def compare_with_peers(tables):
    print("Our held-out loss as a share of each peer's")
    ratios, sizes = [], []
    for table in tables:
        peers = accuracy_peers.predictions(table)
        peers["plain CART"], plain = run(table, table.X, **PLAIN)
        if not ratios:
            show("", [*peers, "our leaves"])
        predicted, models = run(table, table.X)
        ratios.append([loss(table, predicted) / loss(table, peer) for peer in peers.values()])
        sizes.append(np.divide(*(sum(m.get_n_leaves() for m in each) for each in (models, plain))))
        show(table.name, [*ratios[-1], int(np.median([m.get_n_leaves() for m in models]))])
    ratios, tasks = np.array(ratios), np.array([table.task for table in tables])
    print()
    for task in accuracy_tables.TABLES:
        show(f"{task} ({(tasks == task).sum()})", geometric_mean(ratios[tasks == task]))
    show(f"all ({len(tables)})", geometric_mean(ratios))
    show(f"held out of tuning ({len(ratios[2::3])})", geometric_mean(ratios[2::3]))
    show("worst table", ratios.max(axis=0))
    show("leaves over plain CART's", [geometric_mean(sizes), geometric_mean(sizes[2::3])])
    show("tables where ours is lower", (ratios < 1).sum(axis=0))


def as_text(codes):
    return [f"level {code}" for code in codes]


def with_noise(table):
    rng, n_rows = np.random.RandomState(1), len(table.y)
    return table.X.assign(
        added_id=as_text(rng.permutation(n_rows)),
        added_text=as_text(rng.randint(N_LEVELS, size=n_rows)),
    )


def with_signal(table):
    """Add a column whose shuffled levels are equal bins of the target's rank plus noise."""
    rng, n_rows = np.random.RandomState(2), len(table.y)
    rank = np.searchsorted(np.sort(table.y), table.y)
    blurred = rank / rank.std() + rng.normal(scale=0.5, size=n_rows)
    bins = blurred.argsort().argsort() * N_LEVELS // n_rows
    return table.X.assign(added_text=as_text(rng.permutation(N_LEVELS)[bins]))


def splits_on_last_column(model):
    tree = model.model_.tree
    primaries = tree.splits[tree.nodes["first_split"][tree.nodes["left"] >= 0]]
    return bool((primaries["feature"] == model.n_features_in_ - 1).any())


def compare_added_columns(tables):
    # The added columns are meant to have rare and unseen levels.
    warnings.simplefilter("ignore", LevelsWarning)
    print("Held-out loss with added columns, as a share of the loss without them")
    show("", ["id and noise", "worst table", "signal", "used: small", "used: large"])
    for criterion in CLASS_CRITERIA + REGRESSION_CRITERIA:
        noise, signal, used = [], [], ([], [])
        for table in tables:
            if bool(table.n_classes) != (criterion in CLASS_CRITERIA):
                continue
            plain, noisy, informed = (
                run(table, X, criterion=criterion)
                for X in (table.X, with_noise(table), with_signal(table))
            )
            base = loss(table, plain[0], criterion)
            noise.append(loss(table, noisy[0], criterion) / base)
            signal.append(loss(table, informed[0], criterion) / base)
            used[len(table.y) >= LARGE_ROWS].extend(map(splits_on_last_column, informed[1]))
        cells = [geometric_mean(noise), max(noise), geometric_mean(signal)]
        cells += [f"{np.mean(fits):.0%}" for fits in used]
        show(f"{criterion} ({len(noise)})", cells)


def compare_with_ten_folds():
    warnings.simplefilter("ignore", LevelsWarning)
    print("The default on large tables, as a share of cv=10")
    show("", ["held-out loss", "leaves"])
    ratios = []
    for table in real_tables.TABLES:
        X, y = table.load()
        kind, results = CARTClassifier if table.classifies else CARTRegressor, []
        for seed, cv in itertools.product(range(N_LARGE_SPLITS), (None, 10)):
            rows = np.random.default_rng(seed).permutation(len(y))
            test, train = rows[: len(y) // 5], rows[len(y) // 5 :]
            model = kind(cv=cv, random_state=seed, n_jobs=1).fit(X.iloc[train], y.iloc[train])
            truth = y.iloc[test].to_numpy()
            if table.classifies:
                errors = model.predict_proba(X.iloc[test]) - (truth[:, None] == model.classes_)
            else:
                errors = model.predict(X.iloc[test]) - truth
            results.append([(errors**2).sum(), model.get_n_leaves()])
        ratios.append(geometric_mean(np.divide(results[::2], results[1::2])))
        show(table.name, ratios[-1])
    ratios, is_held_back = np.array(ratios), [table.is_held_back for table in real_tables.TABLES]
    show(f"all ({len(ratios)})", geometric_mean(ratios))
    show(f"held out of tuning ({sum(is_held_back)})", geometric_mean(ratios[is_held_back]))
    show("worst table", ratios.max(axis=0))


def main():
    parts = {
        "peers": lambda: compare_with_peers(accuracy_tables.load_all()),
        "levels": lambda: compare_added_columns(accuracy_tables.load_all()),
        "large": compare_with_ten_folds,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", nargs="?", choices=parts, help="run only this part")
    chosen = parser.parse_args().part
    for name in [chosen] if chosen else parts:
        parts[name]()
        print()


if __name__ == "__main__":
    main()
