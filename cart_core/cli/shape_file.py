"""A tree's shape as TOML that a person can edit: a table for each split, named by the way to it."""

import tomllib
from collections.abc import Iterator
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

from .._fitting.editing.rebuilding import UnfitSplitError, WrittenSplit, rebuild, written_splits
from .._model.model import Model
from .._model.tree import LEFT, RIGHT
from .._support.extras import require
from .._support.text import clipped, short_repr
from .console import UsageError, listed, shown
from .files.names import ColumnNames

if TYPE_CHECKING:
    from .training_table import TrainingTable

_MAX_BYTES, _MAX_DEPTH = 4 * 2**20, 200
_ROOT, _CHILDREN = "split", ("left", "right")
_LISTS = {"levels": LEFT, "right_levels": RIGHT}
_KEYS = ("column", "cut", *_LISTS, "missing", *_CHILDREN)
_PLAIN_TYPES = (str, int, float, date)
_HEADING = """\
# A tree's shape. To rebuild the tree: cart-core fit DATA --target COL --shape THIS_FILE
# [split.left] splits the rows that [split] sends left. A branch that is not here is a leaf.
# Values below a cut go left, and so do the listed levels; right_levels go right.
# missing is "left", "right" or "apart". Without it, missing values are placed as in a fit.

"""


class ShapeFile(NamedTuple):
    path: str
    #: In preorder; None for a leaf.
    splits: list[WrittenSplit | None]
    #: The name of each node's table.
    names: list[str]
    shrinkage: float

    @property
    def categories(self) -> list[str]:
        """The columns whose levels are listed, though a file's may look like numbers or dates."""
        splits = filter(None, self.splits)
        return [s.column for s in splits if set(map(type, s.levels or ())) - {bool}]

    def fit(self, estimator: Any, data: TrainingTable) -> Any:
        """Give the estimator the model of this shape on the data."""
        columns = ColumnNames(data.X.column_names, "These are the columns to predict from.")
        splits = [
            split and _for_table(split, columns, data.X, f"named in [{name}] of {self.path}")
            for split, name in zip(self.splits, self.names, strict=True)
        ]
        if isinstance(estimator.shrinkage, str):
            estimator.shrinkage = self.shrinkage
        rows = data.X, data.outcomes, data.weights, data.groups
        try:
            estimator.model_ = rebuild(
                splits, vars(estimator), rows, data.classifies, data.exposure
            )
        except UnfitSplitError as error:
            raise UsageError(f"{self.path}, [{self.names[error.node]}]: {error}") from None
        return estimator


def _for_table(split: WrittenSplit, columns: ColumnNames, X: Any, purpose: str) -> WrittenSplit:
    """The command line reads every category as text, and TOML has no durations."""
    import pyarrow as pa

    from .values.levels import as_spelled

    field = X.schema.field(columns.find(split.column, purpose))
    cut, levels = split.cut, split.levels
    if levels is not None and pa.types.is_dictionary(field.type):
        levels = as_spelled(map(str, levels), X[field.name].combine_chunks())
    is_time = pa.types.is_duration(field.type) or pa.types.is_time(field.type)
    if is_time and type(cut) in (int, float) and abs(cut) < timedelta.max.total_seconds():
        cut = timedelta(seconds=cut)
    return split._replace(column=field.name, cut=cut, levels=levels)


def shape_text(model: Model) -> str:
    if model.tree.depth > _MAX_DEPTH:
        raise UsageError(f"A shape file holds up to {_MAX_DEPTH} splits in a row. Prune the tree.")
    document: dict[str, Any] = {"shrinkage": _plain(model.shrinkage)} if model.shrinkage else {}
    places = [(document, _ROOT)]
    for split in written_splits(model):
        parent, key = places.pop()
        if split is not None:
            parent[key] = table = _as_table(split)
            places += [(table, child) for child in reversed(_CHILDREN)]
    text: str = _HEADING + require("tomli_w", "cli").dumps(document)
    if len(text.encode()) > _MAX_BYTES:
        raise UsageError(f"A shape file holds up to {_MAX_BYTES >> 20} MB. Prune the tree.")
    return text


def _as_table(split: WrittenSplit) -> dict[str, Any]:
    table: dict[str, Any] = {"column": split.column}
    if split.cut is not None:
        table["cut"] = _plain(split.cut)
    if split.levels is not None:
        table[list(_LISTS)[split.listed_side]] = list(map(_plain, split.levels))
    return table | ({"missing": split.missing} if split.missing else {})


def _plain(value: Any) -> Any:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    return int(value) if type(value) is float and value % 1 == 0 and abs(value) < 2**53 else value


def read_shape(path: str) -> ShapeFile:
    with open(path, "rb") as file:
        content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise UsageError(f"{path} is larger than a shape file may be: {_MAX_BYTES >> 20} MB.")
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not TOML in UTF-8: {clipped(str(error), 200)}.") from None
    _check_keys(document, (_ROOT, "shrinkage"), path)
    if _ROOT not in document:
        raise UsageError(
            f'{path} has no [{_ROOT}]. Add one, with lines like column = "age" and cut = 30.'
        )
    shrinkage = document.get("shrinkage", 0)
    if type(shrinkage) not in (int, float) or not 0 <= shrinkage < 2**63:
        raise UsageError(f"{path}: shrinkage must be a number of 0 or more.")
    splits, names = zip(*_read_below(document[_ROOT], _ROOT, path), strict=True)
    return ShapeFile(path, list(splits), list(names), float(shrinkage))


def _read_below(root: Any, name: str, path: str) -> Iterator[tuple[WrittenSplit | None, str]]:
    waiting = [(root, name)]
    while waiting:
        table, name = waiting.pop()
        if table is None:
            yield None, name
            continue
        if name.count(".") >= _MAX_DEPTH:
            raise UsageError(f"{path} has more than {_MAX_DEPTH} splits in a row.")
        yield _read_split(table, f"{path}, [{name}]"), name
        waiting += [(table.get(child), f"{name}.{child}") for child in reversed(_CHILDREN)]


def _read_split(table: Any, place: str) -> WrittenSplit:
    if type(table) is not dict:
        raise UsageError(f"{place} must be a table, not {short_repr(table)}.")
    _check_keys(table, _KEYS, place)
    if type(table.get("column")) is not str:
        raise UsageError(f'{place} needs a column, such as column = "age".')
    if all(key in table for key in _LISTS):
        raise UsageError(f"{place}: give levels or right_levels, not both.")
    key = next((key for key in _LISTS if key in table), "levels")
    levels = table.get(key, [])
    if type(levels) is not list or not all(isinstance(each, _PLAIN_TYPES) for each in levels):
        raise UsageError(f'{place}: {key} must be a list, such as ["north", "south"].')
    return WrittenSplit(
        table["column"], table.get("cut"), table.get(key), table.get("missing"), _LISTS[key]
    )


def _check_keys(table: dict[str, Any], known: tuple[str, ...], place: str) -> None:
    if unknown := [key for key in table if key not in known]:
        raise UsageError(f"{place}: {shown(unknown[0])} is not one of the keys {listed(known)}.")
