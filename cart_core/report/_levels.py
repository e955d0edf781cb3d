"""Where each level goes at each split, so that the page can find the rules that apply to it."""

import json
from collections import defaultdict
from typing import Any

import numpy as np

from .._model.model import Model
from .._model.routing import Routing
from .._model.schema import LEVEL_KINDS, OTHER
from .._model.tree import IS_MISSING, RIGHT
from .._rules.conditions import OTHER_TEXT, pooled_features
from .._support.text import label, quote
from ._bounds import MAX_LEVEL_CHARACTERS, clip
from ._nodes import kept_splits


def describe_levels(model: Model) -> tuple[list[dict[str, Any]], list[str]]:
    """The columns of levels that the page's splits test, and the names of any that do not fit.

    A column has its levels by code, and for each node a side and the codes that go there. All
    other codes go to the other side.
    """
    routing, features = Routing(model.tree), model.schema.features
    forks: dict[int, dict[int, tuple[int, list[int]]]] = defaultdict(dict)
    has_levels = np.array([column.kind in LEVEL_KINDS for column in features])
    kept = np.array(sorted(kept_splits(model)), np.intp)
    tested = model.tree.splits["feature"][model.tree.nodes["first_split"][kept]]
    for node in kept[has_levels[tested]].tolist():
        split = routing.primary(node)
        column, lighter = features[split.feature], 1 - routing.heavier(node)
        if split.kind == IS_MISSING:
            forks[split.feature][node] = RIGHT, []
        else:
            forks[split.feature][node] = lighter, list(split.codes(lighter, len(column.levels)))

    columns, left_out, room, pooled = [], [], MAX_LEVEL_CHARACTERS, pooled_features(model)
    for feature in sorted(forks, key=lambda feature: (len(features[feature].levels), feature)):
        name, levels = clip(quote(features[feature].name)), features[feature].levels
        texts: list[str | None] = [clip(label(level)) for level in levels]
        texts.insert(OTHER, OTHER_TEXT if feature in pooled else None)
        record = {"name": name, "levels": texts, "forks": forks[feature]}
        if (size := len(json.dumps(record, separators=(",", ":")))) > room:
            left_out.append(name)
            continue
        columns.append((feature, record))
        room -= size
    return [record for _, record in sorted(columns)], left_out
