"""A change set: all that one change will write, and the state that it was planned on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from prompeter.prompt.linked import LinkedTemplate
from prompeter.storage.cases import StoredCases
from prompeter.storage.names import NameState
from prompeter.storage.readers import Watched
from prompeter.storage.records import Action, Attribution, Event
from prompeter.storage.team_records import Proposal


class NewVersion(NamedTuple):
    template: LinkedTemplate
    attribution: Attribution | None = None
    created_at: str | None = None
    """A version that is copied from another registry brings its own author, message and time."""


class PendingEvent(NamedTuple):
    """An event that is yet to be written. Writing it also does what it describes."""

    name: str
    action: Action
    label: str | None = None
    version: int | None = None
    previous: int | None = None
    breaking: Sequence[str] = ()
    subject: str | None = None
    message: str | None = None
    """Replaces the message of the change."""
    is_gap: bool = False
    """Whether a purge only accounts for a number that another tool's registry skipped, so nothing is to be erased."""

    def completed(self, attribution: Attribution, created_at: datetime, release: int | None) -> Event:
        name, action, label, version, previous, breaking, subject, message, _ = self
        author, message = attribution.author, message or attribution.message
        return Event(
            name,
            action,
            label,
            version,
            previous,
            bool(breaking),
            list(breaking),
            author,
            message,
            created_at,
            release,
            subject,
        )


class Hold(NamedTuple):
    label: str
    key: str
    document_digest: str


@dataclass
class ChangeSet:
    attribution: Attribution
    watched: Watched
    """What planning has read that belongs to no name, such as whether a label is protected."""
    planned_on: dict[str, NameState | None] = field(default_factory=dict)
    """Each name that planning looked at, by key, as it was then; None if it did not exist."""
    names: dict[str, NameState] = field(default_factory=dict)
    """Each name that is changed in any way, as it will be."""
    versions: list[NewVersion] = field(default_factory=list)
    events: list[PendingEvent] = field(default_factory=list)
    cases: dict[str, StoredCases] = field(default_factory=dict)
    undoes: int | None = None
    undone_moves: list[tuple[str, int]] = field(default_factory=list)
    """The key and sequence number of each move that this rollback takes back."""
    new_holds: set[Hold] = field(default_factory=set)
    lifted_holds: set[Hold] = field(default_factory=set)
    proposal: Proposal | None = None
    """A proposal that is opened or decided on, as it will be."""

    @property
    def is_empty(self) -> bool:
        return not self.names and not self.proposal
