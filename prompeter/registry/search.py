"""Finds versions by keyword, category, text, name and label."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache, reduce
from time import monotonic
from typing import Any, NamedTuple, TypedDict

from sqlalchemy import Integer, bindparam, exists, false, func, or_, select, true, tuple_

from prompeter import limits
from prompeter.errors import PrompeterError, brief
from prompeter.names import fold, label_key, parse_ref
from prompeter.registry.database import Reader
from prompeter.registry.records import LabelRecord, VersionRecord, checked_text
from prompeter.registry.tables import keywords, labels, names, same_version, versions
from prompeter.templates.category import Choice, Language, PromptMethod, PromptStyle, PromptTask, keyword_key
from prompeter.templates.model import split_commas

Words = str | Iterable[str] | None

_FACETS: dict[str, type[Choice]] = {
    "task": PromptTask,
    "style": PromptStyle,
    "language": Language,
    "method": PromptMethod,
}
_TURKISH_I = ("i\u0307", "ı")  # what İ folds to, and the lower case of I
_LAST_CHARACTER = "\U0010ffff"

LABELS_OF_VERSION = (
    select(func.aggregate_strings(labels.c.label, " ")).where(same_version(labels, versions)).correlate(versions)
).scalar_subquery()

_COUNTED = 1000
_HOLDERS = select(keywords.c.version).where(keywords.c.keyword == bindparam("keyword"), keywords.c.is_latest == true())
_COUNT = select(func.count()).select_from(_HOLDERS.limit(_COUNTED).subquery())


class Criteria(TypedDict, total=False):
    """The arguments of `Registry.search`, beside its keywords."""

    any_keywords: Words
    without: Words
    task: str | None
    style: str | None
    language: str | None
    method: str | None
    text: str | None
    prefix: str | None
    label: str | None
    all_versions: bool
    archived: bool | None
    limit: int | None
    after: str | VersionRecord | None


class _Shape(NamedTuple):
    """All that a statement depends on, so that it is built and compiled once."""

    required: int
    parameters: frozenset[str]
    all_versions: bool
    archived: bool | None
    any_leads: bool = False


def searchable(text: str) -> str:
    """Fold case and line breaks, so that a phrase is found however it was wrapped."""
    return " ".join(reduce(lambda folded, form: folded.replace(form, "i"), _TURKISH_I, fold(text)).split())


def search(
    reader: Reader, criteria: Criteria, words: Words = None, rarity: "Rarity | None" = None
) -> list[VersionRecord]:
    if unknown := criteria.keys() - Criteria.__annotations__.keys():
        raise TypeError(f"search() got an unexpected keyword argument {min(unknown)!r}")
    required = _keys("keywords", words)
    parameters = _parameters(criteria)
    required = list(dict.fromkeys([*required, *(fold(parameters[f]) for f in _FACETS if f in parameters)]))
    if rarity and len(required) > 1:
        required.sort(key=rarity)
    shape = _Shape(
        len(required), frozenset(parameters), bool(criteria.get("all_versions")), criteria.get("archived", False)
    )
    if rarity and not required and not shape.all_versions and (some := parameters.get("any_keywords")):
        shape = shape._replace(any_leads=sum(map(rarity, some)) < _COUNTED)
    parameters.update((f"keyword{index}", keyword) for index, keyword in enumerate(required))
    return _records(reader.rows(_statement(shape), parameters))


def versions_of(reader: Reader, key: str, version: int | None = None) -> list[VersionRecord]:
    parameters: dict[str, Any] = {"key": key, "version": version} if version else {"key": key}
    return _records(reader.rows(_statement(_Shape(0, frozenset(parameters), True, None)), parameters))


def keyword_counts(reader: Reader) -> dict[str, int]:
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


def _keys(what: str, words: Words) -> list[str]:
    if not isinstance(words, Iterable | None):
        raise PrompeterError(f"{what} must be a list of words, not {brief(words)}.")
    keys = [keyword_key(checked_text("keyword", word)) for word in split_commas(words) or ()]
    if len(keys) > limits.KEYWORDS:
        raise PrompeterError(f"{what} has {len(keys)} words, and the limit is {limits.KEYWORDS}.")
    return keys


def _parameters(criteria: Criteria) -> dict[str, Any]:
    parameters: dict[str, Any] = {}
    for name in ("any_keywords", "without"):
        if (words := criteria.get(name)) and (keys := _keys(name, words)):  # type: ignore[arg-type]
            parameters[name] = keys
    for facet, choices in _FACETS.items():
        if (value := criteria.get(facet)) is not None:
            try:
                parameters[facet] = choices.parse(value).value
            except ValueError as error:
                raise PrompeterError(f"{facet}: {error}") from None
    if text := criteria.get("text"):
        parameters["text"] = searchable(checked_text("text", text))
    if prefix := criteria.get("prefix"):
        start = fold(checked_text("prefix", prefix))
        parameters |= {"start": start, "end": start + _LAST_CHARACTER * limits.NAME_LENGTH}
    if (label := criteria.get("label")) not in (None, "latest"):
        parameters["label"] = label_key(str(label))
    if (limit := criteria.get("limit")) is not None:
        if type(limit) is not int or limit < 0:
            raise PrompeterError(f"limit must be a whole number from 0 up, not {brief(limit)}.")
        parameters["limit"] = min(limit, limits.VERSION)
    if after := criteria.get("after"):
        ref = parse_ref(after.ref if isinstance(after, VersionRecord) else after)
        parameters["after_key"] = ref.key
        if ref.version and criteria.get("all_versions"):
            parameters["after_version"] = ref.version
    return parameters


def _has(leader: Any, condition: Any) -> Any:
    other = keywords.alias()
    return exists().where(same_version(other, leader), condition(other.c.keyword))


def _lead(shape: _Shape) -> tuple[Any, Any, list[Any]]:
    """Choose the table whose index is read in the order of the results; the others are only probed.

    Returns it, what to select from, and the conditions on label, keywords and version that go with it.
    """
    required: list[Any] = [bindparam(f"keyword{index}") for index in range(shape.required)]
    leader: Any
    if "label" in shape.parameters:
        leader = labels.alias()
        conditions = [leader.c.label == bindparam("label")]
    elif required:
        leader = keywords.alias()
        conditions = [leader.c.keyword == required.pop(0)]
        conditions += [] if shape.all_versions else [leader.c.is_latest == true()]
    elif shape.any_leads:
        chosen = keywords.c.keyword.in_(bindparam("any_keywords", expanding=True)), keywords.c.is_latest == true()
        leader, conditions = select(keywords.c.name_key, keywords.c.version).where(*chosen).distinct().subquery(), []
    elif shape.all_versions:
        return versions, versions, []
    else:
        leader, conditions = select(names.c.name_key, names.c.latest.label("version")).subquery(), []
    conditions += [_has(leader, keyword.__eq__) for keyword in required]
    return leader, leader.join(versions, same_version(leader, versions)), conditions


def _of_name(column: Any) -> Any:
    # A subquery, since a join would double the time that PostgreSQL takes to plan a search.
    return select(column).where(names.c.name_key == versions.c.name_key).correlate(versions).scalar_subquery()


def _conditions(leader: Any, given: frozenset[str]) -> Iterator[Any]:
    key = leader.c.name_key
    if "any_keywords" in given:
        yield _has(leader, lambda keyword: keyword.in_(bindparam("any_keywords", expanding=True)))
    if "without" in given:
        yield ~_has(leader, lambda keyword: keyword.in_(bindparam("without", expanding=True)))
    for column in ("task", "style", "language", "version"):
        if column in given:
            yield versions.c[column] == bindparam(column)
    if "text" in given:  # `replace` is spelt alike in both databases, and knows no wildcards
        name = reduce(lambda folded, form: func.replace(folded, form, "i"), _TURKISH_I, key)
        yield or_(*(func.replace(text, bindparam("text"), "") != text for text in (name, versions.c.search_text)))
    if "key" in given:
        yield key == bindparam("key")
    if "start" in given:
        yield (key >= bindparam("start")) & (key < bindparam("end"))
    if "after_version" in given:
        yield tuple_(key, leader.c.version) > tuple_(bindparam("after_key"), bindparam("after_version"))
    elif "after_key" in given:
        yield key > bindparam("after_key")


@lru_cache(maxsize=256)
def _statement(shape: _Shape) -> Any:
    leader, source, conditions = _lead(shape)
    conditions += _conditions(leader, shape.parameters)
    archived = _of_name(names.c.archived)
    if shape.archived is not None:
        wanted = true() if shape.archived else false()
        conditions.append(archived == wanted)
        archived = wanted
    v = versions.c
    statement = (
        select(_of_name(names.c.name), v.version, v.digest, v.kind, v.description, v.keywords, LABELS_OF_VERSION)
        .add_columns(v.task, v.style, v.language, archived, v.author, v.message, v.created_at)
        .select_from(source)
        .where(*conditions)
        .order_by(leader.c.name_key, *([leader.c.version] if shape.all_versions else []))
    )
    return statement.limit(bindparam("limit", type_=Integer)) if "limit" in shape.parameters else statement


class Rarity:
    """Roughly how many names have a keyword, so that the rarest can lead. A stale count costs only time."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._counts: dict[str, int] = {}
        self._expires = 0.0

    def __call__(self, keyword: str) -> int:
        if monotonic() > self._expires or len(self._counts) > _COUNTED:
            self._counts, self._expires = {}, monotonic() + 60
        if (count := self._counts.get(keyword)) is None:
            count = self._counts[keyword] = self._reader.rows(_COUNT, {"keyword": keyword})[0][0]
        return int(count)


def _records(rows: Iterable[Any]) -> list[VersionRecord]:
    return [
        VersionRecord._make(
            (
                *row[:5],
                row[5].split("\n") if row[5] else [],
                sorted(row[6].split()) if row[6] else [],
                *row[7:-1],
                datetime.fromisoformat(row[-1]),
            )
        )
        for row in map(tuple, rows)
    ]
