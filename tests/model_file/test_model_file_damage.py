"""A damaged model file is refused with the reason, or else is safe to score."""

import os
import tracemalloc
from contextlib import suppress
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from damage import loaded_or_refused, parts, places, sealed
from made_models import Ask, Fork, build, random_model, random_rows, raw_row

from cart_core import CARTClassifier, CARTRegressor, load
from cart_core._model.model import Target
from cart_core._model.routing import Routing
from cart_core._model.schema import Spellings
from cart_core._model.tree import IS_MISSING, LEAF, LEFT, RIGHT, SUBSET
from cart_core._model_file import dumps, loads, read
from cart_core._model_file.arrays import ArrayWriter
from cart_core._model_file.checks import TreeCheck
from cart_core._scoring.scorer import TreeScorer
from cart_core._table import encode_value

AGE, CITY, SIZE = 0, 3, 6
MODEL = build(
    Fork(
        Ask(AGE, 0.1),
        [1.0, 0.0],
        [0.0, 1.0],
        surrogates=[Ask(CITY, sides={1: LEFT, 2: RIGHT}), Ask(SIZE, 1.5)],
    )
)
DATA = dumps(MODEL, "CARTClassifier", {"cp": 0.1})


def scorer_of(model):
    return TreeScorer(model.tree, len(model.schema.features))


def edited(array_name, field, index, value):
    array = getattr(MODEL.tree, array_name).copy()
    (array[field] if field else array)[index] = value
    return replace(MODEL, tree=replace(MODEL.tree, **{array_name: array}))


def test_the_documented_layout_loads_and_unknown_keys_are_ignored():
    header, arrays = parts(DATA)
    assert dumps(*loads(sealed({**header, "later": 1}, arrays))) == DATA


def test_every_cut_short_file_is_truncated():
    for size in range(len(DATA)):
        with pytest.raises(ValueError, match="truncated"):
            loads(DATA[:size])


def test_every_changed_byte_is_noticed():
    for position in range(len(DATA)):
        data = bytearray(DATA)
        data[position] ^= 1 << position % 8
        with pytest.raises(ValueError, match="altered"):
            loads(bytes(data))


def test_each_fault_is_named():
    header, arrays = parts(DATA)
    assert arrays.startswith(b"B\x01\x00\x00")
    for data, reason in [
        (b"pclass,sex\n1,male\n", "not a cart_core model"),
        (DATA + b"\0", "oversized"),
        (sealed(header, arrays + b"\0"), "oversized"),
        (sealed(header, arrays, version=2), "newer.*format 2"),
        (sealed({**header, "trees": header["trees"] * 2}, arrays * 2), "altered.*2 trees"),
        (sealed(header, b"B\x01\x01\x00" + arrays[4:]), "cyclic"),
        (sealed(header, b"B\x00\x01\x00" + arrays[4:]), "cyclic"),
        (sealed(b"[" * 100_000, arrays), "altered.*header"),
    ]:
        with pytest.raises(ValueError, match=reason):
            loads(data)


def test_an_unknown_extension_is_newer_whatever_else_it_changes():
    header, arrays = parts(DATA)
    later = {**header, "requires": ["boosting"], "trees": [{"n_nodes": 3}] * 2}
    with pytest.raises(ValueError, match=r"newer.*boosting.*Upgrade"):
        loads(sealed(later, arrays * 2 + b"learning rates"))


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs a path to a pipe")
def test_a_pipe_is_read_no_further_than_the_declared_size():
    source, sink = os.pipe()
    with open(source, "rb"), open(sink, "wb", buffering=0) as pipe:
        pipe.write(DATA + b"more")
        with pytest.raises(ValueError, match="oversized"):
            read(f"/dev/fd/{source}")
    source, sink = os.pipe()
    with open(source, "rb"):
        with open(sink, "wb") as pipe:
            pipe.write(DATA)
        assert dumps(*read(f"/dev/fd/{source}")) == DATA


