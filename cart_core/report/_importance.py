"""The columns that matter most, as the rows of a bar chart."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._model.schema import Schema
from .._support.arrays import Floats
from .._support.text import quote
from ._bounds import MAX_FEATURES, clip


def describe_importance(
    schema: Schema, amounts: Floats, write: Callable[[float], str]
) -> dict[str, Any]:
    """For each column shown: its name, its bar as a share of the longest, and its figure."""
    ranked = np.argsort(-amounts, kind="stable")[: np.count_nonzero(amounts > 0)].tolist()
    shown = [(schema.features[i].name, amounts.item(i)) for i in ranked[:MAX_FEATURES]]
    return {
        "bars": [(clip(quote(name)), round(x / shown[0][1], 3), write(x)) for name, x in shown],
        "more": len(ranked[MAX_FEATURES:]),
    }
