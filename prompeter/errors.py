"""Everything that Prompeter raises. Each message says what is wrong, where, and what to do."""

import re
from collections.abc import Iterable
from typing import NamedTuple

Field = tuple[str | int, ...]
"""The path to a value in a template, such as ``("messages", 0, "content")``."""

STEERING = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"
"""What can move a terminal's cursor or reorder a line, other than the line end and the tab."""


class PrompeterError(Exception):
    """The root of all errors."""


class Problem(NamedTuple):
    """One thing that is wrong with a template or a file."""

    message: str
    field: Field = ()
    line: int | None = None
    """A line of `source` when that is a file; otherwise a line of the field's text."""
    source: str | None = None
    """A file's path or a template's name."""
    key: str | int | None = None
    """The key below `field` that is at fault, which helps to find the line."""

    def __str__(self) -> str:
        if self.source and self.line:
            place = f"{self.source}:{self.line}"
        else:
            place = self.source or (f"line {self.line}" if self.line else "")
        return ": ".join(filter(None, (place, ".".join(map(str, self.field)), self.message)))


class TemplateError(PrompeterError):
    """A template, name or file is invalid. `problems` lists all that was found."""

    def __init__(self, *problems: Problem | str) -> None:
        super().__init__(*problems)
        self.problems = [Problem(p) if isinstance(p, str) else p for p in problems]

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))

    def within(self, source: str | None = None, field: Field = ()) -> "TemplateError":
        """Return the same problems, placed in `source` and below `field`."""
        return TemplateError(*(p._replace(source=p.source or source, field=field + p.field) for p in self.problems))


class RenderError(PrompeterError):
    """A prompt cannot be rendered from these inputs."""


class NotFoundError(PrompeterError):
    """No such name, version, label or digest."""


class ConflictError(PrompeterError):
    """What is already there forbids the change."""


class BreakingChangeError(PrompeterError):
    """A release could break callers. `changes` names each reason."""

    def __init__(self, *changes: str) -> None:
        super().__init__(*changes)
        self.changes = list(changes)

    def __str__(self) -> str:
        listed = "".join(f"\n  {change}" for change in self.changes)
        return (
            f"calls that work today could fail, so nothing was changed:{listed}\n"
            "Make the new version compatible, or update the callers and pass --force (force=True)."
        )


class DatabaseError(PrompeterError):
    """The database cannot be reached, read or written."""


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return the choice that `word` is most likely a slip for."""
    from difflib import get_close_matches

    spellings = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(word.casefold()[:300], spellings, n=1, cutoff=cutoff)
    return spellings[matches[0]] if matches else None


def did_you_mean(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """Return a sentence to append to a message: the nearest choice, or else `otherwise`."""
    match = nearest(word, choices)
    if match:
        return f" Did you mean {match!r}?"
    return f" {otherwise}" if otherwise else ""


def quoted(words: Iterable[str]) -> str:
    """List words in a message."""
    return ", ".join(map(repr, words))


def brief(value: object) -> str:
    """Show a user's value in a message without flooding it."""
    text = repr(value[:200] if isinstance(value, str) else value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def harmless(text: str) -> str:
    """Spell out the characters with which text could steer a terminal."""
    return re.sub(STEERING, lambda found: ascii(found[0])[1:-1], text)
