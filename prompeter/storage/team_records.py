"""The light values about a registry's users, proposals and webhooks. None of them holds a secret."""

from datetime import datetime
from typing import Literal, NamedTuple

from prompeter.storage.records import Event

Role = Literal["viewer", "editor", "releaser", "admin"]
"""Each may do all that the one before it may."""

ProposalStatus = Literal["open", "stale", "released", "rejected"]

WebhookTopic = Literal["version", "release", "proposal"]


class User(NamedTuple):
    name: str
    role: Role
    disabled: bool = False
    has_password: bool = False
    """A service has none, and uses only tokens."""


class Token(NamedTuple):
    id: str
    user: str
    note: str
    created_at: datetime


class Protection(NamedTuple):
    label: str
    approvals: int
    """How many releasers must approve a move. With 0, a releaser moves the label alone."""


class AccessEvent(NamedTuple):
    """An entry in the log of changes to users, tokens, protection and webhooks."""

    number: int
    action: str
    subject: str
    author: str
    created_at: datetime


class ProposedMove(NamedTuple):
    name: str
    version: int | None
    """None if the label is to be removed."""
    digest: str | None
    previous: int | None
    breaking: list[str]
    """The breaking changes that the proposal forces through the gate."""


class Proposal(NamedTuple):
    """A release that waits for approval."""

    number: int
    label: str
    status: ProposalStatus
    """It is stale once the label has moved on one of its names, or one of its versions was purged."""
    moves: list[ProposedMove]
    force: bool
    author: str
    message: str
    created_at: datetime
    approvals: list[str]
    approvals_needed: int
    case_changes: list[Event]
    """While it is open: each change to the cases of its names since they were last released under this label."""
    release: int | None
    rejected_by: str | None
    reason: str
    """Why it was rejected."""
    rejected_before: list[int]
    """The earlier proposals that had one of these versions for this label, and that a reviewer rejected."""


class Webhook(NamedTuple):
    number: int
    host: str
    """The rest of the URL is not shown, since it often is a secret."""
    topics: list[WebhookTopic]
    disabled: bool
    """Whether the receiver has answered 410 Gone."""
    pending: int
    """How many deliveries are yet to succeed."""
    last_result: str
