from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._fitting.objective import Objective
from .._model.tree import GrownTree, Tree
from .._table.encoded import Encoded

def set_complexities(node_array: NDArray[Any]) -> None: ...
def divide_by_root(tree: GrownTree) -> tuple[float, float]: ...
def pruning_sequence(node_array: NDArray[Any], lowest_cp: float) -> dict[str, NDArray[Any]]: ...
def subtree(tree: GrownTree | Tree, cp: float) -> tuple[NDArray[Any], ...]: ...
def held_out_losses(
    tree: GrownTree,
    encoded: Encoded,
    objective: Objective,
    row_array: NDArray[np.intp],
    weight_array: NDArray[np.float64] | None,
    price_array: NDArray[np.float64],
    strength_array: NDArray[np.float64],
) -> NDArray[np.float64]: ...
def held_out_credit(
    tree: GrownTree,
    encoded: Encoded,
    objective: Objective,
    row_array: NDArray[np.intp],
    weight_array: NDArray[np.float64] | None,
) -> NDArray[np.float64]: ...
def shrink(grown: GrownTree, objective: Objective, strength: float) -> None: ...
def set_movements(grown: GrownTree) -> None: ...
def find_leaves(tree: Tree, encoded: Encoded, n_rows: int) -> NDArray[np.intp]: ...
def add_leaf_values(
    tree: GrownTree,
    encoded: Encoded,
    objective: Objective,
    row_array: NDArray[np.intp],
    place_array: NDArray[np.intp],
    strength_array: NDArray[np.float64],
    sum_array: NDArray[np.float64],
) -> None: ...
