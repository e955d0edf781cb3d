from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .._fitting.growth import Start
from .._fitting.objective import Objective
from .._fitting.observations import Observations
from .._model.tree import GrownTree, Tree
from .._parameters.criteria import Criterion
from .._parameters.settings import Settings
from .._table.encoded import Encoded

KERNELS: str

def split_sums(
    criterion: Criterion,
    sums: NDArray[np.float64],
    sizes: NDArray[np.int32],
    is_ordered: bool,
    min_size: int,
) -> tuple[float, list[int]] | None: ...

class GivenSplitError(ValueError):
    node: int
    fault: str

class Presort:
    @property
    def n_cells(self) -> int: ...
    def __init__(self, encoded: Encoded, kinds: bytes, notations: bytes) -> None: ...
    def sort(self, first: int, last: int, monitor: Callable[[float], None]) -> None: ...

class Training:
    def __init__(
        self,
        presort: Presort,
        objective: Objective,
        observations: Observations,
        settings: Settings,
        histogram_cost: float,
    ) -> None: ...
    def place_cut(self, feature: int, low: float, high: float) -> float: ...

class Sample:
    def __init__(
        self,
        training: Training,
        ids: NDArray[np.int32],
        weights: NDArray[np.float64] | None,
        counts: NDArray[np.int32] | None,
        y: NDArray[np.float64] | None,
        monitor: Callable[[float], None],
        *,
        start: Start,
        given: Tree | GrownTree | None,
        keeps_details: bool,
        samples_surrogates: bool,
        takes_presort: bool,
    ) -> None: ...

class Grower:
    def __init__(self, sample: Sample, monitor: Callable[[float], None]) -> None: ...
    def grow_root(
        self, max_deferred_rows: int = 0, team: Callable[[int], None] | None = None
    ) -> list[tuple[int, bytes]]: ...
    def assist(self, lead: Grower, first: int, last: int) -> None: ...
    def grow_subtree(self, subtree: bytes) -> tuple[int, int, int]: ...
    def records(self) -> list[NDArray[np.uint8]]: ...
