"""Finds what took the place of a latest version that was rolled back.

A rollback moves a label and leaves the bad text as the latest version. A hold keeps that exact text out of a release,
but not a text that someone derives from it. So `export` and `edit` do not hand it on.
"""

from collections.abc import Sequence
from functools import cache
from itertools import dropwhile
from operator import attrgetter

from prompeter.errors import NotFoundError, PrompeterError
from prompeter.names import Ref, fold
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.linking import Fetch
from prompeter.registry.backend import Backend
from prompeter.storage.records import Event


def fetch_for_edit(backend: Backend, child: str | None) -> Fetch:
    """Return what finds the bases of an edited prompt: the latest ones, unless a rollback took them out of service."""

    def fetch(ref: Ref) -> LinkedTemplate:
        base = backend.lookup(ref)
        return restored_version(backend, base, child) if ref.selector == "latest" else base

    return fetch


def restored_version(backend: Backend, latest: LinkedTemplate, child: str | None = None) -> LinkedTemplate:
    """Return the version that rollbacks returned to from `latest`, or `latest` if it is not rolled back.

    A base need not have a label, since it is released and rolled back within its children. So the moves of `child`
    count too. A text that any label has moved to since is no longer rolled back.
    """

    @cache
    def used_by(name: str, number: int | None) -> LinkedTemplate | None:
        """Return the version of `latest`'s name that is, or is a base of, a version of `name`."""
        version = _readable(backend, name, number) if number else None
        return next((each for each in version.lineage() if each.key == latest.key), None) if version else None

    restored = latest
    for move in _moves_from_first_rollback(backend, [latest.name, child] if child else [latest.name]):
        if not (after := used_by(move.name, move.version)):
            continue
        before = used_by(move.name, move.previous) if move.action == "rollback" else None
        if before and _withdraws(before, after, restored):
            restored = after
        elif restored is not latest and after.document == latest.document:
            restored = latest if after.digest == latest.digest else after
    return restored


def _withdraws(before: LinkedTemplate, after: LinkedTemplate, version: LinkedTemplate) -> bool:
    """Return whether going from `before` to `after` takes a version, or just its own text, out of service."""
    return version.digest == before.digest != after.digest or version.document == before.document != after.document


def _moves_from_first_rollback(backend: Backend, names: Sequence[str]) -> list[Event]:
    moves = (event for name in names for event in backend.history(Ref(name, fold(name))) if event.label)
    return list(dropwhile(lambda move: move.action != "rollback", sorted(moves, key=attrgetter("created_at"))))


def _readable(backend: Backend, name: str, number: int) -> LinkedTemplate | None:
    """Return a version, unless it is purged or damaged."""
    try:
        return backend.lookup(Ref(name, fold(name), number))
    except PrompeterError as error:
        if isinstance(error, NotFoundError) or error.code == "version_damaged":
            return None
        raise
