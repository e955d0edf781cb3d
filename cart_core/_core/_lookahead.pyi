from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .._fitting.lookahead.shape import Budget
from .._fitting.lookahead.terms import Terms

def rank_columns(columns: NDArray[np.float64]) -> NDArray[np.int32]: ...
def choose_split(
    ranks: NDArray[np.int32],
    ids: NDArray[np.intp],
    rows: NDArray[np.float64],
    constant: float,
    terms: Terms,
    budget: Budget,
    monitor: Callable[[float], None],
) -> tuple[int, bool, NDArray[np.uint8], tuple[int, int]] | None: ...
