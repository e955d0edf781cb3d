"""Score a Spark DataFrame. PySpark, the ``spark`` extra, is imported by the first call."""

import pickle
import uuid
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import Any, Literal

from numpy.typing import NDArray

from ._model.model import Target
from ._model.schema import Feature
from ._model.unwrap import fitted_of
from ._scoring.result_columns import (
    Naming,
    all_probabilities,
    check_kept,
    prediction_arrays,
    result_columns,
)
from ._scoring.snapshot import Snapshot, needed_columns
from ._support.extras import require
from ._table.base import column_names
from .export import to_sql

__all__ = ["predict"]

_NAMING = Naming(fold=str.lower)  # Spark ignores case


def predict(
    model: Any,
    frame: Any,
    keep: str | Iterable[str] | None = None,
    *,
    probabilities: bool = True,
    method: Literal["arrow", "sql"] = "arrow",
) -> Any:
    """Return a lazy DataFrame of the kept columns, ``prediction`` and ``probability_<class>``.

    With several outputs they are ``prediction_<output>`` and ``probability_<output>_<class>``.

    Parameters
    ----------
    model : estimator
        A fitted tree or forest.
    frame : pyspark.sql.DataFrame
        Columns are matched by name. A model fitted without names takes x0, x1, ... if the frame
        has them all, and else every column in order.
    keep : str or list of str, optional
        Columns to pass through; by default, all. Spark does not promise an order of rows.
    probabilities : bool, default=True
        Whether to add a classifier's probabilities.
    method : "arrow" or "sql", default="arrow"
        "arrow" sends the model along and scores batches in ``mapInArrow``, so the executors need
        this package. "sql" runs the SQL export, so they need no Python.
    """
    sql = require("pyspark.sql", "spark")
    target = fitted_of(model).target
    if not isinstance(frame, sql.DataFrame):
        raise TypeError(
            f"frame must be a pyspark.sql.DataFrame, not {type(frame).__name__}. A table in memory "
            "goes to model.predict; for pandas on Spark, pass frame.to_spark()."
        )
    if method not in ("arrow", "sql"):
        raise ValueError(f"method must be 'arrow' or 'sql', not {method!r}.")
    names = column_names(frame.columns)
    kept = list(names if keep is None else [keep] if isinstance(keep, str) else keep)
    if absent := [name for name in kept if name not in names]:
        raise ValueError(f"keep names the column {absent[0]!r}, which the frame lacks.")
    probabilities = probabilities and bool(target.classes)
    results = _results(target, probabilities)
    for name in kept:  # one at a time, since Spark lets a frame's own columns differ only in case
        check_kept([name], results.names, _NAMING)

    prefix = f"c{uuid.uuid4().hex}_"
    source = _aliased(frame, prefix)
    carried = {f"{prefix}{i}": source[names.index(name)] for i, name in enumerate(kept)}
    inputs = {f.name: _as_fitted(f, source, i) for f, i in _inputs(model, names)}
    # The constant gives a bare root rows to count, and keeps this plan apart from any cached one.
    selected = carried | inputs | {f"{prefix}one": require("pyspark.sql.functions", "spark").lit(1)}
    narrow = source.select(*(column.alias(name) for name, column in selected.items()))

    types = require("pyspark.sql.pandas.types", "spark")
    added = types.from_arrow_schema(results, prefer_timestamp_ntz=True).fields
    schema = sql.types.StructType([*narrow.schema.fields[: len(kept)], *added])
    if method == "sql":
        scored = _by_sql(model, narrow, schema, list(carried), probabilities, name=prefix)
    else:
        # Spark Connect has no broadcast variables. Elsewhere, Spark makes one of a large function.
        packed = Snapshot(model, require("pyspark.cloudpickle", "spark").dumps).data
        work = partial(_score_batches, packed, len(kept), list(inputs), results, probabilities)
        scored = _aliased(narrow, prefix).mapInArrow(work, schema)
    return scored.toDF(*kept, *results.names)


