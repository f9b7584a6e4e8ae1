"""What queries run on: a transaction, or anything else that returns rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from operator import itemgetter
from typing import Any, Protocol

from sqlalchemy import Connection, Dialect, Executable, Table, func, insert, select

from prompeter.storage.dialect import NoRegistryError

Parameters = Mapping[str, Any]
Rows = Sequence[Any]

# This is below both databases' limits on parameters, and keeps each statement far within its timeout.
_BATCH = 2000


class Reader(Protocol):
    def rows(self, statement: Executable, parameters: Parameters | None = None) -> Rows: ...


class OrEmpty:
    """Reads a registry that is yet to be created as an empty one."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def rows(self, statement: Executable, parameters: Parameters | None = None) -> Rows:
        try:
            return self._reader.rows(statement, parameters)
        except NoRegistryError:
            return ()


class Watched:
    """Remembers what it has read, so that a writer can tell under the lock whether any of it has changed."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._seen: list[tuple[Executable, Parameters | None, Rows]] = []

    def rows(self, statement: Executable, parameters: Parameters | None = None) -> Rows:
        self._seen.append((statement, parameters, rows := self._reader.rows(statement, parameters)))
        return rows

    def has_changed(self, reader: Reader) -> bool:
        return any(list(reader.rows(statement, parameters)) != list(rows) for statement, parameters, rows in self._seen)


class Transaction:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def rows(self, statement: Executable, parameters: Parameters | None = None) -> Rows:
        return self._connection.execute(statement, parameters).all()

    def stream(self, statement: Executable, batch: int = 1000) -> Iterator[Any]:
        """Yield rows while holding only `batch` of them."""
        with self._connection.execute(statement, execution_options={"yield_per": batch}) as result:
            yield from result

    def run(self, statement: Executable, each: Sequence[Parameters] = ({},)) -> None:
        """Execute a statement once per set of parameters."""
        for start in range(0, len(each), _BATCH):
            self._connection.execute(statement, each[start : start + _BATCH])

    def insert(self, table: Table, rows: Sequence[Parameters]) -> None:
        """Insert rows that all have the same columns, with values that the driver takes as they are.

        SQLAlchemy would look at every value, which takes longer than the database needs to store it.
        """
        if rows:
            sql, positions = _compiled_insert(table, tuple(rows[0]), self._connection.dialect)
            values: Sequence[Any] = list(map(itemgetter(*positions), rows)) if positions else rows
            for start in range(0, len(values), _BATCH):
                self._connection.exec_driver_sql(sql, list(values[start : start + _BATCH]))


@lru_cache(maxsize=64)
def _compiled_insert(table: Table, columns: tuple[str, ...], dialect: Dialect) -> tuple[str, Sequence[str] | None]:
    compiled = insert(table).inline().compile(dialect=dialect, column_keys=list(columns))
    return str(compiled), compiled.positiontup


def next_number(transaction: Transaction, table: Table) -> int:
    """Return the number for a table's next row. The write lock keeps it from being given twice."""
    return int(transaction.rows(_next_number(table))[0][0])


@cache
def _next_number(table: Table) -> Executable:
    return select(func.coalesce(func.max(table.c.number), 0) + 1)


def rows_for(reader: Reader, statement: Executable, keys: Iterable[str | int], **parameters: Any) -> Iterator[Any]:
    """Run a statement that has the expanding parameter `keys`, for any number of them."""
    listed = list(keys)
    for start in range(0, len(listed), _BATCH):
        yield from reader.rows(statement, {"keys": listed[start : start + _BATCH], **parameters})
