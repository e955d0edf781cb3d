"""Turns a tree as it was grown into the form that a model holds."""

from typing import NamedTuple

from .._core import _prune
from .._model.tree import GrownTree
from .objective import Objective


class Units(NamedTuple):
    """The root's impurity and risk, in the objective's units."""

    impurity: float
    risk: float


def finish(tree: GrownTree, objective: Objective, *, is_prunable: bool) -> Units:
    """Work in place: values become predictions, and impurities and risks shares of the root's."""
    if is_prunable:
        _prune.set_complexities(tree.nodes)
    units = Units(*_prune.divide_by_root(tree, objective.weight_unit))
    objective.make_predictions(tree.values)
    return units
