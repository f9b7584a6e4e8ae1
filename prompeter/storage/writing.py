"""Writes a change set. Apart from migrations and loading a dump, nothing else writes to the tables."""

from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import groupby
from operator import attrgetter
from typing import Any

from sqlalchemy import Table, bindparam, delete, exists, func, insert, literal, select, true, update

from prompeter.names import fold
from prompeter.storage.changeset import ChangeSet, PendingEvent
from prompeter.storage.indexing import index_of
from prompeter.storage.lookup import former_keys
from prompeter.storage.names import NameState
from prompeter.storage.notices import notices
from prompeter.storage.proposals import write_proposal
from prompeter.storage.purging import purge_version
from prompeter.storage.readers import Reader, Transaction, next_number, rows_for
from prompeter.storage.records import Event, timestamp
from prompeter.storage.tables import (
    KEY,
    KEYS,
    cases,
    dependencies,
    events,
    holds,
    keywords,
    labels,
    names,
    releases,
    same_version,
    versions,
)
from prompeter.storage.team_records import Proposal
from prompeter.storage.team_tables import proposed_moves
from prompeter.storage.webhooks import announce
from prompeter.templates.base import Template
from prompeter.templates.category import keyword_key

Row = dict[str, Any]


def _where_key(table: Table) -> Any:
    return table.c.name_key == bindparam("key")


_REVISIONS = select(names.c.name_key, names.c.revision).where(names.c.name_key.in_(KEYS))
_UPDATE_NAME = update(names).where(_where_key(names))
_MARK_LATEST = update(keywords).where(_where_key(keywords), keywords.c.version == bindparam("number"))
_THIS_LABEL = _where_key(labels), labels.c.label == bindparam("which")
_MOVE_LABEL, _REMOVE_LABEL = update(labels).where(*_THIS_LABEL), delete(labels).where(*_THIS_LABEL)
_NEXT_EVENT = select(func.coalesce(func.max(events.c.sequence), 0) + 1).where(
    events.c.name_key == bindparam("key", type_=KEY)
)
_APPEND_EVENT = insert(events).values(sequence=_NEXT_EVENT.scalar_subquery()).inline()
_MARK_UNDONE = update(events).where(_where_key(events), events.c.sequence == bindparam("number"))
_DELETE_CASES = delete(cases).where(_where_key(cases))
_LIFT_HOLD = delete(holds).where(
    _where_key(holds), holds.c.label == bindparam("which"), holds.c.document_digest == bindparam("digest")
)
_WORD: Any = bindparam("word", type_=KEY)
_UNTAGGED_VERSIONS = (
    select(versions.c.name_key, versions.c.version, _WORD, versions.c.version == names.c.latest, true())
    .join_from(versions, names, names.c.name_key == versions.c.name_key)
    .where(_where_key(versions), ~exists().where(same_version(keywords, versions), keywords.c.keyword == _WORD))
)
_ADD_TAG = insert(keywords).from_select(["name_key", "version", "keyword", "is_latest", "is_tag"], _UNTAGGED_VERSIONS)
_REMOVE_TAG = delete(keywords).where(_where_key(keywords), keywords.c.keyword == _WORD, keywords.c.is_tag)


class VersionRows:
    """The rows of new versions, made ahead of inserting them together."""

    def __init__(self) -> None:
        self._rows: dict[Table, list[Row]] = {versions: [], keywords: [], dependencies: []}

    def add(self, row: Row, template: Template, state: NameState | None) -> None:
        """Add a row of `versions`, less what is derived from `template`. `state` is its name's after the change."""
        columns, words = index_of(template)
        self._rows[versions].append(row | columns)
        is_latest = state is not None and state.latest == row["version"]
        shared = {"name_key": row["name_key"], "version": row["version"], "is_latest": is_latest}
        self._rows[keywords] += ({"keyword": word, "is_tag": False, **shared} for word in words)
        if state and state.tags:
            self._rows[keywords] += (
                {"keyword": word, "is_tag": True, **shared} for word in tag_keys(state.tags) - words
            )

    def add_dependency(self, row: Row) -> None:
        self._rows[dependencies].append(row)

    def insert(self, transaction: Transaction, **shared: Any) -> None:
        """Insert all rows. `shared` has the columns of `versions` that a row may leave out."""
        for table, rows in self._rows.items():
            transaction.insert(table, [shared | row for row in rows] if table is versions else rows)


