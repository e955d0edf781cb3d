"""``cart-core demo``: fit a small tree to the Titanic table, and show it and its accuracy."""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np

from ... import CARTClassifier, ForestClassifier
from ..._model.model import Model
from ..._rules.conditions import walk
from ..._support.text import columns
from ...datasets import load_titanic
from ..console import check_outputs
from ..options import Subparsers
from .show import draw

_HELD_OUT_SHARE = 0.25
_SEED = 0
_MAX_LEAVES = 6
_BAR_LENGTH = 10
_PLAIN_NAMES = {"pclass": "class", "sibsp": "siblings_or_spouse", "parch": "parents_or_children"}


def add_parser(subparsers: Subparsers) -> argparse.ArgumentParser:
    about = "fit a tree to the Titanic's passengers, and print its rules and accuracy"
    parser = subparsers.add_parser("demo", help=about, description=about)
    parser.add_argument("--plot", metavar="FILE", help="draw the tree as .png, .svg or .pdf")
    return parser


def run(arguments: argparse.Namespace) -> None:
    check_outputs([arguments.plot], [])
    table, survived = load_titanic()
    X = {_PLAIN_NAMES.get(name, name): column for name, column in table.items()}
    y = np.where(survived == 1, "survived", "died")
    # RandomState's stream is frozen, so every NumPy version holds out the same passengers.
    shuffled = np.random.RandomState(_SEED).permutation(len(y))
    test, train = np.split(shuffled, [round(_HELD_OUT_SHARE * len(y))])
    X_train, X_test = ({name: X[name][rows] for name in X} for rows in (train, test))

    tree = CARTClassifier(max_leaves=_MAX_LEAVES).fit(X_train, {"fate": y[train]})
    if arguments.plot:
        draw(tree, arguments.plot)
    forest = ForestClassifier(random_state=_SEED).fit(X_train, y[train])
    classes, counts = np.unique(y[train], return_counts=True)
    majority = classes[counts.argmax()]

    print(f"Who survived the Titanic? A tree fitted to {len(train)} of the {len(y):,} passengers\n")
    print(*columns(list(_outline(tree.model_)), "<<>"), sep="\n")
    print(f"\n{tree.rules()}\n\nHeld-out accuracy on the other {len(test)} passengers")
    scores: dict[str, Any] = {
        f"these {tree.get_n_leaves()} rules": tree.score(X_test, y[test]),
        f"a forest of {forest.n_estimators} trees": forest.score(X_test, y[test]),
        f"baseline (always {majority})": np.mean(y[test] == majority),
    }
    print(*columns([(name, f"{score:.1%}") for name, score in scores.items()], "<>"), sep="\n")


def _outline(model: Model) -> Iterator[tuple[str, str, str]]:
    """A line for each node. A leaf has its predicted chance of survival, and what was observed."""
    assert model.observed is not None
    yield "All passengers", "Chance of survival", "Survived"
    # For each fork above: where its subtree ends, and the lines to the left of its branches.
    forks: list[tuple[int, str]] = []
    for visit in walk(model):
        while forks and forks[-1][0] <= visit.node:
            forks.pop()
        margin = ""
        if visit.test:
            end, margin = forks[-1]
            is_last = visit.subtree.stop == end
            branch = f"{margin}{'└─' if is_last else '├─'} {visit.test.text.strip('()')}"
            margin += "   " if is_last else "│  "
            chance, rows = model.tree.values[visit.node, 1], model.observed[visit.node]
            bar = ("█" * round(chance * _BAR_LENGTH)).ljust(_BAR_LENGTH, "░")
            figures = (f"{bar} {chance:4.0%}", f"{rows[1]} of {rows.sum():3}")
            yield (branch, "", "") if visit.fork else (branch, *figures)
        forks.append((visit.subtree.stop, margin))
