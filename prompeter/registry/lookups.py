"""Runs lookups so that callers share them, and so that a caller can stop waiting for one."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any, NamedTuple

from prompeter.errors import UnavailableError
from prompeter.storage import forks

Work = Callable[[], Any]

_THREADS = 8
_IDLE_SECONDS = 5
_SLOW_SECONDS = 1


class _Waiting(NamedTuple):
    future: Future[Any]
    work: Work
    since: float


class SharedLookups:
    """Runs one lookup per key at a time. The result of one that fails is its exception.

    A lookup that is under way may have read the database before a release that a new caller knows of.
    So callers that arrive meanwhile share the next one. Only if it has waited long for the database
    in vain do they take its error, which spares them a second timeout.

    The standard library's thread pool does not suit: it makes a process wait at its exit
    for a database that is silent, and its threads do not come back after a fork.
    """

    def __init__(self) -> None:
        self.after_fork()
        forks.reset_in_child(self)

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        self._running: dict[str, float] = {}
        self._waiting: dict[str, _Waiting] = {}
        self._queue: SimpleQueue[str] = SimpleQueue()
        self._threads = self._tasks = 0

    def running_keys(self) -> set[str]:
        with self._lock:
            return set(self._running)

    def age(self, key: str) -> float:
        """Return for how many seconds this key has been waiting for a result."""
        waiting = self._waiting.get(key)
        since = self._running.get(key) or (waiting and waiting.since)
        return monotonic() - since if since else 0.0

    def run(self, key: str, work: Work) -> Any:
        """Wait for as long as it takes. If nobody else is asking, the lookup runs in this thread."""
        with self._lock:
            if is_alone := key not in self._running and key not in self._waiting:
                self._running[key] = monotonic()
        return self._run(key, work) if is_alone else self.submit(key, work).result()

    def submit(self, key: str, work: Work) -> Future[Any]:
        with self._lock:
            if (waiting := self._waiting.get(key)) is None:
                waiting = self._waiting[key] = _Waiting(Future(), work, monotonic())
                waiting.future.set_running_or_notify_cancel()  # One caller that gives up must not cancel it for all.
                if key not in self._running:
                    self._enqueue(key)
        self._serve_without_threads()
        return waiting.future

    def _enqueue(self, key: str) -> None:
        self._tasks += 1
        self._queue.put(key)
        if self._threads < min(self._tasks, _THREADS) and forks.start_thread(self._work, "prompeter-lookup"):
            self._threads += 1

    def _serve_without_threads(self) -> None:
        """Python starts no thread while the process is exiting, so the caller has to do the work."""
        while not self._threads and self._serve_one(0):
            pass

    def _work(self) -> None:
        while True:
            if not self._serve_one(_IDLE_SECONDS):
                with self._lock:
                    if self._threads > self._tasks:
                        self._threads -= 1
                        return

    def _serve_one(self, timeout: float) -> bool:
        try:
            key = self._queue.get(timeout=timeout)
        except Empty:
            return False
        with self._lock:
            future, work, _ = self._waiting.pop(key)
            self._running[key] = monotonic()
        result = self._run(key, work)
        with self._lock:
            self._tasks -= 1
        future.set_result(result)
        return True

    def _run(self, key: str, work: Work) -> Any:
        result = sharing = None
        try:
            result = work()
        except Exception as error:
            result = error
        finally:
            with self._lock:
                was_slow = monotonic() - self._running.pop(key) > _SLOW_SECONDS
                if was_slow and isinstance(result, UnavailableError):
                    sharing = self._waiting.pop(key, None)
                elif key in self._waiting:
                    self._enqueue(key)
        if sharing:
            sharing.future.set_result(result)
        elif self._tasks:
            self._serve_without_threads()
        return result
