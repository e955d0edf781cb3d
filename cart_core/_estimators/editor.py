"""Steers a fitted tree by hand."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from .._core._grow import GivenSplitError
from .._fitting.calibration.tree import calibrate_edited, can_calibrate_edits
from .._fitting.editing.drafts import Draft, Drafter, first_shape
from .._fitting.editing.hand_splits import read_cut, read_missing, read_split
from .._fitting.editing.shapes import (
    BY_HAND,
    HandSplit,
    Marks,
    from_splits,
    marks_of,
    part_below,
    way_to,
)
from .._fitting.training_set import read_training_set
from .._model.model import Model
from .._model.routing import Routing
from .._model.tree import CUT, IS_MISSING, LEAF, LEFT, ORDERED, Branches, GrownTree
from .._parameters.checks import check_count, is_whole
from .._parameters.columns import position_of
from .._parameters.interactions import may_share_rule
from .._rules.conditions import describe
from .._rules.node_view import node_split
from .._rules.outline import Candidates, outline
from .._support.text import count, short_repr

#: An editor draws nothing at random, holds nothing out, and asks no teacher.
_UNUSED = {"cv": None, "teacher": None, "search": "greedy", "max_features": None, "random_state": 0}


class Editor[Estimator]:
    """A tree that is being changed by hand, from ``tree.edit(X, y)``. Print it to see its nodes.

    Nodes are numbered as in ``editor.model().nodes_`` at the time of the call, so an edit may
    renumber those after it. An edit that fails changes nothing.
    """

    def __init__(
        self,
        model: Model,
        parameters: Mapping[str, Any],
        make_estimator: Callable[[Model], Estimator],
        rows: tuple[Any, Any, Any, Any],
        exposure: Any = None,
    ) -> None:
        classifies = model.target.kind == "classes"
        data = read_training_set(
            {**parameters, **_UNUSED}, *rows, classifies, like=model, exposure=exposure
        )
        self._data, self._make_estimator = data, make_estimator
        cp, shrinkage = data.settings.cp, data.settings.shrinkage
        self._drafter = Drafter(data, model.shrinkage if isinstance(shrinkage, str) else shrinkage)
        self._cp = 0.0 if isinstance(cp, str) else cp
        self._calibrates = can_calibrate_edits(parameters, model, data)
        shape, marks = first_shape(model)
        try:
            self._drafts = [self._drafter.first(shape, marks)]
        except GivenSplitError as error:
            raise ValueError(
                f"On these rows, {_fault(error, model, shape, 0)}. Give more rows, or first prune "
                "the tree, or collapse that node in an editor of the training rows."
            ) from None

    def __repr__(self) -> str:
        return outline(self._model())

    def model(self) -> Estimator:
        """Return the tree as it now stands, as an ordinary fitted estimator."""
        model = self._model()
        if self._calibrates:
            model = calibrate_edited(model, self._data)
        return self._make_estimator(model)

    def candidates(self, node: int) -> Candidates:
        """Return each column's best split at a node, in the order that the search prefers them.

        Returns
        -------
        list of NodeSplit
            Each has its gain as ``improvement``. The list prints as a table. It lacks the columns
            that cannot split the node within the estimator's limits, such as `min_samples_leaf`.
        """
        node, model = self._node(node), self._model()
        splits = Routing(self._drafter.candidates(self._draft, node)).all_splits()
        n_rows = model.tree.nodes["n_rows"].item(node)
        return Candidates((node_split(model, split) for split in splits), n_rows)

    def split(
        self,
        node: int,
        column: str | int,
        *,
        cut: Any = None,
        levels: Iterable[Any] | None = None,
        missing: Literal["left", "right", "apart"] | None = None,
    ) -> None:
        """Split a node into two leaves. Whatever was below it goes.

        Parameters
        ----------
        node : int
        column : str or int
            Its name or position. With no `cut` and no `levels`, its best split is taken.
        cut : number, date, duration or ordered level, optional
            Values below it go left.
        levels : list, optional
            The categories that go left. All others go right, even rare and new ones.
        missing : "left", "right" or "apart", optional
            The side of every missing value, or "apart" to split on nothing but whether the value
            is missing, which then goes right. By default they are placed as in a fit.
        """
        node, feature = self._node(node), position_of(column, self._data.schema)
        self._check_interactions(node, feature)
        if cut is None and levels is None and missing != "apart":
            split = self._best_split(node, feature, read_missing(missing))
        else:
            split = read_split(self._data, feature, cut, levels, missing)
        self._change(node, *from_splits([split, None, None]))

    def move_cut(self, node: int, cut: Any) -> None:
        """Give a node's split another cut. The splits below stay, with their new rows."""
        node = self._node(node)
        part = part_below(self._draft.shape, node)
        if len(part.nodes) == 1:
            raise ValueError(f"Node {node} is a leaf, so it has no cut to move. Use split.")
        feature = part.splits["feature"].item(0)
        if part.splits["kind"][0] not in (CUT, ORDERED):
            name = self._data.schema.names[feature]
            raise ValueError(f"Node {node}'s split on {name!r} has no cut. Use split.")
        part.splits["cut"][0] = read_cut(self._data, feature, cut)
        by_hand = self._draft.marks[node : node + len(part.nodes)] & BY_HAND
        by_hand[0] = True
        self._change(node, part, marks_of(part, by_hand))

    def grow(self, node: int, max_leaves: int | None = None) -> None:
        """Let the greedy search take over at a node. Whatever was below it goes.

        Parameters
        ----------
        node : int
        max_leaves : int, optional
            Make so many leaves, or fewer if no more splits gain anything. By default, splits stay
            if they are worth the price at which the tree was pruned.
        """
        node = self._node(node)
        if max_leaves is None:
            draft = self._drafter.grown_by_price(self._draft, node, self._cp)
        elif (max_leaves := check_count("max_leaves", max_leaves, 1)) > 1:
            draft = self._drafter.grown_to_size(self._draft, node, max_leaves)
        else:
            self.collapse(node)
            return
        if draft.tree.nodes["left"][node] == LEAF:
            raise ValueError(f"Node {node} does not grow: {self._why_no_growth(node, max_leaves)}")
        self._drafts.append(draft)

    def collapse(self, node: int) -> None:
        """Make a node a leaf."""
        self._change(self._node(node), *from_splits([None]))

    def undo(self) -> None:
        """Take back the latest edit. Call it again for the one before."""
        if len(self._drafts) == 1:
            raise ValueError("There is no edit to undo.")
        self._drafts.pop()

    @property
    def _draft(self) -> Draft:
        return self._drafts[-1]

    def _model(self) -> Model:
        return self._drafter.model(self._draft)

    def _node(self, node: Any) -> int:
        n_nodes = len(self._draft.marks)
        if not (is_whole(node) and 0 <= node < n_nodes):
            raise ValueError(
                f"There is no node {short_repr(node)}: the tree has {count(n_nodes, 'node')}, "
                "numbered from 0. Print the editor to see them."
            )
        return int(node)

    def _check_interactions(self, node: int, feature: int) -> None:
        tree, names = self._draft.tree, self._data.schema.names
        firsts = tree.nodes["first_split"].take(way_to(tree, node)[:-1])
        above = tree.splits["feature"].take(firsts).tolist()
        if not may_share_rule(self._data.settings.interactions, [*above, feature]):
            used = ", ".join(repr(names[each]) for each in dict.fromkeys(above))
            raise ValueError(
                f"interaction_cst does not let {names[feature]!r} share a rule with the columns "
                f"above node {node}: {used}."
            )

    def _best_split(self, node: int, feature: int, missing_side: int | None) -> HandSplit:
        found, name = self._drafter.candidates(self._draft, node), self._data.schema.names[feature]
        for split in Routing(found).all_splits():
            if split.feature != feature:
                continue
            if split.kind != IS_MISSING:
                levels = tuple(2 * code + side for code, side in split.sides.items())
                return HandSplit(feature, split.kind, split.cut, levels, missing_side)
            if missing_side == LEFT:
                raise ValueError(
                    f"The best split on {name!r} at node {node} sets its missing values apart, "
                    "on the right. To send them left, give a cut or levels."
                )
            return HandSplit(feature, IS_MISSING)
        raise ValueError(
            f"The search finds no split on {name!r} at node {node}: its rows are too few or too "
            "alike, or a constraint forbids it. A cut or levels of your own may still do."
        )

    def _why_no_growth(self, node: int, max_leaves: int | None) -> str:
        max_depth = self._data.settings.max_depth
        if max_depth is not None and self._draft.tree.nodes["depth"][node] >= max_depth:
            return f"the search stops at max_depth={max_depth}. Use split, which may go deeper."
        if not len(self._drafter.candidates(self._draft, node).splits):
            return "its rows are too few or too alike, or a constraint forbids every split."
        if max_leaves is None:
            return f"no split there is worth the price cp={self._cp:.3g}. Give max_leaves."
        return f"no subtree of up to {max_leaves} leaves lowers its risk. Allow more, or use split."

    def _change(self, node: int, part: GrownTree, marks: Marks) -> None:
        try:
            draft = self._drafter.changed(self._draft, node, part, marks)
        except GivenSplitError as error:
            remedy = "" if error.node == node else " Collapse that node first."
            fault = _fault(error, self._model(), part, node)
            raise ValueError(f"With this edit, {fault}.{remedy}") from None
        self._drafts.append(draft)


def _fault(error: GivenSplitError, model: Model, part: GrownTree, root: int) -> str:
    """In words. `part` is the shape below the node `root`."""
    split = Routing(Branches(*part[:3])).primary(error.node - root)
    return f"the split {describe(model, split)} at node {error.node} {error.fault}"
