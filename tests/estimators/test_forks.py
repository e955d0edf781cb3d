"""A process may fork at any moment while another thread loads a model and scores with it."""

import os
import pickle
import subprocess
import sys
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest

import cart_core
from cart_core import CARTClassifier, ForestClassifier, ForestRegressor

#: A new process, in which nothing is yet imported or cached, and the job that it does.
SERVER = """
import _imp, os, pickle, signal, sys, threading
from datetime import datetime
import numpy as np
import cart_core

def serve():
    results = [datetime.strptime("15/03/2027", "%d/%m/%Y")]
    for name in sys.argv[1:]:
        with open(name + ".pickle", "rb") as file:
            twin, rows = pickle.load(file)
        for model in (cart_core.load(name), twin):
            results += [model.predict_one(row) for row in rows[:2]]
            results += model.predict(rows).tolist()
            columns = {key: np.array([row[key] for row in rows]) for key in rows[0]}
            results += model.predict(columns).tolist()
    return results
"""

#: The thread stops inside each function that it reaches, with whatever locks it then holds.
FORKS = """
seen, turns = set(), [threading.Semaphore(0), threading.Semaphore(0)]
stops, results = [], []

def stop(frame, event, _):
    # A fork itself waits for the interpreter's own import lock.
    if event == "call" and frame.f_code not in seen and not _imp.lock_held():
        seen.add(frame.f_code)
        stops.append(frame.f_code)
        turns[0].release()
        turns[1].acquire()

def work():
    sys.setprofile(stop)
    try:
        results.extend(serve())
    finally:
        sys.setprofile(None)
        stops.append(None)
        turns[0].release()

threading.Thread(target=work, daemon=True).start()
while turns[0].acquire() and stops[-1]:
    if not os.fork():
        signal.alarm(20)  # ends a child that hangs
        os._exit(not serve())
    if os.wait()[1]:
        sys.exit(f"The child hung or failed when it was forked at {stops[-1]}.")
    turns[1].release()
print(len(stops), results == serve())
"""

IMPORTS = """
before = set(sys.modules)
serve()
print(sorted(set(sys.modules) - before))
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    start = datetime(2027, 1, 1, tzinfo=ZoneInfo("Europe/Paris"))
    rows = [
        {"x": i % 7 / 2, "g": "abc"[i % 3], "n": i % 4, "t": start + timedelta(hours=i % 5)}
        | {"day": f"{13 + i % 9}/03/2027"}
        for i in range(70)
    ]
    codes = np.random.default_rng(0).integers(3, size=len(rows))
    models = {
        "tree": (CARTClassifier(cp=None), [Decimal(int(code)) for code in codes]),
        "forest": (ForestClassifier(n_estimators=2), [start + timedelta(int(c)) for c in codes]),
        "numbers": (ForestRegressor(n_estimators=2), codes),
    }
    for name, (model, y) in models.items():
        model.set_params(categorical_features=["n"]).fit(rows, y).save(folder / name)
        (folder / f"{name}.pickle").write_bytes(pickle.dumps((model, rows)))
    return [folder / name for name in models]


def run(script, files):
    done = subprocess.run(
        [sys.executable, "-P", "-c", SERVER + script, *files],
        capture_output=True,
        text=True,
        env={**os.environ, "PYTHONPATH": str(Path(cart_core.__file__).parents[1])},
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_scores_wherever_the_other_thread_was(files):
    n_stops, agrees = run(FORKS, files[1:2])
    assert int(n_stops) > 100
    assert agrees == "True"


def test_loading_and_scoring_import_nothing(files):
    assert run(IMPORTS, files) == ["[]"]
