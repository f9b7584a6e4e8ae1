"""SQLite: one file with its default journal, since WAL races at first open and needs a writable folder."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, QueuePool, create_engine, event, inspect
from sqlalchemy.exc import DisconnectionError

from prompeter.errors import DatabaseError, UnavailableError
from prompeter.storage.dialect import LOCK_SECONDS, Dialect, no_registry
from prompeter.storage.tables import PREFIX, REVISION_TABLE

# SQLite waits only this long for a lock, and `Database` then tries again. A fork can happen between two tries.
_BUSY_SECONDS = 0.02

_ERRORS: dict[str, tuple[type[DatabaseError], str, str]] = {
    "BUSY": (UnavailableError, "database_busy", f"Another process has held it for {LOCK_SECONDS} seconds. Try again."),
    "CANTOPEN": (
        UnavailableError,
        "database_unreachable",
        "Check that its folder exists, that it is a file, and that you may use both.",
    ),
    "CORRUPT": (DatabaseError, "database_damaged", "Restore it from a backup."),
    "FULL": (DatabaseError, "disk_full", "Free some space; nothing was changed."),
    "IOERR": (UnavailableError, "database_unavailable", "Check the disk and its free space."),
    "NOTADB": (UnavailableError, "not_a_database", "Check the path."),
    "READONLY": (DatabaseError, "database_read_only", "The file and its folder must both be writable."),
}

Stamp = tuple[int, int, int] | None


class SQLite(Dialect):
    begin_snapshot = "BEGIN"
    begin_write = "BEGIN IMMEDIATE"
    is_file = True

    def __init__(self, path: str, query: dict[str, Any] | None = None) -> None:
        self._query = query or {}
        self._path = "" if path in ("", ":memory:") else str(Path(os.path.expanduser(path)).absolute())
        self._memory_engine = None if self._path else _memory_engine()
        self._upgraded_copy: tuple[Stamp, Engine] | None = None
        self.answers_at_once = bool(self._path)
        self.label = path or ":memory:"

    def engine(self, *, for_migration: bool = False) -> Engine:
        if self._memory_engine:
            return self._memory_engine
        # Only a migration may create the file, so that a mistyped path leaves nothing behind.
        query = {"mode": "rwc" if for_migration else "rw", **self._query, "uri": "true"}
        url = URL.create("sqlite", database=Path(self._path).as_uri(), query=query)
        # Alembic rebuilds a table to change it, and with foreign keys on that would delete the rows that refer to it.
        engine = _engine(url, foreign_keys=not for_migration, pool_size=8, max_overflow=-1)
        if not for_migration:
            self._follow_replacements(engine)
        return engine

    def _follow_replacements(self, engine: Engine) -> None:
        """Open the file again when it has changed, since it may have been replaced by a backup.

        A connection would go on reading a file that was renamed over, and trusts its cached pages
        if a file that was copied over has had the same number of commits.
        """

        @event.listens_for(engine, "do_connect")
        def connect(_dialect: object, record: Any, _args: object, settings: Any) -> sqlite3.Connection | None:
            record.info["stamp"] = stamp = self._stamp()
            if stamp is None:
                raise no_registry(self.label)
            if (upgraded := self._upgraded_copy) is None or upgraded[0] != stamp:
                self._upgraded_copy = None
                return None
            connection: sqlite3.Connection = sqlite3.connect(":memory:", check_same_thread=False)
            with closing(upgraded[1].raw_connection()) as copy:
                copy.backup(connection)
            connection.execute("PRAGMA query_only = ON")
            return connection

        @event.listens_for(engine, "checkout")
        def check(_connection: object, record: Any, _proxy: object) -> None:
            is_new, record.info["used"] = "used" not in record.info, True
            if not is_new and record.info["stamp"] != self._stamp():
                raise DisconnectionError

    def committed(self, connection: Connection) -> None:
        # The connection knows of its own change, unless the file was replaced just after it.
        if (
            self._path
            and (opened := connection.info.get("stamp"))
            and (stamp := self._stamp())
            and stamp[0] == opened[0]
        ):
            connection.info["stamp"] = stamp

    def _stamp(self) -> Stamp:
        try:
            status = os.stat(self._path)  # noqa: PTH116 - This runs on every read, and pathlib is slower.
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError):  # Opening the file will say what is wrong.
            return 0, 0, 0
        return status.st_ino, status.st_size, status.st_mtime_ns

    def use_upgraded_copy(self, upgrade: Callable[[Connection], bool]) -> None:
        stamp, engine = self._stamp(), _memory_engine()
        uri = f"{Path(self._path).as_uri()}?mode=ro"
        with engine.connect() as copy, closing(sqlite3.connect(uri, timeout=LOCK_SECONDS, uri=True)) as original:
            original.backup(copy.connection.driver_connection)  # type: ignore[arg-type]
            was_older = upgrade(copy)
        self._upgraded_copy = (stamp, engine) if was_older else None

    def erase_deleted(self, connection: Connection) -> None:
        # Deleted rows are overwritten already, and VACUUM clears what is left in unused corners of pages.
        # It also renumbers the rows of a table without a key, so a file shared with an application is spared it.
        if all(name.startswith(PREFIX) for name in inspect(connection).get_table_names()):
            connection.exec_driver_sql("VACUUM")
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")  # An application's file may use WAL.

    def is_busy(self, error: BaseException) -> bool:
        return _code(error) == "BUSY"

    def translate(self, error: BaseException) -> DatabaseError:
        if str(error).startswith("no such table"):  # SQLite has no code for this.
            return self.missing_table(str(error), is_revision_table=REVISION_TABLE in str(error))
        kind, code, hint = _ERRORS.get(_code(error), (DatabaseError, "database_error", ""))
        return kind(f"{self.label}: {error}.", code=code, hint=hint)


def _code(error: BaseException) -> str:
    return str(getattr(error, "sqlite_errorname", "")).removeprefix("SQLITE_").partition("_")[0]


def _memory_engine() -> Engine:
    """Return an engine whose one connection is the database."""
    return _engine(URL.create("sqlite"), foreign_keys=True, pool_size=1, max_overflow=0)


def _engine(url: URL, *, foreign_keys: bool, pool_size: int, max_overflow: int) -> Engine:
    engine = create_engine(
        url,
        isolation_level="AUTOCOMMIT",
        connect_args={"timeout": _BUSY_SECONDS, "check_same_thread": False},
        poolclass=QueuePool,
        pool_size=pool_size,
        max_overflow=max_overflow,
        pool_use_lifo=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.execute(f"PRAGMA foreign_keys = {'ON' if foreign_keys else 'OFF'}")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA secure_delete = ON")

    return engine
