"""Plans the two changes that Langfuse's SDKs make. Each answer is a prompt, so its version must translate."""

from collections.abc import Sequence

from prompeter.errors import ConflictError
from prompeter.names import Ref
from prompeter.registry.changes import LangfuseLabel, LangfusePublish, Publish, SetLabel, Tag
from prompeter.registry.langfuse_form import langfuse_form, shown_tags
from prompeter.registry.permissions import LANGFUSE_TAG
from prompeter.registry.planning import naming, publishing
from prompeter.registry.planning.holding_back import without_held
from prompeter.registry.planning.plan import Plan
from prompeter.registry.planning.releasing import release, set_label
from prompeter.storage.lookup import find
from prompeter.templates.category import keyword_key


def publish(plan: Plan, change: LangfusePublish) -> None:
    """Like an import, this lifts no hold: an application may post its prompts each time that it starts."""
    draft = change.draft
    for label in change.labels:
        plan.permit(label)
    langfuse_form(draft)
    publishing.publish(plan, Publish({draft.key: draft}))
    version = plan.outcome.versions[draft.key]
    _set_tags(plan, Ref(version.name, version.key), change.tags)
    for label in change.labels:
        if not without_held(plan, label, [version]):
            raise ConflictError(plan.outcome.notes[-1], code="version_held", details={"label": label})
        release(plan, label, [version], force=False)


def set_labels(plan: Plan, change: LangfuseLabel) -> None:
    for label in change.labels:
        plan.permit(label)
    langfuse_form(find(plan.reader, plan.loader, change.ref))
    for label in change.labels:
        set_label(plan, SetLabel(label, [change.ref], force=False))


def _set_tags(plan: Plan, name: Ref, tags: Sequence[str] | None) -> None:
    if tags is not None:
        wanted = set(map(keyword_key, tags))
        for word in shown_tags(plan[name.key].tags.splitlines()):
            if keyword_key(word) not in wanted:
                naming.tag(plan, Tag(word, [name], present=False))
    for word in (LANGFUSE_TAG, *(tags or ())):
        naming.tag(plan, Tag(word, [name], present=True))
