"""Copies another tool's registry into this one."""

from itertools import groupby

from prompeter.errors import ConflictError
from prompeter.files.mlflow import read_mlflow
from prompeter.names import fold
from prompeter.registry import publishing, releases
from prompeter.registry.importing import ImportReport
from prompeter.registry.records import Signature, stamp
from prompeter.registry.search import versions_of
from prompeter.registry.store import Store


def import_mlflow(store: Store, uri: str, signature: Signature) -> ImportReport:
    """Copy versions under their own numbers. A second run adds what is new, and changes nothing else."""
    foreign, notes = read_mlflow(uri, store.options)
    report = ImportReport([], [], [], [], [], notes, [], {})
    with store.writing(create=True) as transaction:
        for name, group in groupby(foreign, lambda version: version.draft.name):
            key, theirs = fold(name), list(group)
            before = publishing.name_states(transaction, [key])
            last = before[key].last_version if before else 0
            ours = {record.version: record.digest for record in versions_of(transaction, key)}
            prompts = {v.number: v.draft.stored_as(before[key].name if before else name, v.number, {}) for v in theirs}
            if clash := [p.ref for number, p in prompts.items() if number <= last and ours.get(number) != p.digest]:
                raise ConflictError(f"{clash[0]} is something else here, so nothing was imported. Use a new database.")
            rows, newest = publishing.VersionRows(), prompts[theirs[-1].number]
            for version in theirs:
                if version.number > last:
                    prompt, signed = prompts[version.number], Signature.of(version.author, version.message)
                    rows.add_prompt(key, prompt, signed, stamp(version.created_at), is_latest=prompt is newest)
            grows = theirs[-1].number > last
            publishing.advance_names(transaction, [newest] if grows else [], before)
            rows.insert(transaction)
            for label, number in ((label, version.number) for version in theirs for label in version.labels):
                moves = releases.plan_release(transaction, store.loader, label, [prompts[number]], force=False)
                report.labelled.extend(event.name for event in releases.apply(transaction, moves, signature))
            (report.unchanged if not grows else report.changed if before else report.new).append(newest.name)
            report.prompts[newest.name] = newest
    return report._replace(labelled=list(dict.fromkeys(report.labelled)))
