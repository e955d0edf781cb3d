"""Check an estimator's parameters and turn them into the core's settings.

Counts are capped where a larger one would mean the same, so that none overflows a C integer.
"""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.model import Target, TargetKind
from .._model.pruning import CP_RULES
from .._model.schema import Schema
from .._support.text import short_repr
from .criteria import CRITERIA, Criterion, Summary
from .settings import Settings

_MAX_SURROGATES = 1000
_MAX_COMPETITORS = 100
#: This bounds the memory of a taught tree before it is pruned.
_MAX_TAUGHT_LEAVES = 50_000
_MAX_THREADS = 4096
_MAX_LOOKAHEAD_VALUES = 100
_MAX_COUNT = 2**31 - 1


def invalid(name: str, value: object, remedy: str) -> ValueError:
    return ValueError(f"{name}={short_repr(value)} is not valid. {remedy}")


def is_whole(value: object) -> bool:
    return type(value) is int or (isinstance(value, (int, np.integer)) and type(value) is not bool)


def as_number(value: Any) -> float:
    """The value as a float, or NaN (which fails every range check) unless it is a finite number."""
    if isinstance(value, bool) or not isinstance(value, (float, int, Real)):
        return math.nan
    try:
        number = float(value)
    except OverflowError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def by_label(value: Any) -> Any:
    """A pandas object as dicts along each axis that has labels, and as lists along the others."""
    if type(value) is list:
        return [by_label(row) for row in value]
    if type(value) is dict:
        return {label: by_label(row) for label, row in value.items()}
    if not hasattr(value, "iloc"):
        return value
    entries = value.tolist() if value.ndim == 1 else [by_label(row) for _, row in value.iterrows()]
    labels = value.index.tolist()
    if labels == list(range(len(labels))):
        return entries
    return dict(zip(labels, entries, strict=True))


def _by_class(value: Any) -> Any:
    """Class weights, which are never given by position, with each pandas series as a dict."""
    if type(value) is list:
        return [_by_class(each) for each in value]
    return value.to_dict() if hasattr(value, "iloc") else value


