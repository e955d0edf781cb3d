"""Random forests of classification and regression trees."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from .._model.forest import Forest, member_parameters
from .._scoring.scorer import Scorer
from .base import Classifier, Predictor
from .classifier import CARTClassifier
from .quantiles import QuantileRegressor
from .regressor import CARTRegressor
from .tree import TreeEstimator


class Members(Sequence[Any]):
    """A forest's trees as fitted single trees, each made when it is asked for."""

    def __init__(self, forest: Forest, kind: type[Any], parameters: dict[str, Any]) -> None:
        self._forest, self._kind, self._parameters = forest, kind, parameters

    def __len__(self) -> int:
        return len(self._forest.trees)

    def __getitem__(self, index: int | slice) -> Any:
        from .._model.pruning import member_model

        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        member = self._kind(**self._parameters)
        member.model_ = member_model(self._forest, index)
        return member

    def __repr__(self) -> str:
        return f"<{len(self)} fitted {self._kind.__name__}s>"


class _OnlyForTrees:
    """An attribute that a forest lacks, whose error says where to find it.

    A `__getattr__` would slow `predict_one`, and hide the errors that properties raise.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        if instance is None:  # tools that list a class's members expect no error
            return self
        raise AttributeError(
            f"{self._name} belongs to a single tree, but the model is a forest. "
            f"Use one of its trees: model.estimators_[i].{self._name}."
        )


class ForestEstimator(Predictor[Forest, Scorer]):
    """What the forests have in common."""

    _member_kind: ClassVar[type[TreeEstimator]]

    apply_one = _OnlyForTrees()
    cp_ = _OnlyForTrees()
    cp_table_ = _OnlyForTrees()
    decision_path = _OnlyForTrees()
    explain = _OnlyForTrees()
    get_depth = _OnlyForTrees()
    get_n_leaves = _OnlyForTrees()
    nodes_ = _OnlyForTrees()
    prune = _OnlyForTrees()
    rules = _OnlyForTrees()
    summary = _OnlyForTrees()

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, exposure: Any = None
    ) -> Self:
        """Grow the trees. The arguments are as for a single tree, and a failure changes nothing.

        Rows are drawn in proportion to their weights. With `groups`, whole groups are drawn.
        """
        return self._fit(X, y, sample_weight, groups, None, exposure)

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, grow_all: Any, exposure: Any = None
    ) -> Self:
        """`grow_all` lets a cluster grow the trees."""
        from .._fitting.forest import grow_here, train_forest

        self.model_ = train_forest(
            vars(self),
            X,
            y,
            sample_weight,
            groups,
            classifies=self._estimator_type == "classifier",
            grow_all=grow_all or grow_here,
            exposure=exposure,
        )
        return self

    def apply(self, X: Any) -> NDArray[np.intp]:
        """Return the leaf that each row of `X` reaches in each tree, as rows × trees."""
        _, scorer, encoded, n_jobs = self._prepare(X)
        return scorer.leaves(encoded, n_jobs)

    @property
    def estimators_(self) -> Members:
        """The trees, each with rules, a summary and pictures of its own."""
        known = self._member_kind._defaults().keys() - {"class_weight", "quantiles"}
        shared = {name: value for name, value in self._all_parameters().items() if name in known}
        return Members(self._model, self._member_kind, member_parameters(shared))

    @property
    def oob_score_(self) -> float:
        """The `score` of the out-of-bag predictions, over the rows that have one."""
        return float(self._out_of_bag("oob_score", "oob_score"))

    @property
    def oob_importances_(self) -> NDArray[np.float64]:
        """How much a tree's out-of-bag Brier score or squared error rises, on average, when each
        column is shuffled."""
        return np.array(self._out_of_bag("oob_importances", "oob_importance"))

    def _out_of_bag(self, field: str, parameter: str) -> Any:
        value = getattr(self._model, field)
        if value is None:
            raise AttributeError(f"This out-of-bag result needs a fit with {parameter}=True.")
        return value

    def _make_scorer(self, model: Forest) -> Scorer:
        return Scorer(model.trees, len(model.schema.features))


class ForestClassifier(ForestEstimator, Classifier):
    """A random forest of classification trees, with exact splits, for tables as they come.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_features : int, float, "sqrt", "log2", "most" or None, default="sqrt"
        How many random columns each split chooses among.
    bootstrap : bool, default=True
        Grow each tree on rows drawn with replacement, in proportion to their weights.
    max_samples : int or float, optional
        The number of draws, or their share of the rows. By default, as many as there are rows.
    oob_score : bool or callable, default=False
        Predict each row with the trees that did not draw it, for ``oob_decision_function_`` and
        ``oob_score_``. A callable ``(y, predicted)`` replaces accuracy.
    oob_importance : bool, default=False
        Measure ``oob_importances_``.
    min_samples_leaf : int or float, default=1
    max_surrogates : int or "auto", default="auto"
        "auto" keeps 5 surrogate splits if the split's column has missing values in training.
        Other splits in the larger nodes get up to 3, found from a sample of the rows.
    shrinkage : "auto" or float, default="auto"
        As for a tree, but "auto" chooses it on the out-of-bag rows. Splits that then barely move
        a prediction are dropped. 0 gives a plain random forest.
    class_weight : dict, list of dicts, "balanced" or "balanced_subsample", optional
        The last balances the classes within each tree's draws.
    random_state : int, Generator, RandomState or None, default=0
        The same seed gives the same forest on any number of threads or workers.

    The other parameters are those of `CARTClassifier`.
    """

    __module__ = "cart_core"
    _saved_as = "ForestClassifier"
    _member_kind = CARTClassifier

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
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
        class_weight: Any = None,
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        feature_costs: Any = None,
        random_state: "int | np.random.Generator | np.random.RandomState | None" = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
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
        self.class_weight = class_weight
        self.monotonic_cst = monotonic_cst
        self.interaction_cst = interaction_cst
        self.feature_costs = feature_costs
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def oob_decision_function_(self) -> Any:
        """Each training row's out-of-bag probabilities; NaN if every tree drew it, or it had no
        weight."""
        outputs = self._model.target.per_output(self._out_of_bag("oob_values", "oob_score").copy())
        return outputs[0] if len(outputs) == 1 else outputs


class ForestRegressor(ForestEstimator, QuantileRegressor):
    """A random forest of regression trees, with exact splits, for tables as they come.

    The parameters are those of `ForestClassifier`, but `criterion` is as for `CARTRegressor`,
    `max_features` is "most" (60%) by default, and `oob_score` gives ``oob_prediction_`` and
    R². ``quantiles=True`` keeps the training targets for `predict_quantiles` and
    `predict_interval`, and calibrates those on the out-of-bag rows.
    """

    __module__ = "cart_core"
    _saved_as = "ForestRegressor"
    _member_kind = CARTRegressor

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = "most",
        bootstrap: bool = True,
        max_samples: int | float | None = None,
        oob_score: bool | Callable[[Any, Any], float] = False,
        oob_importance: bool = False,
        quantiles: bool = False,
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
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.oob_score = oob_score
        self.oob_importance = oob_importance
        self.quantiles = quantiles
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

    @property
    def oob_prediction_(self) -> NDArray[np.float64]:
        """Each training row's out-of-bag prediction; NaN if every tree drew it, or it had no
        weight."""
        return self._model.target.predictions(self._out_of_bag("oob_values", "oob_score").copy())
