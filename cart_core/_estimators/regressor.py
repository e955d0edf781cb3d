"""The regression tree."""

from typing import Any

import numpy as np

from .quantiles import QuantileRegressor
from .tree import TreeEstimator


class CARTRegressor(TreeEstimator, QuantileRegressor):
    """A regression tree, pruned by cross-validation, that takes a table as it comes.

    Text columns are split into sets of categories, and missing values follow surrogate splits.
    `CARTRegressor.rpart` gives the defaults of R's rpart.

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error", "poisson", "gamma"}, default="squared_error"
        The loss that splits reduce. Leaves hold means, or medians for "absolute_error". "gamma" is
        for one output of positive amounts, whose errors count in proportion to them. For
        "poisson", `y` is a count, and `fit` takes its `exposure`.
    max_depth : int, optional
        The greatest depth of a leaf (rpart's ``maxdepth``). The root has depth 0.
    min_samples_split : int or float, default=2
        The fewest rows in a node that is split, or a share of all rows. rpart's ``minsplit``.
    min_samples_leaf : int or float, optional
        The fewest rows in a leaf, or a share of all rows. rpart's ``minbucket``.
        By default 3; with a `teacher`, 1 and one more for each 50,000 rows.
    min_weight_fraction_leaf : float, default=0.0
        The smallest share of the total weight in a leaf; with `exposure`, of the weighted exposure.
    cp : {"auto", "min", "1se"}, float or None, default="auto"
        How far to prune. "auto" takes the smallest subtree whose cross-validated error is
        practically the lowest, "min" the very lowest, and "1se" the smallest within one standard
        error of that. A number is the price of a split, as a share of the root's risk. None does
        not prune.
    cv : int, splitter or iterable of (train, test), optional
        The folds: a count (rpart's ``xval``), a scikit-learn splitter, or pairs of row positions
        or masks. None means 10 folds if `cp` needs them; a large table gets 5 or 3, and a
        ``cp_table_`` that ends well past the chosen size. If you give a count, they are shuffled,
        keep `groups` together, and are fewer in a tiny table.
    prune_by : {"auto", "impurity", "error"}, default="auto"
        All mean the same here: pruning weighs the criterion's own loss.
    max_leaves : int, optional
        Choose only among the pruned subtrees with at most this many leaves.
    max_surrogates : int, default=5
        How many surrogate splits a node keeps for missing values. rpart's ``maxsurrogate``.
    max_competitors : int, optional
        How many runners-up to each split `summary` can show (rpart's ``maxcompete``). By default
        4, or none if ``max_surrogates=0`` asks for a lean tree.
    split_on_missing : bool, default=True
        Let the tree split on whether a value is missing.
    min_level_size : int, default=5
        Unordered categories with fewer rows are pooled, with any new category, as ``<other>``.
    level_penalty : float, default=1.0
        The charge on a split for each unordered category past two, in units of the node's
        impurity per row. It keeps identifier-like columns from winning by chance.
    categorical_features : "from_dtype" or list of str or int, default="from_dtype"
        Names or positions of columns to treat as categories. Text and categorical columns are
        recognised by their type.
    repeats : {"auto", "rows", "counts", "copies"}, default="auto"
        How many observations a row is, for folds, leaf sizes and rare categories. With "rows" it
        is one; with "counts", as many as its weight; with "copies", identical rows are one
        together. "auto" decides from the table, and `summary` says what it found.
    round_cuts : bool, default=True
        Make each cut a short decimal, a whole number or a whole day, well inside the gap between
        two values. False puts it midway between them, as rpart does.
    shrinkage : "auto" or float, default="auto"
        How strongly each node's prediction is pulled toward its ancestors', in observations.
        "auto" chooses it on the folds if they also choose `cp`, and is otherwise 0.
    missing_side : {"best", "surrogates"}, default="best"
        With "best", rows that lack a split's value all go to the side that fits them, where that
        clearly beats the surrogates. With "surrogates" they always follow those, as in rpart.
    monotonic_cst : list of int or dict, optional
        For each column, or by name: 1 if the prediction may only rise with it,
        -1 if it may only fall, and 0 if it is free. For one output.
    interaction_cst : {"pairwise", "no_interactions"} or list of lists of str or int, optional
        Groups of columns, by name or position. The columns of a rule must all be in one group, and
        those in no group make one more. "pairwise" allows a rule any two, "no_interactions" one.
    feature_costs : list of float or dict, optional
        For each column, or by name with 1 for the rest: what its splits' improvements are divided
        by, so that a costly column must be that much better to be chosen. rpart's ``cost``.
    search : {"greedy", "lookahead"}, default="greedy"
        "lookahead" judges each split by the tree that it leads to, within `max_leaves` or
        `max_depth`. It is slower, and finds columns that matter only together.
    teacher : "forest" or estimator, optional
        Learn from this model's predictions, on the real rows and on rows made from them. An
        estimator is cloned and fitted. ``cp="auto"`` then needs no folds, and each fold that `cv`
        asks for fits the teacher again.
    quantiles : bool, default=False
        Keep what `predict_quantiles` and `predict_interval` need, and calibrate them on folds,
        whatever `cp` is. The model, and any file of it, then holds the training targets.
    max_features : int, float or {"sqrt", "log2"}, optional
        How many columns, drawn at random, each node searches. None searches all.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the folds and `max_features`. With an int, the same data gives the same tree.
    n_jobs : int, optional
        Threads for fitting and scoring; -1 is every core. None uses the available cores when the
        job is large enough to gain. The result does not depend on it.
    verbose : bool, default=False
        Show a progress bar on standard error while fitting.

    Attributes
    ----------
    n_outputs_, n_features_in_ : int
        The number of columns of `y` and of `X`.
    feature_names_in_ : ndarray of str
        The column names, if `X` had any.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the improvement, with credit for surrogates.
    cp_ : float or None
        The price at which the tree was pruned.
    shrinkage_ : float
        The strength of shrinkage that was used.
    cp_table_ : mapping of arrays
        The pruning sequence, root first: "cp", "n_splits", "rel_error" and, after
        cross-validation, "cv_error" and "cv_std".
    nodes_ : sequence
        A read-only view of the nodes.

    Examples
    --------
    >>> tree = CARTRegressor().fit({"rooms": [1, 2, 3, 4] * 10}, [100, 100, 250, 250] * 10)
    >>> tree.predict({"rooms": [1, 4]}).tolist()
    [100.0, 250.0]
    """

    __module__ = "cart_core"
    _saved_as = "CARTRegressor"

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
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
        teacher: Any = None,
        quantiles: bool = False,
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        feature_costs: Any = None,
        max_features: int | float | str | None = None,
        random_state: "int | np.random.Generator | np.random.RandomState | None" = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.criterion = criterion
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
        self.teacher = teacher
        self.quantiles = quantiles
        self.monotonic_cst = monotonic_cst
        self.interaction_cst = interaction_cst
        self.feature_costs = feature_costs
        self.max_features = max_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
