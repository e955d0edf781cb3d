"""A model as one SELECT: convert the inputs, find the leaves, then look up their outputs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from ..._model.unwrap import fitted_of
from ..._scoring.result_columns import MEDIAN, Naming, check_kept, result_columns
from .._constants import class_texts
from .._plan import Output, Plan, make_plan
from .._portable import class_keys
from .._unread_text import warn_of_unread_text
from .dialects import Dialect, dialect_named
from .forest import Selection, forest_steps, likeliest, mean_columns, node_column, passed_on
from .inputs import make_inputs
from .text import unread
from .tree import leaf_stages, look_up, plain_leaf_values

_SOURCE, _NODE = "t", "node"
#: A name or a constant; keywords are in capitals.
_TERM = re.compile(r"'(?:[^']|'')*'|\b[a-z\d][\w.]*")


def to_sql(
    model: object,
    table: str | Sequence[str] = "data",
    dialect: str = "sqlite",
    keep: str | Iterable[str] = (),
    *,
    probabilities: bool = True,
    leaf: bool = False,
) -> str:
    """Return a SELECT that scores each row of a table as ``model.predict`` would.

    Its columns are those kept, then ``prediction``, then ``probability_<class>`` for each class.
    With several outputs they are ``prediction_<output>`` and ``probability_<output>_<class>``.
    A survival tree adds ``median``, which is NULL where it is not reached.
    Positions replace any labels that the engine cannot use as names, or cannot tell apart.
    In PostgreSQL, ``SET jit = off`` before a forest's query, which is too large to compile.

    Parameters
    ----------
    model : CARTClassifier, CARTRegressor, ForestClassifier or ForestRegressor
        Fitted.
    table : str or sequence of str, default="data"
        The table or view, unquoted. Dots separate the parts of ``"schema.table"``; a tuple gives
        the parts as they are.
    dialect : str, default="sqlite"
        "sqlite", "duckdb", "postgresql", "mysql" or "spark"; or "sqlserver" or "bigquery", which
        follow their documentation and have not been run.
    keep : list of str, optional
        Columns to pass through, such as a key: SQL does not promise an order of rows.
    probabilities : bool, default=True
        Whether to select a classifier's probabilities.
    leaf : bool, default=False
        Add a last column, ``leaf``, with the id that ``model.apply`` gives; for a forest,
        ``leaf_0`` and so on.

    Raises
    ------
    ValueError
        If the engine cannot hold the model. The message gives the reason.
    """
    plan, engine = make_plan(fitted_of(model)), dialect_named(dialect)
    source = _table_name(engine, table)
    names = [keep] if isinstance(keep, str) else list(keep)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"keep must hold the names of columns, got {names!r}.")
    kept = {f"k{i}": name for i, name in enumerate(names)}
    naming = Naming(engine.fold, engine.allows_alias)
    outputs = _outputs(plan, engine, naming, probabilities) | (_leaves(plan) if leaf else {})
    _check_read_names(plan, engine, naming, names)
    check_kept(names, outputs, naming)

    warn_of_unread_text(plan, "SQL", partial(unread, engine))
    inputs = make_inputs(engine, _SOURCE, plan.inputs, plan.tests())
    selected = {alias: engine.column(_SOURCE, name) for alias, name in kept.items()}
    for column in inputs:
        selected |= column.selected
    query = _select(engine, selected or {"one": "1"}, f"{source} AS {_SOURCE}")

    results = {name: alias for alias, name in kept.items()} | outputs
    quoted = {engine.name(name): value for name, value in results.items()}
    if plan.is_forest:
        steps = [*forest_steps(plan, engine, inputs, kept, leaf), quoted]
        query = _chained(engine, query, steps, source)
    else:
        *stages, last = leaf_stages(plan.tree, inputs, _NODE, engine.max_nesting)
        steps = [passed_on(selected) | {_NODE: stage} for stage in stages]
        for number, step in enumerate([*steps, passed_on(kept) | {_NODE: last}, quoted], 1):
            query = _select(engine, step, f"{_enclosed(engine, query)} AS step{number}")
    _check_size(engine, len(query.encode()), engine.max_query_bytes, "bytes in a query")
    return query


def _table_name(engine: Dialect, table: str | Sequence[str]) -> str:
    parts = table.split(".") if isinstance(table, str) else table
    if not (isinstance(parts, Sequence) and parts and all(isinstance(p, str) and p for p in parts)):
        raise ValueError(f"table must be a name, such as 'people' or 'hr.people', not {table!r}.")
    return ".".join(map(engine.name, parts))


def _select(engine: Dialect, columns: Mapping[str, str], source: str) -> str:
    _check_size(engine, len(columns), engine.max_columns, "columns in a SELECT")
    if sum(map(len, columns.values())) > engine.max_terms:
        n_terms = sum(len(_TERM.findall(value)) for value in columns.values())
        _check_size(engine, n_terms, engine.max_terms, "names and constants in a SELECT")
    # Nothing is indented afterwards, since a line break may be part of a name or a level.
    n_branches = sum(value.count("WHEN") for value in columns.values())
    items = [
        alias if value == alias else f"{engine.computed(value, n_branches)} AS {alias}"
        for alias, value in columns.items()
    ]
    return "SELECT\n" + ",\n".join(items) + f"\nFROM {source}"


def _enclosed(engine: Dialect, query: str) -> str:
    return "\n".join(filter(None, ["(", query, engine.fence, ")"]))


def _chained(engine: Dialect, query: str, steps: Sequence[Selection], source: str) -> str:
    """The steps as a WITH list, since parsers would not take so many nested subqueries."""
    prefix, named = "step", []
    while prefix in source.lower():  # or a step could hide the user's table
        prefix += "_"
    for number, step in enumerate(steps, 1):
        named.append(f"{prefix}{number} AS {_enclosed(engine, query)}")
        query = _select(engine, step, f"{prefix}{number}")
    return "WITH " + ",\n".join(named) + "\n" + query


def _leaves(plan: Plan) -> dict[str, str]:
    if plan.is_forest:
        return {f"leaf_{i}": node_column(i) for i in range(len(plan.trees))}
    return {"leaf": _NODE}


def _values(plan: Plan, engine: Dialect, output: int) -> list[str]:
    if plan.is_forest:
        return mean_columns(plan, output)
    return list(plain_leaf_values(engine, plan.tree, output, _NODE))


def _prediction(plan: Plan, engine: Dialect, output: int) -> str:
    if not plan.classifies:
        return _values(plan, engine, output)[0]
    classes = _class_constants(engine, plan.outputs[output])
    if plan.is_forest:
        return likeliest(plan, output, classes)
    leaves = plan.tree.leaves
    return look_up(_NODE, leaves, [classes[i] for i in plan.tree.labels[output][leaves].tolist()])


def _outputs(plan: Plan, engine: Dialect, naming: Naming, probabilities: bool) -> dict[str, str]:
    """The expression of each result, by name."""
    with_shares = plan.outputs if plan.classifies and probabilities else ()
    shares = [_values(plan, engine, i) for i in range(len(with_shares))]
    labels = list(map(class_texts, with_shares))
    results = {
        name: _prediction(plan, engine, output)
        if kind == "prediction"
        else shares[output][position]
        for name, kind, output, position in result_columns(plan.output_names, labels, naming)
    }
    if plan.medians is not None:
        reached = {leaf: engine.double(time) for leaf, time in plan.reached_medians.items()}
        found = look_up(_NODE, plan.tree.leaves, [reached.get(k, "NULL") for k in plan.medians])
        results[MEDIAN] = found if reached else engine.to_double.format(found)
    return results


def _class_constants(engine: Dialect, output: Output) -> list[str]:
    classes = class_keys(output)
    if isinstance(classes[0], bool):
        return [engine.truth[value] for value in classes]
    if isinstance(classes[0], int):
        return list(map(str, classes))
    if isinstance(classes[0], float):
        return list(map(engine.double, classes))
    return list(map(engine.string, classes))


def _check_read_names(plan: Plan, engine: Dialect, naming: Naming, kept: list[str]) -> None:
    read = dict.fromkeys([*(feature.name for feature in plan.inputs), *kept])
    if "" in read and not engine.allows_empty_name:
        raise engine.refusal("a column has an empty name. Rename it and refit")
    if clash := naming.clash(read):
        raise engine.refusal(f"it cannot tell the column {clash!r} from another. Rename one")


def _check_size(engine: Dialect, size: int, limit: float, what: str) -> None:
    if size > limit:
        raise engine.refusal(
            f"it allows {limit:,} {what}, and this needs {size:,}. "
            "Prune a tree with model.prune(max_leaves=...), fit a forest with fewer or shallower "
            f"trees, or select fewer columns{engine.other_remedy}"
        )
