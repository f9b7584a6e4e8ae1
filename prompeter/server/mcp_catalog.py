"""Which prompts an MCP client is offered, and under which names."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from hashlib import sha256

from mcp import types

from prompeter import limits
from prompeter.errors import NotFoundError, UnavailableError, brief, did_you_mean
from prompeter.names import fold
from prompeter.prompt.prompt import Prompt, unwrap
from prompeter.registry.reads import ReadingRegistry
from prompeter.server.mcp_prompts import described
from prompeter.storage.records import VersionRecord

LISTED_TAG = "mcp"
"""Keeps a prompt in the list although others build on it."""

_REJECTED = re.compile(r"[^A-Za-z0-9_.-]")


class Catalog:
    """Each call reads the registry again. While that is away, what was answered before is answered still."""

    def __init__(self, registry: ReadingRegistry, label: str) -> None:
        self._registry, self._label = registry, label
        self._names: dict[str, str] = {}
        self._loaded: dict[tuple[str, str], Prompt] = {}
        self._last: list[types.Prompt] | None = None

    def listing(self) -> list[types.Prompt]:
        try:
            self._last = self._read_listing()
        except UnavailableError:
            if self._last is None:
                raise
        return self._last

    def get(self, name: str) -> Prompt:
        """A name means what it meant in the last list, which is what the client has shown."""
        if name not in self._names:
            self._search()
        if (ours := self._names.get(name)) is None:
            message = f"there is no prompt {brief(name)} with the label {self._label!r}."
            raise NotFoundError(message + did_you_mean(name, self._names), code="name_not_found")
        return self._registry.get(f"{ours}@{self._label}")

    def _search(self) -> dict[str, VersionRecord]:
        records = {record.name: record for record in self._registry.search(label=self._label)}
        self._names = names = client_names(records)
        return {name: records[ours] for name, ours in names.items()}

    def _read_listing(self) -> list[types.Prompt]:
        records = self._search()
        prompts = self._load(list(records.values()))
        bases = {base.key for prompt in prompts.values() for base in unwrap(prompt).lineage()[:-1]}
        return [
            described(name, prompt)
            for name, record in records.items()
            if (prompt := prompts.get((record.ref, record.digest)))
            and (fold(record.name) not in bases or LISTED_TAG in map(fold, (*record.tags, *record.keywords)))
            and not unwrap(prompt).interface.filters  # Only the application has those.
        ]

    def _load(self, records: Sequence[VersionRecord]) -> dict[tuple[str, str], Prompt]:
        """Return the versions by ref and digest. Only those that the last list lacked are read."""
        known, wanted = self._loaded, [(record.ref, record.digest) for record in records]
        loaded = {key: known[key] for key in wanted if key in known}
        new = [key for key in wanted if key not in known]
        for start in range(0, len(new), limits.PAGE_SIZE):
            batch = new[start : start + limits.PAGE_SIZE]
            found = zip(batch, self._registry.resolve(ref for ref, _ in batch), strict=True)
            loaded |= {key: prompt for key, prompt in found if isinstance(prompt, Prompt)}
        self._loaded = loaded
        return loaded


def client_names(names: Iterable[str]) -> dict[str, str]:
    """Return each name by the form that every client accepts, in which ``support/faq`` is ``support.faq``.

    A name that needs no change keeps it. Another ends in a hash of itself if it would lose a character or collide.
    """
    dotted = {name: name.replace("/", ".") for name in names}
    uses = Counter(map(fold, dotted.values()))
    found = {}
    for name, theirs in dotted.items():
        if _REJECTED.search(theirs) or (theirs != name and uses[fold(theirs)] > 1):
            theirs = f"{_REJECTED.sub('_', theirs)}-{sha256(fold(name).encode()).hexdigest()[:8]}"
            while uses[fold(theirs)]:
                theirs += "_"
            uses[fold(theirs)] += 1
        found[theirs] = name
    return found
