"""Turns files into a change, and its outcome into a report."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from prompeter.errors import ConflictError, Problem, TemplateError
from prompeter.files.folder import Folder, Skipped
from prompeter.files.folder_cases import FiledCases, folder_cases
from prompeter.files.lint import find_warnings
from prompeter.names import fold
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.linking import Fetch
from prompeter.prompt.options import RenderOptions
from prompeter.prompt.prompt import Prompt
from prompeter.registry.backend import Backend
from prompeter.registry.changes import Import, Outcome
from prompeter.registry.file_status import FileConflict, conflict_error
from prompeter.registry.sync.status import moved_files, names_by_status, only_in_registry, withheld_from_export
from prompeter.storage.records import Event
from prompeter.storage.team_records import Proposal

_FAILURES_SHOWN = 5


class ImportReport(NamedTuple):
    new: list[str]
    changed: list[str]
    unchanged: list[str]
    """Names. With `new`, `changed` and `behind`, they are all that were read."""
    skipped: list[Skipped]
    invalid: list[Problem]
    """What `skip_invalid` left out."""
    notes: list[str]
    """A sentence on each name that is behind or held, on derived names, and on whatever else needs attention."""
    labelled: list[str]
    """The names on which the label moved."""
    prompts: dict[str, Prompt]
    behind: list[str]
    """The names whose files lack an edit that was made in the registry."""
    held: list[str]
    """The names on which the label stayed, because a rollback holds their text."""
    moves: list[Event]
    cases: dict[str, str]
    """For each name whose cases were stored anew, which of them were added, changed or removed."""
    proposal: Proposal | None
    """The proposal that was opened instead of moving the label."""


class LinkedFolder(NamedTuple):
    folder: Folder
    drafts: dict[str, LinkedTemplate]
    cases: dict[str, FiledCases]

    def as_change(self) -> Import:
        cases = {key: filed.data() for key, filed in self.cases.items()}
        return Import(self.drafts, cases=cases, only_samples=[key for key in cases if not self.cases[key].path])


def link_folder(folder: Folder, fetch: Fetch, options: RenderOptions, *, skip_invalid: bool = False) -> LinkedFolder:
    drafts = folder.link(fetch, options)
    cases = folder_cases(folder, drafts, fetch, options)
    if folder.problems and not skip_invalid:
        raise TemplateError(*folder.problems)
    return LinkedFolder(folder, drafts, cases)


def report_import(backend: Backend, files: LinkedFolder, write: Callable[[], Outcome]) -> ImportReport:
    """Write the change, and return a report whose notes and conflicts name the files."""
    folder, drafts, cases = files
    if not drafts and not cases and not folder.problems:
        reasons = "".join(f"\n  skipped {path}: {reason}" for path, reason in folder.skipped[:10])
        where = ", ".join(map(str, folder.paths)) or "no path"
        raise TemplateError(Problem(f"no template was found in {where}.{reasons}", code="no_templates"))
    try:
        outcome = write()
    except ConflictError as error:
        if error.code != "files_conflict":
            raise
        raise conflict_error(_with_paths(backend, folder, error)) from None
    notes = [*folder.notes, *outcome.notes, *withheld_from_export(backend, outcome), *_left_on_older_bases(outcome)]
    if new := [key for key, status in outcome.statuses.items() if status == "new"]:
        fresh = {key: drafts[key] for key in new}
        for old, name in moved_files(
            backend, fresh, only_in_registry(backend, folder, outcome), only_exact=True
        ).items():
            notes.append(
                f"{name} has the text of {old}, whose file is gone, and starts a history of its own. To go on with "
                f"the old one and its labels, add the line 'name: {old}' to the file, and archive {name}."
            )
    published = [key for key, status in outcome.statuses.items() if status in ("new", "changed")]
    if count := len(find_warnings(published, drafts)):
        notes.append(f"{count} likely mistake{'s' * (count > 1)} in the wording: check the files.")
    touched = {*published, *map(fold, outcome.cases)}
    failures = [problem for key in sorted(cases.keys() & touched) for problem in cases[key].failures()]
    notes += (f"a case fails: {problem}" for problem in failures[:_FAILURES_SHOWN])
    if failures[_FAILURES_SHOWN:]:
        notes.append(f"{len(failures)} cases fail in all: check the files to see the others.")
    return make_report(outcome, folder.skipped, folder.problems, notes)


def _with_paths(backend: Backend, folder: Folder, error: ConflictError) -> list[FileConflict]:
    renames = backend.renames()
    paths = {renames.get(key, key): str(entry.origin.path) for key, entry in folder.entries.items()}
    return [FileConflict(**each | {"path": paths.get(fold(each["name"]))}) for each in error.details["conflicts"]]


def _left_on_older_bases(outcome: Outcome) -> Iterator[str]:
    imported = {version.key for version in outcome.versions.values()}
    for base in outcome.published:
        users = outcome.dependents.get(base.key, ())
        if left := list(dict.fromkeys(each.name for each in users if fold(each.name) not in imported)):
            yield still_on_older_base(base.name, left)


def still_on_older_base(base: str, names: list[str]) -> str:
    listed = ", ".join(names[:20]) + (f" and {len(names) - 20} more" if names[20:] else "")
    return f"an older version of {base} is still used by {listed}. To publish them on the new one, relink {base}."


def make_report(outcome: Outcome, skipped: list[Skipped], invalid: list[Problem], notes: list[str]) -> ImportReport:
    names = names_by_status(outcome)
    moves = [event for event in outcome.events if event.label]
    labelled = list(dict.fromkeys(move.name for move in moves))
    prompts = {version.name: Prompt(version) for version in outcome.versions.values()}
    found = names["new"], names["changed"], names["unchanged"]
    cases = {name: summary for name, changes in outcome.cases.items() if (summary := changes.summary())}
    return ImportReport(
        *found,
        skipped,
        invalid,
        notes,
        labelled,
        prompts,
        names["behind"],
        outcome.held,
        moves,
        cases,
        outcome.proposal,
    )
