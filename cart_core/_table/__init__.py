"""From a user's table to the encoded forms that the compiled core reads.

`read` wraps any input as a `Table`, which hands out columns in four library-neutral forms.
`learn` infers a schema from those columns, and `encode` applies one.
"""

from .alignment import warn_if_reordered
from .base import Table
from .cuts import decode_cut, format_cut
from .encoding import encode
from .learning import learn
from .lost_levels import LevelsWarning, are_mostly_unseen, is_lost, warn_of_pooled_columns
from .reading import DaskTableError, read
from .row import RowReader
from .values import encode_value
from .vector import is_missing, read_columns, read_vector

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
    "read_columns",
    "read_vector",
    "warn_if_reordered",
    "warn_of_pooled_columns",
]
