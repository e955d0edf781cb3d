"""Seeded CSV files that a reader leaves partly as text, with the typed table that each spells."""

from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

import numpy as np

MARKS = (" ", "?", "-", "NULL", "n/a", "#DIV/0!", ".")
_START = datetime(2023, 1, 1)
#: By column: a value made from a number between 0 and 1, and the value's text.
_COLUMNS = {
    "charge": (lambda u: round(u * 900 - 100, 2), str),
    "tiny": (lambda u: float(f"{u * 1e-6:.3e}"), "{:.3E}".format),
    "power": (lambda u: int(u * 400), str),
    "sales": (lambda u: int(u * 9000), '"{:,}"'.format),
    "member": (lambda u: u > 0.5, lambda flag: str(flag).upper()),
    "joined": (lambda u: _START.date() + timedelta(int(u * 700)), date.isoformat),
    "born": (lambda u: _START.date() - timedelta(int(u * 700)), "{:%d/%m/%Y}".format),
    "seen": (lambda u: _START + timedelta(seconds=int(u * 1e6)), str),
    "sent": (lambda u: _START.replace(tzinfo=UTC) + timedelta(minutes=int(u * 1e4)), str),
    "city": (lambda u: ("Oslo", "New York", "Lima", "Rome")[int(u * 4)], str),
}


class RawFile(NamedTuple):
    text: str
    typed: dict
    y: list


def raw_file(seed, *, marks_labels=False, n_rows=150):
    """Every column bears on y. With `marks_labels`, the labels spell their gaps as well."""
    rng = np.random.default_rng(seed)
    separator = (",", ", ")[seed % 2]
    signal = rng.random(n_rows)
    typed, cells = {}, {}
    for name, (make, spell) in _COLUMNS.items():
        if name == "sales" and separator != ",":  # a quote must directly follow its separator
            continue
        shares = (signal + 2 * rng.random(n_rows)) / 3
        mark = MARKS[rng.integers(len(MARKS))]
        has_gaps = (marks_labels if name == "city" else rng.random() < 0.8) or name == "sales"
        is_gap = rng.random(n_rows) < 0.08 * has_gaps
        typed[name] = [None if g else make(u) for g, u in zip(is_gap, shares.tolist(), strict=True)]
        cells[name] = [mark if value is None else spell(value) for value in typed[name]]
    y = (signal * 10).round(2).tolist()
    rows = zip(*cells.values(), map(str, y), strict=True)
    lines = [",".join([*cells, "y"]), *map(separator.join, rows)]
    return RawFile("\n".join(lines) + "\n", typed, y)
