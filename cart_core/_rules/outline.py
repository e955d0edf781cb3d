"""What a person looks at while editing: the numbered nodes, and the splits to choose among."""

from collections.abc import Iterable
from itertools import pairwise

from .._model.model import TIE, Model
from .._support.text import amount, columns
from .conditions import walk
from .node_view import NodeSplit
from .outcomes import Outcomes

#: Deeper nodes get no more indent, which would make a long chain's text quadratic.
_MAX_INDENT = 30


def outline(model: Model) -> str:
    """A line for each node, with its number, the test that leads to it and its prediction."""
    outcomes, depths = Outcomes(model), model.tree.nodes["depth"].tolist()
    width, edited, lines = len(str(len(depths) - 1)), set(model.edited), []
    for visit in walk(model, with_conditions=False):
        node, indent = visit.node, "  " * min(depths[visit.node], _MAX_INDENT)
        outcome = f"{outcomes.prediction(node)}  ({outcomes.support(node)})"
        mark = "  [split by hand]" * (node in edited)
        lines.append(f"{node:{width}}  {indent}{visit.test or 'all rows'}: {outcome}{mark}")
    return "\n".join(lines)


class Candidates(list[NodeSplit]):
    """Each column's best split at a node, best first. It prints as a table."""

    def __init__(self, splits: Iterable[NodeSplit], n_rows: int) -> None:
        super().__init__(splits)
        self._n_rows = n_rows

    def __repr__(self) -> str:
        gains = [split.improvement or 0.0 for split in self]
        rows = [
            (amount(gain), f"{self._n_rows - split.n_rows:,}", split.text)
            for gain, split in zip(gains, self, strict=True)
        ]
        table = [*columns([("Improvement", "Missing", "Goes left"), *rows], ">><")]
        if any(later > gain * (1 + TIE) for gain, later in pairwise(gains)):
            table.append("In the search's order: level_penalty holds back splits of categories.")
        return "\n".join(table) if rows else "No column can split this node."
