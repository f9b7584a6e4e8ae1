"""Protected labels, and the proposals to move them."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from sqlalchemy import bindparam, delete, exists, func, or_, select, update

from prompeter.names import fold
from prompeter.storage.history import EVENTS, event_of
from prompeter.storage.names import not_found
from prompeter.storage.readers import Reader, Transaction, next_number, rows_for
from prompeter.storage.records import Event, timestamp
from prompeter.storage.tables import KEYS, events, names, releases, same_version, versions
from prompeter.storage.team_records import Proposal, ProposalStatus, ProposedMove, Protection
from prompeter.storage.team_tables import proposals, proposed_moves, protections

_p, _m = proposals.c, proposed_moves.c
_APPROVALS: Any = select(protections.c.approvals).where(protections.c.label == bindparam("label"))
_PROPOSALS: Any = select(
    proposals, select(protections.c.approvals).where(protections.c.label == _p.label).scalar_subquery().label("needed")
).order_by(_p.number.desc())

_moved = events.alias("moved")
_OF_THIS_LABEL = _moved.c.name_key == _m.name_key, _moved.c.label == _p.label
_IS_OVERTAKEN = or_(
    exists().where(*_OF_THIS_LABEL, _moved.c.release > _p.after_release),
    _m.version.is_not(None) & ~exists().where(same_version(versions, proposed_moves), versions.c.digest == _m.digest),
)
_MOVES: Any = (
    select(_m.number, names.c.name, _m.version, _m.digest, _m.previous, _m.breaking, _IS_OVERTAKEN)
    .select_from(proposed_moves.join(proposals).join(names))
    .where(_m.number.in_(KEYS))
    .order_by(_m.number, _m.name_key)
)
_LAST_MOVE = select(func.coalesce(func.max(_moved.c.sequence), 0)).where(*_OF_THIS_LABEL).scalar_subquery()
_CASE_CHANGES = (
    EVENTS.add_columns(_m.number)
    .join(proposed_moves, _m.name_key == events.c.name_key)
    .join(proposals, _p.number == _m.number)
    .where(_m.number.in_(KEYS), events.c.action == "cases", events.c.sequence > _LAST_MOVE)
    .order_by(events.c.name_key, events.c.sequence)
)
_other, _other_move = proposals.alias("other"), proposed_moves.alias("other_move")
_REJECTIONS: Any = (
    select(_m.number, _other.c.number)
    .select_from(proposed_moves.join(proposals))
    .join(
        _other, (_other.c.label == _p.label) & (_other.c.number < _p.number) & (_other.c.rejected_by != _other.c.author)
    )
    .join(_other_move, (_other_move.c.number == _other.c.number) & (_other_move.c.name_key == _m.name_key))
    .where(_m.number.in_(KEYS), _other_move.c.digest == _m.digest)
    .distinct()
    .order_by(_m.number, _other.c.number)
)


def approvals_for(reader: Reader, label: str) -> int | None:
    """Return how many approvals a label needs, or None if it is not protected."""
    rows = reader.rows(_APPROVALS, {"label": label})
    return int(rows[0][0]) if rows else None


def all_protections(reader: Reader) -> list[Protection]:
    return list(map(Protection._make, reader.rows(select(protections).order_by(protections.c.label))))


def set_protection(transaction: Transaction, label: str, approvals: int | None) -> None:
    transaction.run(delete(protections).where(protections.c.label == label))
    transaction.insert(protections, [] if approvals is None else [{"label": label, "approvals": approvals}])


def require_proposal(reader: Reader, number: int) -> Proposal:
    if not (found := _read(reader, _PROPOSALS.where(_p.number == number))):
        raise not_found(f"there is no proposal {number}.", "proposal_not_found", number=number)
    return found[0]


def list_proposals(
    reader: Reader, *, closed: bool, limit: int | None = None, before: int | None = None, label: str | None = None
) -> list[Proposal]:
    """Return proposals, newest first; with `closed`, also those that were released or rejected."""
    statement = _PROPOSALS if closed else _PROPOSALS.where(_p.release.is_(None), _p.rejected_by.is_(None))
    statement = statement if before is None else statement.where(_p.number < before)
    return _read(reader, (statement if label is None else statement.where(_p.label == label)).limit(limit))


def precedes_a_rollback(reader: Reader, number: int) -> bool:
    """Return whether a proposal's label has been rolled back, on any name, since the proposal was opened."""
    r = releases.c
    later = exists().where(r.label == _p.label, r.number > _p.after_release, r.is_rollback)
    return bool(reader.rows(select(_p.number).where(_p.number == number, later)))


