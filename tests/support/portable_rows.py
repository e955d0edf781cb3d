"""Raw values as docs/interchange.md says to pass them, and corner cases for those formats."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
from export_cases import GROWN, Case, case
from made_models import Ask, Fork, build, chain

from cart_core import CARTClassifier
from cart_core._model.tree import LEFT

MICROSECOND = timedelta(microseconds=1)


def portable(value, as_text=False):
    """Text, a float, or None for a gap."""
    if value is None or value != value:
        return None
    if as_text or isinstance(value, str):
        return str(value)
    if isinstance(value, datetime):
        value -= datetime(1970, 1, 1, tzinfo=UTC if value.tzinfo else None)
    elif isinstance(value, date):
        value -= date(1970, 1, 1)
    return float(value // MICROSECOND if isinstance(value, timedelta) else value)


def holding(model):
    estimator = CARTClassifier()
    estimator.model_ = model
    return estimator


def _one_column(values, y, probes=(), **parameters):
    estimator = CARTClassifier(**GROWN, level_penalty=0, **parameters).fit({"x": values}, y)
    return Case(estimator, [{"x": value} for value in [*values, None, *probes]])


def _names_that_clash():
    names = ["", "_", "leaf", "prediction", "probabilities", "probability_0", "v0", "unknown", "y"]
    X = dict(zip(names, np.eye(len(names)).tolist(), strict=True))
    estimator = CARTClassifier(**GROWN).fit(X, pd.Series(range(len(names)), name="y"))
    return Case(estimator, pd.DataFrame(X).to_dict("records"))


def _infinite_cut():
    model = build(Fork(Ask(0, np.inf), [1.0, 0.0], [0.0, 1.0]))
    gaps = dict.fromkeys(model.schema.names)
    return Case(holding(model), [{**gaps, "age": x} for x in (np.inf, np.finfo(float).max, 0.0)])


def _deep_on_the_left():
    model = chain(200, LEFT)
    gaps = dict.fromkeys(model.schema.names)
    return Case(holding(model), [gaps] + [{**gaps, "age": float(x)} for x in range(201)])


_CORNERS = {
    "names_that_clash": _names_that_clash,
    "infinite_cut": _infinite_cut,
    "deep_on_the_left": _deep_on_the_left,
    "huge_levels": lambda: _one_column(
        [2**60, 2**60 + 1] * 9, [0.0, 1.0] * 9, [5], categorical_features=["x"]
    ),
    "no_stored_level": lambda: _one_column(["a", None, "b", None], [False, True] * 2, ["c"]),
    "date_classes": lambda: _one_column([1.0, 2.0], np.array([0, 1], "M8[D]")),
}
CORNERS = tuple(_CORNERS)


def any_case(name):
    return _CORNERS[name]() if name in _CORNERS else case(name)


def expected_predictions(probed):
    """A list for each output. Classes of a type that the formats lack become text."""
    return [
        [str(value) if isinstance(value, date) else value for value in column]
        for column in probed.predictions.T.tolist()
    ]
