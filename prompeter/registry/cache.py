"""The last answer to each ref and each folder."""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from itertools import count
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
MAX_CHARACTERS = 128 * limits.MIB
PIN_SECONDS = 5.0
"""How long a pinned version is served without asking. Only a purge by another process can outdate one."""

Members = dict[str, Prompt]
"""The prompts of a folder, by key. A stored one is never changed, only replaced."""
Facts = Mapping[str, LinkedTemplate | None]
"""What one selector, such as a label, means for some names, by key. None is nothing."""

_caches: WeakSet["RefCache"] = WeakSet()


def cache_key(ref: Ref) -> str:
    """Return the one spelling of a ref. The key of a folder ends in a slash."""
    return f"{ref.key}@{ref.selector}"


class Entry:
    __slots__ = ("answer", "fresh_until", "key", "own_write", "size", "updated_at")

    def __init__(self, key: str) -> None:
        self.key = key
        self.answer: Any = None
        """A `Prompt`, a folder's `Members`, or None if the ref was last found to mean nothing."""
        self.fresh_until = 0.0
        self.size = 0
        self.updated_at = 0
        self.own_write = (0, 0)
        """When this registry's own change last set the answer, and that change's place in the registry's order."""


class RefCache:
    """Keeps refs and folders in agreement, and never lets an older answer replace a newer one.

    Times are ticks of `clock`. `entries` may be read without the lock.
    """

    def __init__(self, label_ttl: float) -> None:
        self.entries: OrderedDict[str, Entry] = OrderedDict()
        """By `cache_key`, least recently updated first. Another spelling of a ref may share its entry."""
        self.clock = count(1).__next__
        self._label_ttl = label_ttl
        self._size = 0
        self._former_keys: dict[str, set[str]] = {}
        self.after_fork()
        forks.reset_in_child(self)
        _caches.add(self)

    def after_fork(self) -> None:
        self._lock = threading.Lock()

    def last(self, key: str) -> Any:
        entry = self.entries.get(key)
        return entry and entry.answer

    def fresh(self, key: str) -> Prompt | None:
        """Return a ref's answer if it need not be asked again yet."""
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
            for key, template in facts.items():
                entry = self.entries.get(f"{key}@{selector}")
                if entry and entry.updated_at > started_at and not _means(entry.answer, template):
                    return None
            answers, outdated = self._store(facts, selector, self._fresh_until(ref))
            if is_folder:
                self._store_folder(cache_key(ref), answers)
            return [Ref(key[:-1], key, label=ref.label) for key in outdated if key != ref.key]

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

    def learn_own_write(self, outcome: Outcome, started_at: int, *, lookups_are_running: bool) -> None:
        """Take in this registry's own change, so that neither `label_ttl` nor an outage shows the old state."""
        for event in outcome.events:
            if event.action == "purge":
                for cache in list(_caches):
                    cache._forget(fold(event.name), event.version)
            elif event.action == "rename":
                self._renamed(fold(event.subject or ""), event.name)
        releases = {event.label: event.release for event in outcome.events}
        written = [(key, label, target, releases[label]) for (key, label), target in outcome.targets.items()]
        written += ((template.key, "latest", template, template.version) for template in outcome.published)
        facts: dict[str, dict[str, LinkedTemplate | None]] = {}
        with self._lock:
            for present_key, selector, template, order in written if self.entries or lookups_are_running else ():
                for key in (present_key, *self._former_keys.get(present_key, ())):
                    if lookups_are_running or self._is_watched(key, selector):
                        entry = self._entry(f"{key}@{selector}")
                        # Two threads' changes may arrive here in the other order than they were committed in.
                        if entry.own_write[0] < started_at or entry.own_write[1] < (order or 0):
                            entry.own_write = self.clock(), order or 0
                            facts.setdefault(selector, {})[key] = template
            for selector, changed in facts.items():
                self._store(changed, selector, 0.0)

    def _store(self, facts: Facts, selector: str, fresh_until: float) -> tuple[dict[str, Prompt | None], list[str]]:
        """Set the answers of some refs, also in each folder that has them. Return the answers and those folders."""
        now, answers = self.clock(), {}
        patches: dict[str, dict[str, Prompt | None]] = {}
        for key, template in facts.items():
            entry = self._entry(f"{key}@{selector}")
            if not _means(entry.answer, template):
                self._replace(entry, Prompt(template) if template else None, len(template.document) if template else 0)
                if template and template.key != key:
                    self._former_keys.setdefault(template.key, set()).add(key)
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
        self._replace(self._entry(key), members or None, sum(len(unwrap(p).document) for p in members.values()))

    def _entry(self, key: str) -> Entry:
        if entry := self.entries.get(key):
            self.entries.move_to_end(key)
        else:
            entry = self.entries[key] = Entry(key)
        return entry

    def _replace(self, entry: Entry, answer: Prompt | Members | None, size: int) -> None:
        self._size += size - entry.size
        entry.fresh_until, entry.answer, entry.size = 0.0, answer, size

    def _evict(self) -> None:
        while len(self.entries) > MAX_ENTRIES or self._size > MAX_CHARACTERS:
            key, entry = self.entries.popitem(last=False)
            if key == entry.key:
                self._replace(entry, None, 0)

    def _is_watched(self, key: str, selector: str) -> bool:
        return any(f"{each}@{selector}" in self.entries for each in (key, *_folders_of(key)))

    def _forget(self, name_key: str, version: int | None) -> None:
        """Drop a purged version. Every cache in the process does, since it may have held a secret."""
        with self._lock:
            # The first of these outdates a lookup that has just read the version.
            self._store({name_key: None}, str(version), 0.0)
            for held_as in (name_key, *self._former_keys.get(name_key, ())):
                for key, selector, template in self._answers_from(held_as):
                    if template.version == version:
                        self._store({key: None}, selector, 0.0)

    def _renamed(self, old_key: str, name: str) -> None:
        with self._lock:
            self._former_keys[fold(name)] = {old_key, *self._former_keys.pop(old_key, ())} - {fold(name)}
            for key, selector, template in self._answers_from(old_key):
                self._store({key: template.stored_as(name, template.version, template.dependencies)}, selector, 0.0)

    def _answers_from(self, name_key: str) -> list[tuple[str, str, LinkedTemplate]]:
        """Return the key, selector and answer of each ref that leads to some version of a name."""
        answers = (
            (entry.key, unwrap(entry.answer)) for entry in self.entries.values() if isinstance(entry.answer, Prompt)
        )
        return [
            (ref.partition("@")[0], ref.partition("@")[2], template)
            for ref, template in answers
            if template.key == name_key
        ]


def _means(answer: Prompt | None, template: LinkedTemplate | None) -> bool:
    if answer is None or template is None:
        return answer is None and template is None
    return (linked := unwrap(answer)) is template or linked == template


def _folders_of(key: str) -> Iterator[str]:
    while "/" in key:
        key = key.rpartition("/")[0]
        yield f"{key}/"
