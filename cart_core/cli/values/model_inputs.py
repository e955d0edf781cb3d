"""Read a file's columns as the types that a fitted model expects."""

import argparse
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from ..._estimators.base import Predictor
from ..._model.schema import LEVEL_KINDS, Feature, Spellings
from ..._support.spelling import ISO
from ..._table.text_columns import is_clock_format
from ..console import UsageError, listed, note
from ..files.data_file import DataFile
from ..files.rows import is_text
from .cells import (
    FileColumn,
    Gaps,
    as_text,
    check_centuries,
    is_number,
    parse_booleans,
    parse_clocks,
    parse_numbers,
    parse_times,
    require_numbers,
)
from .levels import LevelReader


class ColumnReader:
    """Reads columns as `fit` did, except where the options now say otherwise."""

    def __init__(self, spellings: Spellings | None, options: argparse.Namespace) -> None:
        self._spellings = spellings or Spellings()
        self._gaps = Gaps(self._spellings.missing, added=options.na or [])
        self._given_decimal: str | None = options.decimal
        self._given_formats: list[str] = options.date_format
        self._level_readers: dict[str, LevelReader] = {}
        #: Between the file's fields. If it is a comma, one inside a number is between thousands.
        self.separator: str | None = None

    def read(self, feature: Feature, column: FileColumn) -> Any:
        values, name = column.values, feature.name
        if values.null_count == len(values):
            return pa.nulls(len(values))
        if feature.kind in LEVEL_KINDS:
            has_text = all(issubclass(kind, str) for kind in feature.level_types)
            if not (has_text or is_text(values)):
                return values
            if name not in self._level_readers:
                self._level_readers[name] = LevelReader(feature, self._gaps)
            return self._level_readers[name].read(values)
        if is_number(values):
            return self._gaps.blank_codes(values)
        if not (is_text(values) or pa.types.is_dictionary(values.type)):
            return values

        column = self._gaps.blank_values(column._replace(values=as_text(values)))
        spelling = feature.spelling or self._spellings.of(name)
        if feature.kind == "number":
            decimal = self._given_decimal or spelling.decimal
            decimal = decimal or ("." if self.separator == "," else None)
            numbers = parse_numbers(column.values, decimal, spelling.unit)
            require_numbers(column, numbers, decimal, self._gaps, spelling.unit)
            return self._gaps.blank_codes(numbers)
        if feature.kind == "boolean":
            return self._whole(column, parse_booleans(column.values), "true or false", "")
        is_duration = feature.kind == "duration"
        given = [f for f in self._given_formats if is_clock_format(f) == is_duration]
        formats = given or list(filter(None, [spelling.date_format]))
        if is_duration and formats:
            times = parse_clocks(column.values, formats[0])
            return self._whole(column, times, f"a time of day ({formats[0]})", "")
        if is_duration:
            return self._whole(column, pa.nulls(len(values)), "a duration", "Use Parquet. ")
        formats.append(ISO)
        times = parse_times(column, formats)
        check_centuries(column, times, formats[0], is_whole=False)
        remedy = (
            "Pass its format, as in --date-format '%d/%m/%Y'. A spreadsheet's serial numbers "
            "must be saved as dates. "
        )
        return self._whole(column, times, f"a date ({formats[0]})", remedy)

    def _whole(self, column: FileColumn, result: Any, expected: str, remedy: str) -> Any:
        if result.null_count > column.values.null_count:
            cell, place = column.first(column.unread(result))
            raise UsageError(
                f"{place}, where {expected} belongs. {remedy}"
                f"If it means missing, pass {self._gaps.flag_adding([cell])}."
            )
        return result

    def report(self) -> None:
        self._gaps.report()
        for reader in self._level_readers.values():
            reader.report()


def used_features(estimator: Predictor[Any, Any]) -> list[Feature]:
    """Those that some split or surrogate reads. A file needs no others."""
    model = estimator.model_
    return [model.schema.features[position] for position in model.used_features]


def model_tables(
    estimator: Predictor[Any, Any], data: DataFile, reader: ColumnReader, others: Sequence[int]
) -> Iterator[tuple[dict[str, Any], list[FileColumn]]]:
    """Each run of rows as a table to predict on, with the untouched columns at `others`."""
    schema, features = estimator.model_.schema, used_features(estimator)
    names, reader.separator = data.header.names, data.separator
    if schema.named or all(feature.name in data.header for feature in features):
        positions = [data.header.find(f.name, "the model uses it") for f in features]
    else:
        free = list(range(len(names)))
        if len(free) != len(schema.names):
            free = [position for position in free if position not in others]
        if len(free) != len(schema.names):
            raise UsageError(
                f"The model was fitted on {len(schema.names)} unnamed columns, but the file has "
                f"{len(free)}. Give just those, in order, or name them x0, x1 and so on."
            )
        note("The model's columns have no names, so they are matched by position.")
        positions = [free[schema.names.index(feature.name)] for feature in features]

    def tables() -> Iterator[tuple[dict[str, Any], list[FileColumn]]]:
        empty, has_rows = {feature.name for feature in features}, False
        for rows in data.read([*positions, *others]):
            columns = [
                FileColumn(names[position], values, rows.numbers)
                for position, values in zip([*positions, *others], rows.cells.columns, strict=True)
            ]
            table = dict.fromkeys(schema.names, pa.nulls(rows.size))
            for feature, column in zip(features, columns, strict=False):
                table[feature.name] = reader.read(feature, column)
                if column.values.null_count < rows.size:
                    empty.discard(feature.name)
            has_rows = True
            yield table, columns[len(features) :]
        reader.report()
        if not has_rows:
            note("Warning: the file has no rows.")
        elif empty:
            note(f"Warning: the model uses {listed(sorted(empty))}, which every row leaves empty.")

    return tables()  # so that an absent column is refused before any output
