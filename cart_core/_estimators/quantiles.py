"""The quantiles and intervals of the regression tree and the regression forest."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.model import Model
from .._parameters.quantiles import COVERAGE, check_coverage, check_quantiles
from .._scoring.quantiles import quantiles
from .base import Regressor


class QuantileRegressor(Regressor):
    """A regressor with the parameter `quantiles`."""

    quantiles: bool

    def predict_quantiles(self, X: Any, q: Any) -> NDArray[np.float64]:
        """Predict the values below which some shares of rows like these fall.

        It needs a fit with ``quantiles=True``. A larger share never gives a smaller value, and
        all lie within the range of the training targets.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            As for `predict`.
        q : float or list of float
            Shares from 0 to 1, in any order. 0.5 is the median.

        Returns
        -------
        ndarray of shape (n_rows, n_quantiles)
        """
        shares = check_quantiles(q)
        return self._answer("predict_quantiles", X, partial(quantiles, shares), shares)

    def predict_interval(self, X: Any, coverage: float = COVERAGE) -> NDArray[np.float64]:
        """Predict bounds that hold this share of new rows' targets, with as many above as below.

        It needs a fit with ``quantiles=True``. The share is an average over rows like the
        training rows, and counts a target that equals a bound as inside.

        Returns
        -------
        ndarray of shape (n_rows, 2)
            The lower bound, then the upper.
        """
        return self.predict_quantiles(X, check_coverage(coverage))

    def predict_quantiles_one(self, row: Any, q: Any) -> NDArray[np.float64]:
        """Return `predict_quantiles` for one row, which is as for `predict_one`."""
        return self._quantiles_of(row, check_quantiles(q))

    def predict_interval_one(self, row: Any, coverage: float = COVERAGE) -> NDArray[np.float64]:
        """Return the lower and the upper bound for one row, which is as for `predict_one`."""
        return self._quantiles_of(row, check_coverage(coverage))

    def _quantiles_of(self, row: Any, shares: tuple[float, ...]) -> NDArray[np.float64]:
        model, leaves = self._all_leaves(row)
        if isinstance(model, Model):
            return np.array(model.distribution.quantiles(shares)[leaves.item()])
        found = model.distribution.look_up(leaves)
        return np.asarray(model.distribution.quantiles(found, shares)[0])
