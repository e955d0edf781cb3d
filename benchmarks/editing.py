"""Times each kind of edit on the default tree of 100,000 rows and 20 columns.

python benchmarks/editing.py
"""

import time

import numpy as np
import pandas as pd

from cart_core import CARTClassifier, CARTRegressor

N_ROWS, N_COLUMNS, N_TURNS = 100_000, 20, 5


def tables():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(N_ROWS, N_COLUMNS))).add_prefix("x")
    y = X.x0 + X.x1 * X.x2 + np.sin(3 * X.x3) + random.normal(size=N_ROWS)
    yield "Two classes", CARTClassifier(n_jobs=1), X, y > 0, None
    yield "Regression", CARTRegressor(n_jobs=1), X, y, None
    mixed = X.round(2).mask(random.random(X.shape) < 0.1)
    for name in mixed.columns[-5:]:
        mixed[name] = pd.cut(mixed[name], 12).astype(str)
    weights = random.uniform(0.5, 2, N_ROWS)
    yield "Text, gaps and weights", CARTClassifier(n_jobs=1), mixed, y > 0, weights


def edits(tree):
    """The root is the slowest place for all but `collapse`, which redoes the way to its node."""
    deep = next(node.id for node in tree.nodes_ if node.depth == 4 and not node.is_leaf)
    return {
        "`split(0, column)`": lambda editor: editor.split(0, "x1"),
        "`move_cut(0, cut)`": lambda editor: editor.move_cut(0, tree.nodes_[0].split.cut + 0.01),
        "`collapse` at depth 4": lambda editor: editor.collapse(deep),
        "`grow` at depth 4": lambda editor: editor.grow(deep),
        "`grow(0, max_leaves=4)`": lambda editor: editor.grow(0, max_leaves=4),
        "`grow(0)`, the whole tree": lambda editor: editor.grow(0),
    }


def milliseconds(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return 1e3 * (time.process_time() - start), result


def main():
    columns = {}
    for name, tree, X, y, weights in tables():
        tree.fit(X, y, weights)
        opening, editor = milliseconds(tree.edit, X, y, weights)
        column = {"Leaves": tree.get_n_leaves(), "`tree.edit`": opening}
        column["`candidates(0)`"] = np.median(
            [milliseconds(editor.candidates, 0)[0] for _ in range(N_TURNS)]
        )
        for label, edit in edits(tree).items():
            times = []
            for _ in range(N_TURNS):
                times.append(milliseconds(edit, editor)[0] + milliseconds(editor.model)[0])
                editor.undo()
            column[label] = np.median(times)
        columns[name] = column
    print("| Time, ms |", " | ".join(columns), "|")
    for label, row in pd.DataFrame(columns).iterrows():
        print("|", label, "|", " | ".join(f"{value:.0f}" for value in row), "|")


if __name__ == "__main__":
    main()
