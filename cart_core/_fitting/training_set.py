"""Reads and checks the arguments of a `fit`, for trees and forests alike."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core._codes import code_hashes, count_codes, types_of
from .._model.model import Model, Target
from .._model.schema import OTHER, Schema
from .._model_file import Described
from .._parameters.checks import (
    check_count,
    check_criterion,
    check_repeats,
    check_verbose,
    without_pandas,
)
from .._parameters.class_costs import apply_class_weight
from .._parameters.criteria import Summary
from .._parameters.settings import Settings, make_settings
from .._support.limits import MAX_LEVELS
from .._table import learn, read, warn_if_reordered, warn_of_pooled_columns
from .._table.encoded import Encoded, stored_values
from .._table.learning import encode_for_training
from .._table.targets import factorize, read_column
from .observations import Observations
from .repeats import count_observations
from .responses import read_responses, read_times_and_events
from .time_scale import expected_events


class TrainingSet(NamedTuple):
    """The checked arguments and parameters of a `fit`, without its rows of no weight."""

    schema: Schema
    table: Encoded
    target: Target
    #: Rows × outputs, of values or of positions in the target's classes.
    y: NDArray[Any]
    weights: NDArray[np.float64] | None
    observations: Observations
    #: A code for each row's group.
    groups: NDArray[np.intp] | None
    #: For each output, an order of its classes that does not depend on their names.
    class_ranks: list[NDArray[np.intp]]
    settings: Settings
    #: The rows of the user's table, and which of them these are if not all.
    n_rows: int
    kept: NDArray[np.intp] | None
    verbose: bool
    #: Positive, for each row. With it, `y` holds counts, and the model predicts rates.
    exposure: NDArray[np.float64] | None = None
    #: For survival, each row's time. Then `y` is its event, and its exposure is made from the time.
    times: NDArray[np.float64] | None = None

    @property
    def times_and_events(self) -> NDArray[np.float64]:
        assert self.times is not None
        return np.column_stack([self.times, self.y])

    @property
    def outcomes(self) -> NDArray[Any]:
        """All that two rows with the same columns must share to be equal."""
        return _outcomes(self.y, self.exposure)

    def as_rates(
        self, rows: NDArray[np.intp] | slice, weights: NDArray[np.float64] | None
    ) -> tuple[NDArray[Any], NDArray[np.float64] | None]:
        """Some rows' targets as the model predicts them, and their `weights` times any exposure."""
        if self.exposure is None:
            return self.y[rows], weights
        exposure = self.exposure[rows]
        return self.y[rows] / exposure[:, None], exposure if weights is None else weights * exposure

    @property
    def strata(self) -> NDArray[np.intp] | None:
        """What folds spread evenly."""
        return self.class_ranks[0].take(self.y[:, 0]) if self.class_ranks else None


def _outcomes(y: NDArray[Any], exposure: NDArray[np.float64] | None) -> NDArray[Any]:
    return y if exposure is None else np.column_stack([y, exposure])


def _check_refittable(parameters: Mapping[str, Any]) -> None:
    """Refuse the placeholders that stand for what a model file could not hold."""
    if Described in types_of(parameters.values()):
        name, value = next(item for item in parameters.items() if type(item[1]) is Described)
        raise ValueError(
            f"{name} was {value.description}, which a model file keeps only as a description. "
            f"To refit, give it again with set_params({name}=...)."
        )


