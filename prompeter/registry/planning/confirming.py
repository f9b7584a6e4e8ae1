"""Holds a change to what its author was shown before they confirmed it."""

from hashlib import sha256

from prompeter.errors import ConflictError
from prompeter.registry.planning.plan import Plan
from prompeter.templates.document import canonical


def digest_of_plan(plan: Plan) -> str:
    """Hash what a review shows: the moves, the gate's reasons, the notes, and the holds that are lifted."""
    moves = plan.changes.events if plan.proposed is None else plan.proposed
    facts = sorted([move.name, move.previous or 0, move.version or 0, list(move.breaking)] for move in moves)
    return sha256(
        canonical([facts, sorted(plan.outcome.notes), sorted(plan.changes.lifted_holds)]).encode()
    ).hexdigest()


def refuse_unless_shown(plan: Plan, shown: str) -> None:
    if digest_of_plan(plan) != shown:
        message = "this would no longer do what was shown, since the registry has changed. Nothing was done."
        raise ConflictError(message, code="review_outdated", hint="Look at it again.")
