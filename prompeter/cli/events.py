"""Puts moves of labels, other logged events and proposals into words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from prompeter.cli.output import counted, line, say

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from prompeter.storage.records import Event
    from prompeter.storage.team_records import Proposal, ProposedMove

_MOVES_SHOWN = 5


def describe_event(event: Event) -> str:
    if event.label is not None:
        how = " (rollback)" if event.action == "rollback" else " (forced)" * event.forced
        return f"{event.label}: {describe_move(event)}{how}"
    return {
        "cases": f"cases: {event.subject}",
        "purge": f"purged version {event.version}",
        "rename": f"renamed from {event.subject}",
        "tag": f"tagged {event.subject}",
        "untag": f"untagged {event.subject}",
    }.get(event.action, f"{event.action}d")


def describe_move(event: Event | ProposedMove) -> str:
    return f"{event.previous or 'none'} -> {event.version or 'none'}"


def show_events(events: Iterable[Event]) -> None:
    for event in events:
        line(f"{event.name}  {describe_event(event)}")
        for change in event.breaking:
            say(f"  breaking: {change}")


def describe_rejections(proposal: Proposal) -> str:
    numbers = ", ".join(map(str, proposal.rejected_before))
    return numbers and f"a version in this was rejected before, in proposal {numbers}."


def show_proposal(proposal: Proposal) -> None:
    for move in proposal.moves:
        line(f"{move.name}  {proposal.label}: {describe_move(move)} (proposed{', forced' * bool(move.breaking)})")
    if note := describe_rejections(proposal):
        say(f"note: {note}")
    missing = counted(max(proposal.approvals_needed - len(proposal.approvals), 1), "approval")
    line(f"Proposal {proposal.number} waits for {missing}." if proposal.number else "Dry run: nothing was proposed.")


def summarize_moves(all_moves: Sequence[Event | ProposedMove]) -> str:
    moves = [f"{move.name} {describe_move(move)}" for move in all_moves[:_MOVES_SHOWN]]
    more = len(all_moves) - len(moves)
    return ", ".join(moves) + (f" and {counted(more, 'other')}" if more else "")
