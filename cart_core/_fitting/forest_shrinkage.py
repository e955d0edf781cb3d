"""Chooses a forest's shrinkage by its predictions for rows that are out of bag."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .._core import _prune
from .._parameters.criteria import Loss
from .._support.arrays import Floats
from .bagging import Bagging, Member
from .finishing import strengths_to_try

#: More trees would not change the choice.
_MAX_TREES = 40
#: Splits are idle if they move their rows by less than this share of the forest's own loss.
_IDLE = 0.02
#: For rates, it is if they move them by less than this share of the overall rate.
_IDLE_RATE = 0.05
#: The more classes, the less of the loss any split can move. Past this many, that share falls.
_IDLE_CLASSES = 64
#: The strengths are tried in turns if their sums together would be more than this many.
_MAX_SUMS = 3 << 20


def choose_shrinkage(bagging: Bagging, members: Sequence[Member]) -> tuple[float, float | None]:
    """The strength, and the mean square by which a split must move its rows to stay."""
    shrinkage = bagging.data.settings.shrinkage
    n_votes = np.sum([member.judged_out for member in members[:_MAX_TREES]], axis=0)
    if shrinkage == 0 or not bagging.data.observations.are_known or not np.any(n_votes >= 2):
        return 0.0 if isinstance(shrinkage, str) else shrinkage, None
    strengths = strengths_to_try(shrinkage, 0.0, bagging.objective.rarity)
    n_each = max(_MAX_SUMS // (len(n_votes) * len(bagging.objective.output_starts)), 1)
    turns = np.split(strengths, range(n_each, len(strengths), n_each))
    losses = np.concatenate([_out_of_bag_losses(bagging, members, n_votes, turn) for turn in turns])
    best = int(losses.argmin())
    if bagging.data.target.survival:
        # Nearly all of this loss is the noise of short times, beside which real splits look idle.
        return float(strengths[best]), None
    if bagging.data.target.exposure is not None:  # the same holds for brief exposures
        overall = float(members[0].tree.values[0].max())
        return float(strengths[best]), (_IDLE_RATE * overall) ** 2
    square = losses[best] ** (2 if bagging.objective.criterion.loss == Loss.ABSOLUTE else 1)
    n_classes = max(map(len, bagging.data.target.classes), default=1)
    return float(strengths[best]), _IDLE * min(_IDLE_CLASSES / n_classes, 1) * max(
        float(square), 0.0
    )


def _out_of_bag_losses(
    bagging: Bagging, members: Sequence[Member], n_votes: NDArray[np.intp], strengths: Floats
) -> Floats:
    """The loss at each strength, on the rows that at least two trees left out."""
    assert bagging.bags is not None
    objective, judged = bagging.objective, bagging.bags.judged
    n_values = len(objective.output_starts)
    sums = np.zeros((len(judged), len(strengths), n_values + 1))
    for member in members[:_MAX_TREES]:
        places = member.judged_out.nonzero()[0]
        _prune.add_leaf_values(
            member.expanded(), bagging.data.table, objective, judged, places, strengths, sums
        )
    is_known = n_votes >= 2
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
    if objective.exposure is not None:
        weights = weights * objective.exposure[judged][is_known]
    return np.asarray(np.einsum("i,ij->j", weights, losses[is_known]) / weights.sum())
