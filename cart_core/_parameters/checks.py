"""Checks of single parameters, and the error that they raise.

Counts are capped where a larger one would mean the same, so that none overflows a C integer.
"""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from .._model.model import TargetKind
from .._support.text import short_repr
from .criteria import CRITERIA, Criterion

_MAX_THREADS = 4096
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
    for name in ("priors", "loss_matrix", "monotonic_cst", "feature_costs"):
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


def check_limit(name: str, value: Any) -> int | None:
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


def check_price(name: str, value: Any) -> float:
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
    return check_choice("repeats", value, ("auto", "rows", "counts", "copies"))


def check_choice(name: str, value: Any, options: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in options:
        raise invalid(name, value, f"Use one of: {', '.join(map(repr, options))}.")
    return str(value)
