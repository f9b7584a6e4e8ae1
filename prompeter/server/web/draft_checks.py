"""What a worker process tells the editor about a draft: its mistakes, its inputs, a preview and the gate's verdict."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from prompeter.errors import ConflictError, NotFoundError, Problem, TemplateError
from prompeter.files import yaml_reader
from prompeter.files.lint import find_warnings
from prompeter.names import Ref, name_key, parse_ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry.database_backend import DatabaseBackend
from prompeter.registry.rehearsals import rehearse_draft
from prompeter.review.cases import prompt_failures
from prompeter.server.bodies import Linker
from prompeter.server.tasks import OPTIONS, backend_for, cases_of
from prompeter.server.web.comparison import Comparison, Difference, compare_versions, whole_differences
from prompeter.server.web.edits import Edit, EditorForm
from prompeter.server.web.forms import Form, InputRow
from prompeter.server.web.previews import Preview, made_up, preview
from prompeter.storage.changeset import PendingEvent
from prompeter.storage.records import VersionRecord
from prompeter.storage.team_records import User
from prompeter.storage.urls import Address

_CASES_TRIED = 50


class Check(NamedTuple):
    """What the editor shows beside a draft."""

    form: Form
    problems: list[Problem]
    newer: VersionRecord | None
    """The latest version, if someone has published it since the edit began."""
    warnings: Sequence[Problem] = ()
    inputs: Sequence[InputRow] = ()
    preview: Preview | None = None
    moves: Sequence[PendingEvent] = ()
    """What releasing the draft under each of its name's labels would do."""
    notes: Sequence[str] = ()
    failed_cases: Sequence[str] = ()
    is_unchanged: bool = False


def reshape(db: Address, user: User, submitted: EditorForm) -> tuple[Form, list[InputRow]]:
    """Do the action of one of the form's buttons."""
    backend = backend_for(db)
    edit = Edit(submitted, Linker(backend, OPTIONS, user))
    try:
        template: LinkedTemplate | None = edit.link()
    except TemplateError:
        template = edit.start
    return edit.form, input_rows(edit.form, template, _released_inputs(backend, _latest(backend, submitted.name)))


def check(db: Address, user: User, submitted: EditorForm) -> Check:
    backend = backend_for(db)
    edit, latest = Edit(submitted, Linker(backend, OPTIONS, user)), _latest(backend, submitted.name)
    form, newer = edit.form, latest if latest and latest.version != submitted.expected else None
    try:
        linked = edit.link()
        rehearsal = rehearse_draft(backend, linked, list(latest.label_versions) if latest else [])
    except TemplateError as error:
        return Check(form, _placed(form, error.problems), newer)
    except ConflictError as error:
        return Check(form, [Problem(error.message, code=error.code, hint=error.hint)], newer)
    cases = cases_of(backend, submitted.name)
    return Check(
        form,
        [],
        newer,
        warnings=_placed(form, [warning for _, warning in find_warnings([linked.key], {linked.key: linked})]),
        inputs=input_rows(form, linked, _released_inputs(backend, latest)),
        preview=preview(linked, next((case for case in cases if case["name"] == submitted.case), None)),
        moves=rehearsal.moves,
        notes=[note.partition(": ")[2] for note in rehearsal.notes],
        failed_cases=[case["name"] for case in cases[:_CASES_TRIED] if prompt_failures(linked, case)],
        is_unchanged=latest is not None and latest.digest == linked.digest,
    )


def against_latest(
    db: Address, user: User, submitted: EditorForm
) -> tuple[VersionRecord, Comparison | None, list[Difference]]:
    """Return the latest version, what has changed in it since the edit began, and what saving would change in it."""
    backend, ref = backend_for(db), parse_ref(submitted.name)
    latest = backend.record(ref)
    theirs = backend.lookup(ref._replace(version=latest.version))
    mine = Edit(submitted.model_copy(update={"over": latest.version}), Linker(backend, OPTIONS, user)).link()
    seen = backend.lookup(ref._replace(version=submitted.expected)) if submitted.expected else None
    return latest, compare_versions(seen, theirs, ()) if seen else None, whole_differences(theirs, mine)


def input_rows(form: Form, template: LinkedTemplate | None, former: Iterable[str] = ()) -> list[InputRow]:
    """List the inputs that a template uses, and then those that it only declares or that were in use before."""
    specs = template.interface.inputs if template else {}
    rows = [InputRow(name, spec, made_up(template, name)) for name, spec in specs.items() if template]
    return rows + [InputRow(name, None) for name in dict.fromkeys([*form.keys("inputs"), *former]) if name not in specs]


def _placed(form: Form, problems: list[Problem]) -> list[Problem]:
    """In the source, a problem's place is a line. In the form, it is a field and a line of that."""
    if form.view == "form":
        return [_in_form_terms(form, problem) for problem in problems]
    lines = (each.line if form.mistyped else yaml_reader.locate(form.typed.get((), ""), each) for each in problems)
    return [problem._replace(field=(), line=line) for problem, line in zip(problems, lines, strict=True)]


def _in_form_terms(form: Form, problem: Problem) -> Problem:
    if problem.field[-1:] in (("numbered",), ("counted",)):
        return problem._replace(message="this text is not repeated, so it has no {#} or {tot}. Remove that.")
    if problem.field == ("messages",) and not form.items("messages"):
        return problem._replace(message="a chat needs a message. Add one.")
    is_empty_word = problem.field[-1:] in (("placeholder",), ("url",), ("name",)) and form.get(*problem.field) == ""
    return problem._replace(message="fill this in.") if is_empty_word else problem


def _latest(backend: DatabaseBackend, name: str) -> VersionRecord | None:
    try:
        return backend.record(Ref(name, name_key(name)))
    except NotFoundError:
        return None


def _released_inputs(backend: DatabaseBackend, latest: VersionRecord | None) -> Iterator[str]:
    """Yield the inputs of the labelled versions, which applications may still send."""
    if latest:
        for version in dict.fromkeys(latest.label_versions.values()):
            yield from backend.lookup(parse_ref(f"{latest.name}@{version}")).interface.inputs
