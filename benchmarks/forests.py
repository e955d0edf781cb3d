"""Times forests and SHAP values beside their peers.

    python benchmarks/forests.py [speed] [threads] [shap]

Forests have 20 trees, at each library's defaults otherwise.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import sklearn.ensemble
from shapes import CASES, generated
from speed import spread, take_turns

import cart_core

FLIGHTS = next(case for case in CASES if case.name == "flights")
SPEED_CASES = [
    generated(100_000, 20, 2, 0),
    generated(30_000, 12, 0, 0),
    generated(10_000, 200, 5, 0),
    FLIGHTS,
]


def ours(classifies, **parameters):
    return (cart_core.ForestClassifier if classifies else cart_core.ForestRegressor)(**parameters)


def theirs(module, classifies, **parameters):
    kind = module.RandomForestClassifier if classifies else module.RandomForestRegressor
    return kind(random_state=0, **parameters)


def bench_speed():
    import sklearnex.ensemble
    from scoring import latencies, onnx_runner

    print(
        "| Table | Fit, s | × scikit-learn | × intelex | Batch, ns a row a tree | × scikit-learn "
        "| × intelex | One row, µs | × onnxruntime |\n" + "|---" * 9 + "|"
    )
    for case in SPEED_CASES:
        X, y = case.make(np.random.default_rng(0))
        settings = {"n_estimators": 20, "n_jobs": 1}
        models = {
            "ours": ours(case.n_classes, **settings),
            "scikit-learn": theirs(sklearn.ensemble, case.n_classes, **settings),
            "intelex": theirs(sklearnex.ensemble, case.n_classes, **settings),
        }
        fit, _ = take_turns({k: lambda m=m, X=X, y=y: m.fit(X, y) for k, m in models.items()}, 3)
        score, _ = take_turns({k: lambda m=m, X=X: m.predict(X) for k, m in models.items()}, 3)
        onnx = onnx_runner(models["scikit-learn"], X, classifies=case.n_classes > 0)
        one = np.median(latencies(models["ours"].predict_one, X[:3000].tolist()))
        peer = np.median(latencies(onnx, [X[i : i + 1] for i in range(3000)]))
        cells = [
            f"{case.name}, {case.n_classes or 'no'} classes",
            f"{np.median(fit['ours']):.2f}",
            *(spread(fit[name] / fit["ours"]) for name in ("scikit-learn", "intelex")),
            f"{1e9 * np.median(score['ours']) / len(X) / 20:.0f}",
            *(spread(score[name] / score["ours"]) for name in ("scikit-learn", "intelex")),
            f"{one / 1e3:.1f}",
            f"{peer / one:.1f}",
        ]
        print("|", " | ".join(cells), "|", flush=True)


def elapsed(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def control_gain():
    """What a second thread gives NumPy just now. A shared host does not always lend two cores."""
    tables = [np.random.default_rng(0).random((50, 20_000))] * 2
    sort = partial(np.sort, kind="stable")
    with ThreadPoolExecutor(2) as pool:
        one, two = (elapsed(lambda run=run: list(run(sort, tables))) for run in (map, pool.map))
    return one / two


def bench_threads():
    X, y = generated(300_000, 20, 2, 0).make(np.random.default_rng(0))
    tree, forest = cart_core.CARTClassifier(cp=None), ours(True, n_estimators=10)
    pruned, rows = cart_core.CARTClassifier(), np.tile(X, (10, 1))
    jobs = {
        "One unpruned tree": (tree, lambda: tree.fit(X, y)),
        "The default fit": (pruned, lambda: pruned.fit(X[:100_000], y[:100_000])),
        "A tree's batch": (tree, lambda: tree.predict(rows)),
        "A forest's fit": (forest, lambda: forest.fit(X, y)),
        "A forest's batch": (forest, lambda: forest.predict_proba(X)),
    }
    print("| Work | Two threads over one | In turns with two free cores |\n|---|---|---|")
    for name, (model, job) in jobs.items():
        gains, controls = np.zeros(11), [control_gain()]
        for turn in range(len(gains)):
            seconds = []
            for n_jobs in (1, 2):
                model.set_params(n_jobs=n_jobs)
                seconds.append(elapsed(job))
            gains[turn] = seconds[0] / seconds[1]
            controls.append(control_gain())
        free = gains[np.minimum(controls[:-1], controls[1:]) >= 1.8]
        in_free = f"{spread(free)}, in {len(free)}" if len(free) else "no such turn"
        print(f"| {name} | {spread(gains)} | {in_free} |", flush=True)


def bench_shap():
    import shap

    X, y = generated(50_000, 20, 0, 0).make(np.random.default_rng(0))
    rows = X[:1000]
    print("| Leaves | µs a row | × shap | Largest difference |\n|---|---|---|---|")
    for depth in (4, 10, 16):
        model = cart_core.CARTRegressor(cp=None, max_depth=depth, n_jobs=1).fit(X, y)
        tree = model.model_.tree
        primaries = tree.splits[np.minimum(tree.nodes["first_split"], len(tree.splits) - 1)]
        arrays = {f"children_{side}": tree.nodes[side].copy() for side in ("left", "right")}
        arrays |= {"children_default": tree.nodes["left"].copy(), "values": tree.values.copy()}
        arrays |= {"features": primaries["feature"].copy(), "thresholds": primaries["cut"].copy()}
        arrays["node_sample_weight"] = tree.nodes["weight"].copy()
        peer = shap.TreeExplainer({"trees": [arrays]})
        calls = {"ours": model.shap_values, "shap": peer.shap_values}
        seconds, values = take_turns({k: lambda f=f: f(rows) for k, f in calls.items()}, 3)
        print(
            f"| {tree.n_leaves:,} | {1e6 * np.median(seconds['ours']) / len(rows):.1f} | "
            f"{spread(seconds['shap'] / seconds['ours'])} | "
            f"{np.abs(values['ours'] - values['shap']).max():.0e} |"
        )


if __name__ == "__main__":
    parts = {"speed": bench_speed, "threads": bench_threads, "shap": bench_shap}
    for part in sys.argv[1:] or parts:
        parts[part]()
        print(flush=True)
