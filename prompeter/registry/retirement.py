"""Hiding names, and erasing versions."""

from collections.abc import Iterable

from sqlalchemy import delete, func, select, update

from prompeter.errors import ConflictError
from prompeter.names import Ref
from prompeter.registry import history
from prompeter.registry.database import Reader, Transaction
from prompeter.registry.history import Step
from prompeter.registry.loading import locate, name_row
from prompeter.registry.publishing import MARK_LATEST, UPDATE_NAME
from prompeter.registry.records import Event, Signature
from prompeter.registry.tables import dependencies, events, keywords, labels, names, same_version, versions


def set_archived(transaction: Transaction, refs: Iterable[Ref], archived: bool, signature: Signature) -> list[Event]:
    rows = [row for row in (name_row(transaction, ref) for ref in refs) if row.archived != archived]
    transaction.run(UPDATE_NAME, [{"key": row.name_key, "archived": archived} for row in rows])
    return history.record(
        transaction, [Step(row.name, "archive" if archived else "restore") for row in rows], signature
    )


def purgeable(reader: Reader, ref: Ref) -> tuple[str, int]:
    """Return the name and number that a ref means, or raise if a label or a child uses that version."""
    (version, digest), name = locate(reader, ref), name_row(reader, ref).name
    if ref.digest:
        twins = select(versions.c.version).where(versions.c.name_key == ref.key, versions.c.digest == digest)
        if len(numbers := sorted(number for (number,) in reader.rows(twins))) > 1:
            raise ConflictError(f"{name!r} holds that content in the versions {numbers}. Purge each by its number.")
    marks = select(labels.c.label).where(labels.c.name_key == ref.key, labels.c.version == version)
    children = (
        select(names.c.name, dependencies.c.version)
        .join(names, names.c.name_key == dependencies.c.name_key)
        .where(dependencies.c.base_key == ref.key, dependencies.c.base_version == version)
    )
    users = sorted(f"the label {label!r}" for (label,) in reader.rows(marks))
    users += [f"{child}@{number}" for child, number in sorted(set(map(tuple, reader.rows(children))))]
    if users:
        listed = ", ".join(users[:20]) + (f" and {len(users) - 20} more" if len(users) > 20 else "")
        raise ConflictError(f"{name}@{version} is used by {listed}. Move the labels and purge the children first.")
    return name, version


def purge(transaction: Transaction, ref: Ref, signature: Signature) -> Event:
    name, version = purgeable(transaction, ref)
    # An import gives its message to the label move too, and the secret may be in it.
    said = select(versions.c.message).where(same_version(versions, events)).scalar_subquery()
    copies = update(events).where(events.c.name_key == ref.key, events.c.version == version, events.c.message == said)
    transaction.run(copies, [{"message": ""}])
    for table in (keywords, dependencies, versions):
        transaction.run(delete(table).where(table.c.name_key == ref.key, table.c.version == version), [{}])
    ((latest,),) = transaction.rows(select(func.max(versions.c.version)).where(versions.c.name_key == ref.key))
    transaction.run(UPDATE_NAME, [{"key": ref.key, "latest": latest}])
    transaction.run(MARK_LATEST, [{"key": ref.key, "number": latest, "is_latest": True}])
    return history.record(transaction, [Step(name, "purge", version=version)], signature)[0]
