"""Checks of the quantiles and intervals that a user asks for."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .checks import as_number, check_flag, invalid

#: The coverage of an interval, unless another is asked for.
COVERAGE = 0.9


def wants_quantiles(parameters: Mapping[str, Any]) -> bool:
    return check_flag("quantiles", parameters.get("quantiles", False))


def check_quantiles(q: Any) -> tuple[float, ...]:
    """One share or several, in any order."""
    given = q if isinstance(q, list | tuple) else np.atleast_1d(q).tolist()
    shares = tuple(map(as_number, given))
    if not shares or not all(0 <= share <= 1 for share in shares):
        raise invalid("q", q, "Use a share from 0 to 1, or a list of them such as [0.1, 0.5, 0.9].")
    return shares


def check_coverage(coverage: Any) -> tuple[float, float]:
    """The shares at the two ends of a central interval."""
    share = as_number(coverage)
    if not 0 < share < 1:
        raise invalid("coverage", coverage, "Use a share between 0 and 1, such as 0.9 for 90%.")
    # Rounded, so that 0.9 gives just what q=[0.05, 0.95] does.
    return round((1 - share) / 2, 15), round((1 + share) / 2, 15)
