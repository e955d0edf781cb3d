"""One or two columns cut into cells, with a table that asks a model about each cell."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.schema import LEVEL_KINDS
from .._scoring.dependence import feature_position
from .._support.arrays import Floats
from .._table import LevelsWarning, read
from ._axis import Scale, rows_to_show
from ._inputs import feature_names
from ._names import column_names, plain

#: A larger tree, like a forest, is sampled on an even grid.
_MAX_EXACT_NODES = 2_001
_EVEN_CELLS = {1: 2_000, 2: 300}
_MAX_CELLS = 2_000_000
_MAX_NOTE_LENGTH = 64
#: By default, the pairs of so many important columns are tried on so many rows.
_N_CANDIDATES, _N_TRIAL_ROWS = 8, 500
#: More categories than this are put in order of prediction, so that a region is in one piece.
_MAX_UNSORTED_LEVELS = 6


class Plane:
    def __init__(self, model: Any, X: Any, features: Any, full_names: bool) -> None:
        self._model, self._table, self._names = model, read(X), feature_names(model)
        self.n_rows = self._table.n_rows
        nodes = getattr(model, "nodes_", None)
        #: Whether the cells end at the tree's own cuts.
        self.is_exact = nodes is not None and len(nodes) <= _MAX_EXACT_NODES
        cuts: dict[int, list[Any]] = defaultdict(list)
        for node in nodes if nodes is not None and self.is_exact else ():
            if node.split is not None:
                cuts[node.split.feature_index] += [node.split.cut] * (node.split.kind == "cut")
        self._used = set(cuts if self.is_exact else range(len(self._names)))

        self._has_leaves = nodes is not None
        self._scale = cache(self._read_scale)
        self._typical = cache(lambda feature: self._scale(feature).typical())

        self._shown = self._default() if features is None else self._asked(features)
        self.scales = [self._scale(feature) for feature in self._shown]
        names = column_names(self._names, full_names)
        self.titles = [s.title(names[f]) for f, s in zip(self._shown, self.scales, strict=True)]
        self.rows, self.notes = rows_to_show(self.n_rows, self.scales)
        self._held = self._held_beside(self._shown)
        if self._held:
            self.notes.append(self._held_note())
        self.edges: list[Floats] = [
            scale.edges(cuts[feature] if self.is_exact else None, _EVEN_CELLS[len(self.scales)])
            for feature, scale in zip(self._shown, self.scales, strict=True)
        ]
        self._shape = tuple(len(edges) - 1 for edges in self.edges)
        if np.prod(self._shape) > _MAX_CELLS:
            raise ValueError(
                "These columns have too many categories to draw. Pass other features=."
            )
        for axis, feature in enumerate(scale.feature for scale in self.scales):
            is_many = feature.kind == "category" and len(feature.levels) > _MAX_UNSORTED_LEVELS
            if is_many and len(self.scales) == 2:
                self._sort_levels(axis)

    def ask(self, method: str) -> NDArray[Any]:
        """What one of the model's methods returns for each cell, indexed by x and then y."""
        answers = np.asarray(getattr(self._model, method)(self._cells))
        return answers.reshape(*self._shape, *answers.shape[1:])

    @cached_property
    def _cells(self) -> dict[str, NDArray[Any]]:
        values = [s.raw(edges[:-1]) for s, edges in zip(self.scales, self.edges, strict=True)]
        grids = np.meshgrid(*values, indexing="ij")
        return self._table_of(self._shown, [grid.ravel() for grid in grids])

    def _table_of(
        self, shown: Sequence[int], values: list[NDArray[Any]]
    ) -> dict[str, NDArray[Any]]:
        """Rows with these values in the shown columns, and typical ones in the rest."""
        columns, held = dict(zip(shown, values, strict=True)), self._held_beside(shown)
        gap = np.array([np.nan])
        for feature in set(range(len(self._names))).difference(shown):
            columns[feature] = np.broadcast_to(held.get(feature, gap), len(values[0]))
        return {name: columns[feature] for feature, name in enumerate(self._names)}

    def _held_beside(self, shown: Sequence[int]) -> dict[int, NDArray[Any]]:
        return {
            feature: self._typical(feature)
            for feature in sorted(self._used.difference(shown))
            if self._position(feature) is not None
        }

    def _numbers(self, table: dict[str, NDArray[Any]]) -> Floats:
        """Rows × the model's probabilities, or its one prediction."""
        has_classes = hasattr(self._model, "classes_")
        answers = (self._model.predict_proba if has_classes else self._model.predict)(table)
        return np.asarray(answers, np.float64).reshape(len(answers), -1)

    def _sort_levels(self, axis: int) -> None:
        numbers = self._numbers(self._cells).reshape(*self._shape, -1)
        means = numbers.mean(axis=1 - axis)
        order = means[:, np.ptp(means, axis=0).argmax()].argsort(kind="stable")
        self.scales[axis] = self.scales[axis].reordered(order)
        del self._cells

    def _held_note(self) -> str:
        settings = ", ".join(
            f"{plain(self._names[feature])} = {f'{v:.6g}' if isinstance(v, float) else plain(v)}"
            for feature, (v,) in self._held.items()
        )
        if len(settings) > _MAX_NOTE_LENGTH:
            return "Other columns are held at their median or commonest category."
        return f"Predictions for {settings}."

    def _default(self) -> list[int]:
        if len(self._names) <= 2:
            return list(range(len(self._names)))
        ranked = np.argsort(-self._model.feature_importances_, kind="stable").tolist()
        candidates = [feature for feature in ranked if feature in self._used][:_N_CANDIDATES]
        candidates[2:] = [each for each in candidates[2:] if self._position(each) is not None]
        if len(candidates) <= 2:
            return sorted(candidates) or [0]
        # The trial rows are made up, and may hold rare categories more often than X does.
        with warnings.catch_warnings(action="ignore", category=LevelsWarning):
            pair = sorted(max(combinations(candidates, 2), key=self._structure))
        # Many names read best down the side.
        n_levels = [len(self._scale(feature).feature.levels) for feature in pair]
        return pair[::-1] if n_levels[0] > max(n_levels[1], _MAX_UNSORTED_LEVELS) else pair

    def _structure(self, pair: tuple[int, int]) -> float:
        """How much a picture of these columns would show, with the others held.

        It is the spread of the rows' predictions and, for a tree, also how evenly its leaves share
        the rows and the area. The most important columns may show little: the splits on them can
        all lie in branches that typical rows do not take.
        """
        scales = [self._scale(feature) for feature in pair]
        rows = np.flatnonzero(np.isfinite(scales[0].values) & np.isfinite(scales[1].values))
        if not rows.size:
            return -1.0
        share = len(rows) / self.n_rows
        rng = np.random.default_rng(0)
        rows = rng.choice(rows, min(len(rows), _N_TRIAL_ROWS), replace=False)
        table = self._table_of(pair, [scale.raw(scale.values[rows]) for scale in scales])
        numbers = self._numbers(table)
        score = share * float(np.abs(numbers - numbers.mean(axis=0)).mean())
        if not self._has_leaves:
            return score
        anywhere = [
            scale.raw(rng.choice(scale.edges(None, _EVEN_CELLS[2])[:-1], _N_TRIAL_ROWS))
            for scale in scales
        ]
        by_rows, by_area = map(self._entropy, (table, self._table_of(pair, anywhere)))
        return score * by_rows * by_area

    def _entropy(self, table: dict[str, NDArray[Any]]) -> float:
        """Of the leaves that these rows reach."""
        leaves = self._model.apply(table)
        shares = np.unique(leaves, return_counts=True)[1] / len(leaves)
        return float(-shares @ np.log(shares))

    def _asked(self, features: Any) -> list[int]:
        is_list = isinstance(features, Sequence | np.ndarray) and not isinstance(features, str)
        listed = features if is_list else [features]
        positions = [feature_position(self._names, each, "features lists") for each in listed]
        if len(positions) not in (1, 2) or len(set(positions)) < len(positions):
            raise ValueError(
                f"features must be one column or two different ones, not {features!r}."
            )
        return positions

    def _position(self, feature: int) -> int | None:
        """Where X has this feature: by name if both have names, as in `predict`."""
        names, name = self._table.names, self._names[feature]
        if names is not None and hasattr(self._model, "feature_names_in_"):
            return names.index(name) if name in names else None
        if self._table.n_columns != len(self._names):
            raise ValueError(
                f"X has {self._table.n_columns} columns, but the model has {len(self._names)}."
            )
        return feature

    def _read_scale(self, feature: int) -> Scale:
        name, position = self._names[feature], self._position(feature)
        if position is None:
            raise ValueError(f"X lacks the column {name!r}, which the picture shows.")
        return Scale.of(self._table, position, name, self._has_levels(feature))

    def _has_levels(self, feature: int) -> bool:
        """Whether the model takes this column for levels, even if X holds numbers."""
        schema = getattr(getattr(self._model, "model_", None), "schema", None)
        return schema is not None and schema.features[feature].kind in LEVEL_KINDS
