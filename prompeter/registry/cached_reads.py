"""Answers `get`, `aget` and `prompt_set` from the backend, or from memory when that is too slow or fails."""

import math
from collections.abc import Collection
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from prompeter.errors import AccessError, DatabaseError, NotFoundError, UnavailableError
from prompeter.names import Ref, parse_ref
from prompeter.prompt.prompt import Prompt, unwrap
from prompeter.registry.backend import Backend
from prompeter.registry.cache import Facts, Members, RefCache, cache_key
from prompeter.registry.changes import Outcome
from prompeter.registry.lookups import SharedLookups
from prompeter.registry.outage import Outage

WAIT_SECONDS = 0.7
"""How long a caller waits for the backend when there is a last answer to give."""
_TRIES = 3


class CachedReads:
    def __init__(self, backend: Backend, label_ttl: float) -> None:
        self.cache = RefCache(label_ttl)
        self._backend = backend
        self._lookups = SharedLookups()
        self._outage = Outage(backend.label)

    def get(self, text: str) -> Prompt:
        key = cache_key(ref := parse_ref(text))
        prompt: Prompt = self.cache.fresh(key) or self._confirmed(ref, key) or self._ask(ref, key)
        if text != key:
            self.cache.add_spelling(text, key)
        return prompt

    def at_once(self, text: str) -> Prompt | None:
        """Return the answer to a ref if that takes no wait."""
        key = cache_key(ref := parse_ref(text))
        return self.cache.fresh(key) or self._confirmed(ref, key)

    def folder(self, folder: Ref) -> Members:
        members: Members = self._ask(folder, cache_key(folder))
        return members

    async def aget(self, text: str) -> Prompt:
        key = cache_key(ref := parse_ref(text))
        prompt: Prompt = self.cache.fresh(key) or await self._ask_async(ref, key)
        return prompt

    async def afolder(self, folder: Ref) -> Members:
        members: Members = await self._ask_async(folder, cache_key(folder))
        return members

    async def _ask_async(self, ref: Ref, key: str) -> Any:
        import asyncio

        last, result = self.cache.last(key), None
        if last is None:
            result = await asyncio.wrap_future(self._lookups.submit(key, partial(self._look_up, ref, key)))
        elif future := self._refresh(ref, key):
            try:
                result = await asyncio.wait_for(asyncio.wrap_future(future), WAIT_SECONDS)
            except TimeoutError:
                result = self._gave_up(future)
        return self._answer(key, last, result)

    def wrote(self, outcome: Outcome, started_at: int) -> None:
        """Take in this registry's own change, so that neither `label_ttl` nor an outage shows the old state."""
        self._outage.ended()
        self.cache.learn_purges_and_renames(outcome)
        for label, written in self.cache.watched_moves(outcome, self._lookups.running_keys()).items():
            if self.cache.learn_written(label, written, started_at) is None:
                self._read_after_race(label, written)

    def read_again(self, label: str, keys: Collection[str]) -> None:
        """Bring the last answers up to date after another process has moved a label on these names."""
        for ref in self.cache.refs_for(label, keys):
            try:
                self._look_up(ref, cache_key(ref), follow_up=False)
            except DatabaseError as error:
                if _is_failure(error):
                    raise

    def _read_after_race(self, label: str | None, written: Facts) -> None:
        """Read refs again after a lookup has contradicted our change. It may have run before the commit or after."""
        facts, refs = written, [Ref(key, key, label=label) for key in written]
        with suppress(AccessError, DatabaseError):
            for _ in range(_TRIES):
                started_at = self.cache.clock()
                found = zip(written, self._backend.resolve(refs), strict=True)
                facts = {key: None if isinstance(answer, NotFoundError) else answer for key, answer in found}
                if (outdated := self.cache.learn_written(label, facts, started_at)) is not None:
                    if facts != written:
                        self._read_whole(outdated)
                    return
        self.cache.learn_written(label, facts, math.inf)  # Most such lookups ran before the commit.

    def _confirmed(self, ref: Ref, key: str) -> Prompt | None:
        """Check the last answer in this thread, if the backend can. Waking another takes longer than a local query."""
        last: Prompt | None = self.cache.last(key)
        if last is None or self._outage.is_on or not self._backend.confirms(ref, unwrap(last)):
            return None
        return last if self.cache.confirm(ref, key, last) else None

    def _ask(self, ref: Ref, key: str) -> Any:
        last, result = self.cache.last(key), None
        if last is None:
            result = self._lookups.run(key, partial(self._look_up, ref, key))
        elif future := self._refresh(ref, key):
            try:
                result = future.result(WAIT_SECONDS)
            except TimeoutError:
                result = self._gave_up(future)
        return self._answer(key, last, result)

    def _refresh(self, ref: Ref, key: str) -> Future[Any] | None:
        """Start a lookup of a known ref, unless there is little hope that it will answer in time."""
        if self._lookups.age(key) > WAIT_SECONDS or not self._outage.may_ask():
            return None
        return self._lookups.submit(key, partial(self._look_up, ref, key))

    def _gave_up(self, future: Future[Any]) -> Any:
        if future.done():  # It was this thread, or its event loop, that was held up.
            return future.result()
        message = f"{self._backend.label}: no answer within {WAIT_SECONDS} seconds."
        self._outage.failed(UnavailableError(message, code="database_timeout"))
        return None

    def _answer(self, key: str, last: Any, result: Any) -> Any:
        """Return a lookup's result, or the last answer if it failed. `result` is None if nobody waited for it."""
        if result is None or (last is not None and _is_failure(result)):
            self._outage.served_from_memory()
        elif isinstance(result, Exception):
            raise result
        else:
            last = result
        # The cache may have learnt something newer meanwhile, such as this registry's own rollback.
        entry = self.cache.find(key)
        if entry and entry.answer is None and last is not result:
            raise NotFoundError(f"{key} was removed just now.", code="version_not_found")
        return (entry and entry.answer) or last

    def _look_up(self, ref: Ref, key: str, *, follow_up: bool = True) -> Prompt | Members | NotFoundError:
        for _ in range(_TRIES):
            started_at = self.cache.clock()
            facts, missing = self._query(ref, self.cache.last(key))
            if (outdated := self.cache.learn(ref, facts, started_at)) is not None:
                break
        if outdated and follow_up:
            self._read_whole(outdated)
        if missing:
            return missing
        answer: Prompt | Members | None = self.cache.last(key)
        if answer is not None:
            return answer
        prompts = {member: Prompt(template) for member, template in facts.items() if template}
        return prompts if ref.key.endswith("/") else prompts[ref.key]

    def _read_whole(self, folders: list[Ref]) -> None:
        """Read folders that now mix two states, while the backend is known to answer."""
        for folder in folders:
            with suppress(AccessError, DatabaseError):
                self._look_up(folder, cache_key(folder), follow_up=False)

    def _query(self, ref: Ref, last: Any) -> tuple[Facts, NotFoundError | None]:
        is_folder, missing = ref.key.endswith("/"), None
        facts: Facts
        try:
            if is_folder:
                facts = self._backend.lookup_folder(ref, known=last is not None)
            else:
                facts = {ref.key: self._backend.lookup(ref, last and unwrap(last))}
        except DatabaseError as error:
            if last is not None and _is_failure(error):
                self._outage.failed(error)
            raise
        except AccessError:  # Whoever has been shut out gets nothing from memory either, not even in a later outage.
            self.cache.clear()
            self._outage.ended()
            raise
        except NotFoundError as error:
            # Only a ref that was known gets an entry, or mistyped refs could push the answers out of the cache.
            facts, missing = {ref.key: None} if last and not is_folder else {}, error
        self._outage.ended()
        return facts, missing


def _is_failure(result: object) -> bool:
    """Return whether the backend could not say what a ref means. A damaged version is an answer, and is refused."""
    return isinstance(result, DatabaseError) and result.code != "version_damaged"
