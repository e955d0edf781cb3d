"""Score and evaluate Dask frames and arrays, and grow a forest on a cluster.

Dask, the ``dask`` extra, is imported by the first call.
"""

from ._evaluation import evaluate
from ._forest import fit_forest
from ._scoring import predict, predict_proba

__all__ = ["evaluate", "fit_forest", "predict", "predict_proba"]
