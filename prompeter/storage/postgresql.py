"""PostgreSQL, also behind PgBouncer in transaction mode, where a connection can keep no state of its own."""

from collections.abc import Iterable
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import URL, Engine, Table, create_engine, event, func, select, text

from prompeter.errors import DatabaseError, UnavailableError
from prompeter.storage.dialect import CONNECTIONS, LOCK_SECONDS, LOOKUP_SECONDS, Dialect
from prompeter.storage.readers import Reader
from prompeter.storage.tables import REVISION_TABLE, metadata
from prompeter.storage.watchdog import CAN_CANCEL, NoAnswerError, watched

_LOCK_KEY = int.from_bytes(b"prompter")
_SETTINGS = {
    "connect_timeout": LOOKUP_SECONDS,
    "client_encoding": "utf8",
    "prepare_threshold": None,
    # These probes keep a NAT from dropping an idle connection, and find one that was dropped all the same.
    "keepalives_idle": 30,
    "keepalives_interval": 5,
    "keepalives_count": 3,
}
_ERRORS: dict[str, tuple[type[DatabaseError], str, str]] = {
    "22P05": (DatabaseError, "text_not_encodable", "For this text, use a database whose encoding is UTF8."),
    "25006": (
        DatabaseError,
        "database_read_only",
        "This is a read replica or a read-only session; write to the primary.",
    ),
    "42501": (DatabaseError, "database_permission_denied", "Use a role with that right."),
    "53100": (UnavailableError, "disk_full", "Free some space; nothing was changed."),
    "55P03": (
        UnavailableError,
        "database_busy",
        "Another transaction holds the registry. Nothing was changed; try again.",
    ),
}
# The classes of SQLSTATE that may pass: connection, conflict, resources, locks, shutdown and system errors.
_TRANSIENT = ("08", "40", "53", "55", "57", "58")


class _Connection(psycopg.Connection[Any]):
    commit = watched(psycopg.Connection.commit)
    rollback = watched(psycopg.Connection.rollback)


class _Cursor(psycopg.Cursor[Any]):
    execute = watched(psycopg.Cursor.execute)
    executemany = watched(psycopg.Cursor.executemany)


class _ServerCursor(psycopg.ServerCursor[Any]):
    close = watched(psycopg.ServerCursor.close)
    execute = watched(psycopg.ServerCursor.execute)
    fetchmany = watched(psycopg.ServerCursor.fetchmany)


def _has_all_foreign_keys() -> str:
    keys = {str(key.name): table.name for table in metadata.tables.values() for key in table.foreign_key_constraints}
    listed = ", ".join(f"('{key}', to_regclass('{table}'))" for key, table in sorted(keys.items()))
    return f"SELECT count(*) = {len(keys)} FROM pg_constraint WHERE (conname, conrelid) IN ({listed})"


class PostgreSQL(Dialect):
    begin_snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    begin_write = (
        "BEGIN ISOLATION LEVEL READ COMMITTED; "
        f"SET LOCAL lock_timeout = '{LOCK_SECONDS}s'; "
        # A writer whose host has died must not hold the lock for ever.
        f"SET LOCAL idle_in_transaction_session_timeout = '{2 * LOCK_SECONDS}s'; "
        f"SELECT pg_advisory_xact_lock({_LOCK_KEY})"
    )
    # `pg_restore` and `psql` add the foreign keys last, after all rows.
    is_complete = text(_has_all_foreign_keys())

    def __init__(self, url: URL, hosts: str = "") -> None:
        """`hosts` is the URL's list of hosts, where that has a form which only libpq reads."""
        if "@" in f"{hosts}{url.host}{url.database}{''.join(url.query)}":
            raise _invalid_url("has a stray '@'. In a password, write @ as %40 and / as %2F")
        if "password" in str(url.database).lower() and "=" in str(url.database):
            raise _invalid_url("has a password in its path. Options start with '?'")
        try:
            self._hosts = conninfo_to_dict(f"postgresql://{hosts}")
        except psycopg.Error:
            raise _invalid_url("has a list of hosts that cannot be read") from None
        if str(self._hosts.get("port", "")).strip("0123456789,"):
            raise _invalid_url("has a port that is no number")
        self._url = url.set(drivername="postgresql+psycopg")
        public = URL.create("postgresql", url.username, None, "HOSTS" if hosts else url.host, url.port, url.database)
        self.label = public.render_as_string().replace("HOSTS", hosts or "HOSTS", 1)
        secrets = (url.password, *(value for key, value in url.query.items() if "pass" in key.lower()))
        self._secrets = [str(each) for each in secrets if each and len(each) > 2 and str(each) not in self.label]

    def engine(self, *, for_migration: bool = False) -> Engine:
        engine = create_engine(
            self._url,
            isolation_level="AUTOCOMMIT",
            use_native_hstore=False,
            pool_size=5,
            max_overflow=CONNECTIONS - 5,
            pool_use_lifo=True,
            pool_timeout=LOCK_SECONDS,
        )

        @event.listens_for(engine, "do_connect")
        def connect(_dialect: object, _record: object, args: Any, settings: Any) -> _Connection:
            connection = _Connection.connect(*args, **(_SETTINGS | self._hosts | settings), cursor_factory=_Cursor)
            connection.server_cursor_factory = _ServerCursor
            connection.autocommit = True
            # A pooler makes up the process id that it reports, and would lose our prepared statements and settings.
            if connection.execute("SELECT pg_backend_pid()").fetchone() == (connection.info.backend_pid,):
                connection.prepare_threshold = 2
                if not CAN_CANCEL:
                    connection.execute(f"SET lock_timeout = '{LOOKUP_SECONDS}s'")
            return connection

        return engine

    def may_reconnect(self, error: BaseException) -> bool:
        return not (isinstance(error, NoAnswerError) and error.was_cancelled)

    def may_read(self, reader: Reader, tables: Iterable[Table]) -> bool:
        return all(reader.rows(select(*(func.has_table_privilege(table.name, "SELECT") for table in tables)))[0])

    def translate(self, error: BaseException) -> DatabaseError:
        reason = str(error).strip().partition("\n")[0].rpartition("FATAL:")[2].strip().rstrip(".")
        for secret in self._secrets:
            reason = reason.replace(secret, "***")
        message, state = f"{self.label}: {reason}.", getattr(error, "sqlstate", None)
        if isinstance(error, psycopg.errors.UndefinedTable):
            return self.missing_table(reason, is_revision_table=REVISION_TABLE in reason)
        if state:
            general = UnavailableError if state[:2] in _TRANSIENT else DatabaseError
            kind, code, hint = _ERRORS.get(state, (general, general.code, ""))
            return kind(message, code=code, hint=hint)
        if isinstance(error, NoAnswerError):
            return UnavailableError(message, code="database_timeout", hint="Look for locks and load on the server.")
        attempt = getattr(error, "pgconn", None)
        if attempt and (attempt.used_password or attempt.needs_password):
            return UnavailableError(message, code="login_refused", hint="Check the user, password and database.")
        hint = "Check the URL, and that the server is running."
        return UnavailableError(message, code="database_unreachable", hint=hint)


def _invalid_url(fault: str) -> DatabaseError:
    return DatabaseError(f"the database URL {fault}.", code="invalid_database_url")
