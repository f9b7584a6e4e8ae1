"""Plans the opening, approving and rejecting of proposals."""

from collections.abc import Iterator
from datetime import UTC, datetime

from prompeter.errors import AccessError, ConflictError, quoted
from prompeter.names import Ref, fold
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry.changes import Approve, Reject, RemoveLabel, SetLabel
from prompeter.registry.permissions import may, require
from prompeter.registry.planning.holding_back import without_held
from prompeter.registry.planning.plan import Plan
from prompeter.registry.planning.releasing import remove_label, set_label
from prompeter.storage import history
from prompeter.storage.contents import own_documents
from prompeter.storage.proposals import approvals_for, authors_of, list_proposals, precedes_a_rollback, require_proposal
from prompeter.storage.records import Attribution
from prompeter.storage.team_records import Proposal, User
from prompeter.storage.users import all_users


def open_proposal(plan: Plan, label: str, *, force: bool) -> None:
    """Turn the moves that were planned into a proposal. Asking for the same again finds the one that is open."""
    plan.changes.lifted_holds.clear()  # The release will lift them.
    if not (moves := sorted(plan.proposed or (), key=lambda move: fold(move.name))):
        return
    others = list_proposals(plan.watched, closed=False, label=label)
    same = (other for other in others if (other.status, other.force, other.moves) == ("open", force, moves))
    plan.outcome.proposal = next(same, None)
    if plan.outcome.proposal is None:
        author, message = plan.changes.attribution
        plan.outcome.proposal = plan.changes.proposal = Proposal(
            number=0,  # It gets its number when it is written.
            label=label,
            status="open",
            moves=moves,
            force=force,
            author=author,
            message=message,
            created_at=datetime.now(UTC),
            approvals=[],
            approvals_needed=approvals_for(plan.reader, label) or 1,
            case_changes=[],
            release=None,
            rejected_by=None,
            reason="",
            rejected_before=[],
        )


def approvable(plan: Plan, number: int) -> tuple[Proposal, User]:
    """Return a proposal and the user who may approve it, or raise with why they may not. This runs no gate."""
    if (user := plan.user) is None:
        message = "only a user of the server can approve, since a direct connection may give any name."
        raise AccessError(message, code="user_required", hint="Connect to the server with a releaser's token.")
    proposal = _undecided(plan, number)
    if proposal.status == "stale":
        raise ConflictError(
            f"proposal {proposal.number} is stale: {proposal.label!r} has moved since, or a version was purged.",
            code="proposal_stale",
            hint="Reject it, and propose the release again.",
            details={"number": proposal.number},
        )
    if fold(user.name) == fold(proposal.author) or fold(user.name) in map(fold, _authors(plan, proposal)):
        role = "made" if fold(user.name) == fold(proposal.author) else "wrote a version in"
        message = f"{user.name} {role} proposal {proposal.number}, and so cannot approve it."
        raise AccessError(message, code="own_proposal", hint="Ask another releaser.")
    _refuse_undoing_a_rollback(plan, proposal)
    return proposal, user


def approve(plan: Plan, change: Approve) -> None:
    proposal, user = approvable(plan, change.number)
    # An approval counts only while the one who gave it could still give it.
    releasers = {key for key, each in all_users(plan.watched).items() if may(each, "releaser") and not each.disabled}
    approvals = list(dict.fromkeys([*(name for name in proposal.approvals if fold(name) in releasers), user.name]))
    plan.outcome.proposal = proposal._replace(approvals=approvals)
    if len(approvals) >= proposal.approvals_needed:
        _release(plan, plan.outcome.proposal)
        plan.outcome.proposal = plan.outcome.proposal._replace(status="released", case_changes=[])
    if plan.outcome.proposal != proposal:
        plan.changes.proposal = plan.outcome.proposal


def reject(plan: Plan, change: Reject) -> None:
    proposal, author = _undecided(plan, change.number), plan.changes.attribution.author
    if fold(author) != fold(proposal.author):
        require(plan.user, "releaser", "reject someone else's proposal")
    rejected = proposal._replace(
        status="rejected", rejected_by=author, reason=plan.changes.attribution.message, case_changes=[]
    )
    plan.outcome.proposal = plan.changes.proposal = rejected


def _undecided(plan: Plan, number: int) -> Proposal:
    proposal = require_proposal(plan.watched, number)
    if proposal.status in ("released", "rejected"):
        message = f"proposal {number} has been {proposal.status} already."
        raise ConflictError(message, code="proposal_closed", details={"number": number, "status": proposal.status})
    return proposal


def _refuse_undoing_a_rollback(plan: Plan, proposal: Proposal) -> None:
    """A proposal may bring back a held text, but not one that was withdrawn only after it had been proposed."""
    if precedes_a_rollback(plan.watched, proposal.number):
        versions = [plan.version(fold(move.name), move.version) for move in proposal.moves if move.version]
        if without_held(plan, proposal.label, versions) != versions:
            raise ConflictError(
                f"proposal {proposal.number} would bring a rolled-back text into {quoted(plan.outcome.held)}.",
                code="version_held",
                hint="Reject it. If that text is wanted after all, propose it again.",
                details={"number": proposal.number, "label": proposal.label},
            )


def _authors(plan: Plan, proposal: Proposal) -> set[str]:
    """Return who wrote the proposed versions, and those of their bases that the label does not serve yet."""
    plan.look_at(keys := [fold(move.name) for move in proposal.moves])
    new = {(key, move.version) for key, move in zip(keys, proposal.moves, strict=True) if move.version}
    old = {(key, move.previous) for key, move in zip(keys, proposal.moves, strict=True) if move.previous}
    plan.preload(new | old)

    def bases(wanted: set[tuple[str, int]]) -> set[tuple[str, int]]:
        loaded = (plan.try_version(*each) for each in wanted)
        found = (base for each in loaded if each and not isinstance(each, Exception) for base in each.lineage()[:-1])
        return {(plan.present_key(base.key), base.version or 0) for base in found}

    brought = bases(new) - bases(old)
    labelled = history.labelled(plan.reader, proposal.label, {key for key, _ in brought})
    coming = new | (brought - labelled.items())
    served = dict(bases(old) | old) | labelled
    return authors_of(
        plan.reader, (each for key, n in coming for each in _same_wording(plan, key, n, served.get(key, 0)))
    )


def _same_wording(plan: Plan, key: str, number: int, served: int) -> Iterator[tuple[str, int]]:
    """Yield a version, and the unreleased ones just before it that say the same, as the one before a relink does."""
    yield key, number
    wording = own_documents(plan.version(key, number))
    for earlier in range(number - 1, served, -1):
        if isinstance(version := plan.try_version(key, earlier), LinkedTemplate):
            if wording.isdisjoint(own_documents(version)):
                return
            yield key, earlier


def _release(plan: Plan, proposal: Proposal) -> None:
    """Make the moves, through the gate once more, since the cases may have changed."""
    origin = f"proposal {proposal.number} by {proposal.author}, approved by {', '.join(proposal.approvals)}"
    message = f"{proposal.message} ({origin})" if proposal.message else origin
    plan.changes.attribution = Attribution(plan.changes.attribution.author, message)
    plan.permitted_labels.add(proposal.label)
    refs = [Ref(move.name, fold(move.name), move.version) for move in proposal.moves]
    if refs[0].version is None:
        remove_label(plan, RemoveLabel(proposal.label, refs))
    else:
        set_label(plan, SetLabel(proposal.label, refs, proposal.force))
