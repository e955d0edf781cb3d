"""Keeps Python's cycle collector from going over a large structure again and again as it grows."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """For code that makes many lasting containers and no cycles. It also works as a decorator."""
    if not gc.isenabled():  # whoever turned it off will turn it on
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
