"""From a file to what `fit` needs: typed columns, a target and a task."""

import argparse
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._model.schema import Spellings
from .._support.text import aligned, count, quote
from .._table.exposure import check_any_exposed
from .console import UsageError, listed, note, shown
from .files.data_file import open_data
from .files.names import ColumnNames
from .files.rows import flags, joined
from .values.cells import FileColumn, Gaps, as_text, check_exposure, check_weights, code_groups
from .values.events import EventColumn
from .values.infer import ReadingOptions, TypedColumn, doubts_points, infer

#: Whole numbers with no more distinct values than this are classes, if each has a few rows.
_MAX_NUMBERED_CLASSES = 10
_ROWS_PER_CLASS = 5
_MAX_LISTED_COLUMNS = 100
_MAX_PROBLEMS = 10
_PANDAS_INDEX = "__index_level_0__"
#: Each has an option of its name, which gives its column.
_ROLES = ("event", "weight", "exposure", "group")


class TrainingTable(NamedTuple):
    #: An Arrow table.
    X: Any
    target: str
    y: NDArray[Any]
    classifies: bool
    weights: NDArray[np.float64] | None
    groups: NDArray[Any] | None
    #: For survival, where `y` is the time: the event's name, and whether each row had it.
    event: str | None = None
    events: NDArray[np.float64] | None = None
    #: By the name of its column.
    exposure: dict[str, NDArray[np.float64]] | None = None

    def take(self, rows: NDArray[np.intp]) -> "TrainingTable":
        arrays: dict[str, Any] = {
            name: a[rows] for name, a in self._asdict().items() if isinstance(a, np.ndarray)
        }
        exposure = self.exposure and {name: each[rows] for name, each in self.exposure.items()}
        return self._replace(X=self.X.take(rows), exposure=exposure, **arrays)

    @property
    def outcomes(self) -> dict[str, Any]:
        return {self.target: self.y} | ({} if self.event is None else {self.event: self.events})

    def fit(self, estimator: Any) -> Any:
        rates = {} if self.exposure is None else {"exposure": self.exposure}
        return estimator.fit(self.X, self.outcomes, self.weights, self.groups, **rates)


def read_training_table(
    options: argparse.Namespace, categories: Sequence[str] = ()
) -> tuple[TrainingTable, Spellings, dict[str, Any]]:
    """The data, how it was spelled, and an account of it for JSON. Tells the user the same.

    Any feature among `categories` is read as one, unless an option says otherwise.
    """
    with open_data(options, [options.target]) as data:
        roles, forced = _assign_roles(data.header, options)
        for position in data.header.find_all([c for c in categories if c in data.header], ""):
            if roles[position] == "feature":
                forced.setdefault(position, "category")
        positions = [position for position, role in enumerate(roles) if role != "dropped"]
        parts = list(data.read(positions))
    if not parts:
        raise UsageError("The file has a header, but no rows.")
    rows = joined(parts)
    del parts
    names = data.header.names
    columns = {
        position: FileColumn(names[position], values, rows.numbers)
        for position, values in zip(positions, rows.cells.columns, strict=True)
    }
    gaps = Gaps(options.na)
    is_doubtful = not options.decimal and doubts_points(list(columns.values()), data.separator)
    inference = ReadingOptions(
        gaps, options.decimal, options.date_format, is_doubtful, data.separator
    )
    at = {role: position for position, role in enumerate(roles)}
    typed_columns = _infer_all(columns, inference, forced, at["target"])
    gaps.report()

    target = typed_columns[at["target"]]
    if target.kind == "empty":
        raise UsageError(f"The target {shown(target.name)} is missing in every row.")
    keep = flags(target.values.is_valid())
    events = None
    if options.event is None:
        y, classifies = _read_target(target, options)
    else:
        event = EventColumn.find(options.event, data.header, "given to --event")
        events = event.read(typed_columns[event.position].values, needs_event=True)
        keep = keep & ~np.isnan(events)
        y, classifies, events = _read_times(target, keep), False, events[keep]
    account = [
        _account(name or f"column {position + 1}", role, typed_columns.get(position))
        for position, (name, role) in enumerate(zip(names, roles, strict=True))
        if name or role != "unnamed" or typed_columns[position].kind != "empty"
    ]
    _report(account, rows.size, rows.size - len(y))
    note(_task(y, classifies, events, options.exposure))

    features = [r for i, r in typed_columns.items() if roles[i] == "feature" and r.kind != "empty"]
    if not features:
        raise UsageError(f"There is no column to predict {shown(target.name)} from.")
    weights = groups = exposure = None
    if "exposure" in at:
        name, values = names[at["exposure"]], typed_columns[at["exposure"]].values.filter(keep)
        exposure = {name: check_exposure(FileColumn(name, values, rows.numbers[keep]), [y])}
        check_any_exposed(bool(exposure[name].any()))
        if n_unexposed := int(np.count_nonzero(exposure[name] == 0)):
            note(f"Left out {count(n_unexposed, 'row')} with no exposure and no events.")
            keep = keep.copy()
            keep[keep] = is_exposed = exposure[name] > 0
            y, exposure = y[is_exposed], {name: exposure[name][is_exposed]}
    if "weight" in at:
        values = typed_columns[at["weight"]].values.filter(keep)
        weights = check_weights(FileColumn(names[at["weight"]], values, rows.numbers[keep]))
    if "group" in at:
        values = typed_columns[at["group"]].values.filter(keep)
        groups = code_groups(FileColumn(names[at["group"]], values, rows.numbers[keep]))
    # As a dictionary, labels such as 1.5 are not read again by the library.
    X = pa.table(
        {
            r.name: r.values.dictionary_encode() if r.kind == "category" else r.values
            for r in features
        }
    )
    spellings = Spellings(
        None if options.na is None else tuple(options.na),
        options.decimal,
        tuple((r.name, r.date_format) for r in typed_columns.values() if r.date_format),
        tuple((r.name, r.unit) for r in typed_columns.values() if r.unit),
        tuple(r.name for r in typed_columns.values() if r.is_grouped),
    )
    summary = {
        "n_rows": len(y),
        "n_rows_without_target": target.values.null_count,
        "columns": account,
        "missing_spellings": {text: n_cells for text, n_cells in gaps.seen.items() if text},
    }
    X = X if keep.all() else X.filter(keep)
    table = TrainingTable(X, target.name, y, classifies, weights, groups, options.event, events)
    return table._replace(exposure=exposure), spellings, summary


