"""Seeded tables of censored times, and Kaplan and Meier's estimate by its definition."""

import math
from functools import cache

import numpy as np
import pandas as pd

from cart_core import CARTSurvival, ForestSurvival


def patients(n_rows=400, seed=0):
    """Whole days, with ties. The safest rows never reach their median."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"age": random.integers(30, 90, n_rows), "stage": random.choice(["I", "II", "III"], n_rows)}
    )
    hazard = X["stage"].map({"I": 0.2, "II": 1, "III": 4}) * np.where(X["age"] < 60, 0.5, 2)
    times, ends = random.exponential(300 / hazard), random.uniform(100, 700, n_rows)
    return X, pd.DataFrame({"days": np.ceil(np.minimum(times, ends)), "died": 1 * (times <= ends)})


@cache
def tree():
    return CARTSurvival(max_leaves=5).fit(*patients())


@cache
def forest():
    return ForestSurvival(5, oob_score=True).fit(*patients())


def survival_at(y, time, weights=None):
    times, events = np.asarray(y, float).T
    weights = np.ones(len(times)) if weights is None else weights
    return math.prod(
        1 - weights[(times == each) & (events > 0)].sum() / weights[times >= each].sum()
        for each in set(times[(times <= time) & (events * weights > 0)])
    )


def median(y, weights=None):
    times = sorted(set(np.asarray(y)[:, 0]))
    return next((time for time in times if survival_at(y, time, weights) <= 0.5 + 1e-12), math.inf)
