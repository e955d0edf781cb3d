"""The class shares of a forest's tree, where a full row for each node would be too large."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core._score import expand_shares

#: A class's position takes two bytes.
MAX_SPARSE_CLASSES = 1 << 16


class LeafShares(NamedTuple):
    """Each leaf lists its shares of some classes. Any other has the root's share times a scale.

    An inner node other than the root has the mean of its children's shares, by their weights.
    """

    root: NDArray[np.float64]
    #: For each node; 0 at an inner one.
    scales: NDArray[np.float64]
    #: Where each node's classes start, and then where the last one's end. An inner node has none.
    starts: NDArray[np.intp]
    #: Ascending within each leaf.
    classes: NDArray[np.uint16]
    #: The share of each of those.
    listed: NDArray[np.float64]

    def expanded(self, nodes: NDArray[Any]) -> NDArray[np.float64]:
        """As `Tree.values`."""
        return expand_shares(self, nodes)

    def owners(self) -> NDArray[np.intp]:
        """The leaf of each of `classes`."""
        return np.repeat(np.arange(len(self.scales)), np.diff(self.starts))

    def take_classes(self, places: NDArray[np.intp]) -> LeafShares:
        """With the classes in another order: the new class k is the old ``places[k]``."""
        classes = places.argsort().astype(np.uint16)[self.classes]
        order = np.argsort(self.owners() * len(places) + classes)
        return self._replace(
            root=self.root[places], classes=classes[order], listed=self.listed[order]
        )
