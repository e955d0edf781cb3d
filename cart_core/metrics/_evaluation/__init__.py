"""Judge a model beside the null model: rows → sums, which merge → figures → text.

For data in chunks: ``functools.reduce(Sums.merge, (gather(model, X, y) for ...)).result()``.
"""

from .gathering import evaluate, evaluate_predictions, gather
from .result import Evaluation
from .sums import Sums
from .terms import Terms

__all__ = ["Evaluation", "Sums", "Terms", "evaluate", "evaluate_predictions", "gather"]
