"""``search="lookahead"``: grow the greedy tree and one found by rollout, and keep the cheaper."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..._core import _prune
from ..._model.model import TIE
from ..._model.pruning import cut_back
from ..._model.tree import LEAF, GrownTree
from ..._parameters.settings import Settings
from .shape import Budget, ShapeSearch
from .terms import choose_features

if TYPE_CHECKING:
    from ..growth import Sample, Start, Trainer

#: The leaves that are searched when the user sets no limit, and the most that ever are.
_DEFAULT_LEAVES = 16
_MAX_LEAVES = 64
#: About what the best of many splits gains from noise, in risks of one observation.
_CHANCE_GAIN = 12.0


def grow_ahead(trainer: Trainer, sample: Sample, start: Start, *, is_main: bool) -> GrownTree:
    """The search works on bins and samples, so only the grown trees can tell which is cheaper."""
    settings = trainer.data.settings
    grow = partial(trainer.grow, sample, start, keeps_details=is_main, is_alone=is_main)
    greedy = grow(share=0.1)
    price = start.price
    if start.price_share is not None:
        price = start.price_share * float(greedy.nodes["risk"][0])
    budget, goes_on = _budget(settings, start)
    n_compared = settings.max_leaves
    if isinstance(settings.cp, str):
        # The folds have yet to choose a size. With no price, the search would spend spare leaves
        # on noise, and could put such a split at the root, where pruning cannot remove it.
        n_compared, counts = n_compared or budget.n_leaves, sample.counts
        n_observations = len(sample.rows) if counts is None else int(counts[sample.rows].sum())
        price = _CHANCE_GAIN * _prune_within(greedy, 0.0, n_compared).cost / max(n_observations, 1)
    features = choose_features(greedy, len(trainer.data.schema.features), start.used)
    shape = ShapeSearch(trainer, sample, start, features, price or 0.0).run(budget, goes_on=goes_on)
    trees = [greedy, grow(shape, share=0.9)]
    by_greed, ahead = (_prune_within(tree, price, n_compared) for tree in trees)
    margin = TIE * greedy.nodes["risk"][0]
    is_ahead = ahead.cost < by_greed.cost - margin or (
        ahead.cost <= by_greed.cost + margin and ahead.n_splits < by_greed.n_splits
    )
    tree = trees[int(is_ahead)]
    if settings.max_leaves is None:
        return tree
    # Whichever search won a fold, its largest subtree then stands for the main tree's largest.
    return cut_back(tree, _prune_within(tree, None, settings.max_leaves).price)


def _budget(settings: Settings, start: Start) -> tuple[Budget, bool]:
    """What the search covers, and whether greedy growth goes on below its leaves."""
    n_steps, limit = _MAX_LEAVES, settings.max_leaves
    if settings.max_depth is not None:
        n_steps = min(n_steps, max(settings.max_depth - start.depth, 0))
        limit = min(limit or 2**n_steps, 2**n_steps)
    n_leaves = _DEFAULT_LEAVES if limit is None else min(limit, _MAX_LEAVES)
    return Budget(n_leaves, n_steps, start.low, start.high), n_leaves != limit


class _Pruned(NamedTuple):
    #: The risk, and the price of each split.
    cost: float
    n_splits: int
    #: The price of a split that gives this subtree; None for the whole tree.
    price: float | None


def _prune_within(tree: GrownTree, price: float | None, max_leaves: int | None) -> _Pruned:
    """The subtree that `price` and `max_leaves` leave of a tree."""
    nodes = tree.nodes
    _prune.set_complexities(nodes)
    inner = np.flatnonzero(nodes["left"] != LEAF)
    complexities, lowest = nodes["complexity"][inner], price
    if max_leaves is not None and len(inner) >= max_leaves:
        lowest = max(price or 0.0, float(np.sort(complexities)[-max_leaves]))
    if lowest is not None:
        inner = inner[complexities > lowest * (1 + TIE)]
    risks = nodes["risk"]
    saved = risks[inner] - risks[nodes["left"][inner]] - risks[nodes["right"][inner]]
    cost = risks[0] - saved.sum() + (len(inner) and (price or 0.0) * len(inner))
    return _Pruned(float(cost), len(inner), lowest)
