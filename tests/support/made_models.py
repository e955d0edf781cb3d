"""Models put together by hand or at random, so that tests can choose every kind of split."""

from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

import numpy as np

from cart_core._model.cp_table import CpTable
from cart_core._model.model import Model, Target
from cart_core._model.schema import LEVEL_KINDS, Feature, Schema
from cart_core._model.tree import CUT, IS_MISSING, LEAF, LEFT, NODE, ORDERED, SPLIT, SUBSET, Tree

DAY = 86_400e6
TWO_CLASSES = Target(("y",), (np.array(["no", "yes"]),))

FEATURES = (
    Feature("age"),
    Feature("petal width (cm)"),
    Feature("member", "boolean"),
    Feature("city", "category", tuple("abcdefgh")),
    Feature(
        "a\nb AND c", "category", ("", "1", "<other>", "it's", "x, y}", "中文", "\u2028", "in")
    ),
    Feature("code", "category", (1, 2.5, 30)),
    Feature("size", "ordered", ("small", "medium", "large", "very large")),
    Feature("born", "date"),
    Feature("seen", "datetime"),
    Feature("wait", "duration"),
)


@dataclass
class Ask:
    """A split: a cut, a side for each of some codes, or (with neither) present against missing."""

    feature: int
    cut: float | None = None
    sides: dict[int, int] = field(default_factory=dict)
    flipped: bool = False


@dataclass
class Fork:
    """An inner node. A child is another `Fork`, or a leaf's list of values."""

    primary: Ask
    left: object
    right: object
    heavier: int = LEFT
    surrogates: tuple = ()
    competitors: tuple = ()
    #: Whether training rows lacked the value, as they did wherever there are surrogates.
    met_gaps: bool = False


