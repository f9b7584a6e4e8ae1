"""The light values that the registry returns."""

import getpass
import os
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from prompeter.errors import PrompeterError, brief
from prompeter.templates.model import storable

Action = Literal["set", "remove", "rollback", "archive", "restore", "purge"]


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

    @property
    def ref(self) -> str:
        return f"{self.name}@{self.version}"


class Event(NamedTuple):
    """A move of a label, or an archiving, restoring or purge."""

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


class Signature(NamedTuple):
    """Who made a change, and why."""

    author: str
    message: str

    @classmethod
    def of(cls, author: str | None, message: str | None) -> "Signature":
        return cls(checked_text("author", author or _user()), checked_text("message", message or ""))


def checked_text(what: str, text: str) -> str:
    """Refuse an argument that one of the databases would choke on."""
    if not isinstance(text, str):
        raise PrompeterError(f"the {what} must be text, not {brief(text)}.")
    try:
        return storable(text)
    except ValueError as error:
        raise PrompeterError(f"the {what} {str(error).partition('. ')[0]}. Remove it.") from None


def _user() -> str:
    try:
        return os.environ.get("PROMPETER_AUTHOR") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


def stamp(moment: datetime | None = None) -> str:
    return (moment or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="microseconds")
