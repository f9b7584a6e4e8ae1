"""Release and retire."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click

from prompeter.cli import output
from prompeter.cli.framework import as_json, complete_archived, complete_label, complete_ref, exit_if, registry, signed
from prompeter.cli.output import line, say
from prompeter.errors import PrompeterError

if TYPE_CHECKING:
    from prompeter.registry.records import Event

_label = click.argument("label", shell_complete=complete_label)
_names = click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=complete_ref)


def describe(event: Event) -> str:
    if event.label is None:
        return f"{event.action}d" + (f" version {event.version}" if event.version else "")
    how = " (rollback)" if event.action == "rollback" else " (forced)" * event.forced
    return f"{event.label}: {event.previous or 'none'} -> {event.version or 'none'}{how}"


def _report(events: list[Event]) -> None:
    for event in events:
        line(f"{event.name}  {describe(event)}")
        for change in event.breaking:
            say(f"  breaking: {change}")
    if not events:
        say("Nothing changed.")


@click.group()
def label() -> None:
    """Set, remove and list labels.

    \b
    Example:
      prompeter label set production support/qa@staging
    """


@label.command("set")
@_label
@click.argument("refs", metavar="REF...", nargs=-1, required=True, shell_complete=complete_ref)
@signed
@click.option("--force", is_flag=True, help="Move it despite breaking changes; this is logged.")
def set_(label: str, refs: tuple[str, ...], **choices: Any) -> None:
    """Move a label, unless that could break a caller.

    \b
    Example:
      prompeter label set production support/qa@3 support/triage@7 -m "May"
    """
    _report(registry().set_label(label, *refs, **choices))


@label.command()
@_label
@_names
@signed
def remove(label: str, names: tuple[str, ...], **signature: Any) -> None:
    """Take a label off.

    \b
    Example:
      prompeter label remove staging support/qa
    """
    _report(registry().remove_label(label, *names, **signature))


@label.command("list")
@click.argument("name", required=False, shell_complete=complete_ref)
@as_json
def list_(name: str | None, as_json: bool) -> None:
    """Show where the labels point.

    \b
    Example:
      prompeter label list support/qa
    """
    records = registry().labels(name)
    if as_json:
        output.json(records)
    else:
        output.table(("NAME", "LABEL", "VERSION"), records, "There are no labels.")


@click.command()
@_label
@_names
@signed
def rollback(label: str, names: tuple[str, ...], **signature: Any) -> None:
    """Return a label to its previous release.

    \b
    Example:
      prompeter rollback production support/qa -m "Answers got worse"
    """
    _report(registry().rollback(label, *names, **signature))


@click.command()
@_names
@signed
def archive(names: tuple[str, ...], **signature: Any) -> None:
    """Hide names from lists; their refs keep working.

    \b
    Example:
      prompeter archive support/old-qa
    """
    _report(registry().archive(*names, **signature))


@click.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=complete_archived)
@signed
def restore(names: tuple[str, ...], **signature: Any) -> None:
    """Bring archived names back.

    \b
    Example:
      prompeter restore support/old-qa
    """
    _report(registry().restore(*names, **signature))


@click.command()
@click.argument("ref", shell_complete=complete_ref)
@signed
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
def purge(ref: str, yes: bool, **signature: Any) -> None:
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
            raise PrompeterError("nothing was purged. To purge without being asked, pass --yes.") from None

    events = registry().purge(ref, confirm=confirm, **signature)
    _report(events)
    exit_if(not events)


COMMANDS = (label, rollback, archive, restore, purge)
