"""What the classification tree and the regression tree have in common.

Only what scoring needs is imported here; the rest is imported by the method that uses it.
"""

from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from .._model.cp_table import CpTable
from .._model.model import Model
from .._parameters.quantiles import wants_quantiles
from .._scoring.scorer import TreeScorer
from .._table.encoded import Encoded
from .base import Predictor

if TYPE_CHECKING:
    from .._rules.explanation import Explanation
    from .._rules.node_view import NodeView
    from .._rules.rules import Rules
    from .._rules.summary import Summary
    from .editor import Editor

_RPART_DEFAULTS: dict[str, Any] = {
    "cp": 0.01,
    "prune_by": "error",
    "min_samples_split": 20,
    "min_samples_leaf": 7,
    "max_depth": 30,
    "split_on_missing": False,
    "min_level_size": 1,
    "level_penalty": 0.0,
    "repeats": "rows",
    "round_cuts": False,
    "missing_side": "surrogates",
}


class TreeEstimator(Predictor[Model, TreeScorer]):
    """A single tree."""

    teacher: Any

    @classmethod
    def rpart(cls, **overrides: Any) -> Self:
        """Return an unfitted estimator with the defaults of R's rpart.

        They are ``cp=0.01``, ``prune_by="error"``, ``min_samples_split=20``,
        ``min_samples_leaf=7``, ``max_depth=30``, ``split_on_missing=False``,
        ``min_level_size=1``, ``level_penalty=0``, ``repeats="rows"``, ``round_cuts=False`` and
        ``missing_side="surrogates"``.
        Add ``cv=10`` for rpart's cross-validated errors in ``cp_table_``.

        Parameters
        ----------
        **overrides
            Any of the constructor's parameters. Unlike rpart's ``minsplit`` and ``minbucket``,
            the two row counts are independent: changing one leaves the other alone.
        """
        return cls(**{**_RPART_DEFAULTS, **overrides})

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, exposure: Any = None
    ) -> Self:
        """Grow a tree and prune it. A fit that fails or is interrupted changes nothing.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            A NumPy array, a pandas, polars or Arrow table, a dict of columns, a list of dicts or
            of rows, or a SciPy sparse matrix. Text, dates and missing values need no preparation.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            The target, with no missing values.
        sample_weight : array-like of shape (n_rows,), optional
            Weights of 0 or more. A row of weight 0 is left out. In a table of counts, they are
            the counts: see `repeats`.
        groups : array-like of shape (n_rows,), optional
            Rows of one group stay in one fold of the cross-validation. If `cv` is a splitter, it
            is given these.
        exposure : array-like of shape (n_rows,), optional
            For a regressor with ``criterion="poisson"``: the time, or the number at risk, over
            which `y` was counted. Predictions are then rates for one unit of it. A row with no
            exposure and no events is left out.

        Returns
        -------
        self
        """
        if wants_quantiles(vars(self)):
            from .._fitting.calibration.tree import train_calibrated_tree as train_tree
        elif self.teacher is None:
            from .._fitting.tree import train_tree
        else:
            from .._fitting.teaching.tree import train_taught_tree as train_tree

        classifies = self._estimator_type == "classifier"
        self.model_ = train_tree(
            vars(self), X, y, sample_weight, groups, classifies=classifies, exposure=exposure
        )
        return self

    def apply(self, X: Any) -> NDArray[np.intp]:
        """Return the leaf that each row of `X` reaches, as a position in ``nodes_``."""
        _, scorer, encoded, n_jobs = self._prepare(X)
        return scorer.leaves(encoded, n_jobs)[:, 0]

    def apply_one(self, row: Any) -> int:
        """Return the leaf that one row reaches. The row is as for `predict_one`."""
        return self._first_leaf(row)

    def decision_path(self, X: Any) -> Any:
        """Return the nodes that each row of `X` passes through. Needs SciPy.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_rows, n_nodes)
            1 where the row passes through the node, from the root to its leaf.
        """
        from .._scoring.decision_path import decision_path

        return decision_path(self._model.tree, self.apply(X))

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return self._model.tree.n_leaves

    def get_depth(self) -> int:
        """Return the number of splits on the longest path; 0 for a root alone."""
        return self._model.tree.depth

    def prune(self, cp: float | str | None = None, *, max_leaves: int | None = None) -> Self:
        """Return a new estimator that holds a smaller tree, without refitting.

        Parameters
        ----------
        cp : float, "min" or "1se", optional
            The price of a split, as a share of the root's risk, or the rule that picks one from
            the cross-validated errors in ``cp_table_``.
        max_leaves : int, optional
            Take the largest pruned subtree with at most this many leaves.

        Returns
        -------
        estimator
            Fitted. Its `cp` parameter is its ``cp_``, so that refitting gives the same tree.
        """
        from .._model.pruning import prune

        model = prune(self._model, cp=cp, max_leaves=max_leaves)
        return _holding(type(self), vars(self) | {"cp": model.cp}, model)

    def edit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, exposure: Any = None
    ) -> "Editor[Self]":
        """Return an editor, with which to change the tree by hand. This estimator stays as it is.

        Parameters
        ----------
        X, y, sample_weight, groups, exposure
            As for `fit`: the training rows, or others with the same columns. All counts,
            predictions and surrogates of the edited tree come from these rows.
        """
        from .editor import Editor

        # The price stays with the result, for `Editor.grow` in a later edit.
        parameters = vars(self) | ({} if self.cp_ is None else {"cp": self.cp_})
        make_estimator = partial(_holding, type(self), parameters)
        rows = X, y, sample_weight, groups
        return Editor(self._model, parameters, make_estimator, rows, exposure)

    def rules(self, nested: bool = False, *, surrogates: bool = False) -> "Rules":
        """Return the tree as rules: print them, or iterate to get one for each leaf.

        Parameters
        ----------
        nested : bool, default=False
            Print nested IF/THEN/ELSE in place of one IF/THEN rule for each leaf.
        surrogates : bool, default=False
            After the rules, print a table of the surrogate splits that missing values follow.
        """
        from .._rules.rules import Rules

        return Rules(self._model, nested, surrogates)

    def explain(self, row: Any) -> "Explanation":
        """Return one row's path to its prediction; print it. The row is as for `predict_one`."""
        from .._rules.explanation import explain

        self.apply_one(row)  # refuses a row just as `predict_one` does
        return explain(self._model, row)

    def summary(self) -> "Summary":
        """Return a printable account of each node's split, competitors and surrogates."""
        from .._rules.summary import Summary

        return Summary(self._model)

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """What a notebook shows: the tree if it is fitted and Matplotlib is there, else text."""
        data: dict[str, Any] = {"text/plain": repr(self)}
        if not self.__sklearn_is_fitted__():
            return data, {}
        from ..plot._tree import notebook_picture

        try:
            picture, metadata = notebook_picture(self._model)
        except ImportError:
            return data, {}
        return data | picture, metadata

    @property
    def cp_(self) -> float | None:
        """The price of a split at which the tree was pruned; None if it was not."""
        return self._model.cp

    @property
    def cp_table_(self) -> CpTable:
        """The pruning sequence, indexed by column. It prints as a table."""
        return self._model.cp_table

    @property
    def fidelity_(self) -> float:
        """For a tree from `distil`: its accuracy or R² against the model, on held-out rows."""
        from .._model.pruning import count_rows_within

        table = self._model.cp_table
        if "fidelity" not in table:
            raise AttributeError("Only a tree from cart_core.distil, with folds, has a fidelity_.")
        return float(table["fidelity"][count_rows_within(table, self.get_n_leaves()) - 1])

    @property
    def nodes_(self) -> "NodeView":
        """A read-only view of the nodes, in preorder."""
        from .._rules.node_view import NodeView

        return NodeView(self._model)

    def _predictions(
        self, model: Model, scorer: TreeScorer, encoded: Encoded, n_jobs: int | None
    ) -> NDArray[Any]:
        return scorer.lookup(encoded, model.predictions, n_jobs)

    def _make_scorer(self, model: Model) -> TreeScorer:
        return TreeScorer(model.tree, len(model.schema.features))


def _holding[Kind](kind: type[Kind], parameters: dict[str, Any], model: Model) -> Kind:
    """An estimator with a model that was made from another's, and not by `fit`."""
    estimator = kind.__new__(kind)
    vars(estimator).update(parameters, model_=model)
    if model.shrinkage:
        vars(estimator)["shrinkage"] = model.shrinkage
    return estimator
