"""What goes into a model file comes out again, and saving never harms an older file."""

import os
import signal
import stat
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from made_models import Ask, Fork, build, chain, random_model

from cart_core import CARTClassifier, CARTRegressor
from cart_core._model.model import Target
from cart_core._model.schema import Feature
from cart_core._model.tree import LEFT, RIGHT
from cart_core._model_file import Described, dumps, loads, read, write
from cart_core._model_file.arrays import ArrayReader, ArrayWriter
from cart_core.datasets import load_titanic

MODEL = random_model(0)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs file modes and links")


def reloaded(model):
    return loads(dumps(model, "CARTClassifier", {}))[0]


def reloaded_parameter(value, name="p"):
    return loads(dumps(MODEL, "CARTClassifier", {name: value}))[2][name]


def assert_same_model(model, other):
    for name in ("nodes", "splits", "levels", "values"):
        np.testing.assert_array_equal(
            getattr(model.tree, name), getattr(other.tree, name), strict=True
        )
    for name in ("schema", "cp_table", "cp", "root_impurity", "root_risk"):
        assert getattr(model, name) == getattr(other, name)
    assert repr(model.target) == repr(other.target)


@pytest.mark.parametrize(
    "model",
    [
        *map(random_model, range(5)),
        build([0.5, 0.5]),
        chain(5000, LEFT),
        chain(5000, RIGHT),
        build(Fork(Ask(0, np.inf), [1e300, 0.1], [-2.0, 1e-320]), target=Target(("a", "b"))),
        replace(MODEL, cp=None),
        replace(MODEL, cp=np.inf),
        replace(MODEL, target=replace(MODEL.target, loss_matrix=np.array([[0, 2.5], [1, 0]]))),
        build([1.0, 0.0], features=[Feature("t", "datetime", timezone="Asia/Tokyo")]),
    ],
)
def test_a_model_comes_back_unchanged(model):
    assert_same_model(model, reloaded(model))


@pytest.mark.parametrize("estimator", [CARTClassifier(), CARTRegressor(cp=None)])
def test_a_fitted_model_comes_back_unchanged(estimator):
    X, y = load_titanic()
    model = estimator.fit(X, y, sample_weight=1 + X["pclass"] / 7).model_
    assert_same_model(model, reloaded(model))


def test_the_file_is_far_smaller_than_the_arrays_in_memory():
    rng = np.random.default_rng(0)
    fitted = CARTClassifier(cp=None).fit(rng.random((5000, 5)), rng.integers(2, size=5000))
    tree = fitted.model_.tree
    in_memory = tree.nodes.nbytes + tree.splits.nbytes + tree.values.nbytes
    assert len(dumps(fitted.model_, "CARTClassifier", {})) < in_memory / 3


@pytest.mark.parametrize(
    ("values", "size"),
    [
        (np.arange(256.0), 1 + 256),
        (np.arange(256.0) + 1, 1 + 2 * 256),
        (np.arange(256.0) - 0.5, 1 + 4 * 256),
        (np.arange(256.0) / 3, 1 + 8 * 256),
        (np.tile([0.0, -0.0, 0.1, np.inf], 64), 5 + (1 + 8 * 4) + (1 + 256)),
        (np.array([-0.0]), 1 + 4),
        (np.array([]), 1),
    ],
)
def test_floats_take_the_smallest_exact_layout(values, size):
    writer = ArrayWriter()
    writer.floats(values)
    data = b"".join(writer.chunks)
    assert len(data) == size
    assert ArrayReader(memoryview(data)).floats("x", len(values)).tobytes() == values.tobytes()


def test_levels_keep_their_types():
    levels = (
        *("", "中\n\ud800", b"\x00\xff", 2**70, -3, 2.0, np.inf, True, Decimal("1.10")),
        *(date(1, 1, 1), timedelta(-1, 2, 3), datetime(2024, 2, 29, 1, 2, 3, 4)),
        datetime(2024, 1, 1, tzinfo=UTC),
        datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Paris")),
    )
    model = build([1.0, 0.0], features=[Feature("x", "category", levels)])
    assert repr(reloaded(model).schema.features[0].levels) == repr(levels)


@pytest.mark.parametrize(
    "classes",
    [
        *(np.array([0, 1], dtype) for dtype in ("?", "i1", "i8", "f2", "f4", "U21", "S3", "m8[s]")),
        np.array([0, 2**64 - 1], "u8"),
        np.array(["2020-01-01", "2021-01-01"], "M8[ns]"),
        np.array(["a", "b"], object),
        np.array([Decimal(1), Decimal("2.50")], object),
    ],
)
def test_classes_keep_their_dtype(classes):
    (back,) = reloaded(build([1.0, 0.0], target=Target(("y",), (classes,)))).target.classes
    np.testing.assert_array_equal(back, classes, strict=True)


