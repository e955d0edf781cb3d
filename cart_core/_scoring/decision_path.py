"""The nodes on each row's path, as a sparse matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.tree import Tree


def decision_path(tree: Tree, leaves: NDArray[np.intp]) -> Any:
    try:
        from scipy.sparse import csr_matrix
    except ImportError as error:
        raise ImportError("decision_path needs SciPy. Run: pip install scipy") from error

    nodes, parents = tree.nodes, tree.parents()
    ends = np.cumsum(nodes["depth"][leaves] + 1, dtype=np.int64)
    indptr = np.concatenate([[0], ends])
    indices = np.zeros(indptr[-1], np.int32)
    # Every path is written from its leaf upwards, a node at a time. The root, 0, is there already.
    current, places = leaves, ends - 1
    while (below_root := current > 0).any():
        current, places = current[below_root], places[below_root]
        indices[places] = current
        current, places = parents[current], places - 1
    ones = np.ones(len(indices), np.intp)
    return csr_matrix((ones, indices, indptr), shape=(len(leaves), len(nodes)))
