"""Notice rows of a text file that are not what their place says, such as a header or units."""

import re

import numpy as np
import pyarrow.compute as pc

from ..._support.spelling import USUAL_MISSING
from ..console import UsageError, listed
from .names import name_key
from .rows import RowBatch, flags, text_bytes

_FIGURE = re.compile(r"[-+]?[\d.,]*\d\.?(e[-+]?\d+)?", re.I)
_MARKS = [re.escape(mark) for mark in USUAL_MISSING if mark.strip("-")]  # a dash may be "no unit"
#: What may stand in a column of numbers without being a unit.
_GAP = re.compile("|".join(["", *_MARKS, "[-+]?inf(inity)?"]), re.I)
_N_ROWS_COMPARED = 20


def check_header(number: int, names: list[str], below: list[list[str]], keys: set[str]) -> None:
    """Refuse to lose a first row of data by taking it for names. `keys` are of those wanted."""
    figures = [name.strip() for name in names if _FIGURE.fullmatch(name.strip())]
    found = [position for position, name in enumerate(names) if name_key(name) in keys]
    if not found:
        is_data = 2 * len(figures) >= len(names)
    else:
        likeness = _likeness(names, below)
        is_data = likeness[found[0]] > 0 and min(likeness) >= 0 and 2 * sum(likeness) > len(names)
        if names[found[0]].strip() in figures and _are_in_order(figures):
            is_data = False  # years, wavelengths or positions
    if is_data:
        raise UsageError(
            f"Row {number} holds values, not names: {listed(names, 5)}. If the file has no "
            "header, pass --header-row 0, which names the columns x0, x1 and so on. Otherwise "
            "pass the header's row with --header-row N."
        )


def heads_columns(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row differs from those below it as a header does."""
    return sum(_likeness(cells, below)) < 0


def _likeness(cells: list[str], below: list[list[str]]) -> list[int]:
    """For each cell: 1 if it is like those below it, -1 if it is a word above numbers, else 0."""
    if not any(_FIGURE.fullmatch(cell.strip()) for cell in cells):
        below = [row for row in below if row != cells]  # files put end to end repeat their header
    likeness = []
    for position, cell in enumerate(map(str.strip, cells)):
        column = [text for row in below if not is_gap(text := row[position].strip())]
        if is_gap(cell):
            likeness.append(0)
        elif column and all(map(_FIGURE.fullmatch, column)):
            likeness.append(1 if _FIGURE.fullmatch(cell) else -1)
        else:
            likeness.append(int(cell in column))
    return likeness


def _are_in_order(figures: list[str]) -> bool:
    keys = [(len(figure.partition(".")[0]), figure) for figure in figures]
    return keys in (sorted(set(keys)), sorted(set(keys), reverse=True))


def check_units_row(rows: RowBatch) -> None:
    """Refuse a first row that has words, and no number, above all the columns of numbers."""
    first, *others = (rows.texts(row) for row in range(min(rows.size, _N_ROWS_COMPARED)))
    above_numbers = [
        cell
        for position, cell in enumerate(first)
        if (below := [row[position] for row in others if not is_gap(row[position])])
        and len(below) > 1
        and all(map(_FIGURE.fullmatch, below))
        and not any(row[position] == cell != "" for row in others)
    ]
    words = [cell for cell in above_numbers if not _GAP.fullmatch(cell)]
    # One word beside ordinary cells is a stray, and dashes there are gaps.
    n_units = sum(not is_gap(word) for word in words)
    is_unlike_data = n_units > 1 or n_units == sum(not is_gap(cell) for cell in first)
    if words and is_unlike_data and not any(re.match(r"\W*\d", word) for word in words):
        number = int(rows.numbers[0])
        raise UsageError(
            f"Row {number} looks like units or a second header: it has {listed(words, 5)} above "
            f"numbers. Pass --first-row {number + 1} to leave it out, or --first-row {number} "
            "if it is data."
        )


def is_gap(cell: str) -> bool:
    return cell == "-" or bool(_GAP.fullmatch(cell))


def find_open_quote(rows: RowBatch, separator: str) -> int | None:
    """The first row with a cell that has a line break and a whole row's worth of separators."""
    for column in rows.cells.columns:
        data, _ = text_bytes(column)
        if data.size and data.min() <= ord("\r"):
            is_broken = flags(pc.match_substring_regex(column, r"[\r\n]"))
            is_wide = pc.greater_equal(
                pc.count_substring(column, separator), rows.cells.num_columns - 1
            )
            if (found := np.flatnonzero(is_broken & flags(is_wide))).size:
                return int(rows.numbers[found[0]])
    return None
