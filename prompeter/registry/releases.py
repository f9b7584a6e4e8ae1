"""Labels: moving them through the release gate, removing them, and rolling them back."""

from collections.abc import Iterable, Sequence

from sqlalchemy import bindparam, delete, insert, select, update

from prompeter.errors import BreakingChangeError, ConflictError, NotFoundError
from prompeter.names import Ref, fold
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry import history, publishing
from prompeter.registry.database import Reader, Transaction, rows_for
from prompeter.registry.history import Step
from prompeter.registry.loading import Loader, locate, name_row
from prompeter.registry.records import Event, Signature
from prompeter.registry.tables import labels, names, same_version, versions
from prompeter.review.gate import as_blockers, breaking_changes

_STATE = (
    select(names.c.name_key, names.c.archived, labels.c.version, versions.c.digest)
    .outerjoin(labels, (labels.c.name_key == names.c.name_key) & (labels.c.label == bindparam("label")))
    .outerjoin(versions, same_version(versions, labels))
    .where(names.c.name_key.in_(bindparam("keys", expanding=True)))
)
_THIS_LABEL = labels.c.name_key == bindparam("key"), labels.c.label == bindparam("which")
_CREATE, _MOVE, _REMOVE = (insert(labels), update(labels).where(*_THIS_LABEL), delete(labels).where(*_THIS_LABEL))


def plan_release(
    reader: Reader, loader: Loader, label: str, prompts: Iterable[LinkedTemplate], *, force: bool
) -> list[Step]:
    """Return the moves that put `label` on these versions, or raise if the gate refuses any."""
    chosen: dict[str, LinkedTemplate] = {}
    for prompt in prompts:
        if (other := chosen.setdefault(fold(prompt.name), prompt)).version != prompt.version:
            raise ConflictError(f"{label!r} cannot be on both {other.ref} and {prompt.ref}. Name one.")
    states = {key: state for key, *state in rows_for(reader, _STATE, list(chosen), label=label)}
    steps = []
    for key, prompt in chosen.items():
        archived, current, digest = states.get(key, (False, None, None))
        if current == prompt.version:
            continue
        if archived:
            raise publishing.archived(prompt.name)
        breaking = breaking_changes(loader.load(reader, key, current, digest), prompt) if current else []
        steps.append(Step(prompt.name, "set", label, prompt.version, current, breaking))
    blockers = [line for s in steps for line in as_blockers(s.name, s.previous, s.version, s.breaking)]  # type: ignore[arg-type]
    if blockers and not force:
        raise BreakingChangeError(*blockers)
    return steps


def plan_removal(reader: Reader, label: str, refs: Iterable[Ref]) -> list[Step]:
    return [
        Step(name_row(reader, ref).name, "remove", label, None, locate(reader, Ref(ref.name, ref.key, label=label))[0])
        for ref in refs
    ]


def plan_rollback(reader: Reader, label: str, refs: Iterable[Ref]) -> list[Step]:
    """Return the moves back to each name's previous release. No gate applies: callers ran on it before."""
    steps = []
    for ref in refs:
        name = name_row(reader, ref).name
        log = history.read(reader, name)
        releases = _releases(event for event in log if event.label == label)
        if not releases:
            raise NotFoundError(f"{name!r} has never had the label {label!r}. `prompeter label list` shows the labels.")
        current = releases[-1]
        unusable = {None, current, *(event.version for event in log if event.action == "purge")}
        target = next((version for version in reversed(releases) if version not in unusable), None)
        if target is None:
            raise ConflictError(
                f"{name!r} has no earlier {label!r} release. Choose a version with `prompeter label set`."
            )
        steps.append(Step(name, "rollback", label, target, current))
    return steps


def _releases(moves: Iterable[Event]) -> list[int | None]:
    """Replay a label's log as a stack, with None where it was removed."""
    stack: list[int | None] = []
    for move in moves:
        if move.action == "rollback":
            while stack and stack.pop() != move.version:
                pass
        stack.append(move.version)
    return stack


def apply(transaction: Transaction, steps: Sequence[Step], signature: Signature) -> list[Event]:
    created = [{"name_key": fold(s.name), "label": s.label, "version": s.version} for s in steps if not s.previous]
    moved = [{"key": fold(s.name), "which": s.label, "version": s.version} for s in steps if s.previous and s.version]
    transaction.run(_CREATE, created)
    transaction.run(_MOVE, moved)
    transaction.run(_REMOVE, [{"key": fold(s.name), "which": s.label} for s in steps if not s.version])
    return history.record(transaction, steps, signature)
