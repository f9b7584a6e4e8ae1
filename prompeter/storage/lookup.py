"""Finds the versions that refs and folders mean."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache
from itertools import groupby
from typing import Any

from sqlalchemy import bindparam, func, select

from prompeter.errors import NotFoundError, PrompeterError, nearest, quoted
from prompeter.names import Ref, fold
from prompeter.prompt.linked import LinkedTemplate
from prompeter.storage.database import Database
from prompeter.storage.expressions import starts_with
from prompeter.storage.loading import CONTENT, IDENTITY, Loader, damaged, intact
from prompeter.storage.names import NameState, not_found, require_name, suggest_name
from prompeter.storage.readers import Reader, rows_for
from prompeter.storage.records import timestamp
from prompeter.storage.tables import KEYS, events, labels, names, versions

_v = versions.c
_KEY: Any = bindparam("key")
_CHOICE: Any = bindparam("choice")
_RENAMES: Any = select(events.c.name_key, events.c.subject).where(
    events.c.name_key.in_(KEYS), events.c.action == "rename"
)


def _kind(ref: Ref) -> str:
    return "digest" if ref.digest else "version" if ref.version else "label" if ref.label else "latest"


def _choice(ref: Ref) -> str | int | None:
    return ref.digest or ref.version or ref.label


def _number(kind: str, key: Any) -> Any:
    """Return the version that a kind of ref means. PostgreSQL plans these subqueries faster than joins."""
    if kind == "label":
        return select(labels.c.version).where(labels.c.name_key == key, labels.c.label == _CHOICE).scalar_subquery()
    return _CHOICE if kind == "version" else select(names.c.latest).where(names.c.name_key == key).scalar_subquery()


@cache
def _one(kind: str, with_content: bool) -> Any:
    statement: Any = select(*(CONTENT if with_content else IDENTITY)).where(_v.name_key == _KEY)
    if kind == "digest":
        return statement.where(starts_with(_v.digest, _CHOICE)).order_by(_v.version)
    return statement.where(_v.version == _number(kind, _KEY))


@cache
def _many(kind: str, in_folder: bool) -> Any:
    """Select the key that was asked for, and the `IDENTITY` of the version that it leads to."""
    asked = names.alias("asked")
    key = func.coalesce(asked.c.renamed_to, asked.c.name_key)
    number = _number(kind, key)
    number = number if kind == "version" else number.correlate(asked)
    return (
        select(asked.c.name_key, *IDENTITY)
        .join_from(asked, versions, (_v.name_key == key) & (_v.version == number))
        .where(starts_with(asked.c.name_key, _KEY) if in_folder else asked.c.name_key.in_(KEYS))
        .order_by(asked.c.name_key)
    )


def locate(reader: Reader, ref: Ref) -> tuple[str, int, str]:
    """Return the key, number and digest of the version that a ref means."""
    key, version, digest, _ = _row_of(reader, ref, with_content=False)
    return key, version, digest


def _row_of(reader: Reader, ref: Ref, *, with_content: bool) -> Any:
    statement = _one(_kind(ref), with_content)
    parameters = {"key": ref.key, "choice": _choice(ref)}
    rows = reader.rows(statement, parameters)
    while not rows:
        state = require_name(reader, ref)
        if not (rows := reader.rows(statement, parameters | {"key": state.key})):
            error = _explain(reader, ref, state)
            # The explanation is read later than the miss. By then the ref may exist, or the name may be renamed.
            rows = reader.rows(statement, parameters | {"key": state.key})
            if not rows and require_name(reader, ref).key == state.key:
                raise error
    if len(rows) > 1 and len({row[2] for row in rows}) > 1:
        raise NotFoundError(f"{ref} matches several versions.", code="digest_ambiguous", hint="Give more digits.")
    return rows[0]  # Content that was published twice keeps meaning its first version.


def is_known_to_mean(database: Database, ref: Ref, known: LinkedTemplate) -> bool:
    """Return whether the database confirms at once that a ref still means `known`."""
    rows = database.rows_at_once(_one(_kind(ref), False), {"key": known.key, "choice": _choice(ref)})
    return len(rows) == 1 and _is_row_of(rows[0], known)


def _is_row_of(row: Any, template: LinkedTemplate) -> bool:
    """The name is compared too, since a rename that changes only letter case keeps the key."""
    return bool(row[1] == template.version and row[2] == template.digest and row[3] == template.name)


def find_at_once(database: Database, loader: Loader, ref: Ref) -> LinkedTemplate | None:
    """Return what a ref means if the database has its row at once. `find` deals with every other case."""
    rows = database.rows_at_once(_one(_kind(ref), True), {"key": ref.key, "choice": _choice(ref)})
    loaded = loader.from_rows(database.lookups, rows).get(rows[0][:2]) if len(rows) == 1 else None
    return loaded if isinstance(loaded, LinkedTemplate) else None


def find(reader: Reader, loader: Loader, ref: Ref, known: LinkedTemplate | None = None) -> LinkedTemplate:
    """Return what a ref means. If that is likely to be `known`, its content is not read again."""
    if known is not None and _is_row_of(_row_of(reader, ref._replace(key=known.key), with_content=False), known):
        return known
    for loaded in loader.from_rows(reader, [_row_of(reader, ref, with_content=True)]).values():
        return intact(loaded)
    return find(reader, loader, ref)  # It was purged or renamed between two statements.


def find_all(reader: Reader, loader: Loader, refs: Sequence[Ref]) -> list[LinkedTemplate | NotFoundError]:
    """Return what each ref means, or why it means nothing, with a few statements for all."""
    rows: dict[tuple[str, str], Any] = {}
    for selector, group in groupby(sorted(refs, key=lambda ref: ref.selector), lambda ref: ref.selector):
        first, *_ = alike = list(group)
        if not first.digest:
            statement, keys = _many(_kind(first), False), {ref.key for ref in alike}
            found = rows_for(reader, statement, keys, choice=first.version or first.label)
            rows |= {(asked, selector): row for asked, *row in found}
    loaded = loader.load_identified(reader, rows.values())

    def answer(ref: Ref) -> LinkedTemplate | NotFoundError:
        if (row := rows.get((ref.key, ref.selector))) and (template := loaded.get((row[0], row[1]))):
            return intact(template)
        try:
            return find(reader, loader, ref)
        except NotFoundError as error:
            return error

    return list(map(answer, refs))


def find_folder(reader: Reader, loader: Loader, folder: Ref) -> dict[str, LinkedTemplate]:
    """Return, by key, the latest or labelled version of each name in a folder, former names included."""
    rows = reader.rows(_many(_kind(folder), True), {"key": folder.key, "choice": folder.label})
    if not rows:
        if folder.label and reader.rows(_many("latest", True).limit(1), {"key": folder.key}):
            message = f"nothing in the folder {folder.name!r} has the label {folder.label!r}."
            raise not_found(message, "label_not_found", name=folder.name, label=folder.label)
        suggestion = suggest_name(reader, folder.name, folders=True)
        raise not_found(f"there is no folder {folder.name!r}.", "folder_not_found", suggestion, name=folder.name)
    loaded = loader.load_identified(reader, (row[1:] for row in rows))
    if any((key, version) not in loaded for _, key, version, _, _ in rows):  # One was purged or renamed meanwhile.
        return find_folder(reader, loader, folder)
    return {asked: intact(loaded[key, version]) for asked, key, version, _, _ in rows}


def former_keys(reader: Reader, keys: Iterable[str]) -> dict[str, set[str]]:
    """Return the keys that each renamed name has had. The log has an index for this, and `renamed_to` has none."""
    found: dict[str, set[str]] = {}
    for key, former_name in rows_for(reader, _RENAMES, keys):
        found.setdefault(key, set()).add(fold(former_name))
    return found


def pinned_at(reader: Reader, ref: Ref, moment: datetime) -> Ref:
    """Return a ref to the version that a label, or `latest`, meant at some time."""
    state, time = require_name(reader, ref), timestamp(moment)
    statement: Any
    if ref.label:
        moves = select(events.c.version).where(events.c.name_key == state.key, events.c.label == ref.label)
        statement = moves.where(events.c.created_at <= time).order_by(events.c.sequence.desc())
    else:
        published = select(_v.version).where(_v.name_key == state.key, _v.created_at <= time)
        statement = published.order_by(_v.version.desc())
    rows = reader.rows(statement.limit(1))
    if not rows or rows[0][0] is None:
        lacking, code = (
            (f"label {ref.label!r}", "label_not_found_then") if ref.label else ("version", "version_not_found")
        )
        raise not_found(f"{state.name!r} had no {lacking} at {time[:19]} UTC.", code, name=state.name)
    return Ref(state.name, state.key, rows[0][0])


def _explain(reader: Reader, ref: Ref, state: NameState) -> PrompeterError:
    name = state.name
    if state.latest is None:
        return not_found(f"every version of {name!r} was purged.", "version_not_found", name=name)
    if ref.digest:
        return not_found(f"{name!r} has no version with that digest.", "version_not_found", name=name)
    if ref.label:
        present = dict(reader.rows(select(labels.c.label, labels.c.version).where(labels.c.name_key == state.key)))
        if ref.label in present:
            return damaged(name, present[ref.label], f"has the label {ref.label!r}, but is gone")
        number = ref.label.removeprefix("v")
        suggestion = f"{name}@{number}" if number.isdigit() else nearest(ref.label, present)
        listed = f" It has {quoted(sorted(present))}." if present and not suggestion else ""
        message = f"{name!r} has no label {ref.label!r}.{listed}"
        return not_found(message, "label_not_found", suggestion, name=name, label=ref.label)
    if ref.version in (None, state.latest):
        return damaged(name, state.latest, "is the latest version, but is gone")
    any_more = " (any more)" if (ref.version or 0) <= state.last_version else ""
    message = f"{name!r} has no version {ref.version}{any_more}. Its latest is {state.latest}."
    return not_found(message, "version_not_found", name=name, version=ref.version)
