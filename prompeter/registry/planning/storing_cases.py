"""Plans changes to the cases of names."""

from collections.abc import Iterable, Sequence

from prompeter.errors import ConflictError, DatabaseError
from prompeter.registry.case_merging import Merged, after_edit, after_import, listed
from prompeter.registry.changes import Import, PutCase, SetCases
from prompeter.registry.planning.plan import Plan
from prompeter.storage.cases import Earlier, StoredCases, cases_of
from prompeter.storage.changeset import PendingEvent
from prompeter.templates.cases import SAMPLE, CaseData, cases_document
from prompeter.templates.document import canonical


def set_cases(plan: Plan, change: SetCases) -> None:
    (state,) = plan.require([change.name])
    stored = cases_of(plan.reader, [state.key]).get(state.key, StoredCases(state.key))
    _store(plan, stored, after_edit(*_unless_damaged(stored), change.cases))


def put_case(plan: Plan, change: PutCase) -> None:
    (state,) = plan.require([change.name])
    stored = cases_of(plan.reader, [state.key]).get(state.key, StoredCases(state.key))
    cases, old, new = stored.cases(), change.old, change.new
    by_name = {case["name"]: case for case in cases}
    replaced = by_name.get(old["name"]) if old else None
    same_name = by_name.get(new["name"]) if new else None
    if replaced is not None and canonical(replaced) not in map(canonical, (old, new)):
        message = f"someone has changed the case {replaced['name']!r} meanwhile, so nothing was changed."
        raise ConflictError(message, code="case_changed", hint="Look at it again, or use another name.")
    if same_name is not None and same_name is not replaced:
        if canonical(same_name) != canonical(new):
            message = f"there is a case {same_name['name']!r} already."
            raise ConflictError(message, code="case_exists", hint="Choose another name.")
        new = None
    after = [new if case is replaced else case for case in cases] if replaced else [*cases, new]
    _store(plan, stored, after_edit(cases, stored.earlier_digests(), list(filter(None, after))))


def import_cases(plan: Plan, change: Import) -> None:
    """Plan the cases of an import, once its new names have been planned."""
    plan.look_at(change.cases)
    filed = {plan[key].key: cases for key, cases in change.cases.items()}
    rows = cases_of(plan.reader, (key for key in filed if plan.changes.planned_on[key]))
    partial, conflicts = {plan[key].key for key in change.only_samples if key in change.cases}, {}
    for key, cases in filed.items():
        stored, name = rows.get(key, StoredCases(key)), plan[key].name
        here, earlier = _unless_damaged(stored) if change.overwrite else (stored.cases(), stored.earlier_digests())
        merged = after_import(here, earlier, cases, is_whole=key not in partial, overwrite=change.overwrite)
        _store(plan, stored, merged)
        if behind := merged.changes.behind:
            plan.outcome.notes.append(_behind_note(name, behind, merged.cases))
        if conflict := merged.changes.conflict:
            conflicts[name] = list(conflict)
    lines = [
        f"the cases of {name} conflict: {listed(names)} changed on both sides." for name, names in conflicts.items()
    ]
    if conflicts and not change.compare_only:
        raise ConflictError(
            "\n".join(["nothing was imported, since that would undo a change made in the registry:", *lines]),
            code="cases_conflict",
            hint="Export to another folder to see the stored cases. Then import their file with overwrite=True.",
            details={"cases": conflicts},
        )
    plan.outcome.notes += lines


def _behind_note(name: str, behind: Sequence[str], cases: Sequence[CaseData]) -> str:
    note = (
        f"the cases of {name} are behind: {listed(behind)} changed in the registry. Export the prompt to bring its "
        "file up to date, or import that file with overwrite to let it win."
    )
    is_sample_removed = SAMPLE in behind and all(case["name"] != SAMPLE for case in cases)
    return f"{note} The sample was removed, so delete its inputs by hand." if is_sample_removed else note


def planned_cases(plan: Plan, keys: Iterable[str]) -> dict[str, StoredCases]:
    """Return the cases that names will have after this change."""
    return cases_of(plan.reader, keys) | plan.changes.cases


def _unless_damaged(stored: StoredCases) -> tuple[list[CaseData], Earlier]:
    """Replacing all of a name's cases is also the way to repair them."""
    try:
        return stored.cases(), stored.earlier_digests()
    except DatabaseError:
        return [], {}


def _store(plan: Plan, stored: StoredCases, merged: Merged) -> None:
    state = plan[stored.key]
    if any(merged.changes):
        plan.outcome.cases[state.name] = merged.changes
    row = StoredCases(stored.key, cases_document(merged.cases), canonical([merged.earlier]))
    if row != stored:
        plan.update(state)
        plan.changes.cases[stored.key] = row
    # The first version of a name already says who brought its cases.
    if (summary := merged.changes.summary()) and plan.changes.planned_on[stored.key]:
        plan.log(PendingEvent(state.name, "cases", subject=summary))
