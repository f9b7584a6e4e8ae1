"""Connections, transactions, the schema's revision, and the translation of driver errors."""

import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

from sqlalchemy import URL, Connection, Engine, Executable, column, select, table
from sqlalchemy.exc import DBAPIError, IntegrityError, SQLAlchemyError

from prompeter.errors import ConflictError, DatabaseError, NotFoundError, PrompeterError, UnavailableError
from prompeter.files.disk import StrPath
from prompeter.registry import forks
from prompeter.registry.backends import LOCK_SECONDS
from prompeter.registry.patience import SLOW_SECONDS, patience
from prompeter.registry.tables import REVISION, REVISION_TABLE
from prompeter.registry.urls import open_backend

Parameters = Mapping[str, Any]
Rows = Sequence[Any]

_REVISION: Executable = select(column("version_num")).select_from(table(REVISION_TABLE))
_KEYS_PER_STATEMENT = 5000  # below both databases' limits on parameters
_alembic = threading.Lock()  # it keeps its state in module globals


class NoRegistryError(UnavailableError, NotFoundError):
    """Nothing has been written here yet."""


class Reader(Protocol):
    def rows(self, statement: Executable, parameters: Parameters | None = None) -> Rows: ...


class Nothing:
    """Reads as a registry that does not exist yet would."""

    def rows(self, statement: Executable, parameters: Parameters | None = None) -> Rows:
        return ()


class Transaction:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def rows(self, statement: Executable, parameters: Parameters | None = None) -> Rows:
        return self._connection.execute(statement, parameters).all()

    def stream(self, statement: Executable, batch: int = 1000) -> Iterator[Any]:
        """Yield rows while holding only `batch` of them."""
        with self._connection.execute(statement, execution_options={"yield_per": batch}) as result:
            yield from result

    def run(self, statement: Executable, each: Sequence[Parameters]) -> None:
        """Execute a statement once per set of parameters."""
        if each:
            self._connection.execute(statement, each)


def rows_for(reader: Reader, statement: Executable, keys: Sequence[str], **parameters: Any) -> Iterator[Any]:
    """Run a statement that has the expanding parameter `keys`, for any number of them."""
    for start in range(0, len(keys), _KEYS_PER_STATEMENT):
        yield from reader.rows(statement, {"keys": keys[start : start + _KEYS_PER_STATEMENT], **parameters})


