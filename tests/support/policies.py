"""Insurance policies whose true rates are known, and models of their claims."""

import numpy as np
import pandas as pd

from cart_core import CARTRegressor, ForestRegressor


def tree(**parameters):
    return CARTRegressor(criterion="poisson", **parameters)


def forest(**parameters):
    return ForestRegressor(20, criterion="poisson", **parameters)


def policies(n, seed=0):
    """Columns, claims, years and true rates. The young are insured briefly, and claim most."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.uniform(18, 80, n), "zone": rng.choice(list("abcd"), n)})
    rates = np.where(X.age < 30, 1.5, 0.4) * np.where(X.zone == "a", 2, 1)
    years = rng.uniform(0.002, 1, n) * np.where(X.age < 30, 0.5, 2)
    return X, rng.poisson(rates * years), years, rates