def _aliased(frame: Any, prefix: str) -> Any:
    """Spark parses dots and quotes in names, so columns are known by their positions."""
    return frame.toDF(*(f"{prefix}{i}" for i in range(len(frame.columns))))


def _inputs(model: Any, names: tuple[str, ...]) -> list[tuple[Feature, int]]:
    """The features to select, each with its position in the frame."""
    fitted = fitted_of(model)
    schema = fitted.schema
    if schema.named:
        used = [schema.features[i] for i in fitted.used_features]
        return list(zip(used, needed_columns(model, names), strict=True))
    if set(schema.names) <= set(names):
        return [(feature, names.index(feature.name)) for feature in schema.features]
    if len(names) != len(schema.features):
        raise ValueError(
            f"The model was fitted on {len(schema.features)} unnamed columns, but the frame has "
            f"{len(names)}. Select just those, in order, or name them x0, x1 and so on."
        )
    return list(zip(schema.features, range(len(names)), strict=True))


def _as_fitted(feature: Feature, frame: Any, position: int) -> Any:
    """`toPandas` drops a timestamp's zone, so a model fitted on that takes the session's time."""
    is_zoned = feature.timezone or any(getattr(level, "tzinfo", None) for level in feature.levels)
    if frame.schema[position].dataType.typeName() == "timestamp" and not is_zoned:
        return frame[position].cast("timestamp_ntz")
    return frame[position]


def _results(target: Target, probabilities: bool) -> Any:
    """The Arrow schema of the added columns."""
    pa = require("pyarrow", "spark")
    labels = [list(map(str, classes)) for classes in target.classes] if probabilities else []
    types = list(map(_class_type, target.classes))
    return pa.schema(
        (name, types[output] if types and kind == "prediction" else pa.float64())
        for name, kind, output, _ in result_columns(target.names, labels, _NAMING)
    )


def _class_type(classes: NDArray[Any]) -> Any:
    pa = require("pyarrow", "spark")
    try:
        kind = pa.array(classes).type
    except pa.ArrowException:
        raise TypeError(
            f"Spark has no type for classes such as {classes[0]!r}. Refit on text or numbers."
        ) from None
    # Spark has no unsigned integers, and counts time in microseconds.
    if pa.types.is_integer(kind):
        return pa.int64()
    if pa.types.is_floating(kind):
        return pa.float64()
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz and "UTC")
    return pa.duration("us") if pa.types.is_duration(kind) else kind


@lru_cache(maxsize=1)
def _unpacked(packed: bytes) -> Any:
    """An executor's process runs many tasks, and unpacks their model once."""
    return pickle.loads(packed)


def _score_batches(
    packed: bytes,
    n_kept: int,
    inputs: list[str],
    results: Any,
    probabilities: bool,
    batches: Iterable[Any],
) -> Iterator[Any]:
    pa, model = require("pyarrow", "spark"), _unpacked(packed)
    target = fitted_of(model).target
    for batch in batches:
        X = pa.table(batch.columns[n_kept:-1], names=inputs) if inputs else batch
        if probabilities:
            shares = all_probabilities(model, X)
            columns = [*prediction_arrays(target, target.predictions(shares)), *shares.T]
        else:
            columns = prediction_arrays(target, model.predict(X))
        added = [pa.array(c).cast(kind) for c, kind in zip(columns, results.types, strict=True)]
        names = [*batch.schema.names[:n_kept], *results.names]
        yield pa.RecordBatch.from_arrays([*batch.columns[:n_kept], *added], names)


def _by_sql(
    model: Any, frame: Any, schema: Any, kept: list[str], probabilities: bool, name: str
) -> Any:
    query = to_sql(model, name, "spark", kept, probabilities=probabilities)
    # The frame is an argument, since on Spark Connect a view would have to outlive the result.
    template = query.replace("{", "{{").replace("}", "}}").replace(f"`{name}`", "{frame}")
    scored = _aliased(frame.sparkSession.sql(template, frame=frame), "c")
    return scored.select(*(scored[i].cast(field.dataType) for i, field in enumerate(schema)))
