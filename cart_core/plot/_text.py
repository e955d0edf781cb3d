"""Figures and fonts as a picture shows them."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

from .._support.text import percent

_FIRST_CJK = "\u2e80"
#: Matplotlib's own font lacks Chinese, Japanese and Korean. These ship with the usual systems.
_FALLBACK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "WenQuanYi Zen Hei"),
    *("Droid Sans Fallback", "PingFang SC", "Hiragino Sans GB", "Arial Unicode MS"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic"),
)


def rounded(values: Sequence[float]) -> list[str]:
    """Each value to three digits, or more where a common offset would hide the differences."""
    half_spread = max(values) / 2 - min(values) / 2
    texts = []
    for value in values:
        if value == 0 or not math.isfinite(value):
            texts.append(f"{value + 0.0:g}")
            continue
        exponent = math.floor(math.log10(abs(value)))
        finest = min(abs(value), 2 * half_spread or math.inf)
        decimals = min(2 - math.floor(math.log10(finest)), 16 - exponent)
        if -5 < exponent < 12:
            texts.append(f"{value:,.{max(decimals, 0)}f}")
        else:
            texts.append(f"{value:.{exponent + decimals + 1}g}")
    return texts


def whole_percent(share: float) -> str:
    """A share without decimals, unless that would pass it off as none or all."""
    return percent(round(share, 2) if 0.01 <= share <= 0.99 else share)


def rate_percent(share: float) -> str:
    """A share to two digits, as the rates of a rare class need."""
    return percent(share) if share < 0.1 else whole_percent(share)


def literal(*texts: str, bold: bool = False) -> dict[str, Any]:
    """The properties of a Matplotlib text that shows `$x$` and Chinese as they are."""
    from matplotlib import rcParams

    style: dict[str, Any] = {"parse_math": False, "usetex": False}
    if max("".join(texts), default="") >= _FIRST_CJK:  # the fallbacks may have no bold face
        return style | {"fontfamily": [*rcParams["font.family"], *_installed_fallbacks()]}
    return style | {"fontweight": "bold"} if bold else style


@cache
def _installed_fallbacks() -> list[str]:
    from matplotlib.font_manager import fontManager

    installed = {font.name for font in fontManager.ttflist}
    return [name for name in _FALLBACK_FONTS if name in installed]
