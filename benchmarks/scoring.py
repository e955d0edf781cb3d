"""Times scoring through the public calls, on one thread, beside the peers.

    python benchmarks/scoring.py [row] [batch] [frame] [real] [sparse] [start]

Each library scores its own tree, grown with the same settings on the same table. onnxruntime and
TL2cgen score scikit-learn's.
"""

import compileall
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import real_tables
import scipy.sparse
import skl2onnx
import tl2cgen
import treelite
import ydf
from shapes import generated
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeRegressor
from speed import take_turns

import cart_core

RANDOM = np.random.default_rng(0)
NAMES = [f"x{i}" for i in range(20)]


def table(n_rows):
    return generated(n_rows, len(NAMES), 0, 0).make(RANDOM)


def text_table(n_rows, has_gaps):
    X, y = table(n_rows)
    frame = pd.DataFrame(X[:, :12].astype(float), columns=NAMES[:12])
    for name, n_levels in (("x0", 12), ("x2", 5), ("x7", 40), ("x9", 3)):
        codes = frame[name].rank(pct=True).mul(n_levels - 0.01).to_numpy(int)
        frame[name] = np.array([f"level {i}" for i in RANDOM.permutation(n_levels)])[codes]
    if has_gaps:
        frame = frame.mask(RANDOM.random(frame.shape) < 0.1)
    return frame, y


def ours(X, y, depth):
    return cart_core.CARTRegressor(cp=None, max_depth=depth, min_samples_leaf=5, n_jobs=1).fit(X, y)


def scikit_learn(depth):
    return DecisionTreeRegressor(max_depth=depth, min_samples_leaf=5, random_state=0)


def yggdrasil(columns, depth):
    return ydf.CartLearner(
        label="y", task=ydf.Task.REGRESSION, max_depth=depth + 1, validation_ratio=0.0
    ).train(columns, verbose=0)


def onnx_runner(tree, X, classifies=False):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    plain_arrays = {"zipmap": False} if classifies else None
    model = skl2onnx.to_onnx(tree, X[:1], options=plain_arrays).SerializeToString()
    session = onnxruntime.InferenceSession(model, options)
    return lambda rows: session.run(None, {"X": rows})


def python_ifs(tree, key):
    """scikit-learn's tree as a function of nested ifs."""

    def lines(node, indent):
        if tree.children_left[node] < 0:
            return f"{indent}return {float(tree.value[node, 0, 0])}\n"
        test = f"row[{key(int(tree.feature[node]))!r}] <= {float(tree.threshold[node])}"
        below = lines(tree.children_left[node], indent + " ")
        return f"{indent}if {test}:\n{below}{lines(tree.children_right[node], indent)}"

    names = {}
    exec("def predict(row):\n" + lines(0, " "), names)
    return names["predict"]


def latencies(call, rows):
    """Nanoseconds for each call on its own, less the cost of reading the clock."""
    clock, times, empties = time.perf_counter_ns, [], []
    for row in rows:
        start = clock()
        middle = clock()
        call(row)
        times.append(clock() - middle)
        empties.append(middle - start)
    return np.array(times) - np.median(empties)


