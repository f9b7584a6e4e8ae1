"""The last answer to each ref and each folder."""

import threading
from collections import OrderedDict
from collections.abc import Collection, Iterator, Mapping
from itertools import chain, count
from time import monotonic
from typing import Any
from weakref import WeakSet

from prompeter import limits
from prompeter.names import Ref, fold
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.prompt import Prompt, unwrap
from prompeter.registry.changes import Outcome
from prompeter.storage import forks

MAX_ENTRIES = 10_000
"""How many refs and folders that callers have asked for are kept, and also how many other refs."""
MAX_CHARACTERS = 128 * limits.MIB
PIN_SECONDS = 5.0
"""How long a pinned version is served without asking. Only a purge by another process can outdate one."""

Members = dict[str, Prompt]
"""The prompts of a folder, by key. A stored one is never changed, only replaced."""
Facts = Mapping[str, LinkedTemplate | None]
"""What one selector, such as a label, means for some names, by key. None says that it means no version."""

_caches: WeakSet["RefCache"] = WeakSet()


def cache_key(ref: Ref) -> str:
    """Return the one spelling of a ref. The key of a folder ends in a slash."""
    return f"{ref.key}@{ref.selector}"


class Entry:
    __slots__ = ("answer", "fresh_until", "key", "size", "updated_at")

    def __init__(self, key: str) -> None:
        self.key = key
        self.answer: Any = None
        """A `Prompt`, a folder's `Members`, or None if the ref was last found to mean nothing."""
        self.fresh_until = 0.0
        self.size = 0
        self.updated_at = 0


