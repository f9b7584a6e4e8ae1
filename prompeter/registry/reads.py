"""The methods of a registry that only read. What a plain `get` does not need is imported where it is used."""

from __future__ import annotations

from heapq import merge
from operator import attrgetter
from time import monotonic
from typing import TYPE_CHECKING, Self, Unpack

from prompeter.errors import InvalidArgumentError, NotFoundError, brief
from prompeter.names import Ref, label_key, parse_ref
from prompeter.prompt.options import RenderOptions
from prompeter.prompt.prompt import Prompt
from prompeter.registry.arguments import parse_name, parse_time
from prompeter.registry.cached_reads import CachedReads
from prompeter.registry.database_backend import DatabaseBackend
from prompeter.storage.query import Criteria, Query, Words, checked_count

if TYPE_CHECKING:
    from collections.abc import Iterable
    from datetime import datetime

    from prompeter.limits import Limits
    from prompeter.prompt.linked import LinkedTemplate
    from prompeter.registry.backend import Backend
    from prompeter.render.values import Filters
    from prompeter.storage.records import Dependent, Event, LabelRecord, Release, VersionRecord
    from prompeter.storage.urls import Address
    from prompeter.templates.cases import Case


class ReadingRegistry:
    def __init__(
        self,
        db: Address = None,
        *,
        filters: Filters | None = None,
        label_ttl: float = 0,
        log_level: int | str | None = None,
        limits: Limits | None = None,
    ) -> None:
        if not isinstance(label_ttl, int | float) or not label_ttl >= 0:
            raise InvalidArgumentError(f"label_ttl must be a number of seconds from 0 up, not {brief(label_ttl)}.")
        self._options = RenderOptions.of(filters, log_level, limits)
        self._backend: Backend = DatabaseBackend(db, self._options)
        self._cached = CachedReads(self._backend, label_ttl)
        self._entries = self._cached.cache.entries

    def close(self) -> None:
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._backend.label}>"

    def get(self, ref: str, *, at: datetime | str | None = None) -> Prompt:
        """Return the prompt that a ref means, or meant `at` some time.

        A ref that was read before is answered within a second, if need be with the last answer.
        """
        if at is not None:
            return self.get(str(self._pinned_at(ref, at)))
        try:
            entry = self._entries[ref]
            prompt: Prompt = entry.answer
            if monotonic() < entry.fresh_until and prompt is not None:
                return prompt
        except (KeyError, TypeError):
            pass
        return self._cached.get(ref)

    async def aget(self, ref: str, *, at: datetime | str | None = None) -> Prompt:
        """Like `get`, without blocking the event loop."""
        if at is not None:
            from asyncio import to_thread

            return await to_thread(self.get, ref, at=at)
        return await self._cached.aget(ref)

    def _pinned_at(self, ref: str, at: datetime | str) -> Ref:
        parsed, moment = parse_ref(ref), parse_time(at)
        return parsed if parsed.pinned else self._backend.pinned_at(parsed, moment)

    def resolve(self, refs: Iterable[str]) -> list[Prompt | NotFoundError]:
        """Return what each ref means in one consistent state, or why it means nothing. Never a cached answer."""
        parsed = list(map(_parse_or_explain, refs))
        found = iter(self._backend.resolve([ref for ref in parsed if isinstance(ref, Ref)]))
        answers = (next(found) if isinstance(ref, Ref) else ref for ref in parsed)
        return [answer if isinstance(answer, NotFoundError) else Prompt(answer) for answer in answers]

    def search(self, keywords: Words = None, **criteria: Unpack[Criteria]) -> list[VersionRecord]:
        """Return each name's latest version that meets all criteria, in the order of the names.

        `keywords` must all be there, one of `any_keywords`, and none of `without`. `label`, `digest` or
        `all_versions` looks at other versions. `archived` is False, True for only those, or None for both.
        For the next page, pass the last record as `after`.
        """
        return self._backend.search(Query.of(keywords, criteria))

    async def asearch(self, keywords: Words = None, **criteria: Unpack[Criteria]) -> list[VersionRecord]:
        """Like `search`, without blocking the event loop."""
        from asyncio import to_thread

        return await to_thread(self.search, keywords, **criteria)

    def versions(self, name: str) -> list[VersionRecord]:
        """Return a name's versions, oldest first."""
        return self._backend.versions(parse_name(name))

    def record(self, ref: str, *, at: datetime | str | None = None) -> VersionRecord:
        """Return who published a version, when and why, and its labels."""
        return self._backend.record(parse_ref(ref) if at is None else self._pinned_at(ref, at))

    def keywords(self) -> dict[str, int]:
        """Return each keyword and tag, folded and with aliases resolved, and how many listed names have it."""
        return self._backend.keywords()

    def labels(self, name: str | None = None) -> list[LabelRecord]:
        """Return where the labels of one name, or of all, point."""
        return self._backend.labels(parse_name(name) if name else None)

    def history(self, name: str) -> list[Event]:
        """Return all that was done to a name other than publishing, oldest first."""
        return self._backend.history(parse_name(name))

    def log(self, name: str) -> list[VersionRecord | Event]:
        """Return a name's versions and its history in one list, oldest first."""
        return list(merge(self.versions(name), self.history(name), key=attrgetter("created_at")))

    def releases(
        self, label: str | None = None, *, limit: int | None = None, before: int | None = None
    ) -> list[Release]:
        """Return releases of one label or all, newest first. For the next page, pass the last number as `before`."""
        return self._backend.releases(
            None if label is None else label_key(label),
            None if limit is None else checked_count("limit", limit),
            None if before is None else checked_count("before", before),
        )

    def dependents(self, name: str) -> list[Dependent]:
        """Return the latest and labelled versions that build on a name, directly or not."""
        return self._backend.dependents(parse_name(name))

    def cases(self, name: str) -> list[Case]:
        """Return the cases of a name. They belong to all its versions."""
        from prompeter.templates.cases import validate_cases

        ref = parse_name(name)
        if stored := self._backend.cases([ref.key]).get(ref.key):
            return validate_cases(stored.cases())
        self._backend.labels(ref)  # This raises if there is no such name.
        return []

    def _fetch(self, ref: Ref) -> LinkedTemplate:
        """Return a base for linking: what the ref means now, and never a last answer."""
        try:
            return self._backend.lookup(ref)
        except NotFoundError as error:
            if error.code != "registry_not_found":
                raise
        from prompeter.prompt.linking import nothing_stored

        return nothing_stored(ref)


def _parse_or_explain(ref: str) -> Ref | NotFoundError:
    try:
        return parse_ref(ref)
    except NotFoundError as error:
        return error
