"""The blocked scorer follows the routing rules in every memory layout."""

import numpy as np
import pytest
import scipy.sparse

from cart_core import CARTRegressor
from cart_core._model.routing import Routing

pytestmark = pytest.mark.quick

LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "float32 Fortran": lambda X: np.asfortranarray(X, np.float32),
    "every other column": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "backwards": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "columns of two types": lambda X: {
        f"x{i}": column.astype("f4" if i % 2 else "f8") for i, column in enumerate(X.T)
    },
    "sparse": scipy.sparse.csr_array,
}


@pytest.fixture(scope="module", params=[0, 5], ids=["no surrogates", "surrogates"])
def case(request):
    random = np.random.default_rng(1)
    X = np.round(16 * random.normal(size=(4003, 7))) / 16
    X[:, 1] += X[:, 0]
    X[random.random(X.shape) < 0.1] = np.nan
    y = np.nan_to_num(X[:, 0] * X[:, 2]) + np.isnan(X[:, 3]) + random.normal(size=len(X))
    model = CARTRegressor(cp=None, max_surrogates=request.param).fit(X[:3000], y[:3000])
    X = X[3000:]
    X[::5] += 1 / 32  # onto the cuts
    X[::50, 0], X[::70, 2] = np.inf, -np.inf
    routing = Routing(model.model_.tree)
    return model, X, [list(routing.path(row))[-1].child for row in X.tolist()]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("n_rows", [1, 3, 4, 127, 129, 1003])
def test_layouts(case, layout, n_rows):
    model, X, leaves = case
    assert model.apply(LAYOUTS[layout](X[:n_rows])).tolist() == leaves[:n_rows]


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_threads(case, n_jobs):
    model, X, leaves = case
    predicted = model.set_params(n_jobs=n_jobs).predict(np.tile(X, (100, 1)))
    assert np.array_equal(predicted, np.tile(model.model_.predictions[leaves], 100))
