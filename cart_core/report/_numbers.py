"""Numbers as a person would write them. Cuts are not among them: those stay exact."""

import math

import numpy as np

#: The rules' six digits serve someone who checks a prediction. A reader wants four.
_SPARE_DIGITS = 2
#: Past this, digits are the noise of floating point, as in a tree that predicts one value.
_MAX_DIGITS = 13


def number(value: float, digits: int = 4) -> str:
    """So many significant digits or all the whole ones, in groups of three."""
    if math.isnan(value):
        return "n/a"
    if value and not 1e-6 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value) or 1)))
    whole, point, fraction = np.format_float_positional(
        abs(value), decimals, unique=False, trim="-"
    ).partition(".")
    return f"{'-' * (value < 0)}{int(whole):,}{point}{fraction}"


def outcome(value: float, digits_needed: int) -> str:
    """A prediction or a mean, for `Outcomes`."""
    return number(value, min(digits_needed - _SPARE_DIGITS, _MAX_DIGITS))
