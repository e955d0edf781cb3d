"""Rows are paired by position. This warns when pandas' labels say that they should not be."""

import sys
from collections.abc import Mapping
from typing import Any

from .._support.warn import warn


def warn_if_reordered(given: Mapping[str, Any]) -> None:
    """Warn of each pandas object whose index is the first one's in another order."""
    pandas = sys.modules.get("pandas")
    kinds = getattr(pandas, "Series", ()), getattr(pandas, "DataFrame", ())
    first = first_name = None
    for name, each in given.items():
        if not isinstance(each, kinds):
            continue
        if first is None:
            first, first_name = each.index, name
        elif _is_reordering(first, each.index):
            warn(
                f"{first_name} and {name} have the same index in different orders. Rows are paired "
                "by position, not by label, so they may be mismatched. To pair them by label, put "
                "both in one order first, as with .loc or .sort_index()."
            )


def _is_reordering(one: Any, other: Any) -> bool:
    if len(one) != len(other) or one.nlevels != other.nlevels or one.equals(other):
        return False
    return bool(one.isin(other).all() and other.isin(one).all())
