"""The commands that rename, tag, relink and retire prompts."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click

from prompeter.cli.events import show_events
from prompeter.cli.framework import (
    complete_archived,
    complete_keyword,
    complete_ref,
    dry_run,
    exit_if,
    names_argument,
    registry,
    signed,
)
from prompeter.cli.output import line, say
from prompeter.errors import InvalidArgumentError

if TYPE_CHECKING:
    from prompeter.storage.records import Event

_word = click.argument("word", shell_complete=complete_keyword)


def _report(events: list[Event]) -> None:
    show_events(events)
    if not events:
        say("Nothing changed.")


@click.command()
@click.argument("old", shell_complete=complete_ref)
@click.argument("new")
@signed
def rename(old: str, new: str, **attribution: Any) -> None:
    """Rename a prompt; the old name keeps working.

    \b
    Example:
      prompeter rename faq support/faq
    """
    _report(registry().rename(old, new, **attribution))


@click.group()
def tag() -> None:
    """Add and remove keywords that make no version.

    \b
    Example:
      prompeter tag add billing support/qa support/triage
    """


@tag.command()
@_word
@names_argument
@signed
def add(word: str, names: tuple[str, ...], **attribution: Any) -> None:
    """Tag names; a keyword search finds all their versions.

    \b
    Example:
      prompeter tag add billing support/qa
    """
    _report(registry().tag(word, *names, **attribution))


@tag.command()
@_word
@names_argument
@signed
def remove(word: str, names: tuple[str, ...], **attribution: Any) -> None:
    """Take a tag off.

    \b
    Example:
      prompeter tag remove billing support/qa
    """
    _report(registry().untag(word, *names, **attribution))


@click.command()
@click.argument("name", shell_complete=complete_ref)
@signed
@dry_run
def relink(name: str, **choices: Any) -> None:
    """Publish a base's dependents on its latest version.

    \b
    Example:
      prompeter relink Actor/main
    """
    published = registry().relink(name, **choices)
    for prompt in published:
        line(f"{'changed':10} {prompt.ref}")
    if not published or choices["dry_run"]:
        say("Dry run: nothing was written." if published else "Nothing changed.")


@click.command()
@names_argument
@signed
def archive(names: tuple[str, ...], **attribution: Any) -> None:
    """Hide names from lists; their refs keep working.

    \b
    Example:
      prompeter archive support/old-qa
    """
    _report(registry().archive(*names, **attribution))


@click.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=complete_archived)
@signed
def restore(names: tuple[str, ...], **attribution: Any) -> None:
    """Bring archived names back.

    \b
    Example:
      prompeter restore support/old-qa
    """
    _report(registry().restore(*names, **attribution))


@click.command()
@click.argument("ref", shell_complete=complete_ref)
@signed
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
def purge(ref: str, yes: bool, **attribution: Any) -> None:
    """Erase a version for good, as for a leaked secret.

    \b
    Example:
      prompeter purge support/qa@4 -m "Held an API key"
    """

    def confirm(exact: str) -> bool:
        try:
            return yes or click.confirm(f"Erase {exact} for good? Pins to it will stop working.", err=True)
        except click.Abort:
            if sys.stdin.isatty():
                raise
            raise InvalidArgumentError(
                "nothing was purged.", hint="To purge without being asked, pass --yes."
            ) from None

    events = registry().purge(ref, confirm=confirm, **attribution)
    _report(events)
    exit_if(not events)


COMMANDS = (rename, tag, relink, archive, restore, purge)
