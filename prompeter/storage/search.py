"""Finds versions by keyword, category, text, name, digest and label."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from time import monotonic
from typing import Any, Literal, NamedTuple

from sqlalchemy import Integer, Text, bindparam, cast, exists, false, func, literal_column, or_, select, true, tuple_

from prompeter.storage.expressions import after_first_line, contains, starts_with, with_plain_i
from prompeter.storage.query import Query
from prompeter.storage.readers import Reader
from prompeter.storage.records import LabelRecord, VersionRecord
from prompeter.storage.tables import (
    KEYS,
    dependencies,
    is_base,
    keywords,
    labels,
    names,
    of_name,
    same_version,
    versions,
)

Start = Literal["keyword", "any_keywords", "label", "versions", "names"]

_COMMON = 1000
_KEEP_SECONDS = 60

_LABELS_OF_NAME = (
    select(func.aggregate_strings(labels.c.label.concat("=").concat(cast(labels.c.version, Text)), " "))
    .where(labels.c.name_key == versions.c.name_key)
    .correlate(versions)
    .scalar_subquery()
)


def _count(table: Any, *conditions: Any) -> Any:
    return select(func.count()).select_from(select(table.c.version).where(*conditions).limit(_COMMON).subquery())


_COUNTS = {
    "latest": _count(keywords, keywords.c.keyword == bindparam("word"), keywords.c.is_latest == true()),
    "versions": _count(keywords, keywords.c.keyword == bindparam("word")),
    "label": _count(labels, labels.c.label == bindparam("word")),
}


class KeywordCounts:
    """Roughly how many rows have a keyword or a label. A count that is out of date costs only time.

    A search starts from the rarest. The databases cannot choose that: SQLite keeps no statistics
    on single values, and PostgreSQL takes longer to plan the joins than to run the search.
    """

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._counts: dict[tuple[str, str], int] = {}
        self._expires = 0.0

    def __call__(self, among: str, word: str) -> int:
        if monotonic() > self._expires or len(self._counts) > _COMMON:
            self._counts, self._expires = {}, monotonic() + _KEEP_SECONDS
        if (count := self._counts.get((among, word))) is None:
            count = self._counts[among, word] = self._reader.rows(_COUNTS[among], {"word": word})[0][0]
        return int(count)


class _Shape(NamedTuple):
    """All that a statement depends on, so that each is built and compiled once."""

    start: Start
    keywords: int
    filters: frozenset[str]
    all_versions: bool
    archived: bool | None


def search(reader: Reader, query: Query, count: KeywordCounts) -> list[VersionRecord]:
    among = "versions" if query.all_versions or "label" in query.filters else "latest"
    words = sorted(query.keywords, key=lambda word: count(among, word)) if query.keywords[1:] else query.keywords
    shape = _Shape(
        _start(query, words, among, count), len(words), frozenset(query.filters), query.all_versions, query.archived
    )
    parameters = query.filters | {f"keyword{index}": word for index, word in enumerate(words)}
    return _records(reader.rows(_statement(shape), parameters))


def _start(query: Query, words: list[str], among: str, count: KeywordCounts) -> Start:
    """Choose the index that is read. The other tables are only probed, once for each of its rows."""
    filters = query.filters
    if "digest" in filters:
        return "versions"
    if words and ("label" not in filters or count(among, words[0]) < count("label", filters["label"])):
        return "keyword"
    if "any_keywords" in filters and sum(count(among, word) for word in filters["any_keywords"]) < _COMMON:
        return "any_keywords"
    return "label" if "label" in filters else "versions" if query.all_versions else "names"


def versions_of(reader: Reader, key: str, version: int | None = None) -> list[VersionRecord]:
    parameters: dict[str, Any] = {"key": key, "version": version} if version else {"key": key}
    return _records(reader.rows(_statement(_Shape("versions", 0, frozenset(parameters), True, None)), parameters))


def versions_between(reader: Reader, key: str, first: int, last: int) -> list[VersionRecord]:
    parameters = {"key": key, "first": first, "last": last}
    return _records(reader.rows(_statement(_Shape("versions", 0, frozenset(parameters), True, None)), parameters))


def latest_of(reader: Reader, keys: list[str]) -> list[VersionRecord]:
    """Return the latest version of each of a few names."""
    return _records(reader.rows(_statement(_Shape("names", 0, frozenset({"keys"}), False, None)), {"keys": keys}))


def keyword_totals(reader: Reader) -> dict[str, int]:
    statement = (
        select(keywords.c.keyword, func.count())
        .join(names, names.c.name_key == keywords.c.name_key)
        .where(keywords.c.is_latest == true(), names.c.archived == false())
        .group_by(keywords.c.keyword)
        .order_by(keywords.c.keyword)
    )
    return dict(reader.rows(statement))


def label_records(reader: Reader, key: str | None) -> list[LabelRecord]:
    statement = select(names.c.name, labels.c.label, labels.c.version).join(
        names, names.c.name_key == labels.c.name_key
    )
    if key is not None:
        statement = statement.where(labels.c.name_key == key)
    return [LabelRecord(*row) for row in reader.rows(statement.order_by(labels.c.name_key, labels.c.label))]


def _first_table(shape: _Shape) -> Any:
    """Return the rows to start from, each with a name's key and a version."""
    if shape.start == "versions":
        return versions
    if shape.start == "names":
        return select(names.c.name_key, names.c.latest.label("version")).subquery()
    if shape.start == "label":
        return select(labels.c.name_key, labels.c.version).where(labels.c.label == bindparam("label")).subquery()
    rows = select(keywords.c.name_key, keywords.c.version)
    if not shape.all_versions and "label" not in shape.filters:
        rows = rows.where(keywords.c.is_latest == true())
    if shape.start == "keyword":
        return rows.where(keywords.c.keyword == bindparam("keyword0")).subquery()
    return rows.where(keywords.c.keyword.in_(bindparam("any_keywords", expanding=True))).distinct().subquery()


