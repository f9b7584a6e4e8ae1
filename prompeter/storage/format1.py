"""Derives what format 1 did not record: releases, which moves were taken back, and holds.

Migration 0002 runs this on a database, and `backup` on the rows of a format 1 dump.
"""

from typing import Any

from sqlalchemy import bindparam, select, update

from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.options import RenderOptions
from prompeter.storage.contents import documents_in, withdrawn
from prompeter.storage.loading import Loader
from prompeter.storage.readers import Transaction
from prompeter.storage.tables import events, holds, releases

_e = events.c
_MOVES: Any = (
    select(_e.name_key, _e.sequence, _e.action, _e.label, _e.version, _e.previous, _e.created_at, _e.author, _e.message)
    .where(_e.label.is_not(None))
    .order_by(_e.name_key, _e.sequence)
)
_UPDATE = update(events).where(_e.name_key == bindparam("key"), _e.sequence == bindparam("number"))


def derive_releases(transaction: Transaction) -> None:
    moves = transaction.rows(_MOVES)
    # The moves of one command were logged with one time. A purge may have emptied the message of some.
    messages: dict[tuple[Any, ...], str] = {}
    for move in moves:
        messages[_command(move)] = messages.get(_command(move)) or move.message
    numbers = {command: number for number, command in enumerate(sorted(messages), 1)}
    fields = ("created_at", "label", "author", "is_rollback")
    rows = [
        dict(zip(fields, each, strict=True), number=number, message=messages[each]) for each, number in numbers.items()
    ]
    transaction.insert(releases, rows)

    updates: list[dict[str, Any]] = []
    standing: dict[tuple[str, str], list[tuple[int | None, dict[str, Any]]]] = {}
    for move in moves:
        number, stack = numbers[_command(move)], standing.setdefault((move.name_key, move.label), [])
        updates.append({"key": move.name_key, "number": move.sequence, "release": number, "undone_by": None})
        if move.action != "rollback":
            stack.append((move.version, updates[-1]))
        while stack and stack[-1][0] != move.version:
            stack.pop()[1]["undone_by"] = number
    transaction.run(_UPDATE, updates)
    _derive_holds(transaction, moves, numbers)


def _command(move: Any) -> tuple[str, str, str, bool]:
    return move.created_at, move.label, move.author, move.action == "rollback"


def _derive_holds(transaction: Transaction, moves: Any, numbers: dict[tuple[Any, ...], int]) -> None:
    """Hold what each rollback took out of service, unless the name's label has since been moved back to it."""
    current = {(move.name_key, move.label): move.version for move in moves}
    rollbacks = [(move, current[move.name_key, move.label]) for move in moves if move.action == "rollback"]
    wanted = {
        (move.name_key, number): None
        for move, now in rollbacks
        for number in (move.previous, move.version, now)
        if number
    }
    loaded = Loader(RenderOptions()).load(transaction, wanted)
    usable = {key: template for key, template in loaded.items() if isinstance(template, LinkedTemplate)}
    held: dict[tuple[str, str, str], int] = {}
    for move, now in rollbacks:
        if before := usable.get((move.name_key, move.previous)):
            in_service = documents_in(usable[move.name_key, now]) if (move.name_key, now) in usable else set()
            for key, digest in withdrawn(before, usable.get((move.name_key, move.version))) - in_service:
                held[move.label, key, digest] = numbers[_command(move)]
    fields = ("label", "name_key", "document_digest")
    transaction.insert(holds, [dict(zip(fields, hold, strict=True), release=number) for hold, number in held.items()])
