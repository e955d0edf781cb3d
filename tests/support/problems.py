"""Learning problems for the reference checks: their definitions of loss, and seeded examples."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import xlogy

from cart_core import CARTClassifier, CARTRegressor

CLASS_CRITERIA = ("gini", "entropy")
CRITERIA = (*CLASS_CRITERIA, "squared_error", "absolute_error", "poisson", "gamma")


@dataclass(frozen=True, eq=False)
class Problem:
    #: Levels are the numbers 1, 2, ... and NaN is missing.
    X: np.ndarray
    #: "number", "category" or "ordered", for each column.
    kinds: tuple[str, ...]
    #: Rows × outputs. Classes are the numbers 0, 1, ...
    y: np.ndarray
    weight: np.ndarray
    criterion: str
    priors: np.ndarray | None = None
    loss_matrix: np.ndarray | None = None
    feature_costs: np.ndarray | None = None
    #: With it, `y` holds rates, and the estimator is given whole counts.
    exposure: np.ndarray | None = None

    @property
    def has_classes(self):
        return self.criterion in CLASS_CRITERIA

    def cost_of(self, feature):
        return 1 if self.feature_costs is None else self.feature_costs[feature]

    @cached_property
    def second_class_leads(self):
        """Whether the second of two classes is the commoner one, or else comes first."""
        y = self.y[self.weight > 0, 0]
        return self.has_classes and self.loss_matrix is None and (y.mean(), y[0]) > (0.5, 0)

    @cached_property
    def indicators(self):
        """A matrix of rows × classes for each output."""
        return [np.eye(y.max() + 1)[y] for y in self.y.T]

    @cached_property
    def risk_weight(self):
        """Weights under which each class has its prior share."""
        if self.priors is None:
            return self.weight
        y = self.y[:, 0]
        return self.weight * self.weight.sum() * self.priors[y] / np.bincount(y, self.weight)[y]

    @cached_property
    def split_weight(self):
        """Weights under Breiman's altered priors, which bring the losses into splitting."""
        if self.exposure is not None:
            return self.weight * self.exposure
        if self.loss_matrix is None:
            return self.risk_weight
        altered = self.risk_weight * self.loss_matrix.sum(axis=1)[self.y[:, 0]]
        return altered * self.weight.sum() / altered.sum()

    @cached_property
    def class_losses(self):
        return 1 - np.eye(self.y.max() + 1) if self.loss_matrix is None else self.loss_matrix

    @cached_property
    def root_error(self):
        return self.risk(np.arange(len(self.y)), "error")

    def impurities(self, rows, members):
        """The summed impurity of several sets; `members` is a boolean matrix of sets × `rows`."""
        weights = members * self.split_weight[rows]
        outputs = self.indicators if self.has_classes else self.y.T
        return sum(_IMPURITY[self.criterion](weights, output[rows]) for output in outputs)

    def impurity(self, rows):
        return self.impurities(rows, np.ones((1, len(rows)), bool))[0]

    def value(self, rows):
        """Class shares, means or rates. (A median need not be unique: judge it by its loss.)"""
        if self.criterion == "poisson":
            events, weight = self.split_weight[:, None] * self.y, self.split_weight[rows].sum()
            prior = min(1, events[events > 0].mean())
            prior_weight = prior * self.split_weight.sum() / events.sum(axis=0)
            return (events[rows].sum(axis=0) + prior) / (weight + prior_weight)
        columns = np.hstack(self.indicators) if self.has_classes else self.y
        return np.average(columns[rows], axis=0, weights=self.risk_weight[rows])

    def losses(self, rows, value, prune_by):
        """Each row's unweighted loss when `value` is predicted."""
        y = self.y[rows]
        if not self.has_classes:
            exposure = 1 if self.exposure is None else self.exposure[rows]
            return exposure * _LOSS[self.criterion](y, value).sum(axis=1)
        if prune_by == "impurity":
            return ((np.hstack(self.indicators)[rows] - value) ** 2).sum(axis=1)
        costs = value @ self.class_losses
        return self.class_losses[y[:, 0], np.argmax(costs <= costs.min() + 1e-12)]

    def risk(self, rows, prune_by):
        if self.criterion == "poisson" or (self.has_classes and prune_by == "error"):
            return self.risk_weight[rows] @ self.losses(rows, self.value(rows), prune_by)
        return self.impurity(rows)

    def only(self, rows):
        """The problem on `rows` alone, with each class's weight factor kept as it is."""
        weight = np.zeros_like(self.weight)
        weight[rows] = self.weight[rows]
        priors = None if self.priors is None else self.value(rows)
        return replace(self, weight=weight, priors=priors)

    @cached_property
    def frame(self):
        columns = {}
        for i, (x, kind) in enumerate(zip(self.X.T, self.kinds, strict=True)):
            if kind != "number":
                codes = np.nan_to_num(x).astype(int)
                x = pd.Categorical.from_codes(
                    codes - 1, range(1, codes.max() + 1), ordered=kind == "ordered"
                )
            columns[f"x{i}"] = x
        return pd.DataFrame(columns)

    def estimator(self, **parameters):
        """With no guards, plain midpoints and, unless told otherwise, the whole tree."""
        settings = {"criterion": self.criterion, "min_level_size": 1, "level_penalty": 0.0}
        settings |= {
            "repeats": "rows",
            "round_cuts": False,
            "missing_side": "surrogates",
            "shrinkage": 0,
            "feature_costs": self.feature_costs,
        }
        settings |= {"cp": None, "min_samples_leaf": 1, "n_jobs": 1} | parameters
        if self.has_classes:
            return CARTClassifier(priors=self.priors, loss_matrix=self.loss_matrix, **settings)
        settings.pop("prune_by", None)
        return CARTRegressor(**settings)

    def fit(self, **parameters):
        y = self.y[:, 0] if self.y.shape[1] == 1 else self.y
        weight = None if (self.weight == 1).all() else self.weight
        if self.exposure is not None:
            counts = np.rint(y.T * self.exposure).T
            return self.estimator(**parameters).fit(
                self.frame, counts, weight, exposure=self.exposure
            )
        return self.estimator(**parameters).fit(self.frame, y, sample_weight=weight)

    def exposed(self, seed=0):
        """A Poisson problem whose counts were taken over uneven exposures."""
        exposure = np.random.default_rng(seed).lognormal(3, 1, len(self.y))
        return replace(self, y=self.y / exposure[:, None], exposure=exposure)


