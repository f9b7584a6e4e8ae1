"""Plans moves of a label, through the gate and past the holds."""

from collections.abc import Sequence

from prompeter.errors import BreakingChangeError, ConflictError, NotFoundError
from prompeter.names import Ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry.changes import Promote, RemoveLabel, SetLabel
from prompeter.registry.langfuse_form import langfuse_changes, shown_tags
from prompeter.registry.planning.holding_back import keeping_newer_bases, lift_holds, without_held
from prompeter.registry.planning.plan import Plan, refuse_archived
from prompeter.registry.planning.storing_cases import planned_cases
from prompeter.review.cases import case_regressions
from prompeter.review.gate import breaking_changes
from prompeter.review.reasons import Reason, as_blockers
from prompeter.review.requests import provider_notes
from prompeter.storage import history
from prompeter.storage.changeset import PendingEvent
from prompeter.storage.history import Move
from prompeter.storage.loading import DamagedVersionError
from prompeter.storage.lookup import find_all, locate
from prompeter.storage.names import not_found


def set_label(plan: Plan, change: SetLabel) -> None:
    plan.look_at(ref.key for ref in change.refs)
    chosen: dict[str, LinkedTemplate] = {}
    for found in find_all(plan.reader, plan.loader, change.refs):
        if isinstance(found, NotFoundError):
            raise found
        if (other := chosen.setdefault(found.key, found)).version != found.version:
            message = f"{change.label!r} cannot be on both {other.ref} and {found.ref}."
            raise ConflictError(message, code="name_given_twice", hint="Name one.")
    lift_holds(plan, change.label, list(chosen.values()))
    release(plan, change.label, list(chosen.values()), force=change.force)


def remove_label(plan: Plan, change: RemoveLabel) -> None:
    states = plan.require(change.names)
    current = history.labelled(plan.reader, change.label, (state.key for state in states))
    for state in states:
        version = current.get(state.key) or locate(plan.reader, Ref(state.name, state.key, label=change.label))[1]
        plan.move(PendingEvent(state.name, "remove", change.label, None, version), None)


def promote(plan: Plan, change: Promote) -> None:
    source, target = change.source, change.target
    if change.names:
        set_label(plan, SetLabel(target, [name._replace(label=source) for name in change.names], change.force))
        return
    keys = plan.discover(lambda: history.differing(plan.reader, source, target), iter)
    if not keys and not history.is_in_use(plan.reader, source):
        raise not_found(f"nothing has the label {source!r}.", "label_unused", label=source)
    versions = history.labelled(plan.reader, source, keys)
    source_moves, target_moves = (history.moves_of(plan.reader, label, keys) for label in (source, target))
    plan.preload(versions.items())
    candidates = []
    for candidate in without_held(plan, target, [plan.version(*each) for each in sorted(versions.items())]):
        key, name, later = candidate.key, candidate.name, _last_standing_move(target_moves.get(candidate.key, ()))
        if plan[key].archived:
            plan.skip(name, "it is archived.")
        elif later and later.sequence > _last_moved(source_moves.get(key, ())):
            reason = f"release {later.release} moved {target!r} after {source!r} last moved."
            plan.skip(name, f"{reason} Name it to promote it anyway.")
        else:
            candidates.append(candidate)
    release(plan, target, keeping_newer_bases(plan, target, candidates), force=change.force)


def _last_standing_move(moves: Sequence[Move]) -> Move | None:
    """Return the move that put a label where it is. A rollback only returns it to an earlier one."""
    return next((move for move in reversed(moves) if move.is_standing), None)


def _last_moved(moves: Sequence[Move]) -> int:
    """Return the place of that move in its name's log, or 0 if there is none."""
    return move.sequence if (move := _last_standing_move(moves)) else 0


def release(plan: Plan, label: str, candidates: Sequence[LinkedTemplate], *, force: bool) -> None:
    """Put a label on these versions, or raise if the gate refuses any. Every move but a rollback comes through here."""
    existing = [candidate.key for candidate in candidates if plan.changes.planned_on[candidate.key]]
    current = history.labelled(plan.reader, label, existing)
    moving = [candidate for candidate in candidates if current.get(candidate.key) != candidate.version]
    # This process may have cached an older answer, if another one has already made the move.
    plan.outcome.targets |= {(each.key, label): each for each in candidates if current.get(each.key) == each.version}
    # A label that was removed may still have callers, written for where it last stood.
    removed = history.moves_of(plan.reader, label, (key for key in existing if key not in current))
    served = {key: [move.previous for move in reversed(moves) if move.previous] for key, moves in removed.items()}
    served |= {candidate.key: [current[candidate.key]] for candidate in moving if candidate.key in current}
    plan.preload((key, numbers[0]) for key, numbers in served.items() if numbers)
    cases = planned_cases(plan, (candidate.key for candidate in moving if candidate.key in served))
    blockers: list[Reason] = []
    for candidate in moving:
        key = candidate.key
        refuse_archived(plan[key])
        old = next(filter(None, (plan.try_version(key, number) for number in served.get(key, ()))), None)
        breaking: list[Reason] = []
        if isinstance(old, DamagedVersionError):
            if not force:
                raise old
            breaking = [Reason("version_damaged", "", f"{old.details['ref']} is damaged, so nothing could be compared")]
            old = None
        elif old:
            breaking = breaking_changes(old, candidate)
            if key in cases:
                breaking += case_regressions(old, candidate, cases[key].cases())
            plan.outcome.notes += (f"{candidate.ref}: {note}." for note in provider_notes(old, candidate))
        if _is_read_by_langfuse(plan, key):
            breaking += langfuse_changes(old, candidate)
        blockers += as_blockers(candidate.name, old.version if old else None, candidate.version, breaking)
        plan.move(PendingEvent(plan[key].name, "set", label, candidate.version, current.get(key), breaking), candidate)
    if blockers and not force:
        raise BreakingChangeError(*blockers)


def _is_read_by_langfuse(plan: Plan, key: str) -> bool:
    """Return whether a name had the tag before this change. One that is only now moving in has no callers here."""
    state = plan.changes.planned_on[plan.present_key(key)]
    return state is not None and shown_tags(tags := state.tags.splitlines()) != tags
