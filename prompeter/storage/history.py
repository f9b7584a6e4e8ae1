"""Reads the log: the events of a name, the moves of a label, and releases."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import bindparam, exists, false, func, select

from prompeter.names import fold
from prompeter.storage.readers import Reader, rows_for
from prompeter.storage.records import Action, Event, Release
from prompeter.storage.tables import KEYS, events, holds, labels, names, releases, same_version

_e = events.c
EVENTS: Any = select(
    *(names.c.name, _e.action, _e.label, _e.version, _e.previous, _e.breaking),
    *(_e.author, _e.message, _e.created_at, _e.release, _e.subject, _e.undone_by),
).join_from(events, names, names.c.name_key == _e.name_key)
_OF_NAME = EVENTS.where(_e.name_key == bindparam("key")).order_by(_e.sequence)
_OF_RELEASES = EVENTS.where(_e.release.in_(KEYS)).order_by(_e.release, _e.name_key)

_MOVES: Any = select(_e.name_key, _e.sequence, _e.action, _e.version, _e.previous, _e.release, _e.undone_by)
_MOVES_OF_NAMES = _MOVES.where(_e.name_key.in_(KEYS), _e.label == bindparam("label")).order_by(_e.name_key, _e.sequence)
_LABELS = select(labels.c.name_key, labels.c.version).where(labels.c.label == bindparam("label"))
_LABELS_OF_NAMES = _LABELS.where(labels.c.name_key.in_(KEYS))
_LAST_RELEASE = select(func.coalesce(func.max(releases.c.number), 0))
_other = labels.alias()
_DIFFERING = _LABELS.where(~exists().where(same_version(_other, labels), _other.c.label == bindparam("target")))
_h = holds.c
_WITH_HOLDS: Any = select(names.c.name_key).where(
    names.c.name_key.in_(KEYS), exists().where(_h.name_key == names.c.name_key, _h.label == bindparam("label"))
)
_HOLDS: Any = select(_h.name_key, _h.document_digest, _h.release).where(
    _h.label == bindparam("label"), _h.name_key.in_(KEYS), _h.document_digest.in_(bindparam("digests", expanding=True))
)
_HOLDS_AT_ONCE = 40


class Move(NamedTuple):
    """One move of a label on a name, with what planning a rollback needs to know."""

    key: str
    sequence: int
    action: Action
    version: int | None
    previous: int | None
    release: int
    undone_by: int | None

    @property
    def is_standing(self) -> bool:
        """Whether this is a move that a rollback could still take back."""
        return self.action != "rollback" and self.undone_by is None


def events_of(reader: Reader, key: str) -> list[Event]:
    """Return a name's events, oldest first."""
    return list(map(event_of, reader.rows(_OF_NAME, {"key": key})))


def moves_of(reader: Reader, label: str, keys: Iterable[str]) -> dict[str, list[Move]]:
    """Return the moves of a label on each name that has had it, oldest first."""
    found: dict[str, list[Move]] = {}
    for row in rows_for(reader, _MOVES_OF_NAMES, keys, label=label):
        found.setdefault(row[0], []).append(Move._make(row))
    return found


def last_rollbacks(reader: Reader, key: str) -> dict[int, str]:
    """Return each version that a rollback has returned a label to, with the time of the last such rollback."""
    returned = select(_e.version, _e.created_at).where(_e.name_key == key, _e.action == "rollback")
    return dict(reader.rows(returned.order_by(_e.sequence)))


def purged_versions(reader: Reader, keys: Iterable[str]) -> set[tuple[str, int | None]]:
    return {(fold(event.name), event.version) for event in purges_of(reader, keys)}


def purges_of(reader: Reader, keys: Iterable[str]) -> list[Event]:
    purges = EVENTS.where(_e.name_key.in_(KEYS), _e.action == "purge").order_by(_e.sequence)
    return list(map(event_of, rows_for(reader, purges, keys)))


