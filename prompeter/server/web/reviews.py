"""What a worker process works out for someone who is about to release, undo or approve something."""

from collections.abc import Sequence
from typing import NamedTuple

from prompeter.errors import NotFoundError, PrompeterError
from prompeter.names import Ref, fold
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry import changes
from prompeter.registry.database_backend import DatabaseBackend
from prompeter.registry.planning.confirming import digest_of_moves
from prompeter.registry.rehearsals import Rehearsal, rehearse_move
from prompeter.server import bodies
from prompeter.server.tasks import OPTIONS, backend_for, cases_of
from prompeter.server.web.comparison import Comparison, compare_versions
from prompeter.storage.changeset import PendingEvent
from prompeter.storage.loading import DamagedVersionError
from prompeter.storage.records import Attribution, VersionRecord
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


class Review(NamedTuple):
    moves: list[ReviewedMove]
    """Those of one page."""
    total: int
    rehearsal: Rehearsal
    """Its moves are only those that the gate refuses."""
    digest: str


def review_move(db: Address, user: User, body: MoveBody, page: int) -> Review:
    backend = backend_for(db)
    rehearsal = rehearse_move(backend, _as_move(body, bodies.Linker(backend, OPTIONS, user)))
    return _review(backend, rehearsal.moves, rehearsal, page)


def review_proposal(db: Address, user: User, number: int, page: int) -> tuple[Proposal, Review, PrompeterError | None]:
    """Return a proposal, what it changes, and why this user cannot approve it."""
    backend = backend_for(db)
    proposal, rehearsal, obstacle = backend.proposal(number), Rehearsal([], [], [], is_checked=False), None
    try:
        refs = [Ref(move.name, fold(move.name), move.version) for move in proposal.moves if move.version]
        if proposal.status == "open" and refs:  # The cases may have changed, so the gate is asked again.
            rehearsal = rehearse_move(backend, changes.SetLabel(proposal.label, refs, force=True))
        backend.write(changes.Approve(number), Attribution(user.name, ""), dry_run=True, user=user)
    except PrompeterError as error:
        obstacle = error.with_traceback(None)
    return proposal, _review(backend, proposal.moves, rehearsal, page), obstacle


def compare_refs(db: Address, user: User, old: Ref, new: Ref) -> Comparison:
    backend = backend_for(db)
    return compare_versions(backend.lookup(old), backend.lookup(new), cases_of(backend, new.name))


def _as_move(body: MoveBody, linker: bodies.Linker) -> changes.Move:
    change = body.change(linker)
    assert isinstance(change, changes.Move)
    return change


def _review(
    backend: DatabaseBackend, moves: Sequence[PendingEvent | ProposedMove], rehearsal: Rehearsal, page: int
) -> Review:
    shown = [_reviewed(backend, move) for move in moves[(page - 1) * PER_PAGE : page * PER_PAGE]]
    refused = [move for move in rehearsal.moves if move.breaking]
    return Review(shown, len(moves), rehearsal._replace(moves=refused), digest_of_moves(moves))


def _reviewed(backend: DatabaseBackend, move: PendingEvent | ProposedMove) -> ReviewedMove:
    old, new = (_version(backend, move.name, number) for number in (move.previous, move.version))
    comparison = compare_versions(old, new, cases_of(backend, move.name)) if new else None
    low, high = sorted((move.previous or 0, move.version or 0))
    between = versions_between(backend.database, fold(move.name), max(low, high - _VERSIONS_SHOWN) + 1, high)
    return ReviewedMove(move.name, move.previous, move.version, comparison, between[::-1] if new else [])


def _version(backend: DatabaseBackend, name: str, number: int | None) -> LinkedTemplate | None:
    try:
        return backend.lookup(Ref(name, fold(name), number)) if number else None
    except (NotFoundError, DamagedVersionError):
        return None
