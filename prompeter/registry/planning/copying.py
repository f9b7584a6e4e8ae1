"""Plans taking over another tool's registry. A second run adds what is new, and undoes nothing done here."""

from datetime import datetime
from itertools import groupby

from prompeter.errors import ConflictError
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry.changes import CopiedVersion, Copy
from prompeter.registry.planning.plan import Plan, refuse_archived
from prompeter.registry.planning.releasing import release
from prompeter.storage import history
from prompeter.storage.changeset import NewVersion, PendingEvent
from prompeter.storage.contents import Contents, contents_of
from prompeter.storage.records import timestamp


def copy(plan: Plan, change: Copy) -> None:
    plan.look_at(version.draft.key for version in change.versions)
    stored = contents_of(plan.reader, {plan.present_key(version.draft.key) for version in change.versions})
    labelled: dict[str, list[LinkedTemplate]] = {}
    for key, group in groupby(change.versions, lambda version: version.draft.key):
        theirs = list(group)
        ours = _already_here(plan, theirs, stored.get(plan.present_key(key), Contents([], 0)), change.source)
        ours |= _add_new(plan, key, theirs, change.source)
        for version in (version for version in theirs if version.number in ours):
            plan.outcome.versions[key] = ours[version.number]
            for label in version.labels:
                if _follows_the_source(plan, label, ours[version.number], change.source):
                    labelled.setdefault(label, []).append(ours[version.number])
    for label, versions in labelled.items():
        release(plan, label, versions, force=False)


def _already_here(plan: Plan, theirs: list[CopiedVersion], stored: Contents, source: str) -> dict[int, LinkedTemplate]:
    ours, found = {each.version: each for each in stored.versions}, {}
    for version in (version for version in theirs if version.number in ours):  # One that was purged here stays so.
        state, own = plan[version.draft.key], ours[version.number]
        found[own.version] = version.draft.stored_as(state.name, own.version, {})
        if own.digest != version.draft.digest:
            ref = found[own.version].ref
            if datetime.fromisoformat(own.created_at) != version.created_at:
                message = f"{ref} is something else here, so nothing was imported."
                raise ConflictError(
                    message, code="name_taken", hint="Use a new database.", details={"name": state.name}
                )
            plan.outcome.notes.append(
                f"{ref}: its tags or config have changed in {source}, but a version here never does."
            )
            found[own.version] = plan.version(state.key, own.version)
    return found


def _add_new(plan: Plan, key: str, theirs: list[CopiedVersion], source: str) -> dict[int, LinkedTemplate]:
    before = plan.state(key)
    name, last = (before.name, before.last_version) if before else (theirs[0].draft.name, 0)
    added = {}
    for draft, number, attribution, created_at, _ in (version for version in theirs if version.number > last):
        if before:
            refuse_archived(before)
        added[number] = plan.add_numbered(
            NewVersion(draft.stored_as(name, number, {}), attribution, timestamp(created_at))
        )
    # Every number is a version or a logged purge, which is how `verify` notices a lost row.
    for number in (number for number in range(last + 1, max(added, default=0)) if number not in added):
        plan.log(PendingEvent(name, "purge", version=number, message=f"not carried over from {source}"))
    plan.outcome.statuses[key] = "unchanged" if not added else "changed" if before else "new"
    return added


def _follows_the_source(plan: Plan, label: str, version: LinkedTemplate, source: str) -> bool:
    """Return whether a label has only ever been moved by copying, which is known by the message."""
    moves = [event for event in history.events_of(plan.reader, version.key) if event.label == label]
    if not moves or moves[-1].message == plan.changes.attribution.message:
        return True
    if moves[-1].version != version.version:
        plan.outcome.notes.append(
            f"{version.ref}: {source} has {label!r} on it, but the label was moved here, and stays."
        )
    return False
