"""Turn a model file back into the estimator that wrote it.

All that loading needs is imported with the package. An import holds a lock, and a process that
forks while another thread is importing would wait for that lock for ever.
"""

import os
from typing import Any

from .._model.model import Model
from .._model_file import read
from .classifier import CARTClassifier
from .forests import ForestClassifier, ForestRegressor
from .pickling import EARLIER_VALUES
from .regressor import CARTRegressor
from .survival import CARTSurvival, ForestSurvival

_TREES = {"classes": CARTClassifier, "values": CARTRegressor, "survival": CARTSurvival}
_FORESTS = {"classes": ForestClassifier, "values": ForestRegressor, "survival": ForestSurvival}


def load(
    path: str | os.PathLike[str],
) -> (
    CARTClassifier
    | CARTRegressor
    | CARTSurvival
    | ForestClassifier
    | ForestRegressor
    | ForestSurvival
):
    """Read a fitted estimator from a file that its `save` method wrote.

    The file holds no code, and loading runs none.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    estimator
        The tree or forest, of the class that saved it.
    """
    model, name, parameters = read(path)
    kinds = _TREES if isinstance(model, Model) else _FORESTS
    estimator: Any = kinds["survival" if model.target.survival else model.target.kind]()
    if name != estimator._saved_as:
        raise ValueError(
            f"{path} says that it holds a {name!r}, but its model is a {estimator._saved_as}'s. "
            "The file is damaged, or needs a newer cart-core."
        )
    # A parameter that only a later version knows has no bearing on a tree that is already fitted.
    known, parameters = estimator.get_params(), EARLIER_VALUES | parameters
    estimator.set_params(**{key: value for key, value in parameters.items() if key in known})
    estimator.model_ = model
    return estimator  # type: ignore[no-any-return]
