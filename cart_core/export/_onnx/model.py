"""A fitted model as an ONNX graph: raw inputs, the walk of its trees, and the outputs."""

import json
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..._model.schema import LEVEL_KINDS, OTHER, Feature
from ..._model.unwrap import fitted_of
from ..._scoring.result_columns import MEDIAN, output_suffixes, result_columns
from ..._support.extras import require
from ..._support.version import __version__
from .._plan import TIE_FACTOR, Plan, first_nodes, make_plan
from .._portable import claim, claim_inputs, class_keys, level_codes, takes_text
from .._unread_text import warn_of_unread_text

if TYPE_CHECKING:
    import onnx

    from .graph import Graph

#: What onnxruntime makes of None, NaN and pandas.NA in an array of objects.
_PYTHON_GAPS = ("None", "nan", "<NA>")
_TIME_UNITS = {
    "date": "microseconds from 1970-01-01 to the day's start",
    "datetime": "microseconds since 1970-01-01, in UTC if the column has a time zone",
    "duration": "microseconds",
}


class _Result(NamedTuple):
    """One output, for each row."""

    #: The probabilities, or a column with the value.
    values: str
    #: The position of the predicted class; None for regression.
    label: str | None


def to_onnx(model: object, *, missing: str | Sequence[str] = _PYTHON_GAPS) -> "onnx.ModelProto":
    """Return a fitted tree or forest as an ONNX model. Needs the extra ``onnx``.

    Each column in use is a 1-D input under its own name: text for text categories, and otherwise
    float64, with NaN for a missing value and times in microseconds. A model fitted on unnamed
    numbers takes one float64 matrix, ``X``. The outputs are ``prediction``, a classifier's
    ``probabilities``, and ``leaf``, which for a forest has a column per tree. A survival tree has
    ``median`` too, which is infinite where it is not reached.

    Parameters
    ----------
    model : CARTClassifier, CARTRegressor, ForestClassifier or ForestRegressor
    missing : str or sequence of str, default=("None", "nan", "<NA>")
        The texts that mean a missing value, since ONNX has no null. No category may be one.
    """
    fitted = fitted_of(model)
    markers = [missing] if isinstance(missing, str) else list(missing)
    if not markers or not all(isinstance(marker, str) for marker in markers):
        raise ValueError(f"missing must be a text, or several, not {missing!r}.")
    require("onnx", "onnx")
    from .graph import Graph, free_names
    from .walk import walk

    plan, schema = make_plan(fitted), fitted.schema
    warn_of_unread_text(plan, "ONNX")
    as_matrix = not schema.named and schema.all_numeric
    # Even a tree that reads nothing needs an input, to tell the number of rows.
    columns = plan.inputs or schema.features[:1]
    taken: set[str] = set()
    names = [claim("X", taken)] if as_matrix else claim_inputs(columns, taken)
    graph = Graph(free_names(taken))
    if as_matrix:
        matrix = graph.input(np.float64, ["rows", len(schema.features)], names[0])
        rows = graph.apply("Gather", matrix, graph.constant(plan.positions or [0], "i8"), axis=1)
    else:
        encoded = [_read(graph, *pair, markers) for pair in zip(columns, names, strict=True)]
        rows = graph.apply("Concat", *encoded, axis=1)
    reached = walk(graph, plan.trees, rows)
    if plan.is_forest:
        results = [_mean_result(graph, plan, i, reached) for i in range(len(plan.outputs))]
        leaf = graph.apply("Sub", reached, graph.constant(first_nodes(plan.trees), np.int64))
    else:
        leaf = graph.apply("Squeeze", reached, graph.constant([1], np.int64))
        results = [_leaf_result(graph, plan, i, leaf) for i in range(len(plan.outputs))]
    _add_outputs(graph, plan, results, taken)
    if plan.medians is not None:
        by_node = [plan.medians.get(node, math.nan) for node in range(len(plan.tree.nodes))]
        medians = graph.apply("Gather", graph.constant(by_node, np.float64), leaf)
        graph.output(medians, np.float64, ["rows"], claim(MEDIAN, taken))
    per_tree = [len(plan.trees)] * plan.is_forest
    graph.output(leaf, np.int64, ["rows", *per_tree], claim("leaf", taken))
    metadata: dict[str, Any] = {"outputs": plan.output_names, "missing": markers}
    if plan.classifies:
        metadata["classes"] = [class_keys(output) for output in plan.outputs]
    return graph.model(__version__, {key: json.dumps(value) for key, value in metadata.items()})


