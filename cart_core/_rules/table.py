"""The rules as columns, one row a leaf, with how each fares on a data set."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.model import Model
from .._model.tree import LEAF
from .._scoring.result_columns import output_suffixes, result_columns
from .._scoring.scorer import TreeScorer
from .._support.arrays import Floats
from .._support.text import columns, count, label
from .._table import encode, read
from .._table.targets import check_length, read_weights
from ..metrics._classes import Labels, as_classes, check_alike
from ..metrics._inputs import as_numbers, read_target
from .outcomes import digits_needed

_MAX_PRINTED_ROWS = 60


class RuleTable(dict[str, Any]):
    """A dict of columns, one row a leaf, that prints as a table. See `Rules.table`."""

    def __repr__(self) -> str:
        n_rules = len(self["rule"])
        n_shown = min(n_rules, _MAX_PRINTED_ROWS)
        # The longest column goes last, where it pushes no other out of line.
        names = sorted(self, key=lambda name: name == "conditions")
        lines = list(
            zip(*([name, *_cells(name, self[name][:n_shown])] for name in names), strict=True)
        )
        sides = "".join("<" if name == "conditions" else ">" for name in names)
        rest = [f"  ... and {count(n_rules - n_shown, 'more rule')}"] * (n_rules > n_shown)
        return "\n".join([*columns(lines, sides), *rest])

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        # IPython would otherwise show any dict as a dict.
        printer.text(repr(self))


def rule_table(model: Model, texts: list[str], X: Any, y: Any, sample_weight: Any) -> RuleTable:
    """`texts` are the leaves' conditions, from left to right."""
    is_leaf = model.tree.nodes["left"] == LEAF
    leaves, names = np.flatnonzero(is_leaf), model.target.names
    table = RuleTable(rule=np.arange(1, len(leaves) + 1), node=leaves, conditions=texts)
    for result, predictions in zip(result_columns(names), _predictions(model, leaves), strict=True):
        table[result.name] = predictions
    table["training_rows"] = model.tree.nodes["n_rows"][leaves].astype(np.intp)
    if X is None:
        if y is not None or sample_weight is not None:
            raise ValueError("y and sample_weight describe the rows of X. Give X too.")
        return table

    coverage = _Coverage((is_leaf.cumsum() - 1)[_apply(model, X)], len(leaves), sample_weight)
    table["rows"] = np.bincount(coverage.rules, minlength=len(leaves))
    table["coverage"] = coverage.totals / coverage.totals.sum()
    if y is not None:
        actual = read_target(y, model.target)
        check_length("y", actual, len(coverage.rules))
        outcomes = _class_outcomes if model.target.classes else _number_outcomes
        for output, suffix in enumerate(output_suffixes(names)):
            for name, column in outcomes(model, output, leaves, actual[:, output], coverage):
                table[name + suffix] = column
    return table


class _Coverage:
    """The rule of each row, and the weight that each rule covers."""

    def __init__(self, rules: NDArray[np.intp], n_rules: int, sample_weight: Any) -> None:
        if not len(rules):
            raise ValueError("X has no rows. Give at least one.")
        self.rules, self._weights = rules, read_weights(sample_weight, len(rules))
        self.totals = np.bincount(rules, self._weights, n_rules)
        self._divisors = np.where(self.totals > 0, self.totals, np.nan)

    def means(self, values: Floats) -> Floats:
        """Each rule's weighted mean; NaN if it covers nothing."""
        _, exponent = math.frexp(np.abs(values).max())  # a unit in which no sum overflows
        scaled = np.ldexp(values, -exponent) * (1 if self._weights is None else self._weights)
        sums = np.bincount(self.rules, scaled, len(self.totals))
        means: Floats = np.ldexp(sums / self._divisors, exponent)
        return means

    def shares(self, codes: NDArray[np.intp], n_classes: int) -> Floats:
        """Rules × classes. The rows with a code of -1 make up the rest."""
        width = n_classes + 1
        sums = np.bincount(self.rules * width + codes + 1, self._weights, len(self.totals) * width)
        shares: Floats = sums.reshape(-1, width)[:, 1:] / self._divisors[:, None]
        return shares


def _apply(model: Model, X: Any) -> NDArray[np.intp]:
    scorer = TreeScorer(model.tree, len(model.schema.features))
    encoded = encode(read(X, model.schema), model.schema, scorer.used, owner="the tree")
    return scorer.leaves(encoded, None)[:, 0]


def _predictions(model: Model, leaves: NDArray[np.intp]) -> Iterator[Any]:
    if not model.target.classes:
        yield from model.tree.values[leaves].T.copy()
    for output, classes in enumerate(model.target.classes):
        chosen = classes[model.labels[leaves, output]]
        # polars infers a type from a list, but not from an array of objects.
        yield chosen.tolist() if chosen.dtype.kind in "OUT" else chosen


def _class_outcomes(
    model: Model, output: int, leaves: NDArray[np.intp], actual: NDArray[Any], coverage: _Coverage
) -> Iterator[tuple[str, Floats]]:
    classes, labels = as_classes(model.target.classes[output]), Labels.read("y", actual)
    check_alike(labels.distinct, classes)
    shares = coverage.shares(labels.among(classes), len(classes))
    yield "accuracy", shares[np.arange(len(leaves)), model.labels[leaves, output]]
    for value, column in zip(classes, shares.T.copy(), strict=True):
        yield f"share_{label(value)}", column


def _number_outcomes(
    model: Model, output: int, leaves: NDArray[np.intp], actual: NDArray[Any], coverage: _Coverage
) -> Iterator[tuple[str, Floats]]:
    # In halves, no difference overflows.
    predictions = model.tree.values[leaves, output] / 2
    residuals = as_numbers("y", actual) / 2 - predictions[coverage.rules]
    yield "mean", 2 * (predictions + coverage.means(residuals))
    yield "mae", 2 * coverage.means(np.abs(residuals))


def _cells(name: str, values: Any) -> list[str]:
    if name == "conditions":
        return list(values)
    if not isinstance(values[0], float):
        return [label(value) for value in values]
    known = [value for value in values if not math.isnan(value)]
    style = f".{digits_needed(np.array(known)) if len(set(known)) > 1 else 6}g"
    if name.startswith(("coverage", "accuracy", "share_")):
        style = ".3f"
    return ["n/a" if math.isnan(value) else format(value, style) for value in values]
