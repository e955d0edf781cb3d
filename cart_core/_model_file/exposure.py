"""The extension that makes a model's values rates, with the events and exposure behind them."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._model.forest import Forest
from .._model.model import Model
from .._support.arrays import Floats
from .arrays import ArrayReader, ArrayWriter
from .faults import require


def describe_exposure(model: Model | Forest) -> dict[str, Any]:
    """Its entry in the header."""
    require(not model.target.classes, "its classes have an exposure")
    has_totals = isinstance(model, Model) and model.event_totals is not None
    return {"name": model.target.exposure, "totals": has_totals}


def pack_exposure(model: Model | Forest, arrays: ArrayWriter) -> None:
    if isinstance(model, Model) and model.event_totals is not None:
        _check(model.event_totals, model)
        for column in model.event_totals.T:
            arrays.floats(column)


def unpack_exposure(form: Any, model: Model | Forest, arrays: ArrayReader) -> Model | Forest:
    is_valid = type(form) is dict and type(form.get("name")) is str
    require(is_valid and type(form.get("totals")) is bool, "its exposure is malformed")
    require(not model.target.classes, "its classes have an exposure")
    model = replace(model, target=replace(model.target, exposure=form["name"]))
    if not form["totals"]:
        return model
    require(isinstance(model, Model), "a forest has totals of events")
    assert isinstance(model, Model)
    n_nodes, n_outputs = model.tree.values.shape
    totals = np.column_stack([arrays.floats("event_totals", n_nodes) for _ in range(n_outputs + 1)])
    _check(totals, model)
    return replace(model, event_totals=totals)


def _check(totals: Floats, model: Model) -> None:
    n_nodes, n_outputs = model.tree.values.shape
    require(totals.shape == (n_nodes, n_outputs + 1), "its events misfit its nodes")
    is_valid = np.all((totals >= 0) & (totals < np.inf)) and totals[:, -1].all()
    require(is_valid, "a node's events or exposure are out of range")
