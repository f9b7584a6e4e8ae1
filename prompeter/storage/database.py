"""Connections and transactions, with the retries that are safe and the translation of the drivers' errors."""

import logging
import math
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from queue import Empty, SimpleQueue
from time import monotonic, sleep
from typing import Any, TypeVar

from sqlalchemy import Connection, Dialect, Engine, Executable, exc

from prompeter.errors import ConflictError, DatabaseError, PrompeterError
from prompeter.storage import forks, schema
from prompeter.storage.dialect import CONNECTIONS, LOCK_SECONDS, LOOKUP_SECONDS, QUERY_SECONDS, TIMEOUT, NoRegistryError
from prompeter.storage.readers import Parameters, Reader, Rows, Transaction
from prompeter.storage.urls import Address, open_dialect

T = TypeVar("T")

_LONG_OPERATIONS = 10
"""How many searches and transactions run at once. The other connections are always free for lookups."""

logger = logging.getLogger("prompeter")


class Database:
    """Connects on first use. Safe across threads and forks."""

    def __init__(self, db: Address) -> None:
        self.dialect = open_dialect(db)
        self.label = self.dialect.label
        self.lookups: Reader = _Lookups(self)
        """For statements that find a few rows by key. They never queue behind long operations, and time out sooner."""
        self._reads_a_copy = False
        self._engine = self._new_engine()
        self._make_slots()
        forks.reset_in_child(self)

    def _make_slots(self) -> None:
        # Threads wait here rather than in SQLAlchemy's pool, which does not wake them when a connection attempt fails.
        self._connections = _Slots(CONNECTIONS, self.label)
        self._long_operations = _Slots(_LONG_OPERATIONS, self.label)
        # The threads that wait for the write lock would otherwise take all connections from the readers.
        self._writer = _Slots(1, self.label, 2 * LOCK_SECONDS)

    def after_fork(self) -> None:
        inherited, self._engine = self._engine, self._new_engine()
        if inherited is not self._engine:  # An in-memory database is its one engine.
            inherited.dispose(close=False)
        self._make_slots()

    def close(self) -> None:
        self._engine.dispose()

    def rows(self, statement: Executable, parameters: Parameters | None = None) -> Rows:
        """Run one statement on its own. It sees one consistent state."""
        with self._long_operations:
            return self.run(lambda connection: connection.execute(statement, parameters).all(), QUERY_SECONDS)

    def rows_at_once(self, statement: Executable, parameters: Parameters) -> Rows:
        """Run a statement only if that cannot make this thread wait. Return no rows otherwise, or if it fails.

        Since no error has to be reported, it goes straight to the driver, which takes a third of the time.
        """
        if not self.dialect.answers_at_once:
            return ()
        sql, names, constants = _compiled(statement, self._engine.dialect)
        values = [parameters[name] if name in parameters else constants[name] for name in names]
        forks.enter()
        try:
            with closing(self._engine.raw_connection()) as connection:
                if "readable" not in connection.info:
                    return ()
                cursor = connection.cursor()
                cursor.execute(sql, values)
                return cursor.fetchall()
        except (exc.SQLAlchemyError, sqlite3.Error, DatabaseError):
            return ()
        finally:
            forks.leave()

    def run(self, work: Callable[[Connection], T], timeout: float) -> T:
        """Do work outside a transaction. It must be safe to repeat."""
        token = TIMEOUT.set(timeout)
        try:
            with self._connections:
                connection, result = self._connect(self._engine, work)
                self._release(connection)
            return result
        finally:
            TIMEOUT.reset(token)

    @contextmanager
    def snapshot(self, *, whole: bool = False) -> Iterator[Transaction]:
        """Read one consistent state. With `whole`, refuse a newer schema, which may have tables that we would miss."""

        def begin(connection: Connection) -> None:
            connection.exec_driver_sql(self.dialect.begin_snapshot)
            revision = schema.revision_of(connection)  # On SQLite, this first read is what waits for the lock.
            if whole:
                schema.require_current(revision, self.label)

        with self._transaction(self._engine, begin) as connection:
            yield Transaction(connection)

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """Hold the write lock, and commit all that is done within, or on any error nothing."""

        def begin(connection: Connection) -> None:
            connection.exec_driver_sql(self.dialect.begin_write)
            # A newer release may have upgraded the schema since this connection was checked.
            schema.require_current(schema.revision_of(connection), self.label)

        with self._writer:
            if self._reads_a_copy:
                self.upgrade()
            with self._transaction(self._engine, begin) as connection:
                yield Transaction(connection)

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        """Like `writing`, for Alembic: with no check of the schema and no timeout."""
        engine = self._new_engine(for_migration=True)
        try:
            with self._transaction(
                engine, lambda c: c.exec_driver_sql(self.dialect.begin_write), check=False
            ) as connection:
                token = TIMEOUT.set(math.inf)
                try:
                    yield connection
                finally:
                    TIMEOUT.reset(token)
        finally:
            if engine is not self._engine:
                engine.dispose()

    def upgrade(self) -> str | None:
        """Create the schema or bring it up to date, and return the revision that it had."""
        try:
            connection, before = self._connect(self._engine, schema.revision_of, check=False)
            self._release(connection)
        except NoRegistryError:
            before = None
        if before is None or schema.is_older(before) or self._reads_a_copy:
            with self.migrating() as connection:
                # The first look may have seen an upgraded copy, or another process may have been faster.
                before = before and schema.revision_of(connection)
                if before is None or schema.is_older(before):
                    schema.migrate(connection)
            self._reads_a_copy = False
        if before is not None and not schema.is_older(before):
            schema.require_current(before, self.label)
        return before

    def create_if_missing(self) -> None:
        try:
            self.run(lambda _: None, QUERY_SECONDS)
        except NoRegistryError:
            self.upgrade()

    def erase_deleted(self) -> None:
        self.run(self.dialect.erase_deleted, QUERY_SECONDS)

    def _new_engine(self, *, for_migration: bool = False) -> Engine:
        try:
            return self.dialect.engine(for_migration=for_migration)
        except (exc.SQLAlchemyError, TypeError, ValueError):
            message = f"{self.label}: the URL's host, port or options cannot be read."
            raise DatabaseError(message, code="invalid_database_url") from None

    @contextmanager
    def _transaction(
        self, engine: Engine, begin: Callable[[Connection], object], *, check: bool = True
    ) -> Iterator[Connection]:
        with self._long_operations, self._connections:
            connection, _ = self._connect(engine, begin, check=check)
            try:
                yield connection
                self._commit(connection)
            except exc.SQLAlchemyError as error:
                raise self._translated(error) from None
            finally:
                self._release(connection)

    def _commit(self, connection: Connection) -> None:
        deadline = monotonic() + LOCK_SECONDS
        while True:
            try:
                connection.exec_driver_sql("COMMIT")
                self.dialect.committed(connection)
                return
            except exc.DBAPIError as error:
                if not self._should_wait(error, deadline):
                    raise

    def _connect(self, engine: Engine, first: Callable[[Connection], T], *, check: bool = True) -> tuple[Connection, T]:
        """Take a connection and run its first statements. Until they have worked, trying again is safe."""
        deadline, reconnected = monotonic() + LOCK_SECONDS, False
        while True:
            try:
                return self._connect_once(engine, first, check)
            except schema.OldSchemaError:
                if not self.dialect.is_file or monotonic() > deadline:
                    raise
                self._read_a_copy()  # This repeats if an older release writes to the file meanwhile.
            except exc.SQLAlchemyError as error:
                # A pooled connection may have been cut by a restart, or dropped on the way.
                was_cut = isinstance(error, exc.DBAPIError) and error.connection_invalidated
                if was_cut and not reconnected and self.dialect.may_reconnect(_cause(error)):
                    reconnected = True
                elif not self._should_wait(error, deadline):
                    raise self._translated(error) from None

    def _connect_once(self, engine: Engine, first: Callable[[Connection], T], check: bool) -> tuple[Connection, T]:
        connection = None
        if self.dialect.is_file:
            forks.enter()
        try:
            connection = engine.connect()
            if check and "readable" not in connection.info:
                schema.require_readable(connection, self.label)
                connection.info["readable"] = True
            return connection, first(connection)
        except BaseException:
            self._release(connection)
            raise

    def _release(self, connection: Connection | None) -> None:
        try:
            if connection is not None:
                connection.close()  # This rolls back whatever was not committed.
        except exc.SQLAlchemyError:  # The connection is lost, so the server rolls back by itself.
            pass
        finally:
            if self.dialect.is_file:
                forks.leave()

    def _should_wait(self, error: exc.SQLAlchemyError, deadline: float) -> bool:
        if busy := self.dialect.is_busy(_cause(error)) and monotonic() < deadline:
            sleep(0.001)
        return busy

    def _read_a_copy(self) -> None:
        """Leave a file with an older schema as it is until something is written, since older releases may use it."""
        if not self._reads_a_copy:
            logger.warning(
                "%s has an older schema, so it is read through an upgraded copy in memory. "
                "The first write, or an upgrade, changes the file itself; older releases then refuse it.",
                self.label,
            )
        self._reads_a_copy = True
        forks.enter()
        try:
            self.dialect.use_upgraded_copy(schema.migrate_if_older)
        except (exc.SQLAlchemyError, sqlite3.Error) as error:
            raise self.dialect.translate(_cause(error)) from None
        finally:
            forks.leave()
        self._engine.dispose()

    def _translated(self, error: exc.SQLAlchemyError) -> PrompeterError:
        if isinstance(error, exc.TimeoutError):
            return _exhausted(self.label)
        if isinstance(error, exc.IntegrityError):
            message = f"{self.label}: a row is missing or is there twice, so nothing was changed."
            return ConflictError(message, code="rows_inconsistent")
        return self.dialect.translate(_cause(error))