def authors_of(reader: Reader, wanted: Iterable[tuple[str, int]]) -> set[str]:
    """Return who published these versions, each given as its name's key and its number."""
    chosen = set(wanted)
    statement = select(versions.c.name_key, versions.c.version, versions.c.author).where(versions.c.name_key.in_(KEYS))
    rows = rows_for(reader, statement, {key for key, _ in chosen})
    return {author for key, version, author in rows if (key, version) in chosen}


def write_proposal(transaction: Transaction, proposal: Proposal) -> Proposal:
    """Store a new proposal, whose number is 0, or what has been decided about a stored one."""
    state = {
        "approvals": "\n".join(proposal.approvals),
        "release": proposal.release,
        "rejected_by": proposal.rejected_by,
        "reason": proposal.reason,
    }
    if proposal.number:
        transaction.run(update(proposals).where(_p.number == proposal.number).values(state))
        return proposal
    number, after_release = next_number(transaction, proposals), next_number(transaction, releases) - 1
    signed = {"author": proposal.author, "message": proposal.message, "created_at": timestamp(proposal.created_at)}
    row = {"number": number, "label": proposal.label, "force": proposal.force, "after_release": after_release}
    transaction.insert(proposals, [row | signed | state])
    moves = [
        {"number": number, "name_key": fold(name), "version": version, "digest": digest, "previous": previous}
        | {"breaking": "\n".join(breaking)}
        for name, version, digest, previous, breaking in proposal.moves
    ]
    transaction.insert(proposed_moves, moves)
    return require_proposal(transaction, number)


def _read(reader: Reader, statement: Any) -> list[Proposal]:
    rows = reader.rows(statement)
    moves: dict[int, list[ProposedMove]] = {row.number: [] for row in rows}
    overtaken = set()
    for number, name, version, digest, previous, breaking, is_overtaken in rows_for(reader, _MOVES, moves):
        moves[number].append(ProposedMove(name, version, digest, previous, breaking.split("\n") if breaking else []))
        overtaken |= {number} if is_overtaken else set()
    statuses = {row.number: _status(row, row.number in overtaken) for row in rows}
    case_changes: dict[int, list[Event]] = {number: [] for number in moves}
    for *event, number in rows_for(reader, _CASE_CHANGES, (n for n, status in statuses.items() if status == "open")):
        case_changes[number].append(event_of(event))
    rejections: dict[int, list[int]] = {number: [] for number in moves}
    for number, earlier in rows_for(reader, _REJECTIONS, moves):
        rejections[number].append(earlier)
    return [
        Proposal(
            number=row.number,
            label=row.label,
            status=statuses[row.number],
            moves=moves[row.number],
            force=row.force,
            author=row.author,
            message=row.message,
            created_at=datetime.fromisoformat(row.created_at),
            approvals=row.approvals.splitlines(),
            approvals_needed=row.needed or 1,
            case_changes=case_changes[row.number],
            release=row.release,
            rejected_by=row.rejected_by,
            reason=row.reason,
            rejected_before=rejections[row.number],
        )
        for row in rows
    ]


def _status(row: Any, is_overtaken: bool) -> ProposalStatus:
    if row.release is not None:
        return "released"
    return "rejected" if row.rejected_by is not None else "stale" if is_overtaken else "open"
