"""Reads the cases of names. They stay plain data, since one release may run thousands of them."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import select

from prompeter.errors import DatabaseError
from prompeter.storage.readers import Reader, rows_for
from prompeter.storage.tables import KEYS, cases

_OF_NAMES: Any = select(cases.c.name_key, cases.c.document, cases.c.replaced).where(cases.c.name_key.in_(KEYS))

Replaced = dict[str, list[str | None]]
"""For each case that was changed in the registry since a file last agreed with it: the digests of what it was.

None stands for a time when there was no such case.
"""


class StoredCases(NamedTuple):
    """A row of `tables.cases`."""

    key: str
    document: str = "[]"
    replaced: str = "{}"

    def cases(self) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = self._parse(self.document, list)
        return found

    def replaced_digests(self) -> Replaced:
        found: Replaced = self._parse(self.replaced, dict)
        return found

    def _parse(self, text: str, kind: type) -> Any:
        try:
            if isinstance(value := json.loads(text), kind):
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
