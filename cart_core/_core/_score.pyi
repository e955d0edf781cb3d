from typing import Any

from numpy.typing import NDArray

from .._model.tree import Tree
from .._table import RowReader
from .._table.encoded import Encoded

KERNELS: str

class CompiledTree:
    def __init__(self, tree: Tree, features: NDArray[Any], operands: NDArray[Any]) -> None: ...

class RowScorer:
    @property
    def model(self) -> Any: ...
    def __init__(
        self,
        model: Any,
        trees: tuple[CompiledTree, ...],
        reader: RowReader,
        labels: NDArray[Any] | None,
    ) -> None: ...

def look_up(
    tree: CompiledTree,
    encoded: Encoded,
    per_node: NDArray[Any] | None,
    result: NDArray[Any],
    start: int,
    end: int,
) -> None: ...
def average(
    trees: tuple[CompiledTree, ...],
    encoded: Encoded,
    result: NDArray[Any],
    start: int = 0,
    end: int | None = None,
) -> None: ...
def first_cheapest(costs: NDArray[Any]) -> NDArray[Any]: ...

class RowMethods:
    def predict_one(self, row: Any) -> Any: ...
    def _first_leaf(self, row: Any) -> int: ...

class ClassRowMethods(RowMethods):
    def predict_proba_one(self, row: Any) -> Any: ...
