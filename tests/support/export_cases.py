"""Seeded models and probe rows that every export is tested on, and access to outside engines."""

import importlib
import math
import os
import shutil
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import cache, cached_property
from zoneinfo import ZoneInfo

import made_models
import numpy as np
import pandas as pd
import pytest

from cart_core import CARTClassifier, CARTRegressor, ForestClassifier, ForestRegressor
from cart_core._model.forest import Forest
from cart_core._model.model import Target
from cart_core._model.routing import Routing
from cart_core._model.schema import LEVEL_KINDS, Spellings
from cart_core._model.tree import CUT
from cart_core._table import decode_cut, encode_value

HOSTILE = (
    *("it's", 'say "hi"', "back\\slash", "ends\\", "*/ x /*", "-- x", "</script>", "$x$", "${x}"),
    *("=1+1", "line\nbreak", "cr\rtab\t", "中文", "😀", "a`b]c[", "??/", "%s {0} :x ?", "&amp;"),
    *("'); DROP TABLE t; --", '"""', "select", "None"),
)
#: Levels that a careless comparison would merge.
LOOK_ALIKES = ("a", "A", "a ", " a", "á", "", "1", "1.0", "NULL")
PARIS = ZoneInfo("Europe/Paris")
GROWN = {"cp": None, "min_samples_leaf": 1}


