"""Finds the files that an import refuses whatever their `based_on` says."""

from collections.abc import Collection

from prompeter.errors import ConflictError
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.linking import candidates, neighbour
from prompeter.registry.planning.plan import Plan
from prompeter.storage.contents import Contents
from prompeter.storage.history import purged_as


def purged_content(plan: Plan, draft: LinkedTemplate, contents: Contents | None) -> ConflictError | None:
    """Refuse a file that holds a purged version, since git often still has the secret that was purged."""
    state, remaining = plan[draft.key], contents.versions if contents else []
    if len(remaining) == state.last_version or any(each.digest == draft.digest for each in remaining):
        return None
    if not (version := purged_as(plan.reader, state.key, draft.digest)):
        return None
    return ConflictError(
        f"the file of {state.name} holds version {version}, which was purged.",
        code="file_purged",
        hint="Take out of the file what had to be erased. To store it again as it is, pass overwrite=True.",
        details={"name": state.name, "version": version},
    )


def hidden_base(plan: Plan, draft: LinkedTemplate, filed_keys: Collection[str]) -> ConflictError | None:
    """Refuse a file in which a name has meant a neighbouring file, and now means a prompt that is new at the root."""
    for target, base in draft.dependencies.items():
        beside = neighbour(target, draft.name)
        keys = {plan.present_key(ref.key) for ref in candidates(beside) if ref.key in filed_keys} if beside else set()
        if not keys or plan.present_key(base.key) in keys:
            continue
        state = plan[draft.key]
        latest = plan.try_version(state.key, state.latest or 0)
        before = latest.dependencies.get(target) if isinstance(latest, LinkedTemplate) else None
        if before and plan.present_key(before.key) in keys:
            return ConflictError(
                f"in {state.name}, {target!r} has meant {before.name!r}, and would now mean {base.name!r} at the root. "
                f"To keep its meaning, write {beside!r}.",
                code="base_hidden",
                hint="To use the other prompt, pass overwrite=True.",
                details={"name": state.name, "target": target},
            )
    return None
