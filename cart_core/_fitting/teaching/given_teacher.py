"""Any library's estimator as a teacher. It is shown rows in the user's own kind of table."""

import copy
import inspect
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._model.model import Target
from ..._parameters.checks import invalid
from ..._support.arrays import Floats
from ..._table import read
from ..._table.encoded import Encoded
from ..training_set import TrainingSet
from .forest_teacher import guide_forest
from .lesson import Predict, Teacher, as_values, row_weights
from .made_rows import Recipe
from .raw_rows import make_raw

_CELLS_PER_CALL = 2**22


def check_teacher(teacher: Any, classifies: bool) -> None:
    if isinstance(teacher, str) and teacher == "forest":
        return
    if isinstance(teacher, type):
        raise invalid("teacher", teacher, f"Give an instance: {teacher.__name__}().")
    if not hasattr(teacher, "fit") or not predicts(teacher):
        raise invalid(
            "teacher", teacher, "Use None, 'forest', or an estimator with fit and predict."
        )
    if hasattr(teacher, "predict_survival"):
        remedy = "A survival model learns from times and events. Fit it, and pass it to distil."
        raise invalid("teacher", teacher, remedy)
    if _kind_of(teacher) == ("regressor" if classifies else "classifier"):
        wanted = "classifier" if classifies else "regressor"
        raise invalid("teacher", teacher, f"The teacher of a {wanted} must be a {wanted} too.")


def predicts(model: Any) -> bool:
    return hasattr(model, "predict") or hasattr(model, "predict_proba")


def _kind_of(estimator: Any) -> str | None:
    kind: str | None = getattr(estimator, "_estimator_type", None)
    if kind is None and hasattr(estimator, "__sklearn_tags__"):
        kind = estimator.__sklearn_tags__().estimator_type
    return kind


def fit_teacher(estimator: Any, X: Any, data: TrainingSet) -> Teacher:
    """Fit a copy of `estimator` on the rows of `X` that `data` holds.

    Few estimators take an exposure, so it gets the rates, weighted by their exposure.
    """
    guide = guide_forest(data)
    rates, weights = data.as_rates(slice(None), data.weights)
    data = data._replace(y=rates, weights=weights, exposure=None)
    teacher = _copy(estimator, data.settings.seed)
    target, rows = data.target, X
    if data.kept is not None:
        rows = make_raw(X, read(X), Recipe.of_real(data.kept))
    # XGBoost takes only classes that are numbered from 0, with none absent.
    labels: list[NDArray[Any]] = []
    y = data.y[:, 0] if data.y.shape[1] == 1 else data.y
    if target.classes and _names_classes(teacher):
        y = target.classes_at(data.y)
    elif target.classes:
        labels = [np.unique(output) for output in data.y.T]
        codes = [np.unique(output, return_inverse=True)[1] for output in data.y.T]
        y = codes[0] if len(codes) == 1 else np.column_stack(codes)
    teacher.fit(rows, y.copy(), **_metadata(teacher, data))
    return guide._replace(predict=asking(teacher, X, data, labels))


