"""What scoring on Dask and on Spark share: the model as it travels, and the columns it needs."""

import pickle
from collections.abc import Callable, Sequence
from typing import Any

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


def needed_columns(model: Any, names: Sequence[str]) -> list[int]:
    """Where the columns that a model reads are among `names`. An engine need load no others."""
    fitted = fitted_of(model)
    return match_names(tuple(names), fitted.schema, fitted.used_features, type(model).__name__)
