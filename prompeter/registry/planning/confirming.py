"""Holds a change to what its author was shown before they confirmed it."""

from collections.abc import Iterable
from hashlib import sha256

from prompeter.errors import ConflictError
from prompeter.registry.planning.plan import Plan
from prompeter.storage.changeset import PendingEvent
from prompeter.storage.team_records import ProposedMove
from prompeter.templates.document import canonical


def digest_of_moves(moves: Iterable[PendingEvent | ProposedMove]) -> str:
    facts = sorted([move.name, move.previous or 0, move.version or 0, list(move.breaking)] for move in moves)
    return sha256(canonical(facts).encode()).hexdigest()


def refuse_other_moves(plan: Plan, shown: str) -> None:
    if digest_of_moves(plan.changes.events if plan.proposed is None else plan.proposed) != shown:
        message = "this would no longer do what was shown, since the registry has changed. Nothing was done."
        raise ConflictError(message, code="review_outdated", hint="Look at it again.")
