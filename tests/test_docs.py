"""Every Python example in the README and the docs runs, and prints the output shown after it.

An example that needs an engine is fenced as `py`, and the others as `python`.
"""

import re
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
import sql_engines
from dask_workers import dask_cluster
from export_cases import need_module

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = re.compile(r"^```(python|py)\n(.*?)^```\n(?:\n```text output\n(.*?)^```\n)?", re.M | re.S)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLES = {
    page.relative_to(ROOT).as_posix(): EXAMPLE.findall(page.read_text("utf-8")) for page in PAGES
}


def examples(page, *fences):
    return [(code, shown) for fence, code, shown in EXAMPLES[page] if fence in fences]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(page, *fences, **given):
        names = {"__name__": "__main__", **given}
        for code, shown in examples(page, *fences):
            exec(compile(code, page, "exec"), names)
            printed = capsys.readouterr().out
            assert not shown or printed == shown

    return run


@pytest.mark.quick
@pytest.mark.parametrize("page", [page for page in EXAMPLES if examples(page, "python")])
def test_the_examples_of_a_page_run_in_order(page, run):
    run(page, "python")


@pytest.mark.engine
@pytest.mark.filterwarnings("ignore:PySpark does not yet fully")
@pytest.mark.parametrize("page", [page for page in EXAMPLES if examples(page, "py")])
def test_the_examples_that_need_an_engine_run_among_the_others(page, run, tmp_path):
    code, given = "".join(code for code, _ in examples(page, "py")), {}
    with ExitStack() as stack:
        if "onnxruntime" in code:
            need_module("onnxruntime")
        if "dask" in code:
            stack.enter_context(dask_cluster(tmp_path / "dask"))
        if "spark" in code:
            engine = stack.enter_context(closing(sql_engines.Spark(tmp_path / "spark")))
            given["spark"] = engine.session
        run(page, "python", "py", **given)


def test_the_readme_has_an_example_with_its_output():
    assert any(shown for _, shown in examples("README.md", "python"))
