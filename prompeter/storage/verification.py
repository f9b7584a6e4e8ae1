"""Recomputes every digest and follows every link, a few rows at a time."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import case, exists, func, select

from prompeter.errors import DatabaseError, TemplateError
from prompeter.names import fold, name_fault
from prompeter.storage.cases import StoredCases
from prompeter.storage.indexing import index_of
from prompeter.storage.loading import damaged
from prompeter.storage.readers import Transaction
from prompeter.storage.tables import (
    cases,
    dependencies,
    events,
    is_base,
    keywords,
    labels,
    names,
    of_name,
    releases,
    same_version,
    versions,
)
from prompeter.storage.writing import tag_keys
from prompeter.templates.cases import validate_cases
from prompeter.templates.document import digest_of, from_document

DOCUMENTS_AT_A_TIME = 16
_REPAIR = (
    "Restore a backup. Or, if one version's row is gone, move its labels away and purge it by its number; "
    "if a label is wrong, remove it and set it again. verify() lists all that is damaged."
)


class Verification(NamedTuple):
    versions: int
    problems: list[str]

    @property
    def ok(self) -> bool:
        return not self.problems


def verify(transaction: Transaction) -> Verification:
    """Check a registry, and that search would find each version as its document says."""
    problems = [
        *_name_problems(transaction),
        *_link_problems(transaction),
        *(error.message for error in _damaged_cases(transaction)),
    ]
    count = 0
    for row in transaction.stream(_versions(check_search=True), DOCUMENTS_AT_A_TIME):
        count += 1
        if problem := _version_problem(row, check_search=True):
            problems.append(f"{row.name_key}@{row.version}: {problem}")
    return Verification(count, problems)


def first_damage(transaction: Transaction) -> DatabaseError | None:
    """Return an error about the first fault that would keep a dump from loading, with the way to repair it."""
    for row in transaction.stream(_versions(check_search=False), DOCUMENTS_AT_A_TIME):
        if _version_problem(row, check_search=False):
            return damaged(row.name_key, row.version)
    for problem in chain(_name_problems(transaction), _link_problems(transaction)):
        return DatabaseError(problem, code="registry_damaged", hint=_REPAIR)
    return next(_damaged_cases(transaction), None)


def _versions(check_search: bool) -> Any:
    base, d, v = versions.alias(), dependencies.c, versions.c
    links = (
        select(func.aggregate_strings(func.coalesce(base.c.digest, "").concat(" ").concat(d.target), "\n"))
        .select_from(dependencies.outerjoin(base, is_base(base)))
        .where(same_version(dependencies, versions))
    )
    statement: Any = select(v.name_key, v.version, v.digest, v.document, links.scalar_subquery().label("links"))
    statement = statement.order_by(v.name_key, v.version)
    if not check_search:
        return statement
    marked = case((keywords.c.is_latest, "+"), else_="-").concat(keywords.c.keyword)
    words = select(func.aggregate_strings(marked, "\n")).where(same_version(keywords, versions)).scalar_subquery()
    return statement.add_columns(
        words.label("words"),
        of_name("latest").label("latest"),
        of_name("tags").label("tags"),
        v.kind,
        v.task,
        v.style,
        v.language,
        v.keywords,
        v.description,
        v.search_text,
    )


def _version_problem(row: Any, check_search: bool) -> str | None:
    bases = {target: digest for digest, _, target in (link.partition(" ") for link in (row.links or "").splitlines())}
    if lost := [target for target, digest in bases.items() if not digest]:
        return f"the version that {lost[0]!r} stands for is gone."
    if digest_of(str(row.document), bases) != row.digest:
        return "its content does not match its digest."
    if not check_search:
        return None
    try:
        columns, words = index_of(from_document(row.document))
    except TemplateError as error:
        return f"its document is invalid: {error}"
    mark, stored = "+" if row.version == row.latest else "-", row._mapping
    found = set(row.words.split("\n")) if row.words else set()
    if found != {mark + word for word in words | tag_keys(row.tags or "")} or any(
        stored[name] != value for name, value in columns.items()
    ):
        return "what search knows of it does not match its content."
    return None


def _damaged_cases(transaction: Transaction) -> Iterator[DatabaseError]:
    for row in transaction.stream(select(cases.c.name_key, cases.c.document, cases.c.earlier), DOCUMENTS_AT_A_TIME):
        stored = StoredCases._make(row)
        try:
            stored.earlier_digests()
            validate_cases(stored.cases())
        except (DatabaseError, TemplateError):
            yield stored.damaged()


def _name_problems(transaction: Transaction) -> Iterator[str]:
    own = versions.c.name_key == names.c.name_key
    newest, held = (
        select(measure).where(own).scalar_subquery() for measure in (func.max(versions.c.version), func.count())
    )
    purged = select(func.count()).where(events.c.name_key == names.c.name_key, events.c.action == "purge")
    statement = select(names.c.name_key, names.c.name, names.c.last_version, names.c.latest, newest)
    for key, name, last, latest, highest, known in transaction.stream(
        statement.add_columns(held + purged.scalar_subquery())
    ):
        if known < last:
            yield f"{key}: {last - known} of its {last} versions are gone, and no purge is logged."
        if name_fault(name) or fold(name) != key:
            yield f"{key}: it is stored under the name {name!r}."
        if latest != highest or (highest or 0) > last:
            yield f"{key}: its counters say {latest} and {last}, but its highest version is {highest}."


def _link_problems(transaction: Transaction) -> Iterator[str]:
    for what, table in (("a label", labels), ("a keyword", keywords), ("a dependency", dependencies)):
        orphans = select(table.c.name_key, table.c.version).where(~exists().where(same_version(versions, table)))
        for key, version in transaction.stream(orphans.distinct()):
            yield f"{key}@{version}: it is gone, but {what} refers to it."
    for what, table in (("a version", versions), ("a log entry", events)):
        nameless = select(table.c.name_key).where(~exists().where(names.c.name_key == table.c.name_key))
        for (key,) in transaction.stream(nameless.distinct()):
            yield f"{key}: the name is gone, but {what} refers to it."
    target = names.alias()
    leads_on = exists().where(target.c.name_key == names.c.renamed_to, target.c.renamed_to.is_(None))
    for (key,) in transaction.stream(select(names.c.name_key).where(names.c.renamed_to.is_not(None), ~leads_on)):
        yield f"{key}: it was renamed to a name that is gone."
    unreleased = select(events.c.name_key, events.c.label).where(
        events.c.label.is_not(None), ~exists().where(releases.c.number == events.c.release)
    )
    for key, label in transaction.stream(unreleased.distinct()):
        yield f"{key}@{label}: the release of one of its moves is gone."
    last_move = (
        select(events.c.version)
        .where(events.c.name_key == labels.c.name_key, events.c.label == labels.c.label)
        .order_by(events.c.sequence.desc())
        .limit(1)
    )
    unlogged = select(labels).where(func.coalesce(last_move.scalar_subquery(), 0) != labels.c.version)
    for key, label, version in transaction.stream(unlogged):
        yield f"{key}@{label}: it is on version {version}, which is not where the log last moved it."
    later = events.alias()
    same_label = (later.c.name_key == events.c.name_key) & (later.c.label == events.c.label)
    vanished = select(events.c.name_key, events.c.label).where(
        events.c.label.is_not(None),
        events.c.version.is_not(None),
        ~exists().where(labels.c.name_key == events.c.name_key, labels.c.label == events.c.label),
        ~exists().where(same_label, later.c.sequence > events.c.sequence),
    )
    for key, label in transaction.stream(vanished):
        yield f"{key}@{label}: the label is gone, and no removal is logged."
