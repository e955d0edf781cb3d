"""The C export, compiled with warnings as errors and called as a user would."""

import ctypes
import math
import re
import subprocess
import sys
from ctypes import POINTER, c_char_p, c_double, c_int32, c_size_t
from datetime import date, timedelta

import export_cases
import numpy as np
import pytest
from export_cases import GROWN, Case, case, need_program

from cart_core import CARTClassifier, CARTRegressor
from cart_core._table.time import value_microseconds
from cart_core.export import to_c

pytestmark = [
    pytest.mark.engine,
    pytest.mark.skipif(sys.platform == "win32", reason="The commands are those of Unix compilers."),
]

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-Wconversion", "-Wshadow"]
COMPILERS = {"gcc": ["-std=c99"], "clang": ["-std=c99"], "g++": ["-x", "c++", "-std=c++11"]}
ROW = POINTER(c_double)


def compile_with(compiler, *arguments):
    command = [need_program(compiler), *COMPILERS[compiler], *STRICT, *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


class Library:
    def __init__(self, model, folder, compiler, *options):
        source = to_c(model)
        self._takes_text = set(map(int, re.findall(r"\[(\d+)\] .*: cart_text_level", source)))
        (folder / "tree.c").write_text(source, "ascii")
        compile_with(compiler, *options, "-shared", "-fPIC", folder / "tree.c", "-o", folder / "so")
        self._library = ctypes.CDLL(str(folder / "so"))

    def function(self, name, result, *arguments):
        return ctypes.CFUNCTYPE(result, *arguments)((f"cart_{name}", self._library))

    def rows(self, probe):
        """Each row as doubles, made only by what the file offers and says."""
        text = self.function("text_level", c_double, c_int32, c_char_p)
        number = self.function("number_level", c_double, c_int32, c_double)

        def double(position, feature, value):
            if isinstance(value, date | timedelta):
                value = value_microseconds(value)
            if not feature.levels:
                return math.nan if value is None else value
            if value is None:
                return text(position, None)
            if position in self._takes_text or isinstance(value, str):
                return text(position, str(value).encode())
            return number(position, value)

        array = c_double * len(probe.features)
        return [
            array(*(double(i, f, row[f.name]) for i, f in enumerate(probe.features)))
            for row in probe.rows
        ]

    def check(self, probe):
        rows, n_outputs = self.rows(probe), probe.predictions.shape[1]
        assert list(map(self.function("leaf", c_int32, ROW), rows)) == probe.leaves.tolist()
        if not probe.probabilities:
            values, first = (
                self.function("values", ROW, ROW),
                self.function("predict", c_double, ROW),
            )
            assert [values(row)[:n_outputs] for row in rows] == probe.predictions.tolist()
            assert list(map(first, rows)) == probe.predictions[:, 0].tolist()
            return
        classes = self.function("classes", POINTER(c_int32), ROW)
        name = self.function("class_name", c_char_p, c_int32)
        found = [[name(k).decode() for k in classes(row)[:n_outputs]] for row in rows]
        assert found == [list(map(str, row)) for row in probe.predictions.tolist()]
        first = self.function("predict", c_int32, ROW)
        assert list(map(first, rows)) == [classes(row)[0] for row in rows]
        expected, shares = np.hstack(probe.probabilities), self.function("probabilities", ROW, ROW)
        assert [shares(row)[: expected.shape[1]] for row in rows] == expected.tolist()
        assert name(-1) is name(expected.shape[1]) is None

    def written(self, name, kind, size, rows):
        """What a forest's function writes for each row."""
        function, found = self.function(name, None, ROW, POINTER(kind)), []
        for row in rows:
            function(row, room := (kind * size)())
            found.append(list(room))
        return found

    def check_forest(self, probe):
        rows, n_outputs = self.rows(probe), probe.predictions.shape[1]
        assert self.written("leaves", c_int32, probe.leaves.shape[1], rows) == probe.leaves.tolist()
        kind = c_int32 if probe.probabilities else c_double
        found = self.written("classes" if probe.probabilities else "values", kind, n_outputs, rows)
        assert list(map(self.function("predict", kind, ROW), rows)) == [row[0] for row in found]
        if not probe.probabilities:
            assert found == probe.predictions.tolist()
            return
        name, shares = (
            self.function("class_name", c_char_p, c_int32),
            np.hstack(probe.probabilities),
        )
        names = [[name(number).decode() for number in row] for row in found]
        assert names == probe.predictions.astype(str).tolist()
        assert self.written("probabilities", c_double, shares.shape[1], rows) == shares.tolist()


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("name", export_cases.NAMES)
def test_the_file_gives_the_leaves_predictions_and_probabilities(name, compiler, tmp_path):
    Library(case(name).estimator, tmp_path, compiler, "-O2").check(case(name))


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("name", export_cases.FORESTS)
def test_the_file_averages_a_forest(name, compiler, tmp_path):
    Library(case(name).estimator, tmp_path, compiler, "-O2").check_forest(case(name))


def test_gaps_survive_a_compiler_that_assumes_finite_numbers(tmp_path):
    probe = case("binary")
    Library(probe.estimator, tmp_path, "gcc", "-O2", "-ffinite-math-only").check(probe)


@pytest.mark.parametrize(
    "levels", [[2**53, 2**53 + 1, 5], [0.1, math.inf, -math.inf], ["x" * 70_000, "x" * 70_001, ""]]
)
def test_levels_that_a_double_or_a_string_literal_cannot_hold(levels, tmp_path):
    model = CARTRegressor(**GROWN, min_level_size=1, level_penalty=0, categorical_features=["x"])
    probe = Case(model.fit({"x": levels}, [1.0, 2.0, 3.0]), [{"x": x} for x in levels])
    assert len(set(probe.leaves)) == 3
    Library(model, tmp_path, "gcc").check(probe)


def test_text_with_a_length_needs_no_terminator_and_may_hold_one(tmp_path):
    model = CARTRegressor(**GROWN, min_level_size=1).fit({"x": ["a", "a\0b"]}, [1.0, 2.0])
    level = Library(model, tmp_path, "gcc").function(
        "bytes_level", c_double, c_int32, c_char_p, c_size_t
    )
    assert [level(0, b"a\0bc", length) for length in range(5)] == [0, 1, 0, 2, 0]


def test_a_cpp_program_links_two_models_that_were_compiled_as_c(tmp_path):
    models = {
        "risk": CARTClassifier(**GROWN).fit({"Age (y)": [1, 2]}, ["low", "high"]),
        "cost": CARTRegressor(**GROWN).fit({"Age (y)": [1, 2]}, [1.5, 2.5]),
    }
    for prefix, model in models.items():
        (tmp_path / f"{prefix}.c").write_text(to_c(model, prefix=prefix))
        compile_with("gcc", "-c", tmp_path / f"{prefix}.c", "-o", tmp_path / f"{prefix}.o")
    (tmp_path / "main.cpp").write_text("""
        #include <cstdio>
        #define RISK_DECLARATIONS_ONLY
        #define COST_DECLARATIONS_ONLY
        #include "risk.c"
        #include "cost.c"
        int main() {
            double row[RISK_N_FEATURES];
            row[RISK_FEATURE_AGE_Y] = 2;
            std::printf("%s %g", risk_class_name(risk_predict(row)), cost_predict(row));
        }
    """)
    objects = [tmp_path / f"{prefix}.o" for prefix in models]
    compile_with("g++", tmp_path / "main.cpp", "-x", "none", *objects, "-o", tmp_path / "main")
    assert subprocess.check_output([tmp_path / "main"]) == b"high 2.5"


def test_a_prefix_must_be_a_c_name():
    with pytest.raises(ValueError, match="prefix must be"):
        to_c(case("root").estimator, prefix="my model")
