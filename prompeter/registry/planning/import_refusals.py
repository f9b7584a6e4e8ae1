"""Finds the files that an import refuses whatever their `based_on` says."""

from collections.abc import Collection

from prompeter.errors import ConflictError
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.linking import candidates, neighbour
from prompeter.registry.planning.plan import Plan
from prompeter.storage.contents import Contents, document_digest
from prompeter.storage.history import purges_of


def purged_content(plan: Plan, draft: LinkedTemplate, contents: Contents | None) -> ConflictError | None:
    """Refuse a file that holds a purged version's text, since git often still has the secret that was purged."""
    state, own = plan[draft.key], document_digest(draft)
    if contents and (len(contents.versions) == state.last_version or contents.holding(own)):
        return None
    if not (purges := [event for event in purges_of(plan.reader, [state.key]) if event.subject == own]):
        return None
    # A base can only be purged after its children, whose own text is then not what had to be erased.
    of_bases = purges_of(plan.reader, {plan.present_key(base.key) for base in draft.lineage()[:-1]})
    if any(event.created_at >= purges[-1].created_at for event in of_bases):
        return None
    version = purges[-1].version
    return ConflictError(
        f"the file of {state.name} holds the text of version {version}, which was purged.",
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
