"""The survival tree and the survival forest."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._model.survival import overall_curve
from .._scoring.survival import medians, survival_at
from .._table import warn_if_reordered
from .._table.survival import read_asked_times
from .base import Predictor
from .forests import ForestEstimator, ForestRegressor
from .tree import TreeEstimator


class SurvivalEstimator(Predictor[Any, Any]):
    """It has no `criterion`, which is how a fit knows to read `y` as times and events."""

    _estimator_type = "regressor"

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit to right-censored times. A fit that fails or is interrupted changes nothing.

        Parameters
        ----------
        X, sample_weight, groups
            As for `CARTRegressor.fit`.
        y : table of shape (n_rows, 2), or scikit-survival's structured array
            The time, as a number of 0 or more or a duration; then the event, as 1 or True, or as
            0 or False if the row was censored at that time. Durations are read as days.

        Returns
        -------
        self
        """
        return super().fit(X, y, sample_weight, groups)  # type: ignore[misc, no-any-return]

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Return each row's relative risk: its hazard over that of all the training rows.

        At 2, events come twice as fast. `X` is as for `CARTRegressor.predict`.
        """
        return super().predict(X)

    def predict_survival(self, X: Any, times: Any) -> NDArray[np.float64]:
        """Return each row's chance of getting past each time with no event.

        That is the Kaplan-Meier curve of the training rows in its leaf, or in a forest the mean
        of its leaves' curves. Past a leaf's longest time, its curve keeps its last value.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
        times : array-like of shape (n_times,)
            In any order, and in the unit of the training times. If those were durations, give
            durations or days.

        Returns
        -------
        ndarray of shape (n_rows, n_times)
        """
        model, scorer, table, n_jobs = self._prepare(X)
        asked = read_asked_times(times, model.target.survival.in_days)
        return survival_at(model, scorer, table, n_jobs, asked)

    def predict_median(self, X: Any) -> NDArray[np.float64]:
        """Return the first time at which each row's curve is a half or less.

        It is infinity if the curve stays above a half for as long as any row was followed.
        """
        return medians(*self._prepare(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the concordance index on `X`: 0.5 is chance, and 1 ranks every pair rightly."""
        from ..metrics import concordance_index

        warn_if_reordered({"X": X, "y": y, "sample_weight": sample_weight})
        return concordance_index(y, self.predict(X), sample_weight)

    @property
    def event_times_(self) -> NDArray[np.float64]:
        """The distinct times of the training events, ascending. A curve falls only at these."""
        return overall_curve(self._model).times


class CARTSurvival(SurvivalEstimator, TreeEstimator):  # type: ignore[misc]  # no exposure
    """A tree for right-censored times, with a relative risk and a survival curve in each leaf.

    It is rpart's "exp" method: a Poisson tree of the events, on a time scale at which the whole
    table's hazard is constant. `CARTSurvival.rpart` gives rpart's defaults. The model holds its
    training rows' times, events and weights, from which the curves are made.

    The parameters and attributes are those of `CARTRegressor`, without `criterion`, `teacher`
    and `quantiles`. By default `min_samples_leaf` is the square root of the number of rows, and
    at least 10. `shrinkage` and `monotonic_cst` act on the relative risks, and not on the curves.

    Examples
    --------
    >>> y = {"days": [30, 40, 200, 300] * 10, "died": [1, 1, 1, 0] * 10}
    >>> tree = CARTSurvival(max_leaves=2).fit({"stage": [3, 3, 1, 1] * 10}, y)
    >>> tree.predict_survival({"stage": [1, 3]}, [35, 250]).round(2).tolist()
    [[1.0, 0.5], [0.5, 0.0]]
    """

    __module__ = "cart_core"
    _saved_as = "CARTSurvival"
    teacher = None

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float | None = None,
        min_weight_fraction_leaf: float = 0.0,
        cp: str | float | None = "auto",
        cv: Any = None,
        prune_by: str = "auto",
        max_leaves: int | None = None,
        max_surrogates: int = 5,
        max_competitors: int | None = None,
        split_on_missing: bool = True,
        min_level_size: int = 5,
        level_penalty: float = 1.0,
        categorical_features: Any = "from_dtype",
        repeats: str = "auto",
        round_cuts: bool = True,
        shrinkage: str | float = "auto",
        missing_side: str = "best",
        search: str = "greedy",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        feature_costs: Any = None,
        max_features: int | float | str | None = None,
        random_state: "int | np.random.Generator | np.random.RandomState | None" = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.cp = cp
        self.cv = cv
        self.prune_by = prune_by
        self.max_leaves = max_leaves
        self.max_surrogates = max_surrogates
        self.max_competitors = max_competitors
        self.split_on_missing = split_on_missing
        self.min_level_size = min_level_size
        self.level_penalty = level_penalty
        self.categorical_features = categorical_features
        self.repeats = repeats
        self.round_cuts = round_cuts
        self.shrinkage = shrinkage
        self.missing_side = missing_side
        self.search = search
        self.monotonic_cst = monotonic_cst
        self.interaction_cst = interaction_cst
        self.feature_costs = feature_costs
        self.max_features = max_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose


class ForestSurvival(SurvivalEstimator, ForestEstimator):  # type: ignore[misc]  # no exposure
    """A random forest of the trees of `CARTSurvival`, whose risks and curves are averaged.

    The parameters are those of `ForestClassifier`, without `criterion` and `class_weight`.
    `min_samples_leaf` is 5 by default. `oob_score` gives ``oob_prediction_`` and its concordance
    index; a callable gets `y` as two columns, and the risks.
    """

    __module__ = "cart_core"
    _saved_as = "ForestSurvival"
    _member_kind = CARTSurvival

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 5,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = "sqrt",
        bootstrap: bool = True,
        max_samples: int | float | None = None,
        oob_score: bool | Callable[[Any, Any], float] = False,
        oob_importance: bool = False,
        max_surrogates: int | str = "auto",
        split_on_missing: bool = True,
        min_level_size: int = 5,
        level_penalty: float = 1.0,
        categorical_features: Any = "from_dtype",
        repeats: str = "auto",
        round_cuts: bool = True,
        shrinkage: str | float = "auto",
        missing_side: str = "best",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        feature_costs: Any = None,
        random_state: "int | np.random.Generator | np.random.RandomState | None" = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.oob_score = oob_score
        self.oob_importance = oob_importance
        self.max_surrogates = max_surrogates
        self.split_on_missing = split_on_missing
        self.min_level_size = min_level_size
        self.level_penalty = level_penalty
        self.categorical_features = categorical_features
        self.repeats = repeats
        self.round_cuts = round_cuts
        self.shrinkage = shrinkage
        self.missing_side = missing_side
        self.monotonic_cst = monotonic_cst
        self.interaction_cst = interaction_cst
        self.feature_costs = feature_costs
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    oob_prediction_ = ForestRegressor.oob_prediction_
