"""The event column of a survival model: ``COL``, or ``COL=VALUE`` if one value means the event."""

from typing import Any, NamedTuple

import numpy as np

from ..._support.arrays import Floats
from ..console import UsageError, listed, note, shown
from ..files.names import ColumnNames
from .cells import as_text

_FLAGS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_MAX_STATES = 10


class EventColumn(NamedTuple):
    #: As it was given. The model keeps it, so that another file is read in the same way.
    text: str
    position: int
    name: str
    value: str | None

    @classmethod
    def find(cls, text: str, header: ColumnNames, role: str) -> EventColumn:
        name, _, value = text.rpartition("=")
        if text in header or not (name and value):
            return cls(text, header.find(text, role), text, None)
        return cls(text, header.find(name, role), name, value)

    def read(self, cells: Any, *, needs_event: bool) -> Floats:
        """1 for the event, 0 if censored, and NaN where a cell is missing."""
        coded = as_text(cells).dictionary_encode()
        texts = coded.dictionary.to_pylist()
        meanings = list(map(_meaning, texts))
        if self.value is not None:
            meanings = [float(each == _meaning(self.value)) for each in meanings]
            if needs_event and not any(meanings):
                raise UsageError(
                    f"The event {shown(self.name)} is never {shown(self.value)}. "
                    f"It holds {listed(sorted(texts))}."
                )
            if len(others := [t for t, m in zip(texts, meanings, strict=True) if not m]) > 1:
                note(
                    f"In {shown(self.name)}, these are taken as censored: {listed(sorted(others))}."
                )
        elif len(texts) > _MAX_STATES:
            raise UsageError(
                f"The event {shown(self.name)} has {len(texts):,} different values, and not 0 and "
                "1. If the columns are swapped, give --target the time and --event the event."
            )
        elif not set(meanings) <= {0, 1}:
            raise UsageError(
                f"The event {shown(self.name)} holds {listed(sorted(texts))}, and not 0 and 1. "
                f"Name the value that means the event, as in --event {self.name}=VALUE; any other "
                "is then taken as censored. In R's coding, of 1 and 2, the event is 2."
            )
        positions = coded.indices.fill_null(len(texts)).to_numpy()
        flags: Floats = np.array([*meanings, np.nan], np.float64)[positions]
        return flags


def _meaning(text: str) -> float | str:
    """What two spellings of one value share, such as 1, 1.0 and TRUE."""
    text = text.strip()
    try:
        return float(text)
    except ValueError:
        return _FLAGS.get(text.casefold(), text.casefold())
