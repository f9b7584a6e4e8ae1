"""The commands that review proposals."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from prompeter.cli import output
from prompeter.cli.events import describe_move, describe_rejections, show_proposal, summarize_moves
from prompeter.cli.framework import as_json, registry, signed
from prompeter.cli.output import line, say

if TYPE_CHECKING:
    from prompeter.storage.team_records import Proposal

_number = click.argument("number", type=click.IntRange(min=1))


@click.group()
def proposal() -> None:
    """List, review, approve and reject proposed releases.

    \b
    Example:
      prompeter proposal show 3
    """


@proposal.command("list")
@click.option("--all", "closed", is_flag=True, help="Also those that were released or rejected.")
@click.option("--limit", type=click.IntRange(min=0), default=50, metavar="N", help="At most this many. Default: 50.")
@click.option("--before", type=click.IntRange(min=1), metavar="N", help="Continue below this proposal.")
@as_json
def list_(as_json: bool, **choices: Any) -> None:
    """List the proposals that wait, newest first.

    \b
    Example:
      prompeter proposal list --all
    """
    found = registry().proposals(**choices)
    if as_json:
        output.json(found)
        return
    rows = ((p.number, p.label, _state(p), p.author, summarize_moves(p.moves), p.message) for p in found)
    output.table(("N", "LABEL", "STATUS", "WHO", "MOVES", "WHY"), rows, "No proposal waits.", whole=3, stacked=True)


def _state(found: Proposal) -> str:
    approvals = f" {len(found.approvals)}/{found.approvals_needed}" * (found.status == "open")
    return f"{found.status}{approvals}{', forced' * found.force}"


@proposal.command()
@_number
@as_json
def show(number: int, as_json: bool) -> None:
    """Show a proposal, with what it changes in each prompt.

    \b
    Example:
      prompeter proposal show 3
    """
    opened = registry()
    found = opened.proposal(number)
    diffs = opened.diff_proposal(number)
    if as_json:
        output.json(found._asdict() | {"diffs": diffs})
        return
    line(f"Proposal {found.number} for {found.label}: {_state(found)}")
    facts = {
        "proposed": f"{found.created_at:%Y-%m-%d %H:%M} UTC by {found.author}",
        "why": found.message,
        "approved": ", ".join(found.approvals),
        "rejected": found.rejected_by and f"by {found.rejected_by}{found.reason and ': '}{found.reason}",
        "note": describe_rejections(found),
        "release": found.release,
    }
    for heading, value in facts.items():
        if value:
            line(f"{heading + ':':10}{' '.join(str(value).split())}")
    for event in found.case_changes:
        line(f"{'cases:':10}{event.name}: {event.author} {event.subject}")
    for move in found.moves:
        line(f"\n{move.name}  {found.label}: {describe_move(move)}")
        for change in move.breaking:
            line(f"forced through the gate: {change}")
        if diffs.get(move.name):
            output.diff(str(diffs[move.name]))


@proposal.command()
@_number
@as_json
def approve(number: int, as_json: bool) -> None:
    """Approve a proposal. The last approval makes the release.

    \b
    Example:
      prompeter --db https://prompts.example.com proposal approve 3
    """
    found = registry().approve(number)
    if as_json:
        output.json(found)
    elif found.release:
        for move in found.moves:
            line(f"{move.name}  {found.label}: {describe_move(move)}")
        say(f"Release {found.release}.")
    else:
        show_proposal(found)


@proposal.command()
@_number
@signed
@as_json
def reject(number: int, as_json: bool, **signature: Any) -> None:
    """Reject a proposal, or withdraw your own.

    \b
    Example:
      prompeter proposal reject 3 -m "Too curt"
    """
    found = registry().reject(number, **signature)
    if as_json:
        output.json(found)
    else:
        line(f"Proposal {found.number} is rejected.")


COMMANDS = (proposal,)
