"""Moves pins to what their refs mean now, through the release gate."""

from itertools import takewhile
from typing import Any, NamedTuple

from prompeter.errors import BreakingChangeError, ConflictError, NotFoundError
from prompeter.lock.format import Pin
from prompeter.lock.recovery import Slot
from prompeter.lock.source import Source
from prompeter.names import Ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.prompt import unwrap
from prompeter.review.cases import case_regressions
from prompeter.review.gate import breaking_changes
from prompeter.review.reasons import Reason, as_blockers


class LockChange(NamedTuple):
    name: str
    previous: int | None
    version: int | None


class Edit(NamedTuple):
    """A change to a lock file that is under way."""

    slots: dict[str, Slot]
    warnings: list[str]
    """These are logged once the file is written, since they are untrue if the change fails."""


def repin(edit: Edit, refs: list[Ref], registry: Source, *, force: bool, adding: bool) -> list[LockChange]:
    """Point the slot of each ref at what the ref means now. After a merge, the pins of both sides are gated."""
    slots, warnings = edit
    changes: list[LockChange] = []
    blockers: list[Reason] = []
    for ref, found in zip(refs, registry.resolve(map(str, refs)), strict=True):
        slot = slots.get(ref.key, Slot(ref.name, []))
        locked = list(dict.fromkeys(pin.prompt for pin in slot.pins))
        if isinstance(found, NotFoundError):
            if adding or not _lost_label_by_rollback(ref, found, registry):
                raise found
            del slots[ref.key]
            changes.append(LockChange(slot.name, locked[0].version, None))
            warnings.append(f"following a rollback: {slot.name} has lost the label {ref.label}, and is unlocked.")
            continue
        prompt = unwrap(found)
        if prompt.key != ref.key:  # It was renamed, and the application still asks for it by the old name.
            prompt = prompt.stored_as(slot.name, prompt.version, prompt.dependencies)
        for old in locked:
            if old.version == prompt.version and old.digest != prompt.digest and not force:
                raise _other_content(old)
            cases = [case.data() for case in registry.cases(found.name)] if old.digest != prompt.digest else []
            reasons = [*breaking_changes(old, prompt), *case_regressions(old, prompt, cases)]
            breaking = as_blockers(old.name, old.version, prompt.version, reasons)
            if breaking and not force and not _rolled_back_from(old, ref, registry):
                blockers += breaking
            else:
                warnings += (f"{'forced' if force else 'following a rollback'}: {reason}" for reason in breaking)
        previous = [old.version for old in locked if old != prompt] if locked else [None]
        changes += (LockChange(prompt.name, version, prompt.version) for version in previous[:1])
        slots[ref.key] = Slot(prompt.name, [Pin(ref._replace(name=prompt.name), prompt)])
    if blockers:
        raise BreakingChangeError(*blockers)
    return changes


def _other_content(locked: LinkedTemplate) -> ConflictError:
    return ConflictError(
        f"the registry holds other content as {locked.ref} than the lock file does.",
        code="lock_content_differs",
        hint="Check that this is the right registry, or pass force=True.",
        details={"name": locked.name, "version": locked.version},
    )


def _latest_rollbacks(ref: Ref, registry: Source) -> list[Any]:
    """Return the rollbacks of the followed label since it last moved in any other way, newest first."""
    moves = [event for event in registry.history(ref.name) if event.label == ref.label] if ref.label else []
    return list(takewhile(lambda move: move.action == "rollback", reversed(moves)))


def _rolled_back_from(locked: LinkedTemplate, ref: Ref, registry: Source) -> bool:
    """Whether the followed label has left the locked version by rollbacks alone, which are never blocked."""
    return any(move.previous == locked.version for move in _latest_rollbacks(ref, registry))


def _lost_label_by_rollback(ref: Ref, error: NotFoundError, registry: Source) -> bool:
    """Whether a rollback has undone the first release of a name."""
    try:
        return any(move.version is None for move in _latest_rollbacks(ref, registry)[:1])
    except NotFoundError:  # The registry does not know the name at all.
        raise error from None
