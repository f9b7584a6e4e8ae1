"""Validation of a template of any kind, its canonical JSON, and its digest."""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from prompeter import limits
from prompeter.errors import Field, Problem, TemplateError, brief, did_you_mean, quoted
from prompeter.templates.base import Template
from prompeter.templates.messages import OTHER_FORM, TEXT_FORM
from prompeter.templates.model import FieldError, content_size
from prompeter.templates.text import WHITESPACE_OPTIONS, ChatTemplate, TextTemplate

TemplateLike = Template | Mapping[str, Any]

BODY_FIELDS = ("template", "messages", "system", "examples", "context", "question")

_EXPECTED = {
    "string_type": "text",
    "list_type": "a list",
    "dict_type": "a mapping",
    "model_type": "a mapping",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
}
_SHAPES: dict[str | int, str] = {
    "content": " Parts are written as in 'content: [{type: text, text: Hi}]'.",
    "inputs": " Write, for example, 'inputs: {tone: {type: string, default: warm}}'.",
    "category": " It has a task, a style and a language; any other word belongs in 'keywords'.",
    "examples": " It says how examples look. Store the examples in 'inputs: {example_texts: {default: [...]}}'.",
    "question": " It is the frame around user_prompt, as in 'question: {text_before: ...}'.",
}
_ELSEWHERE = {
    **dict.fromkeys(
        ("model", "temperature", "max_tokens", "top_p", "response_format", "tools"), "Put it under 'config'."
    ),
    **dict.fromkeys(("prompt", "text", "content"), "Did you mean 'template'?"),
    "system_prompt": "Did you mean 'system'?",
    "tags": "Did you mean 'keywords'?",
}
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode


def model_for(data: Mapping[str, Any]) -> type[Template]:
    """Tell the kind of a template from its fields."""
    if "template" in data:
        return TextTemplate
    if "messages" in data:
        return ChatTemplate
    from prompeter.templates.sections import PromptTemplate

    return PromptTemplate


def validate(template: TemplateLike) -> Template:
    """Return a checked copy of a model or mapping that shares nothing with it."""
    model: type[Template]
    if isinstance(template, Template):
        model = next(cls for cls in type(template).__mro__ if "kind" in vars(cls))
    elif isinstance(template, Mapping):
        model = model_for(template)
    else:
        raise TemplateError(
            f"a template is a model or a mapping such as {{'template': 'Hello'}}, not {type(template).__name__}."
        )
    try:
        return model.model_validate(template)
    except ValidationError as error:
        raise TemplateError(*problems_of(model, error)) from None


def to_data(template: Template) -> dict[str, Any]:
    """Return what a version holds: no name, and nothing that a default or the keywords imply."""
    derived = template.category is not None and template.category == template.derived_category()
    return template.model_dump(
        mode="json",
        exclude_defaults=True,
        exclude={"name", "based_on", "category"} if derived else {"name", "based_on"},
    )


def canonical(data: Any) -> str:
    return _encode(data)


def to_document(template: Template) -> str:
    """Return the canonical JSON that is stored and hashed."""
    data = to_data(template)
    document = canonical(data)
    if len(document) > limits.TEMPLATE_SIZE // 4 and content_size(data) > limits.TEMPLATE_SIZE:
        raise TemplateError(limits.TEMPLATE_TOO_LARGE)
    return document


def from_document(document: str) -> Template:
    try:
        data = json.loads(document)
    except (ValueError, RecursionError):
        raise TemplateError("the stored document is not JSON. Restore it from a backup.") from None
    return validate(data)


def digest_of(document: str, dependencies: Mapping[str, str]) -> str:
    """Hash a document with the digest of each template that it names. This never changes."""
    if dependencies:
        document += "".join(f"\n{canonical(target)} {digest}" for target, digest in sorted(dependencies.items()))
    return sha256(document.encode(errors="surrogatepass")).hexdigest()


def problems_of(model: type[BaseModel], error: ValidationError) -> list[Problem]:
    """Put pydantic's complaints into our words."""
    return [_problem(model, details) for details in error.errors()[:20]]


def _problem(model: type[BaseModel], details: ErrorDetails) -> Problem:
    field = tuple(key for key in details["loc"] if key not in (TEXT_FORM, OTHER_FORM))
    kind, value = details["type"], details["input"]
    cause = details.get("ctx", {}).get("error")
    if isinstance(cause, FieldError):
        return Problem(cause.message, field + cause.field)
    if cause:
        return Problem(str(cause), field)
    if kind == "extra_forbidden":
        return Problem(_unknown_field(model, field), field[:-1], key=field[-1])
    if kind == "missing":
        return Problem("this field is required. Fill it in.", field)
    if kind in _EXPECTED:
        found = brief(value) if isinstance(value, str | int | float) else f"a {type(value).__name__}"
        hint = " Put it in quotes." if kind == "string_type" else _SHAPES.get(_topic(field), "")
        return Problem(f"must be {_EXPECTED[kind]}, not {found}.{hint}", field)
    return Problem(details["msg"].replace("Input should", "must").replace("List should", "must") + ".", field)


def _topic(field: Field) -> str | int:
    """Return the field whose shape a hint should explain."""
    return "content" if field[2:3] == ("content",) and len(field) <= 4 else field[0] if field else ""


def _unknown_field(root: type[BaseModel], field: Field) -> str:
    model = root
    for key in field[:-1]:
        if key in model.model_fields:
            model = _model_in(model.model_fields[str(key)].annotation) or model
    name, known = str(field[-1]), list(model.model_fields)
    is_template_field = len(field) == 1 and issubclass(root, Template)
    if is_template_field and name in (*BODY_FIELDS, "syntax", "role", *WHITESPACE_OPTIONS):
        return (
            f"{name!r} belongs to another kind of template. A template has either 'template', or 'messages', "
            "or sections ('system', 'examples', 'context', 'question')."
        )
    if is_template_field and name in _ELSEWHERE:
        return f"unknown field {name!r}. {_ELSEWHERE[name]}"
    choices = [*known, *BODY_FIELDS] if is_template_field else known
    return f"unknown field {brief(name)}.{did_you_mean(name, choices, f'The fields are {quoted(known)}.')}"


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
