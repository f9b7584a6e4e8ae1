"""The changes that can be asked of a backend, and what comes of one. All of it is data."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from types import MappingProxyType
from typing import TYPE_CHECKING, Literal, NamedTuple

from prompeter.names import Ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.storage.records import Attribution, Dependent, Event

if TYPE_CHECKING:
    from prompeter.registry.case_merging import CaseChanges
    from prompeter.review.diff import Diff
    from prompeter.storage.team_records import Proposal
    from prompeter.templates.cases import CaseData

Drafts = Mapping[str, LinkedTemplate]
"""Linked drafts by key, with bases before children."""

FileStatus = Literal["new", "changed", "unchanged", "behind", "conflict"]


class Publish(NamedTuple):
    drafts: Drafts
    expect_version: int | None = None
    is_edit: bool = False
    """Whether this is an edit of one stored prompt, which a server must not link to a rolled-back base."""


class Import(NamedTuple):
    """Like `Publish`, for files: each is compared with what was last imported."""

    drafts: Drafts
    label: str | None = None
    force: bool = False
    overwrite: bool = False
    compare_only: bool = False
    """Whether to find each file's status and refuse nothing. Nothing is written."""
    cases: Mapping[str, Sequence["CaseData"]] = MappingProxyType({})
    """By key, all that the files hold for a name. A name that is not listed keeps its cases."""
    propose: bool = False
    only_samples: Sequence[str] = ()
    """The keys among those that have no file of cases, and so keep the cases that are not listed."""


class CopiedVersion(NamedTuple):
    draft: LinkedTemplate
    number: int
    attribution: Attribution
    created_at: datetime | None
    labels: Sequence[str]
    tags: Sequence[str] = ()


class Copy(NamedTuple):
    """Takes over the versions of another tool's registry, oldest first per name, under their own numbers."""

    versions: Sequence[CopiedVersion]
    source: str
    tag: str | None = None
    """A tag for every name."""
    only_forward: bool = False
    """Whether the source may be an old snapshot, so that no label may move to a lower number."""
    force: bool = False

    @property
    def message(self) -> str:
        """How the change's message starts. It tells the moves of a label that a later copy may follow up."""
        return f"imported from {self.source}"


class Relink(NamedTuple):
    name: Ref


class SetLabel(NamedTuple):
    label: str
    refs: Sequence[Ref]
    force: bool
    propose: bool = False
    """Whether to open a proposal instead of moving the label."""


class RemoveLabel(NamedTuple):
    label: str
    names: Sequence[Ref]
    propose: bool = False


class Promote(NamedTuple):
    source: str
    target: str
    names: Sequence[Ref]
    force: bool
    propose: bool = False
    compare_only: bool = False
    """Whether to find the moves only, which anyone may do. Nothing is written."""

    @property
    def label(self) -> str:
        """The label that moves."""
        return self.target


class Rollback(NamedTuple):
    label: str
    names: Sequence[Ref]
    release: int | None


Move = SetLabel | RemoveLabel | Promote | Rollback


class Confirmed(NamedTuple):
    """Moves a label only if that does exactly what its author was shown."""

    change: Move
    shown: str
    """The digest of the moves, from `planning/confirming.py`."""


class Archive(NamedTuple):
    names: Sequence[Ref]
    archived: bool


class Purge(NamedTuple):
    ref: Ref


class Rename(NamedTuple):
    old: Ref
    new: str


class Tag(NamedTuple):
    word: str
    names: Sequence[Ref]
    present: bool


class SetCases(NamedTuple):
    name: Ref
    cases: Sequence["CaseData"]


class PutCase(NamedTuple):
    """Adds, replaces or removes one case, and leaves the others as they are by then."""

    name: Ref
    old: "CaseData | None"
    """The case as its author last saw it, or None for a new one."""
    new: "CaseData | None"


class LangfusePublish(NamedTuple):
    """Publishes a version, releases it under some labels and sets its name's tags, as Langfuse's SDKs do at once."""

    draft: LinkedTemplate
    labels: Sequence[str]
    tags: Sequence[str] | None
    """All the tags that the name is to have, or None to keep those that it has."""


class LangfuseLabel(NamedTuple):
    """Moves several labels to one version."""

    ref: Ref
    labels: Sequence[str]


class Approve(NamedTuple):
    number: int


class Reject(NamedTuple):
    number: int


Change = (
    Publish
    | Import
    | Copy
    | Relink
    | SetLabel
    | RemoveLabel
    | Promote
    | Rollback
    | Confirmed
    | Archive
    | Purge
    | Rename
    | Tag
    | SetCases
    | PutCase
    | LangfusePublish
    | LangfuseLabel
    | Approve
    | Reject
)


class Outcome:
    """What a change did, or in a dry run would do. Planning fills it in."""

    def __init__(self) -> None:
        self.versions: dict[str, LinkedTemplate] = {}
        """The version that each draft is or became, by the draft's key."""
        self.statuses: dict[str, FileStatus] = {}
        self.published: list[LinkedTemplate] = []
        self.events: list[Event] = []
        self.targets: dict[tuple[str, str], LinkedTemplate | None] = {}
        """Where each label that the change set, or found in place, now points, by the name's key and the label."""
        self.former_keys: dict[str, set[str]] = {}
        """The keys that each changed name has had, by its present key. A dry run has none."""
        self.cases: dict[str, CaseChanges] = {}
        """What happened to the cases of each name, where anything did."""
        self.proposal: Proposal | None = None
        self.held: list[str] = []
        self.skipped: list[str] = []
        """The names that a release left where they are for another reason than a hold."""
        self.notes: list[str] = []
        self.dependents: dict[str, list[Dependent]] = {}
        """For an import: what built on each changed name beforehand, by the name's key."""


class LabelDiffs(dict[str, "Diff"]):
    """What a promotion would change, by name, with what it would leave alone as in a `ReleaseReport`."""

    def __init__(self, diffs: Mapping[str, "Diff"], outcome: Outcome) -> None:
        super().__init__(diffs)
        self.held, self.skipped, self.notes = outcome.held, outcome.skipped, outcome.notes


class ReleaseReport(list[Event]):
    """The moves of a label that one call made, with what it left alone."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.events)
        self.number = next((event.release for event in self), None)
        """The release's number; None in a dry run, and if nothing moved."""
        self.proposal = outcome.proposal
        """The proposal that was opened instead of a release."""
        self.held = outcome.held
        """The names that stayed because a rollback holds their new text."""
        self.skipped = outcome.skipped
        """The names that stayed for another reason."""
        self.notes = outcome.notes
        """A sentence on each name that stayed, and on anything else that needs attention."""

    @property
    def moves(self) -> list[Event]:
        return list(self)
