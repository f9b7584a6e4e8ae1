"""Everything that Prompeter raises.

An error has a stable `code` to branch on, a `message` that says what is wrong and where, perhaps a `hint`
that says what to do, and `details` that can be written as JSON. Messages and hints name no command or flag:
the command line chooses its own hint by the code (`cli/hints.py`).
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

Field = tuple[str | int, ...]
"""The path to a value in a template, such as ``("messages", 0, "content")``."""

CONTROL_CHARS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"
"""The characters that can move a terminal's cursor or reorder a line, other than the line end and the tab."""


class PrompeterError(Exception):
    """The root of all errors. Each class has a general code, which most errors replace with a specific one."""

    code = "error"

    def __init__(
        self,
        message: str,
        *,
        code: str | None = None,
        hint: str | None = None,
        details: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code
        self.hint = hint or None
        self.details = dict(details or {})

    def __str__(self) -> str:
        return with_hint(self.message, self.hint)

    def prefixed(self, place: str) -> Self:
        """Start the message with the place where the error happened, and return the error."""
        self.message = f"{place}: {self.message}"
        self.args = (self.message,)
        return self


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
    code: str = "invalid_template"
    hint: str | None = None

    def __str__(self) -> str:
        if self.source and self.line:
            place = f"{self.source}:{self.line}"
        else:
            place = self.source or (f"line {self.line}" if self.line else "")
        return ": ".join(filter(None, (place, ".".join(map(str, self.field)), with_hint(self.message, self.hint))))


class TemplateError(PrompeterError):
    """A template, name or file is invalid. `problems` lists all that was found, each with its own code."""

    code = "invalid_template"

    def __init__(self, *problems: Problem | str) -> None:
        self.problems = [Problem(problem) if isinstance(problem, str) else problem for problem in problems]
        codes = {problem.code for problem in self.problems}
        super().__init__(
            "\n".join(map(str, self.problems)),
            code=codes.pop() if len(codes) == 1 else None,
            details={"problems": [{**problem._asdict(), "field": list(problem.field)} for problem in self.problems]},
        )

    def within(self, source: str | None = None, field: Field = ()) -> "TemplateError":
        """Return the same problems, placed in `source` and below `field`."""
        return TemplateError(*(p._replace(source=p.source or source, field=field + p.field) for p in self.problems))


class RenderError(PrompeterError):
    """A prompt cannot be rendered from these inputs."""

    code = "render_failed"


class InvalidArgumentError(PrompeterError):
    """An argument has the wrong type or form, whatever the registry holds."""

    code = "invalid_argument"


class NotFoundError(PrompeterError):
    """There is no such name, version, label, digest or release."""

    code = "not_found"


class ConflictError(PrompeterError):
    """What is already stored forbids the change."""

    code = "conflict"


class BreakingChangeError(PrompeterError):
    """A release could break callers.

    `changes` has each reason as text, with the attributes `name`, `kind`, `path` and `message`.
    `details["changes"]` has the same four as JSON.
    """

    code = "breaking_change"

    def __init__(self, *changes: str) -> None:
        self.changes = list(changes)
        listed = "".join(f"\n  {change}" for change in changes)
        records = [
            {
                "name": getattr(change, "name", None),
                "kind": getattr(change, "kind", "other"),
                "path": getattr(change, "path", ""),
                "message": getattr(change, "message", change),
            }
            for change in changes
        ]
        super().__init__(
            f"calls that work today could fail, so nothing was changed:{listed}",
            hint="Make the new version compatible, or update the callers and pass force=True.",
            details={"changes": records},
        )


class AccessError(PrompeterError):
    """The user may not do this."""

    code = "access_denied"


class DatabaseError(PrompeterError):
    """The database cannot be read or written."""

    code = "database_error"


class UnavailableError(DatabaseError):
    """The database gave no answer. The same call may work later."""

    code = "database_unavailable"


def with_hint(message: str, hint: str | None) -> str:
    """Append a hint to a message, on a line of its own if the message has several."""
    return message if not hint else f"{message}\n{hint}" if "\n" in message else f"{message} {hint}"


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return the choice of which `word` is most likely a misspelling."""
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


def abridged(words: Sequence[str], most: int = 20) -> str:
    """List the first words in a message, and say how many more there are."""
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if words[most:] else "")


def brief(value: object) -> str:
    """Show a user's value in a message without flooding it."""
    text = repr(value[:200] if isinstance(value, str) else value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def escape_controls(text: str) -> str:
    """Write control characters as escapes, so that stored text cannot steer a terminal."""
    return re.sub(CONTROL_CHARS, lambda found: ascii(found[0])[1:-1], text)
