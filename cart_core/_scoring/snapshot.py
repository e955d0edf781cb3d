"""What scoring on Dask and on Spark share: the model as it travels, and the columns it needs."""

import pickle
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.model import Target
from .._model.unwrap import fitted_of
from .._table.encoding import match_names


class Snapshot:
    """A snapshot of a fitted estimator, which a later refit does not change."""

    def __init__(self, model: Any, dumps: Callable[[Any], bytes]) -> None:
        copy = model.__new__(type(model))
        # The engine already runs a task on each core.
        vars(copy).update(vars(model), n_jobs=model.n_jobs or 1)
        self.data = dumps(copy)

    def __reduce__(self) -> tuple[Any, ...]:
        """It arrives as the estimator itself."""
        return pickle.loads, (self.data,)


def target_of(model: Any) -> Target:
    """What a user's estimator predicts, or an error if it is unfitted or not one of ours."""
    return fitted_of(model).target


def needed_columns(model: Any, names: Sequence[str]) -> list[int]:
    """Where the columns that a model reads are among `names`. An engine need load no others."""
    fitted, scorer = model._compile()
    return match_names(tuple(names), fitted.schema, scorer.used, type(model).__name__)


def by_output(target: Target, predicted: NDArray[Any]) -> list[NDArray[Any]]:
    """The result of `predict` as a column for each output, in the type of its own classes."""
    columns = predicted.reshape(len(predicted), len(target.names)).T
    types = [classes.dtype for classes in target.classes] or [columns.dtype] * len(columns)
    return [column.astype(dtype, copy=False) for column, dtype in zip(columns, types, strict=True)]


def all_probabilities(model: Any, X: Any) -> NDArray[np.float64]:
    """The result of `predict_proba`, with the outputs side by side."""
    found = model.predict_proba(X)
    return np.hstack(found) if isinstance(found, list) else np.asarray(found)
