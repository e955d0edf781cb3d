"""A fitted model as a PMML 4.4 document: its fields and outputs, around the nodes of its trees."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

from ..._model.schema import LEVEL_KINDS, OTHER, Feature
from ..._model.unwrap import fitted_of
from ..._scoring.result_columns import MEDIAN, result_columns
from ..._support.version import __version__
from ..._table import encode_value
from .._plan import Plan, TreePlan, make_plan
from .._portable import claim, claim_inputs, class_keys, level_codes, takes_text
from .._unread_text import unread_spelling, warn_of_unread_text
from .forest import write_first_within, write_segments, write_tie_limit
from .tree import FieldNames, write_nodes
from .xml import Xml

#: The code of a text that means a gap, until it is turned into one.
_GAP = -1
_DATA_TYPES = {str: "string", bool: "boolean", int: "integer", float: "double"}
#: Booleans come in as strings, since pypmml reads some gaps in a boolean field as values.
_FLAGS = {False: ("false", "False", "0", "0.0"), True: ("true", "True", "1", "1.0")}


class _Result(NamedTuple):
    """A predicted column."""

    name: str
    #: Its position in `Plan.outputs`.
    output: int
    #: The classes of its output; empty for regression.
    classes: list[Any]
    #: For a probability, the position of its class.
    of_class: int | None = None

    def values(self, tree: TreePlan) -> list[Any]:
        """A value for each node."""
        if self.classes and self.of_class is None:
            return [self.classes[label] for label in tree.labels[self.output]]
        return list(tree.values[self.output][:, self.of_class or 0].tolist())


def to_pmml(model: object) -> str:
    """Return a tree as a PMML 4.4 ``TreeModel``, or a forest as a ``MiningModel``. Use UTF-8.

    Each column in use is a field under its own name: a string for text and booleans, or else a
    double, with times in microseconds. The outputs are ``prediction``, a classifier's
    ``probability_<class>`` for each class, and a single tree's ``leaf``. A survival tree adds
    ``median``, which is missing where it is not reached.

    Parameters
    ----------
    model : CARTClassifier, CARTRegressor, ForestClassifier or ForestRegressor
    """
    plan, xml = make_plan(fitted_of(model)), Xml()
    warn_of_unread_text(plan, "PMML", _unread_spelling)
    taken: set[str] = set()
    inputs = claim_inputs(plan.inputs, taken)
    results, leaf = _results(plan, taken), claim("leaf", taken)
    # A TreeModel has one target. For several, it predicts the leaf, and the outputs look that up.
    single = len(plan.outputs) == 1
    if plan.is_forest and not single:
        raise ValueError(
            "This model cannot be written as PMML: an ensemble there averages one output, and it "
            f"has {len(plan.outputs):,}. Fit a forest for each output, or use to_onnx."
        )
    target = claim(plan.outputs[0].name if single else "node", taken)
    classes = results[0].classes if single else []
    function = "classification" if classes else "regression"

    def write_segment(tree: TreePlan) -> None:
        with xml.element("TreeModel", functionName=function, algorithmName="CART"):
            used = sorted({test.input for test in tree.tests()})
            _mining_schema(xml, [inputs[i] for i in used], target)
            _write_tree(xml, tree, fields, results)

    xml.open("PMML", xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
    with xml.element("Header"):
        xml.add("Application", name="cart_core", version=__version__)
    _data_dictionary(xml, plan.inputs, inputs, target, classes)
    kind, algorithm = ("MiningModel", "randomForest") if plan.is_forest else ("TreeModel", "CART")
    xml.open(kind, functionName=function, algorithmName=algorithm)
    _mining_schema(xml, inputs, target)
    with xml.element("Output"):
        if plan.is_forest:
            _forest_outputs(xml, results, taken)
        elif single:
            for result in results:
                _own_output(xml, result)
            xml.add("OutputField", name=leaf, **_typed(""), feature="entityId")
            if plan.medians is not None:
                _median_output(xml, claim(MEDIAN, taken), leaf, plan.reached_medians)
        else:
            _looked_up_outputs(xml, results, leaf, plan.tree)
    with xml.element("LocalTransformations"):
        fields = _derive_fields(xml, plan.inputs, inputs, taken)
    if plan.is_forest:
        write_segments(xml, plan.trees, write_segment)
    else:
        _write_tree(xml, plan.tree, fields, results if single else [])
    xml.close_to(0)
    return str(xml)


def _results(plan: Plan, taken: set[str]) -> list[_Result]:
    """The predictions, then any probabilities."""
    classes = [class_keys(output) if output.classes else [] for output in plan.outputs]
    labels = [list(map(str, keys)) for keys in classes]
    return [
        _Result(claim(name, taken), i, classes[i], position if kind == "probability" else None)
        for name, kind, i, position in result_columns(plan.output_names, labels)
    ]


def _write_tree(xml: Xml, tree: TreePlan, fields: FieldNames, results: list[_Result]) -> None:
    """Its leaves score these results of one output; without any, their own ids."""
    scores = results[0].values(tree) if results else range(len(tree.nodes))
    shares = [(_text(r.classes[i]), r.values(tree)) for i, r in enumerate(results[1:])]

    def add_shares(node: int) -> None:
        for key, values in shares:
            share = values[node]
            xml.add("ScoreDistribution", value=key, recordCount=share, probability=share)

    write_nodes(xml, tree, fields, lambda node: _text(scores[node]), add_shares)


def _mining_schema(xml: Xml, inputs: list[str], target: str) -> None:
    with xml.element("MiningSchema"):
        for name in inputs:  # some consumers take NaN for invalid
            xml.add("MiningField", name=name, invalidValueTreatment="asMissing")
        xml.add("MiningField", name=target, usageType="target")


def _data_dictionary(
    xml: Xml, columns: Sequence[Feature], names: list[str], target: str, classes: list[Any]
) -> None:
    with xml.element("DataDictionary", numberOfFields=len(names) + 1):
        # Levels are not listed, since that would make every new one invalid.
        for column, name in zip(columns, names, strict=True):
            is_text = takes_text(column) or _is_flag(column)
            xml.add("DataField", name=name, **_typed("" if is_text else 0.0))
        if not classes:
            xml.add("DataField", name=target, **_typed(0.0))
            return
        with xml.element("DataField", name=target, **_typed(classes[0], "categorical")):
            for key in classes:
                xml.add("Value", value=_text(key))


def _own_output(xml: Xml, result: _Result) -> None:
    """A result that the model itself gives."""
    name, _, classes, of_class = result
    if of_class is None:
        typed = _typed(classes[0], "categorical") if classes else _typed(0.0)
        xml.add("OutputField", name=name, **typed, feature="predictedValue")
    else:
        key = _text(classes[of_class])
        xml.add("OutputField", name=name, **_typed(0.0), feature="probability", value=key)


def _computed(xml: Xml, name: str, example: Any, **options: str) -> AbstractContextManager[None]:
    typed = _typed(example)
    return xml.element("OutputField", name=name, **typed, feature="transformedValue", **options)


def _looked_up_outputs(xml: Xml, results: list[_Result], leaf: str, tree: TreePlan) -> None:
    xml.add("OutputField", name=leaf, **_typed(""), feature="entityId")
    for result in results:
        values = result.values(tree)
        with _computed(xml, result.name, values[0]):
            pairs = ((node, values[node]) for node in tree.leaves)
            _map_values(xml, leaf, pairs, dataType=_DATA_TYPES[type(values[0])])


def _median_output(xml: Xml, name: str, leaf: str, medians: dict[int, float]) -> None:
    """A leaf that is not listed gives a missing value."""
    with _computed(xml, name, 0.0):
        if medians:
            _map_values(xml, leaf, medians.items(), dataType="double")
        else:
            xml.add("Constant", dataType="double", missing="true")


def _forest_outputs(xml: Xml, results: list[_Result], taken: set[str]) -> None:
    prediction, *shares = results
    for result in shares or results:
        _own_output(xml, result)
    if not shares:
        return
    # A consumer's own choice of class would know nothing of near ties.
    names, limit, position = [s.name for s in shares], claim("limit", taken), claim("first", taken)
    with _computed(xml, limit, 0.0, isFinalResult="false"):
        write_tie_limit(xml, names)
    with _computed(xml, position, 0.0, isFinalResult="false"):
        write_first_within(xml, names, limit)
    classes = prediction.classes
    with _computed(xml, prediction.name, classes[0]):
        pairs = ((float(i), key) for i, key in enumerate(classes))
        _map_values(xml, position, pairs, dataType=_DATA_TYPES[type(classes[0])])


def _derive_fields(
    xml: Xml, columns: Sequence[Feature], names: list[str], taken: set[str]
) -> FieldNames:
    """Turn levels into codes, since consumers misread quotes and backslashes in sets of text."""
    encoded = list(names)
    for i, column in enumerate(columns):
        if takes_text(column):
            encoded[i] = _derive_text_code(xml, column, names[i], taken)
        elif column.kind in LEVEL_KINDS or column.kind == "boolean":
            with _derived(xml, "code", names[i], taken) as encoded[i]:
                _encode(xml, column, names[i])
    unknown = claim("unknown", taken)
    with xml.element("DerivedField", name=unknown, **_typed(0.0)):
        xml.add("Constant", dataType="double", missing="true")
    return FieldNames(encoded, unknown)


@contextmanager
def _derived(xml: Xml, role: str, source: str, taken: set[str], example: Any = 0) -> Iterator[str]:
    """A field that is computed from another, by the name that this yields."""
    name = claim(f"{role}({source})", taken)
    optype = None if isinstance(example, str) else "continuous"
    with xml.element("DerivedField", name=name, **_typed(example, optype)):
        yield name


def _derive_text_code(xml: Xml, column: Feature, name: str, taken: set[str]) -> str:
    """Text matches exactly, or else without its surrounding spaces."""
    codes = level_codes(column)
    with _derived(xml, "trimmed", name, taken, "") as trimmed, xml.element("Apply", function="if"):
        for function in ("isNotMissing", "trimBlanks"):  # pypmml would trim a gap into a text
            with xml.element("Apply", function=function):
                xml.add("FieldRef", field=name)
    with _derived(xml, "code", name, taken) as code:
        _map_codes(xml, trimmed, {text: code or _GAP for text, code in codes.items()})
    # Consumers trim control characters too.
    if padded := {t: c or _GAP for t, c in codes.items() if t and min(t[0], t[-1]) <= " "}:
        with _derived(xml, "exact", name, taken) as exact:
            _map_codes(xml, name, padded)
        with _derived(xml, "code", name, taken) as chosen:
            _write_choice(xml, exact, OTHER, code)
        code = chosen
    if None in codes.values():
        with _derived(xml, "code", name, taken) as present:
            _write_choice(xml, code, _GAP, None)
        code = present
    return code


def _write_choice(xml: Xml, field: str, unwanted: int, fallback: str | None) -> None:
    """The field's value, unless it is `unwanted`: then the fallback's, or else a gap."""
    with xml.element("Apply", function="if"):
        with xml.element("Apply", function="notEqual"):
            xml.add("FieldRef", field=field)
            xml.add("Constant", str(unwanted), dataType="integer")
        xml.add("FieldRef", field=field)
        if fallback is not None:
            xml.add("FieldRef", field=fallback)


def _is_flag(column: Feature) -> bool:
    return column.kind == "boolean" or column.level_types == {bool}


def _encode(xml: Xml, column: Feature, name: str) -> None:
    if _is_flag(column):  # with no default, so that NaN is a gap
        pairs = [(t, int(encode_value(column, flag))) for flag in _FLAGS for t in _FLAGS[flag]]
        _map_values(xml, name, pairs, dataType="integer")
    else:
        _map_codes(xml, name, level_codes(column))


def _map_codes(xml: Xml, name: str, codes: dict[Any, Any]) -> None:
    # JPMML refuses a table without rows.
    _map_values(xml, name, codes.items() or [("", OTHER)], dataType="integer", defaultValue=OTHER)


def _unread_spelling(column: Feature) -> str | None:
    """Consumers take a date's text for a gap, where the other formats refuse it."""
    is_text = column.spelling is not None and column.kind in ("date", "datetime")
    return unread_spelling(column) or ("dates as text" if is_text else None)


def _map_values(
    xml: Xml, field: str, pairs: Iterable[tuple[Any, Any]], **options: str | float
) -> None:
    with xml.element("MapValues", outputColumn="output", **options):
        xml.add("FieldColumnPair", field=field, column="input")
        with xml.element("InlineTable"):
            for key, value in pairs:
                with xml.element("row"):
                    xml.add("input", _text(key))
                    xml.add("output", _text(value))


def _typed(example: Any, optype: str | None = None) -> dict[str, str]:
    """The attributes of a field that holds values like this one."""
    usual = "continuous" if type(example) is float else "categorical"
    return {"optype": optype or usual, "dataType": _DATA_TYPES[type(example)]}


def _text(value: Any) -> str:
    return str(value).lower() if type(value) is bool else str(value)
