"""A model as a Python module: its tables, set into the code of `runtime`."""

import inspect
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from types import ModuleType
from typing import Any

from ..._model.schema import LEVEL_KINDS, NUMERIC_KINDS, Feature
from ..._model.tree import LEFT, RIGHT
from ..._model.unwrap import fitted_of
from ..._support import spelling
from .._constants import plain_classes
from .._plan import Cut, IsMissing, OrderedCut, Plan, Test, TreePlan, first_nodes, make_plan
from .._portable import alias_codes
from . import runtime

_DOCSTRING = '''"""A decision {}, exported by cart_core. It needs only the standard library.

Call predict(row), predict_proba(row) or apply(row) with a dict of raw values. None is missing.
"""'''
_SPELLING_IMPORT = "from ..._support.spelling import Spelling, read_text\n"
#: A table of the runtime, which is empty there.
_TABLE = re.compile(r"^(\w+): Any = \(\)$", re.M)


def to_python(model: object) -> str:
    """Return the source of a module that scores one row, with no dependency.

    It defines ``predict(row)``, ``predict_proba(row)`` and ``apply(row)``, which gives the leaf,
    or a forest's list of leaves. A row is a dict of raw values, or a list in the order of the
    training table. The values are read, or refused, as ``model.predict`` does. It is ASCII.
    A survival tree's also has ``predict_median(row)``.

    Parameters
    ----------
    model : CARTClassifier, CARTRegressor, ForestClassifier or ForestRegressor
        Fitted.
    """
    fitted = fitted_of(model)
    plan = make_plan(fitted)
    classes = [tuple(plain_classes(output)) for output in plan.outputs if output.classes]
    tables: dict[str, Iterable[str]] = {
        "FEATURES": map(_literal, fitted.schema.names),
        "_NAMED": ["True"] if fitted.schema.named else [],
        "OUTPUTS": [_literal(output.name) for output in plan.outputs],
        "CLASSES": map(_literal, classes[0] if len(classes) == 1 else classes),
        "_INPUTS": map(_literal, _inputs(plan)),
        "_NODES": (row for tree in plan.trees for row in _nodes(tree, classes, plan.is_forest)),
        "_ROOTS": map(repr, first_nodes(plan.trees) if plan.is_forest else ()),
        "_MEDIANS": map(repr, (plan.medians or {}).items()),
    }

    def filled(match: re.Match[str]) -> str:
        rows = "".join(f"    {row},\n" for row in tables[match[1]])
        return f"{match[1]}: Any = (\n{rows})" if rows else match[0]

    code = _code_of(runtime).replace(_SPELLING_IMPORT, _code_of(spelling).lstrip() + "\n")
    return _DOCSTRING.format("forest" if plan.is_forest else "tree") + _TABLE.sub(filled, code)


def _code_of(module: ModuleType) -> str:
    """All that follows its docstring."""
    return inspect.getsource(module).split('"""', 2)[2]


def _inputs(plan: Plan) -> Iterator[tuple[Any, ...]]:
    primaries = {inner.tests[0].input for tree in plan.trees for inner in tree.nodes if inner}
    for i, (position, feature) in enumerate(zip(plan.positions, plan.inputs, strict=True)):
        kind, known = _reading(feature)
        yield position, kind, i in primaries, tuple(feature.spelling or ()), known


def _reading(feature: Feature) -> tuple[Any, Any]:
    if feature.kind in NUMERIC_KINDS:
        return feature.kind, feature.gap_numbers
    if feature.kind not in LEVEL_KINDS:
        return "zoned" if feature.timezone else feature.kind, ()
    sorts = [str(runtime._sort_of(level)) for level in feature.levels]
    keys = map(runtime._level, sorts, feature.levels, strict=True)
    codes = {key: code for code, key in enumerate(keys, 1)}
    return tuple(sorted(set(sorts))), codes | alias_codes(feature)


def _nodes(tree: TreePlan, classes: Sequence[Sequence[Any]], in_forest: bool) -> Iterator[str]:
    """Each node's literal. All but its classes are built-in numbers, which `repr` spells."""
    for node, inner in enumerate(tree.nodes):
        if inner:
            yield repr((tuple(map(_test, inner.tests)), inner.fallback, *inner.children))
            continue
        values = tuple(tuple(output[node].tolist()) for output in tree.values)
        if in_forest:
            yield repr((None, (), values))
        elif classes:
            outputs = zip(classes, tree.labels, strict=True)
            chosen = tuple(options[labels[node]] for options, labels in outputs)
            yield f"(None, {_literal(chosen)}, {values!r})"
        else:
            yield repr((None, tuple(value for (value,) in values), ()))


def _test(test: Test) -> tuple[Any, ...]:
    if isinstance(test, IsMissing):
        return test.input, None, None, {}, LEFT, RIGHT
    if isinstance(test, Cut):
        return test.input, test.cut, test.below, None, None, None
    if isinstance(test, OrderedCut):
        return test.input, test.cut, test.below, {}, test.rest, None
    sides = {code: side for side in (LEFT, RIGHT) for code in test.codes[side]}
    return test.input, None, None, sides, test.rest, None


def _literal(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(k)}: {_literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, datetime) and value.tzinfo:
        return f"datetime.fromisoformat({value.astimezone(UTC).isoformat()!r})"
    if isinstance(value, date | timedelta):
        return repr(value).removeprefix("datetime.")
    if isinstance(value, str):
        return ascii(str.__str__(value))  # a subclass could print anything
    return ascii(value)
