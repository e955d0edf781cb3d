"""Imports the packages that only an extra installs."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        # By path, since whatever PyPI has under our name is not this project.
        raise ImportError(
            f'This needs {module}. In your checkout of cart_core, run: pip install ".[{extra}]"'
        ) from error
