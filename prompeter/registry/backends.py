"""Which database a URL or path means, and all that differs between SQLite and PostgreSQL."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, QueuePool, create_engine, event, inspect

from prompeter.registry.tables import PREFIX

LOCK_SECONDS = 30
"""How long a writer waits for its turn."""

_EXAMPLE = "Use a file's path, or postgresql://user:password@host/database."


class Backend(ABC):
    label: str
    """Names the database in messages; never holds a password."""
    begin_snapshot: str
    upgrades_itself = False

    @abstractmethod
    def engine(self, *, for_migration: bool = False) -> Engine:
        """Return an engine in autocommit mode: a lone read needs no transaction, and we begin the others."""

    @abstractmethod
    def begin_write(self, connection: Connection) -> None:
        """Begin a transaction that holds the registry's one write lock.

        Writers take turns, so none can deadlock or act on a state that another is changing.
        """

    @abstractmethod
    def lacks_table(self, error: BaseException) -> bool: ...

    @abstractmethod
    def explain(self, error: BaseException) -> str:
        """Say what a driver's error means, and what to do."""

    @abstractmethod
    def is_outage(self, error: BaseException) -> bool:
        """Whether a driver's error says that there is no answer to be had, rather than a refusal."""

    def identity(self) -> object:
        """Return something that changes when the database is replaced, or None when there is none."""
        return True

    def erase_deleted(self, connection: Connection) -> None:  # noqa: B027 - PostgreSQL's autovacuum reuses the space
        """Remove the remains of deleted rows from the disk."""


class SQLite(Backend):
    """One file, with its default journal: WAL races at first open and cannot be read from a read-only folder."""

    begin_snapshot = "BEGIN"
    upgrades_itself = True

    def __init__(self, path: str, query: dict[str, Any] | None = None) -> None:
        self._query = query or {}
        self._in_memory = path in ("", ":memory:")
        self._memory_engine: Engine | None = None
        self._path = "" if self._in_memory else str(Path(os.path.expanduser(path)).absolute())
        self.label = path or ":memory:"

    def engine(self, *, for_migration: bool = False) -> Engine:
        if self._memory_engine:
            return self._memory_engine
        url = URL.create("sqlite")
        if not self._in_memory:
            # Only a migration may create the file, so that a mistyped path leaves nothing behind.
            query = {"mode": "rwc" if for_migration else "rw", **self._query, "uri": "true"}
            url = URL.create("sqlite", database=Path(self._path).as_uri(), query=query)
        engine = create_engine(
            url,
            isolation_level="AUTOCOMMIT",
            connect_args={"timeout": LOCK_SECONDS, "check_same_thread": False},
            poolclass=QueuePool,
            pool_size=1 if self._in_memory else 8,
            max_overflow=0 if self._in_memory else -1,
            pool_use_lifo=True,
        )

        @event.listens_for(engine, "connect")
        def configure(connection: Any, _: object) -> None:
            # With foreign keys on, Alembic's way of rebuilding a table would trip over its children.
            connection.execute(f"PRAGMA foreign_keys = {'OFF' if for_migration else 'ON'}")
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("PRAGMA secure_delete = ON")

        self._memory_engine = engine if self._in_memory else None
        return engine

    def begin_write(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def identity(self) -> object:
        try:
            return self._in_memory or os.stat(self._path).st_ino  # noqa: PTH116 - runs on every read
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError):  # opening it will say why
            return True

    def erase_deleted(self, connection: Connection) -> None:
        # Deleted rows are overwritten already; this clears what is left in spare corners of pages.
        # It also renumbers the rows of a table without a key, so an application's file is spared it.
        if all(name.startswith(PREFIX) for name in inspect(connection).get_table_names()):
            connection.exec_driver_sql("VACUUM")
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")  # an application's file may use WAL

    def lacks_table(self, error: BaseException) -> bool:
        return str(error).startswith("no such table")

    def explain(self, error: BaseException) -> str:
        hint = {
            "NOTADB": "Check the path.",
            "CORRUPT": "Restore it from a backup.",
            "READONLY": "The file and its folder must both be writable.",
            "CANTOPEN": "Check that its folder exists, that it is a file, and that you may use both.",
            "FULL": "Free some space; nothing was changed.",
            "IOERR": "Check the disk and its free space.",
            "BUSY": f"Another process has held it for {LOCK_SECONDS} seconds. Try again.",
        }.get(_code(error), "")
        return f"{error}. {hint}"

    def is_outage(self, error: BaseException) -> bool:
        return _code(error) in ("BUSY", "LOCKED", "IOERR", "CANTOPEN", "NOTADB")


def _code(error: BaseException) -> str:
    return str(getattr(error, "sqlite_errorname", "")).removeprefix("SQLITE_").partition("_")[0]