def test_a_file_that_asks_for_much_memory_gets_none(tmp_path):
    many_nodes, arrays = parts(DATA)
    many_nodes["trees"][0]["n_nodes"] = 2**31 - 1
    wide_text, _ = parts(DATA)
    wide_text["target"]["classes"][0]["dtype"] = "U500000000"
    for data, size in [
        (sealed(many_nodes, arrays), 0),
        (sealed(wide_text, arrays), 0),
        (DATA, 1e8),
    ]:
        with open(tmp_path / "m", "wb") as file:
            file.write(data)
            file.truncate(int(size) or None)
        tracemalloc.start()
        try:
            with pytest.raises(ValueError, match="oversized"):
                read(tmp_path / "m")
            assert tracemalloc.get_traced_memory()[1] < 1e6
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (("splits", "feature", 0, 10), "unknown column"),
        (("splits", "feature", 0, CITY), "misfits"),
        (("splits", "kind", 2, IS_MISSING), "surrogate tests for a gap"),
        (("splits", "adjusted", 1, 0), "adjusted agreement"),
        (("splits", "cut", 0, np.nan), "NaN"),
        (("splits", "cut", 2, 4.5), "outside its column's categories"),
        (("levels", None, 0, 5), "out of order"),
        (("levels", None, 1, 18), "unknown category"),
        (("values", None, 1, np.inf), "not finite"),
        (("values", None, 1, 2.0), "probability"),
        (("nodes", "weight", 1, -1), "negative"),
    ],
)
def test_a_broken_rule_is_caught_at_save_and_at_load(edit, reason, monkeypatch):
    with pytest.raises(ValueError, match=f"Cannot save.*{reason}"):
        dumps(edited(*edit), "CARTClassifier", {})
    with monkeypatch.context() as patch:
        patch.setattr(TreeCheck, "__call__", lambda check, tree: None)
        data = dumps(edited(*edit), "CARTClassifier", {})
    with pytest.raises(ValueError, match=f"altered.*{reason}"):
        loads(data)


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (("nodes", "right", 0, 0), "cyclic"),
        (("nodes", "depth", 2, 7), "cyclic"),
        (("nodes", "n_rows", 0, 7), "do not add up"),
        (("nodes", "first_split", 0, 1), "not laid out"),
        (("splits", "first_level", 1, 1), "not laid out"),
        (("splits", "kind", 0, SUBSET), "misfits"),
    ],
)
def test_saving_refuses_a_tree_that_would_come_back_different(edit, reason):
    with pytest.raises(ValueError, match=reason):
        dumps(edited(*edit), "CARTClassifier", {})


def use_in_every_way(model, rows):
    """Score, prune, print and save again. `rows` are encoded, so that they suit any header."""
    estimator = CARTClassifier() if model.target.classes else CARTRegressor()
    estimator.model_, routing = model, Routing(model.tree)
    leaves = [list(routing.path(row))[-1].child for row in rows]
    predictions = scorer_of(model).lookup(rows, model.predictions, 1)
    assert scorer_of(model).leaves(rows, 1)[:, 0].tolist() == leaves
    assert repr(predictions) == repr(model.predictions[leaves])
    assert len(estimator.feature_importances_) == rows.shape[1]
    assert len(list(estimator.rules())) == estimator.get_n_leaves()
    assert all(map(str, (estimator.rules(), estimator.rules(nested=True), estimator.summary())))
    assert loads(dumps(model, "", {}))[0].tree.nodes.tobytes() == model.tree.nodes.tobytes()
    for request in ({"cp": 0.1}, {"cp": 0.6}, {"max_leaves": 2}):
        try:
            pruned = estimator.prune(**request).model_
        except ValueError as error:
            assert "Refit" in str(error)
        else:
            assert np.all(
                pruned.tree.nodes["left"][scorer_of(pruned).leaves(rows, 1)[:, 0]] == LEAF
            )
            assert loads(dumps(pruned, "", {}))[0].tree.n_leaves <= model.tree.n_leaves


def small_model(seed):
    """A classifier, or for an odd seed a regressor."""
    model = random_model(seed, depth=3)
    return replace(model, target=Target(("a", "b"))) if seed % 2 else model


