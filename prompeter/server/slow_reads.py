"""Keeps the results of reads that look at the whole registry, such as the number of prompts in each folder."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from time import monotonic
from typing import Any, TypeVar

T = TypeVar("T")

_REST = 20
"""A kept read is not repeated until this many times its own duration has passed."""
_MOST = 100


class SlowReads:
    """A kept result is given at once, and renewed in the background. So a change shows one visit later."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, tuple[Any, float]] = {}
        """Each result, with the time from which it is to be renewed."""
        self._lock = threading.Lock()
        self._thread = ThreadPoolExecutor(1, "prompeter-slow-reads")

    def get(self, key: Hashable, read: Callable[[], T], is_large: Callable[[T], bool] = lambda _: True) -> T:
        """Return what `read` returns. Only a result that `is_large` is kept, so a small registry is never behind."""
        entries = self._entries  # A read that `clear` overtakes leaves its result in the old mapping.

        def renew() -> T:
            started = monotonic()
            result = read()
            with self._lock:
                entries.pop(key, None)
                if is_large(result):
                    entries[key] = result, started + _REST * (monotonic() - started)
                if len(entries) > _MOST:
                    del entries[next(iter(entries))]
            return result

        if (entry := entries.get(key)) is None:
            return renew()
        if monotonic() > entry[1]:
            with self._lock:
                entries[key] = entry[0], monotonic() + 10  # If the renewal fails, it is tried again after this.
            self._thread.submit(renew)
        return entry[0]  # type: ignore[no-any-return]

    def clear(self) -> None:
        self._entries = {}
