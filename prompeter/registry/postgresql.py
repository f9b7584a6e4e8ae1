"""PostgreSQL, also behind PgBouncer in transaction mode: no session state and no prepared statements."""

from contextlib import suppress
from time import monotonic
from typing import Any

import psycopg
from sqlalchemy import URL, Connection, Engine, create_engine, event

from prompeter.errors import DatabaseError
from prompeter.registry.backends import LOCK_SECONDS, Backend
from prompeter.registry.patience import PATIENCE, QUICK_SECONDS

_LOCK_KEY = int.from_bytes(b"prompter")
_BEGIN_WRITE = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; "
    f"SET LOCAL lock_timeout = '{LOCK_SECONDS}s'; "
    # A writer whose host has died must not hold the lock for ever.
    f"SET LOCAL idle_in_transaction_session_timeout = '{2 * LOCK_SECONDS}s'; "
    f"SELECT pg_advisory_xact_lock({_LOCK_KEY})"
)
_HINTS = {
    "25006": "This is a read replica or a read-only session; write to the primary.",
    "42501": "Use a role with that right.",
    "53100": "Free some space; nothing was changed.",
    "55P03": f"Another writer has held the registry for {LOCK_SECONDS} seconds. Try again.",
}


class NoAnswerError(psycopg.OperationalError):
    timed_out = True


class _Connection(psycopg.Connection[Any]):
    """Gives up on a server that has stopped answering; psycopg would wait for ever."""

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        return super().wait(self._within(PATIENCE.get(), gen), *args, **kwargs)

    def _within(self, seconds: float, steps: Any) -> Any:
        try:
            wanted = next(steps)
            deadline = monotonic() + seconds
            while True:
                ready = yield wanted
                if ready:
                    deadline = monotonic() + seconds
                elif monotonic() > deadline:
                    # A backend that waits for a lock does not notice that its client has gone.
                    with suppress(psycopg.Error):
                        self.cancel_safe(timeout=2)
                    self.pgconn.finish()
                    raise NoAnswerError(f"the server gave no answer for {seconds:g} seconds")
                wanted = steps.send(ready)
        except StopIteration as stop:
            return stop.value


class PostgreSQL(Backend):
    begin_snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

    def __init__(self, url: URL) -> None:
        if "@" in f"{url.host}{url.database}{''.join(url.query)}":
            raise DatabaseError("the database URL has a stray '@'. In a password, write @ as %40 and / as %2F.")
        if "password" in str(url.database).lower() and "=" in str(url.database):
            raise DatabaseError("the database URL has a password in its path. Options start with '?'.")
        self._url = url.set(drivername="postgresql+psycopg")
        self.label = URL.create("postgresql", url.username, None, url.host, url.port, url.database).render_as_string()
        secrets = (url.password, *(value for key, value in url.query.items() if "pass" in key.lower()))
        self._secrets = [
            str(secret) for secret in secrets if secret and len(secret) > 2 and str(secret) not in self.label
        ]

    def engine(self, *, for_migration: bool = False) -> Engine:
        engine = create_engine(
            self._url,
            isolation_level="AUTOCOMMIT",
            use_native_hstore=False,
            pool_use_lifo=True,
            pool_timeout=LOCK_SECONDS,
        )

        @event.listens_for(engine, "do_connect")
        def connect(_dialect: object, _record: object, args: Any, settings: Any) -> _Connection:
            defaults = {"connect_timeout": QUICK_SECONDS, "client_encoding": "utf8", "prepare_threshold": None}
            return _Connection.connect(*args, **(defaults | settings))

        return engine

    def begin_write(self, connection: Connection) -> None:
        connection.exec_driver_sql(_BEGIN_WRITE)

    def lacks_table(self, error: BaseException) -> bool:
        return isinstance(error, psycopg.errors.UndefinedTable)

    def is_outage(self, error: BaseException) -> bool:
        # No state: the server was not reached. The classes: connection, conflict, resources, lock, shutdown, system.
        return (getattr(error, "sqlstate", None) or "08")[:2] in ("08", "40", "53", "55", "57", "58")

    def explain(self, error: BaseException) -> str:
        reason = str(error).strip().partition("\n")[0].rpartition("FATAL:")[2].strip().rstrip(".")
        for secret in self._secrets:
            reason = reason.replace(secret, "***")
        state = getattr(error, "sqlstate", None)
        return f"{reason}. {_HINTS.get(state, '') if state else 'Check the URL, and that the server is running.'}"
