"""A cp in few digits that still gives its own tree when it is typed back in."""

from decimal import ROUND_CEILING, Decimal

#: Well above the tolerance within which pruning takes two prices for equal.
_CLEARANCE = 1e-9


def cp_text(cp: float, next_cp: float, digits: int = 3) -> str:
    """`cp` rounded up, to as many more digits as keep it below `next_cp`, which prunes more."""
    exact = Decimal(repr(float(cp)))
    for n_digits in range(digits, 17):
        unit = Decimal(1).scaleb(exact.adjusted() + 1 - n_digits)
        rounded = float(exact.quantize(unit, ROUND_CEILING))
        if rounded * (1 + _CLEARANCE) < next_cp:
            return f"{rounded:.{n_digits}g}"
    return repr(float(cp))