def without_pandas(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The same parameters, with the labels that matter in a form that a model file holds."""
    plain = dict(parameters)
    for name in ("priors", "loss_matrix", "monotonic_cst"):
        if plain.get(name) is not None:
            plain[name] = by_label(plain[name])
    if plain.get("class_weight") is not None:
        plain["class_weight"] = _by_class(plain["class_weight"])
    return plain


def check_count(name: str, value: Any, lowest: int, highest: int | None = None) -> int:
    if not is_whole(value) or value < lowest or (highest is not None and value > highest):
        span = f"of {lowest} or more" if highest is None else f"from {lowest} to {highest}"
        raise invalid(name, value, f"Use a whole number {span}.")
    return min(int(value), _MAX_COUNT)


def _limit(name: str, value: Any) -> int | None:
    if value is None:
        return None
    if not is_whole(value) or value < 1:
        raise invalid(name, value, "Use a whole number of 1 or more, or None for no limit.")
    return min(int(value), _MAX_COUNT)


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise invalid(name, value, "Use True or False.")
    return bool(value)


def check_verbose(value: Any) -> bool:
    """scikit-learn's users write ``verbose=1``."""
    return bool(value > 0) if is_whole(value) and value >= 0 else check_flag("verbose", value)


def _price(name: str, value: Any) -> float:
    number = as_number(value)
    if not number >= 0:
        raise invalid(name, value, "Use a finite number of 0 or more.")
    return number


def check_n_jobs(value: Any) -> int | None:
    if value is None:
        return None
    if not is_whole(value) or value == 0:
        remedy = "Use a number of threads, -1 for every core, or None to choose by the job's size."
        raise invalid("n_jobs", value, remedy)
    return max(-_MAX_THREADS, min(int(value), _MAX_THREADS))


def check_criterion(value: Any, kind: TargetKind) -> Criterion:
    if isinstance(value, str) and value in CRITERIA and CRITERIA[value].target == kind:
        return CRITERIA[value]
    names = [name for name, criterion in CRITERIA.items() if criterion.target == kind]
    raise invalid("criterion", value, f"Use one of: {', '.join(map(repr, names))}.")


def check_repeats(value: Any) -> str:
    return _choice("repeats", value, ("auto", "rows", "counts", "copies"))


def make_settings(
    parameters: Mapping[str, Any],
    schema: Schema,
    target: Target,
    n_rows: int,
    priors: NDArray[np.float64] | None,
) -> Settings:
    """Resolve a tree's parameters for a table of `n_rows` observations."""
    prune_by: Any = _choice("prune_by", parameters["prune_by"], ("auto", "impurity", "error"))
    if prune_by == "auto":
        prune_by = "impurity" if target.loss_matrix is None else "error"
    if (min_leaf := parameters["min_samples_leaf"]) is None and "teacher" in parameters:
        min_leaf = 3 if parameters["teacher"] is None else 1 + n_rows // _MAX_TAUGHT_LEAVES
    return Settings(
        criterion=check_criterion(parameters["criterion"], target.kind),
        max_depth=_limit("max_depth", parameters["max_depth"]),
        min_samples_split=_rows("min_samples_split", parameters["min_samples_split"], 2, n_rows),
        min_samples_leaf=_rows("min_samples_leaf", min_leaf, 1, n_rows),
        min_weight_fraction_leaf=_weight_fraction(parameters["min_weight_fraction_leaf"]),
        max_surrogates=check_count(
            "max_surrogates", parameters["max_surrogates"], 0, _MAX_SURROGATES
        ),
        max_competitors=_count_competitors(parameters),
        split_on_missing=check_flag("split_on_missing", parameters["split_on_missing"]),
        level_penalty=_price("level_penalty", parameters["level_penalty"]),
        max_features=_max_features(parameters["max_features"], len(schema.features)),
        monotonic=_monotonic(parameters["monotonic_cst"], schema, target),
        seed=_seed(parameters["random_state"]),
        cp=_cp(parameters["cp"]),
        prune_by=prune_by,
        max_leaves=_limit("max_leaves", parameters["max_leaves"]),
        priors=priors,
        n_jobs=check_n_jobs(parameters["n_jobs"]),
        round_cuts=check_flag("round_cuts", parameters["round_cuts"]),
        shrinkage=_shrinkage(parameters["shrinkage"]),
        fits_missing=_choice("missing_side", parameters["missing_side"], ("best", "surrogates"))
        == "best",
        looks_ahead=_looks_ahead(parameters, schema, target),
    )


def _choice(name: str, value: Any, options: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in options:
        raise invalid(name, value, f"Use one of: {', '.join(map(repr, options))}.")
    return str(value)


def _looks_ahead(parameters: Mapping[str, Any], schema: Schema, target: Target) -> bool:
    # A forest has no such parameter.
    if _choice("search", parameters.get("search", "greedy"), ("greedy", "lookahead")) == "greedy":
        return False
    criterion = parameters["criterion"]
    n_values = sum(map(len, target.classes)) or len(target.names)
    if check_criterion(criterion, target.kind).summary == Summary.MEDIANS:
        cause = f"criterion={criterion!r} does not add up over rows. Use another criterion"
    elif _max_features(parameters["max_features"], len(schema.features)) is not None:
        cause = "It compares all columns, and max_features draws some. Use max_features=None"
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


def _seed(value: Any) -> int:
    if is_whole(value) and value >= 0:
        return int(value) % 2**64
    if value is None:  # NumPy's global state, so that numpy.random.seed holds as in scikit-learn
        return int.from_bytes(np.random.bytes(8), "little")
    if isinstance(value, (np.random.RandomState, np.random.Generator)):
        return int.from_bytes(value.bytes(8), "little")
    remedy = "Use a whole number of 0 or more, a NumPy Generator or RandomState, or None."
    raise invalid("random_state", value, remedy)


def _monotonic(value: Any, schema: Schema, target: Target) -> tuple[int, ...] | None:
    if value is None:
        return None

    def refuse(remedy: str) -> ValueError:
        return invalid("monotonic_cst", value, remedy)

    names = [feature.name for feature in schema.features]
    if isinstance(value, Mapping):
        known = set(names)
        value = {str(name): sign for name, sign in value.items()}
        if unknown := [name for name in value if name not in known]:
            raise refuse(f"There is no column {unknown[0]!r}. Use names from {short_repr(names)}.")
        signs = [value.get(name, 0) for name in names]
    else:
        array = np.asarray(value, dtype=object)
        if array.shape != (len(names),):
            raise refuse(f"Give an entry for each of the {len(names)} columns, or a dict by name.")
        signs = array.tolist()
    if any(as_number(sign) not in (-1, 0, 1) for sign in signs):
        raise refuse("Use 1 for increasing, -1 for decreasing and 0 for no constraint.")
    if not any(signs):
        return None
    if len(target.names) > 1:
        raise refuse(f"y has {len(target.names)} outputs. Fit a tree for each, or use None.")
    if target.classes and len(target.classes[0]) > 2:
        raise refuse(f"y has {len(target.classes[0])} classes. Use None, or at most two classes.")
    for feature, sign in zip(schema.features, signs, strict=True):
        if sign and feature.kind == "category":
            raise refuse(
                f"The levels of column {feature.name!r} have no order. "
                "Make it an ordered categorical, or give it 0."
            )
    return tuple(int(sign) for sign in signs)


def _count_competitors(parameters: Mapping[str, Any]) -> int:
    if parameters["max_competitors"] is None:
        return 4 if parameters["max_surrogates"] else 0
    return check_count("max_competitors", parameters["max_competitors"], 0, _MAX_COMPETITORS)
