"""A result of `stability`, as the tables that it prints."""

from itertools import compress
from typing import Any, NamedTuple

from .._model.model import Model
from .._model.tree import primary_splits
from .._review import Stability
from .._review.stable_cuts import CUT_TERMS
from ._bounds import MAX_CUT_CHARACTERS, clip

_COLUMN_TERMS = "Chosen: refits that split on the column anywhere. First: those that start with it."


class Table(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]
    note: str


def describe_stability(result: Any, model: Model) -> dict[str, Any] | None:
    if result is None:
        return None
    if not isinstance(result, Stability):
        raise TypeError(
            f"stability must be a result of cart_core.stability, not a {type(result).__name__}."
        )
    used = {model.schema.names[i] for i in primary_splits(model.tree)["feature"].tolist()}
    in_tree = set(compress(result.columns["column"], result.columns["in_tree"]))
    if (result.tree_leaves, in_tree) != (model.tree.n_leaves, used):
        raise ValueError("The stability is of another tree. Give stability this fitted tree.")
    cells, rest = result.column_cells()
    note = f"{_COLUMN_TERMS} {f'Not listed: {rest}.' * bool(rest)}" if cells else rest
    tables = [_table("Columns", cells, note)]
    for title, cells in result.cut_cells().items():
        tables.append(_table(title, {"Cut": cells.pop("Cut"), **cells}, " ".join(CUT_TERMS)))
    return {"headline": ". ".join(result.headline), "tables": tables}


def _table(title: str, cells: dict[str, list[str]], note: str) -> Table:
    rows = zip(*cells.values(), strict=True)
    clipped = [[clip(text, MAX_CUT_CHARACTERS) for text in row] for row in rows]
    return Table(title, list(cells), clipped, note)
