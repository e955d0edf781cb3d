"""Judge a model beside the null model: rows → sums, which merge → figures → text.

For data in chunks: ``functools.reduce(Sums.merge, (gather(model, X, y) for ...)).result()``.
"""

from ._evaluate import evaluate, evaluate_predictions, gather
from ._result import Evaluation
from ._sums import Sums
from ._terms import Terms

__all__ = ["Evaluation", "Sums", "Terms", "evaluate", "evaluate_predictions", "gather"]
