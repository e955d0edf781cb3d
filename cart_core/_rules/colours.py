"""The colours of nodes and classes, shared by every picture of a tree."""

from typing import Any, NamedTuple

import numpy as np

from .._model.model import Model
from .._support.arrays import Floats
from ..metrics._interest import interest_of_tree
from .outcomes import observed_shares

#: Seven of Okabe and Ito's colours, then five of Paul Tol's; both sets suit colour-blind readers.
_CLASSES = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#332288", "#999933", "#882255", "#44aa99", "#888888"),
)
#: The range of a fill's strength: visible on white, and pale enough to bear dark text.
_PALEST, _DEEPEST = 0.1, 0.62
#: A class with less than this share of the training rows is rare.
_RARE = 0.2


class Shade(NamedTuple):
    """An entry of a key: the fill that stands for a rate."""

    rate: float
    fill: str


def class_colour(position: int) -> str:
    """The full colour of a class, by its position in ``classes_``. Colours repeat after 12."""
    return _CLASSES[position % len(_CLASSES)]


def curve_colour(position: int) -> str:
    """As `class_colour`, without the yellow, which is too pale for a thin line."""
    dark = [colour for colour in _CLASSES if colour != "#f0e442"]
    return dark[position % len(dark)]


def class_fill(position: int, share: float, n_classes: int) -> str:
    """A class's colour as a background: palest at an even share, deepest when pure."""
    even = 1 / n_classes
    return _fill(class_colour(position), (share - even) / (1 - even) if n_classes > 1 else 1.0)


def value_fill(position: float) -> str:
    """The background of a value, from the lowest (0) to the highest (1)."""
    return _fill(_CLASSES[0], position)


def rated_class(model: Model, positive: Any = None) -> int | None:
    """The position of the class whose rate colours the nodes; None if their predictions do.

    It is the class of interest if that was named, or if the predicted classes would say little:
    one of two classes is rare, or every node predicts the same.
    """
    position = interest_of_tree(model, positive)
    if position is None or positive is not None:
        return position
    rarest = min(observed_shares(model, [0]).min(), model.baseline[:2].min())
    return position if rarest < _RARE or not np.ptp(model.labels[:, 0]) else None


def node_fills(model: Model, nodes: list[int], rated: int | None = None) -> list[str]:
    """The ``#rrggbb`` background of each of these nodes, by the model's first output.

    `rated` comes from `rated_class`. Rates and values are shaded over the range of the nodes
    given, so a folded tree keeps its contrast.
    """
    values = model.tree.values[nodes]
    if rated is not None:
        return rate_fills(rated, values[:, rated])
    if model.target.classes:
        n_classes, chosen = len(model.target.classes[0]), model.labels[nodes, 0].tolist()
        return [class_fill(k, row[k], n_classes) for k, row in zip(chosen, values, strict=True)]
    return [value_fill(position) for position in _positions(values[:, 0])]


def rate_fills(position: int, rates: Floats) -> list[str]:
    """A class's colour as backgrounds: palest at its lowest rate, and deepest at its highest."""
    return [_fill(class_colour(position), strength) for strength in _positions(_logs(rates)[0])]


def rate_key(position: int, rates: Floats, n_shades: int = 4) -> list[Shade]:
    """Evenly spaced shades of `rate_fills`, from the lowest rate to the highest."""
    logs, offset = _logs(rates)
    steps = np.unique(np.linspace(logs.min(), logs.max(), n_shades))
    shown = np.exp(steps) - offset
    shown[[0, -1]] = rates.min(), rates.max()
    fills = [_fill(class_colour(position), strength) for strength in _positions(steps)]
    return list(map(Shade, shown.tolist(), fills, strict=True))


def _logs(rates: Floats) -> tuple[Floats, float]:
    """Rates on a scale where one high rate does not leave all the low ones one shade.

    They are first raised by an offset, also returned, since a rate may be 0.
    """
    offset = float(rates.mean()) / 10 or 1.0
    return np.log(rates + offset), offset


def _positions(values: Floats) -> list[float]:
    """Each value's place from the lowest (0) to the highest (1)."""
    halves = values / 2  # their range cannot overflow
    return list(((halves - halves.min()) / (np.ptp(halves) or 1)).tolist())


def _fill(colour: str, strength: float) -> str:
    ink = _PALEST + (_DEEPEST - _PALEST) * min(max(strength, 0.0), 1.0)
    return "#" + bytes(round(255 - ink * (255 - part)) for part in bytes.fromhex(colour[1:])).hex()
