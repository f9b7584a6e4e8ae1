"""The backend for a database: the reads of `Store`, and the one path that every change takes."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from prompeter.errors import DatabaseError, UnavailableError
from prompeter.registry.changes import Change, Copy, Import, Outcome, Publish, Purge
from prompeter.storage.lookup import former_keys
from prompeter.storage.readers import OrEmpty
from prompeter.storage.store import Store

if TYPE_CHECKING:
    from prompeter.registry.admin import Admin
    from prompeter.registry.planning.plan import Plan
    from prompeter.storage.readers import Transaction
    from prompeter.storage.records import Attribution
    from prompeter.storage.team_records import Proposal, User
    from prompeter.storage.writing import VersionRows

_TRIES_WITHOUT_THE_LOCK = 3


class DatabaseBackend(Store):
    def write(
        self, change: Change, attribution: Attribution, *, dry_run: bool = False, user: User | None = None
    ) -> Outcome:
        """Plan and check a change outside the write lock, and apply it under the lock if its names have not moved.

        If they have, plan again. One last try plans under the lock, so that a busy name cannot starve a writer.
        A server passes its `user`, whose role and name then count.
        """
        dry_run = dry_run or getattr(change, "compare_only", False)
        attribution = attribution._replace(author=user.name) if user else attribution
        if isinstance(change, Purge) and not dry_run:
            # A new child does not raise its base's revision, so only the lock can show that a version is unused.
            outcome = self._write_undisturbed(change, attribution, dry_run, user)
            self._erase_deleted(outcome)
            return outcome
        for _ in range(_TRIES_WITHOUT_THE_LOCK):
            if done := self._try_to_write(change, attribution, dry_run, user):
                return done
        return self._write_undisturbed(change, attribution, dry_run, user)

    def _try_to_write(
        self, change: Change, attribution: Attribution, dry_run: bool, user: User | None
    ) -> Outcome | None:
        """Plan without the lock. Return None if a name has changed meanwhile: any result may then be wrong."""
        from prompeter.registry.planning.dispatch import make_plan
        from prompeter.registry.planning.plan import Plan
        from prompeter.storage import writing

        may_create = isinstance(change, Publish | Import | Copy)
        plan = Plan(OrEmpty(self.database) if may_create else self.database, self.loader, attribution, user)
        try:
            make_plan(plan, change)
            if dry_run or plan.changes.is_empty:
                return None if writing.is_outdated(plan.reader, plan.changes) else _unwritten(plan)
            rows = writing.version_rows(plan.changes)
        except Exception as error:  # Reads from two states can break a planner's assumptions in any way.
            if isinstance(error, UnavailableError) or not writing.is_outdated(plan.reader, plan.changes):
                raise
            return None
        if may_create and not any(plan.changes.planned_on.values()):
            self.database.create_if_missing()
        with self.database.writing() as transaction:
            return None if writing.is_outdated(transaction, plan.changes) else _apply(transaction, plan, rows)

    def _write_undisturbed(self, change: Change, attribution: Attribution, dry_run: bool, user: User | None) -> Outcome:
        """Plan where nothing can change: under the write lock, or for a dry run in a snapshot."""
        from prompeter.registry.planning.dispatch import make_plan
        from prompeter.registry.planning.plan import Plan
        from prompeter.storage import writing

        with self.database.snapshot() if dry_run else self.database.writing() as transaction:
            make_plan(plan := Plan(transaction, self.loader, attribution, user), change)
            if dry_run or plan.changes.is_empty:
                return _unwritten(plan)
            return _apply(transaction, plan, writing.version_rows(plan.changes))

    def proposals(self, closed: bool, limit: int | None, before: int | None) -> list[Proposal]:
        from prompeter.storage.proposals import list_proposals

        with self.database.snapshot() as snapshot:
            return list_proposals(snapshot, closed=closed, limit=limit, before=before)

    def proposal(self, number: int) -> Proposal:
        from prompeter.storage.proposals import require_proposal

        with self.database.snapshot() as snapshot:
            return require_proposal(snapshot, number)

    def admin(self, author: str, user: User | None = None) -> Admin:
        from prompeter.registry.database_admin import DatabaseAdmin

        return DatabaseAdmin(self.database, user.name if user else author, user)

    def _erase_deleted(self, outcome: Outcome) -> None:
        try:
            self.database.erase_deleted()
        except DatabaseError as error:
            outcome.notes.append(f"run VACUUM to clear the file's bytes: {error}")


def _unwritten(plan: Plan) -> Outcome:
    now = datetime.now(UTC)
    plan.outcome.events = [event.completed(plan.changes.attribution, now, None) for event in plan.changes.events]
    return plan.outcome


def _apply(transaction: Transaction, plan: Plan, rows: VersionRows) -> Outcome:
    from prompeter.storage import writing

    plan.outcome.events, written = writing.write(transaction, plan.changes, rows)
    plan.outcome.proposal = written or plan.outcome.proposal
    if any(plan.changes.planned_on.values()):
        plan.outcome.former_keys = former_keys(transaction, plan.changes.names)
    return plan.outcome
