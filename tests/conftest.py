"""What holds for every test."""

import os
import sys
from pathlib import Path

import pytest

# A failed assert in shared code then shows its values, as one in a test does.
SUPPORT = Path(__file__).with_name("support")
pytest.register_assert_rewrite("rpart", *(path.stem for path in SUPPORT.glob("*.py")))
# No chart opens a window.
os.environ["MPLBACKEND"] = "agg"


@pytest.fixture(autouse=True)
def close_figures():
    """pyplot keeps figures for the whole process, where a later test would count them."""
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
