"""Why the gate refuses a move."""

from collections.abc import Iterable
from typing import Any, Self


class Reason(str):
    """One way in which a move could break a caller. It is also the line of text that says so."""

    kind: str
    """A stable word to branch on, such as ``input_unread``."""
    path: str
    """What the reason is about, such as ``inputs.user.email`` or ``tools.get_order.id``."""
    message: str
    """The text without the name and versions that `as_blockers` puts before it."""
    name: str | None
    """The prompt, once `as_blockers` has named it."""

    def __new__(cls, kind: str, path: str, message: str, name: str | None = None, prefix: str = "") -> Self:
        reason = super().__new__(cls, prefix + message)
        reason.kind, reason.path, reason.message, reason.name = kind, path, message, name
        return reason

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.kind, self.path, self.message, self.name, self.removesuffix(self.message))


def as_blockers(name: str, old: int | None, new: int | None, reasons: Iterable[Reason]) -> list[Reason]:
    """Return the reasons with the prompt and its two versions named, as in ``faq@1 -> 2: ...``."""
    prefix = f"{name}@{old} -> {new}: " if old else f"{name}@{new}: "
    return [Reason(each.kind, each.path, each.message, name, prefix) for each in reasons]
