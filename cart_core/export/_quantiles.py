"""A tree's quantiles as outputs of their own, which every export can then write."""

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._model.forest import Forest
from .._model.model import Target
from .._model.unwrap import fitted_of
from .._parameters.quantiles import COVERAGE, check_coverage, check_quantiles
from .._scoring.result_columns import BOUNDS, quantile_names


def with_interval(model: Any, coverage: float = COVERAGE) -> Any:
    """Return a tree for any export, with three outputs: the prediction, ``lower`` and ``upper``.

    Parameters
    ----------
    model : CARTRegressor
        Fitted with ``quantiles=True``. The result holds none of its training rows.
    coverage : float, default=0.9
        As for `predict_interval`.
    """
    return _with_outputs(model, check_coverage(coverage), BOUNDS)


def with_quantiles(model: Any, q: Any) -> Any:
    """As `with_interval`, with an output such as ``quantile_0.25`` for each share in `q`."""
    shares = check_quantiles(q)
    return _with_outputs(model, shares, quantile_names(shares))


def _with_outputs(estimator: Any, shares: tuple[float, ...], names: Sequence[str]) -> Any:
    model = fitted_of(estimator)
    if isinstance(model, Forest):
        raise ValueError(
            "A forest's quantiles come from the training rows in all of a row's leaves together, "
            "so they are no value per leaf that an export could hold. Export a single tree's, or "
            "save the forest and call predict_interval."
        )
    values = np.hstack([model.tree.values, model.distribution.quantiles(shares)])
    result = copy.copy(estimator).set_params(quantiles=False)
    result.model_ = dataclasses.replace(
        model,
        target=Target((*model.target.names, *names)),
        tree=dataclasses.replace(model.tree, values=values),
        observed_values=None,
        leaf_rows=None,
        calibration=None,
    )
    return result
