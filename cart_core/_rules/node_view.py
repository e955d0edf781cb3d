"""The public, read-only view of a tree's nodes, in the terms of the training table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from .._model.model import Model
from .._model.routing import Routing, Split
from .._model.schema import OTHER
from .._model.tree import CUT, IS_MISSING, LEFT, ORDERED, RIGHT, SUBSET
from .._support.text import count
from .._table import decode_cut
from .conditions import describe, levels_of
from .outcomes import Outcomes
from .survival import HasSurvival, NodeSurvival

Side = Literal["left", "right"]
SplitKind = Literal["cut", "ordered", "subset", "missing"]

_FIGURES = ["n_rows", "depth", "weight", "impurity", "risk", "complexity"]
_SIDES: dict[int | None, Side] = {LEFT: "left", RIGHT: "right"}
_KINDS: dict[int, SplitKind] = {
    CUT: "cut",
    ORDERED: "ordered",
    SUBSET: "subset",
    IS_MISSING: "missing",
}


@dataclass(frozen=True)
class NodeSplit:
    """A primary split, a surrogate or a competitor. ``str()`` says what goes left.

    Attributes
    ----------
    feature : str
        The column's name.
    feature_index : int
        Its position in the training table.
    kind : {"cut", "ordered", "subset", "missing"}
        A "missing" split sends present values left and missing ones right.
    cut : float, date, datetime, timedelta or None
        For a "cut". A boolean counts as 0 or 1.
    below : {"left", "right"} or None
        For a "cut", the side of ``x < cut``. Only a surrogate has "right".
    left_levels, right_levels : tuple
        For "ordered" and "subset", the categories that the split sends each way. Any other
        takes the node's fallback side, or at a surrogate is passed on to the next surrogate.
    other : {"left", "right"} or None
        The side of rare and new categories, if the split saw rare ones or was made by hand.
    n_rows : int
        The rows it was scored on; for a surrogate, the training rows that it routed.
    improvement : float or None
        The fall in impurity, in the criterion's units. None for a surrogate.
    agreement, adjusted_agreement : float or None
        For a surrogate, the share of weight that it sends the primary's way, and how much of the
        fallback's error that removes.
    text : str
        What goes left, in words.
    """

    feature: str
    feature_index: int
    kind: SplitKind
    cut: Any
    below: Side | None
    left_levels: tuple[Any, ...]
    right_levels: tuple[Any, ...]
    other: Side | None
    n_rows: int
    improvement: float | None
    agreement: float | None
    adjusted_agreement: float | None
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, eq=False)
class Node(HasSurvival):
    """One node of a fitted tree.

    Attributes
    ----------
    id : int
        Its position in preorder, as `apply` and `decision_path` number it. The root is 0.
    parent, left, right : int or None
        The ids of its neighbours.
    depth : int
        0 at the root.
    is_leaf : bool
        Whether it has no split.
    n_rows, weight
        The count and the weight of the training rows that reached it.
    impurity, risk : float
        Summed over those rows: the criterion that chose the splits, and the loss that pruning
        judges them by (rpart's ``dev``).
    complexity : float or None
        The `cp` at which pruning makes it a leaf; None at a leaf.
    prediction, probabilities
        What `predict` and `predict_proba` would return here. Regression has no probabilities.
    split : NodeSplit or None
        The primary split; None at a leaf.
    surrogates, competitors : tuple of NodeSplit
        Best first. A row that lacks the primary's value follows the first surrogate that can tell.
    heavier : {"left", "right"} or None
        The fallback: the side of the rows that no split decides. It had more training weight, or
        else it fitted the rows that lacked the value. None at a leaf.
    is_edited : bool
        Whether its split was made by hand.
    observed : ndarray, list of ndarray or None
        How many of its training rows are of each class, before any weights or priors.
    observed_value : float, ndarray or None
        In regression, what its training rows alone give, before any shrinkage or teacher.
    events, exposure : float or None
        In a tree that was fitted with `exposure`, their weighted sums over its training rows.
    """

    id: int
    parent: int | None
    depth: int
    n_rows: int
    weight: float
    impurity: float
    risk: float
    prediction: Any
    probabilities: NDArray[np.float64] | list[NDArray[np.float64]] | None
    left: int | None = None
    right: int | None = None
    complexity: float | None = None
    split: NodeSplit | None = None
    surrogates: tuple[NodeSplit, ...] = ()
    competitors: tuple[NodeSplit, ...] = ()
    heavier: Side | None = None
    is_edited: bool = field(default=False, repr=False)
    observed: NDArray[np.int64] | list[NDArray[np.int64]] | None = field(default=None, repr=False)
    observed_value: Any = field(default=None, repr=False)
    _events: Any = field(default=None, repr=False)
    exposure: float | None = field(default=None, repr=False)
    _nodes: NodeSurvival | None = field(default=None, repr=False)

    def _survival(self) -> tuple[NodeSurvival | None, int]:
        return self._nodes, self.id

    @property
    def events(self) -> Any:
        return super().events if self._events is None else self._events

    @property
    def is_leaf(self) -> bool:
        return self.split is None


class NodeView(Sequence[Node]):
    """A fitted tree as a read-only sequence of `Node`, in preorder: ``nodes[i].id == i``."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._routing = Routing(model.tree)
        self._figures = model.tree.nodes[_FIGURES]

    def __len__(self) -> int:
        return len(self._model.tree.nodes)

    @overload
    def __getitem__(self, index: int) -> Node: ...
    @overload
    def __getitem__(self, index: slice) -> list[Node]: ...
    def __getitem__(self, index: int | slice) -> Node | list[Node]:
        ids = range(len(self))
        if isinstance(index, slice):
            return [self._node(node) for node in ids[index]]
        if not -len(self) <= index < len(self):
            raise IndexError(f"There is no node {index}: the tree has {count(len(self), 'node')}.")
        return self._node(ids[index])

    def __repr__(self) -> str:
        return f"<NodeView of {count(len(self), 'node')}, depth {self._model.tree.depth}>"

    @cached_property
    def _outcomes(self) -> Outcomes:
        return Outcomes(self._model)

    def _node(self, node: int) -> Node:
        model, routing = self._model, self._routing
        n_rows, depth, weight, impurity, risk, complexity = self._figures.item(node)
        branching: dict[str, Any] = {}
        if not routing.is_leaf(node):
            branching = {
                "left": routing.child(node, LEFT),
                "right": routing.child(node, RIGHT),
                "complexity": complexity,
                "split": node_split(model, routing.primary(node)),
                "surrogates": tuple([node_split(model, s, True) for s in routing.surrogates(node)]),
                "competitors": tuple([node_split(model, s) for s in routing.competitors(node)]),
                "heavier": _SIDES[routing.heavier(node)],
                "is_edited": node in model.edited,
            }
        return Node(
            id=node,
            parent=self._parents.item(node) if node else None,
            depth=depth,
            n_rows=n_rows,
            weight=weight,
            impurity=impurity * model.root_impurity,
            risk=risk * model.root_risk,
            prediction=self._outcomes.value(node),
            probabilities=self._outcomes.probabilities(node),
            observed=self._outcomes.observed(node),
            observed_value=self._outcomes.observed_value(node),
            _events=self._outcomes.events(node),
            exposure=self._outcomes.exposure(node),
            _nodes=self._outcomes.survival,
            **branching,
        )

    @cached_property
    def _parents(self) -> NDArray[np.intp]:
        return self._model.tree.parents()


def node_split(model: Model, split: Split, is_surrogate: bool = False) -> NodeSplit:
    column = model.schema.features[split.feature]
    is_cut, on_levels = split.kind == CUT, split.kind in (ORDERED, SUBSET)
    left = levels_of(column, split.codes(LEFT, len(column.levels))) if on_levels else ()
    right = levels_of(column, split.codes(RIGHT, len(column.levels))) if on_levels else ()
    return NodeSplit(
        feature=column.name,
        feature_index=split.feature,
        kind=_KINDS[split.kind],
        cut=decode_cut(column, split.cut) if is_cut else None,
        below=_SIDES[split.below] if is_cut else None,
        left_levels=left,
        right_levels=right,
        other=_SIDES.get(split.sides.get(OTHER)),
        n_rows=split.n_rows,
        improvement=None if is_surrogate else split.score * model.root_impurity,
        agreement=split.score if is_surrogate else None,
        adjusted_agreement=split.adjusted if is_surrogate else None,
        text=describe(model, split),
    )
