from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from .._model.tree import Tree
from .._table import RowReader
from .._table.encoded import Columns, Encoded

KERNELS: str

class Walker:
    def __init__(self, tree: Tree, features: NDArray[Any], slots: NDArray[Any]) -> None: ...

class RowScorer:
    @property
    def model(self) -> Any: ...
    def __init__(
        self,
        model: Any,
        walkers: tuple[Walker, ...],
        reader: RowReader,
        labels: NDArray[Any] | None,
    ) -> None: ...

def look_up(
    walker: Walker,
    encoded: Encoded,
    per_node: NDArray[Any] | None,
    result: NDArray[Any],
    start: int,
    end: int,
) -> None: ...
def average(
    walkers: tuple[Walker, ...],
    encoded: Encoded,
    result: NDArray[Any],
    start: int = 0,
    end: int | None = None,
) -> None: ...
def first_cheapest(costs: NDArray[Any]) -> NDArray[Any]: ...
def encode_levels(columns: Columns, codes: NDArray[Any], starts: NDArray[Any]) -> NDArray[Any]: ...
def count_other(codes: NDArray[Any]) -> tuple[int, int]: ...
def look_up_labels(
    codes: dict[Any, float], values: Sequence[Any], takes_text: bool
) -> tuple[NDArray[Any], list[int]]: ...

class RowMethods:
    def predict_one(self, row: Any) -> Any: ...
    def _first_leaf(self, row: Any) -> int: ...

class ClassRowMethods(RowMethods):
    def predict_proba_one(self, row: Any) -> Any: ...
