"""Plans new versions: of drafts, and of the dependents of a base."""

from collections.abc import Mapping

from prompeter.errors import ConflictError, TemplateError
from prompeter.names import fold, parse_ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.linking import draft_prompt
from prompeter.registry.changes import Drafts, Publish, Relink
from prompeter.registry.file_status import describe_edit
from prompeter.registry.planning.plan import Plan, refuse_archived
from prompeter.review.failures import certain_failures
from prompeter.storage.contents import contents_of


def publish(plan: Plan, change: Publish) -> None:
    look_at_drafts(plan, change.drafts)
    done = plan.outcome.versions
    for key, draft in change.drafts.items():
        state = plan.state(key)
        if state and state.digest == draft.digest:
            done[key] = latest_version(plan, draft)
            continue
        latest = (state and state.latest) or 0
        if change.expect_version not in (None, latest):
            found = contents_of(plan.reader, [state.key]).get(state.key) if state else None
            who = f": {describe_edit(found.versions[-1])}" if found else ""
            raise ConflictError(
                f"{draft.name!r} is at version {latest}, not {change.expect_version}{who}.",
                code="version_mismatch",
                hint="Look at its log, and start from the latest version.",
                details={"name": draft.name, "latest": latest, "expected": change.expect_version},
            )
        if state:
            refuse_archived(state)
        bases = {
            t: stored_base(plan, base) if base.version else done[base.key] for t, base in draft.dependencies.items()
        }
        refuse_failures(plan, draft)
        done[key] = plan.add_version(draft, bases)


def refuse_failures(plan: Plan, draft: LinkedTemplate) -> None:
    """Refuse new content that would fail on every call. What the latest version already says is let through."""
    if problems := certain_failures(draft):
        state = plan.state(draft.key)
        if not (state and state.latest and plan.latest(state.key).document == draft.document):
            raise TemplateError(*problems).within(draft.name)


def look_at_drafts(plan: Plan, drafts: Drafts) -> None:
    """Read in bulk what planning the drafts will need. Refuse drafts under both the old and new name of a prompt."""
    plan.look_at([*drafts, *(base.key for draft in drafts.values() for base in draft.dependencies.values())])
    by_key: dict[str, LinkedTemplate] = {}
    for key, draft in drafts.items():
        if (other := by_key.setdefault(plan.present_key(key), draft)) is not draft:
            message = f"{other.name!r} and {draft.name!r} are one prompt, since it was renamed. Nothing was changed."
            raise ConflictError(message, code="name_given_twice", hint="Keep one of them.")
    unchanged = (plan[key] for key, draft in by_key.items() if draft.dependencies and _is_latest(plan, draft))
    plan.preload((state.key, state.latest or 0) for state in unchanged)


def _is_latest(plan: Plan, draft: LinkedTemplate) -> bool:
    state = plan.state(draft.key)
    return state is not None and state.digest == draft.digest


def latest_version(plan: Plan, draft: LinkedTemplate) -> LinkedTemplate:
    """Return the latest version, which has the draft's digest.

    One with bases is read back. A base that went from A to B to A has two numbers for one digest,
    and the stored child may be linked to the other.
    """
    state = plan[draft.key]
    return plan.latest(state.key) if draft.dependencies else draft.stored_as(state.name, state.latest, {})


def stored_base(plan: Plan, base: LinkedTemplate) -> LinkedTemplate:
    """Return a base that was fetched earlier under the name that it has now. It must not have been purged since."""
    name = plan[base.key].name
    plan.version(plan.present_key(base.key), base.version or 0)
    return base if name == base.name else base.stored_as(name, base.version, base.dependencies)


def follows_latest(target: str) -> bool:
    """Return whether a name in a template means the newest version, as opposed to a number, label or digest."""
    return parse_ref(target).selector == "latest"


def is_older(version: LinkedTemplate, other: LinkedTemplate) -> bool:
    """Return whether a version comes before another of its name, and holds something else."""
    return (version.version or 0) < (other.version or 0) and version.digest != other.digest


def on_bases(template: LinkedTemplate, bases: Mapping[str, LinkedTemplate]) -> LinkedTemplate:
    """Return a template as a draft on other bases. It is linked and checked again if their content differs."""
    if all(base.digest == template.dependencies[target].digest for target, base in bases.items()):
        return template.stored_as(template.name, None, bases)
    filters = [name for each in (template, *bases.values()) for name in each.interface.filters]
    try:
        return draft_prompt(template.name, template.model, bases, template.options, filters)
    except TemplateError as error:
        raise error.within(template.name) from None


def relink(plan: Plan, change: Relink) -> None:
    """Publish each dependent again on this base, through any templates in between. Its other bases stay pinned."""
    (base,) = plan.require([change.name])
    keys = list(dict.fromkeys(fold(each.name) for each in plan.dependents([base.key])))
    plan.preload((key, plan[key].latest or 0) for key in keys)
    renewed = {base.key: plan.latest(base.key)} if base.latest else {}
    pending = set(keys) - {base.key}

    def renew(key: str) -> LinkedTemplate | None:
        if key in pending:
            pending.remove(key)
            child = renewed[key] = plan.latest(key)
            plan.look_at(old.key for old in child.dependencies.values())
            bases = {
                target: (follows_latest(target) and renew(plan.present_key(old.key))) or stored_base(plan, old)
                for target, old in child.dependencies.items()
            }
            if (draft := on_bases(child, bases)).digest != child.digest and not plan[key].archived:
                renewed[key] = plan.add_version(draft, bases)
        return renewed.get(key)

    for key in keys:
        renew(key)
