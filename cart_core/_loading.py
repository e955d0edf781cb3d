"""Turn a model file back into the estimator that wrote it."""

import os
from typing import TYPE_CHECKING

from ._classifier import CARTClassifier
from ._model import Model
from ._regressor import CARTRegressor

if TYPE_CHECKING:
    from ._forest_estimators import ForestClassifier, ForestRegressor


def load(
    path: str | os.PathLike[str],
) -> "CARTClassifier | CARTRegressor | ForestClassifier | ForestRegressor":
    """Read a fitted estimator from a file that its `save` method wrote.

    The file holds no code, and loading runs none.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    CARTClassifier, CARTRegressor, ForestClassifier or ForestRegressor
    """
    from ._model_file import read
    from ._pickling import EARLIER_VALUES

    model, name, parameters = read(path)
    kinds = (CARTRegressor, CARTClassifier) if isinstance(model, Model) else _forest_kinds()
    estimator = kinds[bool(model.target.classes)]()
    if name != estimator._saved_as:
        raise ValueError(
            f"{path} says that it holds a {name!r}, but its model is a {estimator._saved_as}'s. "
            "The file is damaged, or needs a newer cart-core."
        )
    # A parameter that only a later version knows has no bearing on a tree that is already fitted.
    known, parameters = estimator.get_params(), EARLIER_VALUES | parameters
    estimator.set_params(**{key: value for key, value in parameters.items() if key in known})
    estimator.model_ = model
    return estimator


def _forest_kinds() -> "tuple[type[ForestRegressor], type[ForestClassifier]]":
    from ._forest_estimators import ForestClassifier, ForestRegressor

    return ForestRegressor, ForestClassifier
