"""Tells how files and the registry differ."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from difflib import SequenceMatcher
from typing import NamedTuple, get_args

from prompeter.errors import PrompeterError
from prompeter.files.folder import Folder, Skipped
from prompeter.names import Ref, fold, parse_ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry.backend import Backend
from prompeter.registry.changes import FileStatus, Outcome
from prompeter.registry.rolled_back import restored_version
from prompeter.storage.contents import document_digest
from prompeter.storage.dialect import NoRegistryError
from prompeter.storage.query import Query
from prompeter.templates.cases import SAMPLE

_SIMILAR = 0.8
_MOST_PAIRS = 400


class Status(NamedTuple):
    new: list[str]
    changed: list[str]
    unchanged: list[str]
    only_in_registry: list[str]
    affected: dict[str, list[str]]
    """For each changed base, the names that build on it."""
    skipped: list[Skipped]
    behind: list[str]
    """The names whose files lack an edit that was made in the registry."""
    conflict: list[str]
    """The names whose files an import would refuse, since they could undo someone's work."""
    moved: dict[str, str]
    """For a name that is only in the registry, the new file that seems to be the same prompt."""
    notes: list[str]
    """A sentence on each name that is behind or in conflict."""
    cases: list[str]
    """The names whose cases differ. Sample inputs that have not been stored yet do not count."""

    @property
    def differs(self) -> bool:
        return bool(self.new or self.changed or self.only_in_registry or self.behind or self.conflict or self.cases)


def report_status(backend: Backend, folder: Folder, drafts: Mapping[str, LinkedTemplate], outcome: Outcome) -> Status:
    names, unfiled = names_by_status(outcome), only_in_registry(backend, folder, outcome)
    moved = moved_files(
        backend, {key: drafts[key] for key, status in outcome.statuses.items() if status == "new"}, unfiled
    )
    found = names["new"], names["changed"], names["unchanged"], unfiled, _affected(outcome), folder.skipped
    cases = sorted(name for name, changes in outcome.cases.items() if changes.added != [SAMPLE] or any(changes[1:]))
    notes = [*outcome.notes, *withheld_from_export(backend, outcome)]
    return Status(*found, names["behind"], names["conflict"], moved, notes, cases)


def withheld_from_export(backend: Backend, outcome: Outcome) -> Iterator[str]:
    """Yield a note for each file that is behind a text which was rolled back."""
    for name in names_by_status(outcome)["behind"]:
        with suppress(PrompeterError):  # An import has been written by now, and must not fail for a note.
            latest = backend.lookup(Ref(name, fold(name)))
            if restored_version(backend, latest).document != latest.document:
                yield f"{latest.ref} was rolled back, so an export leaves that text out unless it is forced."


def names_by_status(outcome: Outcome) -> dict[FileStatus, list[str]]:
    names: dict[FileStatus, list[str]] = {status: [] for status in get_args(FileStatus)}
    for key, version in sorted(outcome.versions.items()):
        names[outcome.statuses[key]].append(version.name)
    return names


def only_in_registry(backend: Backend, folder: Folder, outcome: Outcome) -> list[str]:
    """Return the stored names that belong in the given folders and have no file there."""
    filed = {*(version.key for version in outcome.versions.values()), *folder.unreadable}
    try:
        listed = {
            record.name for prefix in folder.prefixes() for record in backend.search(Query.of(None, {"prefix": prefix}))
        }
    except NoRegistryError:
        return []
    return sorted((name for name in listed if fold(name) not in filed), key=fold)


def moved_files(
    backend: Backend, new: Mapping[str, LinkedTemplate], unfiled: list[str], *, only_exact: bool = False
) -> dict[str, str]:
    """Pair names that have lost their file with new files of the same text or, if there are few, of a similar one."""
    found = backend.resolve(list(map(parse_ref, unfiled))) if new and unfiled else []
    stored = [each for each in found if isinstance(each, LinkedTemplate)]
    by_text = {document_digest(draft): draft for draft in new.values()}
    moved = {old.name: draft.name for old in stored if (draft := by_text.pop(document_digest(old), None))}
    if not only_exact and len(stored) * len(by_text) <= _MOST_PAIRS:
        for old in (old for old in stored if old.name not in moved):
            scores = {digest: _similarity(old, draft) for digest, draft in by_text.items()}
            if scores and scores[best := max(scores, key=scores.__getitem__)] >= _SIMILAR:
                moved[old.name] = by_text.pop(best).name
    return moved


def _similarity(a: LinkedTemplate, b: LinkedTemplate) -> float:
    # Matching is quadratic at worst, so it looks at the first words only.
    return SequenceMatcher(None, a.document.split()[:500], b.document.split()[:500]).ratio()


def _affected(outcome: Outcome) -> dict[str, list[str]]:
    changed = {version.key: version for key, version in outcome.versions.items() if outcome.statuses[key] == "changed"}
    filed = {version.key for version in outcome.versions.values()}
    children = {
        key: {each.name for each in outcome.dependents.get(key, ()) if fold(each.name) not in filed} for key in changed
    }
    for version in (version for version in outcome.versions.values() if version.dependencies):
        for base in version.lineage()[:-1]:
            if changed.get(base.key) == base:
                children[base.key].add(version.name)
    return {changed[key].name: sorted(found, key=fold) for key, found in sorted(children.items()) if found}
