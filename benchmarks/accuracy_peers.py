"""Other libraries' held-out predictions for the accuracy benchmark, cached under build/.

Each function returns the predictions for the held-out rows of one split after another.
"""

import hashlib
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy_tables import N_FOLDS

HERE = Path(__file__).parent
CACHE = HERE.parent / "build" / "accuracy"
SIZES = (4, 8, 16, 32, 128)


def rpart(table):
    with tempfile.TemporaryDirectory() as folder:
        folder = Path(folder)
        table.X.assign(target=table.y).to_csv(folder / "table.csv", index=False)
        pd.DataFrame(table.folds.T).to_csv(folder / "folds.csv", index=False)
        method = "class" if table.n_classes else "anova"
        subprocess.run(["Rscript", HERE / "accuracy_rpart.R", folder, method], check=True)
        return {
            f"rpart {name}": np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)
            for name in ("default", "tuned")
        }


def ydf_cart(table):
    import ydf

    ydf.verbose(0)
    task = ydf.Task.CLASSIFICATION if table.n_classes else ydf.Task.REGRESSION
    frame = table.X.assign(target=table.y)
    blocks = []
    for train, test in table.splits():
        model = ydf.CartLearner(label="target", task=task, num_threads=1).train(frame.iloc[train])
        predicted = model.predict(frame.iloc[test], num_threads=1)
        if table.n_classes == 2:
            predicted = np.column_stack([1 - predicted, predicted])
        if table.n_classes:
            predicted = predicted[:, np.argsort([int(label) for label in model.label_classes()])]
        blocks.append(predicted)
    return {"YDF CART": np.concatenate(blocks)}


def scikit_learn(table):
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    X, y = pd.get_dummies(table.X).to_numpy(np.float32), table.y
    truth = np.eye(table.n_classes)[y] if table.n_classes else y

    def predict(train, test, alpha):
        if not table.n_classes:
            tree = DecisionTreeRegressor(ccp_alpha=alpha, random_state=0)
            return tree.fit(X[train], y[train]).predict(X[test])
        tree = DecisionTreeClassifier(ccp_alpha=alpha, random_state=0).fit(X[train], y[train])
        probabilities = np.zeros((len(test), table.n_classes))
        probabilities[:, tree.classes_] = tree.predict_proba(X[test])
        return probabilities

    def inner_loss(train, alpha):
        return sum(
            ((predict(np.setdiff1d(train, held), held, alpha) - truth[held]) ** 2).sum()
            for held in (train[fold::5] for fold in range(5))
        )

    default, tuned = [], []
    for train, test in table.splits():
        alphas = truth[train].var(axis=0).sum() * np.geomspace(0.05, 0.0005, 7)
        best = alphas[np.argmin([inner_loss(train, alpha) for alpha in alphas])]
        default.append(predict(train, test, 0.0))
        tuned.append(predict(train, test, best))
    return {"sklearn default": np.concatenate(default), "sklearn tuned": np.concatenate(tuned)}


def _predict(model, table, X, train, test):
    model.fit(X[train], table.y[train])
    if not table.n_classes:
        return model.predict(X[test])
    probabilities = np.zeros((len(test), table.n_classes))
    probabilities[:, np.unique(table.y[train])] = model.predict_proba(X[test])
    return probabilities


def scikit_learn_forest(table):
    """On the first repeat's folds."""
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    forest = RandomForestClassifier if table.n_classes else RandomForestRegressor
    X = pd.get_dummies(table.X).to_numpy(np.float32)
    blocks = [_predict(forest(random_state=0), table, X, *s) for s in table.splits(N_FOLDS)]
    return {"sklearn forest": np.concatenate(blocks)}


def trees_by_size(table):
    """On the first two folds. HSTree takes no missing values, so both get the medians."""
    from imodels import HSTreeClassifierCV, HSTreeRegressorCV
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    tree = DecisionTreeClassifier if table.n_classes else DecisionTreeRegressor
    shrunk = HSTreeClassifierCV if table.n_classes else HSTreeRegressorCV
    X = pd.get_dummies(table.X).astype(np.float32)
    X, found = X.fillna(X.median()).to_numpy(), {}
    for size in SIZES:
        for name, make in [
            ("scikit-learn", lambda n: tree(max_leaf_nodes=n, random_state=0)),
            ("HSTree", lambda n: shrunk(tree(max_leaf_nodes=n, random_state=0), max_leaf_nodes=n)),
        ]:
            blocks = [_predict(make(size), table, X, *split) for split in table.splits(2)]
            found[f"{name} {size}"] = np.concatenate(blocks)
    return found


def predictions(table, peers=(rpart, ydf_cart, scikit_learn)):
    """Some peers' predictions, by name. The cache is keyed by the rows and their folds."""
    key = hashlib.sha256(table.X.to_csv().encode() + table.y.tobytes() + table.folds.tobytes())
    found = {}
    for peer in peers:
        path = CACHE / f"{table.name.replace('/', '-')}-{key.hexdigest()[:12]}-{peer.__name__}.npz"
        if not path.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            np.savez(path, **peer(table))
        with np.load(path) as cached:
            found |= cached
    return found