def test_a_level_or_class_of_another_type_is_refused_by_name():
    with pytest.raises(ValueError, match=r"column 'at'.*time\(9, 0\), of type time"):
        reloaded(build([1.0, 0.0], features=[Feature("at", "category", (time(9),))]))
    with pytest.raises(ValueError, match=r"the class .*time\(9, 0\)"):
        reloaded(build([1.0], target=Target(("y",), (np.array([time(9)]),))))


@pytest.mark.parametrize(
    "value",
    [
        *(None, True, 3, 3.0, np.inf, np.nan, "min", [1, (2, [3])], (), {1, 2}, range(3)),
        {0: 1.0, "0": 2, (1, 2): None, 5: np.int8(1), date(2020, 1, 1): {"dict": []}},
        *(np.float32(0.1), np.float64(0.1), np.int64(4), np.True_, np.str_("a")),
        *(np.eye(2), np.array(["a", "bc"]), np.empty((0, 3), "i4"), Described("a splitter")),
    ],
)
def test_parameters_keep_their_types(value):
    back = reloaded_parameter(value)
    assert (type(back), repr(back)) == (type(value), repr(value))


def test_a_parameter_that_is_not_data_is_described():
    assert reloaded_parameter(np.random.RandomState(0)) == Described("RandomState(MT19937)")
    assert reloaded_parameter([object()]).description == "[<object object>]"
    assert reloaded_parameter([([0], [1]), ([1], [0])], "cv") == Described("2 given folds")


def test_saving_again_gives_the_same_bytes():
    data = dumps(MODEL, "CARTClassifier", {"b": {"x", "y"}, "a": object()})
    assert dumps(*loads(data)) == data


def test_a_file_holds_the_name_and_the_parameters(tmp_path):
    write(tmp_path / "m", MODEL, "CARTClassifier", {"cp": 0.1})
    model, *rest = read(tmp_path / "m")
    assert_same_model(model, MODEL)
    assert rest == ["CARTClassifier", {"cp": 0.1}]
    assert os.listdir(tmp_path) == ["m"]


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch, failure):
    def fail(descriptor):
        raise failure

    (tmp_path / "m").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        write(tmp_path / "m", MODEL, "CARTClassifier", {})
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"m": b"old"}


SAVE_WITH_LITTLE_ROOM = """
import resource, signal, sys
import cart_core

model = cart_core.load(sys.argv[1])
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[3]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
model.save(sys.argv[2])
"""


@posix_only
@pytest.mark.parametrize("killed", [True, False])
def test_a_kill_or_a_lack_of_room_in_mid_save_leaves_the_old_file_whole(tmp_path, killed):
    """At the limit on a file's size, the kernel kills the process or else fails the write."""
    old, new = tmp_path / "old", tmp_path / "new"
    write(old, build([0.5, 0.5]), "CARTClassifier", {})
    write(new, MODEL, "CARTClassifier", {})
    before, action = old.read_bytes(), "SIG_DFL" if killed else "SIG_IGN"
    command = [sys.executable, "-B", "-c", SAVE_WITH_LITTLE_ROOM, new, old, action]
    child = subprocess.run(command, capture_output=True, text=True)
    litter = [file.stat().st_size for file in tmp_path.glob(".cart-*.tmp")]
    assert old.read_bytes() == before
    if killed:
        assert (child.returncode, litter) == (-signal.SIGXFSZ, [500])
    else:
        assert ("OSError" in child.stderr, litter) == (True, [])


def test_a_missing_folder_is_reported_by_the_given_path(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"my\.cart"):
        write(tmp_path / "absent" / "my.cart", MODEL, "CARTClassifier", {})


@posix_only
def test_a_new_file_has_the_usual_mode_and_a_replaced_one_keeps_its_mode_and_links(tmp_path):
    plain, target, link = tmp_path / "plain", tmp_path / "m", tmp_path / "link"
    plain.touch()
    write(target, MODEL, "first", {})
    assert target.stat().st_mode == plain.stat().st_mode
    target.chmod(0o640)
    link.symlink_to(target)
    write(link, MODEL, "second", {})
    assert link.is_symlink()
    assert (read(target)[1], stat.S_IMODE(target.stat().st_mode)) == ("second", 0o640)
