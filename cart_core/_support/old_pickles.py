"""Lets a pickle from release 0.1.0 find its classes, whose modules have moved since."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

#: For each module that such a pickle may name: where it is now, and what pickles take from it.
_MOVED = {
    "_base": ("_estimators.protocol", ["not_fitted_error"]),
    "_classifier": ("_estimators.classifier", ["CARTClassifier"]),
    "_regressor": ("_estimators.regressor", ["CARTRegressor"]),
    "_forest_estimators": ("_estimators.forests", ["ForestClassifier", "ForestRegressor"]),
    "_tree": ("_model.tree", ["Tree"]),
    "_schema": ("_model.schema", ["Feature", "Schema", "Spellings"]),
    "_cp_table": ("_model.cp_table", ["CpTable"]),
    "_forest": ("_model.forest", ["Forest"]),
    "_routing": ("_model.routing", ["Routing", "Split"]),
    "_evaluation._result": ("metrics._evaluation.result", ["Evaluation", "Figures"]),
    "_conditions": ("_rules.conditions", ["Flag", "LevelRange", "LevelSet", "Presence", "Range"]),
    "_explanation": ("_rules.explanation", ["Decision", "Explanation"]),
    "_node_view": ("_rules.node_view", ["Node", "NodeSplit", "NodeView"]),
    "_summary": ("_rules.summary", ["Summary"]),
    "_wording": ("_rules.outcomes", ["Outcomes"]),
}


class _Alias(ModuleType):
    """Imports the real module only when a pickle asks for one of its classes."""

    def __getattr__(self, name: str) -> Any:
        module, names = _MOVED[self.__name__.removeprefix("cart_core.")]
        if name not in names:
            raise AttributeError(name)
        return getattr(import_module(f"cart_core.{module}"), name)


for _name in _MOVED:
    sys.modules[f"cart_core.{_name}"] = _Alias(f"cart_core.{_name}")
