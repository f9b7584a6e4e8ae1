"""Reads the versions of a Langfuse project, from the JSON that its page exports or that its API sends."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from prompeter import limits
from prompeter.errors import Problem, PrompeterError, TemplateError, brief
from prompeter.files.entry import Entry, ReadOptions, SourceFile
from prompeter.importers.fields import Fields
from prompeter.importers.free_settings import clean_settings
from prompeter.importers.langfuse_prompt import Reference, to_template
from prompeter.importers.versions import ForeignVersion, free_labels, free_name
from prompeter.names import label_key, name_fault
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.linking import draft_prompt
from prompeter.prompt.options import RenderOptions
from prompeter.review.failures import certain_failures
from prompeter.templates.document import validate

_Key = tuple[str, int]
"""A name in Langfuse, and a version's number."""


class Project(NamedTuple):
    versions: list[ForeignVersion]
    """Those that can be carried over, oldest first per name."""
    problems: list[Problem]
    notes: list[str]


def claims(file: SourceFile) -> bool:
    return file.suffix == ".json" and any(map(_is_version, rows_of(file)))


def rows_of(file: SourceFile) -> list[Any]:
    return file.data if isinstance(file.data, list) else [file.data]


def _is_version(row: Any) -> bool:
    return (
        isinstance(row, dict)
        and isinstance(row.get("prompt"), str | list)
        and "name" in row
        and (row.get("type") in ("text", "chat") or ("version" in row and "labels" in row))
    )


def read(file: SourceFile) -> list[Entry]:
    message = "this is an export of Langfuse, which holds numbered versions and their labels rather than one template."
    hint = "Import this file by itself, and move it out of the folder or exclude it."
    raise TemplateError(Problem(message, source=str(file.path), code="versions_in_file", hint=hint))


def read_project(rows: Iterable[Any], source: str, reading: ReadOptions, options: RenderOptions) -> Project:
    """Convert and link all versions. `source` names the file or server in messages."""
    try:
        return _Reader(_by_key(rows), source, reading, options).project()
    except TemplateError as error:
        raise error.within(source) from None


def _by_key(rows: Iterable[Any]) -> dict[_Key, dict[str, Any]]:
    found: dict[_Key, dict[str, Any]] = {}
    for index, row in enumerate(rows):
        fields = Fields(row, (index,))
        if not (name := fields.text("name")):
            raise fields.error("is missing.", "name")
        number = fields.text("version").removesuffix(".0") if "version" in fields else "1"
        if not (number.isascii() and number.isdigit() and len(number) <= 10 and 1 <= int(number) <= limits.VERSION):
            raise fields.error(f"must be a number from 1 to {limits.VERSION}.", "version")
        for key in ("labels", "tags"):
            if not all(isinstance(word, str) for word in fields.items(key)):
                raise fields.error("must be a list of texts.", key)
        if found.setdefault((name, int(number)), row) != row:
            raise fields.error(f"version {number} of {brief(name)} stands twice, and the two differ. Remove one.")
    return dict(sorted(found.items()))


class _Reader:
    def __init__(
        self, rows: dict[_Key, dict[str, Any]], source: str, reading: ReadOptions, options: RenderOptions
    ) -> None:
        self._rows, self._source, self._reading, self._options = rows, source, reading, options
        self._notes: list[str] = []
        taken: set[str] = set()
        # A derived name never takes what another prompt is called.
        theirs = sorted(dict.fromkeys(name for name, _ in rows), key=lambda name: bool(name_fault(name)))
        self._names = {name: free_name(name, taken, self._notes) for name in theirs}
        self._labelled = {
            (name, label): number for (name, number), row in rows.items() for label in row.get("labels") or ()
        }
        self._labelled |= {(name, "latest"): number for name, number in rows}
        self._linked: dict[_Key, LinkedTemplate | TemplateError] = {}

    def project(self) -> Project:
        versions: list[ForeignVersion] = []
        problems: list[Problem] = []
        taken: dict[str, set[str]] = {}
        for (name, number), row in self._rows.items():
            labels = [label for label in row.get("labels") or () if label != "latest"]
            labels = [label for label in dict.fromkeys(labels) if self._labelled[name, label] == number]
            try:
                draft, fields = self._link((name, number), ()), Fields(row)
                author, message = fields.text("createdBy") or "langfuse", fields.text("commitMessage")
            except TemplateError as error:
                place = f"{self._source}: {name}@{number}" + (f" ({', '.join(labels)})" if labels else "")
                problems += (problem._replace(source=place, line=None) for problem in error.problems)
                continue
            remarks: list[str] = []
            labels = free_labels(labels, "label", taken.setdefault(name, set()), remarks)
            tags = [*(row.get("tags") or ()), *self._reading.keywords]
            versions.append(ForeignVersion(draft, number, author, message, _created(row), labels, tags))
            self._notes += (f"{name}@{number}: {remark}" for remark in remarks)
        return Project(versions, problems, self._notes)

    def _link(self, key: _Key, includers: tuple[_Key, ...]) -> LinkedTemplate:
        if key not in self._linked:
            try:
                self._linked[key] = self._convert(key, includers)
            except TemplateError as error:
                self._linked[key] = error
        if isinstance(linked := self._linked[key], TemplateError):
            raise linked.with_traceback(None)
        return linked

    def _convert(self, key: _Key, includers: tuple[_Key, ...]) -> LinkedTemplate:
        bases: dict[str, LinkedTemplate] = {}

        def ref_of(reference: Reference) -> str:
            base = self._base(reference, (*includers, key))
            bases[ref := _ref(base, reference.label)] = base
            return ref

        fields, remarks = to_template(self._rows[key], syntax=self._reading.syntax, ref_of=ref_of)
        template = validate(clean_settings(fields, remarks))
        if own := [reference.target for reference in template.references() if reference.target not in bases]:
            raise TemplateError(f"its Jinja names the template {brief(own[0])}, which Langfuse does not hold.")
        name, number = key
        draft = draft_prompt(self._names[name], template, bases, self._options, self._reading.filters)
        # Langfuse takes any config, and its history cannot be mended, so what `publish` refuses is only reported.
        self._notes += (f"{name}@{number}: {remark}" for remark in (*remarks, *certain_failures(draft)))
        return draft.stored_as(draft.name, number, bases)

    def _base(self, reference: Reference, includers: tuple[_Key, ...]) -> LinkedTemplate:
        key = reference.name, reference.version or self._labelled.get((reference.name, reference.label), 0)
        if key not in self._rows:
            raise TemplateError(f"it includes {reference}, which is not among these prompts. Export all versions.")
        if key in includers:
            raise TemplateError(f"it includes {reference}, and so itself.")
        too_deep = TemplateError(f"its includes go deeper than the limit of {limits.INHERITANCE_DEPTH}.")
        if len(includers) > limits.INHERITANCE_DEPTH:
            raise too_deep
        try:
            base = self._link(key, includers)
        except TemplateError:
            raise TemplateError(f"it includes {reference}, which cannot be carried over.") from None
        if base.depth >= limits.INHERITANCE_DEPTH:
            raise too_deep
        return base


def _ref(base: LinkedTemplate, label: str | None) -> str:
    """Name a base by its label where the text does, so that the text stays the same when the label moves."""
    if label == "latest":
        return base.name
    with suppress(PrompeterError):
        return f"{base.name}@{label_key(label or '')}"
    return base.ref


def _created(row: dict[str, Any]) -> datetime | None:
    """The API gives a version's time, and the export does not."""
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(str(row.get("createdAt")))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None
