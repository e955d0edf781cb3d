"""``cart-core demo``: fit a default tree to the Titanic table, and print its rules and accuracy."""

import argparse

import numpy as np

from ... import CARTClassifier
from ...datasets import load_titanic
from ..options import Subparsers

_HELD_OUT_SHARE = 0.25
_SEED = 0


def add_parser(subparsers: Subparsers) -> argparse.ArgumentParser:
    about = "fit a tree to the Titanic's passengers, and print its rules and accuracy"
    return subparsers.add_parser("demo", help=about, description=about)


def run(arguments: argparse.Namespace) -> None:
    X, survived = load_titanic()
    y = np.where(survived == 1, "survived", "died")
    # RandomState's stream is frozen, so every NumPy version holds out the same passengers.
    shuffled = np.random.RandomState(_SEED).permutation(len(y))
    test, train = np.split(shuffled, [round(_HELD_OUT_SHARE * len(y))])
    X_train, X_test = ({name: X[name][rows] for name in X} for rows in (train, test))

    model = CARTClassifier().fit(X_train, {"fate": y[train]})
    classes, counts = np.unique(y[train], return_counts=True)
    majority = classes[counts.argmax()]

    print(
        f"Who survived the Titanic? A tree fitted to {len(train)} of the {len(y):,} passengers, "
        f"and pruned to\n{model.get_n_leaves()} rules by cross-validation:\n"
    )
    print(model.rules())
    print(f"\nHeld-out accuracy on the other {len(test)} passengers")
    print(f"  tree                     {model.score(X_test, y[test]):.1%}")
    print(f"  majority-class baseline  {np.mean(y[test] == majority):.1%}  (always {majority})")
