"""Plans the changes that publish and release nothing: archiving, purging, renaming and tagging."""

from prompeter import limits
from prompeter.errors import ConflictError, InvalidArgumentError, abridged
from prompeter.names import Ref, fold
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry.changes import Archive, Purge, Rename, Tag
from prompeter.registry.planning.plan import Plan
from prompeter.storage import history
from prompeter.storage.changeset import PendingEvent
from prompeter.storage.contents import Contents, contents_of, document_digest
from prompeter.storage.dependents import users_of
from prompeter.storage.lookup import locate
from prompeter.storage.names import NameState
from prompeter.templates.category import keyword_key


def archive(plan: Plan, change: Archive) -> None:
    for state in plan.require(change.names):
        if state.archived != change.archived:
            plan.update(state._replace(archived=change.archived))
            plan.log(PendingEvent(state.name, "archive" if change.archived else "restore"))


def purge(plan: Plan, change: Purge) -> None:
    (state,) = plan.require([change.ref])
    stored = contents_of(plan.reader, [state.key]).get(state.key, Contents([], 0)).versions
    version = _version_to_purge(plan, change.ref, state)
    if change.ref.digest:
        twins = [each.version for each in stored if each.digest.startswith(change.ref.digest)]
        if twins[1:]:
            message = f"{state.name!r} holds that content in the versions {twins}."
            raise ConflictError(message, code="digest_ambiguous", hint="Purge each by its number.")
    labels, children = users_of(plan.reader, state.key, version)
    if users := [*(f"the label {label!r}" for label in labels), *children]:
        raise ConflictError(
            f"{state.name}@{version} is used by {abridged(users)}.",
            code="version_in_use",
            hint="Move the labels and purge the children first.",
            details={"name": state.name, "version": version, "labels": labels, "children": children},
        )
    plan.update(state._replace(latest=max((each.version for each in stored if each.version != version), default=None)))
    # An import refuses this text from now on, unless the version was damaged: importing it again is the repair.
    purged = plan.try_version(state.key, version)
    digest = document_digest(purged) if isinstance(purged, LinkedTemplate) else None
    plan.log(PendingEvent(state.name, "purge", version=version, subject=digest))


def _version_to_purge(plan: Plan, ref: Ref, state: NameState) -> int:
    """A number whose row was lost can be purged too, which is what repairs the registry."""
    number = ref.version or 0
    purged = history.purged_versions(plan.reader, [state.key])
    if 0 < number <= state.last_version and (state.key, number) not in purged:
        return number
    return locate(plan.reader, ref)[1]


def rename(plan: Plan, change: Rename) -> None:
    (old,) = plan.require([change.old])
    key = fold(change.new)
    if change.new == old.name:
        return
    if (holder := plan.state(key)) and holder.key != old.key:
        reason = "exists" if holder.key == key else f"is a former name of {holder.name!r}"
        message = f"{change.new!r} {reason}, so {old.name!r} cannot be renamed to it."
        raise ConflictError(message, code="name_taken", hint="Choose another name.", details={"name": change.new})
    plan.update(NameState(old.key, old.name, renamed_to=key, revision=old.revision))
    former = plan.changes.planned_on[key]
    plan.update(old._replace(key=key, name=change.new, revision=former.revision if former else 0))
    plan.changes.events.append(PendingEvent(change.new, "rename", subject=old.name))


def tag(plan: Plan, change: Tag) -> None:
    wanted = keyword_key(change.word)
    for state in plan.require(change.names):
        tags = state.tags.splitlines()
        others = [word for word in tags if keyword_key(word) != wanted]
        if change.present == (others != tags):
            continue
        if change.present and len(tags) >= limits.KEYWORDS:
            raise InvalidArgumentError(
                f"{state.name!r} has the limit of {limits.KEYWORDS} tags.", code="limit_exceeded"
            )
        plan.update(state._replace(tags="\n".join([*others, change.word] if change.present else others)))
        plan.log(PendingEvent(state.name, "tag" if change.present else "untag", subject=change.word))
