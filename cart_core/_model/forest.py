"""The fitted forest: trees on one schema, whose values are averaged."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .distributions import Calibration, ForestDistribution, require_calibration
from .leaf_rows import LeafRows
from .model import Repeats, Target
from .schema import Schema
from .tree import AnyTree, features_used_by


def spares_surrogates(parameters: Mapping[str, Any]) -> bool:
    """Whether a forest's trees search all rows for surrogates only in columns with gaps."""
    return isinstance(parameters["max_surrogates"], str) and parameters["max_surrogates"] == "auto"


def member_parameters(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters of the single tree that a forest's trees are like."""
    fixed = {"cp": None, "prune_by": "impurity", "max_leaves": None, "max_competitors": 0}
    return {
        **parameters,
        **fixed,
        **({"max_surrogates": 5} if spares_surrogates(parameters) else {}),
    }


@dataclass(frozen=True, eq=False)
class Forest:
    """A row's values are its leaves' values, added up in the trees' order and then divided.

    The trees are unpruned. Their risk is their impurity, and their complexities are left at 0.
    """

    schema: Schema
    target: Target
    trees: tuple[AnyTree, ...]
    #: The unit of each tree's `impurity` and `score`.
    root_impurities: tuple[float, ...]
    #: Each training row's mean values over the trees that never saw it; NaN if all did.
    oob_values: NDArray[np.float64] | None = None
    #: The accuracy or R² of those.
    oob_score: float | None = None
    #: For each feature, how much a tree's out-of-bag loss rises when it is shuffled.
    oob_importances: NDArray[np.float64] | None = None
    #: Each feature's share of what the splits gain on the rows that their tree left out.
    held_out_gains: NDArray[np.float64] | None = None
    repeats: Repeats | None = None
    #: How strongly each node's values were pulled toward its ancestors'.
    shrinkage: float = 0.0
    #: The training rows, if its answers need them.
    leaf_rows: LeafRows | None = None
    #: With it and those rows, it gives quantiles.
    calibration: Calibration | None = None

    @cached_property
    def baseline(self) -> NDArray[np.float64]:
        """What the forest predicts from no columns at all."""
        return np.asarray(np.mean([tree.root_values for tree in self.trees], axis=0))

    @cached_property
    def distribution(self) -> ForestDistribution:
        """What gives a row's quantiles from its leaves."""
        return ForestDistribution(
            self.trees, *require_calibration(self.leaf_rows, self.calibration)
        )

    @cached_property
    def used_features(self) -> tuple[int, ...]:
        """The positions of the features that scoring may read. A table needs no others."""
        return features_used_by(self.trees)

    @cached_property
    def importances(self) -> NDArray[np.float64]:
        """The held-out gains or, if there are none, the mean of the trees' own importances."""
        if self.held_out_gains is not None:
            return self.held_out_gains
        totals = sum(tree.importances(len(self.schema.features)) for tree in self.trees)
        return np.asarray(totals / (np.sum(totals) or 1.0))
