"""The light values that the registry returns."""

from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

Action = Literal["set", "remove", "rollback", "archive", "restore", "purge", "rename", "tag", "untag", "cases"]

_SCALARS = frozenset({str, int, bool, type(None)})


class VersionRecord(NamedTuple):
    name: str
    version: int
    digest: str
    kind: str
    description: str
    keywords: list[str]
    labels: list[str]
    task: str | None
    style: str | None
    language: str | None
    archived: bool
    author: str
    message: str
    created_at: datetime
    tags: list[str]
    """The keywords that the name has, beside those of this version."""
    label_versions: dict[str, int]
    """Where each label of the name points, also those that are on other versions."""

    @property
    def ref(self) -> str:
        return f"{self.name}@{self.version}"


class Event(NamedTuple):
    """An entry in the log of a name: any change but a new version."""

    name: str
    action: Action
    label: str | None
    version: int | None
    """Where the label went, or what was purged."""
    previous: int | None
    forced: bool
    breaking: list[str]
    """The breaking changes that `force` let through."""
    author: str
    message: str
    created_at: datetime
    release: int | None
    """The number of the release that this move of a label is part of."""
    subject: str | None
    """The tag added or removed, the name before a rename, which cases changed, or the digest of a purged text."""


class Release(NamedTuple):
    """All the moves of one label in one change."""

    number: int
    label: str
    moves: list[Event]
    author: str
    message: str
    created_at: datetime
    is_rollback: bool
    undoes: int | None
    """The release that a rollback undid, unless the rollback named prompts instead."""
    undone: bool
    """Whether rollbacks have taken back every move."""


class LabelRecord(NamedTuple):
    name: str
    label: str
    version: int


class Dependent(NamedTuple):
    name: str
    version: int
    labels: list[str]
    base_version: int
    direct: bool
    """False when it builds on the base only through another template."""
    outdated: bool
    """Whether the base's latest version holds something else."""


class Attribution(NamedTuple):
    """Who made a change, and why."""

    author: str
    message: str


def timestamp(moment: datetime | None = None) -> str:
    """Return a time, by default the present, as it is stored. Such texts sort in the order of time."""
    return (moment or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="microseconds")


def as_data(value: Any) -> Any:
    """Turn records into JSON data."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, dict):
        return {key: as_data(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        members = [member if type(member) in _SCALARS else as_data(member) for member in value]
        return dict(zip(value._fields, members, strict=True)) if hasattr(value, "_fields") else members
    return value.isoformat() if isinstance(value, datetime) else value