def bench_row():
    X, y = table(100_000)
    frame = pd.DataFrame(X.astype(float), columns=NAMES)
    text, text_y = text_table(100_000, has_gaps=False)
    plain, named, with_text = ours(X, y, 10), ours(frame, y, 10), ours(text, text_y, 10)
    peer, named_peer = scikit_learn(10).fit(X, y), scikit_learn(10).fit(frame, y)
    encoder = make_column_transformer(
        (OrdinalEncoder(), ["x0", "x2", "x7", "x9"]), remainder="passthrough"
    )
    pipeline = make_pipeline(encoder, scikit_learn(10)).fit(text, text_y)
    classifier = cart_core.CARTClassifier(cp=None, max_depth=10).fit(X, y > 0)
    lists, arrays = X[:200].tolist(), [X[i : i + 1] for i in range(200)]
    dicts, text_dicts = frame[:200].to_dict("records"), text[:200].to_dict("records")
    frames, texts = ([source[i : i + 1] for i in range(200)] for source in (frame, text))
    calls = {
        "onnxruntime": (onnx_runner(peer, X), arrays),
        "Python ifs, list": (python_ifs(peer.tree_, int), lists),
        "Python ifs, dict": (python_ifs(peer.tree_, NAMES.__getitem__), dicts),
        "scikit-learn, array": (peer.predict, arrays),
        "scikit-learn, frame": (named_peer.predict, frames),
        "scikit-learn pipeline": (pipeline.predict, texts),
        "`predict_one`, list": (plain.predict_one, lists, "onnxruntime", "Python ifs, list"),
        "`predict_one`, 1-D array": (plain.predict_one, list(X[:200]), "onnxruntime"),
        "`predict_one`, dict": (named.predict_one, dicts, "onnxruntime", "Python ifs, dict"),
        "`predict_one`, dict with text": (with_text.predict_one, text_dicts, "onnxruntime"),
        "`predict_proba_one`, list": (classifier.predict_proba_one, lists, "onnxruntime"),
        "`predict`, array": (plain.predict, arrays, "scikit-learn, array"),
        "`predict`, frame": (named.predict, frames, "scikit-learn, frame"),
        "`predict`, frame with text": (with_text.predict, texts, "scikit-learn pipeline"),
    }
    times = {name: [] for name in calls}
    for _ in range(5):
        for name, (call, rows, *_) in calls.items():
            n_rounds = 1 if name.startswith("scikit") or "frame" in name else 20
            times[name].append(latencies(call, rows * n_rounds))
    p50 = {name: np.median(np.concatenate(each)) for name, each in times.items()}
    print("| One row, depth 10 | p50, ns | p99, ns | Faster than |\n|---|---|---|---|")
    for name, (_, _, *peers) in calls.items():
        p99 = np.quantile(np.concatenate(times[name]), 0.99)
        ratios = "; ".join(f"{peer}: {p50[peer] / p50[name]:.1f}×" for peer in peers)
        print(f"| {name} | {p50[name]:,.0f} | {p99:,.0f} | {ratios} |")


def compiled_runner(tree, folder, name):
    path = str(Path(folder, f"{name}.so"))
    try:
        tl2cgen.export_lib(treelite.sklearn.import_model(tree), "gcc", path)
    except tl2cgen.exception.TL2cgenError:
        print(f"Left out TL2cgen: it cannot read Treelite {treelite.__version__}.", file=sys.stderr)
        return None
    predictor = tl2cgen.Predictor(path, nthread=1)
    return lambda rows: predictor.predict(tl2cgen.DMatrix(rows))


def bench_batch():
    from sklearn.ensemble import RandomForestRegressor

    X, y = table(100_000)
    rows = table(1_000_000)[0]
    columns = dict(zip(NAMES, np.ascontiguousarray(rows.T), strict=True))
    print(
        "| Leaves | Input | ns a row | × onnxruntime | Fastest peer | × it |\n" + "|---" * 6 + "|"
    )
    against_fastest = []
    for depth in (5, 10, 16):
        model, tree = ours(X, y, depth), scikit_learn(depth).fit(X, y)
        forest = RandomForestRegressor(1, max_depth=depth, min_samples_leaf=5, bootstrap=False)
        other = yggdrasil(dict(zip(NAMES, X.T, strict=True)) | {"y": y}, depth)
        with tempfile.TemporaryDirectory() as folder:
            compiled, onnx = compiled_runner(forest.fit(X, y), folder, depth), onnx_runner(tree, X)
            # The peers always get their best input.
            calls = {
                "scikit-learn": lambda tree=tree: tree.predict(rows),
                "onnxruntime": lambda onnx=onnx: onnx(rows),
                "TL2cgen": lambda compiled=compiled: compiled(rows),
                "YDF": lambda other=other: other.predict(columns, num_threads=1),
            }
            if compiled is None:
                del calls["TL2cgen"]
            peers = list(calls)
            for order in "CF":
                for dtype in ("float32", "float64"):
                    given = np.asarray(rows, dtype, order=order)
                    calls[f"{dtype}, {order}"] = lambda m=model, given=given: m.predict(given)
            seconds = {k: np.median(v) for k, v in take_turns(calls, 5)[0].items()}
        fastest = min(peers, key=seconds.get)
        for name in list(calls)[len(peers) :]:
            against_fastest.append(seconds[fastest] / seconds[name])
            print(
                f"| {model.get_n_leaves():,} | {name} | {1e9 * seconds[name] / len(rows):.1f} | "
                f"{seconds['onnxruntime'] / seconds[name]:.1f} | {fastest} | "
                f"{against_fastest[-1]:.1f} |"
            )
    print(f"Against the fastest peer: {geometric_mean(against_fastest):.1f}× in geometric mean")


