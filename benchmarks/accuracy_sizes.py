"""Held-out loss against the number of leaves, for trees and forests. It draws the docs' chart.

    python benchmarks/accuracy_sizes.py

Trees of each size use the first two folds, and the table of forests the first five.
"""

from pathlib import Path

import accuracy_peers as peers
import accuracy_tables
import matplotlib.pyplot as plt
import numpy as np
from accuracy import geometric_mean, loss, run, show
from chart import GREY, INK, STYLE

from cart_core import ForestClassifier, ForestRegressor

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "loss-by-leaves.svg"
N_SIZE_SPLITS = 2
OURS = {"cart_core": {"cp": "min"}, "cart_core, taught": {"teacher": "forest"}}
COLOURS = {"cart_core": "#0969da", "cart_core, taught": "#1a7f37", "HSTree": "#bc4c00"}


def measure(table):
    """Each learner's loss as a share of rpart's default; and the forests' on more folds."""
    theirs = peers.predictions(table, (peers.rpart, peers.scikit_learn_forest, peers.trees_by_size))
    forest = ForestClassifier if table.n_classes else ForestRegressor
    theirs["cart_core forest"], forests = run(table, table.X, accuracy_tables.N_FOLDS, forest)
    _, plain = run(
        table, table.X, 1, forest, shrinkage=0, **({} if table.n_classes else {"max_features": 1.0})
    )
    nodes = [sum(len(tree.nodes) for tree in f[0].model_.trees) for f in (forests, plain)]
    names = ("cart_core forest", "sklearn forest", "rpart default")
    ours, sklearn, rpart = (loss(table, theirs[name][: len(table.y)]) for name in names)

    for name, parameters in OURS.items():
        for size in peers.SIZES:
            theirs[f"{name} {size}"], _ = run(
                table, table.X, N_SIZE_SPLITS, max_leaves=size, **parameters
            )
    n_rows = sum(len(test) for _, test in table.splits(N_SIZE_SPLITS))
    losses = {name: loss(table, predicted[:n_rows]) for name, predicted in theirs.items()}
    shares = {name: value / losses["rpart default"] for name, value in losses.items()}
    return shares, (ours / sklearn, ours / rpart, nodes[0] / nodes[1])


def draw(means, n_tables):
    with plt.rc_context(STYLE):
        figure, ax = plt.subplots(figsize=(8, 4.6), layout="constrained")
        for name in ("scikit-learn", "HSTree", *OURS):
            curve, colour = (
                [means[f"{name} {size}"] for size in peers.SIZES],
                COLOURS.get(name, GREY),
            )
            ax.plot(peers.SIZES, curve, "o-", color=colour, label=name, markersize=4)
        for name, label, x in [
            ("rpart default", "rpart's default tree", 40),
            ("sklearn forest", "scikit-learn's forest", 4),
            ("cart_core forest", "cart_core's forest", 4),
        ]:
            ax.axhline(means[name], color=INK, linewidth=0.8, linestyle=":")
            ax.annotate(label, (x, means[name]), (0, 2), textcoords="offset points", size=10)
        ax.set_xscale("log")
        ax.set_xticks(peers.SIZES, map(str, peers.SIZES))
        ax.minorticks_off()
        ax.set(xlabel="Leaves, at most", ylabel="Held-out loss, as a share of rpart's")
        ax.set_title(
            f"Lower is better. Geometric mean over {n_tables} real tables.", loc="left", size=12
        )
        ax.spines[["top", "right"]].set_visible(False)
        figure.legend(loc="outside right upper", frameon=False)
        figure.savefig(PICTURE, metadata={"Date": None})


def main():
    shares, forests = zip(*map(measure, accuracy_tables.load_all()), strict=True)
    means = {name: geometric_mean([each[name] for each in shares]) for name in shares[0]}
    show("leaves, at most", peers.SIZES)
    for name in ("scikit-learn", "HSTree", *OURS):
        show(name, [means[f"{name} {size}"] for size in peers.SIZES])
    show("forests: sklearn, ours", [means["sklearn forest"], means["cart_core forest"]])
    forests = np.array(forests)
    show("our forest", ["over sklearn's", "over rpart", "nodes over plain", "worse than rpart"])
    for label, part in (("all", forests), ("held out", forests[2::3])):
        show(f"{label} ({len(part)})", [*geometric_mean(part), (part[:, 1] > 1).sum()])
    draw(means, len(shares))


if __name__ == "__main__":
    main()
