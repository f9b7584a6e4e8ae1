"""Compares the pins of a lock file with a registry, or with template files."""

import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from prompeter.errors import NotFoundError, TemplateError
from prompeter.files.folder import Folder
from prompeter.lock.format import Pin
from prompeter.lock.source import Source
from prompeter.names import parse_ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.prompt import Prompt
from prompeter.templates.document import to_document

logger = logging.getLogger("prompeter")


class Drift(NamedTuple):
    name: str
    version: int | None
    reason: str

    def __str__(self) -> str:
        return f"{self.name}@{self.version}: {self.reason}"


def against_registry(pins: Sequence[Pin], registry: Source) -> list[Drift]:
    found = registry.resolve([*(prompt.ref for _, prompt in pins), *(str(ref) for ref, _ in pins)])
    reasons = map(_registry_drift, pins, found, found[len(pins) :])
    return [Drift(p.name, p.version, reason) for (_, p), reason in zip(pins, reasons, strict=True) if reason]


def _registry_drift(pin: Pin, numbered: Prompt | NotFoundError, followed: Prompt | NotFoundError) -> str | None:
    if isinstance(numbered, NotFoundError):
        return str(numbered)
    if numbered.digest != pin.prompt.digest:
        return "the registry holds other content under that number."
    if isinstance(followed, NotFoundError):
        return str(followed)
    moved = not pin.ref.pinned and followed.version != pin.prompt.version
    return f"{pin.ref.selector} has moved to version {followed.version}." if moved else None


def against_files(pins: Sequence[Pin], folder: Folder) -> list[Drift]:
    """Compare each locked prompt, and each base that an import would take from a file, with its file."""
    if folder.problems:
        raise TemplateError(*folder.problems)
    documents = {key: to_document(draft.template) for key, draft in folder.drafts.items()}
    contents = set(documents.values())
    # Only the registry knows which name each of a sheet's rows with one title has, so any of those rows will do.
    rows = {(entry.stem, documents[key]) for key, entry in folder.entries.items() if entry.stem}
    drifts = []
    unchecked: set[str] = set()
    for _, prompt in pins:
        _, *bases = _with_unpinned_bases(prompt, set())
        unchecked |= {base.ref for base in bases if base.key not in documents and base.document not in contents}
        reasons = [
            f"{folder.entries[each.key].origin.path} holds other content{'' if each is prompt else ' for its base'}."
            for each in (prompt, *bases)
            if documents.get(each.key, each.document) != each.document
            and (folder.entries[each.key].stem, each.document) not in rows
        ]
        # A renamed prompt stays locked under its old name, so its file is known by its content alone.
        if prompt.key not in documents and prompt.document not in contents:
            reasons.insert(0, "no file has this name or this content.")
        if reasons:
            drifts.append(Drift(prompt.name, prompt.version, " ".join(reasons)))
    # Such a base may live only in the registry, or its file may be renamed and changed. The files cannot tell which.
    for ref in sorted(unchecked):
        logger.warning("The base %s was not checked, since no file has its name or its content.", ref)
    return drifts


def _with_unpinned_bases(prompt: LinkedTemplate, seen: set[LinkedTemplate]) -> Iterator[LinkedTemplate]:
    """Yield a prompt and the bases that it names without a number, label or digest, each once."""
    seen.add(prompt)
    yield prompt
    for target, base in prompt.dependencies.items():
        if base not in seen and parse_ref(target).selector == "latest":
            yield from _with_unpinned_bases(base, seen)
