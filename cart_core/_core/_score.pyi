from typing import Any

from numpy.typing import NDArray

from .._model.leaf_shares import LeafShares
from .._model.tree import AnyTree
from .._table import RowReader
from .._table.encoded import Encoded

KERNELS: str

class CompiledTree:
    def __init__(self, tree: AnyTree, features: NDArray[Any], operands: NDArray[Any]) -> None: ...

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
def look_up_each(
    trees: tuple[CompiledTree, ...], encoded: Encoded, per_node: NDArray[Any], result: NDArray[Any]
) -> None: ...
def average(
    trees: tuple[CompiledTree, ...],
    encoded: Encoded,
    result: NDArray[Any],
    start: int = 0,
    end: int | None = None,
) -> None: ...
def first_cheapest(terms: NDArray[Any], base: float, factor: float) -> NDArray[Any]: ...
def expand_shares(leaf_shares: LeafShares, node_array: NDArray[Any]) -> NDArray[Any]: ...
def list_shares(
    values: NDArray[Any], rows: NDArray[Any], room: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]: ...
def sum_over_rows(
    tree: AnyTree,
    values: NDArray[Any],
    encoded: Encoded,
    rows: NDArray[Any],
    weights: NDArray[Any] | None,
    feature: int,
    grid: NDArray[Any],
) -> NDArray[Any]: ...
def shares_below(
    parents: NDArray[Any],
    per_weight: NDArray[Any],
    inherited: NDArray[Any],
    leaves: NDArray[Any],
    weights: NDArray[Any],
    nodes: NDArray[Any],
    n_first: NDArray[Any],
    order: NDArray[Any],
) -> NDArray[Any]: ...
def join_picks(
    found: NDArray[Any], start: int, n_rows: int
) -> tuple[NDArray[Any], NDArray[Any]]: ...
def pick_rows(
    node_array: NDArray[Any],
    rows: NDArray[Any],
    starts: NDArray[Any],
    weights: NDArray[Any] | None,
    min_size: int,
    offset: float,
    picks: NDArray[Any],
) -> None: ...

class RowMethods:
    def predict_one(self, row: Any) -> Any: ...
    def _first_leaf(self, row: Any) -> int: ...
    def _all_leaves(self, row: Any) -> tuple[Any, NDArray[Any]]: ...

class ClassRowMethods(RowMethods):
    def predict_proba_one(self, row: Any) -> Any: ...
