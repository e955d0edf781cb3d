"""A model as one C file: its tables and output functions, set into `template.c`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from importlib.resources import files
from itertools import accumulate
from string import Template

import numpy as np

from ..._model.schema import LEVEL_KINDS, Feature
from ..._model.tree import LEFT, RIGHT
from ..._model.unwrap import fitted_of
from .._constants import class_texts
from .._plan import Cut, IsMissing, OrderedCut, Plan, Subset, first_nodes, make_plan
from .._portable import level_codes, takes_text
from .._unread_text import warn_of_unread_text
from .functions import functions_for

#: The code of a text that means a gap.
_GAP = -1
_KINDS = {Cut: "CUT", OrderedCut: "RANK", Subset: "SUBSET", IsMissing: "IS_MISSING"}
_UNITS = {
    "number": "a number",
    "boolean": "0 or 1",
    "date": "microseconds from 1970-01-01 to the day's midnight",
    "datetime": "microseconds since 1970-01-01",
    "duration": "microseconds",
}


def to_c(model: object, *, prefix: str = "cart") -> str:
    """Return one C99 file that scores a row, with no dependency and no allocation.

    A row is an array of doubles in the order of the training table, with NaN for a missing value.
    The file defines ``cart_predict(row)``, ``cart_leaf(row)``, a classifier's
    ``cart_probabilities(row)``, and functions that turn categories into doubles. Its opening
    comment says what each column takes. It is ASCII, and also compiles as C++. A forest has
    ``cart_leaves(row, leaves)``, and writes its probabilities to an array of the caller's.
    A survival tree has ``cart_median(row)``.

    Parameters
    ----------
    model : CARTClassifier, CARTRegressor, ForestClassifier or ForestRegressor
        Fitted.
    prefix : str, default="cart"
        Starts every name, so that one program can hold several models.
    """
    if not (isinstance(prefix, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", prefix)):
        raise ValueError(f"prefix must be a C name that starts with a letter, not {prefix!r}.")
    fitted = fitted_of(model)
    plan = make_plan(fitted)
    warn_of_unread_text(plan, "C")
    tables = _Tables(prefix)
    tables.add_trees(plan)
    n_levels = tables.add_levels(plan)
    tables.add_outputs(plan)

    names = {"prefix": prefix, "PREFIX": prefix.upper()}
    functions = functions_for(plan)
    declarations = "\n".join(f"/* {f.comment} */\n{f.signature};" for f in functions)
    definitions = "\n\n".join(f"{f.signature}\n{{\n    {f.body}\n}}" for f in functions)
    template = files("cart_core.export._c").joinpath("template.c").read_text("ascii")
    return Template(template).substitute(
        names,
        kind="forest" if plan.is_forest else "tree",
        features=_comment(_describe_inputs(plan, prefix)),
        outputs=_comment(_describe_outputs(plan)),
        indices="\n".join(_indices(fitted.schema.names, prefix.upper())),
        n_features=len(fitted.schema.features),
        n_trees=len(plan.trees),
        n_outputs=len(plan.outputs),
        n_classes=sum(len(output.classes) for output in plan.outputs),
        n_levels=n_levels,
        tables=tables.source(),
        declarations=Template(declarations).substitute(names),
        definitions=Template(definitions).substitute(names),
    )


class _Tables:
    """The file's static arrays."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._arrays: list[str] = []
        # Bytes as numbers have no escapes, trigraphs, source encoding or limit on length.
        self._text = bytearray()

    def add_trees(self, plan: Plan) -> None:
        roots, positions = first_nodes(plan.trees), plan.positions
        rooted = zip(roots, plan.trees, strict=True)
        nodes, n_leaves = [], 0
        tests: list[str] = []
        codes: list[int] = []
        for root, inner in ((root, inner) for root, tree in rooted for inner in tree.nodes):
            if inner is None:
                nodes.append(f"{{0, 0, {{{n_leaves}, 0}}, 0}}")
                n_leaves += 1
                continue
            span, (left, right) = (f"{len(tests)}, {len(tests) + len(inner.tests)}", inner.children)
            nodes.append(f"{{{span}, {{{root + left}, {root + right}}}, {inner.fallback}}}")
            for test in inner.tests:
                first = len(codes)
                if isinstance(test, Subset):
                    codes += sorted(
                        2 * c + side for side in (LEFT, RIGHT) for c in test.codes[side]
                    )
                cut, below = (
                    (test.cut, test.below) if isinstance(test, Cut | OrderedCut) else (0.0, 0)
                )
                rest = test.rest if isinstance(test, OrderedCut | Subset) else None
                kind = f"{self._prefix.upper()}_{_KINDS[type(test)]}"
                where = f"{positions[test.input]}, {first}, {len(codes)}"
                sides = f"{below}, {-1 if rest is None else rest}"
                tests.append(f"{{{_double(cut)}, {where}, {kind}, {sides}}}")
        self._add_structs("node", nodes, "{0, 0, {0, 0}, 0}")
        self._add_structs("test", tests, "{0.0, 0, 0, 0, 0, 0, 0}")
        self._add_numbers("int32_t", "codes", map(str, codes))
        if plan.is_forest:
            self._add_numbers("int32_t", "roots", map(str, roots))

    def add_levels(self, plan: Plan) -> int:
        """Returns their number."""
        rows = []
        for position, feature in zip(plan.positions, plan.inputs, strict=True):
            codes = {_sort_key(key): code or _GAP for key, code in level_codes(feature).items()}
            for (length, text, number), code in sorted(codes.items()):
                rows.append(
                    f"{{{_double(number)}, {position}, {length}, {len(self._text)}, {code}}}"
                )
                self._text += text
        self._add_structs("level", rows, "{0.0, 0, 0, 0, 0}")
        return len(rows)

    def add_outputs(self, plan: Plan) -> None:
        values = np.vstack([np.hstack(tree.values)[tree.leaves] for tree in plan.trees])
        self._add_numbers("double", "leaf_values", map(_double, values.ravel().tolist()), 4)
        if plan.medians is not None:
            self._add_numbers("double", "leaf_medians", map(_double, plan.medians.values()), 4)
        if not plan.classifies:
            return
        starts: list[int] = []
        for output in plan.outputs:
            for text in class_texts(output):
                starts.append(len(self._text))
                self._text += _utf8(text) + b"\0"
        edges = list(accumulate((len(output.classes) for output in plan.outputs), initial=0))
        if plan.is_forest:
            self._add_numbers("int32_t", "class_ends", map(str, edges[1:]))
        else:
            numbers = np.stack(plan.tree.labels, 1)[plan.tree.leaves] + edges[:-1]
            self._add_numbers("int32_t", "leaf_classes", map(str, numbers.ravel()))
        self._add_numbers("int32_t", "class_starts", map(str, starts))

    def source(self) -> str:
        self._add_numbers("unsigned char", "text", map(str, self._text))
        return "\n\n".join(self._arrays)

    def _add_structs(self, name: str, rows: list[str], unused: str) -> None:
        self._add(f"struct {self._prefix}_{name}", f"{name}s", [*rows, unused], 1)

    def _add_numbers(self, type_: str, name: str, items: Iterable[str], per_line: int = 16) -> None:
        self._add(type_, name, [*items, "0"], per_line)

    def _add(self, type_: str, name: str, items: list[str], per_line: int) -> None:
        lines = (", ".join(items[i : i + per_line]) for i in range(0, len(items), per_line))
        body = "".join(f"    {line},\n" for line in lines)
        self._arrays.append(f"static const {type_} {self._prefix}_{name}[] = {{\n{body}}};")


