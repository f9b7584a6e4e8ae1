"""What the editor has a worker process do with a draft: change its form, check it, and make a version of it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from prompeter import limits
from prompeter.errors import ConflictError, NotFoundError, Problem, TemplateError
from prompeter.files import json_reader, yaml_reader
from prompeter.files.lint import find_warnings
from prompeter.names import Ref, name_key, parse_ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry import changes
from prompeter.registry.permissions import require
from prompeter.registry.rolled_back import fetch_for_edit
from prompeter.render.values import readable_json
from prompeter.review.cases import prompt_failures
from prompeter.review.diff import field_changes
from prompeter.server.bodies import ChangeBody, Linker
from prompeter.server.tasks import OPTIONS, backend_for, cases_of
from prompeter.server.web.comparison import Difference, both_texts
from prompeter.server.web.forms import Form, InputRow, Submitted
from prompeter.server.web.previews import Preview, made_up, preview
from prompeter.storage.changeset import PendingEvent
from prompeter.storage.records import VersionRecord
from prompeter.storage.team_records import User
from prompeter.storage.urls import Address

_CASES_TRIED = 50


class Draft(Submitted):
    """The editor's form."""

    start: str = ""
    """The ref of the version that the edit started from, if there is one."""
    expected: Annotated[int, Field(ge=0, le=limits.VERSION)] = 0
    """The latest version that the author has seen."""
    case: str = ""
    newer_bases: bool = False
    update_dependents: bool = False


class Check(NamedTuple):
    """What the editor shows beside a draft."""

    form: Form
    problems: list[Problem]
    newer: VersionRecord | None
    """The latest version, if someone else has published it since the edit began."""
    warnings: Sequence[Problem] = ()
    inputs: list[InputRow] | None = None
    preview: Preview | None = None
    moves: Sequence[PendingEvent] = ()
    """What releasing the draft under each of its name's labels would do."""
    notes: Sequence[str] = ()
    failed_cases: Sequence[str] = ()
    is_unchanged: bool = False


class Save(ChangeBody):
    draft: Draft

    def change(self, linker: Linker) -> changes.Change:
        editing = _Editing(self.draft, linker)
        linked = editing.link()
        return changes.Publish({linked.key: linked}, self.draft.expected)


class _Editing:
    def __init__(self, draft: Draft, linker: Linker) -> None:
        require(linker.user, "editor", "edit a prompt")
        self.draft, self._linker = draft, linker
        self.start = linker.backend.lookup(parse_ref(draft.start)) if draft.start else None
        self.form = Form.of(draft, self.start.data if self.start else dict)
        if self.form.view == "form":
            _tidy_inputs(self.form, self.start.data().get("inputs", {}) if self.start else {})

    def link(self) -> LinkedTemplate:
        """Return the draft as it would be stored, or raise TemplateError."""
        if self.form.problems:
            raise TemplateError(*self.form.problems)
        filters = self.start.interface.filters if self.start else ()
        (linked,) = self._linker.drafts({self.draft.name: self.form.data}, filters, self._fetch).values()
        return linked

    def _fetch(self, ref: Ref) -> LinkedTemplate:
        """An edit changes only what was typed. Unless its author asks, it takes in no newer version of a base."""
        links = self.start.dependencies.items() if self.start and not self.draft.newer_bases else ()
        pinned = {(base.key, parse_ref(target).selector): base for target, base in links}
        if (ref.key, ref.selector) in pinned:
            return pinned[ref.key, ref.selector]
        found = fetch_for_edit(self._linker.backend, self.start.name if self.start else None)(ref)
        return pinned.get((found.key, ref.selector), found)  # The text may name a base by a former name.

    def placed(self, problems: list[Problem]) -> list[Problem]:
        """In the source, a problem's place is a line. In the form, it is a field and a line of that."""
        if self.form.view == "form":
            return list(map(_in_form_terms, problems))
        source = self.form.typed.get((), "")
        lines = (each.line if self.form.mistyped else yaml_reader.locate(source, each) for each in problems)
        return [problem._replace(field=(), line=line) for problem, line in zip(problems, lines, strict=True)]


