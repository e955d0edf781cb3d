"""What one cell of text means: a gap, a number, a boolean or a time.

The library and the command line read by these rules. Each exported Python module holds a copy of
what follows this docstring, so that must be ASCII and import only the standard library.
"""

import re
from datetime import date, datetime, timedelta, timezone
from math import nan
from typing import Any, NamedTuple

USUAL_MISSING = (
    *("NA", "N/A", "n/a", "na", "#N/A", "#NA", "<NA>", "NaN", "nan", "NAN", "NaT"),
    *("NULL", "null", "Null", "None", "\\N", "?", "-", "--", "."),
    *("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
)
#: What may surround a number, a boolean or a time.
PADDING = ' \t\r\n\0\u00a0"'
#: In place of a `strptime` format.
ISO = "ISO 8601"
BOOLEANS = {"true": True, "false": False, "1": True, "0": False, "1.0": True, "0.0": False}

# Both `re` and Arrow read these patterns, and alike.
NUMBER = r"(?i)^[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf|infinity|nan)$"
#: By decimal mark, what may stand between thousands, and a number that is grouped by it.
GROUP_MARKS = {".": "[, '\u2019\u00a0\u202f]", ",": "[. '\u2019\u00a0\u202f]"}
GROUPED = {
    decimal: f"^[-+\u2212]?[1-9][0-9]{{0,2}}({marks}[0-9]{{3}})+([{decimal}][0-9]*)?$"
    for decimal, marks in GROUP_MARKS.items()
}

_USUAL_MARKS = frozenset(("", *USUAL_MISSING))
_ISO_START = re.compile(r"\d{4}-\d\d-\d\d")
_UTC = timezone(timedelta())


class Spelling(NamedTuple):
    """How a column's text was read in training."""

    #: The texts that are missing, as well as the empty one; None for the usual ones. Among
    #: numbers, booleans and times the usual ones can mean nothing else, so they always count.
    missing: "tuple[str, ...] | None" = None
    #: "." or ","; None for plain numbers, whose thousands are not grouped.
    decimal: "str | None" = None
    date_format: "str | None" = None
    unit: "str | None" = None


def is_mark(text: str, spelling: Spelling) -> bool:
    """Whether a text stands for a gap among numbers, booleans or times."""
    text = text.strip(PADDING)
    return text in _USUAL_MARKS or text in (spelling.missing or ())


def read_text(text: str, kind: str, spelling: Spelling) -> Any:
    """The value of this `kind` of column that a text spells: NaN for a gap, None if it is none."""
    if is_mark(text, spelling):
        return nan
    text = text.strip(PADDING)
    if kind == "number":
        return parse_number(text, spelling.decimal, spelling.unit)
    if kind == "boolean":
        return BOOLEANS.get(text.lower())
    if kind == "duration":
        return parse_clock(text, spelling.date_format) if spelling.date_format else None
    return parse_time(text, (spelling.date_format, ISO) if spelling.date_format else (ISO,))


def parse_number(text: str, decimal: "str | None", unit: "str | None" = None) -> "float | None":
    """Thousands may be grouped only if `decimal` is set."""
    if unit is not None:
        if unit == "%" and unit not in text:  # without it, 0.5 might be a share
            return None
        text = text.replace(unit, "", 1).strip()
    if decimal is not None:
        if re.search(GROUP_MARKS[decimal], text):
            if not re.match(GROUPED[decimal], text):
                return None
            text = re.sub(GROUP_MARKS[decimal], "", text)
        text = text.replace(decimal, ".")
    text = text.replace("\u2212", "-")
    # Less these, `float` takes just what NUMBER matches, and several times as fast.
    if not text.isascii() or "_" in text or text != text.strip():
        return None
    try:
        return float(text)
    except ValueError:
        return None


def parse_time(text: str, formats: "tuple[str, ...]") -> "datetime | None":
    """By the first format that fits; in UTC if the text has an offset."""
    for layout in formats:
        try:
            if layout != ISO:
                time = datetime.strptime(text, layout)
            elif _ISO_START.match(text):
                time = datetime.fromisoformat(text.replace(" UTC", "Z"))
            else:
                continue
            return time.astimezone(_UTC) if time.tzinfo else time
        except (ValueError, OverflowError, re.error):
            continue
    return None


def parse_clock(text: str, layout: str) -> "timedelta | None":
    """A time of day, as the time since midnight."""
    time = parse_time(text, (layout,))
    return None if time is None else datetime.combine(date.min, time.time()) - datetime.min
