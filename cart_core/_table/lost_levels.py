"""Warn when most of a column's values are `OTHER`, so that a tree cannot tell them apart."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core._codes import count_other
from .._model.schema import OTHER, Feature, Schema
from .._support.warn import warn
from .base import Table
from .column import Column
from .values import show

#: A column with this share of its values pooled is lost. So is one with half, if it is more
#: likely numbers or dates than labels.
_NEARLY_ALL = 0.9
#: A few new levels are to be expected, even if they are the whole batch.
_MIN_UNSEEN = 5
_MAX_NAMED = 10


class LevelsWarning(UserWarning):
    """Most of a column's values are categories that the model does not tell apart."""


def pooled_share(codes: NDArray[Any], counts: NDArray[np.int32] | None) -> float:
    """Of the observations that have a value, roughly the share that are `OTHER`."""
    n_pooled, n_present = count_other(codes)
    if n_pooled and counts is not None:
        n_pooled, n_present = counts[codes == OTHER].sum(), counts[codes == codes].sum()
    return round(float(n_pooled / n_present), 3) if n_pooled else 0.0


def is_lost(feature: Feature) -> bool:
    return feature.pooled >= _NEARLY_ALL


def warn_of_pooled_columns(table: Table, schema: Schema) -> None:
    """Call it once for a fit, with the schema that `learn` last gave for this table."""
    if schema.all_numeric:
        return
    lost = []
    for position, feature in enumerate(schema.features):
        if feature.pooled > 0.5:
            advice = _advice(feature.name, table.column(position), table.n_rows)
            if advice or is_lost(feature):
                lost.append(f"{feature.name!r}: {feature.pooled:.0%} pooled.{advice}")
    if lost:
        warn(
            "A tree can make little or no use of these columns, whose categories are too rare and "
            "are pooled as <other>. Drop an identifier, or lower min_level_size to keep rare "
            "categories." + _lines(lost),
            LevelsWarning,
        )


def _advice(name: str, column: Column, n_rows: int) -> str:
    from .text import Parsed, read_column  # which scoring never needs
    from .text_columns import sample_positions

    reading = read_column(column.take(np.array(sample_positions(n_rows))).coded(name))
    if isinstance(reading, Parsed):  # so the cause is in some other row
        reading = read_column(column.coded(name))
    return f" {reading}." if reading and isinstance(reading, str) else ""


def are_mostly_unseen(feature: Feature, n_unseen: int, n_present: int) -> bool:
    """Whether over half of a batch's values are `OTHER`, beyond the share that was in training."""
    return n_unseen >= _MIN_UNSEEN and 2 * n_unseen > (1 + feature.pooled) * n_present


def describe_unseen(feature: Feature, column: Column, codes: NDArray[Any]) -> list[str]:
    """A line for `warn_of_unseen_levels`, or none."""
    n_unseen, n_present = count_other(codes)
    if not are_mostly_unseen(feature, n_unseen, n_present):
        return []
    first = column.take((codes == OTHER).argmax(keepdims=True))
    (example,) = first.coded(feature.name).objects().values
    return [
        f"{feature.name!r}: {n_unseen:,} of {n_present:,}, such as {show(example)}. "
        f"The model has categories such as {show(feature.levels[0])}."
    ]


def warn_of_unseen_levels(lines: Sequence[str]) -> None:
    warn(
        "Most values in these columns are categories that the model never saw, or saw too rarely "
        "to keep. Check that they are spelled as in training." + _lines(lines),
        LevelsWarning,
    )


def _lines(lines: Sequence[str]) -> str:
    rest = [f"and {len(lines) - _MAX_NAMED:,} more"] if len(lines) > _MAX_NAMED else []
    return "".join(f"\n  {line}" for line in [*lines[:_MAX_NAMED], *rest])