def read_training_set(
    parameters: Mapping[str, Any],
    X: Any,
    y: Any,
    sample_weight: Any,
    groups: Any,
    classifies: bool,
    like: Model | None = None,
    *,
    exposure: Any = None,
) -> TrainingSet:
    """The columns and classes are learned from the rows, unless they are to be `like` a model's."""
    _check_refittable(parameters)
    parameters = without_pandas(parameters)
    verbose = check_verbose(parameters["verbose"])
    repeats = check_repeats(parameters["repeats"])
    min_level_size = check_count("min_level_size", parameters["min_level_size"], 1)
    table = read(X) if like is None else read(X, like.schema)
    if not table.n_rows:
        raise ValueError("X has no rows. Give at least one to fit on.")
    if "criterion" in parameters:
        responses = read_responses(
            parameters,
            y,
            sample_weight,
            table.n_rows,
            classifies=classifies,
            like=like,
            exposure=exposure,
        )
    elif exposure is None:  # a survival estimator has no choice of criterion
        parameters = {**parameters, "criterion": "poisson"}
        responses = read_times_and_events(y, sample_weight, table.n_rows, like)
    else:
        raise ValueError("A survival model takes no exposure: each row's time is in y.")
    target, outputs, given, weights, priors, kept, exposures = responses
    warn_if_reordered(
        {"X": X, "y": y, "sample_weight": sample_weight, "groups": groups, "exposure": exposure}
    )
    groups = None if groups is None else _read_groups(groups, table.n_rows, kept)
    encode: Callable[..., tuple[Schema, Encoded]] = partial(
        learn, table, categorical_features=parameters["categorical_features"], rows=kept
    )
    if like is not None:
        # Its holder outlives the call, so it gets copies of the caller's arrays.
        known = like.schema, encode_for_training(table, like.schema, kept)
        encode, weights = (lambda **_: known), None if weights is None else weights.copy()
        exposures = None if exposures is None else exposures.copy()
    schema, encoded = encode(min_level_size=min_level_size)

    def unpooled() -> Encoded:
        """Pooling would make a count table's cells look alike."""
        can_differ = len(outputs) <= MAX_LEVELS and _has_pooled_rows(schema, encoded)
        return encode(min_level_size=1)[1] if can_differ else encoded

    task = check_criterion(parameters["criterion"], target.kind).summary
    if exposures is not None:
        task = Summary.MEANS  # the weights are not exposures, so they may well be counts
    observations = count_observations(
        repeats,
        encoded,
        unpooled,
        _outcomes(outputs, exposures),
        given,
        groups,
        task,
        all(f.kind == "category" for f in schema.features),
    )
    sizes = observations.counts
    if sizes is None and target.exposure is not None and _has_pooled_rows(schema, encoded):
        assert exposures is not None
        sizes = _sizes_by_exposure(outputs, exposures, min_level_size)
    if sizes is not None and any(f.kind == "category" for f in schema.features):
        schema, encoded = encode(min_level_size=min_level_size, counts=sizes)
    if like is None:
        warn_of_pooled_columns(table, schema)
    if observations.is_summary and (class_weight := parameters.get("class_weight")) is not None:
        weights = apply_class_weight(class_weight, target, outputs, given, sizes=given)
    times = exposures if target.survival else None
    if times is not None:
        counts = observations.counts if observations.is_summary else None
        exposures = expected_events(times, outputs[:, 0] > 0, counts)
    settings = make_settings(parameters, schema, target, observations.total, priors)
    return TrainingSet(
        schema,
        encoded,
        target,
        outputs,
        weights,
        observations,
        groups,
        [
            _rank_classes(labels, len(classes), observations)
            for labels, classes in zip(outputs.T, target.classes, strict=False)
        ],
        settings,
        table.n_rows,
        kept,
        verbose,
        exposures,
        times,
    )


def _sizes_by_exposure(
    y: NDArray[Any], exposure: NDArray[np.float64], min_level_size: int
) -> NDArray[np.int32]:
    """For pooling, a row that sums up many policies counts as the events expected of it.

    No row keeps a level alone, so an identifier is still pooled.
    """
    expected = exposure / exposure.sum() * y.sum(axis=0).max()
    most = min(max(min_level_size - 1, 1), np.iinfo(np.int32).max)
    sizes: NDArray[np.int32] = expected.clip(1, most).astype(np.int32)
    return sizes


def _rank_classes(
    labels: NDArray[np.int32], n_classes: int, observations: Observations
) -> NDArray[np.intp]:
    """The commonest first, and among equals the one that appears first."""
    counts = observations.counts
    sizes = (
        count_codes(labels, n_classes) if counts is None else np.bincount(labels, counts, n_classes)
    )
    if len(set(sizes.tolist())) == n_classes:
        return (-sizes).argsort().argsort()
    firsts, rows = np.zeros(n_classes, np.intp), code_hashes(labels)[1]
    firsts[labels[rows]] = rows
    return np.lexsort((firsts, -sizes)).argsort()


def _read_groups(groups: Any, n_rows: int, kept: NDArray[np.intp] | None) -> NDArray[np.intp]:
    column = read_column("groups", groups, n_rows)
    labels, codes = factorize("groups", column if kept is None else column[kept])
    if len(labels) < 2 <= len(codes):
        raise ValueError(
            f"groups puts every row in the group {labels.tolist()[0]!r}, so none can be held out. "
            "Give two groups or more, or leave groups out."
        )
    return codes.astype(np.intp, copy=False)


def _has_pooled_rows(schema: Schema, table: Encoded) -> bool:
    return not schema.all_numeric and any(
        feature.kind == "category" and (stored_values(table, position)[1] == OTHER).any()
        for position, feature in enumerate(schema.features)
    )
