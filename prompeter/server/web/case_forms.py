"""What a worker process does with the form of a case, which the playground also uses for its inputs."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from prompeter import limits
from prompeter.errors import NotFoundError, Problem, TemplateError, brief
from prompeter.files import json_reader
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry import changes
from prompeter.registry.arguments import parse_name
from prompeter.registry.database_backend import DatabaseBackend
from prompeter.review.diff import field_changes
from prompeter.server.bodies import ChangeBody, Linker
from prompeter.server.tasks import backend_for, cases_of
from prompeter.server.web import previews
from prompeter.server.web.comparison import Difference, difference
from prompeter.server.web.forms import Form, InputRow, Submitted
from prompeter.storage.team_records import User
from prompeter.storage.urls import Address
from prompeter.templates.cases import CaseData, validate_cases

LOAD = '["load"]'
"""The playground's action that replaces its inputs by those of a case."""


class CaseForm(Submitted):
    version: Annotated[int, Field(ge=1, le=limits.VERSION)]
    other: Annotated[int, Field(ge=0, le=limits.VERSION)] = 0
    """A second version to show beside the first."""
    old: str = ""
    """The case as its author last saw it, in JSON."""
    case: str = ""
    """The stored case that the playground has started from, or is to run."""
    model: str = ""
    save_as: str | None = None

    def versions(self, backend: DatabaseBackend) -> list[LinkedTemplate]:
        ref, numbers = parse_name(self.name), dict.fromkeys(filter(None, (self.version, self.other)))
        return [backend.lookup(ref._replace(version=number)) for number in numbers]

    def old_case(self) -> CaseData | None:
        if not self.old:
            return None
        validate_cases([case := json_reader.load(self.old)])
        return dict(case)

    def new_case(self, name: str | None = None) -> CaseData:
        """Return the case that the form holds, perhaps under another name, or raise TemplateError."""
        if (form := Form.of(self)).problems:
            raise TemplateError(*form.problems)
        data = {"name": ""} | form.data | ({} if name is None else {"name": name})
        if not str(data["name"]).strip():
            raise TemplateError("a case needs a name. Type one.")
        try:
            (case,) = validate_cases([data])
        except TemplateError as error:
            raise TemplateError(*(problem._replace(field=problem.field[1:]) for problem in error.problems)) from None
        return {key: value for key, value in case.data().items() if value}


class PutCase(ChangeBody):
    form: CaseForm
    deletes: bool = False

    def change(self, linker: Linker) -> changes.Change:
        new = None if self.deletes else self.form.new_case(self.form.save_as)
        return changes.PutCase(parse_name(self.form.name), self.form.old_case(), new)


class Previews(NamedTuple):
    problems: list[Problem]
    by_version: dict[int | None, previews.Preview]


def reshape(db: Address, user: User, submitted: CaseForm) -> tuple[Form, list[InputRow]]:
    backend = backend_for(db)
    form = starting_form(backend, submitted) if submitted.action == LOAD else Form.of(submitted)
    return form, inputs_of(form, submitted.versions(backend))


def preview(db: Address, user: User, submitted: CaseForm) -> Previews:
    try:
        case = submitted.new_case("preview")
    except TemplateError as error:
        return Previews(error.problems, {})
    return Previews([], {each.version: previews.preview(each, case) for each in submitted.versions(backend_for(db))})


def against_stored(db: Address, user: User, submitted: CaseForm) -> tuple[CaseData, list[Difference]]:
    """Return the case as a colleague has left it, and how the form differs from that."""
    theirs = stored_case(backend_for(db), submitted.name, (submitted.old_case() or {})["name"])
    return theirs, [difference(change) for change in field_changes(theirs, submitted.new_case(), None)]


def stored_case(backend: DatabaseBackend, name: str, case: str) -> CaseData:
    for each in cases_of(backend, name):
        if each["name"] == case:
            return each
    raise NotFoundError(f"this prompt has no case {brief(case)}.", code="case_not_found")


def starting_form(backend: DatabaseBackend, submitted: CaseForm) -> Form:
    """Return a form with the inputs of the chosen case, or with empty ones."""
    if submitted.case:
        return Form({"inputs": stored_case(backend, submitted.name, submitted.case).get("inputs", {})})
    return Form({"inputs": blank_inputs(submitted.versions(backend))})


def blank_inputs(templates: Sequence[LinkedTemplate]) -> dict[str, Any]:
    """Return an empty list or mapping of the right shape for each such input that a call must give."""
    required = ((each, name) for each in templates for name, spec in each.interface.inputs.items() if spec.required)
    return {name: value for each, name in required if (value := previews.made_up(each, name)) != ""}


def inputs_of(form: Form, templates: Sequence[LinkedTemplate]) -> list[InputRow]:
    """List the inputs that the versions read, the required ones first, and then any others that the form has."""
    rows = {
        name: InputRow(name, spec, previews.made_up(template, name) if spec.default in (None, []) else spec.default)
        for template in reversed(templates)
        for name, spec in template.interface.inputs.items()
    }
    used = sorted(rows.values(), key=lambda row: not (row.spec and row.spec.required))
    return used + [InputRow(name, None) for name in form.keys("inputs") if name not in rows]
