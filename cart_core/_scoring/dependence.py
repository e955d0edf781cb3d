"""Partial dependence: the mean prediction when one column is set to each of some values."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import _score
from .._model.forest import Forest
from .._model.model import Model
from .._model.schema import LEVEL_KINDS, OTHER, Feature
from .._model.tree import CUT, LEAF, AnyTree, primary_splits, surrogate_mask
from .._model.unwrap import fitted_of
from .._support.arrays import Floats
from .._support.text import short_repr
from .._support.threads import Team, count_threads, spans
from .._table import decode_cut, encode, encode_value, read, warn_if_reordered
from .._table.encoded import Encoded, Sparse, count_rows, stored_values
from .._table.targets import read_raw_weights, within_range
from .shap import like_predictions

#: A forest with more cuts on a column is asked at so many quantiles, and in the gaps between them.
_MAX_FOREST_CUTS, _N_QUANTILES = 200, 41
#: Each whole number is listed, if the column's range holds no more.
_MAX_WHOLE_NUMBERS = 25
#: The rows that go down a tree together. Between two such spans, Python notices Ctrl-C.
_ROWS_PER_SPAN = 1 << 17
_WALKS_PER_THREAD = 25_000


class PartialDependence(NamedTuple):
    """What a model predicts on average when every row is given the same value in one column.

    Attributes
    ----------
    feature : str
        The column's name.
    values : ndarray of shape (n_values,)
        What the column was set to.
    means : ndarray
        A row for each value: the mean of `predict_proba`, or in regression of `predict`.
    missing : float, ndarray or None
        The same for a missing value; None if no row lacks it.
    other : float, ndarray or None
        The same for a category that was rare in training, or is new; None if no row has one.
    is_exact : bool
        Whether `values` has every cut within the column's range, so that each mean holds up to
        the next value. In a column of whole numbers, that is said of whole numbers.
    """

    feature: str
    values: NDArray[Any]
    means: Any
    missing: Any
    other: Any
    is_exact: bool


def partial_dependence(
    model: Any, X: Any, feature: str | int, *, values: Any = None, sample_weight: Any = None
) -> PartialDependence:
    """Set one column to a value in every row, predict, and average; for each of several values.

    Parameters
    ----------
    model : fitted tree or forest
    X : table
        The rows to average over, in any form that `predict` takes. All of them are used.
    feature : name or position
    values : sequence, optional
        By default every category, or the column's lowest value and each cut within its range. A
        forest with more than 200 such cuts gets 40 to 80 values across the range.
    sample_weight : array-like of shape (n_rows,), optional
    """
    return Dependence(model, X, feature, sample_weight).at(values)


class Dependence:
    """A model and its rows, ready to be asked about one column."""

    def __init__(self, estimator: Any, X: Any, feature: Any, sample_weight: Any) -> None:
        self._model: Model | Forest = fitted_of(estimator)
        schema = self._model.schema
        self.position = feature_position(schema.names, feature, "feature is")
        self.feature = schema.features[self.position]
        _, _, self._table, self._n_jobs = estimator._prepare(X)
        self._n_rows, self._weights = count_rows(self._table), None
        if not self._n_rows:
            raise ValueError("X has no rows to average over. Give at least one.")
        source = self._table
        if self.position not in self._model.used_features:  # scoring leaves such a column unread
            source = encode(
                read(X, schema), schema, [self.position], owner=type(estimator).__name__
            )
        #: The column's encoded values, in the rows that have any weight.
        self.column = _column(source, self.position)
        if sample_weight is not None:
            warn_if_reordered({"X": X, "sample_weight": sample_weight})
            weights = read_raw_weights(sample_weight, self._n_rows, "X")
            if not weights.any():
                raise ValueError("sample_weight is zero in every row. Give some row a weight.")
            self._weights = np.ascontiguousarray(within_range(weights), np.float64)
            self.column = self.column[weights > 0]

    def at(self, values: Any = None) -> PartialDependence:
        feature = self.feature
        if values is None:
            raw, is_exact = self._default_values()
        elif isinstance(values, str | bytes) or not np.iterable(values):
            raise TypeError(f"values must be a list of values, not {short_repr(values)}.")
        else:
            raw, is_exact = list(values), False
        grid = [encode_value(feature, value) for value in raw]
        has_gaps = bool(np.isnan(self.column).any())
        has_other = feature.kind in LEVEL_KINDS and bool((self.column == OTHER).any())
        means = self._means(np.array(grid + [OTHER] * has_other + [np.nan] * has_gaps, np.float64))
        target, is_number = self._model.target, feature.kind == "number" and values is None
        return PartialDependence(
            feature.name,
            np.fromiter(raw, np.float64 if is_number else object),
            like_predictions(target, means[: len(grid)]),
            like_predictions(target, means[-1]) if has_gaps else None,
            like_predictions(target, means[len(grid)]) if has_other else None,
            is_exact,
        )

    def _default_values(self) -> tuple[list[Any], bool]:
        """Raw values, and whether no cut lies between two of them."""
        feature = self.feature
        if feature.kind in LEVEL_KINDS:
            return list(feature.levels), True
        if feature.kind == "boolean":
            return [False, True], True
        finite = self.column[np.isfinite(self.column)]
        if not finite.size:
            raise ValueError(f"No row has a finite value of {feature.name!r}. Give values=.")
        low, high = finite.min(), finite.max()
        is_whole = feature.kind == "number" and np.array_equal(finite, finite.round())
        if is_whole and high < low + _MAX_WHOLE_NUMBERS:
            return np.unique(low + np.arange(high - low + 1)).tolist(), True
        gaps = _features_with_gaps(self._table, self._model.used_features)
        cuts = np.concatenate([_cuts(tree, self.position, gaps) for tree in self._model.trees])
        cuts = np.unique(np.ceil(cuts) if is_whole else cuts)
        cuts = cuts[(low < cuts) & (cuts <= high)]
        is_exact = len(self._model.trees) == 1 or len(cuts) <= _MAX_FOREST_CUTS
        if not is_exact:
            cuts = _spread_over(finite).round() if is_whole else _spread_over(finite)
        return _decoded(feature, np.unique(np.append(cuts, [low, high]))), is_exact

    def _means(self, grid: Floats) -> Floats:
        """Points × the columns of `Tree.values`."""
        trees, n_rows = self._model.trees, self._n_rows
        total = n_rows if self._weights is None else self._weights.sum()
        team = Team(count_threads(self._n_jobs, n_rows * len(trees) // _WALKS_PER_THREAD))

        def share_of(_: int, tree: AnyTree) -> Floats:
            # Divided first, so that the sum of large values cannot overflow.
            values = np.ascontiguousarray(tree.expanded().values / total / len(trees))
            sums = np.zeros((len(grid), values.shape[1]))
            for span in spans(n_rows, -(-n_rows // _ROWS_PER_SPAN)):
                team.check()
                rows = np.arange(*span, dtype=np.int32)
                sums += _score.sum_over_rows(
                    tree, values, self._table, rows, self._weights, self.position, grid
                )
            return sums

        return np.asarray(sum(team.map(share_of, trees)))


def feature_position(names: Sequence[str], feature: Any, subject: str) -> int:
    """Of a column that the user gave by name or position. `subject` starts the error."""
    if isinstance(feature, str) and feature in names:
        return names.index(feature)
    if isinstance(feature, Integral) and 0 <= int(feature) < len(names):
        return int(feature)
    raise ValueError(
        f"{subject} {short_repr(feature)}, which is neither the name of one of the model's "
        f"columns nor a position from 0 to {len(names) - 1}."
    )


def _spread_over(values: Floats) -> Floats:
    """Quantiles, and even steps where those are far apart, as in a long tail."""
    shares = np.linspace(0, 1, _N_QUANTILES)
    quantiles = np.quantile(values, shares, method="nearest")
    low, high = quantiles[[0, -1]]
    even = (low * (1 - shares) + high * shares).clip(low, high)
    is_far = np.diff(quantiles.searchsorted(even)) == 0
    return np.append(quantiles, even[1:][is_far])


def _decoded(feature: Feature, ascending: Floats) -> list[Any]:
    """Raw values. Two cuts within one day give one date."""
    raw = (decode_cut(feature, value) for value in ascending.tolist())
    return list({encode_value(feature, value): value for value in raw}.values())


def _cuts(tree: AnyTree, feature: int, with_gaps: list[int]) -> Floats:
    """The cuts on a feature that rows can meet. A surrogate's needs a gap in its primary."""
    primaries, surrogates = primary_splits(tree), surrogate_mask(tree.nodes, len(tree.splits))
    asked = [primaries]
    if with_gaps:
        is_inner = tree.nodes["left"] != LEAF
        counts = tree.nodes["n_surrogates"][is_inner]
        is_needed = np.isin(primaries["feature"], with_gaps).repeat(counts)
        asked.append(tree.splits[surrogates][is_needed])
    splits = np.concatenate(asked)
    is_cut = (splits["feature"] == feature) & (splits["kind"] == CUT)
    return np.asarray(splits["cut"][is_cut])


def _column(table: Encoded, feature: int) -> Floats:
    if not isinstance(table, Sparse):
        return stored_values(table, feature)[1].astype(np.float64)
    column, stored = np.zeros(table.shape[0]), np.flatnonzero(table.indices == feature)
    rows = table.indptr.searchsorted(stored, "right") - 1
    column[rows] = table.data[stored]
    return column


def _features_with_gaps(table: Encoded, used: Sequence[int]) -> list[int]:
    if isinstance(table, Sparse):
        is_gap = np.isnan(table.data)
        return list(np.unique(table.indices[is_gap]).tolist())
    return [feature for feature in used if np.isnan(stored_values(table, feature)[1]).any()]
