"""Doubles as plain decimals, where an engine reads back the very same double."""

import math

#: So many digits tell any double from its neighbours.
ALL_DIGITS = 17
#: The error of a step of SQLite's extended arithmetic is at most one such part of a double's ulp.
_PARTS = 2**11


def plain_decimal(value: float, max_digits: int) -> str | None:
    """The shortest decimal, unless it needs more digits than these or is very large or small."""
    if not (value == 0 or 1e-4 <= abs(value) < 2**53):
        return None
    text = repr(value).removesuffix(".0")
    return text if len(text.replace(".", "").lstrip("-0")) <= max_digits else None


def sqlite_decimal(value: float) -> str | None:
    """A decimal with a point that every version of SQLite reads as this value, if one is found.

    SQLite scales the digits by a power of ten: in extended precision, which it then rounds again,
    or, in older builds without a long double, in doubles. Both ways must give the value.
    """
    if plain_decimal(value, ALL_DIGITS) is None:
        return None
    if value.is_integer():
        return repr(value)
    for text in (repr(value), f"{value:.17g}", f"{value:.18g}"):
        units, _, decimals = text.partition(".")
        digits, scale = int(units + decimals), 10 ** len(decimals)
        if float(digits) / float(scale) == value and _is_clear(value, digits, len(decimals)):
            return text
    return None


def _is_clear(value: float, digits: int, places: int) -> bool:
    """Whether a decimal is too far from halfway to the next double for any error to matter."""
    # Below a power of two, doubles are half as far apart.
    per_ulp = int(1 / math.ulp(math.nextafter(value, 0)))
    scale: int = 10**places
    distance = abs(digits * per_ulp - int(value * per_ulp) * scale)  # in ulps, times the scale
    return distance * _PARTS < (_PARTS // 2 - 2 * (places + 1)) * scale
