"""Compares files with the registry, and imports them."""

from typing import NamedTuple

from prompeter.errors import Problem, TemplateError
from prompeter.files.folder import Folder, Skipped
from prompeter.files.lint import find_warnings
from prompeter.names import fold
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.prompt import Prompt
from prompeter.registry import publishing, releases
from prompeter.registry.database import Reader
from prompeter.registry.history import Step
from prompeter.registry.lineage import dependents
from prompeter.registry.publishing import Plan
from prompeter.registry.records import Signature
from prompeter.registry.search import search
from prompeter.registry.store import Store


class ImportReport(NamedTuple):
    new: list[str]
    changed: list[str]
    unchanged: list[str]
    """Names; with `new` and `changed`, all that were imported."""
    skipped: list[Skipped]
    invalid: list[Problem]
    """What `skip_invalid` left out."""
    notes: list[str]
    """Derived names, and whatever could not be carried over."""
    labelled: list[str]
    """The names on which the label moved."""
    prompts: dict[str, Prompt]


class Status(NamedTuple):
    new: list[str]
    changed: list[str]
    unchanged: list[str]
    only_in_registry: list[str]
    affected: dict[str, list[str]]
    """For each changed base, the names that build on it."""
    skipped: list[Skipped]

    @property
    def differs(self) -> bool:
        return bool(self.new or self.changed or self.only_in_registry)


def _link(store: Store, folder: Folder, *, skip_invalid: bool = False) -> dict[str, LinkedTemplate]:
    drafts = folder.link(store.fetch, store.options)
    if folder.problems and not skip_invalid:
        raise TemplateError(*folder.problems)
    return drafts


def _names(plan: Plan) -> tuple[list[str], list[str], list[str]]:
    new, changed, unchanged = (
        [plan.prompts[key].name for key in sorted(keys)] for keys in (plan.new, plan.changed, plan.unchanged)
    )
    return new, changed, unchanged


def import_folder(
    store: Store,
    folder: Folder,
    signature: Signature,
    label: str | None,
    *,
    force: bool,
    dry_run: bool,
    skip_invalid: bool,
) -> ImportReport:
    drafts = _link(store, folder, skip_invalid=skip_invalid)
    if not drafts and not folder.problems:
        reasons = "".join(f"\n  skipped {path}: {reason}" for path, reason in folder.skipped[:10])
        raise TemplateError(f"no template was found in {', '.join(map(str, folder.paths)) or 'no path'}.{reasons}")

    def decide(reader: Reader) -> tuple[Plan, list[Step]]:
        plan = publishing.plan(reader, drafts)
        publishing.refuse_conflicts(plan)
        prompts = plan.prompts.values()
        return plan, releases.plan_release(reader, store.loader, label, prompts, force=force) if label else []

    if dry_run or not drafts:
        plan, moves = decide(store.reader())
    else:
        with store.writing(create=True) as transaction:
            plan, moves = decide(transaction)
            publishing.write(transaction, plan, signature)
            events = releases.apply(transaction, moves, signature)
        store.answers.relabelled(events)
    if slips := len(find_warnings((*plan.new, *plan.changed), drafts)):
        folder.notes.append(f"{slips} likely slip{'s' * (slips > 1)} in the wording: see `prompeter check`.")
    prompts = {prompt.name: Prompt(prompt) for prompt in plan.prompts.values()}
    return ImportReport(*_names(plan), folder.skipped, folder.problems, folder.notes, [m.name for m in moves], prompts)


def status(store: Store, folder: Folder) -> Status:
    drafts, reader = _link(store, folder), store.reader()
    plan = publishing.plan(reader, drafts)
    listed = {record.name for prefix in folder.prefixes() for record in search(reader, {"prefix": prefix})}
    children: dict[str, set[str]] = {key: set() for key in plan.changed}
    for prompt in plan.prompts.values():
        for base in prompt.lineage():
            if base is not prompt and base is plan.prompts.get(fold(base.name)) and fold(base.name) in children:
                children[fold(base.name)].add(prompt.name)
    for key, found in children.items():
        found.update(child.name for child in dependents(reader, key, None) if fold(child.name) not in drafts)
    affected = {plan.prompts[key].name: sorted(found, key=fold) for key, found in sorted(children.items()) if found}
    return Status(
        *_names(plan), sorted((name for name in listed if fold(name) not in drafts), key=fold), affected, folder.skipped
    )
