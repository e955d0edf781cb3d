"""What a whole column of text may hold. The library and the command line ask the same questions."""

import re
from collections.abc import Iterable, Sequence
from datetime import date

from .._support.spelling import ISO, parse_time

#: Digits that are no quantity: 007, or more than a float64 holds.
CODE = r"^(0[0-9]+|[0-9]{17,})$"
#: Commas that can stand between thousands, in a number that may have a unit.
COMMA_THOUSANDS = r"^[^0-9.,]*[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?[^0-9.,]*$"

_DAYS = (
    *(mark.join(order) for mark in "/.-" for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))),
    *(mark.join(order) for mark in "/.-" for order in (("%d", "%m", "%y"), ("%m", "%d", "%y"))),
    *("%y/%m/%d", "%y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%Y年%m月%d日"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y", "%b %d, %Y", "%B %d, %Y"),
)
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_LIKE_A_DATE = (
    r"(?a)(\pL+,? )?(\d{4}[-/.年]\d\d?[-/.月]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})"
    r"|\d\d?[-. ]*\pL{3,9}[-., ]*(19|20)\d\d|\d\d?-\pL{3}-\d\d|\pL{3,9}\.? \d\d?,? \d{4})"
    r"(\Z|[ T,日])"
).replace(r"\pL", r"(?u:[^\W\d_])")
_N_SAMPLED = 20
#: Dates further ahead than this are most likely from the 1900s, unless others lead up to them.
_MAX_YEARS_AHEAD = 10


def sample_positions(n_cells: int) -> list[int]:
    """A few cells from all through a column."""
    if n_cells <= _N_SAMPLED:
        return list(range(n_cells))
    return [i * (n_cells - 1) // (_N_SAMPLED - 1) for i in range(_N_SAMPLED)]


def is_like_a_date(text: str) -> bool:
    return bool(re.match(_LIKE_A_DATE, text))


def fitting_formats(sample: Sequence[str], formats: Iterable[str]) -> list[str]:
    """Those that read the most of the sample, if that is half or more."""
    scores = {f: sum(parse_time(text, (f,)) is not None for text in sample) for f in formats}
    enough = max([*scores.values(), len(sample) / 2])
    return [layout for layout, score in scores.items() if score >= enough]


def likely_formats(sample: Sequence[str]) -> list[str] | None:
    """The usual formats that may read the column; None if it does not look like dates."""
    if 2 * sum(map(is_like_a_date, sample)) < len(sample):
        return None
    others = (day + clock for day in _DAYS for clock in _CLOCKS)
    return fitting_formats(sample, [ISO]) or fitting_formats(sample, [ISO, *others])


def is_clock_format(layout: str) -> bool:
    """Whether a `strptime` format gives a time of day and nothing else."""
    fields = set(re.findall("%(.)", layout)) - {"%"}
    return bool(fields & set("HI")) and fields <= set("HIMSfp")


def doubts_century(layout: str, first_year: int, last_year: int) -> bool:
    """Whether two-digit years were misread: `strptime` takes 69 for 1969, but 68 for 2068."""
    horizon = date.today().year + _MAX_YEARS_AHEAD
    return "%y" in layout and last_year > horizon and not 2000 <= first_year <= horizon
