"""The records of a dump. These models fix their fields, whatever becomes of the tables.

Format 1 has names, versions, dependencies, labels and events, without the fields that have a default.
"""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from sqlalchemy import Table

from prompeter import limits
from prompeter.names import label_key
from prompeter.storage import team_tables as team
from prompeter.storage.records import Action, timestamp
from prompeter.storage.tables import cases, dependencies, events, holds, labels, names, releases, versions
from prompeter.storage.team_records import Role
from prompeter.storage.users import CredentialKind
from prompeter.templates.model import Text

Number = Annotated[int, Field(ge=1, le=limits.VERSION)]
Count = Annotated[int, Field(ge=0, le=limits.VERSION)]
Label = Annotated[str, AfterValidator(label_key)]
Time = Annotated[str, AfterValidator(lambda text: timestamp(datetime.fromisoformat(text)))]


class _Record(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", defer_build=True)


class _Name(_Record):
    last_version: Count
    latest: Number | None
    archived: bool
    imported: Count | None = None
    based_on: Count = 0
    tags: Text = ""
    renamed_to: Text | None = None


class _Attributed(_Record):
    created_at: Time
    author: Text
    message: Text


class _Version(_Attributed):
    version: Number
    digest: Text
    document: Text


class _Dependency(_Record):
    version: Number
    target: Text
    base_key: Text
    base_version: Number


class _Label(_Record):
    label: Label
    version: Number


class _Event(_Attributed):
    sequence: Number
    action: Action
    label: Label | None
    version: Number | None
    previous: Number | None
    breaking: Text
    release: Number | None = None
    undone_by: Number | None = None
    subject: Text | None = None


class _Release(_Attributed):
    number: Number
    label: Label
    is_rollback: bool
    undoes: Number | None


class _Hold(_Record):
    label: Label
    document_digest: Text
    release: Number


class _Cases(_Record):
    earlier: Text
    document: Text


class _Protection(_Record):
    label: Label
    approvals: Count


class _Proposal(_Attributed):
    number: Number
    label: Label
    force: bool
    after_release: Count
    release: Number | None
    rejected_by: Text | None
    reason: Text
    approvals: Text


class _ProposedMove(_Record):
    number: Number
    version: Number | None
    digest: Text | None
    previous: Number | None
    breaking: Text


class _AccessEvent(_Record):
    number: Number
    action: Text
    subject: Text
    created_at: Time
    author: Text


class _User(_Record):
    user_key: Text
    user_name: Text
    role: Role
    disabled: bool
    password_hash: Text | None


class _Credential(_Record):
    digest: Text
    user_key: Text | None
    kind: CredentialKind
    note: Text
    created_at: Time
    expires_at: Time | None


class _Webhook(_Record):
    number: Number
    host: Text
    topics: Text
    last_result: Text
    disabled: bool


class _WebhookSecret(_Record):
    number: Number
    url: Text
    secret: Text


class _Delivery(_Record):
    id: Text
    webhook: Number
    attempts: Count
    due_at: Time
    body: Text


# In the order of a dump, in which every row follows those that it refers to.
RECORD_TYPES: dict[str, tuple[Table, type[_Record]]] = {
    "name": (names, _Name),
    "version": (versions, _Version),
    "dependency": (dependencies, _Dependency),
    "label": (labels, _Label),
    "release": (releases, _Release),
    "event": (events, _Event),
    "hold": (holds, _Hold),
    "cases": (cases, _Cases),
    "protection": (team.protections, _Protection),
    "proposal": (team.proposals, _Proposal),
    "proposed move": (team.proposed_moves, _ProposedMove),
    "access event": (team.access_log, _AccessEvent),
    "user": (team.users, _User),
    "credential": (team.credentials, _Credential),
    "webhook": (team.webhooks, _Webhook),
    "webhook secret": (team.webhook_secrets, _WebhookSecret),
    "delivery": (team.deliveries, _Delivery),
}

NEEDING_SECRETS = ("user", "credential", "webhook", "webhook secret", "delivery")
"""The records that hold a secret, or are of no use without one."""
