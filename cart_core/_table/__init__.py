"""From a user's table to the encoded forms that the compiled core reads.

`read` wraps any input as a `Table`, which hands out columns in four library-neutral forms.
`learn` infers a schema from those columns, and `encode` applies one.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .alignment import warn_if_reordered
from .base import Table
from .encoding import encode
from .lost_levels import LevelsWarning, are_mostly_unseen, is_lost, warn_of_pooled_columns
from .reading import DaskTableError, read
from .row import RowReader
from .values import encode_value

if TYPE_CHECKING:
    from .cuts import decode_cut, format_cut
    from .learning import learn
    from .vector import is_missing, read_coded, read_columns, read_vector

__all__ = [
    "DaskTableError",
    "LevelsWarning",
    "RowReader",
    "Table",
    "are_mostly_unseen",
    "decode_cut",
    "encode",
    "encode_value",
    "format_cut",
    "is_lost",
    "is_missing",
    "learn",
    "read",
    "read_coded",
    "read_columns",
    "read_vector",
    "warn_if_reordered",
    "warn_of_pooled_columns",
]


#: Scoring needs none of these, so they are imported on first use and a process starts sooner.
_LAZY_NAMES = {
    "learn": ".learning",
    **dict.fromkeys(("decode_cut", "format_cut"), ".cuts"),
    **dict.fromkeys(("is_missing", "read_coded", "read_columns", "read_vector"), ".vector"),
}


def __getattr__(name: str) -> Any:
    if name in _LAZY_NAMES:
        return getattr(import_module(_LAZY_NAMES[name], __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