class _Slots:
    """A semaphore that gives up after some time. A queue is many times faster than `threading.Semaphore`."""

    def __init__(self, count: int, label: str, timeout: float = LOCK_SECONDS) -> None:
        self._label, self._timeout = label, timeout
        self._free: SimpleQueue[None] = SimpleQueue()
        for _ in range(count):
            self._free.put(None)

    def __enter__(self) -> None:
        try:
            self._free.get(timeout=self._timeout)
        except Empty:
            raise _exhausted(self._label) from None

    def __exit__(self, *_: object) -> None:
        self._free.put(None)


def _exhausted(label: str) -> DatabaseError:
    message = f"{label}: other threads of this process have kept its connections busy for too long."
    return DatabaseError(message, code="pool_exhausted", hint="Run fewer operations at once, or try again.")


class _Lookups:
    def __init__(self, database: Database) -> None:
        self._database = database

    def rows(self, statement: Executable, parameters: Parameters | None = None) -> Rows:
        return self._database.run(lambda connection: connection.execute(statement, parameters).all(), LOOKUP_SECONDS)


@lru_cache(maxsize=32)
def _compiled(statement: Any, dialect: Dialect) -> tuple[str, Sequence[str], Parameters]:
    """Return a statement's SQL, the names of its parameters in order, and the values that it has for some."""
    compiled = statement.compile(dialect=dialect)
    return str(compiled), compiled.positiontup, compiled.params


def _cause(error: Exception) -> BaseException:
    return getattr(error, "orig", None) or error
