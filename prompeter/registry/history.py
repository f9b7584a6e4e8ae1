"""The log of label moves, archivings and purges."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import bindparam, func, insert, select

from prompeter.names import fold
from prompeter.registry.database import Reader, Transaction
from prompeter.registry.records import Action, Event, Signature, stamp
from prompeter.registry.tables import KEY, events

_NEXT = select(func.coalesce(func.max(events.c.sequence), 0) + 1).where(
    events.c.name_key == bindparam("key", type_=KEY)
)
_APPEND = insert(events).values(sequence=_NEXT.scalar_subquery()).inline()
_READ = select(events).where(events.c.name_key == bindparam("key")).order_by(events.c.sequence)


class Step(NamedTuple):
    """An event that is yet to be signed and written."""

    name: str
    action: Action
    label: str | None = None
    version: int | None = None
    previous: int | None = None
    breaking: Sequence[str] = ()

    def event(self, signature: Signature, created_at: str) -> Event:
        name, action, label, version, previous, breaking = self
        when = datetime.fromisoformat(created_at)
        return Event(name, action, label, version, previous, bool(breaking), list(breaking), *signature, when)


def record(transaction: Transaction, steps: Sequence[Step], signature: Signature) -> list[Event]:
    now = stamp()
    rows = [
        {
            "key": fold(step.name),
            "name_key": fold(step.name),
            "action": step.action,
            "label": step.label,
            "version": step.version,
            "previous": step.previous,
            "breaking": "\n".join(step.breaking),
            "created_at": now,
            **signature._asdict(),
        }
        for step in steps
    ]
    transaction.run(_APPEND, rows)
    return [step.event(signature, now) for step in steps]


def read(reader: Reader, name: str) -> list[Event]:
    """Return a name's events, oldest first."""
    return [
        Step(name, row.action, row.label, row.version, row.previous, row.breaking.splitlines()).event(
            Signature(row.author, row.message), row.created_at
        )
        for row in reader.rows(_READ, {"key": fold(name)})
    ]
