"""The vector kernels grow the same files as the portable code, which searches with no screen.

Run this file with a folder and a number to save that many of its models. It needs tests/support in
PYTHONPATH.
"""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from problems import CRITERIA, MIXED, any_costs, any_interactions, generate

from cart_core._core import _grow

N_MODELS = 180
# A processor that has one of a row has those before it.
FAMILIES = [["sse4", "avx2", "avx512"], ["neon"]]


def awkward_problem(rng):
    """Its sizes lie on both sides of each vector's width, and its scales strain the rounding."""
    n_rows = int(rng.choice([20, 70, 140, 600, 3000]) * rng.uniform(0.8, 1.2))
    problem = generate(
        rng,
        rng.choice(CRITERIA),
        n_rows,
        MIXED * rng.choice([1, 1, 3]),
        n_classes=rng.choice([2, 2, 3, 8, 24, 25]),
        n_levels=rng.choice([3, 9, 17, 70]),
        gaps=rng.choice([0, 0.2]),
    )
    weights = [np.ones(n_rows), rng.integers(1, 4, n_rows), rng.lognormal(0, 1, n_rows)]
    barely_tied = np.where(
        rng.random(n_rows) < 0.15, 1, 1e-12 * n_rows * rng.uniform(0.25, 1, n_rows)
    )
    weights += [weights[0], rng.lognormal(0, 4, n_rows), barely_tied]
    y = problem.y
    if not problem.has_classes:
        offset = 1e6 if problem.criterion in ("poisson", "gamma") else 1e12
        y = [
            y,
            np.ceil(y) if problem.criterion == "gamma" else y.round(),
            y**9,
            y + offset,
            1e-80 * y,
        ][rng.integers(5)]
    return replace(problem, y=y, weight=weights[rng.integers(6)].astype(float))


def awkward_settings(rng, problem):
    choices = {
        "min_samples_leaf": [1, 2, 5, 20],
        "min_weight_fraction_leaf": [0, 0, 0, 0.03],
        "max_surrogates": [0, 0, 1, 5],
        "max_features": [None, None, 1, 4],
        "level_penalty": [0, 1],
        "split_on_missing": [True, False],
        "cp": [None, None, None, "min"],
    }
    settings = {name: values[rng.integers(len(values))] for name, values in choices.items()}
    if rng.random() < 0.2 and not (problem.has_classes and problem.y.max() > 1):
        settings["monotonic_cst"] = [
            int(rng.integers(-1, 2)) * (kind == "number") for kind in problem.kinds
        ]
    if rng.random() < 0.35:
        settings["feature_costs"] = any_costs(rng, len(problem.kinds))
    if rng.random() < 0.15:
        settings["interaction_cst"] = any_interactions(rng, len(problem.kinds))
    return settings | {"cv": 2}


def files_grown_by(kernels, folder):
    done = subprocess.run(
        [sys.executable, __file__, folder, str(N_MODELS)],
        env=os.environ | {"CART_CORE_KERNELS": kernels, "PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.strip() == kernels
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def portable_files(tmp_path_factory):
    return files_grown_by("portable", tmp_path_factory.mktemp("portable"))


@pytest.mark.parametrize("kernels", [name for family in FAMILIES for name in family])
def test_vector_kernels_grow_the_same_files(kernels, portable_files, tmp_path):
    if not any(_grow.KERNELS in row[row.index(kernels) :] for row in FAMILIES if kernels in row):
        pytest.skip(f"this processor has no {kernels} kernels")
    files = files_grown_by(kernels, tmp_path)
    assert len(files) == N_MODELS
    assert [name for name, content in files.items() if portable_files[name] != content] == []


if __name__ == "__main__":
    for seed in range(int(sys.argv[2])):
        rng = np.random.default_rng(seed)
        problem = awkward_problem(rng)
        problem.fit(**awkward_settings(rng, problem)).save(Path(sys.argv[1], f"{seed}.cart"))
    print(_grow.KERNELS)
