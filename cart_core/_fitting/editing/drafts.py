"""Grows the changed part of a tree again, from one presort."""

import dataclasses
import heapq
from typing import NamedTuple

import numpy as np

from ..._core import _prune
from ..._model.cp_table import CpTable
from ..._model.model import TIE, Model
from ..._model.pruning import count_rows_within, cut_back
from ..._model.tree import COMPARED, LEAF, SEARCHED, Branches, GrownTree
from ..finishing import as_shares
from ..growth import Start, Trainer
from ..objective import Objective
from ..sizing import Sized
from ..training_set import TrainingSet
from ..tree import make_model
from .shapes import (
    BY_HAND,
    ONE_SIDED,
    Marks,
    as_shape,
    marks_of,
    only_way_to,
    part_below,
    same_node,
    with_part,
)


class Draft(NamedTuple):
    """One state of a tree that is being edited. Its arrays never change."""

    #: In preorder, and in the objective's units.
    tree: GrownTree
    marks: Marks

    @property
    def shape(self) -> GrownTree:
        return as_shape(self.tree, self.marks)


def first_shape(model: Model) -> tuple[GrownTree, Marks]:
    marks = np.zeros(len(model.tree.nodes), np.int8)
    marks[list(model.edited_missing)] = ONE_SIDED
    shape = as_shape(model.tree, marks)
    return shape, marks_of(shape, np.isin(np.arange(len(marks)), model.edited))


class Drafter:
    """Makes drafts on one table.

    Each edit is grown from the root, along the way to its node alone. So the grower passes down
    the rows and every constraint, just as in a fit.
    """

    def __init__(self, data: TrainingSet, shrinkage: float) -> None:
        self._data, self._objective, self._shrinkage = data, Objective(data), shrinkage
        # A person may go deeper than max_depth, which holds only for the search.
        unlimited = data._replace(settings=data.settings._replace(max_depth=None))
        self._trainer = Trainer(unlimited, self._objective, n_trees=2)
        self._rows, self._start = self._trainer.all_rows(), Start(data.settings.seed)

    def first(self, shape: GrownTree, marks: Marks) -> Draft:
        return Draft(self._follow(shape, 0), marks)

    def changed(self, draft: Draft, node: int, part: GrownTree, marks: Marks) -> Draft:
        """The draft with the shape `part` in the place of a node and all below it."""
        return _replaced(draft, node, self._follow(with_part(draft.shape, node, part), node), marks)

    def _follow(self, shape: GrownTree, node: int) -> GrownTree:
        way = only_way_to(shape, node)
        grown = self._trainer.grow(self._rows, self._start, way, keeps_details=True, is_alone=True)
        return part_below(grown, same_node(shape, node, grown))

    def _open_at(self, draft: Draft, node: int, mark: int) -> GrownTree:
        way = only_way_to(draft.shape, node)
        way.nodes["left"][node] = mark
        return way

    def candidates(self, draft: Draft, node: int) -> Branches:
        """Each column's best split at a node, as the search ranks them. There are no nodes."""
        grown = self._trainer.grow(self._rows, self._start, self._open_at(draft, node, COMPARED))
        first = grown.nodes["first_split"][same_node(draft.tree, node, grown)]
        splits = grown.splits[first:]
        splits = splits[np.lexsort((splits["feature"], -splits["adjusted"]))]
        splits["score"] /= draft.tree.nodes["impurity"][0] or 1
        return Branches(grown.nodes[:0], splits, grown.levels)

    def grown_by_price(self, draft: Draft, node: int, cp: float | None) -> Draft:
        """The draft in which the search gives a node all the splits that are worth `cp`."""
        price = None if cp is None else cp * draft.tree.nodes["risk"].item(0)
        start = self._start._replace(price=price, stops_below_given=True)
        part = self._search(draft, node, start, self._data.settings.max_depth, keeps_details=True)
        _prune.set_complexities(part.nodes)
        part = cut_back(part, price)
        return _replaced(draft, node, part, marks_of(as_shape(part), by_hand=False))

    def grown_to_size(self, draft: Draft, node: int, n_leaves: int) -> Draft:
        """The draft in which the search gives a node up to so many leaves."""
        deepest = draft.tree.nodes["depth"].item(node) + n_leaves - 1
        max_depth = min(deepest, self._data.settings.max_depth or deepest)
        # Most of these nodes will go, so only those that stay get their surrogates.
        part = self._search(draft, node, self._start, max_depth, keeps_details=False)
        as_shares(part, is_prunable=True)
        shape = as_shape(_with_leaves(part, n_leaves))
        return self.changed(draft, node, shape, marks_of(shape, by_hand=False))

    def _search(
        self, draft: Draft, node: int, start: Start, max_depth: int | None, *, keeps_details: bool
    ) -> GrownTree:
        trainer, way = self._trainer.with_max_depth(max_depth), self._open_at(draft, node, SEARCHED)
        grown = trainer.grow(self._rows, start, way, keeps_details=keeps_details, is_alone=True)
        return part_below(grown, same_node(draft.tree, node, grown))

    def model(self, draft: Draft) -> Model:
        """It is not pruned, and has no cross-validated errors: no fold could repeat the edits."""
        grown = cut_back(draft.tree, None)
        units = as_shares(grown, is_prunable=True)
        table = CpTable(_prune.pruning_sequence(grown.nodes, 0.0))
        sized = Sized(grown, units, table, None, self._shrinkage)
        return dataclasses.replace(
            make_model(self._data, self._objective, sized, self._data.table),
            edited=tuple(np.flatnonzero(draft.marks & BY_HAND).tolist()),
            edited_missing=tuple(np.flatnonzero(draft.marks & ONE_SIDED).tolist()),
        )


def _replaced(draft: Draft, node: int, grown: GrownTree, marks: Marks) -> Draft:
    tree = with_part(draft.tree, node, grown)
    n_after = len(tree.nodes) - node - len(marks)
    before, after = draft.marks[:node], draft.marks[len(draft.marks) - n_after :]
    return Draft(tree, np.concatenate([before, marks, after]))


def _with_leaves(tree: GrownTree, n_leaves: int) -> GrownTree:
    """The largest pruned subtree within this size, filled up with the splits that gain most.

    Pruning alone may jump from far fewer leaves to far more.
    """
    table = _prune.pruning_sequence(tree.nodes, 0.0)
    cp = float(table["cp"][count_rows_within(table, n_leaves) - 1])
    left, right, risks = tree.nodes["left"], tree.nodes["right"], tree.nodes["risk"]
    gains = np.where(left == LEAF, 0, risks - risks[left] - risks[right])
    is_pruned = tree.nodes["complexity"] <= cp * (1 + TIE)
    ranks = np.where(is_pruned, -gains, -np.inf).tolist()
    tree.nodes["complexity"], waiting = 0, [(ranks[0], 0)]
    for _ in range(n_leaves - 1):
        rank, node = heapq.heappop(waiting)
        if rank >= -TIE:
            break
        tree.nodes["complexity"][node] = 1
        for child in (left.item(node), right.item(node)):
            heapq.heappush(waiting, (ranks[child], child))
    return cut_back(tree, 0.0)
