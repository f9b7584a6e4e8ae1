"""Plans an import: which files are published, what their children link to, and where the label goes."""

from prompeter.errors import ConflictError
from prompeter.names import parse_ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry.changes import FileStatus, Import
from prompeter.registry.file_status import (
    FileConflict,
    behind_at,
    conflict_error,
    describe_edit,
    find_conflict,
    find_stale_branch,
)
from prompeter.registry.planning.holding_back import keeping_newer_bases, without_held
from prompeter.registry.planning.import_refusals import hidden_base, purged_content
from prompeter.registry.planning.plan import Plan, refuse_archived
from prompeter.registry.planning.publishing import (
    follows_latest,
    is_older,
    latest_version,
    look_at_drafts,
    on_bases,
    refuse_failures,
    stored_base,
)
from prompeter.registry.planning.releasing import release
from prompeter.registry.planning.storing_cases import import_cases
from prompeter.storage import history
from prompeter.storage.contents import Contents, contents_of, document_digest
from prompeter.storage.dependents import dependents
from prompeter.storage.lookup import find

_OLDER_TEXTS_COMPARED = 10


def import_drafts(plan: Plan, change: Import) -> None:
    look_at_drafts(plan, change.drafts)
    planner = _Planner(plan, change)
    in_service = [planner.plan_file(plan.present_key(key)) for key in change.drafts]
    if (planner.refusals or planner.conflicts) and not change.compare_only:
        raise planner.refusals[0] if planner.refusals else conflict_error(planner.conflicts)
    plan.outcome.notes += [*(refusal.message for refusal in planner.refusals), *map(str, planner.conflicts)]
    import_cases(plan, change)
    changed = (
        plan.present_key(key) for key, status in plan.outcome.statuses.items() if status in ("changed", "conflict")
    )
    plan.outcome.dependents = dependents(plan.reader, changed)
    if change.label:
        candidates = keeping_newer_bases(plan, change.label, without_held(plan, change.label, in_service))
        release(plan, change.label, candidates, force=change.force)