def _tidy_inputs(form: Form, stored: dict[str, Any]) -> None:
    """Give each default its input's type, since a field gives only text, and drop a declaration that was emptied."""
    for name in form.keys("inputs"):
        kind, default = form.get("inputs", name, "type"), form.get(*(path := ("inputs", name, "default")))
        if kind == "string" and isinstance(default, int | float):
            form.put(path, readable_json(default))
        elif kind and kind != "string" and isinstance(default, str):
            with suppress(TemplateError):
                form.put(
                    path,
                    json_reader.load(default or {"boolean": "false", "list": "[]", "object": "{}"}.get(str(kind), "0")),
                )
        elif form.get("inputs", name) == {} and stored.get(name) != {}:
            del form.data["inputs"][name]


def _in_form_terms(problem: Problem) -> Problem:
    if problem.field[-1:] in (("numbered",), ("counted",)):
        return problem._replace(message="this text is not repeated, so it has no {#} or {tot}. Remove that.")
    if problem.field == ("messages",) and "at least 1" in problem.message:
        return problem._replace(message="a chat needs a message. Add one.")
    return problem._replace(message="fill this in.") if "at least 1 character" in problem.message else problem


def input_rows(form: Form, template: LinkedTemplate | None, former: Iterable[str]) -> list[InputRow]:
    """List the inputs that a template uses, and then those that it only declares or that were in use before."""
    specs = template.interface.inputs if template else {}
    rows = [InputRow(name, spec, made_up(template, name)) for name, spec in specs.items() if template]
    return rows + [InputRow(name, None) for name in dict.fromkeys([*form.keys("inputs"), *former]) if name not in specs]


def reshape(db: Address, user: User, draft: Draft) -> tuple[Form, list[InputRow]]:
    """Do the action of one of the form's buttons."""
    editing = _editing(db, user, draft)
    try:
        template: LinkedTemplate | None = editing.link()
    except TemplateError:
        template = editing.start
    return editing.form, input_rows(editing.form, template, _former_inputs(db, _latest(db, draft.name)))


def check(db: Address, user: User, draft: Draft) -> Check:
    from prompeter.registry.rehearsals import rehearse_draft

    editing, latest, backend = _editing(db, user, draft), _latest(db, draft.name), backend_for(db)
    newer = latest if latest and latest.version != draft.expected else None
    try:
        linked = editing.link()
        rehearsal = rehearse_draft(backend, linked, list(latest.label_versions) if latest else [])
    except TemplateError as error:
        return Check(editing.form, editing.placed(error.problems), newer)
    except ConflictError as error:
        return Check(editing.form, [Problem(error.message, code=error.code, hint=error.hint)], newer)
    cases = cases_of(backend, draft.name)
    return Check(
        editing.form,
        [],
        newer,
        warnings=editing.placed([warning for _, warning in find_warnings([linked.key], {linked.key: linked})]),
        inputs=input_rows(editing.form, linked, _former_inputs(db, latest)),
        preview=preview(linked, next((case for case in cases if case["name"] == draft.case), None)),
        moves=rehearsal.moves,
        notes=[note.partition(": ")[2] for note in rehearsal.notes],
        failed_cases=[case["name"] for case in cases[:_CASES_TRIED] if prompt_failures(linked, case)],
        is_unchanged=latest is not None and latest.digest == linked.digest,
    )


def against_latest(db: Address, user: User, draft: Draft) -> tuple[VersionRecord, list[Difference]]:
    """Return the latest version, and how the draft differs from it."""
    backend, mine = backend_for(db), _editing(db, user, draft).link().data()
    latest = backend.record(parse_ref(draft.name))
    theirs = backend.lookup(parse_ref(latest.ref)).data()
    return latest, both_texts(theirs, mine, field_changes(theirs, mine, None))


def warm_up(db: Address) -> None:
    """Import and connect to what a first check needs."""
    from prompeter.registry.rehearsals import rehearse_draft

    backend = backend_for(db)
    (linked,) = Linker(backend, OPTIONS, User("", "editor")).drafts({"a": {"template": "{{ a }}"}}, ()).values()
    with suppress(ConflictError):
        rehearse_draft(backend, linked, [])


def _editing(db: Address, user: User, draft: Draft) -> _Editing:
    return _Editing(draft, Linker(backend_for(db), OPTIONS, user))


def _latest(db: Address, name: str) -> VersionRecord | None:
    try:
        return backend_for(db).record(Ref(name, name_key(name)))
    except NotFoundError:
        return None


def _former_inputs(db: Address, latest: VersionRecord | None) -> Iterator[str]:
    """Yield the inputs of the labelled versions, which applications may still send."""
    for version in dict.fromkeys(latest.label_versions.values()) if latest else ():
        assert latest
        yield from backend_for(db).lookup(parse_ref(f"{latest.name}@{version}")).interface.inputs
