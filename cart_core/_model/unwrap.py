"""The fitted model inside an estimator, for the functions that take one as an argument."""

from typing import Any

from .forest import Forest
from .model import Model

_PASS_THE_MODEL = "If it is a pipeline or a search, pass the model inside it."


def is_ours(estimator: object) -> bool:
    """Whether this is a tree or a forest of cart_core, fitted or not."""
    return hasattr(estimator, "_saved_as")


def fitted_of(estimator: Any, remedy: str = _PASS_THE_MODEL) -> Model | Forest:
    """The fitted tree or forest of an estimator that a user passed."""
    if not is_ours(estimator):
        raise TypeError(
            f"Expected a fitted tree or forest of cart_core, got {type(estimator).__name__}. "
            + remedy
        )
    fitted: Model | Forest = estimator._model
    return fitted


def model_of(estimator: object) -> Model:
    """As `fitted_of`, for what shows a single tree."""
    fitted = fitted_of(estimator)
    if isinstance(fitted, Forest):
        raise TypeError(
            f"This shows a single tree, but the model is a forest of {len(fitted.trees):,}. "
            "Pass one of its trees, such as model.estimators_[0]."
        )
    return fitted