class _Planner:
    """Works with the keys of present names. The outcome uses the drafts' keys, which may be those of former names."""

    def __init__(self, plan: Plan, change: Import) -> None:
        self._plan, self._change = plan, change
        self._drafts = {plan.present_key(key): draft for key, draft in change.drafts.items()}
        differing = [
            key for key, draft in self._drafts.items() if (state := plan.state(key)) and state.digest != draft.digest
        ]
        self._contents = contents_of(plan.reader, differing)
        self._chosen: dict[str, LinkedTemplate | None] = {}
        """What `plan_file` has returned for each key; None while that file's bases are being planned."""
        self._labelled: dict[str, int | None] = {}
        self.conflicts: list[FileConflict] = []
        self.refusals: list[ConflictError] = []

    def plan_file(self, key: str) -> LinkedTemplate:
        """Plan one file after its bases. Return the version that its children link to and that the label goes on."""
        if (chosen := self._chosen.get(key)) is None:
            self._chosen[key] = None
            file = self._drafts[key]
            bases = {target: self._base(key, target, base) for target, base in file.dependencies.items()}
            status, version = self._compare(key, on_bases(file, bases) if bases else file)
            self._plan.outcome.statuses[file.key], self._plan.outcome.versions[file.key] = status, version
            if status in ("changed", "unchanged") and file.model.based_on:
                self._note_based_on(key, file.model.based_on)
            chosen = self._chosen[key] = self._newer_release(key, version.version or 0) or version
        return chosen

    def _base(self, child: str, target: str, base: LinkedTemplate) -> LinkedTemplate:
        """Return the version that a child's `target` links to. `base` is what it meant when the files were read."""
        plan = self._plan
        key = plan.present_key(base.key)
        is_being_planned = key in self._chosen and self._chosen[key] is None
        if key in self._drafts and not is_being_planned and (base.version is None or follows_latest(target)):
            chosen = self.plan_file(key)
            if follows_latest(target) or chosen.digest == base.digest:
                return chosen
            return find(plan.reader, plan.loader, parse_ref(target)._replace(key=key))
        if follows_latest(target) and base.version and plan[key].latest not in (None, base.version):
            base = plan.latest(key)  # It has a newer version than when the files were read.
        # A release must not take along an unreleased edit of a base whose file is not part of this import.
        if not self._change.label or not follows_latest(target) or (imported := plan[key].imported) is None:
            return stored_base(plan, base)
        if isinstance(last_imported := plan.try_version(key, imported), LinkedTemplate):
            return self._newer_release(key, imported) or last_imported
        released, user = self._released(key), self._released(child)
        return released or stored_base(plan, user.dependencies.get(target, base) if user else base)

    def _released(self, key: str) -> LinkedTemplate | None:
        """Return the version that has the import's label, if it can be read."""
        if key not in self._labelled:
            self._labelled[key] = history.labelled(self._plan.reader, self._change.label or "", [key]).get(key)
        found = self._plan.try_version(key, number) if (number := self._labelled[key]) else None
        return found if isinstance(found, LinkedTemplate) else None

    def _newer_release(self, key: str, version: int) -> LinkedTemplate | None:
        """Return the version that has the import's label, if that is newer than the one that a file stands for."""
        if not self._change.label or version == self._plan[key].latest:
            return None
        released = self._released(key)
        return released if released and (released.version or 0) > version else None

    def _compare(self, key: str, draft: LinkedTemplate) -> tuple[FileStatus, LinkedTemplate]:
        plan, state = self._plan, self._plan.state(key)
        if state is None:
            return "new", self._publish(draft)
        file, overwrite = self._drafts[key], self._change.overwrite
        if not overwrite and file.digest != state.digest and (refusal := hidden_base(plan, file, self._change.drafts)):
            return self._refuse(draft, refusal)
        if state.latest and state.digest == draft.digest:
            self._mark_imported(key)
            return "unchanged", latest_version(plan, draft)
        accepted: FileStatus = "changed" if state.latest else "new"
        if overwrite:
            return accepted, self._publish(draft)
        if key not in self._contents:
            self._contents |= contents_of(plan.reader, [key])
        contents, own, based_on = self._contents.get(key), document_digest(draft), draft.model.based_on
        if refusal := purged_content(plan, draft, contents):
            return self._refuse(draft, refusal)
        if contents is None:  # All its versions are purged, or the row of its only one is lost and this is the repair.
            return accepted, self._publish(draft)
        same = next((each.version for each in reversed(contents.versions) if each.digest == draft.digest), None)
        if own == contents.versions[-1].document_digest:
            # Only its bases differ. If the files of those are behind, publishing would undo a relink.
            if same and self._follows_a_superseded_base(draft):
                self._mark_imported(key)
                return "unchanged", plan.version(key, same)
            if not self._change.label and _differs_only_by_older_bases(draft, latest := plan.latest(key)):
                self._mark_imported(key)
                return "unchanged", latest
            return "changed", self._publish(draft)
        if copied := behind_at(contents, own, based_on):
            edit = describe_edit(contents.edits_after(copied)[-1])
            plan.outcome.notes.append(
                f"{state.name} is behind: {edit}, which the file lacks. An export brings it up to date."
            )
            return "behind", plan.version(key, same or copied)
        conflict = find_conflict(state, contents, own, based_on, self._rolled_back_at(key, contents, own))
        if conflict := conflict or self._stale_branch(key, contents, draft):
            self.conflicts.append(conflict)
            return "conflict", self._publish(draft)  # This is never written, but its children need a base.
        return "changed", self._publish(draft)

    def _refuse(self, draft: LinkedTemplate, refusal: ConflictError) -> tuple[FileStatus, LinkedTemplate]:
        self.refusals.append(refusal)
        return "conflict", self._publish(draft)

    def _stale_branch(self, key: str, contents: Contents, draft: LinkedTemplate) -> FileConflict | None:
        """Check new content without `based_on` against the texts before the last edit that a file has taken over."""
        plan, state = self._plan, self._plan[key]
        if not state.based_on or draft.model.based_on or contents.holding(document_digest(draft)):
            return None
        if not isinstance(latest := plan.try_version(key, contents.versions[-1].version), LinkedTemplate):
            return None
        texts = [each.version for each in contents.edits_after(0) if each.version <= state.based_on]
        numbers = texts[-2::-1][:_OLDER_TEXTS_COMPARED]  # The last of those texts is the edit itself.
        loaded = ((number, plan.try_version(key, number)) for number in numbers)
        older = ((number, each.document) for number, each in loaded if isinstance(each, LinkedTemplate))
        return find_stale_branch(state, contents, draft.document, latest.document, older)

    def _follows_a_superseded_base(self, draft: LinkedTemplate) -> bool:
        bases = (base for target, base in draft.dependencies.items() if follows_latest(target))
        return any(base.version != self._plan[base.key].latest for base in bases)

    def _rolled_back_at(self, key: str, contents: Contents, own: str) -> str:
        """Return when a rollback last returned a label to the text with the digest `own`; empty if none did."""
        holders = contents.holding(own)
        times = history.last_rollbacks(self._plan.reader, key) if holders else {}
        return max((times.get(each.version, "") for each in holders), default="")

    def _publish(self, draft: LinkedTemplate) -> LinkedTemplate:
        if not self._change.compare_only:
            refuse_failures(self._plan, draft)
            if state := self._plan.state(draft.key):
                refuse_archived(state)
        return self._plan.add_version(draft, draft.dependencies, imported=True)

    def _mark_imported(self, key: str) -> None:
        if (state := self._plan[key]).imported is not None:
            self._plan.update(state._replace(imported=None))

    def _note_based_on(self, key: str, based_on: int) -> None:
        state = self._plan[key]
        if state.based_on < based_on <= (state.latest or 0):
            self._plan.update(state._replace(based_on=based_on))


def _differs_only_by_older_bases(draft: LinkedTemplate, latest: LinkedTemplate) -> bool:
    """Return whether a draft that has the latest version's text brings no base that this version lacks."""
    pairs = ((target, base, latest.dependencies[target]) for target, base in draft.dependencies.items())
    return all(
        base.digest == other.digest or (follows_latest(target) and is_older(base, other))
        for target, base, other in pairs
    )
