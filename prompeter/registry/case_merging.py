"""Keeps a name's cases in step with its files, one case at a time, so that neither side undoes the other's work."""

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from prompeter.errors import quoted
from prompeter.storage.cases import Replaced
from prompeter.templates.cases import CaseData
from prompeter.templates.document import canonical

_DIGESTS_KEPT = 20
_NAMES_SHOWN = 20


class CaseChanges(NamedTuple):
    """The names of the cases that a change touches, and of those that it leaves as the registry has them."""

    added: list[str]
    changed: list[str]
    removed: list[str]
    behind: Sequence[str] = ()
    """The files lack what was done to these in the registry."""
    conflict: Sequence[str] = ()
    """These were changed both in the registry and in the files."""

    def summary(self) -> str:
        """Return ``added 'a'; removed 'b'``, which is empty if no case changes."""
        groups = {"added": self.added, "changed": self.changed, "removed": self.removed}
        return "; ".join(f"{verb} {listed(names)}" for verb, names in groups.items() if names)


class Merged(NamedTuple):
    cases: list[CaseData]
    replaced: Replaced
    changes: CaseChanges


def listed(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return quoted(names[:_NAMES_SHOWN]) + f" and {more} more" * (more > 0)


def after_edit(stored: Sequence[CaseData], replaced: Replaced, edited: Sequence[CaseData]) -> Merged:
    """Replace the cases in the registry itself, and remember what each was."""
    before = _digests(stored)
    changes, replaced = _changes(before, _digests(edited)), dict(replaced)
    for name in (*changes.added, *changes.changed, *changes.removed):
        first, *later = [*replaced.get(name, []), before.get(name)]
        replaced[name] = [first, *later[-_DIGESTS_KEPT:]]  # The first is the one that a file is most likely to hold.
    return Merged(list(edited), replaced, changes)


def after_import(stored: Sequence[CaseData], replaced: Replaced, filed: Sequence[CaseData]) -> Merged:
    """Take the files' cases, except those that were changed in the registry and differ."""
    before, in_files = _digests(stored), _digests(filed)
    edited = {name: digests for name, digests in replaced.items() if in_files.get(name) != before.get(name)}
    merged = {case["name"]: case for case in filed if case["name"] in before or case["name"] not in edited}
    merged |= {case["name"]: case for case in stored if case["name"] in edited}
    behind = [name for name, digests in edited.items() if in_files.get(name) in digests]
    conflict = [name for name, digests in edited.items() if in_files.get(name) not in digests]
    changes = _changes(before, _digests(cases := list(merged.values())))
    return Merged(cases, edited, changes._replace(behind=behind, conflict=conflict))


def _digests(cases: Sequence[CaseData]) -> dict[str, str]:
    return {case["name"]: sha256(canonical(case).encode()).hexdigest()[:16] for case in cases}


def _changes(before: dict[str, str], after: dict[str, str]) -> CaseChanges:
    return CaseChanges(
        [name for name in after if name not in before],
        [name for name, digest in after.items() if before.get(name, digest) != digest],
        [name for name in before if name not in after],
    )
