"""The checked and resolved parameters of one fit."""

import math
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._model.model import Target
from .._model.pruning import CP_RULES
from .._model.schema import Schema
from .checks import (
    as_number,
    check_choice,
    check_count,
    check_criterion,
    check_flag,
    check_limit,
    check_n_jobs,
    check_price,
    invalid,
    is_whole,
)
from .columns import check_costs, check_interactions, check_monotonic
from .criteria import Criterion, Summary
from .interactions import Interactions

_MAX_SURROGATES = 1000
_MAX_COMPETITORS = 100
#: This bounds the memory of a taught tree before it is pruned.
_MAX_TAUGHT_LEAVES = 50_000
_MAX_LOOKAHEAD_VALUES = 100
#: A survival tree's leaf needs enough rows for a curve, and gets more in a larger table.
_FEWEST_FOR_CURVE = 10


class Settings(NamedTuple):
    """The estimators' parameters of the same names, with fractions and "auto" worked out."""

    criterion: Criterion
    max_depth: int | None
    min_samples_split: int
    min_samples_leaf: int
    min_weight_fraction_leaf: float
    max_surrogates: int
    max_competitors: int
    split_on_missing: bool
    level_penalty: float
    max_features: int | None
    monotonic: tuple[int, ...] | None
    seed: int
    cp: Literal["auto", "min", "1se"] | float | None
    prune_by: Literal["impurity", "error"]
    max_leaves: int | None
    priors: NDArray[np.float64] | None
    n_jobs: int | None
    round_cuts: bool
    shrinkage: Literal["auto"] | float
    fits_missing: bool
    #: Poisson: a child may have no events only if it would expect so many at its parent's rate.
    min_expected_events: float = 0.0
    looks_ahead: bool = False
    interactions: Interactions | None = None
    feature_costs: tuple[float, ...] | None = None


def make_settings(
    parameters: Mapping[str, Any],
    schema: Schema,
    target: Target,
    n_rows: int,
    priors: NDArray[np.float64] | None,
) -> Settings:
    """Resolve a tree's parameters for a table of `n_rows` observations."""
    prune_by: Any = check_choice("prune_by", parameters["prune_by"], ("auto", "impurity", "error"))
    if prune_by == "auto":
        prune_by = "impurity" if target.loss_matrix is None else "error"
    min_leaf = parameters["min_samples_leaf"]
    if min_leaf is None and target.survival and "n_estimators" not in parameters:
        min_leaf = max(_FEWEST_FOR_CURVE, math.isqrt(n_rows))
    elif min_leaf is None and "teacher" in parameters:
        min_leaf = 3 if parameters["teacher"] is None else 1 + n_rows // _MAX_TAUGHT_LEAVES
    missing_side = check_choice("missing_side", parameters["missing_side"], ("best", "surrogates"))
    return Settings(
        criterion=check_criterion(parameters["criterion"], target.kind),
        max_depth=check_limit("max_depth", parameters["max_depth"]),
        min_samples_split=_rows("min_samples_split", parameters["min_samples_split"], 2, n_rows),
        min_samples_leaf=_rows("min_samples_leaf", min_leaf, 1, n_rows),
        min_weight_fraction_leaf=_weight_fraction(parameters["min_weight_fraction_leaf"]),
        max_surrogates=check_count(
            "max_surrogates", parameters["max_surrogates"], 0, _MAX_SURROGATES
        ),
        max_competitors=_count_competitors(parameters),
        split_on_missing=check_flag("split_on_missing", parameters["split_on_missing"]),
        level_penalty=check_price("level_penalty", parameters["level_penalty"]),
        max_features=_max_features(parameters["max_features"], len(schema.features)),
        monotonic=check_monotonic(parameters["monotonic_cst"], schema, target),
        seed=check_seed(parameters["random_state"]),
        cp=_cp(parameters["cp"]),
        prune_by=prune_by,
        max_leaves=check_limit("max_leaves", parameters["max_leaves"]),
        priors=priors,
        n_jobs=check_n_jobs(parameters["n_jobs"]),
        round_cuts=check_flag("round_cuts", parameters["round_cuts"]),
        shrinkage=_shrinkage(parameters["shrinkage"]),
        fits_missing=missing_side == "best",
        looks_ahead=_looks_ahead(parameters, schema, target),
        interactions=check_interactions(parameters["interaction_cst"], schema),
        feature_costs=check_costs(parameters["feature_costs"], schema),
    )


