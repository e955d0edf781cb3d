"""Find a text file's separator and header from its first lines."""

import argparse
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..console import UsageError
from .fields import RowFormat
from .names import name_key
from .row_checks import check_header, heads_columns

_SEPARATORS = (",", ";", "\t", "|")


class FileLayout(NamedTuple):
    fields: RowFormat
    #: 0 if there is none.
    header_row: int
    names: list[str]


def find_layout(sample: bytes, options: argparse.Namespace, wanted: Sequence[str]) -> FileLayout:
    """The `wanted` names tell the header from a title, and spaces in text from separators."""
    keys = set(map(name_key, wanted))
    fields = _choose_fields(sample, [options.sep] if options.sep else _SEPARATORS, options)
    if not options.sep and (spaced := _choose_fields(sample, [" "], options)).width > 1:
        # Spaces are common in text, so they separate only where the names bear that out.
        n_usual, n_spaced = (_n_found(sample, way, options, keys) for way in (fields, spaced))
        # Uncut, the file is one column with no wanted name. Only a model of just x0 can use that.
        is_useless = fields.width == 1 and not n_usual and keys != {"x0"}
        if n_spaced > n_usual or is_useless:
            fields = spaced
    return _find_header(sample, fields, options.header_row, keys)


def _n_found(sample: bytes, fields: RowFormat, options: argparse.Namespace, keys: set[str]) -> int:
    try:
        layout = _find_header(sample, fields, options.header_row, keys)
    except UsageError:
        return 0
    # With no header the names are made up, and more of them prove nothing against a separator.
    is_made_up = not layout.header_row and fields.width > 1
    return len(keys) if is_made_up else _n_among(layout.names, keys)


def _choose_fields(
    sample: bytes, separators: Sequence[str], options: argparse.Namespace
) -> RowFormat:
    """The separator that cuts the rows most evenly, with the number of fields that it gives."""
    first = options.header_row or 1
    best, choice = (0.5, 1), RowFormat(separators[0], 1, not options.no_quotes)
    for separator in separators:
        uncut = choice._replace(separator=separator, width=1)
        whole, cut = uncut.parse(sample)
        widths = {row.number: row.actual_columns for row in cut if row.number >= first}
        if not widths:
            continue
        commonest = Counter(widths.values()).most_common(1)
        top, width = next(item for item in widths.items() if item[1] == commonest[0][0])
        if options.header_row:
            top, width = first, widths.get(first, 1)
        # Titles do not count against a separator, but undivided rows below the top do.
        below = [cell for number, (cell,) in whole.items() if number > top]
        n_rows = sum(number >= top for number in widths) + sum(map(_has_text, below))
        score = (list(widths.values()).count(width) / max(n_rows, 1), width)
        if width > 1 and (score > best or (options.sep and best[1] == 1)):
            best, choice = score, uncut._replace(width=width)
    return choice


def _find_header(sample: bytes, fields: RowFormat, given: int | None, keys: set[str]) -> FileLayout:
    if given == 0:
        return FileLayout(fields, 0, [f"x{position}" for position in range(fields.width)])
    rows, _ = fields.parse(sample)
    if given is not None:
        if not any(rows.get(given, ())):
            raise UsageError(f"--header-row is {given}, but that row holds no names.")
        return FileLayout(fields, given, rows[given])

    filled = {number: sum(map(_has_text, row)) for number, row in rows.items()}
    fullest = max(filled.values(), default=0)
    if not fullest:
        raise UsageError("The file has no header: its first rows are empty.")

    def below(number: int) -> list[list[str]]:
        return [row for later, row in rows.items() if later > number]

    # A title may be a column's name too, but it leaves most of its row empty.
    first, *others = (number for number in rows if 2 * filled[number] > fullest)
    number = first
    if _n_among(rows[first], keys) < len(keys):
        number = max([first, *others], key=lambda number: _n_among(rows[number], keys))
    # A cell of data may equal a name too, as with `--target yes`, but two in a row seldom do.
    is_doubtful = number != first and _n_among(rows[number], keys) == 1
    if is_doubtful and not heads_columns(rows[number], below(number)):
        number = first
    if _n_among(rows[number], keys) < 2:
        check_header(number, rows[number], below(number), keys)
    return FileLayout(fields, number, rows[number])


def _n_among(names: Sequence[str], keys: set[str]) -> int:
    return len(keys.intersection(map(name_key, names)))


def _has_text(cell: str) -> bool:
    return bool(cell.strip())
