"""The colours of nodes and classes, shared by every picture of a tree."""

import numpy as np

from .._model.model import Model

#: Seven of Okabe and Ito's colours, then five of Paul Tol's; both sets suit colour-blind readers.
_CLASSES = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#332288", "#999933", "#882255", "#44aa99", "#888888"),
)
#: The range of a fill's strength: visible on white, and pale enough to bear dark text.
_PALEST, _DEEPEST = 0.1, 0.62


def class_colour(position: int) -> str:
    """The full colour of a class, by its position in ``classes_``. Colours repeat after 12."""
    return _CLASSES[position % len(_CLASSES)]


def class_fill(position: int, share: float, n_classes: int) -> str:
    """A class's colour as a background: palest at an even share, deepest when pure."""
    even = 1 / n_classes
    return _fill(class_colour(position), (share - even) / (1 - even) if n_classes > 1 else 1.0)


def value_fill(position: float) -> str:
    """The background of a value, from the lowest (0) to the highest (1)."""
    return _fill(_CLASSES[0], position)


def node_fills(model: Model, nodes: list[int]) -> list[str]:
    """The ``#rrggbb`` background of each of these nodes, by the model's first output.

    Regression is shaded over the range of the nodes given, so a folded tree keeps its contrast.
    """
    values = model.tree.values[nodes]
    if model.target.classes:
        n_classes, chosen = len(model.target.classes[0]), model.labels[nodes, 0].tolist()
        return [class_fill(k, row[k], n_classes) for k, row in zip(chosen, values, strict=True)]
    halves = values[:, 0] / 2  # their range cannot overflow
    return [value_fill(position) for position in (halves - halves.min()) / (np.ptp(halves) or 1)]


def _fill(colour: str, strength: float) -> str:
    ink = _PALEST + (_DEEPEST - _PALEST) * min(max(strength, 0.0), 1.0)
    return "#" + bytes(round(255 - ink * (255 - part)) for part in bytes.fromhex(colour[1:])).hex()