class RefCache:
    """Keeps refs and folders in agreement, and never lets an older answer replace a newer one.

    Times are ticks of `clock`. `entries` may be read without the lock.
    """

    def __init__(self, label_ttl: float) -> None:
        self.entries: OrderedDict[str, Entry] = OrderedDict()
        """What callers have asked for, by `cache_key`, least recently updated first. Spellings may share an entry."""
        self._unasked: OrderedDict[str, Entry] = OrderedDict()
        """The refs that came with a folder or a change. They never push out what was asked for."""
        self._outdated_at: dict[str, int] = {}
        """When each name was last purged from or renamed. A lookup that started earlier may have read the old row."""
        self.clock = count(1).__next__
        self._label_ttl = label_ttl
        self._size = 0
        self.after_fork()
        forks.reset_in_child(self)
        _caches.add(self)

    def after_fork(self) -> None:
        self._lock = threading.Lock()

    def last(self, key: str) -> Any:
        entry = self.find(key)
        return entry and entry.answer

    def find(self, key: str) -> Entry | None:
        return self.entries.get(key) or self._unasked.get(key)

    def fresh(self, key: str) -> Prompt | None:
        """Note that a caller asks for a ref, and return its answer if that need not be looked up again yet."""
        if key in self._unasked:
            with self._lock:
                self._entry(key, asked=True)
                self._evict()
        entry = self.entries.get(key)
        return entry.answer if entry and monotonic() < entry.fresh_until else None

    def add_spelling(self, text: str, key: str) -> None:
        """Let `Registry.get` find a fresh answer by the text that it was given."""
        with self._lock:
            if (entry := self.entries.get(key)) and entry.fresh_until:
                self.entries[text] = entry

    def learn(self, ref: Ref, facts: Facts, started_at: int) -> list[Ref] | None:
        """Store what a lookup found, and return the folders whose last answer it has shown to be out of date.

        Return None and store nothing if something else was learnt while the lookup ran: either could be the newer.
        """
        selector = ref.selector
        with self._lock:
            if is_folder := ref.key.endswith("/"):
                facts = dict.fromkeys(self.last(cache_key(ref)) or ()) | dict(facts)
            if self._contradicts(facts, selector, started_at):
                return None
            if facts:
                self._entry(cache_key(ref), asked=True)
            answers, outdated = self._store(facts, selector, self._fresh_until(ref))
            if is_folder and facts:
                self._store_folder(cache_key(ref), answers)
                self._evict()
            return [Ref(key[:-1], key, label=ref.label) for key in outdated if key != ref.key]

    def learn_written(self, label: str | None, facts: Facts, started_at: float) -> list[Ref] | None:
        """Like `learn`, for what a label or else `latest` means after this registry's own change."""
        with self._lock:
            if self._contradicts(facts, label or "latest", started_at):
                return None
            return [Ref(key[:-1], key, label=label) for key in self._store(facts, label or "latest", 0.0)[1]]

    def _contradicts(self, facts: Facts, selector: str, since: float) -> bool:
        for key, template in facts.items():
            entry = self.find(f"{key}@{selector}")
            if entry and entry.updated_at > since and not _means(entry.answer, template):
                return True
            if self._outdated_at.get(key, 0) > since:
                return True
        return False

    def confirm(self, ref: Ref, key: str, answer: Prompt) -> bool:
        """Note that a ref was found to mean what it did. Return False if the cache has learnt otherwise meanwhile."""
        with self._lock:
            if self.last(key) is not answer:
                return False
            entry = self._entry(key)
            entry.updated_at, entry.fresh_until = self.clock(), self._fresh_until(ref)
            return True

    def _fresh_until(self, ref: Ref) -> float:
        ttl = PIN_SECONDS if ref.pinned else self._label_ttl
        return monotonic() + ttl if ttl else 0.0

    def refs_for(self, label: str, keys: Collection[str]) -> list[Ref]:
        """Return the refs with this label that callers have had an answer to, and that concern these names.

        Folders come first, since their members are read with them.
        """
        folders = {folder for key in keys for folder in _folders_of(key)}
        with self._lock:
            answered = [
                (e.key.partition("@"), e.answer) for text, e in self.entries.items() if text == e.key and e.answer
            ]
        refs = (
            Ref(key.rstrip("/"), key, label=label)
            for (key, _, selector), answer in answered
            if selector == label
            and (key in folders or key in keys or (type(answer) is Prompt and fold(answer.name) in keys))
        )
        return sorted(refs, key=lambda ref: not ref.key.endswith("/"))

    def clear(self) -> None:
        with self._lock:
            for entry in chain(self.entries.values(), self._unasked.values()):
                self._replace(entry, None, 0)

    def learn_purges_and_renames(self, outcome: Outcome) -> None:
        for event in outcome.events:
            if event.action == "purge":
                for cache in list(_caches):
                    cache._forget(_all_keys(fold(event.name), outcome), event.version)
            elif event.action == "rename":
                self._renamed(_all_keys(fold(event.name), outcome), event.name)

    def watched_moves(self, outcome: Outcome, running_keys: Collection[str]) -> dict[str | None, Facts]:
        """Return what a change did to the refs that are cached or being looked up, by label; None is `latest`."""
        if not (self.entries or self._unasked or running_keys):
            return {}
        moves: dict[str | None, dict[str, LinkedTemplate | None]] = {}
        published = (((template.key, None), template) for template in outcome.published)
        with self._lock:
            for (present_key, label), template in chain(outcome.targets.items(), published):
                for key in _all_keys(present_key, outcome):
                    holders = (f"{each}@{label or 'latest'}" for each in (key, *_folders_of(key)))
                    if any(holder in running_keys or self.find(holder) for holder in holders):
                        moves.setdefault(label, {})[key] = template
        return dict(moves)

    def _store(self, facts: Facts, selector: str, fresh_until: float) -> tuple[dict[str, Prompt | None], list[str]]:
        """Set the answers of some refs, also in each folder that has them. Return the answers and those folders."""
        now, answers = self.clock(), {}
        patches: dict[str, dict[str, Prompt | None]] = {}
        for key, template in facts.items():
            entry = self._entry(f"{key}@{selector}")
            # A new entry may stand for one that was evicted, while a folder still holds its answer.
            if not entry.updated_at or not _means(entry.answer, template):
                self._replace(entry, Prompt(template) if template else None, len(template.document) if template else 0)
                for folder in _folders_of(key):
                    if (members := self.last(f"{folder}@{selector}")) and not _means(members.get(key), template):
                        patches.setdefault(folder, {})[key] = entry.answer
            entry.updated_at, entry.fresh_until, answers[key] = now, fresh_until if template else 0.0, entry.answer
        for folder, patch in patches.items():
            self._store_folder(f"{folder}@{selector}", (self.last(f"{folder}@{selector}") or {}) | patch)
        self._evict()
        return answers, list(patches)

    def _store_folder(self, key: str, answers: Mapping[str, Prompt | None]) -> None:
        members = {member: prompt for member, prompt in answers.items() if prompt}
        size = sum(len(unwrap(prompt).document) for prompt in members.values())
        if size > MAX_CHARACTERS:  # It would push out everything else, and then be evicted itself.
            members, size = {}, 0
        self._replace(self._entry(key, asked=True), members or None, size)

    def _entry(self, key: str, *, asked: bool = False) -> Entry:
        """Return an entry as the most recent one, and make it if need be."""
        pool = self.entries if asked or key in self.entries else self._unasked
        if entry := pool.get(key):
            pool.move_to_end(key)
        else:
            entry = pool[key] = self._unasked.get(key) or Entry(key)
            if asked:
                self._unasked.pop(key, None)
        return entry

    def _replace(self, entry: Entry, answer: Prompt | Members | None, size: int) -> None:
        self._size += size - entry.size
        entry.fresh_until, entry.answer, entry.size = 0.0, answer, size

    def _evict(self) -> None:
        for pool in (self._unasked, self.entries):
            while pool and (len(pool) > MAX_ENTRIES or self._size > MAX_CHARACTERS):
                key, entry = pool.popitem(last=False)
                if key == entry.key:
                    self._replace(entry, None, 0)

    def _forget(self, name_keys: set[str], version: int | None) -> None:
        """Drop a purged version. Every cache in the process does, since it may have held a secret."""
        with self._lock:
            self._outdated_at |= dict.fromkeys(name_keys, self.clock())
            for (key, selector), template in self._answers_from(name_keys).items():
                if template.version == version:
                    self._store({key: None}, selector, 0.0)

    def _renamed(self, name_keys: set[str], name: str) -> None:
        with self._lock:
            self._outdated_at |= dict.fromkeys(name_keys, self.clock())
            for (key, selector), template in self._answers_from(name_keys).items():
                self._store({key: template.stored_as(name, template.version, template.dependencies)}, selector, 0.0)

    def _answers_from(self, name_keys: set[str]) -> dict[tuple[str, str], LinkedTemplate]:
        """Return the answers to the refs with these keys, those in folders too, by key and selector."""
        found = {}
        for entry in chain(self.entries.values(), self._unasked.values()):
            key, _, selector = entry.key.partition("@")
            prompts = entry.answer if isinstance(entry.answer, dict) else {key: entry.answer}
            for name_key in name_keys:
                if prompt := prompts.get(name_key):
                    found[name_key, selector] = unwrap(prompt)
        return found


def _all_keys(present_key: str, outcome: Outcome) -> set[str]:
    return {present_key, *outcome.former_keys.get(present_key, ())}


def _means(answer: Prompt | None, template: LinkedTemplate | None) -> bool:
    if answer is None or template is None:
        return answer is None and template is None
    return (linked := unwrap(answer)) is template or linked == template


def _folders_of(key: str) -> Iterator[str]:
    while "/" in key:
        key = key.rpartition("/")[0]
        yield f"{key}/"
