"""The bundled table and the command that shows it off."""

import re
import subprocess
import sys

import numpy as np
import pytest

import cart_core
from cart_core.cli import main
from cart_core.datasets import load_titanic


def test_the_titanic_table_is_whole():
    X, y = load_titanic()
    assert list(X) == ["pclass", "sex", "age", "sibsp", "parch", "fare", "embarked"]
    assert {len(column) for column in X.values()} == {len(y)} == {1309}
    assert (y.sum(), np.isnan(X["age"]).sum(), list(X["embarked"]).count(None)) == (500, 263, 2)


def test_the_titanic_table_comes_as_a_frame():
    X, y = load_titanic(as_frame=True)
    assert (X.shape, y.name) == ((1309, 7), "survived")
    assert X.isna().sum().tolist() == [0, 0, 263, 0, 0, 1, 2]


def test_the_demo_prints_rules_and_beats_the_baseline(capsys):
    assert main(["demo"]) == 0
    printed = capsys.readouterr().out
    assert "IF sex = female" in printed
    assert re.search(r"├─ class < 3 +█{9}░ +9\d% +180 of 194\n", printed)
    tree, forest, baseline = map(
        float, re.findall(r"([\d.]+)%", printed.split("Held-out accuracy")[1])
    )
    assert tree > baseline + 10 and tree > forest - 2


def test_the_demo_draws_its_tree(tmp_path):
    assert main(["demo", "--plot", str(tmp_path / "tree.svg")]) == 0
    assert "180 of 194 observed" in (tmp_path / "tree.svg").read_text("utf-8")


def test_the_demo_needs_no_extra():
    script = """
import runpy, sys
sys.modules.update(dict.fromkeys("pandas polars pyarrow scipy sklearn tqdm narwhals".split()))
runpy.run_module("cart_core", run_name="__main__")
"""
    done = subprocess.run([sys.executable, "-P", "-c", script, "demo"], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("arguments", "status", "text"),
    [(["--version"], 0, f"cart-core {cart_core.__version__}"), ([], 2, "usage: cart-core")],
)
def test_the_command_explains_itself(arguments, status, text, capsys):
    with pytest.raises(SystemExit) as stopped:
        main(arguments)
    assert stopped.value.code == status
    assert text in "".join(capsys.readouterr())
