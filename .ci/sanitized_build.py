"""A pytest plugin for ``make sanitize``: proof that the tests run against the sanitized build."""

from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
HOOKS = (b"__asan_report_load", b"__ubsan_handle_")


def pytest_configure() -> None:
    # Once imported, these are the modules that every test gets.
    for source in sorted(ROOT.glob("src/*/*.pyx")):
        library = Path(import_module(f"cart_core._core.{source.stem}").__file__).resolve()
        code = library.read_bytes()
        if not (library.is_relative_to(ROOT / "build") and all(hook in code for hook in HOOKS)):
            raise pytest.UsageError(f"{library} is not the sanitized build.")
        print(f"sanitized: {library}")
