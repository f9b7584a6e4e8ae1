"""The form of a case, which the playground also uses for its inputs."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from prompeter import limits
from prompeter.errors import TemplateError
from prompeter.files import json_reader
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry import changes
from prompeter.registry.arguments import parse_name
from prompeter.server.bodies import ChangeBody, Linker
from prompeter.server.web.forms import Form, InputRow, Submitted
from prompeter.server.web.previews import made_up
from prompeter.templates.cases import CaseData, validate_cases


class CaseForm(Submitted):
    version: Annotated[int, Field(ge=1, le=limits.VERSION)]
    other: Annotated[int, Field(ge=0, le=limits.VERSION)] = 0
    """A second version to show beside the first."""
    old: str = ""
    """The case as it was when the form was opened, in JSON."""
    case: str = ""
    """The stored case that the playground has started from, or is to run."""
    model: str = ""
    save_as: str | None = None


class PutCase(ChangeBody):
    form: CaseForm
    deletes: bool = False

    def change(self, linker: Linker) -> changes.Change:
        old = json_reader.load(self.form.old) if self.form.old else None
        if old is not None:
            validate_cases([old])
        new = None if self.deletes else case_of(Form.of(self.form), self.form.save_as)
        return changes.PutCase(parse_name(self.form.name), old, new)


def case_of(form: Form, name: str | None = None) -> CaseData:
    """Return the case that a form holds, perhaps under another name, or raise TemplateError."""
    if form.problems:
        raise TemplateError(*form.problems)
    data = {"name": ""} | form.data | ({} if name is None else {"name": name})
    if not str(data["name"]).strip():
        raise TemplateError("a case needs a name. Type one.")
    try:
        (case,) = validate_cases([data])
    except TemplateError as error:
        raise TemplateError(*(problem._replace(field=problem.field[1:]) for problem in error.problems)) from None
    return {key: value for key, value in case.data().items() if value}


def blank_inputs(templates: Sequence[LinkedTemplate]) -> dict[str, Any]:
    """Return an empty list or mapping of the right shape for each such input that a call must give."""
    required = ((each, name) for each in templates for name, spec in each.interface.inputs.items() if spec.required)
    return {name: value for each, name in required if (value := made_up(each, name)) != ""}


def inputs_of(form: Form, templates: Sequence[LinkedTemplate]) -> list[InputRow]:
    """List the inputs that the versions read, the required ones first, and then any others that the form has."""
    rows = {
        name: InputRow(name, spec, made_up(template, name) if spec.default is None else spec.default)
        for template in reversed(templates)
        for name, spec in template.interface.inputs.items()
    }
    used = sorted(rows.values(), key=lambda row: not (row.spec and row.spec.required))
    return used + [InputRow(name, None) for name in form.keys("inputs") if name not in rows]