def _double(value: float) -> str:
    return repr(value).replace("inf", "HUGE_VAL")


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _sort_key(level: str | float) -> tuple[int, bytes, float]:
    """The length, bytes and number by which the file finds a level."""
    if isinstance(level, str):
        return len(_utf8(level)), _utf8(level), 0.0
    return -1, b"", level


def _describe_inputs(plan: Plan, prefix: str) -> Iterator[str]:
    for position, feature in zip(plan.positions, plan.inputs, strict=True):
        yield f"[{position}] {feature.name!a}: {_how_to_pass(feature, prefix)}"


def _how_to_pass(feature: Feature, prefix: str) -> str:
    if feature.kind not in LEVEL_KINDS:
        return _UNITS[feature.kind] + (", in UTC" if feature.timezone else "")
    if takes_text(feature):
        return f"{prefix}_text_level of the text"
    is_time = isinstance(feature.levels[0], date | timedelta)
    return f"{prefix}_number_level of the {'microseconds' if is_time else 'number'}"


def _describe_outputs(plan: Plan) -> Iterator[str]:
    number = 0
    for output in plan.outputs:
        yield ascii(output.name)
        for text in class_texts(output):
            yield f"  class {number}: {text!a}"
            number += 1


def _comment(lines: Iterable[str]) -> str:
    """Lines inside a block comment, which nothing in them may end, nest in or make a trigraph."""
    text = "\n".join(f" *   {line}" for line in lines) or " *   none"
    return re.sub(r"(?<=\*)/|/(?=\*)|(?<=\?)\?", lambda found: f"\\x{ord(found[0]):x}", text)


def _indices(names: Sequence[str], prefix: str) -> Iterator[str]:
    """A constant for each column whose name gives one that no other column shares."""
    words = ["_".join(re.findall("[A-Z0-9]+", name.upper()))[:40] for name in names]
    counts = Counter(words)
    for position, word in enumerate(words):
        if word and counts[word] == 1:
            yield f"#define {prefix}_FEATURE_{word} {position}"
