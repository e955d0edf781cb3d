"""Frees the standard library's lock that scoring takes, in a process that was just forked.

`datetime.strptime` imports `_strptime` on first use, and holds its lock during every call. A child
inherits either lock without the thread that would release it, and would hang on a date given as
text.
"""

import os
import threading
from importlib import import_module

_strptime = import_module("_strptime")


def _renew_lock() -> None:
    vars(_strptime)["_cache_lock"] = threading.Lock()


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_renew_lock)
