"""Checks the arguments of the registry's methods before a backend sees them."""

import getpass
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TypeVar

from prompeter.errors import InvalidArgumentError, NotFoundError, TemplateError, brief
from prompeter.names import Ref, parse_ref
from prompeter.storage.query import checked_text
from prompeter.storage.records import Attribution
from prompeter.templates.document import validate

T = TypeVar("T")


def attribution(author: str | None, message: str | None) -> Attribution:
    return Attribution(checked_text("author", author or _user()), checked_text("message", message or ""))


def _user() -> str:
    try:
        return os.environ.get("PROMPETER_AUTHOR") or getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"


def at_least_one(refs: Sequence[T]) -> Sequence[T]:
    if not refs:
        raise InvalidArgumentError("no prompt was named.", hint="Name at least one.")
    return refs


def parse_name(name: str) -> Ref:
    ref = parse_ref(name)
    if "@" in name:
        raise NotFoundError("this takes a name, not a ref.", code="invalid_ref", hint=f"Write {ref.name!r}.")
    return ref


def parse_names(names: Sequence[str]) -> list[Ref]:
    return list(map(parse_name, names))


def parse_tag(word: str) -> str:
    """A tag follows the rules of a keyword."""
    if "," in checked_text("tag", word) or not word.strip():
        raise InvalidArgumentError(f"a tag is one keyword, not {brief(word)}.", code="invalid_tag")
    try:
        return validate({"template": "", "keywords": [word]}).keywords[0]
    except TemplateError as error:
        raise InvalidArgumentError(f"invalid tag: {error.problems[0].message}", code="invalid_tag") from None


def parse_time(moment: datetime | str) -> datetime:
    """Read a time. A text without a zone is in UTC, as logs print it; a naive datetime is local, as in Python.

    A text with no fraction means the end of its second, so a release's printed time includes that release.
    """
    try:
        if isinstance(moment, datetime):
            return moment.astimezone(UTC)
        parsed = datetime.fromisoformat(moment.strip().removesuffix("UTC").strip())
        parsed = parsed if "." in moment else parsed.replace(microsecond=999_999)
        return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (AttributeError, OverflowError, ValueError):
        hint = "Write it as 2027-01-31 14:05, which is UTC, or as 2027-01-31T15:05+01:00."
        raise InvalidArgumentError(f"{brief(moment)} is no time.", code="invalid_time", hint=hint) from None