def _gini(weights, indicators):
    totals = weights @ indicators
    return totals.sum(axis=1) - (totals**2).sum(axis=1) / totals.sum(axis=1)


def _entropy(weights, indicators):
    totals = weights @ indicators
    return -xlogy(totals, totals / totals.sum(axis=1, keepdims=True)).sum(axis=1)


def _squared_error(weights, y):
    y = y - y.mean()
    return weights @ y**2 - (weights @ y) ** 2 / weights.sum(axis=1)


def weighted_medians(weights, y):
    """The lower weighted median of `y` under each row of `weights`."""
    order = np.argsort(y)
    running = weights[:, order].cumsum(axis=1)
    return y[order][np.argmax(running >= running[:, -1:] / 2, axis=1)]


def _absolute_error(weights, y):
    return (weights * np.abs(y - weighted_medians(weights, y)[:, None])).sum(axis=1)


def _poisson(weights, y):
    events = weights @ y
    return 2 * (weights @ xlogy(y, y) - xlogy(events, events / weights.sum(axis=1)))


def _gamma(weights, y):
    totals = weights.sum(axis=1)
    return 2 * (totals * np.log(weights @ y / totals) - weights @ np.log(y))


_IMPURITY = {
    "gini": _gini,
    "entropy": _entropy,
    "squared_error": _squared_error,
    "absolute_error": _absolute_error,
    "poisson": _poisson,
    "gamma": _gamma,
}
_LOSS = {
    "gamma": lambda y, value: 2 * (y / value - 1 - np.log(y / value)),
    "squared_error": lambda y, value: (y - value) ** 2,
    "absolute_error": lambda y, value: np.abs(y - value),
    "poisson": lambda y, value: 2 * (xlogy(y, y) - xlogy(y, value) - y + value),
}

NUMERIC = ("smooth", "rounded", "few", "binary", "mostly zero", "copy", "constant")
MIXED = (*NUMERIC, "category", "ordered")


def _column(rng, shape, hidden, n_levels):
    """A column that follows `hidden` loosely, so that it can serve as a surrogate."""
    x = rng.choice([-1, 1]) * hidden + rng.normal(size=len(hidden))
    bins = x.argsort().argsort() * n_levels // len(x)
    return {
        "smooth": x,
        "rounded": x.round(1),
        "few": x.round().clip(-2, 2),
        "binary": x > 0,
        "mostly zero": np.where(np.abs(x) > 2.2, x.round(1), 0),
        "constant": np.full(len(x), 3),
        "category": 1 + rng.permutation(n_levels)[bins],
        "ordered": 1 + bins,
    }[shape].astype(float)


def any_interactions(rng, n_columns):
    """A value for interaction_cst. Its groups may overlap, and leave columns out."""
    if rng.random() < 0.3:
        return str(rng.choice(["pairwise", "no_interactions"]))
    sizes = rng.integers(1, 2 + n_columns // 2, rng.integers(1, 6))
    return [rng.choice(n_columns, size, replace=False).tolist() for size in sizes]


def any_costs(rng, n_columns):
    """Some tie exactly, some differ by less than the screen's error, and some by far."""
    choices = [rng.integers(1, 3, n_columns), rng.uniform(1, 1.001, n_columns)]
    choices += [rng.lognormal(0, spread, n_columns) for spread in (0.3, 1, 4)]
    return choices[rng.integers(len(choices))]


def generate(
    seed,
    criterion,
    n_rows,
    shapes=MIXED,
    *,
    n_classes=2,
    n_outputs=1,
    n_levels=6,
    weighted=False,
    gaps=0.0,
):
    """A seeded problem with a column of each shape, in shuffled order."""
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=n_rows)
    columns = []
    for shape in shapes:
        if shape == "copy":  # ties with the first column at every split
            columns.append((-2 * columns[0][0], "number"))
            continue
        x = _column(rng, shape, hidden, n_levels)
        if gaps and rng.random() < 0.7:
            x[1:][rng.random(n_rows - 1) < gaps * (1 + 0.9 * np.sign(hidden[1:]))] = np.nan
        columns.append((x, shape if shape in ("category", "ordered") else "number"))
    X, kinds = zip(*(columns[i] for i in rng.permutation(len(columns))), strict=True)

    y = hidden[:, None] + 0.7 * rng.normal(size=(n_rows, n_outputs))
    if criterion in CLASS_CRITERIA:
        y = y.argsort(axis=0).argsort(axis=0) * min(n_classes, n_rows) // n_rows
    elif criterion == "poisson":
        y = rng.poisson(np.exp(y / 2)).astype(float)
        y[0] += 1
    elif criterion == "gamma":  # it takes one output
        y = rng.gamma(2, np.exp(y[:, :1])).round(1) + 0.1
    elif rng.random() < 0.5:
        y = y.round()  # equal responses make tied splits
    weight = rng.uniform(0.2, 3, n_rows) if weighted else np.ones(n_rows)
    return Problem(np.column_stack(X), kinds, y, weight, criterion)
