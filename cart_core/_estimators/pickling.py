"""An estimator's state in a pickle: its attributes, with the model as the bytes of a model file."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._model.forest import Forest
from .._model.model import Model
from .._model_file import dumps, loads

#: The value that each parameter had, in effect, before it existed. A stored model that lacks the
#: parameter was fitted that way, and is refitted that way.
EARLIER_VALUES: dict[str, Any] = {
    "repeats": "rows",
    "round_cuts": False,
    "shrinkage": 0.0,
    "missing_side": "surrogates",
    "interaction_cst": None,
    "feature_costs": None,
}
_EARLIER_FOR_TREES: dict[str, Any] = {"search": "greedy", "teacher": None}
_EARLIER_FOR_REGRESSORS: dict[str, Any] = {"quantiles": False}


def pack_state(attributes: dict[str, Any], name: str) -> dict[str, Any]:
    """Parameters are pickled as they are, and so are classes that are objects, such as enums."""
    state = dict(attributes)
    if "model_" in state:
        model: Model | Forest = state["model_"]
        classes = model.target.classes
        if any(output.dtype.kind not in "biufSU" for output in classes):
            state["_classes"] = classes
            model = _with_classes(model, [np.arange(len(output)) for output in classes])
        state["model_"] = dumps(model, name, {})
    return state


def unpack_state(state: dict[str, Any], name: str) -> dict[str, Any]:
    if isinstance(state.get("model_"), Model | Forest):
        # Release 0.1.0 pickled a model as it was if a file could not hold its classes. This puts
        # it through the same checks as any other.
        state = pack_state(state, name)
    attributes: dict[str, Any] = (
        EARLIER_VALUES
        | (_EARLIER_FOR_TREES if name.startswith("CART") else {})
        | (_EARLIER_FOR_REGRESSORS if name.endswith("Regressor") else {})
        | state
    )
    if "model_" in attributes:
        model, _, _ = loads(attributes["model_"])
        if "_classes" in attributes:
            model = _with_classes(model, attributes.pop("_classes"))
        attributes["model_"] = model
    return attributes


def _with_classes(model: Model | Forest, classes: Any) -> Model | Forest:
    outputs = tuple(output.view() for output in classes)
    for output in outputs:
        output.flags.writeable = False
    return replace(model, target=replace(model.target, classes=outputs))
