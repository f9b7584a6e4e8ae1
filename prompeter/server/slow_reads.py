"""Keeps the results of reads that look at the whole registry, such as the number of prompts in each folder."""

from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from time import monotonic
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

QUICK_SECONDS = 0.005
_REST = 20
"""A slow read is not repeated until this many times its own duration has passed."""
_MOST = 100


class _Entry(NamedTuple):
    result: Any
    seconds: float
    read_at: float


class SlowReads:
    """A read that was quick is simply made again. A slow one gives its last result, and is renewed in the background.

    So in a large registry, a change that was made elsewhere shows one visit later.
    """

    def __init__(self) -> None:
        self._entries: dict[Hashable, _Entry] = {}
        self._thread = ThreadPoolExecutor(1, "prompeter-slow-reads")

    def get(self, key: Hashable, read: Callable[[], T]) -> T:
        if len(self._entries) > _MOST:
            self.clear()
        entries = self._entries  # A read that `clear` overtakes leaves its result in the old mapping.

        def renew() -> T:
            started = monotonic()
            result = read()
            entries[key] = _Entry(result, monotonic() - started, started)
            return result

        if (entry := entries.get(key)) is None or entry.seconds < QUICK_SECONDS:
            return renew()
        if monotonic() - entry.read_at > _REST * entry.seconds:
            entries[key] = entry._replace(read_at=monotonic())
            self._thread.submit(renew)
        return entry.result  # type: ignore[no-any-return]

    def clear(self) -> None:
        """Forget all results, so that someone who has changed the registry sees that at once."""
        self._entries = {}
