"""The backend for a database: the reads of `Store`, and the one path that every change takes."""

from datetime import UTC, datetime

from prompeter.errors import DatabaseError
from prompeter.registry.changes import Change, Copy, Import, Outcome, Publish, Purge
from prompeter.storage.readers import OrEmpty
from prompeter.storage.records import Attribution
from prompeter.storage.store import Store

_TRIES_WITHOUT_THE_LOCK = 3


class DatabaseBackend(Store):
    def write(self, change: Change, attribution: Attribution, *, dry_run: bool = False) -> Outcome:
        """Plan and check a change outside the write lock, and apply it under the lock if its names have not moved.

        If they have, plan again. The last try plans under the lock, so that a busy name cannot starve a writer.
        """
        from prompeter.registry.planning.dispatch import make_plan
        from prompeter.storage import writing

        may_create = isinstance(change, Publish | Import | Copy)
        reader = OrEmpty(self.database) if may_create else self.database
        for tries_left in reversed(range(_TRIES_WITHOUT_THE_LOCK)):
            changes, outcome = make_plan(reader, self.loader, change, attribution)
            if dry_run or not changes.names:
                outcome.events = [event.completed(attribution, datetime.now(UTC), None) for event in changes.events]
                return outcome
            rows = writing.version_rows(changes)
            if may_create and not any(changes.planned_on.values()):
                self.database.create_if_missing()
            with self.database.writing() as transaction:
                if writing.is_outdated(transaction, changes):
                    if tries_left:
                        continue
                    changes, outcome = make_plan(transaction, self.loader, change, attribution)
                    rows = writing.version_rows(changes)
                outcome.events = writing.write(transaction, changes, rows)
                break
        if isinstance(change, Purge):
            self._erase_deleted(outcome)
        return outcome

    def _erase_deleted(self, outcome: Outcome) -> None:
        try:
            self.database.erase_deleted()
        except DatabaseError as error:
            outcome.notes.append(f"run VACUUM to clear the file's bytes: {error}")