def _assign_roles(
    header: ColumnNames, options: argparse.Namespace
) -> tuple[list[str], dict[int, str]]:
    """Each column's role, and the types that the user has chosen."""
    # A column with no name is an index or a trailing separator, and could not be found again.
    roles = ["unnamed" if name in ("", _PANDAS_INDEX) else "feature" for name in header.names]

    roles[header.find(options.target, "given to --target")] = "target"
    for role in _ROLES:
        if (name := getattr(options, role)) is not None:
            if role == "event":
                name = EventColumn.find(name, header, "given to --event").name
            position = header.find(name, f"given to --{role}")
            if roles[position] != "feature":
                raise UsageError(f"{shown(name)} is the {roles[position]}, so not the {role}.")
            roles[position] = role
    for position in header.find_all(options.drop, "given to --drop"):
        if roles[position] == "target":
            raise UsageError(f"{shown(options.target)} is the target, so it cannot be dropped.")
        if roles[position] not in _ROLES:
            roles[position] = "dropped"
    for name, role in zip(header.names, roles, strict=True):
        if role == "feature":
            header.find(name, "")  # refuses a name that repeats

    labels = header.find_all(options.categorical, "given to --categorical")
    numbers = header.find_all(options.numeric, "given to --numeric")
    if both := set(labels).intersection(numbers):
        names = listed(header.names[position] for position in sorted(both))
        raise UsageError(f"{names} cannot be both --categorical and --numeric.")
    by_role = dict.fromkeys(("weight", "exposure"), "number")
    by_role |= dict.fromkeys(("event", "group", "unnamed"), "category")
    if options.task == "regression":
        by_role["target"] = "number"
    forced = {position: by_role[role] for position, role in enumerate(roles) if role in by_role}
    return roles, dict.fromkeys(labels, "category") | dict.fromkeys(numbers, "number") | forced


def _infer_all(
    columns: dict[int, FileColumn], inference: ReadingOptions, forced: dict[int, str], target: int
) -> dict[int, TypedColumn]:
    """Name every column's problem at once, to save a run for each."""
    typed_columns, problems = {}, []
    # The target is last, when the others have shown how this file spells its gaps.
    for position in sorted(columns, key=lambda position: position == target):
        try:
            own = inference._replace(is_target=position == target)
            typed_columns[position] = infer(columns[position], own, forced.get(position))
        except UsageError as error:
            problems.append(str(error))
    if problems:
        n_more = len(problems) - _MAX_PROBLEMS
        rest = [f"And {count(n_more, 'more column')}."] if n_more > 0 else []
        raise UsageError("\n".join(problems[:_MAX_PROBLEMS] + rest))
    return typed_columns