def tag_keys(tags: str) -> set[str]:
    return {keyword_key(tag) for tag in tags.splitlines()}


def version_rows(changes: ChangeSet) -> VersionRows:
    """Derive what search needs from the new versions. This takes time, so it is done before taking the write lock."""
    rows = VersionRows()
    for template, attribution, created_at in changes.versions:
        identity = {"name_key": (key := template.key), "version": template.version}
        own = {"created_at": created_at, **attribution._asdict()} if attribution else {}
        rows.add(
            {**identity, **own, "digest": template.digest, "document": template.document},
            template.model,
            changes.names[key],
        )
        for target, base in template.dependencies.items():
            rows.add_dependency({**identity, "target": target, "base_key": base.key, "base_version": base.version})
    return rows


def is_outdated(reader: Reader, changes: ChangeSet) -> bool:
    """Return whether anything that the change set was planned on has been changed since."""
    planned = {key: state.revision for key, state in changes.planned_on.items() if state}
    return planned != dict(rows_for(reader, _REVISIONS, changes.planned_on)) or changes.watched.has_changed(reader)


def write(transaction: Transaction, changes: ChangeSet, rows: VersionRows) -> tuple[list[Event], Proposal | None]:
    """Write a change set under the write lock, and return the events that were logged and its proposal."""
    now = datetime.now(UTC)
    _write_names(transaction, changes)
    rows.insert(transaction, created_at=timestamp(now), **changes.attribution._asdict())
    for action, alike in groupby(changes.events, attrgetter("action")):
        if effect := _EFFECTS.get(action):
            effect(transaction, alike)
    _mark_latest(transaction, changes)
    _write_cases(transaction, changes)
    numbers = _write_releases(transaction, changes, timestamp(now))
    logged = [event.completed(changes.attribution, now, numbers.get(event.label)) for event in changes.events]
    transaction.run(_APPEND_EVENT, list(map(_event_row, logged)))
    proposal = changes.proposal
    if proposal:
        proposal = write_proposal(transaction, proposal._replace(release=numbers.get(proposal.label)))
    announce(transaction, lambda: notices(changes, logged, proposal))
    return logged, proposal


def _write_names(transaction: Transaction, changes: ChangeSet) -> None:
    created, updated = [], []
    for key, state in changes.names.items():
        row = state._asdict() | {"revision": state.revision + 1}
        del row["digest"]
        if changes.planned_on[key]:
            updated.append(row)
        else:
            created.append({"name_key": row.pop("key"), **row})
    transaction.insert(names, created)
    transaction.run(_UPDATE_NAME, updated)


def _mark_latest(transaction: Transaction, changes: ChangeSet) -> None:
    marks = []
    for key, state in changes.names.items():
        before = changes.planned_on[key]
        if before and before.latest and state.latest and before.latest != state.latest:
            # After a purge the latest version is an older one. A new one was inserted with its mark.
            number = min(before.latest, state.latest)
            marks.append({"key": key, "number": number, "is_latest": number == state.latest})
    transaction.run(_MARK_LATEST, marks)


def _write_cases(transaction: Transaction, changes: ChangeSet) -> None:
    transaction.run(_DELETE_CASES, [{"key": key} for key in changes.cases if changes.planned_on[key]])
    rows = [{"name_key": key, "document": document, "earlier": old} for key, document, old in changes.cases.values()]
    transaction.insert(cases, rows)


