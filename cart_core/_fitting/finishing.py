"""Turns a tree as it was grown into the form that a model holds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import _prune
from .._model.pruning import pruned_shape
from .._model.tree import Branches, GrownTree, Tree
from .._support.arrays import Floats
from .objective import Objective

#: The strengths of shrinkage that "auto" chooses among, in observations.
_STRENGTHS = (3.0, 9.0, 27.0, 81.0, 243.0, 729.0)


class Units(NamedTuple):
    """The root's impurity and risk, in the objective's units."""

    impurity: float
    risk: float


def as_shares(tree: GrownTree, *, is_prunable: bool) -> Units:
    """Make impurities and risks shares of the root's, in place."""
    if is_prunable:
        _prune.set_complexities(tree.nodes)
    return Units(*_prune.divide_by_root(tree))


def strengths_to_try(shrinkage: str | float, weakest: float, rarity: float) -> Floats:
    """Where only one row in `rarity` has events, a rate needs so many times more rows."""
    if not isinstance(shrinkage, str):
        return np.array([shrinkage])
    stronger = [_STRENGTHS[-1] * factor for factor in (3, 9, 27, 81) if factor <= rarity]
    return np.array([weakest, *_STRENGTHS, *stronger])


def finish(
    tree: GrownTree, objective: Objective, shrinkage: float, idle: float | None = None
) -> Tree:
    """`finish_shape`, with the values of the nodes that stay, in the user's terms."""
    shape, kept = finish_shape(tree, objective, shrinkage, idle)
    values = tree.values.take(kept, axis=0)
    objective.make_predictions(values)
    return Tree(shape.nodes, shape.splits, shape.levels, values)


def finish_shape(
    tree: GrownTree, objective: Objective, shrinkage: float, idle: float | None
) -> tuple[Branches, NDArray[np.intp]]:
    """Shrink the values in place. Gives the final nodes, and where each is in `tree`.

    With `idle`, splits go if they then move their rows by no more than that mean square.
    """
    if shrinkage:
        _prune.shrink(tree, objective, shrinkage)
    if idle is not None:
        _prune.set_movements(tree)  # as complexities
    shape, kept = pruned_shape(tree, idle)
    if idle is not None:
        shape.nodes["complexity"] = 0
    if objective.weight_unit != 1:
        shape.nodes["weight"] *= objective.weight_unit
    return shape, kept
