"""Measures of any model's predictions. Each takes the actual values first.

Arguments may be lists, NumPy arrays, or pandas, polars or Arrow columns or tables. Rows are matched
by position. A missing value is an error, and a row of weight 0 counts for nothing.
"""

from ._concordance import concordance_index
from ._confusion import accuracy, confusion_matrix, expected_cost, f1, precision, recall
from ._errors import mae, r2, residuals, rmse
from ._probabilities import CalibrationCurve, brier, calibration_curve, log_loss
from ._ranking import GainsCurve, RocCurve, auc, average_precision, gains_curve, ks, roc_curve
from ._survival_brier import integrated_brier_score
from ._threshold import Threshold, best_threshold

__all__ = [
    "CalibrationCurve",
    "GainsCurve",
    "RocCurve",
    "Threshold",
    "accuracy",
    "auc",
    "average_precision",
    "best_threshold",
    "brier",
    "calibration_curve",
    "concordance_index",
    "confusion_matrix",
    "expected_cost",
    "f1",
    "gains_curve",
    "integrated_brier_score",
    "ks",
    "log_loss",
    "mae",
    "precision",
    "r2",
    "recall",
    "residuals",
    "rmse",
    "roc_curve",
]
