"""Plans taking over another tool's registry. A second run adds what is new, and undoes nothing done here."""

from datetime import UTC, datetime

from prompeter import limits
from prompeter.errors import ConflictError
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry.changes import CopiedVersion, Copy
from prompeter.registry.planning.plan import Plan, refuse_archived
from prompeter.registry.planning.publishing import on_bases
from prompeter.registry.planning.releasing import release
from prompeter.storage import history
from prompeter.storage.changeset import NewVersion, PendingEvent
from prompeter.storage.contents import Content, contents_of, document_digest
from prompeter.storage.records import Event, timestamp
from prompeter.templates.category import keyword_key

_LARGEST_GAP = 10_000


def copy(plan: Plan, change: Copy) -> None:
    by_name: dict[str, list[CopiedVersion]] = {}
    for version in change.versions:
        by_name.setdefault(version.draft.key, []).append(version)
    plan.look_at(by_name)
    copier = _Copier(plan, change)
    stored = contents_of(plan.reader, {plan.present_key(key) for key in by_name})
    for key, theirs in by_name.items():
        here = stored.get(plan.present_key(key))
        copier.compare(theirs, {each.version: each for each in here.versions} if here else {})
    for key, theirs in by_name.items():
        copier.add(key, theirs)
    for label, versions in copier.labelled.items():
        release(plan, label, versions, force=change.force)


class _Copier:
    def __init__(self, plan: Plan, change: Copy) -> None:
        self._plan, self._change, self._notes = plan, change, plan.outcome.notes
        self._ours: dict[tuple[str, int | None], LinkedTemplate] = {}
        """What each version of the source is or becomes here, by its key and number there."""
        self._new: set[tuple[str, int | None]] = set()
        self.labelled: dict[str, list[LinkedTemplate]] = {}

    def compare(self, theirs: list[CopiedVersion], stored: dict[int, Content]) -> None:
        """Sort one name's versions into those that are here, those that are new, and those whose number is used up."""
        key, source = theirs[0].draft.key, self._change.source
        state = self._plan.state(key)
        has_tag = state and (self._change.tag is None or self._change.tag in state.tags.splitlines())
        if stored and not has_tag and not any(version.number in stored for version in theirs):
            raise self._name_taken(key, self._plan[key].name)
        for version in theirs:
            if version.number in stored:
                self._ours[key, version.number] = self._already_here(version, stored[version.number])
            elif state and version.number <= state.last_version:
                self._notes.append(
                    f"{state.name}@{version.number}: {source} has it, but here that number was purged or passed over."
                )
            else:
                self._new.add((key, version.number))

    def _already_here(self, version: CopiedVersion, own: Content) -> LinkedTemplate:
        draft, source = version.draft, self._change.source
        state = self._plan[draft.key]
        if own.digest == draft.digest and not draft.dependencies:
            return draft.stored_as(state.name, own.version, {})
        ref = f"{state.name}@{own.version}"
        if own.document_digest != document_digest(draft):
            if datetime.fromisoformat(own.created_at) != version.created_at:
                raise self._name_taken(draft.key, ref)
            self._notes.append(f"{ref}: its tags or config have changed in {source}, but a version here never does.")
        elif own.digest != draft.digest:
            self._notes.append(f"{ref}: a label that it includes has moved in {source}, but here it stays pinned.")
        return self._plan.version(state.key, own.version)

    def _name_taken(self, key: str, ref: str) -> ConflictError:
        return ConflictError(
            f"{ref} is something else here, so nothing was imported.",
            code="name_taken",
            hint="Use a new database.",
            details={"name": self._plan[key].name},
        )

    def add(self, key: str, theirs: list[CopiedVersion]) -> None:
        plan, before = self._plan, self._plan.changes.planned_on[self._plan.present_key(key)]
        added = [version for version in theirs if (key, version.number) in self._new]
        if before and added:
            refuse_archived(before)
        for version in added:
            last = state.last_version if (state := plan.state(key)) else 0
            created_at = timestamp(version.created_at or datetime.now(UTC))
            new = plan.add_numbered(
                NewVersion(self._as_ours(version.draft, version.number), version.attribution, created_at)
            )
            self._log_gap(new.name, range(last + 1, version.number))
        plan.outcome.statuses[key] = "unchanged" if not added else "changed" if before else "new"
        events = history.events_of(plan.reader, before.key) if before else []
        last_moves = {event.label: event for event in events}
        for version in (version for version in theirs if (key, version.number) in self._ours):
            ours = plan.outcome.versions[key] = self._ours[key, version.number]
            for label in version.labels:
                if self._follows_the_source(label, ours, last_moves.get(label)):
                    self.labelled.setdefault(label, []).append(ours)
        self._add_tags(key, [word for version in theirs for word in version.tags], events)

    def _as_ours(self, draft: LinkedTemplate, number: int | None) -> LinkedTemplate:
        """Return a version of the source as it stands here, on bases that may be here already."""
        if (key := (draft.key, number)) not in self._ours:
            if key not in self._new:
                message = f"a new version includes {draft.name}@{number}, which is not here, so nothing was imported."
                raise ConflictError(message, code="version_purged", hint="Use a new database.")
            bases = {target: self._as_ours(base, base.version) for target, base in draft.dependencies.items()}
            state = self._plan.state(draft.key)
            self._ours[key] = on_bases(draft, bases).stored_as(state.name if state else draft.name, number, bases)
        return self._ours[key]

    def _log_gap(self, name: str, numbers: range) -> None:
        """Log each skipped number as purged, since `verify` takes any other missing number for a lost row."""
        if len(numbers) > _LARGEST_GAP:
            message = f"the numbers of {name!r} skip {len(numbers):,} versions, and the limit is {_LARGEST_GAP:,}."
            raise ConflictError(message, code="limit_exceeded", hint="Check the number in the source.")
        message = f"not carried over from {self._change.source}"
        for number in numbers:
            self._plan.log(PendingEvent(name, "purge", version=number, message=message, is_gap=True))

    def _follows_the_source(self, label: str, version: LinkedTemplate, last: Event | None) -> bool:
        """Return whether a label may move. It stays if its last move was not a copy's, as that move's message shows."""
        if last is None or last.version == version.version:
            return True
        if not last.message.startswith(self._change.message):
            reason = "the label was moved here, and stays"
        elif self._change.only_forward and (last.version or 0) > (version.version or 0):
            reason = f"an import never moves a label back, so it stays on version {last.version}"
        else:
            return True
        self._notes.append(f"{version.ref}: {self._change.source} has {label!r} on it, but {reason}.")
        return False

    def _add_tags(self, key: str, words: list[str], events: list[Event]) -> None:
        """Add the tags that the name has never had, so that one which was removed here stays away."""
        tags = self._plan[key].tags.splitlines()
        known = {*map(keyword_key, tags), *(keyword_key(e.subject or "") for e in events if e.action == "untag")}
        for word in dict.fromkeys(filter(None, (self._change.tag, *words))):
            if keyword_key(word) in known:
                continue
            known.add(keyword_key(word))
            state = self._plan[key]
            if len(tags) == limits.KEYWORDS:
                self._notes.append(f"{state.name}: the tag {word!r} is not carried over, since it has {len(tags)}.")
                continue
            tags.append(word)
            self._plan.update(state._replace(tags="\n".join(tags)))
            self._plan.log(PendingEvent(state.name, "tag", subject=word))