def labelled(reader: Reader, label: str, keys: Iterable[str]) -> dict[str, int]:
    """Return the version that a label is on, for those of the names that have it."""
    return dict(rows_for(reader, _LABELS_OF_NAMES, keys, label=label))


def is_in_use(reader: Reader, label: str) -> bool:
    return bool(reader.rows(_LABELS.limit(1), {"label": label}))


def differing(reader: Reader, source: str, target: str) -> list[str]:
    """Return the keys of the names that have the label `source`, and do not have `target` on the same version."""
    return [key for key, _ in reader.rows(_DIFFERING, {"label": source, "target": target})]


def with_holds(reader: Reader, label: str, keys: Iterable[str]) -> set[str]:
    """Return those of the names that have any hold under a label."""
    return {key for (key,) in rows_for(reader, _WITH_HOLDS, keys, label=label)}


def holds_on(reader: Reader, label: str, documents: Iterable[tuple[str, str]]) -> dict[tuple[str, str], int]:
    """Return the rollback behind the hold on each of these documents that has one, by key and digest.

    A name gains holds with every rollback, so only these are looked up. A statement probes each of its keys with each
    of its digests, so it takes only a few.
    """
    wanted, found = sorted(documents), {}
    for start in range(0, len(wanted), _HOLDS_AT_ONCE):
        keys, digests = zip(*wanted[start : start + _HOLDS_AT_ONCE], strict=True)
        for key, digest, release in reader.rows(_HOLDS, {"label": label, "keys": [*set(keys)], "digests": digests}):
            found[key, digest] = release
    return {document: found[document] for document in wanted if document in found}


def find_release(reader: Reader, number: int) -> Release | None:
    return next(iter(_releases(reader, select(releases).where(releases.c.number == number))), None)


def list_releases(reader: Reader, label: str | None, limit: int | None, before: int | None) -> list[Release]:
    """Return releases, newest first."""
    statement: Any = select(releases).order_by(releases.c.number.desc()).limit(limit)
    if label is not None:
        statement = statement.where(releases.c.label == label)
    if before is not None:
        statement = statement.where(releases.c.number < before)
    return _releases(reader, statement)


def last_release(reader: Reader) -> int:
    return int(reader.rows(_LAST_RELEASE)[0][0])


def moved_since(reader: Reader, release: int) -> dict[str, set[str]]:
    """Return, by label, the keys of the names that the releases after this one have moved."""
    moved: dict[str, set[str]] = {}
    for label, key in reader.rows(select(_e.label, _e.name_key).where(_e.release > release)):
        moved.setdefault(label, set()).add(key)
    return moved


def _releases(reader: Reader, statement: Any) -> list[Release]:
    rows = reader.rows(statement)
    moves: dict[int, list[Any]] = {row.number: [] for row in rows}
    for move in rows_for(reader, _OF_RELEASES, moves):
        moves[move.release].append(move)
    return [release_of(row, moves[row.number], all(move.undone_by for move in moves[row.number])) for row in rows]


def release_of(row: Any, moves: Iterable[Any], undone: bool) -> Release:
    """Make a release of its row and of rows that `EVENTS` selected."""
    signed = row.author, row.message, datetime.fromisoformat(row.created_at)
    return Release(row.number, row.label, list(map(event_of, moves)), *signed, row.is_rollback, row.undoes, undone)


def newest_to_undo(reader: Reader, label: str) -> int | None:
    """Return the newest release of a label that is no rollback and has a move that none has taken back."""
    standing = exists().where(_e.release == releases.c.number, _e.undone_by.is_(None))
    candidates = select(releases.c.number).where(releases.c.label == label, releases.c.is_rollback == false(), standing)
    rows = reader.rows(candidates.order_by(releases.c.number.desc()).limit(1))
    return int(rows[0][0]) if rows else None


def event_of(row: Any) -> Event:
    name, action, label, version, previous, breaking, author, message, created_at, release, subject, _ = row
    when, reasons = datetime.fromisoformat(created_at), breaking.split("\n") if breaking else []
    return Event(
        name, action, label, version, previous, bool(reasons), reasons, author, message, when, release, subject
    )
