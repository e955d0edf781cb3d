"""A whole shape in a person's terms: taken from a model, and grown on a table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ..._core._grow import GivenSplitError
from ..._model.model import Model
from ..._model.routing import Routing, Split
from ..._model.schema import OTHER, Feature
from ..._model.tree import IS_MISSING, LEFT, ORDERED, SUBSET
from ..._parameters.columns import position_of
from ..._parameters.quantiles import wants_quantiles
from ..._table import decode_cut, learn, read
from ..._table.encoded import Columns
from ..._table.encoding import encode_column
from ..._table.lost_levels import pooled_share
from ..calibration.tree import calibrate_edited
from ..training_set import TrainingSet, read_training_set
from .drafts import Drafter, first_shape
from .hand_splits import read_split
from .shapes import ONE_SIDED, HandSplit, from_splits


class WrittenSplit(NamedTuple):
    """The arguments of `read_split`, and the column's name."""

    column: str
    cut: Any = None
    levels: Sequence[Any] | None = None
    missing: str | None = None
    listed_side: int = LEFT


class UnfitSplitError(ValueError):
    """A written split does not fit the table. `node` is its place in the shape."""

    def __init__(self, node: int, message: str) -> None:
        super().__init__(message)
        self.node = node


def written_splits(model: Model) -> Iterator[WrittenSplit | None]:
    """Each node's split in preorder; None for a leaf."""
    routing, (_, marks) = Routing(model.tree), first_shape(model)
    for node, is_one_sided in enumerate(marks & ONE_SIDED):
        if routing.is_leaf(node):
            yield None
            continue
        split, fallback = routing.primary(node), routing.heavier(node)
        written = _written(model.schema.features[split.feature], split, fallback)
        yield written._replace(missing=("left", "right")[fallback]) if is_one_sided else written


def _written(column: Feature, split: Split, fallback: int) -> WrittenSplit:
    if split.kind == IS_MISSING:
        return WrittenSplit(column.name, missing="apart")
    if column.kind == "boolean":
        return WrittenSplit(column.name, levels=[False])
    if split.kind not in (ORDERED, SUBSET):
        return WrittenSplit(column.name, decode_cut(column, split.cut))
    # The side of new levels needs no list. Ordered levels are listed too: a file loses the order.
    side = LEFT if split.kind == ORDERED else 1 - split.sides.get(OTHER, fallback)
    sides = (split.side(code) for code in range(1, len(column.levels) + 1))
    levels = [
        level
        for level, own in zip(column.levels, sides, strict=True)
        if side == (fallback if own is None else own)
    ]
    return WrittenSplit(column.name, levels=levels, listed_side=side)


def rebuild(
    shape: Sequence[WrittenSplit | None],
    parameters: Mapping[str, Any],
    rows: tuple[Any, Any, Any, Any],
    classifies: bool,
    exposure: Any = None,
) -> Model:
    """The model with these splits, all of which count as made by hand."""
    data = read_training_set(parameters, *rows, classifies, exposure=exposure)
    data = _with_named_levels(data, rows[0], parameters["categorical_features"], shape)
    splits: list[HandSplit | None] = []
    for node, written in enumerate(shape):
        try:
            splits.append(written and _read(written, data))
        except ValueError as error:
            raise UnfitSplitError(node, str(error)) from None
    shrinkage = data.settings.shrinkage
    drafter = Drafter(data, 0.0 if isinstance(shrinkage, str) else shrinkage)
    try:
        model = drafter.model(drafter.first(*from_splits(splits)))
    except GivenSplitError as error:
        raise UnfitSplitError(error.node, f"The split {error.fault}.") from None
    return calibrate_edited(model, data) if wants_quantiles(parameters) else model


def _read(written: WrittenSplit, data: TrainingSet) -> HandSplit:
    return read_split(data, position_of(written.column, data.schema), *written[1:])


def _with_named_levels(
    data: TrainingSet, X: Any, categorical: Any, shape: Sequence[WrittenSplit | None]
) -> TrainingSet:
    """A level that the shape names keeps its own code, however rare it is in these rows."""
    named: dict[str, set[Any]] = {}
    for written in filter(None, shape):
        named.setdefault(written.column, set()).update(written.levels or ())
    features = list(data.schema.features)
    lacking = [
        position
        for position, column in enumerate(features)
        if column.kind == "category" and not named.get(column.name, set()) <= column.codes.keys()
    ]
    if not lacking:
        return data
    assert isinstance(data.table, Columns)
    table, arrays = read(X), list(data.table.arrays)
    unpooled, _ = learn(table, categorical_features=categorical, min_level_size=1, rows=data.kept)
    for position in lacking:
        column, values = features[position], table.column(position)
        kept = named[column.name].union(column.levels)
        levels = tuple(level for level in unpooled.features[position].levels if level in kept)
        column = replace(column, levels=levels)
        codes = encode_column(column, values if data.kept is None else values.take(data.kept))
        pooled = pooled_share(codes, data.observations.counts)
        features[position], arrays[position] = replace(column, pooled=pooled), codes
    schema = replace(data.schema, features=tuple(features))
    return data._replace(schema=schema, table=Columns(arrays, data.table.n_rows))