def _probe(first: Any, table: Any, condition: Callable[..., Any]) -> Any:
    """Return the condition that a table has a matching row about the same version.

    It is a scalar subquery, since PostgreSQL would turn EXISTS into a join that reads all of the table.
    """
    other = table.alias()
    row = select(other.c.version).where(same_version(other, first), condition(other.c)).limit(literal_column("1"))
    return row.scalar_subquery().is_not(None)


def _includes_text(parameter: str) -> Any:
    """Select the versions that build on a version whose wording, as opposed to its description, holds the text."""
    base, d = versions.alias("base"), dependencies.c
    bases = select(d.base_key.label("name_key"), d.base_version.label("version")).distinct().subquery()
    holds_text = exists().where(
        same_version(base, bases), contains(after_first_line(base.c.search_text), bindparam(parameter))
    )
    found = select(bases).where(holds_text).cte(f"found_{parameter}", recursive=True)
    return select(found.union(select(d.name_key, d.version).where(is_base(found))))


def _conditions(first: Any, shape: _Shape) -> Iterator[Any]:
    key, given = first.c.name_key, shape.filters
    for index in range(1 if shape.start == "keyword" else 0, shape.keywords):
        yield _probe(first, keywords, lambda c, index=index: c.keyword == bindparam(f"keyword{index}"))
    if "label" in given and shape.start != "label":
        yield _probe(first, labels, lambda c: c.label == bindparam("label"))
    if "any_keywords" in given and shape.start != "any_keywords":
        yield _probe(first, keywords, lambda c: c.keyword.in_(bindparam("any_keywords", expanding=True)))
    if "without" in given:
        yield ~_probe(first, keywords, lambda c: c.keyword.in_(bindparam("without", expanding=True)))
    for column in ("task", "style", "language", "version"):
        if column in given:
            yield versions.c[column] == bindparam(column)
    for name in sorted(each for each in given if each.startswith("text")):
        own = (contains(text, bindparam(name)) for text in (with_plain_i(key), versions.c.search_text))
        yield or_(*own, tuple_(key, first.c.version).in_(_includes_text(name)))
    if "key" in given:
        yield key == bindparam("key")
    if "keys" in given:
        yield key.in_(KEYS)
    if "first" in given:
        yield first.c.version.between(bindparam("first"), bindparam("last"))
    if "prefix" in given:
        yield starts_with(key, bindparam("prefix"))
    if "digest" in given:
        yield starts_with(versions.c.digest, bindparam("digest"))
    if "after_version" in given:
        yield tuple_(key, first.c.version) > tuple_(bindparam("after_key"), bindparam("after_version"))
    elif "after_key" in given:
        yield key > bindparam("after_key")


@lru_cache(maxsize=256)
def _statement(shape: _Shape) -> Any:
    first, v = _first_table(shape), versions.c
    conditions, archived = list(_conditions(first, shape)), of_name("archived")
    if shape.archived is not None:
        wanted = true() if shape.archived else false()
        conditions.append(archived == wanted)
        archived = wanted
    # A name holds no line break, so one subquery can return it with the tags.
    name_and_tags = of_name(names.c.name.concat("\n").concat(names.c.tags))
    statement = (
        select(name_and_tags, v.version, v.digest, v.kind, v.description, v.keywords, _LABELS_OF_NAME)
        .add_columns(v.task, v.style, v.language, archived, v.author, v.message, v.created_at)
        .select_from(first if first is versions else first.join(versions, same_version(first, versions)))
        .where(*conditions)
        .order_by(first.c.name_key, *([first.c.version] if shape.all_versions else []))
    )
    return statement.limit(bindparam("limit", type_=Integer)) if "limit" in shape.filters else statement


def _records(rows: Iterable[Any]) -> list[VersionRecord]:
    # This loop is a third of a search's time, so it unpacks each row once and calls as little as it can.
    records, make, parse_time = [], VersionRecord._make, datetime.fromisoformat
    for named, version, digest, kind, about, words, marks, task, style, language, hidden, author, why, time in rows:
        name, _, tags = named.partition("\n")
        words, tags = words.split("\n") if words else [], tags.split("\n") if tags else []
        own, every = _labels(marks, version) if marks else ([], {})
        facts = name, version, digest, kind, about, words, own, task, style, language, hidden, author, why
        records.append(make((*facts, parse_time(time), tags, every)))
    return records


def _labels(listed: str, version: int) -> tuple[list[str], dict[str, int]]:
    versions = {label: int(number) for label, number in sorted(pair.split("=") for pair in listed.split())}
    return [label for label, number in versions.items() if number == version], versions
