"""All that fitted trees and forests have in common.

Only what scoring needs is imported here; the rest is imported by the method that uses it.
"""

import copyreg
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from .._core import _score
from .._model.model import Model
from .._parameters.checks import check_n_jobs, without_pandas
from .._scoring.scorer import Scorer
from .._table import DaskTableError, RowReader, encode, read, warn_if_reordered
from .._table.encoded import Encoded
from .pickling import pack_state, unpack_state
from .protocol import Estimator

if TYPE_CHECKING:
    from .._model.forest import Forest

Probabilities = NDArray[np.float64] | list[NDArray[np.float64]]


class Predictor[Fitted: "Model | Forest", Compiled: Scorer](Estimator, _score.RowMethods):
    """Its whole fitted state is ``model_``, which `fit` replaces in one step."""

    # `__slots__` keeps the cache out of `__dict__`, so out of pickles too.
    __slots__ = ("_compiled",)

    #: The estimator's name in a model file, which a user's subclass inherits.
    _saved_as: ClassVar[str]
    _compiled: tuple[Fitted, Compiled]
    model_: Fitted
    n_jobs: int | None

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's class or value.

        A forest predicts the mean of its trees' values, or the class of highest mean probability.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            Any form that `fit` takes. Named columns are matched by name, in any order, and extra
            ones are ignored. A Dask frame or array gives a lazy result: see `cart_core.dask`.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_outputs)
        """
        return self._answer("predict", X, self._predictions)

    def shap_values(self, X: Any) -> Any:
        """Return each column's exact, path-dependent SHAP value for each row of `X`.

        A row's values and ``expected_value_`` add up to its probabilities, or to its predicted
        value. A step taken by a surrogate is credited to the primary split's column.

        Returns
        -------
        ndarray of shape (n_rows, n_features), or (n_rows, n_features, n_classes or n_outputs)
            A classifier with several outputs gives a list of such arrays.
        """
        from .._scoring.shap import like_predictions, shap_values

        model, _, encoded, n_jobs = self._prepare(X)
        n_features = len(model.schema.features)
        return like_predictions(model.target, shap_values(model.trees, encoded, n_features, n_jobs))

    @property
    def expected_value_(self) -> Any:
        """The mean prediction over the training weight, from which `shap_values` start."""
        from .._scoring.shap import expected_value, like_predictions

        return like_predictions(self._model.target, expected_value(self._model.trees))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model and its parameters to a file for `cart_core.load`.

        The file holds no code, so a `cv` splitter is kept only as a description.
        """
        from .._model_file import write

        write(path, self._model, self._saved_as, without_pandas(self._all_parameters()))

    def _all_parameters(self) -> dict[str, Any]:
        """As `get_params`, with those that a user's subclass fixes in its constructor."""
        ours: Any = next(kind for kind in type(self).__mro__ if "_saved_as" in vars(kind))
        return {name: getattr(self, name) for name in ours._defaults()}

    @property
    def shrinkage_(self) -> float:
        """How strongly each node's values were pulled toward its ancestors'; 0 if not at all."""
        return self._model.shrinkage

    @property
    def n_outputs_(self) -> int:
        """The number of columns of `y`."""
        return len(self._model.target.names)

    @property
    def n_features_in_(self) -> int:
        """The number of columns of the training table."""
        return len(self._model.schema.features)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of the training table's columns, if it had names."""
        schema = self._model.schema
        if not schema.named:
            raise AttributeError("There is no feature_names_in_: X had no column names at fit.")
        return np.array([feature.name for feature in schema.features], object)

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the improvement.

        A tree gives credit for surrogates, as rpart does. A forest measures its splits on the rows
        that their tree did not draw, so that noise earns nothing.
        """
        return self._model.importances.copy()

    @property
    def _model(self) -> Fitted:
        try:
            return self.model_
        except AttributeError:
            raise self._not_fitted() from None

    def _make_scorer(self, model: Fitted) -> Compiled:
        raise NotImplementedError

    def _compile(self) -> tuple[Fitted, Compiled]:
        model = self._model
        compiled = getattr(self, "_compiled", None)
        if compiled is None or compiled[0] is not model:
            compiled = self._compiled = model, self._make_scorer(model)
        return compiled

    def _compile_row_scorer(self) -> _score.RowScorer:
        model, scorer = self._compile()
        labels = model.labels if isinstance(model, Model) and model.target.classes else None
        return _score.RowScorer(model, scorer.compiled, RowReader(model.schema), labels)

    def _prepare(self, X: Any) -> tuple[Fitted, Compiled, Encoded, int | None]:
        """All that one call scores with, taken from one model even if a refit replaces it."""
        model, scorer = self._compile()
        table = read(X, model.schema, self._check_row)
        encoded = encode(table, model.schema, scorer.used, owner=type(self).__name__)
        return model, scorer, encoded, check_n_jobs(self.n_jobs)

    def _check_row(self, row: Any) -> None:
        """Refuse a row just as `predict_one` does, even if a subclass replaces that."""
        _score.RowMethods.predict_one(self, row)

    def _answer[Answer](
        self, method: str, X: Any, compute: Callable[..., Answer], *arguments: Any
    ) -> Answer:
        """`compute` from what `_prepare` gives; or for a Dask table, the lazy form of `method`."""
        try:
            prepared = self._prepare(X)
        except DaskTableError:
            from ..dask import _scoring

            return getattr(_scoring, method)(self, X, *arguments)  # type: ignore[no-any-return]
        return compute(*prepared)

    def _predictions(
        self, model: Fitted, scorer: Compiled, encoded: Encoded, n_jobs: int | None
    ) -> NDArray[Any]:
        return model.target.predictions(scorer.values(encoded, n_jobs))

    def __reduce__(self) -> tuple[Any, ...]:
        return copyreg.__newobj__, (type(self),), self.__getstate__()  # type: ignore[attr-defined]

    def __getstate__(self) -> dict[str, Any]:
        return pack_state(vars(self), self._saved_as)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(unpack_state(state, self._saved_as))


class Classifier(Predictor[Any, Any], _score.ClassRowMethods):
    _estimator_type = "classifier"

    def predict_proba(self, X: Any) -> Probabilities:
        """Return each row's class probabilities. They reflect weights and priors, but not losses.

        Returns
        -------
        ndarray of shape (n_rows, n_classes), or a list with one for each output
            The columns are in ``classes_`` order.
        """
        return self._answer("predict_proba", X, _probabilities)

    def predict_log_proba(self, X: Any) -> Probabilities:
        """Return the logarithm of `predict_proba`: -inf for a class that a leaf lacks."""
        probabilities = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            if isinstance(probabilities, list):
                return [np.log(output) for output in probabilities]
            return np.log(probabilities)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on `X`. With several outputs, a row must have all of them right."""
        from ..metrics import accuracy

        warn_if_reordered({"X": X, "y": y, "sample_weight": sample_weight})
        return accuracy(y, self.predict(X), sample_weight)

    @property
    def classes_(self) -> NDArray[Any] | list[NDArray[Any]]:
        """The sorted classes; a list of such arrays if there are several outputs."""
        outputs = [classes.copy() for classes in self._model.target.classes]
        return outputs[0] if len(outputs) == 1 else outputs

    @property
    def n_classes_(self) -> int | NDArray[np.intp]:
        """The number of classes; an array of them if there are several outputs."""
        counts = [len(classes) for classes in self._model.target.classes]
        return counts[0] if len(counts) == 1 else np.array(counts, np.intp)


class Regressor(Predictor[Any, Any]):
    _estimator_type = "regressor"

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None) -> float:
        """Return R², the share of the variance of `y` that is explained, averaged over outputs.

        A model that was fitted with `exposure` needs it, and gives the share of Poisson deviance.
        """
        from ..metrics import r2

        if exposure is not None or self._model.target.exposure is not None:
            from ..metrics._evaluation import evaluate

            return evaluate(self, X, y, sample_weight, exposure=exposure).deviance_explained
        warn_if_reordered({"X": X, "y": y, "sample_weight": sample_weight})
        return r2(y, self.predict(X), sample_weight)


def _probabilities(
    model: "Model | Forest", scorer: Scorer, encoded: Encoded, n_jobs: int | None
) -> Probabilities:
    values = scorer.values(encoded, n_jobs)
    return values if len(model.target.classes) == 1 else model.target.per_output(values)