@pytest.mark.parametrize("seed", range(4))
def test_fuzzed_arrays_with_valid_checksums_are_refused_or_safe_to_use(seed):
    rng = np.random.default_rng(seed)
    header, arrays = parts(dumps(small_model(seed), "CARTClassifier", {}))
    rows = random_rows(seed, 20, gaps=0.3, new_levels=True)
    records = [raw_row(row) for row in rows]
    estimator, n_loaded = CARTClassifier(), 0
    for _ in range(300):
        mutant = bytearray(arrays)
        for position in rng.integers(len(arrays) - 4, size=rng.integers(1, 3)):
            choices = [*b"\x00\x01\x02\x03\x7f\xffBHIfdP=", rng.integers(256)]
            width = rng.choice([1, 1, 1, 1, 0, 2])
            mutant[position : position + width] = [rng.choice(choices)]
        if model := loaded_or_refused(sealed(header, bytes(mutant))):
            n_loaded += 1
            use_in_every_way(model, rows)
            estimator.model_ = model
            assert (
                estimator.apply(records).tolist() == scorer_of(model).leaves(rows, 1)[:, 0].tolist()
            )
    assert 0 < n_loaded < 300


@pytest.mark.parametrize("extreme", [-np.inf, -1e308, -1.0, 0.0, 5e-324, 1e19, 1e308, np.inf])
def test_extreme_floats_in_any_array_are_refused_or_safe_to_use(extreme, monkeypatch):
    """Changed bytes seldom make these."""
    model, write_floats = small_model(5), ArrayWriter.floats
    rows = random_rows(0, 20, gaps=0.3, new_levels=True)
    for victim in range(10):
        calls = count()

        def floats(writer, array, default=None, calls=calls, victim=victim):
            write_floats(writer, np.full(len(array), extreme) if next(calls) == victim else array)

        with monkeypatch.context() as patch:
            patch.setattr(ArrayWriter, "floats", floats)
            data = dumps(model, "CARTRegressor", {})
        assert next(calls) == 10
        if loaded := loaded_or_refused(data):
            use_in_every_way(loaded, rows)


def test_every_part_of_the_header_may_hold_anything():
    parameters = {"a": {1: np.eye(1)}, "b": (np.float32(1), b"x", range(2))}
    header, arrays = parts(dumps(MODEL, "CARTClassifier", parameters))
    strangers = [None, True, -1, 2**70, 1e308, np.nan, "", "U0", [], [[]], {}, {"float": []}]
    strangers += [{"decimal": "sNaN"}, {"datetime": ["2020-01-01T00:00+00:00", "../x"]}]
    outcomes, rows = set(), random_rows(0, 4, gaps=0.3)
    for container, key in list(places(header)):
        original = container[key]
        for container[key] in strangers:
            if model := loaded_or_refused(sealed(header, arrays)):
                use_in_every_way(model, rows)
            outcomes.add(model is None)
        container[key] = original
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    "spellings", [None, Spellings(("-9",), None, (("d", "%d/%m/%Y"),), (("n", "$"),), ("n",))]
)
def test_spellings_may_hold_anything(spellings):
    X = {"n": ["1,428", "7"] * 9, "d": ["31/01/2024", "?"] * 9, "g": ["a"] * 17 + ["b"]}
    model = CARTRegressor().fit(X, [1, 2] * 9).model_
    model = replace(model, schema=replace(model.schema, spellings=spellings))
    header, arrays = parts(dumps(model, "CARTRegressor", {}))
    loaded = loads(sealed(header, arrays))[0].schema
    assert loaded == model.schema and loaded.features[2].pooled == pytest.approx(1 / 18, abs=1e-3)
    outcomes = set()
    for container, key in list(places([header["features"], header.get("spellings", [])])):
        original = container[key]
        for container[key] in (None, 1, 2.0, np.nan, "", ",", "%", "%d%d", "(", [], [[]], {}):
            if changed := loaded_or_refused(sealed(header, arrays)):
                for feature in changed.schema.features:
                    with suppress(ValueError):
                        encode_value(feature, "31/01/2024")
            outcomes.add(changed is None)
        container[key] = original
    assert outcomes == {True, False}


def test_a_probability_rounded_above_one_still_wins(tmp_path):
    X = np.arange(20.0)[:, None]
    model = CARTClassifier(cp=None).fit(X, X[:, 0] > 9)
    tree = model.model_.tree
    tree = replace(tree, values=np.where(tree.values == 1, 1 + 1e-9, tree.values))
    model.model_ = replace(model.model_, tree=tree)
    model.save(tmp_path / "model.cart")
    loaded = load(tmp_path / "model.cart")
    assert loaded.predict(X).tolist() == [False] * 10 + [True] * 10
    assert loaded.predict_one([19.0])
