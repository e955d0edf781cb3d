"""Results in JSON's types. A figure that is undefined or infinite is None."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np


def plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: plain(each) for name, each in value.items()}
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, np.generic) and value.dtype.kind in "biuf":
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)


def records(table: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Columns as rows."""
    rows = zip(*(map(plain, column) for column in table.values()), strict=True)
    return [dict(zip(table, row, strict=True)) for row in rows]
