"""The parameters of `fit` that name classes or columns, from the text that a shell gives."""

import argparse
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._parameters.columns import COLUMNS_IN_A_RULE
from ..console import UsageError, listed, shown
from ..files.names import ColumnNames
from .positive import classes_spelled, read_class

type Amounts = list[tuple[str, float]]


def named_parameters(
    arguments: argparse.Namespace, columns: Sequence[str], y: NDArray[Any]
) -> dict[str, Any]:
    """Those that were given, as the estimators take them."""
    names = ColumnNames(columns, "That leaves out the target, and any other unused column.")
    found: dict[str, Any] = {}
    if "interaction_cst" in arguments:
        found["interaction_cst"] = _groups(arguments.interaction_cst, names)
    if "feature_costs" in arguments:
        found["feature_costs"] = _distinct(
            "--feature-costs",
            (
                (columns[names.find(name, "given to --feature-costs")], cost)
                for name, cost in arguments.feature_costs
            ),
        )
    if "priors" in arguments:
        found["priors"] = _priors(arguments.priors, np.unique(y).tolist())
    if "losses" in arguments:
        found["loss_matrix"] = _losses(arguments.losses, np.unique(y).tolist())
    return found


def _groups(given: list[list[str]], names: ColumnNames) -> Any:
    if len(given) == 1 and len(given[0]) == 1 and given[0][0] in COLUMNS_IN_A_RULE:
        return given[0][0]
    for group in given:
        if len(group) > 1 and any("," in name and name not in names for name in group):
            raise UsageError(
                f"{listed(group)} could be one group or several. Give --interaction-cst again "
                "for each group."
            )
    purpose = "given to --interaction-cst"
    return [[names.names[at] for at in names.find_all(group, purpose)] for group in given]


def _priors(given: Amounts, classes: list[Any]) -> dict[Any, float]:
    priors = _distinct(
        "--priors", ((read_class("--priors", text, classes), share) for text, share in given)
    )
    rest, total = [each for each in classes if each not in priors], sum(priors.values())
    if len(rest) > 1:
        raise UsageError(f"--priors has no share for {listed(rest)}. Leave out one class at most.")
    if rest and total >= 1:
        raise UsageError(
            f"--priors adds up to {total:g}, which leaves no share for {shown(rest[0])}. "
            "Give shares such as 0.05 or 5%."
        )
    return priors | dict.fromkeys(rest, 1 - total)


def _losses(given: Amounts, classes: list[Any]) -> dict[Any, dict[Any, float]]:
    """A mistake's own loss comes before that of its true class, and any other costs 1."""
    losses = _distinct("--losses", ((_mistake(text, classes), loss) for text, loss in given))
    return {
        true: {
            other: losses.get((true, other), 0.0 if other == true else losses.get((true,), 1.0))
            for other in classes
        }
        for true in classes
    }


def _mistake(text: str, classes: list[Any]) -> tuple[Any, ...]:
    """The true class, and the predicted one if it is named. A class may have a colon in it."""
    readings = [(text,)] + [(text[:i], text[i + 1 :]) for i, c in enumerate(text) if c == ":"]
    valid = [r for r in readings if all(len(classes_spelled(each, classes)) == 1 for each in r)]
    if len(valid) > 1:
        raise UsageError(f"--losses {shown(text)} can be read in two ways. Rename a class.")
    return tuple(read_class("--losses", each, classes) for each in (valid or readings)[-1])


def _distinct[K: Hashable](option: str, entries: Iterable[tuple[K, float]]) -> dict[K, float]:
    found: dict[K, float] = {}
    for key, amount in entries:
        if found.setdefault(key, amount) != amount:
            name = ":".join(map(str, key)) if isinstance(key, tuple) else key
            raise UsageError(f"{option} gives {shown(name)} two values. Keep one.")
    return found
