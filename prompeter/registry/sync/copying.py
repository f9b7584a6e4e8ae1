"""Turns another tool's registry into a change, and its outcome into a report."""

from prompeter.prompt.options import RenderOptions
from prompeter.registry.arguments import attribution
from prompeter.registry.changes import CopiedVersion, Copy, Outcome
from prompeter.registry.sync.importing import ImportReport, make_report


def copy_from_mlflow(uri: str, options: RenderOptions) -> tuple[Copy, list[str]]:
    from prompeter.importers.mlflow import read_mlflow

    versions, notes = read_mlflow(uri, options)
    copied = [
        CopiedVersion(v.draft, v.number, attribution(v.author, v.message), v.created_at, v.labels) for v in versions
    ]
    return Copy(copied, "MLflow"), notes


def report_copy(outcome: Outcome, notes: list[str]) -> ImportReport:
    return make_report(outcome, [], [], [*notes, *outcome.notes])