def _read(graph: "Graph", column: Feature, name: str, markers: list[str]) -> str:
    """Declare a column's input, and encode it as a matrix of one column."""
    is_text = takes_text(column)
    unit = _TIME_UNITS.get(column.kind, "")
    value = graph.input(object if is_text else np.float64, ["rows"], name, unit)
    if column.kind in LEVEL_KINDS:
        codes = {key: float(code or math.nan) for key, code in level_codes(column).items()}
        if clashes := [marker for marker in markers if codes.get(marker, OTHER) > OTHER]:
            raise ValueError(
                f"Column {column.name!r} has the category {clashes[0]!r}, which would also mean a "
                "gap, since ONNX has no null. Choose another text for gaps, as in "
                "to_onnx(model, missing='<missing>'), and put that in your inputs."
            )
        gaps = dict.fromkeys(markers if is_text else [math.nan], math.nan)
        code = graph.look_up(value, codes | gaps, OTHER)
        if is_text and codes:
            bare = graph.look_up(_without_spaces(graph, value), codes, OTHER)
            is_other = graph.apply("Equal", code, graph.constant(OTHER, np.float64))
            code = graph.apply("Where", is_other, bare, code)
        value = code
    return graph.apply("Unsqueeze", value, graph.constant([1], np.int64))


def _without_spaces(graph: "Graph", texts: str) -> str:
    """ONNX cannot trim, but it drops the surrounding spaces of a text that it splits nowhere."""
    # Without one text that is not blank, the split would have no column.
    filled = graph.apply("Concat", graph.constant(["x"], object), texts, axis=0)
    parts = graph.apply("StringSplit", filled, n_outputs=2, maxsplit=0)
    bounds = (graph.constant([bound], np.int64) for bound in (1, np.iinfo(np.int64).max))
    flat = graph.apply("Reshape", parts, graph.constant([-1], np.int64))
    return graph.apply("Slice", flat, *bounds)


def _leaf_result(graph: "Graph", plan: Plan, output: int, leaf: str) -> _Result:
    values = graph.apply("Gather", graph.constant(plan.tree.values[output]), leaf)
    if not plan.classifies:
        return _Result(values, None)
    labels = graph.constant(plan.tree.labels[output], np.int64)
    return _Result(values, graph.apply("Gather", labels, leaf))


def _mean_result(graph: "Graph", plan: Plan, output: int, leaves: str) -> _Result:
    table = graph.constant(np.concatenate([tree.values[output] for tree in plan.trees]))
    # ReduceSum would add in an order of its own.
    sums = graph.apply("CumSum", graph.apply("Gather", table, leaves), graph.constant(1, np.int64))
    total = graph.apply("Gather", sums, graph.constant(len(plan.trees) - 1, np.int64), axis=1)
    mean = graph.apply("Div", total, graph.constant(len(plan.trees), np.float64))
    if not plan.classifies:
        return _Result(mean, None)
    cost = graph.apply("Sub", graph.constant(1.0), mean)
    lowest = graph.apply("ReduceMin", cost, graph.constant([1], np.int64))
    ties = graph.apply("LessOrEqual", cost, graph.apply("Mul", lowest, graph.constant(TIE_FACTOR)))
    marks = graph.apply("Where", ties, graph.constant(1.0), graph.constant(0.0))
    return _Result(mean, graph.apply("ArgMax", marks, axis=1, keepdims=0))


def _add_outputs(graph: "Graph", plan: Plan, results: list[_Result], taken: set[str]) -> None:
    for column in result_columns(plan.output_names):
        name, (values, label) = claim(column.name, taken), results[column.output]
        if label is None:
            value = graph.apply("Squeeze", values, graph.constant([1], np.int64))
            graph.output(value, np.float64, ["rows"], name)
        else:
            keys = graph.array(class_keys(plan.outputs[column.output]))
            value = graph.apply("Gather", graph.constant(keys), label)
            graph.output(value, keys.dtype, ["rows"], name)
    if plan.classifies:  # one matrix for each output, where a table has a column for each class
        ends = output_suffixes(plan.output_names)
        for output, (values, _), end in zip(plan.outputs, results, ends, strict=True):
            name = claim(f"probabilities{end}", taken)
            graph.output(values, np.float64, ["rows", len(output.classes)], name)
