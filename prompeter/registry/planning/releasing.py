"""Plans moves of a label, through the gate and past the holds."""

from collections.abc import Iterable, Sequence

from prompeter.errors import BreakingChangeError, ConflictError, NotFoundError
from prompeter.names import Ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry.changes import Promote, RemoveLabel, SetLabel
from prompeter.registry.planning.plan import Plan, refuse_archived
from prompeter.review.gate import breaking_changes
from prompeter.review.reasons import Reason, as_blockers
from prompeter.review.requests import provider_notes
from prompeter.storage import history
from prompeter.storage.changeset import Hold, PendingEvent
from prompeter.storage.contents import documents_in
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
    lift_holds(plan, change.label, chosen.values())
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
    plan.look_at(keys := history.differing(plan.reader, source, target))
    if not keys and not history.is_in_use(plan.reader, source):
        raise not_found(f"nothing has the label {source!r}.", "label_unused", label=source)
    versions = history.labelled(plan.reader, source, keys)
    source_moves, target_moves = (history.moves_of(plan.reader, label, keys) for label in (source, target))
    plan.preload(versions.items())
    candidates = []
    for candidate in without_held(plan, target, [plan.version(*each) for each in sorted(versions.items())]):
        key, name = candidate.key, candidate.name
        if plan[key].archived:
            skip(plan, name, "it is archived.")
        elif key in target_moves and target_moves[key][-1].sequence > max(
            m.sequence for m in source_moves.get(key, target_moves[key])
        ):
            later = target_moves[key][-1].release
            skip(
                plan,
                name,
                f"release {later} moved {target!r} after {source!r} last moved. Name it to promote it anyway.",
            )
        else:
            candidates.append(candidate)
    release(plan, target, candidates, force=change.force)


def skip(plan: Plan, name: str, reason: str) -> None:
    plan.outcome.skipped.append(name)
    plan.outcome.notes.append(f"{name} stays where it is: {reason}")


def release(plan: Plan, label: str, candidates: Sequence[LinkedTemplate], *, force: bool) -> None:
    """Put a label on these versions, or raise if the gate refuses any. Every move but a rollback comes through here."""
    existing = [candidate.key for candidate in candidates if plan.changes.planned_on[candidate.key]]
    current = history.labelled(plan.reader, label, existing)
    moving = [candidate for candidate in candidates if current.get(candidate.key) != candidate.version]
    # A label that was removed may still have callers, written for where it last stood.
    removed = history.moves_of(plan.reader, label, (key for key in existing if key not in current))
    served = {key: [move.previous for move in reversed(moves) if move.previous] for key, moves in removed.items()}
    served |= {candidate.key: [current[candidate.key]] for candidate in moving if candidate.key in current}
    plan.preload((key, numbers[0]) for key, numbers in served.items() if numbers)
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
        elif old:
            breaking = breaking_changes(old, candidate)
            blockers += as_blockers(candidate.name, old.version, candidate.version, breaking)
            if candidate.model.config != old.model.config:
                plan.outcome.notes += (f"{candidate.ref}: {note}." for note in provider_notes(old, candidate))
        plan.move(PendingEvent(plan[key].name, "set", label, candidate.version, current.get(key), breaking), candidate)
    if blockers and not force:
        raise BreakingChangeError(*blockers)


def without_held(plan: Plan, label: str, candidates: Sequence[LinkedTemplate]) -> list[LinkedTemplate]:
    """Return the candidates that no rollback holds, and report the others unless the label is on them already."""
    found = _holds_against(plan, label, candidates)
    current = history.labelled(plan.reader, label, found)
    for candidate in (each for each in candidates if each.key in found and current.get(each.key) != each.version):
        hold, number = max(found[candidate.key].items(), key=lambda pair: pair[1])
        whose = "this text" if hold.key == candidate.key else f"the text of its base {plan[hold.key].name}"
        plan.outcome.held.append(candidate.name)
        plan.outcome.notes.append(
            f"{candidate.ref} is held: release {number} rolled {whose} back from {label!r}. "
            "Change the text, or set the label on this version by name."
        )
    return [candidate for candidate in candidates if candidate.key not in found]


def lift_holds(plan: Plan, label: str, versions: Iterable[LinkedTemplate]) -> None:
    for holds in _holds_against(plan, label, list(versions)).values():
        for hold in holds:
            plan.changes.lifted_holds.add(hold)
            plan.update(plan[hold.key])


def _holds_against(plan: Plan, label: str, versions: Sequence[LinkedTemplate]) -> dict[str, dict[Hold, int]]:
    """Return the holds on each version that has any, with the number of the rollback behind each."""
    plan.look_at(keys := {member.key for version in versions for member in version.lineage()})
    stored = history.holds_on(
        plan.reader, label, {plan.present_key(key) for key in keys if plan.changes.planned_on[key]}
    )
    found = {
        version.key: {hold: stored[hold[1:]] for hold in plan.holds(label, documents_in(version)) if hold[1:] in stored}
        for version in (versions if stored else ())
    }
    return {key: holds for key, holds in found.items() if holds}
