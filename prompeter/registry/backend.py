"""What a `Registry` needs of the place where its prompts live. It takes and returns data, and never a path."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol, TextIO

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from datetime import datetime

    from prompeter.errors import NotFoundError
    from prompeter.names import Ref
    from prompeter.prompt.linked import LinkedTemplate
    from prompeter.registry.admin import Admin
    from prompeter.registry.changes import Change, Outcome
    from prompeter.storage.cases import StoredCases
    from prompeter.storage.contents import Contents
    from prompeter.storage.query import Query
    from prompeter.storage.records import Attribution, Dependent, Event, LabelRecord, Release, VersionRecord
    from prompeter.storage.team_records import Proposal
    from prompeter.storage.verification import Verification


class Backend(Protocol):
    """Every method follows a former name to the present one, and none keeps a cache of what refs mean."""

    label: str
    """Names the backend in messages. It never holds a password."""

    def write(self, change: Change, attribution: Attribution, *, dry_run: bool = False) -> Outcome:
        """Plan a change, check it and apply it, all or nothing."""

    def lookup(self, ref: Ref, known: LinkedTemplate | None = None) -> LinkedTemplate:
        """Return what a ref means. `known` is the last answer, which need not be sent again."""

    def confirms(self, ref: Ref, known: LinkedTemplate) -> bool:
        """Return True if a ref still means `known`. This never waits or raises: False may only mean "ask `lookup`"."""

    def lookup_folder(self, folder: Ref, *, known: bool = False) -> dict[str, LinkedTemplate]:
        """Return, by key and in one consistent state, the latest or labelled version of each name in a folder."""

    def resolve(self, refs: Sequence[Ref]) -> list[LinkedTemplate | NotFoundError]:
        """Return what each ref means in one consistent state, or why it means nothing."""

    def pinned_at(self, ref: Ref, moment: datetime) -> Ref:
        """Return a ref to the version that a label, or `latest`, meant at some time."""

    def search(self, query: Query) -> list[VersionRecord]: ...

    def search_templates(self, query: Query) -> list[LinkedTemplate]: ...

    def record(self, ref: Ref) -> VersionRecord: ...

    def versions(self, name: Ref) -> list[VersionRecord]: ...

    def keywords(self) -> dict[str, int]: ...

    def labels(self, name: Ref | None) -> list[LabelRecord]: ...

    def history(self, name: Ref) -> list[Event]: ...

    def releases(self, label: str | None, limit: int | None, before: int | None) -> list[Release]: ...

    def dependents(self, name: Ref) -> list[Dependent]: ...

    def contents(self, keys: Iterable[str], *, only_edited: bool = False) -> dict[str, Contents]:
        """Return what files are compared with; with `only_edited`, only for names changed since their last import."""

    def cases(self, keys: Iterable[str]) -> dict[str, StoredCases]:
        """Return the cases of those names that have ever had any."""

    def renames(self) -> dict[str, str]:
        """Return, by the key of each former name, the key that it leads to."""

    def proposals(self, closed: bool, limit: int | None, before: int | None) -> list[Proposal]: ...

    def proposal(self, number: int) -> Proposal: ...

    def admin(self, author: str) -> Admin:
        """Return what manages access. A server logs its own user instead of `author`."""

    def upgrade(self) -> str | None: ...

    def verify(self) -> Verification: ...

    def dump(self, file: TextIO) -> int: ...

    def load(self, file: TextIO) -> int: ...

    def close(self) -> None: ...
