"""Gives up on PostgreSQL statements that take too long. The driver would wait for ever.

The server's own `statement_timeout` cannot do this job: a frozen server does not enforce it,
and PgBouncer refuses to pass it on.
"""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from time import monotonic, sleep
from typing import Any, TypeVar, cast

import psycopg

from prompeter.storage import forks
from prompeter.storage.dialect import TIMEOUT

Method = TypeVar("Method", bound=Callable[..., Any])

_POLL_SECONDS = 0.1
_IDLE_POLLS = 50
_CANCEL_SECONDS = 1.0

CAN_CANCEL = psycopg.capabilities.has_cancel_safe() or psycopg.pq.__impl__ == "python"
"""Before libpq 17, a cancellation blocks until the server answers, and psycopg's C module then stops all threads."""


class NoAnswerError(psycopg.OperationalError):
    def __init__(self, seconds: float, *, was_cancelled: bool) -> None:
        super().__init__(f"the server gave no answer for {seconds:g} seconds")
        self.was_cancelled = was_cancelled
        """Whether the server confirmed the cancellation, which shows that the connection was not at fault."""


class _Watchdog:
    """Has a thread while statements are being run, which looks at their deadlines."""

    def __init__(self) -> None:
        self.after_fork()
        forks.reset_in_child(self)

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        self._deadlines: dict[psycopg.Connection[Any], float] = {}
        self._idle_polls: int | None = None  # None while there is no thread.

    def watch(self, connection: psycopg.Connection[Any], seconds: float) -> None:
        with self._lock:
            self._deadlines[connection] = monotonic() + seconds
            if self._idle_polls is not None or forks.start_thread(self._run, "prompeter-watchdog"):
                self._idle_polls = 0

    def release(self, connection: psycopg.Connection[Any]) -> bool:
        """Stop watching a connection, and return whether its statement ended in time."""
        with self._lock:
            return self._deadlines.pop(connection, None) is not None

    def _run(self) -> None:
        while True:
            sleep(_POLL_SECONDS)
            with self._lock:
                self._idle_polls = 0 if self._deadlines else (self._idle_polls or 0) + 1
                if self._idle_polls > _IDLE_POLLS:
                    self._idle_polls = None
                    return
                for connection in [each for each, deadline in self._deadlines.items() if deadline < monotonic()]:
                    del self._deadlines[connection]
                    # While we hold the lock, the connection's thread cannot close it and free its number for reuse.
                    with suppress(psycopg.Error, OSError):
                        handle = socket.socket(fileno=socket.dup(connection.fileno()))
                        forks.start_thread(_abort, "prompeter-cancel", connection, handle)


def _abort(connection: psycopg.Connection[Any], handle: socket.socket) -> None:
    """Cancel the statement, and then cut the connection, which wakes its thread if the server has not."""
    # Only a cancellation stops a backend that waits for a lock: it does not notice that its client has gone.
    if CAN_CANCEL:
        forks.start_thread(_cancel, "prompeter-cancel", connection)
    sleep(_CANCEL_SECONDS)
    with handle, suppress(OSError):
        handle.shutdown(socket.SHUT_RDWR)


def _cancel(connection: psycopg.Connection[Any]) -> None:
    with suppress(psycopg.Error):
        connection.cancel_safe(timeout=5 * _CANCEL_SECONDS)


_watchdog = _Watchdog()


def watched(method: Method) -> Method:
    """Make a method of a psycopg connection or cursor raise NoAnswerError after `TIMEOUT` seconds."""

    @wraps(method)
    def call(owner: Any, *args: Any, **kwargs: Any) -> Any:
        connection, seconds = owner.connection, TIMEOUT.get()
        failure: BaseException | None = None
        _watchdog.watch(connection, seconds)
        try:
            return method(owner, *args, **kwargs)
        except BaseException as error:
            failure = error
            raise
        finally:
            # A statement that worked just as its time ran out keeps its result. Its connection will be found cut.
            if not _watchdog.release(connection) and isinstance(failure, psycopg.Error):
                connection.close()
                raise NoAnswerError(seconds, was_cancelled=isinstance(failure, psycopg.errors.QueryCanceled))

    return cast("Method", call)