def _write_releases(transaction: Transaction, changes: ChangeSet, now: str) -> dict[str | None, int]:
    """Move the labels, record a release for each that moves, and return the releases' numbers by label."""
    transaction.run(
        _LIFT_HOLD, [{"which": label, "key": key, "digest": digest} for label, key, digest in changes.lifted_holds]
    )
    if not (moves := [event for event in changes.events if event.label]):
        return {}
    _move_labels(transaction, moves)
    first = next_number(transaction, releases)
    numbers = {label: number for number, label in enumerate(dict.fromkeys(move.label for move in moves), first)}
    shared = {"is_rollback": moves[0].action == "rollback", "undoes": changes.undoes, "created_at": now}
    shared |= changes.attribution._asdict()
    transaction.insert(releases, [{"number": number, "label": label, **shared} for label, number in numbers.items()])
    transaction.run(_MARK_UNDONE, [{"key": key, "number": n, "undone_by": first} for key, n in changes.undone_moves])
    held = [{"label": label, "name_key": key, "document_digest": digest} for label, key, digest in changes.new_holds]
    transaction.insert(holds, [row | {"release": first} for row in held])
    return numbers


def _move_labels(transaction: Transaction, moves: Iterable[PendingEvent]) -> None:
    created, moved, removed = [], [], []
    for move in moves:
        if move.previous is None:
            created.append({"name_key": fold(move.name), "label": move.label, "version": move.version})
        elif move.version is None:
            removed.append({"key": fold(move.name), "which": move.label})
        else:
            moved.append({"key": fold(move.name), "which": move.label, "version": move.version})
    transaction.insert(labels, created)
    transaction.run(_MOVE_LABEL, moved)
    transaction.run(_REMOVE_LABEL, removed)


def _event_row(event: Event) -> Row:
    row = event._asdict() | {"breaking": "\n".join(event.breaking), "created_at": timestamp(event.created_at)}
    row["key"] = row["name_key"] = fold(row.pop("name"))
    del row["forced"]
    return row


def _purge(transaction: Transaction, purges: Iterable[PendingEvent]) -> None:
    for event in purges:
        if not event.is_gap:
            purge_version(transaction, fold(event.name), event.version or 0)


def _rename(transaction: Transaction, renames: Iterable[PendingEvent]) -> None:
    for event in renames:
        if (old := fold(event.subject or "")) != (new := fold(event.name)):
            _move_rows(transaction, old, new)


def _move_rows(transaction: Transaction, old: str, new: str) -> None:
    # The former names lead straight to the present one. The log finds them without reading all names.
    # Their revisions count up too, since a plan may have followed one to the name that is now going away.
    former = former_keys(transaction, [old]).get(old, set()) - {new}
    redirect = _UPDATE_NAME.values(renamed_to=new, revision=names.c.revision + 1)
    transaction.run(redirect, [{"key": key} for key in former])
    # Other rows refer to the versions by key, so the versions are copied first and deleted last.
    columns = [literal(new, KEY) if column.name == "name_key" else column for column in versions.c]
    transaction.run(insert(versions).from_select(list(versions.c), select(*columns).where(versions.c.name_key == old)))
    owners = (table.c.name_key for table in (keywords, dependencies, labels, events, holds, cases, proposed_moves))
    for column in (*owners, dependencies.c.base_key):
        transaction.run(update(column.table).where(column == old).values({column: new}))
    transaction.run(delete(versions).where(versions.c.name_key == old))


def _tag(transaction: Transaction, tags: Iterable[PendingEvent]) -> None:
    """Give every version a keyword row for the tag, so that search finds it like any other keyword."""
    transaction.run(_ADD_TAG, _tag_rows(tags))


def _untag(transaction: Transaction, tags: Iterable[PendingEvent]) -> None:
    transaction.run(_REMOVE_TAG, _tag_rows(tags))


def _tag_rows(tags: Iterable[PendingEvent]) -> list[Row]:
    return [{"key": fold(event.name), "word": keyword_key(event.subject or "")} for event in tags]


_EFFECTS = {"purge": _purge, "rename": _rename, "tag": _tag, "untag": _untag}
