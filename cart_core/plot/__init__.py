"""Pictures of a fitted model. Each takes ``ax=`` and returns the Matplotlib axes.

Matplotlib, the ``plot`` extra, is imported when the first picture is drawn.
"""

from ._dependence import dependence
from ._gains import gains
from ._importance import importance
from ._partition import partition
from ._probabilities import calibration, roc
from ._pruning import pruning
from ._residuals import residuals
from ._survival import survival
from ._tree import tree

__all__ = [
    "calibration",
    "dependence",
    "gains",
    "importance",
    "partition",
    "pruning",
    "residuals",
    "roc",
    "survival",
    "tree",
]
