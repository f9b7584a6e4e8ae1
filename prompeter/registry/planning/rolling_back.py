"""Plans a rollback: of a whole release, or of some names.

The moves of a label on a name form a stack. A rollback takes moves off its top by marking them as
undone, so a second rollback goes back further instead of undoing the first.
"""

from collections.abc import Iterable
from typing import NamedTuple

from prompeter import limits
from prompeter.errors import ConflictError
from prompeter.names import fold
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry.changes import Rollback
from prompeter.registry.planning.holding_back import lift_holds
from prompeter.registry.planning.plan import Plan
from prompeter.storage import history
from prompeter.storage.changeset import Hold, PendingEvent
from prompeter.storage.contents import documents_in, withdrawn
from prompeter.storage.history import Move
from prompeter.storage.names import not_found
from prompeter.storage.records import Release


class _WayBack(NamedTuple):
    """Where one name's label stands, where it returns to, and the moves that this takes back."""

    key: str
    current: int | None
    target: int | None
    undone: list[Move]


def rollback(plan: Plan, change: Rollback) -> None:
    # A release that comes in between may be the one to undo, or may bring in a new child of a withdrawn base.
    history.last_release(plan.watched)
    planner = _Planner(plan, change.label)
    keys = [state.key for state in plan.require(change.names)]
    if keys and change.release is None:
        returns = planner.previous_releases(keys)
    else:
        release = plan.discover(lambda: _release_to_undo(plan, change), _moved_keys)
        plan.changes.undoes = release.number
        returns = planner.undo(release, keys)
    if keys:
        returns += planner.moved_along(returns)
    planner.finish(returns)


def _release_to_undo(plan: Plan, change: Rollback) -> Release:
    label = change.label
    if not (number := change.release or history.newest_to_undo(plan.reader, label)):
        if not history.list_releases(plan.reader, label, 1, None):
            raise not_found(f"nothing has ever had the label {label!r}.", "label_unused", label=label)
        raise _nothing_to_undo(f"every release of {label!r} has been undone.", label)
    found = history.find_release(plan.reader, min(number, limits.VERSION))
    if not found or found.label != label:
        other = f" It is a release of {found.label!r}." if found else ""
        raise not_found(f"{label!r} has no release {number}.{other}", "release_not_found", label=label, release=number)
    if found.is_rollback:
        raise _nothing_to_undo(f"release {number} is a rollback, and a rollback is not undone.", label)
    return found


def _moved_keys(release: Release) -> list[str]:
    return [fold(move.name) for move in release.moves]


def _nothing_to_undo(message: str, label: str) -> ConflictError:
    hint = "Choose a version by setting the label."
    return ConflictError(message, code="nothing_to_roll_back", hint=hint, details={"label": label})


