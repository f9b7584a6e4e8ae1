"""`functools.cached_property` without its lock."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class lazy(Generic[T]):
    """An attribute that is computed on first use; two threads may both compute it.

    Before Python 3.12, all instances share one lock in `cached_property`. A process that forked while
    another thread was compiling a template would wait on that lock for ever.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = self._compute(instance)
        setattr(instance, self._compute.__name__, value)
        return value
