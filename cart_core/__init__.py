"""Classification and regression trees: raw tables in, readable rules out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._estimators.classifier import CARTClassifier
from ._estimators.distilling import distil
from ._estimators.forests import ForestClassifier, ForestRegressor
from ._estimators.loading import load
from ._estimators.protocol import NotFittedError
from ._estimators.regressor import CARTRegressor
from ._estimators.survival import CARTSurvival, ForestSurvival

# Pickles name each class by its place here, so that the modules behind them are free to move.
from ._model_file import Described as Described
from ._support import forks as _forks  # noqa: F401
from ._support import old_pickles as _old_pickles  # noqa: F401
from ._support.version import __version__
from ._table import LevelsWarning

if TYPE_CHECKING:
    from . import dask as dask
    from . import datasets as datasets
    from . import export as export
    from . import metrics as metrics
    from . import spark as spark
    from ._review import Comparison, Stability, compare, stability
    from ._scoring.dependence import PartialDependence, partial_dependence
    from .metrics._evaluation import Evaluation, evaluate, evaluate_predictions

__all__ = [
    "CARTClassifier",
    "CARTRegressor",
    "CARTSurvival",
    "Comparison",
    "Evaluation",
    "ForestClassifier",
    "ForestRegressor",
    "ForestSurvival",
    "LevelsWarning",
    "NotFittedError",
    "PartialDependence",
    "Stability",
    "__version__",
    "compare",
    "distil",
    "evaluate",
    "evaluate_predictions",
    "load",
    "partial_dependence",
    "stability",
]

# Imported on first use, so that a process that only scores stays small.
_LAZY_MODULES = ("dask", "datasets", "export", "metrics", "plot", "report", "spark")
_EVALUATION = ("Evaluation", "evaluate", "evaluate_predictions")
_LAZY_NAMES = dict.fromkeys(_EVALUATION, "metrics._evaluation")
_LAZY_NAMES |= dict.fromkeys(("PartialDependence", "partial_dependence"), "_scoring.dependence")
_LAZY_NAMES |= dict.fromkeys(("Comparison", "Stability", "compare", "stability"), "_review")


def __getattr__(name: str) -> Any:
    if name in _LAZY_MODULES:
        return import_module(f".{name}", __name__)
    if name in _LAZY_NAMES:
        return getattr(import_module(f".{_LAZY_NAMES[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY_MODULES, *_LAZY_NAMES})