def _copy(estimator: Any, seed: int) -> Any:
    """An unfitted copy. Its seeds are set if they were not, so that the tree can be repeated."""
    if "sklearn" in sys.modules:  # or else it is not one of scikit-learn's kind
        from sklearn.base import clone

        teacher = clone(estimator, safe=False)
    else:
        teacher = copy.deepcopy(estimator)
    unseeded = [
        name
        for name, value in _parameters(teacher).items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    if unseeded:
        teacher.set_params(**dict.fromkeys(unseeded, seed % 2**31))
    return teacher


def _parameters(estimator: Any) -> dict[str, Any]:
    return dict(estimator.get_params()) if hasattr(estimator, "get_params") else {}


def _names_classes(teacher: Any) -> bool:
    """Whether some parameter goes by the classes' own labels. A frozen model has its own too."""
    return hasattr(teacher, "classes_") or any(
        isinstance(value, Mapping) or hasattr(value, "iloc")
        for name, value in _parameters(teacher).items()
        if name.endswith(("class_weight", "priors", "loss_matrix"))
    )


def _metadata(teacher: Any, data: TrainingSet) -> dict[str, Any]:
    """The weights and groups, under the names by which `fit` takes them."""
    prefix, last = "", teacher
    while hasattr(last, "steps"):  # a pipeline
        name, last = last.steps[-1]
        prefix += f"{name}__"
    if prefix and "sklearn" in sys.modules:
        prefix *= not sys.modules["sklearn"].get_config()["enable_metadata_routing"]
    takes = inspect.signature(last.fit).parameters
    metadata: dict[str, Any] = {}
    if data.groups is not None and ("groups" in takes or _splits_by_group(last)):
        metadata[f"{prefix}groups"] = data.groups
    if (weights := row_weights(data)) is not None:
        if "sample_weight" not in takes and all(p.kind != p.VAR_KEYWORD for p in takes.values()):
            remedy = "Its fit takes no sample_weight. Use another, or drop the weights and priors."
            if data.target.exposure is not None:
                remedy = "Its fit takes no sample_weight, which the exposure needs. Use another."
            raise invalid("teacher", teacher, remedy)
        metadata[f"{prefix}sample_weight"] = weights.copy()
    return metadata


def _splits_by_group(search: Any) -> bool:
    return "Group" in type(getattr(search, "cv", None)).__name__


def asking(model: Any, X: Any, data: TrainingSet, labels: Sequence[NDArray[Any]] = ()) -> Predict:
    """The predictions of a fitted `model`. `labels` has, for each output, the position of each of
    its classes among the target's, if it was fitted on numbers."""
    table = read(X)

    def predict(recipe: Recipe, _: Encoded) -> Floats:
        if data.kept is not None:
            recipe = Recipe(data.kept[recipe.first], data.kept[recipe.second], recipe.keys)
        step = max(_CELLS_PER_CALL // table.n_columns, 1000)
        parts = (recipe.part(start, start + step) for start in range(0, len(recipe.first), step))
        return np.concatenate(
            [
                _values(model, make_raw(X, table, part), len(part.first), data.target, labels)
                for part in parts
            ]
        )

    return predict


def _values(
    model: Any, rows: Any, n_rows: int, target: Target, labels: Sequence[NDArray[Any]]
) -> Floats:
    def places(output: int, classes: Any) -> NDArray[np.intp]:
        if labels:
            return np.asarray(labels[output][np.asarray(classes, np.intp)], np.intp)
        return positions_among(target.classes[output], classes)

    if not target.classes:
        values = np.asarray(model.predict(rows), np.float64).reshape(n_rows, -1)
    elif hasattr(model, "predict_proba"):
        blocks, known = probabilities_of(model, rows)
        values = np.zeros((n_rows, sum(map(len, target.classes))))
        for output, block in enumerate(target.per_output(values)):
            block[:, places(output, known[output])] = blocks[output]
        if values.min() < 0 or np.abs(values.sum(axis=1) - len(blocks)).max() > 1e-3:
            raise ValueError("The teacher's predict_proba gave rows that are not probabilities.")
        for block in target.per_output(values):  # float32 leaves a sum a little off 1
            block /= block.sum(axis=1, keepdims=True)
    else:
        predicted = np.asarray(model.predict(rows)).reshape(n_rows, -1)
        values = as_values(target, np.column_stack([places(*at) for at in enumerate(predicted.T)]))
    if not np.isfinite(values).all():
        raise ValueError(
            "The teacher predicted NaN or infinity for a row whose cells come from two rows of X. "
            "It must give a number for any such row."
        )
    return values


def probabilities_of(model: Any, rows: Any) -> tuple[list[Floats], list[NDArray[Any]]]:
    """For each output, a model's probabilities and the classes of their columns."""
    answer, classes = model.predict_proba(rows), getattr(model, "classes_", None)
    if isinstance(answer, list) and np.ndim(answer[0]) == 2:
        blocks = [np.asarray(block, np.float64) for block in answer]
    else:
        blocks, classes = [np.asarray(answer, np.float64)], None if classes is None else [classes]
        if blocks[0].ndim == 1:  # that of the second class
            blocks = [np.column_stack([1 - blocks[0], blocks[0]])]
    if classes is None:
        classes = [np.arange(block.shape[1]) for block in blocks]
    return blocks, list(map(np.asarray, classes))


def positions_among(classes: NDArray[Any], labels: Any) -> NDArray[np.intp]:
    labels = np.asarray(labels)
    if labels.dtype.kind in "Mm":
        labels = labels.astype(classes.dtype)
    position = {label: index for index, label in enumerate(classes.tolist())}
    try:
        return np.array([position[label] for label in labels.tolist()], np.intp)
    except KeyError as error:
        raise ValueError(
            f"The teacher has a class {error.args[0]!r}, which is not one of {list(position)}."
        ) from None
