"""Score a fit on rows that it never saw. Each fold repeats the whole fit, pruning included."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._evaluation import Evaluation, evaluate_predictions
from .._folds import make_folds
from ._console import progress
from ._training_set import TrainingSet

_N_FOLDS = 5
#: From here on, one held-out fifth is precise enough.
_MANY_ROWS = 50_000
#: Each fold's own pruning needs two groups to fit on.
_MIN_GROUPS = 4


def score(
    fitted: Any,
    make: Callable[[], Any],
    data: TrainingSet,
    n_folds: int | None,
    seed: int,
    is_long: bool,
    positive: Any,
) -> tuple[str, Evaluation | None]:
    """How the score was obtained, or why there is none, and the score."""
    if n_folds == 0:
        return "No score: --folds is 0.", None
    if data.weights is not None:
        data = data.take(np.flatnonzero(data.weights))
    n_rows = len(data.y)
    if n_rows < 2 or (data.groups is not None and len(np.unique(data.groups)) < _MIN_GROUPS):
        return "No score: there are too few rows or groups to hold any out.", None

    classes = fitted.classes_ if data.classifies else None
    strata = None if classes is None else classes.searchsorted(data.y).astype(np.int32)
    folds = make_folds(
        n_folds or _N_FOLDS,
        data.X,
        data.y,
        data.groups,
        n_rows=n_rows,
        kept=None,
        strata=strata,
        needed=True,
        seed=seed,
    )
    if n_folds is None and n_rows >= _MANY_ROWS:
        folds = folds[:1]
        method = f"Held-out score: {len(folds[0][1]):,} rows, predicted by a fit to the others"
    else:
        method = f"Cross-validated score: {len(folds)} folds, each predicted by a fit to the others"

    rows, predicted, shares = [], [], []
    with progress("Scoring", is_long) as advance_to:
        for done, (train, test) in enumerate(folds, 1):
            model, X = data.take(train).fit(make()), data.X.take(test)
            rows.append(test)
            predicted.append(model.predict(X))
            if classes is not None:  # a rare class may be absent from this fold's training rows
                shares.append(np.zeros((len(test), len(classes))))
                shares[-1][:, classes.searchsorted(model.classes_)] = model.predict_proba(X)
            advance_to(done / len(folds))
    held_out = np.concatenate(rows)
    return method, evaluate_predictions(
        data.y[held_out],
        np.concatenate(predicted),
        np.concatenate(shares) if shares else None,
        None if data.weights is None else data.weights[held_out],
        model=fitted,
        positive=positive,
    )
