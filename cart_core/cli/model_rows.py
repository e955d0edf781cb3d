"""A file's rows as a fitted model takes them, with their actual values and their weights."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .._estimators.base import Predictor
from .._model.schema import Feature
from .._support.text import count
from .._table import is_missing
from .console import UsageError, listed, note
from .files.data_file import DataFile, open_data
from .files.rows import RowBatch, joined
from .values.cells import FileColumn, as_text, check_exposure, check_weights, code_groups
from .values.events import EventColumn
from .values.model_inputs import ColumnReader, model_tables, used_features


class Part(NamedTuple):
    X: dict[str, Any]
    #: By the model's names; None if the file has no target.
    y: dict[str, Any] | None
    weight_cells: FileColumn | None
    group_cells: FileColumn | None
    exposure_cells: FileColumn | None

    @property
    def rows(self) -> tuple[Any, Any, Any, Any]:
        """X, y, the weights and the exposure."""
        weights, cells = self.weight_cells, self.exposure_cells
        exposure = cells and check_exposure(cells, (self.y or {}).values())
        return self.X, self.y, weights and check_weights(weights), exposure

    @property
    def groups(self) -> NDArray[Any] | None:
        return None if self.group_cells is None else code_groups(self.group_cells)


def read_parts(estimator: Predictor[Any, Any], options: argparse.Namespace) -> Iterator[Part]:
    """The rows that have a target, a block at a time."""
    with _opened(estimator, options) as data:
        yield from _labelled(estimator, options, _parts(estimator, options, data, [], None))


def read_whole(
    estimator: Predictor[Any, Any],
    options: argparse.Namespace,
    *,
    needs_target: bool = True,
    needs_every_column: bool = False,
    group: str | None = None,
) -> Part:
    """All the rows at once.

    The columns that the model never asks come too, since they tell one row from another.
    """
    used = {feature.name for feature in used_features(estimator)}
    spare = [f for f in estimator.model_.schema.features if f.name not in used]
    with _opened(estimator, options) as data:

        def read(positions: Sequence[int]) -> Iterator[RowBatch]:
            if blocks := list(data.read(positions)):
                yield joined(blocks)

        whole = data._replace(read=read)
        if not needs_every_column:
            spare = [feature for feature in spare if feature.name in data.header]
        names = _target_names(estimator, options)
        has_target = needs_target or any(n in data.header for n in names)
        if estimator.model_.target.survival is not None and not needs_target:
            has_target = False
            note("Only the shares are compared. For a survival model's outcomes, use evaluate.")
        elif not has_target:
            note(f"{options.data} has no column {listed(names)}, so only its shares are compared.")
        parts = _parts(estimator, options, whole, spare, group, has_target, needs_every_column)
        found = list(_labelled(estimator, options, parts) if needs_target else parts)
    if not found:
        raise UsageError(f"{options.data} has a header, but no rows.")
    return found[0]


def _target_names(estimator: Predictor[Any, Any], options: argparse.Namespace) -> Sequence[str]:
    target = estimator.model_.target
    if target.survival is None and options.event is not None:
        raise UsageError("--event is for a survival model, and this is not one. Drop it.")
    own = target.names if target.survival is None else (target.survival.time,)
    names: Sequence[str] = options.target or own
    if len(names) != len(own):
        raise UsageError(f"The model predicts {listed(own)}. Give --target one for each.")
    return names


def _exposure_name(estimator: Predictor[Any, Any], options: argparse.Namespace) -> str | None:
    own: str | None = estimator.model_.target.exposure
    if own is None and options.exposure is not None:
        raise UsageError("The model was fitted without an exposure. Drop --exposure, or refit it.")
    return options.exposure or own


def _opened(
    estimator: Predictor[Any, Any], options: argparse.Namespace
) -> AbstractContextManager[DataFile]:
    names = _target_names(estimator, options)
    return open_data(options, [*names, *(feature.name for feature in used_features(estimator))])


def _parts(
    estimator: Predictor[Any, Any],
    options: argparse.Namespace,
    data: DataFile,
    spare: Sequence[Feature],
    group: str | None,
    has_target: bool = True,
    needs_spare: bool = False,
) -> Iterator[Part]:
    model, find = estimator.model_, data.header.find
    outputs = [Feature(name) for name in model.target.names]
    if model.target.classes:
        pairs = zip(model.target.names, model.target.classes, strict=True)
        outputs = [Feature(name, "category", tuple(classes.tolist())) for name, classes in pairs]
    if survival := model.target.survival:
        outputs = [Feature(survival.time, "duration" if survival.in_days else "number")]
    names = _target_names(estimator, options) if has_target else ()
    others = [find(name, "the target; --target names another") for name in names]
    event = None
    if survival and has_target:
        role = "the event; --event names another"
        event = EventColumn.find(options.event or survival.event, data.header, role)
        others.append(event.position)
    others += [find(options.weight, "given to --weight")] if options.weight else []
    exposure = _exposure_name(estimator, options) if has_target else None
    others += [find(exposure, "the exposure; --exposure names another")] if exposure else []
    others += [find(group, "given to --group")] if group else []
    others += [find(feature.name, "the model was fitted on it") for feature in spare]
    # What a column that the model never asks holds is not worth a note.
    reader, quiet = (ColumnReader(model.schema.spellings, options) for _ in range(2))
    quiet.separator = data.separator
    for table, columns in model_tables(estimator, data, reader, others):
        cells = iter(columns)
        y = {f.name: _plain(reader.read(f, next(cells))) for f in outputs if has_target}
        if survival and event:
            labels = quiet.read(Feature(event.name, "category"), next(cells))
            y[survival.event] = event.read(labels, needs_event=options.event is not None)
        weights = _numbers(reader, next(cells)) if options.weight else None
        exposures = _numbers(reader, next(cells)) if exposure else None
        groups = next(cells) if group else None
        if groups is not None:
            labels = quiet.read(Feature(groups.name, "category"), groups)
            groups = groups._replace(values=as_text(labels))
        for feature, column in zip(spare, cells, strict=True):
            with suppress(*([] if needs_spare else [UsageError])):
                table[feature.name] = quiet.read(feature, column)
        yield Part(table, y or None, weights, groups, exposures)


def _numbers(reader: ColumnReader, column: FileColumn) -> FileColumn:
    return column._replace(values=reader.read(Feature(column.name), column))


def _labelled(
    estimator: Predictor[Any, Any], options: argparse.Namespace, parts: Iterator[Part]
) -> Iterator[Part]:
    n_kept = n_lacking = 0
    for X, y, *others in parts:
        assert y is not None
        keep = ~np.any([is_missing(values) for values in y.values()], axis=0)
        rows = keep.nonzero()[0]
        n_kept, n_lacking = n_kept + len(rows), n_lacking + len(keep) - len(rows)
        if not len(rows):
            continue
        if not keep.all():
            X, y = ({name: values.take(rows) for name, values in t.items()} for t in (X, y))
            others = [
                each and FileColumn(each.name, each.values.take(rows), each.numbers[rows])
                for each in others
            ]
        yield Part(X, y, *others)
    if not n_kept:
        names = listed(_target_names(estimator, options))
        raise UsageError(f"No row has a value for {names}, so there is nothing to score.")
    if n_lacking:
        note(f"Left out {count(n_lacking, 'row')} that lacked a target.")


def _plain(values: Any) -> Any:
    if isinstance(values, np.ndarray):
        return values
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    return values.to_numpy(zero_copy_only=False)
