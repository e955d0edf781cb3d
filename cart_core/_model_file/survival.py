"""The extension that makes a model a survival model."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._model.forest import Forest
from .._model.model import Model, SurvivalColumns
from .faults import require

_TYPES = {"time": str, "event": str, "in_days": bool}


def describe_survival(model: Model | Forest) -> dict[str, Any]:
    """Its entry in the header."""
    assert model.target.survival is not None
    _check(model)
    return model.target.survival._asdict()


def unpack_survival(form: Any, model: Model | Forest) -> Model | Forest:
    is_valid = type(form) is dict and all(type(form.get(k)) is kind for k, kind in _TYPES.items())
    require(is_valid, "the account of its times and events is malformed")
    _check(model)
    columns = SurvivalColumns(**{key: form[key] for key in _TYPES})
    return replace(model, target=replace(model.target, survival=columns))


def _check(model: Model | Forest) -> None:
    target, kept = model.target, model.leaf_rows
    require(
        len(target.names) == 1 and not target.classes and target.exposure is None,
        "its values are not relative risks",
    )
    require(kept is not None and kept.targets.shape[1] == 2, "it lacks its times and events")
    assert kept is not None
    times, events = kept.targets.T
    require(times[0] >= 0, "a time is negative")
    require(np.isin(events, (0, 1)).all() and events.any(), "its events are not 0 and 1")
    with np.errstate(over="ignore"):
        require(kept.weights is None or kept.weights.sum() < np.inf, "its weights overflow")
