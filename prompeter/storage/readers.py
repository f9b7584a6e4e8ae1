"""What queries run on: a transaction, or anything else that returns rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from sqlalchemy import Connection, Executable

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


def rows_for(reader: Reader, statement: Executable, keys: Iterable[str | int], **parameters: Any) -> Iterator[Any]:
    """Run a statement that has the expanding parameter `keys`, for any number of them."""
    listed = list(keys)
    for start in range(0, len(listed), _BATCH):
        yield from reader.rows(statement, {"keys": listed[start : start + _BATCH], **parameters})
