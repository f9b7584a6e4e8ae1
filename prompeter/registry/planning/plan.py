"""A change set in the making, and what has been read for it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TypeVar

from prompeter import limits
from prompeter.errors import ConflictError
from prompeter.names import Ref, fold
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry.changes import Outcome
from prompeter.registry.permissions import check_move
from prompeter.storage.changeset import ChangeSet, Hold, NewVersion, PendingEvent
from prompeter.storage.dependents import dependents
from prompeter.storage.loading import DamagedVersionError, Loader, VersionKey, intact
from prompeter.storage.names import NameState, name_not_found, name_states
from prompeter.storage.proposals import approvals_for
from prompeter.storage.readers import Reader, Watched
from prompeter.storage.records import Attribution, Dependent
from prompeter.storage.team_records import ProposedMove, User

T = TypeVar("T")


class Plan:
    """What a planner reads through and fills in. It must look at a name before reading anything else about it.

    The change set is applied only if no name that was looked at has changed since. So whatever
    is read about such a name afterwards still holds then, although planning takes no lock.
    """

    def __init__(self, reader: Reader, loader: Loader, attribution: Attribution, user: User | None) -> None:
        self.reader, self.loader, self.user = reader, loader, user
        self.watched = Watched(reader)
        """Read through this what belongs to no name. The change set is applied only if that has not changed either."""
        self.changes, self.outcome = ChangeSet(attribution, self.watched), Outcome()
        self.permitted_labels: set[str] = set()
        self.proposed: list[ProposedMove] | None = None
        """If this is a list, the moves of labels are collected in it instead of being made."""
        self._loaded: dict[VersionKey, LinkedTemplate | DamagedVersionError | None] = {}

    def look_at(self, keys: Iterable[str]) -> None:
        """Read the states of many names at once, and make the change depend on them."""
        seen = self.changes.planned_on
        if unseen := [key for key in dict.fromkeys(keys) if key not in seen]:
            found = name_states(self.reader, unseen)
            seen.update((key, found.get(key)) for key in unseen)
            self.look_at(state.renamed_to for state in found.values() if state.renamed_to)

    def discover(self, query: Callable[[], T], keys_in: Callable[[T], Iterable[str]]) -> T:
        """Run a query that finds names, such as those with a label, until it finds only names that were looked at.

        Its first result cannot be trusted: a name in it may be renamed or released before it is looked at. A name
        that starts to match after the last query goes unnoticed. If that matters, read through `watched` as well.
        """
        while True:
            found = query()
            if not (unseen := [key for key in keys_in(found) if key not in self.changes.planned_on]):
                return found
            self.look_at(unseen)

    def dependents(self, keys: Collection[str]) -> list[Dependent]:
        """Return the latest and labelled versions that build on any of these names, and look at their names."""
        return self.discover(
            lambda: [each for listed in dependents(self.reader, keys).values() for each in listed],
            lambda found: (fold(each.name) for each in found),
        )

    def present_key(self, key: str) -> str:
        """Return the key that a name leads to: its own, unless it was renamed."""
        if key not in self.changes.planned_on:
            self.look_at([key])
        state = self.changes.planned_on[key]
        return state.renamed_to if state and state.renamed_to else key

    def state(self, key: str) -> NameState | None:
        """Return the state of the name that a key leads to, with what has been planned for it so far."""
        key = self.present_key(key)
        return self.changes.names.get(key) or self.changes.planned_on[key]

    def __getitem__(self, key: str) -> NameState:
        """Return the state of a name that is known to exist."""
        if (state := self.state(key)) is None:
            raise name_not_found(self.reader, Ref(key, key))
        return state

    def require(self, refs: Sequence[Ref]) -> list[NameState]:
        """Return the state of each name once, or raise NotFoundError."""
        self.look_at(ref.key for ref in refs)
        if missing := next((ref for ref in refs if self.state(ref.key) is None), None):
            raise name_not_found(self.reader, missing)
        return list({self[ref.key].key: self[ref.key] for ref in refs}.values())

    def update(self, state: NameState) -> None:
        self.changes.names[state.key] = state

    def log(self, event: PendingEvent) -> None:
        self.update(self[fold(event.name)])
        self.changes.events.append(event)

    def preload(self, wanted: Iterable[VersionKey]) -> None:
        """Load many versions at once."""
        if unseen := {key: None for key in wanted if key not in self._loaded}:
            self._loaded |= unseen | self.loader.load(self.reader, unseen)

    def try_version(self, key: str, number: int) -> LinkedTemplate | DamagedVersionError | None:
        self.preload([(key, number)])
        return self._loaded[key, number]

    def version(self, key: str, number: int) -> LinkedTemplate:
        if (loaded := self.try_version(key, number)) is None:
            message = f"{self[key].name}@{number} was purged meanwhile, so nothing was changed."
            raise ConflictError(message, code="version_purged", hint="Try again.")
        return intact(loaded)

    def latest(self, key: str) -> LinkedTemplate:
        state = self[key]
        return self.version(state.key, state.latest or 0)

    def add_version(
        self, draft: LinkedTemplate, bases: Mapping[str, LinkedTemplate], *, imported: bool = False
    ) -> LinkedTemplate:
        """Give a draft the next number of its name. `bases` are its dependencies as stored versions."""
        state = self.state(draft.key) or NameState(draft.key, draft.name)
        return self.add_numbered(
            NewVersion(draft.stored_as(state.name, state.last_version + 1, bases)), imported=imported
        )

    def add_numbered(self, new: NewVersion, *, imported: bool = False) -> LinkedTemplate:
        template, number = new.template, new.template.version or 0
        state = self.state(template.key) or NameState(template.key, template.name)
        if number > limits.VERSION:
            message = f"{state.name!r} has used up its version numbers."
            raise ConflictError(message, code="limit_exceeded", hint="Publish under another name.")
        last_imported = None if imported else state.last_imported
        self.update(state._replace(last_version=number, latest=number, digest=template.digest, imported=last_imported))
        self.changes.versions.append(new)
        self.outcome.published.append(template)
        self._loaded[state.key, number] = template
        return template

    def permit(self, label: str, *, is_rollback: bool = False) -> None:
        """Raise AccessError unless this change may move a label."""
        if label not in self.permitted_labels and self.proposed is None:
            check_move(self.user, label, approvals_for(self.watched, label), is_rollback=is_rollback)
            self.permitted_labels.add(label)

    def move(self, event: PendingEvent, target: LinkedTemplate | None) -> None:
        """Move or remove a label. Every planner calls this, so none can get round a label's protection."""
        if self.proposed is not None:
            digest, breaking = target.digest if target else None, list(map(str, event.breaking))
            self.proposed.append(ProposedMove(event.name, event.version, digest, event.previous, breaking))
            return
        self.permit(event.label or "", is_rollback=event.action == "rollback")
        self.log(event)
        self.outcome.targets[fold(event.name), event.label or ""] = target

    def skip(self, name: str, reason: str) -> None:
        self.outcome.skipped.append(name)
        self.outcome.notes.append(f"{name} stays where it is: {reason}")

    def holds(self, label: str, documents: Iterable[tuple[str, str]]) -> set[Hold]:
        """Return holds for documents, each under its name's present key: a loaded base may have been renamed since."""
        return {Hold(label, self.present_key(key), digest) for key, digest in documents}


def refuse_archived(state: NameState) -> None:
    if state.archived:
        hint = "Call restore() on it first, or leave it out."
        raise ConflictError(
            f"{state.name!r} is archived.", code="name_archived", hint=hint, details={"name": state.name}
        )
