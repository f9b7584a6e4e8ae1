"""Plans a change only to show it: for anyone, past every protection, and with the gate's reasons as data."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry.changes import Approve, Move, Publish, Rollback
from prompeter.registry.permissions import check_change
from prompeter.registry.planning.confirming import digest_of_plan
from prompeter.registry.planning.dispatch import make_plan
from prompeter.registry.planning.plan import Plan
from prompeter.registry.planning.proposing import approvable
from prompeter.registry.planning.releasing import release
from prompeter.storage.changeset import PendingEvent
from prompeter.storage.records import Attribution
from prompeter.storage.store import Store
from prompeter.storage.team_records import User


class Rehearsal(NamedTuple):
    moves: list[PendingEvent]
    notes: list[str]
    withdrawn: list[str]
    """The names whose rolled-back text the change would bring back."""
    is_checked: bool = True
    """Whether the gate has looked at the moves. It has no say in a rollback, or in removing a label."""
    digest: str = ""
    """What `changes.Confirmed` takes to make exactly these moves."""


def rehearse_move(store: Store, change: Move) -> Rehearsal:
    """Return what a change to a label would do if it were forced."""
    asked = {"force": True, "propose": False}
    change = change._replace(**{field: value for field, value in asked.items() if hasattr(change, field)})  # type: ignore[arg-type]
    with _planning(store, [change.label]) as plan:
        make_plan(plan, change)
        lifted = set() if isinstance(change, Rollback) else {plan[hold.key].name for hold in plan.changes.lifted_holds}
        moves = plan.changes.events
        withdrawn = [move.name for move in moves if move.name in lifted]
        return Rehearsal(moves, plan.outcome.notes, withdrawn, hasattr(change, "force"), digest_of_plan(plan))


def rehearse_draft(store: Store, draft: LinkedTemplate, labels: list[str]) -> Rehearsal:
    """Return the moves that would release a draft under each label, or raise what publishing it would raise."""
    with _planning(store, labels) as plan:
        make_plan(plan, Publish({draft.key: draft}))
        for label in labels:
            release(plan, label, [plan.outcome.versions[draft.key]], force=True)
        return Rehearsal(plan.changes.events, list(dict.fromkeys(plan.outcome.notes)), [])


def check_approver(store: Store, number: int, user: User) -> None:
    """Raise what approving a proposal would raise before it reached the gate."""
    check_change(user, Approve(number))
    with _planning(store, (), user) as plan:
        approvable(plan, number)


@contextmanager
def _planning(store: Store, labels: Iterable[str], user: User | None = None) -> Iterator[Plan]:
    with store.database.snapshot() as snapshot:
        plan = Plan(snapshot, store.loader, Attribution("", ""), user)
        plan.permitted_labels.update(labels)
        yield plan
