"""Turns a text with role markers into messages."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from prompeter.importers.wording import Piece, Text

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant"}


class Role(NamedTuple):
    """Starts a message."""

    name: str


class History(NamedTuple):
    """Ends a message. The messages in the input of this name follow it."""

    name: str


class Image(NamedTuple):
    url: Text
    detail: str | None = None


Marked = Piece | Role | History | Image


def role_name(theirs: str) -> str:
    return _ROLES.get(theirs.lower(), theirs.lower())


def to_messages(marked: Iterable[Marked], role: str) -> list[dict[str, Any]]:
    """Return the messages that are not blank. What stands before the first marker has `role`."""
    messages: list[dict[str, Any]] = []
    for is_marker, run in groupby(marked, lambda each: isinstance(each, Role | History)):
        items: list[Any] = list(run)
        if is_marker:
            messages += ({"placeholder": item.name} for item in items if isinstance(item, History))
            role = next((item.name for item in reversed(items) if isinstance(item, Role)), role)
        elif parts := [part for part in _parts(items) if isinstance(part, Image) or not part.is_blank]:
            messages.append({"role": role_name(role), "content": content_of(parts)})
    return messages


def _parts(items: list[Any]) -> Iterator[Text | Image]:
    for is_image, run in groupby(items, lambda item: isinstance(item, Image)):
        members = list(run)
        yield from members if is_image else [Text(members)]


def content_of(parts: list[Text | Image]) -> Text | list[dict[str, Any]]:
    """Return the content of a message: one text as itself, and anything else as a list of parts."""
    if len(parts) == 1 and isinstance(parts[0], Text):
        return parts[0]
    return [
        {"type": "text", "text": part}
        if isinstance(part, Text)
        else {"type": "image_url", "image_url": {"url": part.url, "detail": part.detail}}
        for part in parts
    ]
