"""What `Database` needs to know about a kind of database."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any

from sqlalchemy import Connection, Engine, Executable, Table

from prompeter.errors import DatabaseError, NotFoundError, UnavailableError

CONNECTIONS = 15
"""How many connections one registry has at most."""
LOCK_SECONDS = 30
"""How long a writer waits for its turn."""
LOOKUP_SECONDS = 5
"""How long a server may take to accept a connection, or to look up one ref."""
QUERY_SECONDS = 40
"""How long any other statement may take. It is longer than a writer waits for its turn."""

TIMEOUT: ContextVar[float] = ContextVar("timeout", default=QUERY_SECONDS)
"""The seconds that the statements of this thread may take."""


class NoRegistryError(UnavailableError, NotFoundError):
    """Nothing has been written to this database yet."""

    code = "registry_not_found"


def no_registry(label: str) -> NoRegistryError:
    hint = "Check the path or URL, or start one by publishing a template."
    return NoRegistryError(f"there is no registry at {label}.", hint=hint)


class Dialect(ABC):
    label: str
    """Names the database in messages. It never holds a password."""
    begin_snapshot: str
    begin_write: str
    """Begins a transaction that holds the registry's one write lock. Writers take turns, so none can deadlock."""
    is_file = False
    """Whether the database lives in this process. Such a one upgrades itself, and must not be in use during a fork."""
    answers_at_once = False
    """Whether a statement either runs or fails within moments, with no network and no wait for a connection."""
    is_complete: Executable | None = None
    """Selects whether all tables are filled, for a database that shows them empty while a backup is restored."""

    @abstractmethod
    def engine(self, *, for_migration: bool = False) -> Engine:
        """Return an engine in autocommit mode: a lone read needs no transaction, and we begin the others."""

    @abstractmethod
    def translate(self, error: BaseException) -> DatabaseError:
        """Turn the driver's error into ours."""

    def may_read(self, reader: Any, tables: Iterable[Table]) -> bool:
        """Return whether the role that `reader` is connected as may select from all these tables."""
        return True

    def is_busy(self, error: BaseException) -> bool:
        """Return whether the statement found the database locked, and should simply be run again."""
        return False

    def may_reconnect(self, error: BaseException) -> bool:
        """Return whether a statement that lost its connection is worth trying on a new one."""
        return True

    def committed(self, connection: Connection) -> None:  # noqa: B027 - Only a file needs this.
        """Take note that a connection has just committed."""

    def erase_deleted(self, connection: Connection) -> None:  # noqa: B027 - PostgreSQL's autovacuum reuses the space.
        """Remove the remains of deleted rows from the disk."""

    def use_upgraded_copy(self, upgrade: Callable[[Connection], bool]) -> None:  # noqa: B027 - Only a file can be copied.
        """Read from a private copy from now on, because the database has an old schema."""

    def missing_table(self, reason: str, *, is_revision_table: bool) -> DatabaseError:
        if is_revision_table:
            return no_registry(self.label)
        hint = "If no backup is being restored right now, restore one."
        return UnavailableError(f"{self.label}: {reason}.", code="table_missing", hint=hint)