def absent(what):
    """Skip a test whose engine is not here. In CI, where all must be, fail it."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is needed in CI, but is absent.")
    pytest.skip(f"{what} is absent", allow_module_level=True)


def need_module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        return absent(f"The Python package {name}")


def need_program(name):
    return shutil.which(name) or absent(f"The program {name}")


@dataclass
class Case:
    """A fitted estimator, and rows to score: dicts of built-in values, with None for a gap."""

    estimator: object
    rows: list
    #: Columns whose values are all float32, for formats to declare so.
    float32: tuple = ()

    @property
    def features(self):
        return self.estimator.model_.schema.features

    @cached_property
    def columns(self):
        return {f.name: [row[f.name] for row in self.rows] for f in self.features}

    @cached_property
    def encoded(self):
        """Rows × all features, as `Feature` describes."""
        return np.array(
            [[encode_value(f, row[f.name]) for f in self.features] for row in self.rows]
        )

    @cached_property
    def leaves(self):
        return self.estimator.apply(self.columns)

    @cached_property
    def predictions(self):
        """Rows × outputs."""
        return self.estimator.predict(self.columns).reshape(len(self.rows), -1)

    @cached_property
    def probabilities(self):
        """An array of rows × classes for each output; none for regression."""
        if not self.estimator.model_.target.classes:
            return []
        found = self.estimator.predict_proba(self.columns)
        return found if isinstance(found, list) else [found]


def _records(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _beside(feature, cut, float32):
    """Raw values on a cut, and the nearest on each side."""
    if feature.kind == "boolean":
        return [False, True]
    on = decode_cut(feature, cut)
    if feature.kind == "number":
        on = np.float32(on) if feature.name in float32 else np.float64(on)
        ends = np.array([-np.inf, np.inf], on.dtype)
        with np.errstate(over="ignore"):
            return [float(on), *np.nextafter(on, ends).tolist()]
    step = timedelta(days=1) if feature.kind == "date" else timedelta(microseconds=1)
    if feature.timezone:
        on = on.astimezone(UTC)
    return [on - step, on, on + step]


def _strange(feature):
    """Values that no training row had."""
    if feature.kind == "number":
        return [math.inf, -math.inf, math.nan, -0.0]
    if feature.kind not in LEVEL_KINDS or not feature.levels:
        return []
    first = feature.levels[0]
    if isinstance(first, str):
        return ["never seen", first.upper() + " "]
    if isinstance(first, bool):
        return []
    return [first - timedelta(days=999)] if isinstance(first, date | timedelta) else [-99]


def _probed(estimator, rows, float32=(), n_rows=250, n_nodes=60):
    """Some of `rows`, then copies with gaps, with strange values and with values beside cuts."""
    rng = np.random.default_rng(0)
    features, routing = estimator.model_.schema.features, Routing(estimator.model_.trees[0])
    rows = [rows[i] for i in rng.permutation(len(rows))[:n_rows]]
    probes = [*rows, dict.fromkeys(rows[0])]
    for row, share in zip(rows, rng.random(len(rows)), strict=True):
        changed = dict(row)
        for feature in features:
            if rng.random() < share:
                options = [None, *_strange(feature)]
                changed[feature.name] = options[rng.integers(len(options)) * rng.integers(2)]
        probes.append(changed)

    reaching = {}
    for row, encoded in zip(rows[:n_nodes], Case(estimator, rows[:n_nodes]).encoded, strict=True):
        if len(reaching) < n_nodes:
            reaching.update((step.node, row) for step in routing.path(encoded))
    for node, row in list(reaching.items())[:n_nodes]:
        # Each split is probed with those before it made missing, so that it decides.
        for split in [routing.primary(node), *routing.surrogates(node)]:
            feature = features[split.feature]
            values = (
                _beside(feature, split.cut, float32) if split.kind == CUT else _strange(feature)
            )
            probes += [{**row, feature.name: value} for value in values]
            row = {**row, feature.name: None}
    return Case(estimator, probes, tuple(float32))


def _fitted(estimator, columns, y, ordered=None, float32=(), **probing):
    X = dict(columns)
    for name, levels in (ordered or {}).items():
        X[name] = pd.Series(pd.Categorical(X[name], levels, ordered=True))
    for name in float32:
        X[name] = np.array(X[name], np.float32)
    return _probed(estimator.fit(X, y), _records(columns), float32, **probing)


def _with_gaps(rng, columns, share=0.15):
    return {
        name: [None if rng.random() < share else value for value in values]
        for name, values in columns.items()
    }


def _mixed(estimator, target, seed):
    """Columns of every kind that all follow one signal, so that each serves as a surrogate."""
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=500)

    def noisy():
        return (signal + rng.normal(scale=0.8, size=len(signal))).tolist()

    def graded(levels):
        return [
            levels[int(np.clip((x + 2) / 4 * len(levels), 0, len(levels) - 1))] for x in noisy()
        ]

    sizes = ["tiny", "small", "medium", "large", "huge"]
    columns = {
        "age": noisy(),
        "single": np.float32(np.round(noisy(), 1)).tolist(),
        "count": [int(-3 * x) for x in noisy()],
        "member": [x > 0 for x in noisy()],
        "city": [f"rare {i}" if i % 15 == 0 else x for i, x in enumerate(graded("qwertyui"))],
        "size": graded(sizes),
        "code": graded([30, -1, 7, 2**40, 0]),
        "flag": graded([False, True]),
        "born": [date(1970, 1, 1) + timedelta(days=int(40 * x)) for x in noisy()],
        "seen": [datetime(2027, 1, 2) + timedelta(seconds=-x) for x in noisy()],
        # Around the hour that the end of summer time repeats.
        "paid": [
            (datetime(2026, 10, 25, 1, tzinfo=UTC) + timedelta(hours=x)).astimezone(PARIS)
            for x in noisy()
        ],
        "wait": [timedelta(days=x) for x in noisy()],
    }
    columns = _with_gaps(rng, columns)
    if "cp" in estimator.get_params():
        estimator.set_params(cp=None, max_depth=6)
    estimator.set_params(categorical_features=["code", "flag"])
    signal += 1.5 * np.array([value is None for value in columns["count"]])
    return _fitted(estimator, columns, target(signal), {"size": sizes}, ["single"])


def _made(seed):
    estimator = CARTClassifier()
    estimator.model_ = made_models.random_model(seed, depth=6)
    rows = made_models.random_rows(seed, 250, gaps=0.1, new_levels=True)
    return _probed(estimator, [made_models.raw_row(row) for row in rows])


def _extremes():
    x = [-math.inf, -1.7e308, -1e308, -1e-300, -5e-324, 0.0, 5e-324, 1e-300, 1e-9, 2e-9, 0.1, 1.0]
    x += [math.nextafter(1, 2), 20270103.0, 20270104.0, 2.0**53, 1e308, 1.7e308, math.inf]
    return _fitted(CARTRegressor(**GROWN), {"x": x}, [(i - 9) / 7 for i in range(len(x))])


def _missing_is_the_signal():
    columns = {"x": [7.0, 7.0, None, None] * 10, "g": ["p", None] * 20}
    return _fitted(CARTClassifier(**GROWN), columns, [0, 1, 2, 3] * 10)


def _time_levels():
    rng = np.random.default_rng(5)
    picks = rng.integers(4, size=(3, 300))
    a, b, c = picks.tolist()
    columns = {
        "day": [date(2027, 1, 1 + i) for i in a],
        "hour": [datetime(2027, 1, 1, 6 * i) for i in b],
        "term": [timedelta(hours=12 * i) for i in c],
    }
    estimator = CARTRegressor(**GROWN, categorical_features=list(columns))
    return _fitted(estimator, _with_gaps(rng, columns), (picks % 3).T @ [1.0, 2.0, 4.0])


def _root():
    return _fitted(CARTClassifier(), {"x": [1.0] * 12}, ["a", "b", "b"] * 4)


def _deep():
    x = np.arange(5_000.0)
    estimator = CARTClassifier(**GROWN)
    return _fitted(estimator, {"x": x.tolist()}, x.astype(int) % 2, n_rows=60, n_nodes=20)


def _many_levels():
    rng = np.random.default_rng(6)
    effects, level = rng.normal(size=3_000), np.arange(9_000) % 3_000
    names = [f"level {i:04}" for i in range(3_000)]
    ranks = np.argsort(np.argsort(effects + rng.normal(scale=0.3, size=3_000)))
    columns = {"shop": [names[i] for i in level], "rank": [names[i] for i in ranks[level]]}
    estimator = CARTRegressor(cp=None, max_depth=3, min_level_size=1, level_penalty=0)
    return _fitted(estimator, _with_gaps(rng, columns, 0.03), effects[level], {"rank": names})


def _hostile():
    rng = np.random.default_rng(7)
    levels = HOSTILE + LOOK_ALIKES
    y = np.arange(10 * len(levels)) % len(levels)
    columns = {name: (y + rng.normal(scale=9, size=len(y))).tolist() for name in HOSTILE}
    columns["'level' \"\\"] = [levels[i] for i in y]
    estimator = CARTClassifier(cp=None, level_penalty=0, max_surrogates=len(columns))
    target = pd.Series([HOSTILE[i % len(HOSTILE)] for i in y], name="*/ 'y\"\n")
    return _fitted(estimator, _with_gaps(rng, columns, 0.03), target, n_nodes=6)


def _padded(spellings):
    """Labels with other padding than in training, and texts that the command line took for gaps."""
    levels = ["a", "a ", " b", "b ", "c d", "e   ", "(0, 5]", None]
    estimator = CARTRegressor(**GROWN, level_penalty=0)
    estimator.fit({"x": levels * 5 + list("uvwxyz")}, [*range(len(levels))] * 5 + [20] * 6)
    schema = replace(estimator.model_.schema, spellings=spellings)
    estimator.model_ = replace(estimator.model_, schema=schema)
    probes = [" a", "b", "  b ", " c d ", "c  d", "e", " e", "(0.0, 5.0] ", "?", " NA ", "", " "]
    return Case(estimator, [{"x": label} for label in levels + probes])


def _unnamed():
    rng = np.random.default_rng(8)
    X = rng.normal(size=(200, 4)).astype(np.float32)
    X[:, 1] = 0  # never used, so inputs and features differ
    estimator = CARTClassifier(cp=None).fit(X, X[:, 0] + X[:, 3] > X[:, 2])
    names = estimator.model_.schema.names
    return _probed(estimator, _records(dict(zip(names, X.T.tolist(), strict=True))), names)


def _three(signal):
    return np.array(["low", "mid", "high"])[np.digitize(signal, [-0.5, 0.7])]


def _two_bands(signal):
    return pd.DataFrame({"band": _three(signal), "far": (abs(signal) > 1) * 5})


def _forest_of(models):
    estimator, first = ForestClassifier(), models[0]
    trees = tuple(model.tree for model in models)
    estimator.model_ = Forest(first.schema, first.target, trees, (1.0,) * len(trees))
    return estimator


def _made_forest():
    """Trees with every kind of split, around one that is only a root."""
    models = [made_models.random_model(seed, depth=4) for seed in (2, 3, 4)]
    models.insert(1, made_models.build([0.25, 0.75]))
    rows = made_models.random_rows(0, 100, gaps=0.1, new_levels=True)
    return _probed(_forest_of(models), [made_models.raw_row(row) for row in rows])


def _near_ties():
    """The last class leads the second by nothing, by less than a tie, and by more."""
    target = Target(("y",), (np.array(["a", "b", "c"]),))
    tie, near, clear = ([0.2, 0.4 - lead, 0.4 + lead] for lead in (0, 1e-12, 1e-10))
    fork, ask = made_models.Fork, made_models.Ask
    roots = [fork(ask(0, 1), tie, fork(ask(0, 2), near, clear)), tie]
    estimator = _forest_of([made_models.build(root, target=target) for root in roots])
    full = made_models.raw_row(made_models.random_rows(0, 1)[0])
    probe = Case(estimator, [full | {"age": age} for age in (0.5, 1.5, 2.5)])
    assert probe.predictions.ravel().tolist() == ["b", "b", "c"]
    return probe


_BAGGED = {"max_depth": 4, "max_surrogates": 2}
_FORESTS = {
    "forest_classes": lambda: _mixed(ForestClassifier(4, max_depth=8), _three, 6),
    "forest_values": lambda: _mixed(ForestRegressor(3, **_BAGGED), lambda s: s, 7),
    "forest_two_classes": lambda: _mixed(ForestClassifier(3, **_BAGGED), _two_bands, 8),
    "forest_two_values": lambda: _mixed(ForestRegressor(2, **_BAGGED), lambda s: np.c_[s, -s], 9),
    "forest_made": _made_forest,
    "forest_near_ties": _near_ties,
    "forest_of_one_root": lambda: _fitted(ForestClassifier(1), {"x": [1.0, 2.0]}, [True, True]),
}
_BUILDERS = {
    "binary": lambda: _mixed(CARTClassifier(), lambda s: (s > 0.2).astype(int), 0),
    "multiclass": lambda: _mixed(CARTClassifier(), _three, 1),
    "regression": lambda: _mixed(CARTRegressor(), lambda s: s, 2),
    "loss_matrix": lambda: _mixed(
        CARTClassifier(loss_matrix=[[0, 1, 1], [9, 0, 4], [1, 1, 0]], min_samples_leaf=15),
        _three,
        3,
    ),
    "multioutput_regression": lambda: _mixed(CARTRegressor(), lambda s: np.c_[s, s**2], 4),
    "multioutput_classes": lambda: _mixed(CARTClassifier(), _two_bands, 5),
    "made_even": lambda: _made(2),
    "made_odd": lambda: _made(3),
    "extremes": _extremes,
    "is_missing": _missing_is_the_signal,
    "time_levels": _time_levels,
    "unnamed": _unnamed,
    "root": _root,
    "deep": _deep,
    "many_levels": _many_levels,
    "hostile": _hostile,
    "padded": lambda: _padded(None),
    "padded_with_marks": lambda: _padded(Spellings()),
}
NAMES = tuple(_BUILDERS)
FORESTS = tuple(_FORESTS)


@cache
def case(name):
    """The case of one of `NAMES` or `FORESTS`. Tests share it, so leave it unchanged."""
    return (_BUILDERS | _FORESTS)[name]()
