"""Record rpart's results in results.json.xz. Needs R with rpart, jsonlite and mlbench.

python tests/rpart/record.py            record every case again
python tests/rpart/record.py --export   only export the tables that are not bundled
"""

import json
import lzma
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from rpart import cases, recorded


def run_r(*arguments):
    subprocess.run(["Rscript", cases.HERE / "record.R", *arguments], check=True)


def job(problem, file, cp, folds=None):
    np.column_stack([problem.X, problem.y, problem.weight]).T.tofile(file)
    settings = {
        "file": file.name,
        "kinds": problem.kinds,
        "method": "class" if problem.has_classes else "anova",
        "split": "information" if problem.criterion == "entropy" else "gini",
        "cp": cp,
        "priors": problem.priors,
        "loss": problem.loss_matrix,
        "cost": problem.feature_costs,
        "folds": None if folds is None else folds + 1,
    }
    return {key: np.asarray(value).tolist() for key, value in settings.items() if value is not None}


def jobs(name, folder):
    """The cross-validated fit, then the tree of each fold, which rpart does not return."""
    problem, folds = cases.load(name)
    stem = name.replace("/", "-").replace(":", "-")
    yield job(problem, folder / stem, cases.CP, folds)
    price = cases.CP * problem.root_error
    for fold in range(cases.N_FOLDS):
        rows = np.flatnonzero(folds != fold)
        cp = price * cases.fold_share(problem, rows) / problem.risk(rows, "error")
        yield job(problem.only(rows), folder / f"{stem}-{fold}", cp)


def shortened(number):
    return float(f"{float(number):.10g}")


def keep_surprises(name, result, *fold_results):
    """Keep only the held-out predictions that do not follow from the folds' recorded trees.

    Inside cross-validation rpart sums in another order, so rounding can settle a tie otherwise.
    """
    if "held_out" in result:
        problem, folds = cases.load(name)
        trees = list(recorded.fold_trees(problem, folds, fold_results))
        actual = np.array(result.pop("held_out"), float)
        differs = ~np.isclose(actual, recorded.held_out(problem, trees, result), rtol=1e-8)
        result["surprises"] = [[*at, actual[tuple(at)]] for at in np.argwhere(differs).tolist()]


def main():
    for table in cases.CLASSIFICATION | cases.REGRESSION:
        package, name = table.split("/")
        if package == "mlbench" and not (path := cases.mlbench_path(name)).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            run_r("export", name, path)
    if "--export" in sys.argv:
        return
    with tempfile.TemporaryDirectory() as folder:
        folder = Path(folder)
        planned = [job for name in cases.NAMES for job in jobs(name, folder)]
        (folder / "jobs.json").write_text(json.dumps(planned))
        run_r("fit", folder)
        results = iter(json.loads((folder / "results.json").read_text(), parse_float=shortened))
    by_name = {name: [next(results) for _ in range(1 + cases.N_FOLDS)] for name in cases.NAMES}
    for name, fits in by_name.items():
        keep_surprises(name, *fits)
    text = json.dumps(by_name, separators=(",", ":"))
    (cases.HERE / "results.json.xz").write_bytes(lzma.compress(text.encode()))


if __name__ == "__main__":
    main()
