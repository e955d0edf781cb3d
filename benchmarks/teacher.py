"""Taught trees against plain ones and scikit-learn's forest: held-out loss and CPU time.

python benchmarks/teacher.py
"""

import time

import numpy as np
import pandas as pd
from accuracy_tables import load_all
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from cart_core import CARTClassifier, CARTRegressor

N_SPLITS = 3
#: Plain CART, pruned to its lowest cross-validated error.
PLAIN = {"cp": "min", "shrinkage": 0, "missing_side": "surrogates"}
TREES = {
    "plain 16": {"max_leaves": 16, **PLAIN},
    "default": {},
    "taught": {"teacher": "forest"},
    "taught 16": {"teacher": "forest", "max_leaves": 16},
    "taught 128": {"teacher": "forest", "max_leaves": 128},
}


def measure(table, model, X):
    """The held-out loss, the CPU time of a fit, and the leaves."""
    losses, times, leaves = [], [], []
    for train, test in list(table.splits())[:N_SPLITS]:
        start = time.process_time()
        model.fit(X.iloc[train], table.y[train])
        times.append(time.process_time() - start)
        if table.n_classes:
            errors = -np.eye(table.n_classes)[table.y[test]]
            errors[:, model.classes_] += model.predict_proba(X.iloc[test])
        else:
            errors = model.predict(X.iloc[test]) - table.y[test]
        losses.append(np.square(errors).sum() / len(test))
        leaves.append(model.get_n_leaves() if hasattr(model, "rules") else np.nan)
    return np.mean(losses), np.mean(times), np.mean(leaves)


def main():
    results = {}
    for table in load_all():
        tree = CARTClassifier if table.n_classes else CARTRegressor
        forest = RandomForestClassifier if table.n_classes else RandomForestRegressor
        numbers = pd.get_dummies(table.X).astype(float)
        results[table.name, "forest"] = measure(table, forest(random_state=0), numbers)
        for name, parameters in TREES.items():
            results[table.name, name] = measure(table, tree(n_jobs=1, **parameters), table.X)
    frame = pd.DataFrame(results, ["loss", "time", "leaves"]).T.unstack()
    loss = frame["loss"]
    summary = {
        "loss / plain 16": loss.div(loss["plain 16"], axis=0),
        "loss / forest": loss.div(loss["forest"], axis=0),
        "time / forest": frame["time"].div(frame["time"]["forest"], axis=0),
        "leaves": frame["leaves"],
    }
    print(f"Geometric means over {len(frame)} tables")
    print(pd.DataFrame({name: np.exp(np.log(x).mean()) for name, x in summary.items()}).round(3))


if __name__ == "__main__":
    main()
