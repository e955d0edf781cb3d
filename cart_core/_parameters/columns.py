"""Check the parameters that say something about each column."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

import numpy as np

from .._model.model import Target
from .._model.schema import Schema
from .._support.text import short_repr
from .checks import as_number, invalid, is_whole
from .interactions import Interactions, from_groups

#: A gain that is divided by such a cost stays well inside what a float and a model file hold.
_MIN_COST, _MAX_COST = 1e-12, 1e12
COLUMNS_IN_A_RULE = {"no_interactions": 1, "pairwise": 2}
#: A table with a bit for each column and group then takes up to 128 MB.
_MAX_COLUMNS_BY_GROUPS = 2**30


def check_monotonic(value: Any, schema: Schema, target: Target) -> tuple[int, ...] | None:
    if value is None:
        return None
    refuse = partial(invalid, "monotonic_cst", value)
    signs = _for_each_column("monotonic_cst", value, schema, 0)
    if any(as_number(sign) not in (-1, 0, 1) for sign in signs):
        raise refuse("Use 1 for increasing, -1 for decreasing and 0 for no constraint.")
    if not any(signs):
        return None
    if len(target.names) > 1:
        raise refuse(f"y has {len(target.names)} outputs. Fit a tree for each, or use None.")
    if target.classes and len(target.classes[0]) > 2:
        raise refuse(f"y has {len(target.classes[0])} classes. Use None, or at most two classes.")
    for feature, sign in zip(schema.features, signs, strict=True):
        if sign and feature.kind == "category":
            raise refuse(
                f"The categories of column {feature.name!r} have no order. "
                "Make it an ordered categorical, or give it 0."
            )
    return tuple(int(sign) for sign in signs)


def check_costs(value: Any, schema: Schema) -> tuple[float, ...] | None:
    if value is None:
        return None
    given = _for_each_column("feature_costs", value, schema, 1)
    costs = tuple(map(as_number, given))
    for feature, cost, entry in zip(schema.features, costs, given, strict=True):
        if not _MIN_COST <= cost <= _MAX_COST:
            remedy = (
                f"Column {feature.name!r} has a cost of {short_repr(entry)}. "
                f"Use a positive number, from {_MIN_COST:g} to {_MAX_COST:g}."
            )
            raise invalid("feature_costs", value, remedy)
    return None if set(costs) == {1} else costs


def check_interactions(value: Any, schema: Schema) -> Interactions | None:
    if value is None:
        return None
    refuse, names = partial(invalid, "interaction_cst", value), schema.names
    if isinstance(value, str) and value in COLUMNS_IN_A_RULE:
        limit = COLUMNS_IN_A_RULE[value]
        return Interactions(max_columns=limit) if limit < len(names) else None
    if not (_is_list(value) and all(map(_is_list, value))):
        raise refuse(
            "Use 'pairwise', 'no_interactions', or a list of groups, each a list of column names "
            "or positions, such as [['age', 'income'], ['region']]."
        )
    if len(value) * len(names) > _MAX_COLUMNS_BY_GROUPS:
        most = _MAX_COLUMNS_BY_GROUPS // len(names)
        raise refuse(f"With {len(names):,} columns, give at most {most:,} groups.")
    try:
        groups = [{position_of(column, schema) for column in group} for group in value]
    except ValueError as error:
        raise refuse(str(error)) from None
    return from_groups(groups, len(names))


def position_of(column: Any, schema: Schema) -> int:
    """Of a column that is given by name or by position."""
    if isinstance(column, str):
        if column not in schema.positions:
            raise ValueError(_no_such_column(column, schema))
        return schema.positions[column]
    if not (is_whole(column) and 0 <= column < len(schema.names)):
        raise ValueError(
            f"{short_repr(column)} is neither a column's name nor a position from 0 to "
            f"{len(schema.names) - 1}."
        )
    return int(column)


def _is_list(value: Any) -> bool:
    """Or anything else with entries that can be read twice."""
    is_scalar = isinstance(value, str | bytes) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Collection) and not is_scalar and not isinstance(value, Mapping)


def _for_each_column(parameter: str, value: Any, schema: Schema, default: int) -> list[Any]:
    """The entries of a list, or of a dict by name that may leave some columns out."""
    names = schema.names
    if isinstance(value, Mapping):
        entries = {str(name): entry for name, entry in value.items()}
        if unknown := [name for name in entries if name not in schema.positions]:
            raise invalid(parameter, value, _no_such_column(unknown[0], schema))
        return [entries.get(name, default) for name in names]
    array = np.asarray(value, dtype=object)
    if array.shape != (len(names),):
        remedy = f"Give an entry for each of the {len(names)} columns, or a dict by name."
        raise invalid(parameter, value, remedy)
    return list(array)


def _no_such_column(name: str, schema: Schema) -> str:
    return f"There is no column {name!r}. Use names from {short_repr(list(schema.names))}."
