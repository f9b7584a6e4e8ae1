"""Keeps a name's cases in step with its files, one case at a time, so that neither side undoes the other's work."""

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from prompeter.errors import abridged
from prompeter.storage.cases import Earlier
from prompeter.templates.cases import CaseData
from prompeter.templates.document import canonical

_DIGESTS_KEPT = 20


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
    earlier: Earlier
    changes: CaseChanges


def listed(names: Sequence[str]) -> str:
    return abridged(list(map(repr, names)))


def after_edit(stored: Sequence[CaseData], earlier: Earlier, new: Sequence[CaseData]) -> Merged:
    """Replace the cases in the registry itself, and remember what each was."""
    before = _digests(stored)
    changes, edited = _changes(before, _digests(new)), dict(earlier)
    for name in (*changes.added, *changes.changed, *changes.removed):
        first, *later = [*edited.get(name, []), before.get(name)]
        edited[name] = [first, *later[-_DIGESTS_KEPT:]]  # The first is the one that a file is most likely to hold.
    return Merged(list(new), edited, changes)


def after_import(
    stored: Sequence[CaseData], earlier: Earlier, filed: Sequence[CaseData], *, is_whole: bool, overwrite: bool = False
) -> Merged:
    """Take the files' cases, except those that were changed in the registry and differ.

    `is_whole` says that `filed` comes from a file of cases, so that a case which it lacks is removed.
    Sample inputs alone say nothing about the other cases.

    Cases that came from files follow the files even back to an earlier state, as when the newest case is deleted.
    An outdated checkout looks the same. What it removes is still in the newer file, whose next import restores it.
    """
    before, in_files = _digests(stored), _digests(filed)
    edited = {
        name: digests
        for name, digests in earlier.items()
        if in_files.get(name) != before.get(name) and not (overwrite and (is_whole or name in in_files))
    }
    merged = {case["name"]: case for case in ([] if is_whole else stored)}
    merged |= {case["name"]: case for case in filed if case["name"] in before or case["name"] not in edited}
    merged |= {case["name"]: case for case in stored if case["name"] in edited}
    disputed = [name for name in edited if is_whole or name in in_files]
    behind = [name for name in disputed if in_files.get(name) in edited[name]]
    changes = _changes(before, _digests(cases := list(merged.values())))
    changes = changes._replace(behind=behind, conflict=[name for name in disputed if name not in behind])
    return Merged(cases, edited, changes)


def _digest(data: object) -> str:
    return sha256(canonical(data).encode()).hexdigest()[:16]


def _digests(cases: Sequence[CaseData]) -> dict[str, str]:
    return {case["name"]: _digest(case) for case in cases}


def _changes(before: dict[str, str], after: dict[str, str]) -> CaseChanges:
    return CaseChanges(
        [name for name in after if name not in before],
        [name for name, digest in after.items() if before.get(name, digest) != digest],
        [name for name in before if name not in after],
    )