class Database:
    """Connects on first use. Safe across threads and forks."""

    def __init__(self, db: StrPath | URL | None) -> None:
        self._backend = open_backend(db)
        self.label = self._backend.label
        self.engine = self._engine()
        self._checked: object = False  # the identity of the database whose schema is known to be ours
        self._opened = self._backend.identity()
        self._turn = threading.Lock()
        forks.watchers.add(self)

    def after_fork(self) -> None:
        global _alembic
        _alembic, self._turn = threading.Lock(), threading.Lock()
        if self.label != ":memory:":
            self.engine.dispose(close=False)

    def close(self) -> None:
        self.engine.dispose()
        self._checked = False

    def rows(self, statement: Executable, parameters: Parameters | None = None) -> Rows:
        """Run one statement on its own, which sees one consistent state."""
        self._ready()
        return self._rows(statement, parameters)

    def _rows(self, statement: Executable, parameters: Parameters | None = None, *, again: bool = True) -> Rows:
        forks.enter()
        try:
            with self.engine.connect() as connection:
                return connection.execute(statement, parameters).all()
        except SQLAlchemyError as error:
            if not (again and _was_stale(error)):
                raise self._translated(error) from None
        finally:
            forks.leave()
        return self._rows(statement, parameters, again=False)

    @contextmanager
    def snapshot(self) -> Iterator[Transaction]:
        """Read one consistent state with several statements."""
        self._ready()
        with self._transaction(self.engine, write=False) as connection:
            yield Transaction(connection)

    @contextmanager
    def writing(self, *, create: bool = False) -> Iterator[Transaction]:
        """Commit all that is done within, or on any error nothing."""
        self._ready(create=create)
        # Threads queue here, or those that wait for the write lock would take all connections from the readers.
        if not (turn := self._turn).acquire(timeout=2 * LOCK_SECONDS):
            raise DatabaseError(
                f"{self.label}: other threads have been writing for {2 * LOCK_SECONDS} seconds. Try again."
            )
        try:
            with self._transaction(self.engine, write=True) as connection:
                # Again, under the lock: a newer release may have upgraded the schema since we looked.
                self._require_ours(connection.execute(_REVISION).scalar())
                yield Transaction(connection)
        finally:
            turn.release()

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        """Like `writing`, for Alembic, and with no check of the schema."""
        engine = self._engine(for_migration=True)
        try:
            with self._transaction(engine, write=True) as connection, patience(math.inf):
                yield connection
        finally:
            if engine is not self.engine:
                engine.dispose()

    def erase_deleted(self) -> None:
        with self._connected(self.engine) as connection:
            self._backend.erase_deleted(connection)

    def exists(self) -> bool:
        try:
            self._ready()
        except NoRegistryError:
            return False
        return True

    def _ready(self, *, create: bool = False) -> None:
        """Check the schema on first use, and again when the database has been replaced."""
        if self._backend.identity() != self._checked:
            self.check(create=create)

    def check(self, *, create: bool = False) -> None:
        """Make sure that the schema is this release's."""
        self._checked, identity = False, self._backend.identity()
        revision = self._revision()
        if create if revision is None else _is_older(revision) and self._backend.upgrades_itself:
            self.upgrade()
            identity = self._opened = self._backend.identity()
            revision = REVISION
        self._require_ours(revision)
        self._checked = identity

    def upgrade(self) -> str | None:
        """Create the schema or bring it up to date, and return the revision that it had."""
        before = self._revision()
        if before is not None and not _is_older(before):
            self._require_ours(before)
            return before
        from alembic import command
        from alembic.config import Config

        with _alembic, self.migrating() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "prompeter.migrations:")
            command.upgrade(config, REVISION)
        return before

    def _revision(self) -> str | None:
        if (identity := self._backend.identity()) != self._opened:  # pooled connections would still see the old file
            self.engine.dispose()
            self._opened = identity
        try:
            rows = self._rows(_REVISION) if identity is not None else ()
        except NoRegistryError:
            return None
        return str(rows[0][0]) if rows else None

    def _require_ours(self, revision: str | None) -> None:
        if revision is None:
            raise self._no_registry()
        if revision != REVISION:
            hint = "Run `prompeter db upgrade`." if _is_older(revision) else "It is newer: upgrade Prompeter."
            raise DatabaseError(
                f"{self.label}: its schema is at {revision!r}, and this release uses {REVISION!r}. {hint}"
            )

    def _engine(self, *, for_migration: bool = False) -> Engine:
        try:
            return self._backend.engine(for_migration=for_migration)
        except (SQLAlchemyError, TypeError, ValueError):
            raise DatabaseError(f"{self.label}: the URL's host, port or options cannot be read.") from None

    @contextmanager
    def _connected(self, engine: Engine) -> Iterator[Connection]:
        forks.enter()
        try:
            with engine.connect() as connection:
                yield connection
        except SQLAlchemyError as error:
            raise self._translated(error) from None
        finally:
            forks.leave()

    @contextmanager
    def _transaction(self, engine: Engine, *, write: bool) -> Iterator[Connection]:
        # Closing a connection rolls back whatever was not committed.
        with self._connected(engine) as connection, patience(SLOW_SECONDS):
            try:
                self._begin(connection, write)
            except DBAPIError as error:
                if not _was_stale(error):
                    raise
                connection.rollback()
                self._begin(connection, write)
            yield connection
            connection.commit()

    def _begin(self, connection: Connection, write: bool) -> None:
        if write:
            self._backend.begin_write(connection)
        else:
            connection.exec_driver_sql(self._backend.begin_snapshot)

    def _no_registry(self) -> NoRegistryError:
        return NoRegistryError(
            f"there is no registry at {self.label}. "
            "Check --db or $PROMPETER_DB, or start one with `prompeter import PATH`."
        )

    def _translated(self, error: SQLAlchemyError) -> PrompeterError:
        cause = getattr(error, "orig", None) or error
        if self._backend.lacks_table(cause):
            if REVISION_TABLE in str(cause):
                return self._no_registry()
            return DatabaseError(f"{self.label}: {self._backend.explain(cause)}Restore it from a backup.")
        if isinstance(error, IntegrityError):
            return ConflictError(f"{self.label}: a row is missing or is there twice, so nothing was changed.")
        kind = UnavailableError if self._backend.is_outage(cause) else DatabaseError
        return kind(f"{self.label}: {self._backend.explain(cause)}".strip())


def _is_older(revision: str) -> bool:
    return len(revision) == len(REVISION) and revision.isdigit() and "0000" < revision < REVISION


def _was_stale(error: SQLAlchemyError) -> bool:
    """Whether a pooled connection had been cut, as by a restart, so that a new one may work."""
    return isinstance(error, DBAPIError) and error.connection_invalidated and not hasattr(error.orig, "timed_out")
