"""Find a column by its name as people type it."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from ..console import UsageError, listed, shown


def tidy(text: str) -> str:
    """Text without its padding, and with accents in one form."""
    bare = text.strip("\0\ufeff").strip()
    # In `a, "b"` the space keeps a CSV reader from seeing the quotes.
    if text[:1] == " " and len(bare) > 1 and bare[0] == bare[-1] == '"':
        bare = bare[1:-1].replace('""', '"').strip()
    return unicodedata.normalize("NFC", bare)


def name_key(name: str) -> str:
    """What "Ticket class", "ticket_class" and "TicketClass" have in common."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", tidy(name)).casefold())


class ColumnNames:
    """A file's column names. `advice` says what else may be wrong when one is not found."""

    def __init__(self, names: Sequence[str], advice: str = "") -> None:
        self.names = [tidy(name) for name in names]
        self._advice = advice
        self._positions: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(self.names):
            self._positions[name_key(name)].append(position)

    def __contains__(self, name: str) -> bool:
        return name_key(name) in self._positions

    def find(self, name: str, purpose: str) -> int:
        """The position of the column with this very name, or else of the only one like it."""
        alike = self._positions.get(name_key(name), [])
        found = [position for position in alike if self.names[position] == tidy(name)] or alike
        if len(found) == 1:
            return found[0]
        if found:
            numbers = " and ".join(str(position + 1) for position in found)
            raise UsageError(f"Columns {numbers} are both called {shown(name)}. Rename one.")
        close = difflib.get_close_matches(name, self.names, 1)
        guess = f" Did you mean {shown(close[0])}?" if close else ""
        raise UsageError(
            f"There is no column {shown(name)} ({purpose}).{guess} "
            f"The file has {listed(self.names)}. {self._advice}".rstrip()
        )

    def find_all(self, names: Sequence[str], purpose: str) -> dict[int, str]:
        """The names by position. Several may also come as one, with commas."""
        parts = [part for name in names for part in ([name] if name in self else name.split(","))]
        return {self.find(name, purpose): tidy(name) for name in parts}
