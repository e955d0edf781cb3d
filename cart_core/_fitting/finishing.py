"""Turns a tree as it was grown into the form that a model holds."""

from typing import NamedTuple

import numpy as np

from .._core import _prune
from .._model.model import TIE
from .._model.tree import GrownTree, Tree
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


def strengths_to_try(shrinkage: str | float, weakest: float) -> Floats:
    return np.array([weakest, *_STRENGTHS] if isinstance(shrinkage, str) else [shrinkage])


def cut_back(tree: GrownTree, cp: float | None) -> GrownTree:
    """A copy in preorder, in which the nodes of complexity `cp` or less are leaves."""
    return GrownTree(*_prune.subtree(tree, -1.0 if cp is None else cp * (1 + TIE)))


def finish(
    tree: GrownTree, objective: Objective, shrinkage: float, idle: float | None = None
) -> Tree:
    """Shrink the values, and put them and the weights in the user's terms. `tree` is used up.

    With `idle`, splits go if they then move their rows by no more than that mean square.
    """
    shrink(tree, objective, shrinkage, idle)
    if idle is not None:
        tree = cut_back(tree, idle)
    settle_nodes(tree, objective, idle)
    objective.make_predictions(tree.values)
    return Tree(*tree)


def shrink(tree: GrownTree, objective: Objective, shrinkage: float, idle: float | None) -> None:
    """In place. With `idle`, the complexities become what `cut_back` must compare with it."""
    if shrinkage:
        _prune.shrink(tree, objective, shrinkage)
    if idle is not None:
        _prune.set_movements(tree)


def settle_nodes(tree: GrownTree, objective: Objective, idle: float | None) -> None:
    """Clear the complexities that `shrink` set, and put the weights in the user's terms."""
    if idle is not None:
        tree.nodes["complexity"] = 0
    if objective.weight_unit != 1:
        tree.nodes["weight"] *= objective.weight_unit
