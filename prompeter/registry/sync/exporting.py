"""Exports a registry's prompts, telling `files.export` what the registry knows about their files."""

from collections.abc import Sequence
from pathlib import Path

from prompeter.errors import NotFoundError
from prompeter.files.entry import Entry
from prompeter.files.export import ExportReport, RegistryFacts, export
from prompeter.importers.reading import read_options
from prompeter.names import Ref, fold
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry.backend import Backend
from prompeter.registry.case_merging import after_import
from prompeter.registry.file_status import behind_at
from prompeter.registry.rolled_back import restored_version
from prompeter.storage.query import Query
from prompeter.templates.cases import CaseData
from prompeter.templates.document import digest_of, to_document


def export_to(backend: Backend, query: Query, names: Sequence[Ref], directory: Path, *, force: bool) -> ExportReport:
    asked = [fold(backend.record(name).name) for name in names]
    found = backend.search_templates(query)
    renames = backend.renames()  # This is read last, so that it covers a rename between the two reads above.
    keys = {renames.get(key, key) for key in asked}
    if not (prompts := [prompt for prompt in found if not keys or renames.get(prompt.key, prompt.key) in keys]):
        message = "no prompt matches, so there is nothing to export."
        raise NotFoundError(message, code="nothing_matches", hint="Check the label and the filters.")
    edited = backend.contents((prompt.key for prompt in prompts), only_edited=True)

    def version_behind(prompt: LinkedTemplate, entry: Entry) -> int | None:
        """Return the version that a file is a copy of, if that is older than `prompt`."""
        own = digest_of(to_document(entry.template), {})
        copied = behind_at(edited[prompt.key], own, entry.template.based_on) if prompt.key in edited else None
        return copied if copied and copied < (prompt.version or 0) else None

    def is_behind(prompt: LinkedTemplate, entry: Entry) -> bool:
        return version_behind(prompt, entry) is not None

    def instead_of(latest: LinkedTemplate, entry: Entry) -> LinkedTemplate | None:
        if query.filters.get("label") or not (copied := version_behind(latest, entry)):
            return None
        if (restored := restored_version(backend, latest)).document == latest.document:
            return None
        is_newer = (restored.version or 0) >= copied  # An export never takes a file back to an older text.
        return restored if is_newer else backend.lookup(Ref(latest.name, latest.key, copied))

    stored = backend.cases(prompt.key for prompt in prompts)
    cases = {key: row.cases() for key, row in stored.items()}

    def are_cases_behind(key: str, filed: Sequence[CaseData]) -> bool:
        changes = after_import(cases[key], stored[key].earlier_digests(), filed, is_whole=True).changes
        return not changes.summary() and not changes.conflict

    known = RegistryFacts(edited.keys(), is_behind, renames, cases, are_cases_behind, instead_of)
    return export(prompts, directory, read_options(), known, force=force)
