"""Rows are paired by position. This warns when pandas' labels say that they should not be."""

import sys
from collections.abc import Mapping
from typing import Any

from .._warn import warn


def warn_if_reordered(given: Mapping[str, Any]) -> None:
    """Warn of each pandas object whose index is the first one's in another order."""
    pandas = sys.modules.get("pandas")
    kinds = getattr(pandas, "Series", ()), getattr(pandas, "DataFrame", ())
    indexes = [(name, each.index) for name, each in given.items() if isinstance(each, kinds)]
    for name, index in indexes[1:]:
        first_name, first = indexes[0]
        if _is_reordering(first, index):
            warn(
                f"{first_name} and {name} have the same index in different orders. Rows are paired "
                "by position, not by label, so they may be mismatched. To pair them by label, put "
                "both in one order first, as with .loc or .sort_index()."
            )


def _is_reordering(one: Any, other: Any) -> bool:
    if len(one) != len(other) or one.nlevels != other.nlevels or one.equals(other):
        return False
    return bool(one.isin(other).all() and other.isin(one).all())
