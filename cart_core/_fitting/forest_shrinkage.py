"""Chooses a forest's shrinkage by its predictions for rows that are out of bag."""

from collections.abc import Sequence

import numpy as np

from .._core import _prune
from .._parameters.criteria import Loss
from .._support.arrays import Floats
from .bagging import Bagging, Member
from .finishing import strengths_to_try

#: More trees would not change the choice.
_MAX_TREES = 40
#: Splits are idle if they move their rows by less than this share of the forest's own loss.
_IDLE = 0.02


def choose_shrinkage(bagging: Bagging, members: Sequence[Member]) -> tuple[float, float | None]:
    """The strength, and the mean square by which a split must move its rows to stay."""
    shrinkage = bagging.data.settings.shrinkage
    losses = None
    if shrinkage != 0 and bagging.bags is not None and bagging.data.observations.are_known:
        strengths = strengths_to_try(shrinkage, 0.0)
        losses = _out_of_bag_losses(bagging, members, strengths)
    if losses is None:
        return 0.0 if isinstance(shrinkage, str) else shrinkage, None
    best = int(losses.argmin())
    square = losses[best] ** (2 if bagging.objective.criterion.loss == Loss.ABSOLUTE else 1)
    return float(strengths[best]), _IDLE * max(float(square), 0.0)


def _out_of_bag_losses(
    bagging: Bagging, members: Sequence[Member], strengths: Floats
) -> Floats | None:
    """The loss at each strength; None if no row was left out twice."""
    assert bagging.bags is not None
    objective, judged = bagging.objective, bagging.bags.judged
    n_values = len(objective.output_starts)
    sums, n_votes = np.zeros((len(judged), len(strengths), n_values + 1)), np.zeros(len(judged))
    for member in members[:_MAX_TREES]:
        places = member.judged_out.nonzero()[0]
        _prune.add_leaf_values(
            member.expanded(), bagging.data.table, objective, judged, places, strengths, sums
        )
        n_votes += member.judged_out
    if not (is_known := n_votes >= 2).any():
        return None
    # With many classes the sums are large, so they stay in place, and unknown rows go at the end.
    n_votes, errors = np.maximum(n_votes, 2)[:, None], sums[:, :, :-1]
    errors /= n_votes[:, :, None]
    spread = (sums[:, :, -1] - n_votes * np.einsum("ijk,ijk->ij", errors, errors)) / (n_votes - 1)
    if objective.criterion.target == "classes":
        for labels in objective.y[judged].T.astype(np.intp):
            errors[np.arange(len(judged)), :, labels] -= 1
    else:
        errors -= objective.y[judged, None]
    if objective.criterion.loss == Loss.ABSOLUTE:
        losses = np.abs(errors).sum(axis=2)
    else:
        # A row is out of few bags, whose mean is noisier than the whole forest's will be.
        losses = np.einsum("ijk,ijk->ij", errors, errors) - spread * (
            1 / n_votes - 1 / len(members)
        )
    weights = bagging.bags.judged_weights[is_known]
    return np.asarray(np.einsum("i,ij->j", weights, losses[is_known]) / weights.sum())
