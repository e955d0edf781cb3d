from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.tree import Tree
from .._table.encoded import Encoded

def count_path_features(nodes: NDArray[Any], splits: NDArray[Any], n_features: int) -> int: ...
def add_shap_values(
    tree: Tree,
    points: NDArray[np.float64],
    weights: NDArray[np.float64],
    encoded: Encoded,
    result: NDArray[np.float64],
    start: int,
    end: int,
) -> None: ...
