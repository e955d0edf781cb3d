"""Each row's quantiles, from the leaves that it reaches."""

import numpy as np

from .._core import _score
from .._model.forest import Forest
from .._model.model import Model
from .._support.arrays import Floats
from .._support.threads import Team, count_threads, spans
from .._table.encoded import Encoded, count_rows, slice_rows
from .scorer import Scorer, TreeScorer

_WALKS_PER_THREAD = 25_000
#: A span is long, to repay loading each tree into the cache.
_WALKS_PER_SPAN = 1 << 21


def quantiles(
    shares: tuple[float, ...],
    model: Model | Forest,
    scorer: Scorer,
    table: Encoded,
    n_jobs: int | None,
) -> Floats:
    """Rows × shares."""
    if isinstance(model, Model):
        assert isinstance(scorer, TreeScorer)
        return scorer.lookup(table, model.distribution.quantiles(shares), n_jobs)
    distribution, n_rows, n_trees = model.distribution, count_rows(table), len(model.trees)
    result, per_node = np.empty((n_rows, len(shares))), distribution.per_node

    def fill(_: int, span: tuple[int, int]) -> None:
        found = np.empty((n_trees, span[1] - span[0], per_node.shape[1]), per_node.dtype)
        _score.look_up_each(scorer.compiled, slice_rows(table, *span), per_node, found)
        result[slice(*span)] = distribution.quantiles(found, shares)

    team = Team(count_threads(n_jobs, n_rows * n_trees // _WALKS_PER_THREAD))
    n_rounds = n_rows * n_trees // (team.size * _WALKS_PER_SPAN) + 1
    team.map(fill, spans(n_rows, team.size * n_rounds))
    return result
