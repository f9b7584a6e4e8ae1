"""How a file stands to the registry, when it differs from the latest version and people edit in both places."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from prompeter.errors import ConflictError
from prompeter.storage.contents import Content, Contents
from prompeter.storage.names import NameState

_TOKEN = re.compile(r"\w+|\S")
_LEAST_SHARE_OF_OLD_PHRASES = 0.25
"""A text that is written anew can share a few phrases with an old one by chance."""


class FileConflict(NamedTuple):
    """A file that an import must not publish, since that could undo someone's work."""

    name: str
    reason: str
    author: str
    created_at: str
    """Who made the change that would be undone, and when."""
    based_on: int
    """The version that the file has to name in order to settle it."""
    path: str | None = None

    def __str__(self) -> str:
        place = f" ({self.path})" if self.path else ""
        return f"{self.name}{place}: {self.reason} To settle it, add the line 'based_on: {self.based_on}'."


def behind_at(contents: Contents, document_digest: str, based_on: int | None) -> int | None:
    """Return the version that a file is a copy of, if it has no change of its own and the registry has moved on.

    That is the version last imported, or a later one that an export has written into the file.
    """
    if based_on == contents.versions[-1].version:  # Its author has seen the latest, and chose the older text.
        return None
    for each in reversed(contents.holding(document_digest)):
        is_copy = each.version == contents.imported or contents.imported < each.version == based_on
        if is_copy and contents.edits_after(each.version):
            return each.version
    return None


def find_conflict(
    state: NameState, contents: Contents, document_digest: str, based_on: int | None, rolled_back_at: str
) -> FileConflict | None:
    """Return why a file that is not behind must not be published, or None if it may be.

    `rolled_back_at` is when a rollback last returned a label to the file's content; empty if none did.
    """
    latest, edits = contents.versions[-1], contents.edits_after(contents.imported)
    last_edit = contents.edits_after(0)[-1]
    if based_on == latest.version:
        return None
    if older := contents.holding(document_digest):
        # A stale branch and a revert look alike. It is taken for a revert only if that follows a rollback.
        if not edits and rolled_back_at > last_edit.created_at:
            return None
        reason = f"the file holds the text of version {older[-1].version}, and {describe_edit(last_edit)}."
    elif based_on is not None and based_on < state.based_on and contents.edits_after(based_on):
        reason = f"the file is based on version {based_on}, but {describe_edit(last_edit)}."
    elif not edits or (based_on is not None and last_edit.version <= based_on <= latest.version):
        return None
    else:
        since = "since the last import" if contents.imported else "and no file was ever imported under this name"
        reason = f"the file has its own text, but {describe_edit(last_edit)}, {since}."
    return FileConflict(state.name, reason, last_edit.author, last_edit.created_at, latest.version)


def find_stale_branch(
    state: NameState, contents: Contents, document: str, latest: str, older: Iterable[tuple[int, str]]
) -> FileConflict | None:
    """Return a conflict if a file was evidently written from one of the `older` documents, and not from the latest.

    Say that an edit replaced "Answer briefly" with "Answer politely", and that an imported file has stated
    `based_on` for it. A later file without that line is either from an older branch, or the line was tidied away.
    Only its text tells which: "Answer briefly in Danish" lacks the edit, and "Answer politely in Danish" has it.
    """
    in_file, in_latest = _phrases(document), _phrases(latest)
    for version, old in older:
        in_old = _phrases(old)
        kept, brought_back = _share(in_latest - in_old, in_file), _share(in_old - in_latest, in_file)
        if brought_back > max(kept, _LEAST_SHARE_OF_OLD_PHRASES):
            edit = contents.edits_after(version)[0]
            reason = f"the file has wording of version {version} and no 'based_on', but {describe_edit(edit)}."
            return FileConflict(state.name, reason, edit.author, edit.created_at, contents.versions[-1].version)
    return None


def _phrases(document: str) -> set[tuple[str, str, str]]:
    """Return every run of three words or signs."""
    tokens = _TOKEN.findall(document)
    return set(zip(tokens, tokens[1:], tokens[2:], strict=False))


def _share(phrases: set[tuple[str, str, str]], in_file: set[tuple[str, str, str]]) -> float:
    return len(phrases & in_file) / len(phrases) if phrases else 0.0


def describe_edit(edit: Content) -> str:
    return f"{edit.author} published version {edit.version} at {edit.created_at[:16].replace('T', ' ')} UTC"


def conflict_error(conflicts: Sequence[FileConflict]) -> ConflictError:
    listed = "".join(f"\n  {conflict}" for conflict in conflicts)
    first = conflicts[0]
    return ConflictError(
        f"importing these files could undo someone's work, so nothing was changed:{listed}",
        code="files_conflict",
        hint=(
            "See the difference with diff(name, path), take over what should stay, and then add that line to the file. "
            "Or pass overwrite=True to let the files win."
        ),
        details={"conflicts": [each._asdict() for each in conflicts], "name": first.name, "path": first.path},
    )
