"""Ctrl-C and running out of memory, mostly in a process of their own."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from cart_core._support.threads import Team

DEADLINE = 60

#: Fits a small model, which `is_whole` compares with. Also makes a table that takes minutes.
PRELUDE = """
import pickle, sys
import numpy as np
from scipy import sparse
from cart_core import CARTRegressor

rng = np.random.default_rng(0)
X, y = rng.random((200_000, 10)), rng.random(200_000)
model = CARTRegressor().fit(X[:200], X[:200, 0])
earlier = pickle.dumps(model.model_.tree.values), model.predict(X[:200]).tolist()

def is_whole():
    return earlier == (pickle.dumps(model.model_.tree.values), model.predict(X[:200]).tolist())
"""

INTERRUPTED = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
criterion, layout, n_jobs = sys.argv[1:]
table = sparse.csr_matrix(X * (X < 0.3)) if layout == "sparse" else X
model.set_params(criterion=criterion, n_jobs=int(n_jobs), cv=[(y < 0.99, y >= 0.99)] * 100)
try:
    print("fitting", flush=True)
    model.fit(table, y)
except KeyboardInterrupt:
    import threading
    print("interrupted", is_whole(), threading.active_count(), flush=True)
"""

STARVED = """
import resource
model.set_params(n_jobs=int(sys.argv[1]), cp=None)
_, hard = resource.getrlimit(resource.RLIMIT_AS)
for spare_megabytes in (1, 4, 8, 12, 16, 24):
    with open("/proc/self/statm") as sizes:
        used = int(sizes.read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + spare_megabytes * 2**20, hard))
    try:
        model.fit(X, y)
    except MemoryError:
        pass
    else:
        sys.exit(f"{spare_megabytes} MB was enough")
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (hard, hard))
    assert is_whole()
print(model.fit(X[:100], y[:100]).get_n_leaves() > 1)
"""


def command(script, *arguments):
    return [sys.executable, "-P", "-c", script, *map(str, arguments)]


def output_of(script, *arguments, **environment):
    done = subprocess.run(
        command(script, *arguments),
        capture_output=True,
        text=True,
        timeout=5 * DEADLINE,
        env={**os.environ, **environment},
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send SIGINT to one process")
@pytest.mark.parametrize(
    "job",
    [
        ("squared_error", "dense", 1),
        ("squared_error", "dense", 2),
        ("absolute_error", "dense", 1),
        ("squared_error", "sparse", 2),
    ],
    ids=str,
)
def test_ctrl_c_stops_a_long_fit_and_leaves_the_earlier_model(job):
    arguments = command(PRELUDE + INTERRUPTED, *job)
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "fitting\n"
            time.sleep(0.7)  # long enough to be inside the compiled core
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=10)[0] == "interrupted True 1\n"
        finally:
            child.kill()


@pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_AS is enforced only on Linux")
@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="ASan reserves terabytes")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_running_out_of_memory_raises_and_leaves_the_earlier_model(n_jobs):
    assert output_of(PRELUDE + STARVED, n_jobs) == "True"


@pytest.mark.parametrize("method", ["start", "join"])
def test_no_thread_outlives_a_ctrl_c_that_lands_in_threading(method, monkeypatch):
    original, is_busy, finished = getattr(threading.Thread, method), threading.Event(), []

    def interrupted(thread, *arguments):
        monkeypatch.undo()
        original(thread, *arguments)
        is_busy.wait(DEADLINE)
        raise KeyboardInterrupt

    def work(member, _):
        if member:
            is_busy.set()
            time.sleep(0.3)
            finished.append(member)
        is_busy.wait(DEADLINE)

    monkeypatch.setattr(threading.Thread, method, interrupted)
    with pytest.raises(KeyboardInterrupt):
        Team(2).map(work, [0, 1])
    assert finished == [1]