class _Planner:
    def __init__(self, plan: Plan, label: str) -> None:
        self._plan, self._label = plan, label
        self._moves: dict[str, list[Move]] = {}
        self._current: dict[str, int] = {}
        self._purged: set[tuple[str, int | None]] = set()

    def _read(self, keys: Iterable[str]) -> None:
        plan = self._plan
        plan.look_at(unread := [key for key in keys if key not in self._moves])
        self._moves |= history.moves_of(plan.reader, self._label, unread)
        self._current |= history.labelled(plan.reader, self._label, unread)
        self._purged |= history.purged_versions(plan.reader, unread)

    def _stack(self, key: str) -> list[Move]:
        return [move for move in self._moves.get(key, ()) if move.is_standing]

    def _return_below(self, key: str, height: int) -> _WayBack | None:
        """Go back to the topmost move below `height` that put the label on another version, which still exists."""
        stack, current = self._stack(key), self._current.get(key)
        for index in reversed(range(height)):
            if (version := stack[index].version) not in (None, current) and (key, version) not in self._purged:
                return _WayBack(key, current, version, stack[index + 1 :])
        return None

    def previous_releases(self, keys: list[str]) -> list[_WayBack]:
        self._read(keys)
        returns = []
        for key in keys:
            name = self._plan[key].name
            if key not in self._moves:
                message = f"{name!r} has never had the label {self._label!r}."
                raise not_found(message, "label_never_set", name=name, label=self._label)
            if (found := self._return_below(key, len(self._stack(key)))) is None:
                raise _nothing_to_undo(f"{name!r} has no earlier {self._label!r} release.", self._label)
            returns.append(found)
        return returns

    def undo(self, release: Release, only: list[str]) -> list[_WayBack]:
        plan, keys = self._plan, _moved_keys(release)
        if strangers := [plan[key].name for key in only if key not in keys]:
            message = f"release {release.number} did not move {strangers[0]!r}."
            raise not_found(message, "release_not_found", label=self._label, release=release.number)
        self._read(only or keys)
        returns = []
        for key in only or keys:
            if isinstance(found := self._undo_move(key, release.number), str):
                plan.skip(plan[key].name, found)
            else:
                returns.append(found)
        if not returns:
            reasons = "".join(f"\n  {note}" for note in plan.outcome.notes)
            raise _nothing_to_undo(f"nothing of release {release.number} can be undone:{reasons}", self._label)
        return returns

    def _undo_move(self, key: str, release: int) -> _WayBack | str:
        """Return the way back to where a name stood before a release, or why there is none."""
        stack, current = self._stack(key), self._current.get(key)
        height = next((index for index, move in enumerate(stack) if move.release == release), None)
        if height is None:
            return "it has been rolled back already."
        if stack[height].version != current:
            return f"release {self._moves[key][-1].release} has moved it since."
        if stack[height].previous is None:
            return _WayBack(key, current, None, stack[height:])
        return self._return_below(key, height) or "the versions that it had before were purged."

    def moved_along(self, returns: list[_WayBack]) -> list[_WayBack]:
        """Return the way back for each prompt that came into service with a withdrawn base, in the same release."""
        plan, withdrawn_now = self._plan, self._withdrawn(returns)
        releases = {move.release for each in returns for move in each.undone}
        candidates = self._users_of(withdrawn_now, {each.key for each in returns})
        self._read(candidates)
        found = (
            self._undo_move(key, stack[-1].release)
            for key in candidates
            if (stack := self._stack(key)) and stack[-1].release in releases
        )
        # A prompt that the release brought in keeps its label, since its callers would have nothing else.
        along = [each for each in found if isinstance(each, _WayBack) and each.target]
        plan.outcome.notes += [
            f"{plan[each.key].name} goes back too: it was released with a base that does." for each in along
        ]
        return along

    def _withdrawn(self, returns: list[_WayBack]) -> set[Hold]:
        plan = self._plan
        plan.preload((each.key, number) for each in returns for number in (each.current, each.target) if number)
        documents: set[tuple[str, str]] = set()
        for key, current, target, _ in returns:
            # One must be able to roll back from a damaged version. Its text is unknown, so nothing is held.
            if current and isinstance(before := plan.try_version(key, current), LinkedTemplate):
                documents |= withdrawn(before, plan.version(key, target) if target else None)
        plan.look_at(key for key, _ in documents)
        return plan.holds(self._label, documents)

    def _users_of(self, holds: set[Hold], returning: set[str]) -> list[str]:
        """Return the other names whose labelled version builds on a withdrawn document of a name that goes back."""
        plan, label = self._plan, self._label
        holds = {hold for hold in holds if hold.key in returning}
        found = plan.dependents({hold.key for hold in holds})
        users = {fold(each.name): each.version for each in found if label in each.labels}
        plan.preload(others := sorted(user for user in users.items() if user[0] not in returning))
        loaded = ((key, plan.try_version(key, number)) for key, number in others)
        return [
            key
            for key, user in loaded
            if isinstance(user, LinkedTemplate) and plan.holds(label, documents_in(user)) & holds
        ]

    def finish(self, returns: list[_WayBack]) -> None:
        """Plan the moves and the holds. The gate does not apply: callers ran on these versions before."""
        plan, label, holds = self._plan, self._label, self._withdrawn(returns)
        targets = {each.key: plan.version(each.key, each.target) for each in returns if each.target}
        for key, current, target, undone in returns:
            plan.move(PendingEvent(plan[key].name, "rollback", label, target, current), targets.get(key))
            plan.changes.undone_moves += ((key, move.sequence) for move in undone)
        lift_holds(plan, label, list(targets.values()))
        # A hold that exists already is written anew, so that it names this rollback.
        plan.changes.lifted_holds |= holds
        plan.changes.new_holds |= holds
        for hold in holds:
            plan.update(plan[hold.key])
        for key in self._users_of(holds, {each.key for each in returns}):
            plan.skip(plan[key].name, "it still builds on a text that was rolled back, and has to be moved by name.")
