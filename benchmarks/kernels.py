"""Times one tree with each set of kernels that this processor has.

    python benchmarks/kernels.py

Each set runs in a process of its own, in turns. A time is the least CPU time over the turns.
"""

import json
import os
import subprocess
import sys
import time

import numpy as np

from cart_core import CARTClassifier, CARTRegressor
from cart_core._core import _grow

N_TURNS = 3


def time_fits():
    random = np.random.default_rng(0)
    X = random.normal(size=(100_000, 20))
    y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] + random.normal(size=len(X))
    classes = np.digitize(y, [-1, 0, 1])
    settings = {"cp": None, "min_samples_leaf": 5, "max_surrogates": 0, "n_jobs": 1}
    cases = {
        "Squared error": (CARTRegressor(**settings), y),
        "Gini, 2 classes": (CARTClassifier(**settings), y > 0),
        "Gini, 4 classes": (CARTClassifier(**settings), classes),
        "Entropy, 4 classes": (CARTClassifier(criterion="entropy", **settings), classes),
    }
    for name, (model, target) in cases.items():
        start = time.process_time()
        model.fit(X, target)
        yield name, time.process_time() - start


def main():
    names = (
        ["portable", "neon"] if _grow.KERNELS == "neon" else ["portable", "sse4", "avx2", "avx512"]
    )
    least = {}
    for kernels in names[: names.index(_grow.KERNELS) + 1] * N_TURNS:
        environment = os.environ | {"CART_CORE_KERNELS": kernels}
        output = subprocess.check_output([sys.executable, __file__, "turn"], env=environment)
        for case, seconds in json.loads(output):
            times = least.setdefault(case, {})
            times[kernels] = min(seconds, times.get(kernels, seconds))
    for case, times in least.items():
        portable = times.pop("portable")
        ratios = ", ".join(f"{name} {portable / seconds:.2f}×" for name, seconds in times.items())
        print(f"{case}: portable {1000 * portable:.0f} ms, {ratios}")


if __name__ == "__main__":
    if sys.argv[1:] == ["turn"]:
        print(json.dumps(list(time_fits())))
    else:
        main()
