"""A case: a named set of inputs, with checks on the rendered text and on a model's reply."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from prompeter import limits
from prompeter.errors import Problem, TemplateError, brief
from prompeter.templates.document import canonical, problems_of
from prompeter.templates.model import FieldError, JsonObject, Model, Text, plain_json

CaseData = dict[str, Any]
"""A valid case as plain data, without the fields that are at their default."""

SAMPLE = "sample"
"""The name of the case that a file of sample inputs holds."""


def _as_texts(value: Any) -> Any:
    """One phrase needs no list around it, and a whole number needs no quotes."""
    phrases = value if isinstance(value, list | tuple) else [value]
    return [str(phrase) if type(phrase) is int else phrase for phrase in phrases]


def _as_expected(value: Any) -> Any:
    expected = plain_json(value, 3)
    return expected if isinstance(expected, str | list | dict | None) else canonical(expected)


def _checked_phrase(phrase: str) -> str:
    if not phrase:
        raise ValueError("every text holds the empty phrase. Remove it.")
    return phrase


def _checked_name(name: str) -> str:
    if not (name := name.strip()) or len(name) > limits.NAME_LENGTH or name.splitlines() != [name]:
        raise ValueError(f"a case's name is one line of 1 to {limits.NAME_LENGTH} characters, not {brief(name)}.")
    return name


Phrases = Annotated[list[Annotated[Text, AfterValidator(_checked_phrase)]], BeforeValidator(_as_texts)]


class Checks(Model):
    """What a text must be like. Letter case counts."""

    contains: Phrases = Field(default_factory=list)
    lacks: Phrases = Field(default_factory=list)
    equals: Annotated[Any, BeforeValidator(_as_expected)] = None
    """The whole text, apart from the whitespace around it. A list or mapping is compared with the text's JSON."""


class Case(Model):
    name: Annotated[Text, AfterValidator(_checked_name)]
    inputs: JsonObject = Field(default_factory=dict)
    prompt: Checks | None = None
    """Checks on the rendered text."""
    reply: Checks | None = None
    """Checks on a model's reply."""

    @model_validator(mode="after")
    def _has_no_check_among_its_inputs(self) -> Self:
        for name in ("prompt", "reply"):
            if (
                isinstance(value := self.inputs.get(name), dict)
                and value
                and value.keys() <= Checks.model_fields.keys()
            ):
                raise FieldError(
                    ("inputs", name), f"these are checks. Indent {name!r} as far as 'inputs', not further."
                )
        return self

    def data(self) -> CaseData:
        """Return the case as a file holds it."""
        return self.model_dump(mode="json", exclude_defaults=True)


def validate_cases(cases: Iterable[Case | Mapping[str, Any]]) -> list[Case]:
    """Return checked copies. The field of each problem starts with the case's position."""
    if isinstance(cases, str | bytes | Mapping | Case) or not isinstance(cases, Iterable):
        raise TemplateError("cases are a list, such as [{name: refund, inputs: {question: How long does it take?}}].")
    valid: dict[str, Case] = {}
    for index, given in enumerate(cases):
        if index == limits.CASES:
            raise _too_many()
        try:
            case = Case.model_validate(given)
        except ValidationError as error:
            problems = problems_of(Case, error)
            raise TemplateError(*(problem._replace(field=(index, *problem.field)) for problem in problems)) from None
        if valid.setdefault(case.name, case) is not case:
            raise TemplateError(Problem(f"two cases are named {case.name!r}. Rename one.", (index, "name")))
    return list(valid.values())


def cases_document(cases: list[CaseData]) -> str:
    """Return the JSON that is stored for a name's cases."""
    if len(cases) > limits.CASES:
        raise _too_many()
    document = canonical(cases)
    if len(document.encode()) > limits.CASES_SIZE:
        message = f"the cases of one name are larger than the limit of {limits.CASES_SIZE // limits.MIB} MiB."
        raise TemplateError(Problem(message, code="limit_exceeded"))
    return document


def _too_many() -> TemplateError:
    return TemplateError(Problem(f"a name may have {limits.CASES:,} cases, and there are more.", code="limit_exceeded"))
