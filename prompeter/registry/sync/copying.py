"""Turns another tool's registry into a change, and its outcome into a report."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from prompeter.errors import InvalidArgumentError, NotFoundError, Problem, TemplateError
from prompeter.files.entry import ReadOptions, SourceFile
from prompeter.importers import langfuse
from prompeter.importers.versions import ForeignVersion
from prompeter.prompt.options import RenderOptions
from prompeter.registry.arguments import attribution, parse_tag
from prompeter.registry.changes import CopiedVersion, Copy, Outcome
from prompeter.registry.permissions import LANGFUSE_TAG
from prompeter.registry.sync.importing import ImportReport, make_report
from prompeter.registry.sync.status import Status, names_by_status


class ForeignRegistry(NamedTuple):
    """What was read from another registry."""

    change: Copy
    notes: list[str]
    invalid: Sequence[Problem] = ()

    def message(self, own: str | None = None) -> str:
        return f"{self.change.message}: {own}" if own else self.change.message

    def report(self, outcome: Outcome) -> ImportReport:
        return make_report(outcome, [], list(self.invalid), [*self.notes, *outcome.notes])

    def without_labels(self) -> Copy:
        """Return the change that only compares versions, so that neither the gate nor a protected label stops it."""
        return self.change._replace(versions=[version._replace(labels=[]) for version in self.change.versions])

    def status(self, outcome: Outcome) -> Status:
        names = names_by_status(outcome)
        return Status(names["new"], names["changed"], names["unchanged"], [], {}, [], [], [], {}, outcome.notes, [])


def from_mlflow(uri: str, options: RenderOptions) -> ForeignRegistry:
    from prompeter.importers.mlflow import read_mlflow

    versions, notes = read_mlflow(uri, options)
    return ForeignRegistry(Copy([_copied(version, notes) for version in versions], "MLflow"), notes)


def from_langfuse(
    url: str, reading: ReadOptions, options: RenderOptions, *, force: bool, skip_invalid: bool
) -> ForeignRegistry:
    from prompeter.importers.langfuse_client import LangfuseClient

    client = LangfuseClient(url)
    if not (rows := client.download()):
        hint = "Check that the keys are those of the right project."
        raise NotFoundError(f"Langfuse at {client.url} has no prompts.", code="no_templates", hint=hint)
    return _from_rows(rows, client.url, reading, options, force=force, skip_invalid=skip_invalid)


def from_export(
    file: SourceFile,
    options: RenderOptions,
    *,
    force: bool = False,
    skip_invalid: bool = False,
    label: str | None = None,
    propose: bool = False,
    overwrite: bool = False,
) -> ForeignRegistry:
    """Read the file that Langfuse's page exports."""
    if label is not None or propose or overwrite:
        raise InvalidArgumentError(
            f"{file.path} is an export of Langfuse, which brings its own labels, opens no proposal and "
            "overwrites nothing.",
            hint="Import it without those choices, and set or propose further labels afterwards.",
        )
    rows = langfuse.rows_of(file)
    return _from_rows(rows, str(file.path), file.options, options, force=force, skip_invalid=skip_invalid)


def _from_rows(
    rows: Iterable[Any], where: str, reading: ReadOptions, options: RenderOptions, *, force: bool, skip_invalid: bool
) -> ForeignRegistry:
    versions, problems, notes = langfuse.read_project(rows, where, reading, options)
    if problems and not skip_invalid:
        raise TemplateError(*problems)
    copied = [_copied(version, notes) for version in versions]
    change = Copy(copied, "Langfuse", LANGFUSE_TAG, only_forward=True, force=force)
    return ForeignRegistry(change, list(dict.fromkeys(notes)), problems)


def _copied(version: ForeignVersion, notes: list[str]) -> CopiedVersion:
    tags = []
    for word in version.tags:
        try:
            tags.append(parse_tag(word))
        except InvalidArgumentError as error:
            notes.append(f"{version.draft.name}: a tag is not carried over: {error}")
    signed = attribution(version.author, version.message)
    return CopiedVersion(version.draft, version.number, signed, version.created_at, version.labels, tags)
