"""One or two columns cut into cells, with a table that asks a model about each cell."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.schema import LEVEL_KINDS
from .._support.arrays import Floats
from .._table import read
from ._axis import Scale, rows_to_show
from ._inputs import feature_names
from ._names import column_names, plain

#: A larger tree, like a forest, is sampled on an even grid.
_MAX_EXACT_NODES = 2_001
_EVEN_CELLS = {1: 2_000, 2: 300}
_MAX_CELLS = 2_000_000
_MAX_NOTE_LENGTH = 64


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

        self._shown = self._default() if features is None else self._asked(features)
        self.scales = [self._scale(feature) for feature in self._shown]
        names = column_names(self._names, full_names)
        self.titles = [s.title(names[f]) for f, s in zip(self._shown, self.scales, strict=True)]
        self.rows, self.notes = rows_to_show(self.n_rows, self.scales)
        self._held = {
            feature: self._scale(feature).typical()
            for feature in sorted(self._used.difference(self._shown))
            if self._position(feature) is not None
        }
        if self._held:
            self.notes.append(self._held_note())
        self.edges: list[Floats] = [
            scale.edges(cuts[feature] if self.is_exact else None, _EVEN_CELLS[len(self.scales)])
            for feature, scale in zip(self._shown, self.scales, strict=True)
        ]
        self._shape = tuple(len(edges) - 1 for edges in self.edges)
        if np.prod(self._shape) > _MAX_CELLS:
            raise ValueError("These columns have too many levels to draw. Pass other features=.")

    def ask(self, method: str) -> NDArray[Any]:
        """What one of the model's methods returns for each cell, indexed by x and then y."""
        answers = np.asarray(getattr(self._model, method)(self._cells))
        return answers.reshape(*self._shape, *answers.shape[1:])

    @cached_property
    def _cells(self) -> dict[str, NDArray[Any]]:
        values = [s.raw(edges[:-1]) for s, edges in zip(self.scales, self.edges, strict=True)]
        grids = np.meshgrid(*values, indexing="ij")
        columns = {feature: grid.ravel() for feature, grid in zip(self._shown, grids, strict=True)}
        gap = np.array([np.nan])
        for feature in set(range(len(self._names))).difference(self._shown):
            columns[feature] = np.broadcast_to(self._held.get(feature, gap), grids[0].size)
        return {name: columns[feature] for feature, name in enumerate(self._names)}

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
        return sorted([feature for feature in ranked if feature in self._used][:2]) or [0]

    def _asked(self, features: Any) -> list[int]:
        is_list = isinstance(features, Sequence | np.ndarray) and not isinstance(features, str)
        positions = []
        for feature in features if is_list else [features]:
            if isinstance(feature, str) and feature in self._names:
                positions.append(self._names.index(feature))
            elif isinstance(feature, Integral) and 0 <= int(feature) < len(self._names):
                positions.append(int(feature))
            else:
                raise ValueError(
                    f"features lists {feature!r}, which is neither the name of one of the model's "
                    f"columns nor a position from 0 to {len(self._names) - 1}."
                )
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

    def _scale(self, feature: int) -> Scale:
        name, position = self._names[feature], self._position(feature)
        if position is None:
            raise ValueError(f"X lacks the column {name!r}, which the picture shows.")
        return Scale.of(self._table, position, name, self._has_levels(feature))

    def _has_levels(self, feature: int) -> bool:
        """Whether the model takes this column for levels, even if X holds numbers."""
        schema = getattr(getattr(self._model, "model_", None), "schema", None)
        return schema is not None and schema.features[feature].kind in LEVEL_KINDS
