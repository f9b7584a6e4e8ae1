"""Decides which candidates a release leaves out: those that a rollback holds, and those on an outdated base."""

from collections.abc import Iterable, Sequence

from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry.planning.plan import Plan
from prompeter.registry.planning.publishing import follows_latest, is_older
from prompeter.storage import history
from prompeter.storage.changeset import Hold
from prompeter.storage.contents import documents_in, own_documents


def keeping_newer_bases(plan: Plan, label: str, candidates: Sequence[LinkedTemplate]) -> list[LinkedTemplate]:
    """Return the candidates, less those that would take a base's released edit out of service, which are reported.

    A child may go back to an older base if the same release moves that base's own label back to it.
    """
    if not any(candidate.dependencies for candidate in candidates):
        return list(candidates)
    served = _replaced_versions(plan, _labelled(plan, label, candidates), candidates)
    going_back = {(c.key, c.version) for c in candidates if c.key in served and is_older(c, served[c.key])}
    kept = []
    for child in candidates:
        bases = _followed_bases(plan, child) if child.key in served else {}
        in_service = _followed_bases(plan, served[child.key]) if bases else {}
        older = (key for key, base in bases.items() if is_older(base, in_service.get(key, base)))
        if key := next((key for key in older if (key, bases[key].version) not in going_back), None):
            reason = f"{child.ref} builds on {bases[key].ref}, and would undo {in_service[key].ref} in {label!r}."
            plan.skip(child.name, f"{reason} Export {plan[key].name} and import again, or set the label by name.")
        else:
            kept.append(child)
    return kept


def _followed_bases(plan: Plan, template: LinkedTemplate) -> dict[str, LinkedTemplate]:
    """Return, by their present keys, the bases that a template's lineage names with no number, label or digest."""
    links = (link for member in template.lineage() for link in member.dependencies.items())
    return {plan.present_key(base.key): base for target, base in links if follows_latest(target)}


def _labelled(plan: Plan, label: str, versions: Iterable[LinkedTemplate]) -> dict[str, int]:
    return history.labelled(plan.reader, label, (each.key for each in versions if plan.changes.planned_on[each.key]))


def _replaced_versions(
    plan: Plan, current: dict[str, int], candidates: Iterable[LinkedTemplate]
) -> dict[str, LinkedTemplate]:
    """Return the version that each candidate would replace, if there is one and it can be read."""
    numbers = {candidate.key: candidate.version for candidate in candidates}
    plan.preload(replaced := [(key, number) for key, number in current.items() if number != numbers[key]])
    loaded = ((key, plan.try_version(key, number)) for key, number in replaced)
    return {key: version for key, version in loaded if isinstance(version, LinkedTemplate)}


def without_held(plan: Plan, label: str, candidates: Sequence[LinkedTemplate]) -> list[LinkedTemplate]:
    """Return the candidates that bring back no rolled-back text, and report the others."""
    found = _held_texts_brought_back(plan, label, candidates)
    for candidate in (each for each in candidates if each.key in found):
        plan.outcome.held.append(candidate.name)
        plan.outcome.notes.append(
            f"{candidate.ref} is held: {_describe_hold(plan, candidate, found[candidate.key])}. "
            "Change the text, or set the label on this version by name."
        )
    return [candidate for candidate in candidates if candidate.key not in found]


def lift_holds(plan: Plan, label: str, versions: Sequence[LinkedTemplate]) -> None:
    """Lift the holds on the versions' own texts. Those on their bases stay, for the other prompts that use them."""
    stored = _holds_on(plan, label, versions)
    for version in versions if stored else ():
        for hold in plan.holds(label, own_documents(version)) & stored.keys():
            plan.changes.lifted_holds.add(hold)
            plan.update(plan[hold.key])
    found = _held_texts_brought_back(plan, label, versions) if stored else {}
    plan.outcome.notes += (
        f"{each.ref} brings back a rolled-back text: {_describe_hold(plan, each, found[each.key])}."
        for each in versions
        if each.key in found
    )


def _describe_hold(plan: Plan, version: LinkedTemplate, holds: dict[Hold, int]) -> str:
    hold, number = max(holds.items(), key=lambda pair: (pair[1], pair[0].key == version.key, pair[0]))
    whose = "this text" if hold.key == version.key else f"the text of its base {plan[hold.key].name!r}"
    return f"release {number} rolled {whose} back from {hold.label!r}"


def _holds_on(plan: Plan, label: str, versions: Sequence[LinkedTemplate]) -> dict[Hold, int]:
    """Return the holds on the texts of these versions and their bases, with the number of the rollback behind each."""
    plan.look_at(keys := {member.key for version in versions for member in version.lineage()})
    existing = {plan.present_key(key) for key in keys if plan.changes.planned_on[key]}
    held = history.with_holds(plan.reader, label, existing)
    members = {member for version in versions for member in version.lineage() if plan.present_key(member.key) in held}
    documents = {(plan.present_key(key), digest) for member in members for key, digest in own_documents(member)}
    stored = {Hold(label, *each): number for each, number in history.holds_on(plan.reader, label, documents).items()}
    return {hold: number for hold, number in stored.items() if hold not in plan.changes.lifted_holds}


def _held_texts_brought_back(plan: Plan, label: str, versions: Sequence[LinkedTemplate]) -> dict[str, dict[Hold, int]]:
    """Return, for each version that has any, the held texts that it has and its name's labelled version has not."""
    if not (stored := _holds_on(plan, label, versions)):
        return {}
    keys = {hold.key for hold in stored}
    suspects = [each for each in versions if any(plan.present_key(member.key) in keys for member in each.lineage())]
    current = _labelled(plan, label, suspects)
    served = _replaced_versions(plan, current, suspects)
    found = {}
    for version in (each for each in suspects if current.get(each.key) != each.version):
        in_service = plan.holds(label, documents_in(served[version.key])) if version.key in served else set()
        if returning := plan.holds(label, documents_in(version)) & stored.keys() - in_service:
            found[version.key] = {hold: stored[hold] for hold in returning}
    return found