def bench_frame():
    frame, y = text_table(500_000, has_gaps=True)
    model = ours(frame[:100_000], y[:100_000], 10)
    other = yggdrasil(frame[:100_000].assign(y=y[:100_000]), 10)
    text = frame.select_dtypes(exclude="number").columns
    inputs = {
        "pandas, str": frame,
        "pandas, object": frame.astype(dict.fromkeys(text, object)),
        "pandas, category": frame.astype(dict.fromkeys(text, "category")),
        "polars": pl.from_pandas(frame),
    }
    calls = {name: lambda given=given: model.predict(given) for name, given in inputs.items()}
    calls["YDF"] = lambda: other.predict(frame, num_threads=1)
    seconds = {name: np.median(times) for name, times in take_turns(calls, 5)[0].items()}
    print("| Frame with text and 10% gaps | ns a row | × YDF |\n|---|---|---|")
    for name, own in seconds.items():
        print(f"| {name} | {1e9 * own / len(frame):.0f} | {seconds['YDF'] / own:.1f} |")


def median_nanoseconds(calls, n_rows):
    return {k: 1e9 * np.median(v) / n_rows for k, v in take_turns(calls, 5)[0].items()}


def bench_real():
    """We also encode the raw frame. The peers are given floats, and every target is a number."""
    print("| Table | Raw frame, ns a row | Floats, ns a row | Fastest peer on floats | Its ns |")
    print("|---" * 5 + "|")
    ratios = {"frame": [], "floats": []}
    for real in real_tables.TABLES:
        frame, y = (part[:200_000] for part in real.load())
        X, y, _ = real_tables.peer_form(frame, y, real.classifies)
        rows, tree = np.ascontiguousarray(X), scikit_learn(10).fit(X[::2], y[::2])
        calls = {
            "frame": partial(ours(frame[::2], y[::2], 10).predict, frame),
            "floats": partial(ours(X[::2], y[::2], 10).predict, rows),
            "scikit-learn": partial(tree.predict, rows),
            "onnxruntime": partial(onnx_runner(tree, rows), rows),
        }
        times = median_nanoseconds(calls, len(rows))
        fastest = min("scikit-learn", "onnxruntime", key=times.get)
        for form, found in ratios.items():
            found.append(times[fastest] / times[form])
        print(
            f"| {real.name} | {times['frame']:.0f} | {times['floats']:.0f} | {fastest} | "
            f"{times[fastest]:.0f} |"
        )
    for form, found in ratios.items():
        print(f"From {form}: {geometric_mean(found):.1f}× the fastest peer in geometric mean")


def bench_sparse():
    X = scipy.sparse.random_array((100_000, 1000), density=0.02, dtype="f4", rng=RANDOM).tocsr()
    y = X @ (RANDOM.normal(size=1000) * (RANDOM.random(1000) < 0.1))
    print("| Depth, with 20 of 1,000 values stored | ns a row | × scikit-learn |\n|---|---|---|")
    for depth in (10, 30):
        models = {"ours": ours(X, y, depth), "peer": scikit_learn(depth).fit(X, y)}
        times = median_nanoseconds({k: partial(m.predict, X) for k, m in models.items()}, len(y))
        print(f"| {depth} | {times['ours']:.0f} | {times['peer'] / times['ours']:.1f} |")


def bench_start():
    compileall.compile_dir(Path(cart_core.__file__).parent, quiet=1)  # as pip does
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.cart")
        ours(*table(100_000), 10).save(path)
        program = (
            "import sys, time, numpy; start = time.perf_counter(); import cart_core; "
            "cart_core.load(sys.argv[1]).predict_one([0.0] * 20); "
            "print(time.perf_counter() - start)"
        )
        runs = [subprocess.check_output([sys.executable, "-c", program, path]) for _ in range(15)]
    print(f"Import, load and score, above NumPy: {1e3 * np.median(list(map(float, runs))):.0f} ms")


if __name__ == "__main__":
    parts = {
        "row": bench_row,
        "batch": bench_batch,
        "frame": bench_frame,
        "real": bench_real,
        "sparse": bench_sparse,
        "start": bench_start,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
        print(flush=True)
