"""Joins separately grown parts into one tree."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._model.tree import LEAF, GrownTree


class Graft(NamedTuple):
    """Makes the node `root` of some part a child of the first part's node `parent`."""

    part: int
    parent: int
    side: int
    root: int = 0


def graft(parts: list[GrownTree], grafts: Iterable[Graft]) -> GrownTree:
    """The parts are used up. A child that is replaced stays in the arrays, out of reach."""
    n_nodes = n_splits = n_levels = 0
    first_nodes = []
    for part in parts:
        is_inner = part.nodes["left"] != LEAF
        part.nodes["left"] += is_inner * n_nodes
        part.nodes["right"] += is_inner * n_nodes
        part.nodes["first_split"] += n_splits
        part.splits["first_level"] += n_levels
        first_nodes.append(n_nodes)
        n_nodes += len(part.nodes)
        n_splits += len(part.splits)
        n_levels += len(part.levels)
    for number, parent, side, root in grafts:
        parts[0].nodes["right" if side else "left"][parent] = first_nodes[number] + root
    fields = zip(*parts, strict=True)
    return GrownTree(*(_concatenate(arrays) for arrays in fields if arrays[0] is not None))


def _concatenate(arrays: tuple[NDArray[Any], ...]) -> NDArray[Any]:
    # As bytes, because NumPy copies records field by field.
    joined = np.concatenate([array.view(np.uint8) for array in arrays])
    return joined.view(arrays[0].dtype)