def build(root, features=FEATURES, target=TWO_CLASSES):
    """A model of linked nodes. Each leaf has 10 rows."""
    order, stack = [], [(root, None, None, 0)]
    while stack:
        item, _, _, depth = entry = stack.pop()
        if isinstance(item, Fork):
            stack += [(getattr(item, s), len(order), s, depth + 1) for s in ("right", "left")]
        order.append(entry)

    nodes = np.zeros(len(order), NODE)
    nodes["left"] = nodes["right"] = LEAF
    totals = np.zeros((len(order), len(order[-1][0])))
    for node, (item, parent, side, depth) in reversed(list(enumerate(order))):
        nodes["depth"][node] = depth
        if not isinstance(item, Fork):
            nodes["n_rows"][node], totals[node] = 10, item
        if parent is not None:
            nodes[side][parent] = node
            nodes["n_rows"][parent] += nodes["n_rows"][node]
            totals[parent] += totals[node]
    nodes["weight"] = nodes["n_rows"]
    nodes["impurity"] = (nodes["weight"] / nodes["weight"][0]) ** 2
    nodes["risk"] = nodes["impurity"] ** 2
    splits, levels = _lay_out_splits([item for item, *_ in order], nodes, features)
    tree = Tree(nodes, splits, levels, totals / (nodes["n_rows"][:, None] // 10))
    sizes = np.unique([0, tree.n_leaves - 1])
    table = CpTable({"cp": 0.5 * (sizes == 0), "n_splits": sizes, "rel_error": 1 / (1 + sizes)})
    return Model(Schema(tuple(features), True), target, tree, table, 0.0, 8.0, 4.0)


def _lay_out_splits(items, nodes, features):
    splits, levels = [], []
    for item, node in zip(items, nodes, strict=True):
        node["first_split"] = len(splits)
        if not isinstance(item, Fork):
            continue
        node["heavier"], node["complexity"] = item.heavier, 0.5
        node["n_surrogates"], node["n_competitors"] = len(item.surrogates), len(item.competitors)
        for rank, ask in enumerate([item.primary, *item.surrogates, *item.competitors]):
            kind = ORDERED if features[ask.feature].kind == "ordered" else CUT
            if ask.cut is None:
                kind = SUBSET if ask.sides else IS_MISSING
            is_surrogate = 0 < rank <= len(item.surrogates)
            n_present = node["n_rows"] - 2 * bool(item.surrogates or item.met_gaps)
            n_rows, *scores = (2, 0.75, 0.5) if is_surrogate else (n_present, 0.25, 0)
            where = len(levels), len(ask.sides), ask.cut or 0
            splits.append((ask.feature, kind, ask.flipped, n_rows, *where, *scores))
            levels += [2 * code + side for code, side in sorted(ask.sides.items())]
    return np.array(splits, SPLIT), np.array(levels, np.int32)


def random_model(seed, depth=5):
    """A tree over `FEATURES` with every kind of split. Some leaves may be out of reach."""
    rng = np.random.default_rng(seed)

    def ask(is_surrogate=False, settled=(), present=()):
        feature = int(rng.choice([i for i in range(len(FEATURES)) if i not in settled]))
        column = FEATURES[feature]
        if not is_surrogate and feature not in present and rng.random() < 0.1:
            return Ask(feature)
        if column.kind == "category":
            codes = rng.permutation(np.arange(seed % 2, len(column.levels) + 1))
            sides = [0, 1, *rng.integers(2, size=rng.integers(len(codes) - 1))]
            return Ask(feature, sides=dict(zip(codes.tolist(), sides, strict=False)))
        values = _encoded_values(column)
        above = rng.integers(1, len(values))
        cut = (values[above - 1] + values[above]) / 2
        return Ask(feature, cut, flipped=is_surrogate and rng.random() < 0.5)

    def grow(room, settled=(), present=()):
        if room == 0 or (room < depth and rng.random() < 0.15):
            share = rng.random()
            return [share, 1 - share]
        surrogates = [ask(True) for _ in range(rng.integers(4))]
        competitors = [ask() for _ in range(rng.integers(3))]
        # Like a fitted tree, it never asks again whether a value is there, or is true.
        primary = ask(False, settled, present)
        again = (primary.feature,)
        if primary.cut is None and not primary.sides:
            paths = (settled, present + again), (settled + again, present)
        else:
            paths = [(settled + again * (FEATURES[primary.feature].kind == "boolean"), present)] * 2
        children = [grow(room - 1, *path) for path in paths]
        return Fork(primary, *children, rng.integers(2), surrogates, competitors, seed % 2 == 1)

    return build(grow(depth))


def chain(n_leaves, deep_side):
    """A tree on `age` with a leaf at every depth."""
    root = [1.0, 0.0]
    for i in range(1, n_leaves):
        leaf = [1.0 - i % 2, float(i % 2)]
        root = Fork(Ask(0, i), root, leaf) if deep_side == LEFT else Fork(Ask(0, -i), leaf, root)
    return build(root)


def random_rows(seed, n_rows, gaps=0.0, new_levels=False):
    """Encoded rows for `FEATURES`."""
    rng = np.random.default_rng(seed)
    choices = [
        [0.0] * (new_levels and column.kind in LEVEL_KINDS) + _encoded_values(column)
        for column in FEATURES
    ]
    rows = np.stack([rng.choice(values, n_rows) for values in choices], axis=1)
    return np.where(rng.random(rows.shape) < gaps, np.nan, rows)


def raw_row(row):
    """The record that a user would hold for an encoded row."""
    return {column.name: _raw(column, x) for column, x in zip(FEATURES, row.tolist(), strict=True)}


def _encoded_values(column):
    if column.kind in LEVEL_KINDS:
        return [float(code) for code in range(1, len(column.levels) + 1)]
    start, step, count = {
        "number": (-0.003, 0.001, 9),
        "boolean": (0.0, 1.0, 2),
        "date": (19_000 * DAY, DAY, 6),
        "datetime": (1.8e15, 250_000, 6),
        "duration": (0.0, DAY / 2, 6),
    }[column.kind]
    return [start + step * i for i in range(count)]


def _raw(column, x):
    if np.isnan(x):
        return None
    if column.kind in LEVEL_KINDS:
        return (99 if column.name == "code" else "new") if x == 0 else column.levels[int(x) - 1]
    elapsed = timedelta(microseconds=x)
    return {
        "number": x,
        "boolean": bool(x),
        "date": date(1970, 1, 1) + elapsed,
        "datetime": datetime(1970, 1, 1) + elapsed,
        "duration": elapsed,
    }[column.kind]
