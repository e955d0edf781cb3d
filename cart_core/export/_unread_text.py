"""Say which inputs were spelled in training in a way that an export cannot read."""

from collections.abc import Callable

from .._model.schema import LEVEL_KINDS, NUMERIC_KINDS, Feature
from .._support.warn import warn
from ._plan import Plan


def unread_spelling(column: Feature) -> str | None:
    """What a format that takes only plain numbers cannot read in this column, if anything."""
    spelling = column.spelling
    if spelling is None or column.kind in LEVEL_KINDS:
        return None
    if column.kind not in NUMERIC_KINDS:
        return f"text in the format {spelling.date_format}" if spelling.date_format else None
    if spelling.unit:
        return f"numbers with the unit {spelling.unit!r}"
    if spelling.decimal and column.kind == "number":
        return f"numbers written as {'1,234.5' if spelling.decimal == '.' else '1.234,5'}"
    return f"{column.gap_numbers[0]:g} for a gap" if column.gap_numbers else None


def warn_of_unread_text(
    plan: Plan, title: str, describe: Callable[[Feature], str | None] = unread_spelling
) -> None:
    described = ((column.name, describe(column)) for column in plan.inputs)
    if unread := [f"{name!r} had {what}" for name, what in described if what]:
        warn(
            f"In training, {'; '.join(unread)}. The {title} export cannot read that, and takes "
            "only typed values and nulls. Convert these columns before scoring."
        )
