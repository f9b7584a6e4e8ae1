"""The commands that move labels, and the list of releases."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from prompeter.cli import output
from prompeter.cli.events import show_events, show_proposal, summarize_moves
from prompeter.cli.framework import (
    as_json,
    complete_label,
    complete_ref,
    dry_run,
    names_argument,
    propose,
    registry,
    signed,
    together,
)
from prompeter.cli.output import counted, line, say

if TYPE_CHECKING:
    from prompeter.registry.changes import ReleaseReport
    from prompeter.storage.records import Release

_label = click.argument("label", shell_complete=complete_label)
_some_names = click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=complete_ref)
_force = click.option("--force", is_flag=True, help="Move it despite breaking changes; this is logged.")
_moving = together(signed, dry_run, as_json)


def _report(report: ReleaseReport, as_json: bool) -> None:
    if as_json:
        output.json({"moves": report.moves, **vars(report)})
        return
    show_events(report)
    for word, names in (("held", report.held), ("skipped", report.skipped)):
        for name in names:
            line(f"{name}  {word}")
    for note in report.notes:
        say(f"note: {note}")
    if report.proposal:
        show_proposal(report.proposal)
    elif report.number:
        say(f"Release {report.number}.")
    else:
        say("Dry run: nothing was written." if report else "Nothing changed.")


@click.group()
def label() -> None:
    """Set, remove, list and protect labels.

    \b
    Example:
      prompeter label set production support/qa@staging
    """


@label.command("set")
@_label
@click.argument("refs", metavar="REF...", nargs=-1, required=True, shell_complete=complete_ref)
@_force
@propose
@_moving
def set_(label: str, refs: tuple[str, ...], as_json: bool, **choices: Any) -> None:
    """Move a label, unless that could break a caller.

    \b
    Example:
      prompeter label set production support/qa@3 support/triage@7 -m "May"
    """
    _report(registry().set_label(label, *refs, **choices), as_json)


@label.command()
@_label
@names_argument
@propose
@_moving
def remove(label: str, names: tuple[str, ...], as_json: bool, **choices: Any) -> None:
    """Take a label off.

    \b
    Example:
      prompeter label remove staging support/qa
    """
    _report(registry().remove_label(label, *names, **choices), as_json)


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


@label.command()
@_label
@click.option(
    "--approvals",
    type=click.IntRange(min=0),
    metavar="N",
    help="Move it only by a proposal. Default: as before, else 0.",
)
def protect(label: str, approvals: int | None) -> None:
    """Let only releasers move a label, or only approved proposals.

    \b
    Example:
      prompeter label protect production --approvals 1
    """
    line(_describe_protection(*registry().admin.protect(label, approvals)))


@label.command()
@_label
def unprotect(label: str) -> None:
    """Let editors move a label again.

    \b
    Example:
      prompeter label unprotect production
    """
    line(f"{registry().admin.unprotect(label).label}  not protected")


@label.command()
@as_json
def protected(as_json: bool) -> None:
    """List the protected labels.

    \b
    Example:
      prompeter label protected
    """
    found = registry().admin.protections()
    if as_json:
        output.json(found)
    else:
        output.table(("LABEL", "APPROVALS"), found, "No label is protected.")


def _describe_protection(label: str, approvals: int) -> str:
    rule = f"a move needs {counted(approvals, 'approval')}" if approvals else "only releasers move it"
    return f"{label}  protected: {rule}"


@click.command()
@click.argument("source", shell_complete=complete_label)
@click.argument("target", shell_complete=complete_label)
@_some_names
@_force
@propose
@_moving
def promote(source: str, target: str, names: tuple[str, ...], as_json: bool, **choices: Any) -> None:
    """Move TARGET to where SOURCE points, as one release.

    With no names, it moves all that SOURCE has, except a name that a rollback holds
    or whose TARGET moved more recently, such as a hotfix.

    \b
    Example:
      prompeter promote staging production -m "May"
    """
    _report(registry().promote(source, target, *names, **choices), as_json)


@click.command()
@_label
@_some_names
@click.option("--release", type=click.IntRange(min=1), metavar="N", help="Default: the newest that is not undone.")
@_moving
def rollback(label: str, names: tuple[str, ...], as_json: bool, **choices: Any) -> None:
    """Undo a release, or return names to their previous one.

    What it takes out of service is held: import and promote do not bring it back.

    \b
    Example:
      prompeter rollback production -m "Answers got worse"
      prompeter rollback production support/qa
    """
    _report(registry().rollback(label, *names, **choices), as_json)


def _remark(release: Release) -> str:
    if release.is_rollback:
        state = f"undoes {release.undoes}" if release.undoes else "rollback"
    else:
        state = "undone" if release.undone else "forced" if any(move.forced for move in release.moves) else ""
    return f"({state}) {release.message}".strip() if state else release.message


@click.command()
@click.argument("label", required=False, shell_complete=complete_label)
@click.option("--limit", type=click.IntRange(min=0), default=20, metavar="N", help="At most this many. Default: 20.")
@click.option("--before", type=click.IntRange(min=1), metavar="N", help="Continue below this release.")
@as_json
def releases(label: str | None, as_json: bool, **page: Any) -> None:
    """List releases, newest first.

    \b
    Example:
      prompeter releases production
    """
    found = registry().releases(label, **page)
    if as_json:
        output.json(found)
        return
    rows = (
        (r.number, f"{r.created_at:%Y-%m-%d %H:%M:%S}", r.label, r.author, summarize_moves(r.moves), _remark(r))
        for r in found
    )
    output.table(
        ("N", "WHEN (UTC)", "LABEL", "WHO", "MOVES", "WHY"), rows, "There are no releases.", whole=3, stacked=True
    )


COMMANDS = (label, promote, releases, rollback)
