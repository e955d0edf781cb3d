"""SHAP values of a tree, or of the mean of several."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import _shap
from .._model.model import Target
from .._model.tree import LEAF, AnyTree
from .._support.threads import Team, count_threads, spans
from .._table.encoded import Encoded, count_rows

#: Node values × rows that take about 50 ms, after which Python notices Ctrl-C.
_VISITS_PER_SPAN = 2_000_000


def shap_values(
    trees: Sequence[AnyTree], table: Encoded, n_features: int, n_jobs: int | None
) -> NDArray[np.float64]:
    """Rows × features × the columns of `Tree.values`."""
    n_rows = count_rows(table)
    result = np.zeros((n_rows, n_features, len(trees[0].root_values)))
    # n points integrate a polynomial of degree 2n − 1 exactly.
    rules = [
        _quadrature(max(1, (_shap.count_path_features(t.nodes, t.splits, n_features) + 1) // 2))
        for t in trees
    ]
    n_visits = n_rows * result.shape[2] * sum(len(tree.nodes) for tree in trees)
    team = Team(count_threads(n_jobs, 50 * n_visits // _VISITS_PER_SPAN))

    def explain(_: int, span: tuple[int, int]) -> None:
        for tree, (points, weights) in zip(trees, rules, strict=True):
            team.check()
            _shap.add_shap_values(tree.expanded(), points, weights, table, result, *span)

    n_spans = min(n_visits // len(trees) // _VISITS_PER_SPAN, n_rows // 32)
    team.map(explain, spans(n_rows, max(team.size, n_spans)))
    result /= len(trees)
    return result


def expected_value(trees: Sequence[AnyTree]) -> NDArray[np.float64]:
    """The leaves' values averaged by weight. With priors or medians that is not the root's."""
    means = []
    for tree in (tree.expanded() for tree in trees):
        is_leaf = tree.nodes["left"] == LEAF
        shares = tree.nodes["weight"][is_leaf] / tree.nodes["weight"][0]
        means.append(tree.values[0] + shares @ (tree.values[is_leaf] - tree.values[0]))
    return np.asarray(np.mean(means, axis=0))


def like_predictions(target: Target, array: NDArray[np.float64]) -> Any:
    """Shape the last axis as `predict_proba` does for classes, and as `predict` for values."""
    if len(target.classes) > 1:
        return target.per_output(array)
    return array if target.classes or len(target.names) > 1 else array.take(0, axis=-1)


@lru_cache(maxsize=64)
def _quadrature(n_points: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return (points + 1) / 2, weights / 2
