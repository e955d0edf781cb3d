"""The rules on a model's contents that the compiled loops trust without looking."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.cp_table import CpTable
from .._model.leaf_shares import LeafShares
from .._model.model import Target
from .._model.schema import Schema
from .._model.tree import (
    IS_MISSING,
    ORDERED,
    SUBSET,
    AnyTree,
    SparseTree,
    split_kind,
    surrogate_mask,
)
from .faults import require

_TIME_KINDS = ("date", "datetime", "duration")
_ROUNDING = 1e-6
#: Scores are shares, so this leaves real ones alone and keeps their sums finite.
_MAX_SCORE = 1e100
#: 2**63 seconds. NumPy could not print a later cut.
_MAX_MICROSECONDS = 2.0**63 * 1e6


class TreeCheck:
    """Checks trees whose links and ranges are known to be in order.

    The columns are looked at once, or many trees on many columns would take quadratic time.
    """

    def __init__(self, schema: Schema, target: Target) -> None:
        columns = schema.features
        self._usual = np.array(list(map(split_kind, columns)), "i1")
        self._is_time = np.array([column.kind in _TIME_KINDS for column in columns])
        self._n_codes = np.array([len(column.levels) for column in columns])
        self._classifies = bool(target.classes)
        #: The number of values at a node.
        self.width = sum(map(len, target.classes)) or len(target.names)

    def __call__(self, tree: AnyTree) -> None:
        for name in ("n_rows", "weight", "impurity", "risk"):
            require(np.all(tree.nodes[name] >= 0), f"a node's {name} is negative or NaN")
        _check_splits(tree, self._usual, self._is_time, self._n_codes)
        if isinstance(tree, SparseTree):
            _check_shares(tree.shares)
        else:
            require(tree.values.shape == (len(tree.nodes), self.width), "its values are ragged")
            _check_values(tree.values, self._classifies)


def check_cp_table(table: CpTable) -> None:
    n_splits = table["n_splits"]
    require(n_splits[0] == 0 and np.all(np.diff(n_splits) > 0), "its cp table is out of order")


def _check_splits(
    tree: AnyTree, usual: NDArray[Any], is_time: NDArray[Any], n_codes: NDArray[Any]
) -> None:
    splits = tree.splits
    feature, kind, cut = (np.ascontiguousarray(splits[name]) for name in ("feature", "kind", "cut"))
    known = (feature >= 0) & (feature < len(usual))
    require(known.all(), "a split is on an unknown column")
    require(np.all((kind == usual[feature]) | (kind == IS_MISSING)), "a split misfits its column")

    is_surrogate = surrogate_mask(tree.nodes, len(splits))
    require(not np.any(is_surrogate & (kind == IS_MISSING)), "a surrogate tests for a gap")
    require(not np.any(splits["flipped"][~is_surrogate]), "a split is flipped but no surrogate")
    # Importances credit every split by this, so a competitor must have none.
    adjusted = splits["adjusted"]
    marked = np.array_equal(adjusted > 0, is_surrogate) and np.all(adjusted <= 1 + _ROUNDING)
    require(marked, "an adjusted agreement is out of range")
    require(np.all(np.abs(splits["score"]) < _MAX_SCORE), "a split's score is out of range")

    require(np.all(cut > -np.inf), "a cut is NaN or has nothing below it")
    on_time = is_time[feature]
    require(np.all(np.abs(cut[on_time]) < _MAX_MICROSECONDS), "a cut lies beyond any date")
    ordered = kind == ORDERED
    inside = (cut[ordered] > 1) & (cut[ordered] <= n_codes[feature[ordered]])
    require(inside.all(), "a cut lies outside its column's categories")
    subset = kind == SUBSET
    _check_levels(tree.levels, splits["n_levels"][subset], n_codes[feature[subset]])


def _check_levels(levels: NDArray[Any], counts: NDArray[Any], last_codes: NDArray[Any]) -> None:
    require(np.all(counts > 0), "a subset split has no category")
    codes = levels >> 1
    ends = np.cumsum(counts)
    ascending = codes[1:] > codes[:-1]
    ascending[ends[:-1] - 1] = True  # one split's last level, and the next one's first
    require(ascending.all(), "a split's categories are out of order")
    in_range = np.all(codes >= 0) and np.all(codes[ends - 1] <= last_codes)
    require(in_range, "a split has an unknown category")


def _check_shares(shares: LeafShares) -> None:
    _check_values(np.append(shares.root, shares.listed), are_probabilities=True)
    require(shares.root.min() >= 0, "a root's share is negative")
    require(np.all((shares.scales >= 0) & (shares.scales < np.inf)), "a scale is out of range")
    cells = shares.owners() * len(shares.root) + shares.classes
    require(np.all(cells[1:] > cells[:-1]), "a leaf's classes are out of order")


def _check_values(values: NDArray[np.float64], are_probabilities: bool) -> None:
    require(np.isfinite(values).all(), "a node's value is not finite")
    if are_probabilities:
        are_shares = values.min() >= -_ROUNDING and values.max() <= 1 + _ROUNDING
        require(are_shares, "a probability is outside 0 to 1")