def _read_target(target: TypedColumn, options: argparse.Namespace) -> tuple[NDArray[Any], bool]:
    """The values that are present, and whether they are classes."""
    name, values, task = shown(target.name), target.values.drop_null(), options.task
    if target.kind == "number":
        y = values.to_numpy()
        n_distinct = len(np.unique(y))
        is_whole = bool(np.all((y == np.floor(y)) & (np.abs(y) < 2**53)))
        few = max(2, min(_MAX_NUMBERED_CLASSES, len(y) // _ROWS_PER_CLASS))
        if task == "regression" or (task is None and not (is_whole and n_distinct <= few)):
            return y, False
        values = values.cast(pa.int64()) if is_whole else as_text(values)
    elif target.kind not in ("boolean", "category", "ordered") and task is None:
        raise UsageError(
            f"The target {name} holds times. Turn them into numbers, such as days, or pass "
            "--task classification to make each a class."
        )
    elif target.kind != "boolean":
        values = as_text(values)
    n_classes = pc.count_distinct(values).as_py()
    if task is None and n_classes == 1:
        raise UsageError(
            f"The target {name} is {shown(values[0])} wherever it is present, so there is nothing "
            "to learn. If a class was taken as missing, pass --na alone."
        )
    if task is None and n_classes > max(2 * _MAX_NUMBERED_CLASSES, len(values) / 2):
        raise UsageError(
            f"The target {name} has {n_classes:,} different labels in {len(values):,} rows, such "
            f"as {shown(values[0])}. Pass --task regression if it is a quantity, or else "
            "--task classification."
        )
    return values.to_numpy(zero_copy_only=False), True


def _read_times(target: TypedColumn, keep: NDArray[np.bool_]) -> NDArray[Any]:
    if target.kind not in ("number", "duration"):
        found = "dates" if target.kind.startswith("date") else "other things than numbers"
        raise UsageError(
            f"With --event, the target is the time from each row's start, but {shown(target.name)} "
            f"holds {found}. If it should hold numbers, --numeric shows the cell that does not."
        )
    return np.asarray(target.values.filter(keep).to_numpy(zero_copy_only=False))


def _account(name: str, role: str, typed: TypedColumn | None) -> dict[str, Any]:
    if typed is None or role == "unnamed":
        return {"name": name, "role": role}
    return {
        "name": name,
        "role": "empty" if typed.kind == "empty" else role,
        "kind": typed.kind,
        "n_missing": typed.values.null_count,
        "remark": typed.remark,
    }


def _report(account: list[dict[str, Any]], n_rows: int, n_lacking: int) -> None:
    lines = []
    for column in account[:_MAX_LISTED_COLUMNS]:
        role, n_missing = column["role"], column.get("n_missing")
        if role in ("dropped", "unnamed", "empty"):
            lines.append((quote(column["name"]), "left out", role))
            continue
        details = [role * (role != "feature"), column["remark"]]
        details.append(f"{n_missing:,} missing" if n_missing else "")
        lines.append((quote(column["name"]), column["kind"], "; ".join(filter(None, details))))
    note(f"Read {count(n_rows, 'row')}, and took the columns as:")
    note("\n".join(aligned(lines, 2)))
    if len(account) > len(lines):
        note(f"  and {len(account) - len(lines):,} more, which --json lists")
    note(
        f"{count(n_lacking, 'row')} lacked a target and {'was' if n_lacking == 1 else 'were'} "
        "left out."
        if n_lacking
        else "0 rows lacked a target."
    )


def _task(
    y: NDArray[Any], classifies: bool, events: NDArray[np.float64] | None, exposure: str | None
) -> str:
    if events is not None:
        n_events = int(events.sum())
        return (
            f"Task: survival, with {count(n_events, 'event')} and {len(y) - n_events:,} censored."
        )
    if classifies:
        other = " --task regression predicts a quantity instead." * (y.dtype.kind == "i")
        return f"Task: classification, among {listed(sorted(set(y.tolist())))}.{other}"
    if exposure is not None:
        return f"Task: regression, of the rate of events for one unit of {shown(exposure)}."
    return "Task: regression. --task classification predicts classes instead."
