"""The fitted model: all that scoring, rules and exports read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core._score import first_cheapest
from .._support.arrays import side_by_side
from .cp_table import CpTable
from .distributions import Calibration, TreeDistribution, require_calibration
from .leaf_rows import LeafRows
from .schema import Schema
from .tree import Tree, features_used_by

#: Scores that differ by less than this share are equal. Mirrors src/common/nodes.pxd.
TIE = 1e-11


#: A row is one observation; its weight counts observations, or is in proportion to their number;
#: or identical rows may be copies of one observation.
RepeatsKind = Literal["rows", "counts", "shares", "copies"]

TargetKind = Literal["classes", "values"]


class Repeats(NamedTuple):
    """How a fit counted its rows, if not as one observation each."""

    kind: RepeatsKind
    n_rows: int
    n_observations: int


class SurvivalColumns(NamedTuple):
    """The names of the two columns of a survival model's `y`."""

    time: str
    event: str
    #: Whether the times were durations, which the model holds as days.
    in_days: bool


#: The name of a survival model's only output.
RELATIVE_RISK = "relative_risk"


@dataclass(frozen=True, eq=False)
class Target:
    """What is predicted."""

    #: A name per output.
    names: tuple[str, ...]
    #: The sorted classes of each output; empty for regression.
    classes: tuple[NDArray[Any], ...] = ()
    #: ``loss_matrix[true][predicted]``, for a single output.
    loss_matrix: NDArray[np.float64] | None = None
    #: Only for a survival model, whose values are relative risks. It keeps its `leaf_rows`.
    survival: SurvivalColumns | None = None
    #: The name of the exposure, if `y` was counts and the values are rates for a unit of it.
    exposure: str | None = None

    @property
    def kind(self) -> TargetKind:
        return "classes" if self.classes else "values"

    def per_output(self, probabilities: NDArray[np.float64]) -> list[NDArray[np.float64]]:
        """Cut rows of `Tree.values` into one block of probabilities per output."""
        ends = np.cumsum([len(classes) for classes in self.classes])
        return np.split(probabilities, ends[:-1], axis=-1)

    def labels(self, values: NDArray[np.float64]) -> NDArray[np.intp]:
        """The position of each row's cheapest class (rows × outputs). The first wins a tie."""
        labels = []
        for shares in self.per_output(values):
            if self.loss_matrix is None:
                labels.append(first_cheapest(shares, base=1, factor=-1))
            else:
                labels.append(first_cheapest(shares @ self.loss_matrix, base=0, factor=1))
        return np.stack(labels, axis=1)

    def classes_at(self, labels: NDArray[Any]) -> NDArray[Any]:
        """The classes at some positions (rows × outputs), shaped as `predict` returns them."""
        outputs: list[NDArray[Any]] = [
            classes[labels[:, i]] for i, classes in enumerate(self.classes)
        ]
        return outputs[0] if len(outputs) == 1 else side_by_side(outputs)

    def predictions(self, values: NDArray[np.float64]) -> NDArray[Any]:
        """What `predict` returns for rows of `Tree.values`."""
        if self.classes:
            return self.classes_at(self.labels(values))
        return values[:, 0] if len(self.names) == 1 else values


@dataclass(frozen=True, eq=False)
class Model:
    """An immutable pruned tree, with its columns, its target and its pruning sequence."""

    schema: Schema
    target: Target
    tree: Tree
    cp_table: CpTable
    #: The price of a split at which the tree was pruned; None if it was not.
    cp: float | None
    #: The units of the tree's `impurity` and `score`, and of its `risk`.
    root_impurity: float
    root_risk: float
    #: The training rows of each class at each node, laid out as `Tree.values`. It is kept only
    #: where the values do not tell them; read `observed`.
    class_rows: NDArray[np.int64] | None = None
    repeats: Repeats | None = None
    #: How strongly each node's values were pulled toward its ancestors'.
    shrinkage: float = 0.0
    #: In regression, what the training rows alone give at each node, if `Tree.values` differs.
    observed_values: NDArray[np.float64] | None = None
    #: The numeric columns with two cuts 1 apart that held nothing but whole numbers in training.
    whole_features: tuple[int, ...] = ()
    #: The numeric columns in use that held nothing but 0 and 1 in training.
    binary_features: tuple[int, ...] = ()
    #: Whether its values, impurities and risks are those of a teacher's predictions.
    is_taught: bool = False
    #: The nodes that were split by hand, ascending.
    edited: tuple[int, ...] = ()
    #: The nodes at which an editor held all missing values to one side, even if its rows had none.
    edited_missing: tuple[int, ...] = ()
    #: For rates, each node's weighted training events of each output, and then its exposure.
    event_totals: NDArray[np.float64] | None = None
    #: The training rows, if its answers need them.
    leaf_rows: LeafRows | None = None
    #: With it and those rows, it gives quantiles.
    calibration: Calibration | None = None

    @cached_property
    def observed(self) -> NDArray[np.int64] | None:
        """The training rows of each class at each node, before any weights or priors.

        None in regression, and for a reweighted tree that did not keep them.
        """
        if self.class_rows is not None or not self.target.classes:
            return self.class_rows
        n_rows, weights = self.tree.nodes["n_rows"], self.tree.nodes["weight"]
        rows = self.tree.values * n_rows[:, None]
        whole = np.rint(rows)
        is_even = np.allclose(weights / weights[0], n_rows / n_rows[0], rtol=1e-9, atol=0)
        return whole.astype(np.int64) if is_even and np.abs(rows - whole).max() < 1e-5 else None

    @cached_property
    def is_reweighted(self) -> bool:
        """Whether a classifier's probabilities differ from the observed shares of the classes."""
        if self.observed is None:
            return bool(self.target.classes)
        shares = self.observed / self.tree.nodes["n_rows"][:, None]
        return bool(np.abs(shares - self.tree.values).max() > 1e-9)

    @property
    def n_observations(self) -> int:
        return self.repeats.n_observations if self.repeats else int(self.tree.nodes["n_rows"][0])

    @property
    def baseline(self) -> NDArray[np.float64]:
        """The null model: the root's class shares, or its value for each output."""
        root: NDArray[np.float64] = self.tree.values[0]
        return root

    @property
    def trees(self) -> tuple[Tree, ...]:
        """The tree alone, for code that serves forests too."""
        return (self.tree,)

    @cached_property
    def labels(self) -> NDArray[np.intp]:
        """The position of each node's cheapest class (nodes × outputs)."""
        return self.target.labels(self.tree.values)

    @cached_property
    def predictions(self) -> NDArray[Any]:
        """What `predict` returns for each node."""
        return self.target.predictions(self.tree.values)

    @cached_property
    def distribution(self) -> TreeDistribution:
        """What gives each node's quantiles."""
        kept, calibration = require_calibration(self.leaf_rows, self.calibration)
        return TreeDistribution(self.tree, kept, calibration, self.n_observations)

    @cached_property
    def used_features(self) -> tuple[int, ...]:
        """The positions of the features that scoring may read. A table needs no others."""
        return features_used_by(self.trees)

    @cached_property
    def importances(self) -> NDArray[np.float64]:
        """Each feature's improvement as a primary or a surrogate, as a share of the total."""
        return self.tree.importances(len(self.schema.features))
