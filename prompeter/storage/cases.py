"""Reads the cases of names. They stay plain data, since one release may run thousands of them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import select

from prompeter.errors import DatabaseError
from prompeter.storage.readers import Reader, rows_for
from prompeter.storage.tables import KEYS, cases

_OF_NAMES: Any = select(cases.c.name_key, cases.c.document, cases.c.earlier).where(cases.c.name_key.in_(KEYS))


Earlier = Mapping[str, Sequence[str | None]]
"""For each case edited in the registry since a file last agreed: its earlier digests, None where it was absent.

By these an import knows a file that is behind. They are stored as the first member of a list, whose other
members are not read.
"""


class StoredCases(NamedTuple):
    """A row of `tables.cases`."""

    key: str
    document: str = "[]"
    earlier: str = "[{}]"

    def cases(self) -> list[dict[str, Any]]:
        return self._parse(self.document)

    def earlier_digests(self) -> Earlier:
        match self._parse(self.earlier):
            case [dict(edited), *_]:
                return edited
        raise self.damaged()

    def _parse(self, text: str) -> list[Any]:
        try:
            if isinstance(value := json.loads(text), list):
                return value
        except ValueError:
            pass
        raise self.damaged()

    def damaged(self) -> DatabaseError:
        return DatabaseError(
            f"the stored cases of {self.key!r} are damaged.",
            code="cases_damaged",
            hint="Store them again with set_cases(), or import their file with overwrite=True.",
            details={"name": self.key},
        )


def cases_of(reader: Reader, keys: Iterable[str]) -> dict[str, StoredCases]:
    """Return the row of each name that has ever had cases."""
    return {row[0]: StoredCases._make(row) for row in rows_for(reader, _OF_NAMES, keys)}
