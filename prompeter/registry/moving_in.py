"""Copies another tool's registry into this one."""

from itertools import groupby

from prompeter.errors import ConflictError
from prompeter.importers.mlflow import ForeignVersion, read_mlflow
from prompeter.names import fold
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.prompt import Prompt
from prompeter.registry import history, publishing, releases
from prompeter.registry.database import Transaction
from prompeter.registry.history import Step
from prompeter.registry.importing import ImportReport
from prompeter.registry.loading import Loader
from prompeter.registry.records import Event, Signature, stamp
from prompeter.registry.search import versions_of
from prompeter.registry.store import Store

_MESSAGE = "imported from MLflow"


def import_mlflow(store: Store, uri: str, author: str | None) -> ImportReport:
    """Copy versions under their own numbers. A second run adds what is new, and undoes nothing done here."""
    foreign, notes = read_mlflow(uri, store.options)
    report, moves = ImportReport([], [], [], [], [], notes, [], {}), []
    with store.writing(create=True) as transaction:
        copier = _Copier(transaction, store.loader, Signature.of(author, _MESSAGE), report)
        for name, group in groupby(foreign, lambda version: version.draft.name):
            theirs = list(group)
            moves += copier.labels(theirs, copier.versions(name, theirs))
    store.answers.relabelled(moves)
    report.labelled.extend(dict.fromkeys(move.name for move in moves))
    return report


class _Copier:
    def __init__(self, transaction: Transaction, loader: Loader, signature: Signature, report: ImportReport) -> None:
        self._transaction, self._loader, self._signature, self._report = transaction, loader, signature, report

    def versions(self, name: str, theirs: list[ForeignVersion]) -> dict[int, LinkedTemplate]:
        """Add a name's new versions. Return, by number, those of `theirs` that the registry now holds."""
        transaction, key, report = self._transaction, fold(name), self._report
        before = publishing.name_states(transaction, [key])
        name, last = (before[key].name, before[key].last_version) if before else (name, 0)
        held = self._already_here(key, [version for version in theirs if version.number <= last])
        added = [version for version in theirs if version.number > last]
        if added:
            if before and before[key].archived:
                raise publishing.archived(name)
            held |= {version.number: version.draft.stored_as(name, version.number, {}) for version in added}
            rows = publishing.VersionRows()
            for version in added:
                signed, created = Signature.of(version.author, version.message), stamp(version.created_at)
                rows.add_prompt(key, held[version.number], signed, created, is_latest=version is added[-1])
            publishing.advance_names(transaction, [held[added[-1].number]], before)
            rows.insert(transaction)
            # Every number is a version or a logged purge, which is how `db verify` notices a lost row.
            gaps = [Step(name, "purge", version=n) for n in range(last + 1, added[-1].number) if n not in held]
            history.record(transaction, gaps, self._signature._replace(message="not carried over from MLflow"))
        (report.unchanged if not added else report.changed if before else report.new).append(name)
        report.prompts.update((name, Prompt(prompt)) for prompt in held.values())
        return held

    def _already_here(self, key: str, theirs: list[ForeignVersion]) -> dict[int, LinkedTemplate]:
        ours = {record.version: record for record in versions_of(self._transaction, key)}
        held = {}
        for version in theirs:
            if record := ours.get(version.number):  # one that was purged here stays purged
                if record.digest != version.draft.digest:
                    if record.created_at != version.created_at:
                        raise ConflictError(
                            f"{record.ref} is something else here, so nothing was imported. Use a new database."
                        )
                    self._report.notes.append(
                        f"{record.ref}: its tags or config have changed in MLflow, but a version here never does."
                    )
                held[version.number] = self._loader.load(self._transaction, key, record.version, record.digest)
        return held

    def labels(self, theirs: list[ForeignVersion], held: dict[int, LinkedTemplate]) -> list[Event]:
        moves = []
        for prompt, labels in ((held[v.number], v.labels) for v in theirs if v.number in held):
            for label in labels:
                log = [event for event in history.read(self._transaction, prompt.name) if event.label == label]
                if not log or log[-1].message == _MESSAGE:
                    steps = releases.plan_release(self._transaction, self._loader, label, [prompt], force=False)
                    moves += releases.apply(self._transaction, steps, self._signature)
                elif log[-1].version != prompt.version:
                    self._report.notes.append(
                        f"{prompt.ref}: MLflow has {label!r} on it, but the label was moved here, and stays."
                    )
        return moves
