"""The criteria of a search, checked and put into the form in which they are stored."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple, TypedDict

from prompeter import limits
from prompeter.errors import InvalidArgumentError, brief
from prompeter.names import fold, label_key, parse_ref
from prompeter.storage.indexing import searchable
from prompeter.storage.records import VersionRecord
from prompeter.templates.category import Choice, Language, PromptMethod, PromptStyle, PromptTask, keyword_key
from prompeter.templates.model import split_commas, storable

Words = str | Iterable[str] | None

_MOST_WORDS = 6

_FACETS: dict[str, type[Choice]] = {
    "task": PromptTask,
    "style": PromptStyle,
    "language": Language,
    "method": PromptMethod,
}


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
    digest: str | None
    label: str | None
    all_versions: bool
    archived: bool | None
    limit: int | None
    after: str | VersionRecord | None


class Query(NamedTuple):
    keywords: list[str]
    """All of these are required. Each category value is among them, since it is indexed as a keyword."""
    filters: dict[str, Any]
    """The other criteria that were given, by the name of their parameter in `search`'s statements."""
    all_versions: bool = False
    archived: bool | None = False

    @classmethod
    def of(cls, words: Words, criteria: Criteria) -> "Query":
        if unknown := criteria.keys() - Criteria.__annotations__.keys():
            raise TypeError(f"search() got an unexpected keyword argument {min(unknown)!r}")
        filters = _filters(criteria)
        keywords = [*_keys("keywords", words), *(fold(filters[facet]) for facet in _FACETS if facet in filters)]
        # A digest in a log may be that of any version, also of a name that has been archived since.
        by_digest = "digest" in filters
        all_versions = by_digest or bool(criteria.get("all_versions"))
        if after := criteria.get("after"):
            ref = parse_ref(after.ref if isinstance(after, VersionRecord) else after)
            filters["after_key"] = ref.key
            if ref.version and all_versions:
                filters["after_version"] = ref.version
        return cls(
            list(dict.fromkeys(keywords)), filters, all_versions, criteria.get("archived", None if by_digest else False)
        )

    def with_words(self, typed: str) -> "Query":
        """Also require each of the longest few words of a text, in any order and with any kind of quotation mark."""
        words = sorted(re.findall(r"[^\s'\"‘’“”]+", searchable(checked_text("text", typed))), key=len, reverse=True)
        return self._replace(filters=self.filters | {f"text{n}": word for n, word in enumerate(words[:_MOST_WORDS])})


def checked_text(what: str, text: str) -> str:
    """Refuse an argument that one of the databases could not hold."""
    if not isinstance(text, str):
        raise InvalidArgumentError(f"the {what} must be text, not {brief(text)}.")
    try:
        return storable(text)
    except ValueError as error:
        raise InvalidArgumentError(f"the {what} {str(error).partition('. ')[0]}.", hint="Remove it.") from None


def checked_count(what: str, number: int) -> int:
    """Refuse what is no count, and cap one that is larger than the databases' integers."""
    if type(number) is not int or number < 0:
        raise InvalidArgumentError(f"{what} must be a whole number from 0 up, not {brief(number)}.")
    return min(number, limits.VERSION)


def _keys(what: str, words: Words) -> list[str]:
    if not isinstance(words, Iterable | None):
        raise InvalidArgumentError(f"{what} must be a list of words, not {brief(words)}.")
    keys = [keyword_key(checked_text("keyword", word)) for word in split_commas(words) or ()]
    if len(keys) > limits.KEYWORDS:
        raise InvalidArgumentError(f"{what} has {len(keys)} words, and the limit is {limits.KEYWORDS}.")
    return keys


def _filters(criteria: Criteria) -> dict[str, Any]:
    filters: dict[str, Any] = {}
    for name, words in (("any_keywords", criteria.get("any_keywords")), ("without", criteria.get("without"))):
        if words and (keys := _keys(name, words)):
            filters[name] = keys
    for facet, choices in _FACETS.items():
        if (value := criteria.get(facet)) is not None:
            try:
                filters[facet] = choices.parse(value).value
            except ValueError as error:
                raise InvalidArgumentError(f"{facet}: {error}") from None
    if text := criteria.get("text"):
        filters["text"] = searchable(checked_text("text", text))
    if prefix := criteria.get("prefix"):
        filters["prefix"] = fold(checked_text("prefix", prefix))
    if (digest := criteria.get("digest")) is not None:
        filters["digest"] = checked_text("digest", digest).strip().lower().removeprefix("sha256:")
        if not re.fullmatch(r"[0-9a-f]{8,64}", filters["digest"]):
            raise InvalidArgumentError(f"a digest is 8 to 64 hex digits, not {brief(digest)}.")
    if (label := criteria.get("label")) not in (None, "latest"):
        filters["label"] = label_key(str(label))
    if (limit := criteria.get("limit")) is not None:
        filters["limit"] = checked_count("limit", limit)
    return filters