def _looks_ahead(parameters: Mapping[str, Any], schema: Schema, target: Target) -> bool:
    # A forest has no such parameter.
    search = parameters.get("search", "greedy")
    if check_choice("search", search, ("greedy", "lookahead")) == "greedy":
        return False
    criterion = parameters["criterion"]
    n_values = sum(map(len, target.classes)) or len(target.names)
    if check_criterion(criterion, target.kind).summary == Summary.MEDIANS:
        cause = f"criterion={criterion!r} does not add up over rows. Use another criterion"
    elif _max_features(parameters["max_features"], len(schema.features)) is not None:
        cause = "It compares all columns, and max_features draws some. Use max_features=None"
    elif check_costs(parameters["feature_costs"], schema) is not None:
        cause = (
            "It judges whole subtrees, and feature_costs scales the gain of one split. "
            "Use feature_costs=None"
        )
    elif n_values > _MAX_LOOKAHEAD_VALUES:
        cause = f"y has {n_values} classes or outputs. Give at most {_MAX_LOOKAHEAD_VALUES}"
    else:
        return True
    raise invalid("search", "lookahead", f"{cause}, or search='greedy'.")


def _rows(name: str, value: Any, lowest: int, n_rows: int) -> int:
    if is_whole(value):
        if value >= lowest:
            return min(int(value), max(lowest, n_rows + 1))
    elif 0 < (share := as_number(value)) < 1 or (share == 1 and name == "min_samples_split"):
        return max(lowest, math.ceil(share * n_rows))
    remedy = f"Use a whole number of {lowest} or more, or a share of the rows between 0 and 1."
    raise invalid(name, value, remedy)


def _weight_fraction(value: Any) -> float:
    share = as_number(value)
    if not 0 <= share <= 0.5:
        raise invalid("min_weight_fraction_leaf", value, "Use a number from 0 to 0.5.")
    return share


def _cp(value: Any) -> Any:
    if value is None or (isinstance(value, str) and value in CP_RULES):
        return value
    price = as_number(value)
    if not price >= 0:
        remedy = "Use 'auto', 'min', '1se', a finite number of 0 or more, or None for no pruning."
        raise invalid("cp", value, remedy)
    return price


def _shrinkage(value: Any) -> Any:
    if isinstance(value, str) and value == "auto":
        return value
    if not (strength := as_number(value)) >= 0:
        raise invalid("shrinkage", value, "Use 'auto', or a finite number of 0 or more.")
    return strength


def _max_features(value: Any, n_features: int) -> int | None:
    if value is None:
        return None
    if isinstance(value, str) and value in ("sqrt", "log2"):
        count = math.isqrt(n_features) if value == "sqrt" else int(math.log2(n_features))
    elif isinstance(value, str) and value == "most":
        count = math.ceil(0.6 * n_features)
    elif is_whole(value) and value >= 1:
        count = int(value)
    elif 0 < (share := as_number(value)) <= 1:
        count = int(share * n_features)
    else:
        remedy = "Use a whole number of 1 or more, a share, 'sqrt', 'log2', 'most' or None."
        raise invalid("max_features", value, remedy)
    count = max(1, count)
    return count if count < n_features else None


def check_seed(value: Any) -> int:
    if is_whole(value) and value >= 0:
        return int(value) % 2**64
    if value is None:  # NumPy's global state, so that numpy.random.seed holds as in scikit-learn
        return int.from_bytes(np.random.bytes(8), "little")
    if isinstance(value, (np.random.RandomState, np.random.Generator)):
        return int.from_bytes(value.bytes(8), "little")
    remedy = "Use a whole number of 0 or more, a NumPy Generator or RandomState, or None."
    raise invalid("random_state", value, remedy)


def _count_competitors(parameters: Mapping[str, Any]) -> int:
    if parameters["max_competitors"] is None:
        return 4 if parameters["max_surrogates"] else 0
    return check_count("max_competitors", parameters["max_competitors"], 0, _MAX_COMPETITORS)
