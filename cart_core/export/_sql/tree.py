"""One tree as SQL expressions: from converted inputs to a leaf, and from a leaf to a value."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from ..._model.tree import LEFT, RIGHT
from .._plan import InnerNode, IsMissing, TreePlan
from .decimals import ALL_DIGITS
from .dialects import Dialect
from .inputs import Input

#: The alternatives in each CASE of a look-up.
_FAN_OUT = 16


def leaf_stages(tree: TreePlan, inputs: Sequence[Input], node: str, max_nesting: int) -> list[str]:
    """Expressions that each go on from the one before, found in the column `node`.

    The last gives the leaf. There is only one, unless CASE would nest too deeply.
    """
    return _Speller(tree, inputs, max_nesting).stages(node)


class _Speller:
    """Nests only the child that needs less nesting; the other continues the same CASE.

    So k levels hold any tree of fewer than 2**(k + 1) leaves, however deep it is.
    """

    def __init__(self, tree: TreePlan, inputs: Sequence[Input], max_nesting: int) -> None:
        self._nodes, self._inputs = tree.nodes, inputs
        #: The levels of CASE that each subtree takes; 0 at a leaf, and where a later stage goes on.
        self._nesting = [0] * len(tree.nodes)
        self._reached: list[int] = []
        room = max_nesting - 2  # one level picks the subtree, and one asks the surrogates
        for node, inner in reversed(list(enumerate(tree.nodes))):
            if inner:
                less, more = sorted(self._nesting[child] for child in inner.children)
                if less == room:
                    for child in inner.children:
                        self._nesting[child] = 0
                    less = more = 0
                self._nesting[node] = max(less + 1, more)

    def stages(self, column: str) -> list[str]:
        stages = [self._case(0, "") if self._nodes[0] else "0"]
        while self._reached:
            roots, self._reached = self._reached, []
            whens = "".join(f"\n  WHEN {root} THEN {self._case(root, '  ')}" for root in roots)
            stages.append(f"CASE {column}{whens}\n  ELSE {column}\nEND")
        return stages

    def _case(self, node: int, indent: str) -> str:
        lines, deeper = ["CASE"], indent + "  "
        while inner := self._nodes[node]:
            side = min((1 - inner.fallback, inner.fallback), key=self._cost(inner).__getitem__)
            nested, node = inner.children[side], inner.children[1 - side]
            then = self._case(nested, deeper) if self._nesting[nested] else self._stop(nested)
            lines.append(f"{deeper}WHEN {self._goes(inner, side)} THEN {then}")
            if not self._nesting[node]:
                break
        return "\n".join([*lines, f"{deeper}ELSE {self._stop(node)}", f"{indent}END"])

    def _cost(self, inner: InnerNode) -> list[int]:
        return [self._nesting[child] for child in inner.children]

    def _stop(self, node: int) -> str:
        if self._nodes[node]:
            self._reached.append(node)
        return str(node)

    def _goes(self, inner: InnerNode, side: int) -> str:
        """A condition that is true only for the rows that go to this side."""
        primary = inner.tests[0]
        column = self._inputs[primary.input]
        if len(inner.tests) > 1:
            return f"CASE {' '.join(self._votes(inner, side))} END = 1"
        condition = column.goes(primary, side) or "0 = 1"
        takes_gaps = side == inner.fallback and not isinstance(primary, IsMissing)
        return f"({condition} OR {column.missing})" if takes_gaps else condition

    def _votes(self, inner: InnerNode, wanted: int) -> Iterator[str]:
        for test in inner.tests:
            for side in (LEFT, RIGHT):
                if condition := self._inputs[test.input].goes(test, side):
                    yield f"WHEN {condition} THEN {int(side == wanted)}"
        yield f"ELSE {int(inner.fallback == wanted)}"


def leaf_values(engine: Dialect, tree: TreePlan, output: int, node: str) -> Iterator[str]:
    """An output's value, or each of its probabilities, at the leaf in the column `node`."""
    leaves = tree.leaves
    for column in tree.values[output][leaves].T:
        yield look_up(node, leaves, list(map(engine.double, column.tolist())))


def plain_leaf_values(engine: Dialect, tree: TreePlan, output: int, node: str) -> Iterator[str]:
    """As `leaf_values`, but easier to read, at the price of a conversion for each row."""
    if engine.exact_digits < ALL_DIGITS:
        yield from leaf_values(engine, tree, output, node)
        return
    leaves = tree.leaves
    for column in tree.values[output][leaves].T:
        constants = list(map(engine.number_constant, column.tolist()))
        yield engine.to_double.format(look_up(node, leaves, constants))


def look_up(column: str, leaves: Sequence[int], constants: Sequence[str]) -> str:
    """The constant of the leaf in `column`. It searches, since engines try each WHEN in turn."""
    pairs = zip(leaves, constants, strict=True)
    runs = [next(run) for _, run in groupby(pairs, key=lambda pair: pair[1])]
    while len(runs) > 1:
        groups = [runs[start : start + _FAN_OUT] for start in range(0, len(runs), _FAN_OUT)]
        runs = [(group[0][0], _choose(column, group)) for group in groups]
    return runs[0][1]


def _choose(column: str, runs: Sequence[tuple[int, str]]) -> str:
    """Each run is the first leaf that has a value, and that value."""
    if len(runs) == 1:
        return runs[0][1]
    whens = [f"WHEN {column} < {runs[i + 1][0]} THEN {runs[i][1]}" for i in range(len(runs) - 1)]
    return "\n".join(["CASE", *[f"  {when}" for when in whens], f"  ELSE {runs[-1][1]}", "END"])
