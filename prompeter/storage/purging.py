"""Deletes a version, and erases what other rows repeat of its message and its text, since it may hold a secret."""

import json
from typing import Any

from sqlalchemy import bindparam, delete, func, or_, select, update

from prompeter.names import fold
from prompeter.storage.readers import Transaction
from prompeter.storage.tables import dependencies, events, keywords, names, releases, versions
from prompeter.storage.team_tables import deliveries, proposals, proposed_moves
from prompeter.templates.document import canonical

_ERASED = "(erased by a purge)"
_PROPOSAL_NOTE = " (proposal "
"""The release of a proposal has that proposal's message, followed by this and by who proposed and approved it."""


def purge_version(transaction: Transaction, key: str, number: int) -> None:
    this_version = versions.c.name_key == key, versions.c.version == number
    found = transaction.rows(select(versions.c.message, versions.c.created_at).where(*this_version))
    message, created_at = found[0] if found else ("", "")  # A version whose row was lost can be purged too.
    _erase_gate_reasons(transaction, key, number)
    _erase_from_log(transaction, key, number, message, created_at)
    _erase_from_proposals(transaction, key, number, message)
    _erase_from_deliveries(transaction, key, number, message)
    for table in (keywords, dependencies, versions):
        transaction.run(delete(table).where(table.c.name_key == key, table.c.version == number))


def _erase_gate_reasons(transaction: Transaction, key: str, number: int) -> None:
    """The reasons of a forced move can quote either of its versions. A placeholder still marks the move as forced."""
    for table in (events, proposed_moves):
        involves_it = table.c.name_key == key, or_(table.c.version == number, table.c.previous == number)
        transaction.run(update(table).where(*involves_it, table.c.breaking != "").values(breaking=_ERASED))


def _erase_from_log(transaction: Transaction, key: str, number: int, message: str, created_at: str) -> None:
    """An import gives its message to the version, to its release, and to each event that it logs."""
    of_name = events.c.name_key == key
    its_releases = select(events.c.release).where(of_name, events.c.version == number).correlate(None)
    in_releases = releases.c.number.in_(its_releases)
    transaction.run(update(releases).where(in_releases, _repeats(releases.c.message, message)).values(message=""))
    for chosen in (events.c.release.in_(its_releases), of_name & (events.c.created_at == created_at)):
        transaction.run(update(events).where(chosen, _repeats(events.c.message, message)).values(message=""))


def _repeats(column: Any, message: str) -> Any:
    start = message + _PROPOSAL_NOTE
    return (column == message) | (func.substr(column, 1, len(start)) == start)


def _erase_from_proposals(transaction: Transaction, key: str, number: int, message: str) -> None:
    """A reviewer who rejects a version because of a secret may well quote it, so that reason goes too."""
    moves = proposed_moves.c
    proposing_it = proposals.c.number.in_(select(moves.number).where(moves.name_key == key, moves.version == number))
    transaction.run(update(proposals).where(proposing_it, proposals.c.message == message).values(message=""))
    transaction.run(update(proposals).where(proposing_it, proposals.c.reason != "").values(reason=_ERASED))


def _erase_from_deliveries(transaction: Transaction, key: str, number: int, message: str) -> None:
    """Erase the same from the messages that webhooks have not received yet. They may use a former name."""
    if not (waiting := transaction.rows(select(deliveries.c.id, deliveries.c.body))):
        return
    keys = {key, *(former for (former,) in transaction.rows(select(names.c.name_key).where(names.c.renamed_to == key)))}
    changed = []
    for delivery, body in waiting:
        data = (notice := json.loads(body))["data"]
        mentioned = (*data.get("versions", ()), *data.get("moves", ()))
        if any(each["version"] == number and fold(each["name"]) in keys for each in mentioned):
            if data["message"] == message or data["message"].startswith(message + _PROPOSAL_NOTE):
                data["message"] = ""
            if data.get("reason"):
                data["reason"] = _ERASED
            if canonical(notice) != body:
                changed.append({"delivery": delivery, "body": canonical(notice)})
    transaction.run(update(deliveries).where(deliveries.c.id == bindparam("delivery")), changed)
