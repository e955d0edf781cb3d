"""Scores encoded tables with a tree, or with the mean of several."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import _score
from .._model.tree import AnyTree, SparseTree, features_used_by, primary_positions
from .._support.threads import Team, count_threads, spans
from .._table.encoded import Encoded, count_rows

_WALKS_PER_THREAD = 25_000
#: Between two spans, Python notices Ctrl-C.
_WALKS_PER_SPAN = 1 << 20
#: A forest's span must be long enough to repay loading each tree into the cache.
_MIN_FOREST_SPAN = 1 << 17


class Scorer:
    """Trees compiled for prediction. `used` lists the features that routing may read."""

    def __init__(self, trees: Sequence[AnyTree], n_features: int) -> None:
        is_primary = np.zeros(n_features, bool)
        for tree in trees:
            is_primary[tree.splits["feature"][primary_positions(tree)]] = True
        self.used = features_used_by(trees)
        primaries = np.flatnonzero(is_primary)
        operands = np.where(is_primary, is_primary.cumsum() - 1, len(primaries)).astype(np.int32)
        self.compiled = tuple(_score.CompiledTree(tree, primaries, operands) for tree in trees)
        self._trees = trees

    def values(self, table: Encoded, n_jobs: int | None) -> NDArray[np.float64]:
        """Each row's mean of its leaves' rows of `Tree.values`."""
        result = np.zeros((count_rows(table), len(self._trees[0].root_values)))
        average = partial(_score.average, self.compiled, table, result)
        _in_spans(average, len(result), len(self.compiled), n_jobs)
        return result

    def leaves(
        self, table: Encoded, n_jobs: int | None, trees: slice = slice(None)
    ) -> NDArray[np.intp]:
        """Rows × trees: the id of each leaf."""
        compiled = self.compiled[trees]
        result = np.empty((len(compiled), count_rows(table)), np.intp)

        def find(start: int, end: int) -> None:
            for tree, leaves in zip(compiled, result, strict=True):
                _score.look_up(tree, table, None, leaves, start, end)

        _in_spans(find, result.shape[1], len(compiled), n_jobs)
        return result.T


class TreeScorer(Scorer):
    """With one tree, a row's answer is simply looked up."""

    def __init__(self, tree: AnyTree, n_features: int) -> None:
        super().__init__((tree,), n_features)

    def values(self, table: Encoded, n_jobs: int | None) -> NDArray[np.float64]:
        if isinstance(tree := self._trees[0], SparseTree):
            return super().values(table, n_jobs)
        return self.lookup(table, tree.values, n_jobs)

    def lookup(self, table: Encoded, per_node: NDArray[Any], n_jobs: int | None) -> NDArray[Any]:
        """``per_node[leaves]``, without the array of leaves in between."""
        if per_node.dtype.hasobject:
            leaves = self.leaves(table, n_jobs)[:, 0]
            return np.asarray(per_node.take(leaves, axis=0))
        source, tree = np.ascontiguousarray(per_node), self.compiled[0]
        result = np.empty((count_rows(table), *source.shape[1:]), source.dtype)
        _in_spans(
            lambda start, end: _score.look_up(tree, table, source, result, start, end),
            len(result),
            1,
            n_jobs,
        )
        return result


def _in_spans(
    work: Callable[[int, int], None], n_rows: int, n_trees: int, n_jobs: int | None
) -> None:
    if n_rows * n_trees < 2 * _WALKS_PER_THREAD:
        work(0, n_rows)
        return
    team = Team(count_threads(n_jobs, n_rows * n_trees // _WALKS_PER_THREAD))
    n_rounds = -(-n_rows // (team.size * max(_WALKS_PER_SPAN // n_trees, _MIN_FOREST_SPAN)))
    team.map(lambda _, span: work(*span), spans(n_rows, team.size * n_rounds))
