"""Make a failed assert in shared code show its values, as one in a test does."""

from pathlib import Path

import pytest

SUPPORT = Path(__file__).with_name("support")
pytest.register_assert_rewrite("rpart", *(path.stem for path in SUPPORT.glob("*.py")))
