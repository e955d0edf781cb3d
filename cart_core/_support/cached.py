"""A cached property that is safe across a fork."""

from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar, overload

Value = TypeVar("Value")


class cached_property(Generic[Value]):
    """As `functools.cached_property` from Python 3.12 on.

    Python 3.11's holds a lock while it computes. A process forked at that moment inherits the lock
    without the thread that would release it, and hangs. Here two threads may both compute.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type | None = None) -> Value: ...
    def __get__(self, instance: object, owner: type | None = None) -> Self | Value:
        if instance is None:
            return self
        value: Value = vars(instance).setdefault(self._compute.__name__, self._compute(instance))
        return value
