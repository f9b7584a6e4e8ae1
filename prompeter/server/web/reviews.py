"""What a worker process works out for someone who is about to release, undo or approve something."""

from collections.abc import Sequence
from typing import NamedTuple

from prompeter.errors import ConflictError, NotFoundError, PrompeterError
from prompeter.names import Ref, fold
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry import changes
from prompeter.registry.database_backend import DatabaseBackend
from prompeter.registry.rehearsals import Rehearsal, check_approver, rehearse_move
from prompeter.review.cases import case_regressions
from prompeter.review.gate import breaking_changes
from prompeter.review.reasons import Reason
from prompeter.server import bodies
from prompeter.server.tasks import OPTIONS, backend_for, cases_of
from prompeter.server.web.comparison import Comparison, compare_versions
from prompeter.storage.browsing import last_proposal
from prompeter.storage.changeset import PendingEvent
from prompeter.storage.loading import DamagedVersionError
from prompeter.storage.records import VersionRecord
from prompeter.storage.search import versions_between
from prompeter.storage.team_records import Proposal, ProposedMove, User
from prompeter.storage.urls import Address

PER_PAGE = 10
_VERSIONS_SHOWN = 5

MoveBody = bodies.SetLabel | bodies.RemoveLabel | bodies.Promote | bodies.Rollback


class Confirmation(bodies.ChangeBody):
    """A move of a label that someone has reviewed."""

    move: MoveBody
    shown: str

    @property
    def is_rollback(self) -> bool:
        return self.move.is_rollback

    def change(self, linker: bodies.Linker) -> changes.Change:
        return changes.Confirmed(_as_move(self.move, linker), self.shown)


class ReviewedMove(NamedTuple):
    name: str
    previous: int | None
    version: int | None
    comparison: Comparison | None
    """None if the label is removed, or the version can no longer be read."""
    versions: list[VersionRecord]
    """The last few versions that the move brings in or takes out, for their authors' notes."""
    left_behind: int
    """How many prompts build on this one, and go on serving another version of it under the label."""
    has_own_changes: bool
    """Whether more differs than the versions that it builds on."""
    rejected: Proposal | None
    """A recent proposal that had one of the incoming versions, and that a reviewer rejected."""


class Review(NamedTuple):
    moves: list[ReviewedMove]
    """Those of one page."""
    total: int
    rehearsal: Rehearsal
    """Its moves are only those that the gate refuses."""


def review_move(db: Address, user: User, body: MoveBody, page: int) -> Review:
    backend = backend_for(db)
    rehearsal = rehearse_move(backend, move := _as_move(body, bodies.Linker(backend, OPTIONS, user)))
    return _review(backend, move.label, rehearsal.moves, rehearsal, page)


def review_proposal(db: Address, user: User, number: int, page: int) -> tuple[Proposal, Review, PrompeterError | None]:
    """Return a proposal, what it changes, and why this user cannot approve it."""
    backend = backend_for(db)
    proposal, rehearsal, obstacle = backend.proposal(number), Rehearsal([], [], [], is_checked=False), None
    try:
        refs = [Ref(move.name, fold(move.name), move.version) for move in proposal.moves if move.version]
        if proposal.status == "open" and refs:  # The cases may have changed, so the gate is asked again.
            rehearsal = rehearse_move(backend, changes.SetLabel(proposal.label, refs, force=True))
        check_approver(backend, number, user)
        if not proposal.force and any(move.breaking for move in rehearsal.moves):
            hint = "It would have to be proposed again."
            raise ConflictError("the gate now stops this, so it cannot be approved.", hint=hint)
    except PrompeterError as error:
        obstacle = error.with_traceback(None)
    return proposal, _review(backend, proposal.label, proposal.moves, rehearsal, page), obstacle


def compare_refs(db: Address, user: User, a: Ref, b: Ref) -> tuple[Comparison, list[Reason]]:
    """Return what differs between two versions, and why the gate would stop the step from the first to the second."""
    backend = backend_for(db)
    old, new, cases = backend.lookup(a), backend.lookup(b), cases_of(backend, b.name)
    return compare_versions(old, new, cases), [*breaking_changes(old, new), *case_regressions(old, new, cases)]


def _as_move(body: MoveBody, linker: bodies.Linker) -> changes.Move:
    change = body.change(linker)
    assert isinstance(change, changes.Move)
    return change


def _review(
    backend: DatabaseBackend, label: str, moves: Sequence[PendingEvent | ProposedMove], rehearsal: Rehearsal, page: int
) -> Review:
    moving = {move.name for move in moves}
    shown = [_reviewed(backend, label, move, moving) for move in moves[(page - 1) * PER_PAGE : page * PER_PAGE]]
    refused = [move for move in rehearsal.moves if move.breaking]
    return Review(shown, len(moves), rehearsal._replace(moves=refused))


def _reviewed(
    backend: DatabaseBackend, label: str, move: PendingEvent | ProposedMove, moving: set[str]
) -> ReviewedMove:
    old, new = (_version(backend, move.name, number) for number in (move.previous, move.version))
    comparison = compare_versions(old, new, cases_of(backend, move.name)) if new else None
    low, high = sorted((move.previous or 0, move.version or 0))
    between = versions_between(backend.database, fold(move.name), max(low, high - _VERSIONS_SHOWN) + 1, high)
    users = (
        (each for each in backend.dependents(Ref(move.name, fold(move.name))) if label in each.labels) if new else ()
    )
    left_behind = {each.name for each in users if each.base_version != move.version} - moving
    last = last_proposal(backend.database, fold(move.name), low + 1, high) if high == move.version else None
    return ReviewedMove(
        move.name,
        move.previous,
        move.version,
        comparison,
        versions=between[::-1] if new else [],
        left_behind=len(left_behind),
        has_own_changes=not (old and new) or old.document != new.document,
        rejected=last if last and last.status == "rejected" else None,
    )


def _version(backend: DatabaseBackend, name: str, number: int | None) -> LinkedTemplate | None:
    try:
        return backend.lookup(Ref(name, fold(name), number)) if number else None
    except (NotFoundError, DamagedVersionError):
        return None
