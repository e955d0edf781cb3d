"""From a user's table to the encoded forms that the compiled core reads.

`read` wraps any input as a `Table`, which hands out columns in four library-neutral forms.
`learn` infers a schema from those columns, and `encode` applies one.
"""

from ._alignment import warn_if_reordered
from ._base import Table
from ._cuts import decode_cut, format_cut
from ._encode import encode
from ._learn import learn
from ._lost_levels import LevelsWarning, are_mostly_unseen, is_lost, warn_of_pooled_columns
from ._read import DaskTableError, read
from ._row import RowReader
from ._values import encode_value
from ._vector import is_missing, read_columns, read_vector, side_by_side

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
    "side_by_side",
    "warn_if_reordered",
    "warn_of_pooled_columns",
]
