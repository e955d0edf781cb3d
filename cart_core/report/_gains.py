"""Cumulative gains, as curves for the script to draw and a table to read them from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._model.model import Target
from .._rules.colours import class_colour
from .._rules.sample import Sample
from .._support.arrays import Floats
from .._support.text import label, percent
from ..metrics._ranking import Ranking
from ._bounds import MAX_GAINS_POINTS, clip

_TAKEN = (0.05, 0.1, 0.2, 0.3, 0.5)


class Gains(NamedTuple):
    #: For each class: its name, its colour, the shares of rows taken and the shares captured.
    curves: list[tuple[str, str, list[float], list[float]]]
    headings: list[str]
    rows: list[list[str]]


def describe_gains(
    target: Target, sample: Sample, values: Floats, classes: Sequence[int]
) -> Gains | None:
    """`values` are the probabilities of the sample's rows. None if no class has a curve."""
    assert sample.y is not None
    gains = Gains([], [f"Top {percent(share)}" for share in _TAKEN], [])
    for k in classes:
        ranking = Ranking.gather(sample.y[:, 0] == k, values[:, k], sample.weights)
        if not ranking.has_both:
            continue
        name, (share, captured, _) = clip(label(target.classes[0][k])), ranking.gains()
        gains.rows.append([name, *map(percent, np.interp(_TAKEN, share, captured).tolist())])
        marks = np.linspace(0, 1, max(MAX_GAINS_POINTS // len(classes), 12))
        # The points on both sides of each mark, so that a long straight piece stays straight.
        after = share.searchsorted(marks).clip(1, len(share) - 1)
        kept = np.union1d(after - 1, after)
        points = share[kept].round(3).tolist(), captured[kept].round(3).tolist()
        gains.curves.append((name, class_colour(k), *points))
    return gains if gains.rows else None
