"""`distil`: one readable tree in place of any fitted model."""

from types import SimpleNamespace
from typing import Any

from .._table import read
from .classifier import CARTClassifier
from .regressor import CARTRegressor


def distil(
    model: Any, X: Any, *, sample_weight: Any = None, groups: Any = None, **parameters: Any
) -> CARTClassifier | CARTRegressor:
    """Return a fitted tree that mimics a model which is fitted already.

    Parameters
    ----------
    model : object with `predict_proba` or `predict`
        One of ours, a scikit-learn estimator or pipeline, an XGBoost or LightGBM model, or any
        other. It is asked about the rows of `X` and about rows made from them, and never changed.
    X : table of shape (n_rows, n_features)
        Rows like those that the model meets, in the form that it takes. No outcomes are needed.
    sample_weight, groups : array-like of shape (n_rows,), optional
        As for `fit`.
    **parameters
        Those of `CARTClassifier` or `CARTRegressor`, such as ``max_leaves``. `cv` gives the folds
        that measure the fidelity: by default 5, or one fifth of 10,000 rows or more. 0 skips that.

    Returns
    -------
    CARTClassifier or CARTRegressor
        A classifier if the model has classes, or `criterion` is for classes. Its ``fidelity_``
        is the share of held-out rows on which it predicts the model's class, or its R² against
        the model's values.
    """
    from .._fitting.teaching.distilling import answers_of, distil_model
    from .._fitting.teaching.given_teacher import predicts

    if isinstance(model, type) or not predicts(model):
        raise TypeError(
            f"distil needs a fitted model that can predict, not {type(model).__name__}."
        )
    read(X)  # refuses a lazy table before the model sees it
    if hasattr(model, "inplace_predict"):  # an XGBoost Booster, whose `predict` takes no table
        model = SimpleNamespace(predict=model.inplace_predict)
    y, classes = answers_of(model, X, parameters.get("criterion"))
    if isinstance(model, CARTClassifier):
        parameters.setdefault("loss_matrix", model.model_.target.loss_matrix)
    tree = (CARTClassifier if classes else CARTRegressor)().set_params(**parameters)
    tree.model_ = distil_model(model, vars(tree), X, y, classes, sample_weight, groups)
    return tree
