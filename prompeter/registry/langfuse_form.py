"""Writes a version as Langfuse's SDKs read it: texts in which they fill in ``{{name}}``, and nothing else.

A template that only prints its inputs is rendered with a marker in each. So includes, blocks and line ends come out
as they do in any other render, and the markers show where the variables go.
"""

import re
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from prompeter.errors import Field, InvalidArgumentError, RenderError, brief
from prompeter.importers.langfuse_prompt import Reference, their_config, their_names
from prompeter.names import parse_ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.linking import draft_prompt
from prompeter.registry.permissions import LANGFUSE_TAG
from prompeter.render.chat_renderer import ChatRenderer
from prompeter.review.reasons import Reason
from prompeter.templates.category import keyword_key
from prompeter.templates.sections import PromptTemplate
from prompeter.templates.text import ChatTemplate, TextTemplate, WrittenTemplate

KIND = "not_translatable"

# No template holds a NUL. The spaces show whether a render strips the value.
_MARKER = re.compile(r" \0([^\0]*)\0 ")
# Python's `compile` cannot be passed the first, and JavaScript's objects give the others a meaning of their own.
_RESERVED = ("self", "__proto__", "hasOwnProperty")


class LangfuseForm(NamedTuple):
    type: Literal["text", "chat"]
    prompt: str | list[dict[str, str]]
    config: Any


def langfuse_form(template: LinkedTemplate) -> LangfuseForm:
    """Return a version with its includes resolved, or raise if either SDK would give another text than we do."""
    if isinstance(form := _translated(template), Reason):
        hint = "Read it with Prompeter's own client or API, or use nothing but text and {{name}} in it."
        raise InvalidArgumentError(f"{template.ref}: {form}.", code=KIND, hint=hint, details={"path": form.path})
    return form


def with_references(template: LinkedTemplate) -> LangfuseForm:
    """Like `langfuse_form`, with each include as Langfuse's reference. Those cannot express blocks."""
    resolved = langfuse_form(template)
    if not template.dependencies or any(each.interface.blocks for each in template.lineage()):
        return resolved

    def reference(target: str, base: LinkedTemplate) -> LinkedTemplate:
        ref = parse_ref(target)
        tag = Reference(base.name, base.version if ref.pinned else None, ref.label or "latest").tag
        return draft_prompt(base.name, TextTemplate(template=tag, syntax="literal"), {}, base.options)

    references = {target: reference(target, base) for target, base in template.dependencies.items()}
    return langfuse_form(draft_prompt(template.name, template.model, references, template.options))


def langfuse_changes(old: LinkedTemplate | None, new: LinkedTemplate) -> list[Reason]:
    """Name each way in which a move to `new` could break a caller that uses Langfuse's SDKs."""
    if isinstance(form := _translated(new), Reason):
        return [form]
    before, after = _variable_names(old) if old else {}, _variable_names(new)
    return [
        Reason(KIND, f"inputs.{name}", f"Langfuse's SDKs pass {theirs!r}, which would be served as {after[name]!r}")
        for name, theirs in before.items()
        if after.get(name, theirs) != theirs
    ]


def shown_tags(tags: Iterable[str]) -> list[str]:
    return [word for word in tags if keyword_key(word) != LANGFUSE_TAG]


def is_translated(template: LinkedTemplate) -> bool:
    """Return whether `langfuse_form` has its answer ready."""
    return KIND in template.memo


def _translated(template: LinkedTemplate) -> LangfuseForm | Reason:
    if not is_translated(template):
        try:
            template.memo[KIND] = _translate(template)
        except _UntranslatableError as error:
            path, fault = error.args
            message = f"Langfuse's SDKs would not give this prompt's text, since {fault}"
            template.memo[KIND] = Reason(KIND, ".".join(map(str, path)), message)
    form: LangfuseForm | Reason = template.memo[KIND]
    return form


class _UntranslatableError(Exception):
    """Its arguments are the field at fault and what is wrong with it."""


def _translate(template: LinkedTemplate) -> LangfuseForm:
    model, renderer = template.model, template.renderer
    _check_structure(template)
    placeholders = renderer.placeholders if isinstance(renderer, ChatRenderer) else ()
    names = _variable_names(template)
    _check_inputs(template, names, placeholders)
    values: dict[str, Any] = {name: f" \0{theirs}\0 " for name, theirs in names.items()}
    values |= {name: [] for name in placeholders}
    # What is stored as Langfuse writes it goes back as it came, with the spaces within its braces.
    as_written = dict(model.wording()) if isinstance(model, WrittenTemplate) and model.syntax == "variables" else {}

    def text(field: Field, rendered: str) -> str:
        pieces = _MARKER.split(rendered)
        _check_literals(field, pieces[::2])
        spelt = "".join(f"{{{{{piece}}}}}" if index % 2 else piece for index, piece in enumerate(pieces))
        return as_written.get(field, spelt) if all(name == theirs for name, theirs in names.items()) else spelt

    config = their_config(model)
    field: Field = ("messages",) if isinstance(model, ChatTemplate) else ("template",)
    try:
        if not isinstance(model, ChatTemplate):
            return LangfuseForm("text", text(field, renderer.text(values)), config)
        rendered = iter(renderer.messages(values))
    except RenderError as error:
        raise _UntranslatableError(field, f"it cannot be rendered: {error.message.rstrip('.')}") from None
    messages = [
        {"type": "placeholder", "name": message.placeholder}
        if message.placeholder
        else {"role": str(message.role), "content": text((*field, index, "content"), next(rendered)["content"])}
        for index, message in enumerate(model.messages)
    ]
    return LangfuseForm("chat", messages, config)


def _variable_names(template: LinkedTemplate) -> dict[str, str]:
    """Return what Langfuse's callers pass for each input, such as ``first-name`` for ``first_name``."""
    renamed = {ours: theirs for each in template.lineage() for ours, theirs in their_names(each.model).items()}
    return {name: renamed.get(name, name) for name in template.interface.inputs}


def _check_structure(template: LinkedTemplate) -> None:
    model = template.model
    if isinstance(model, PromptTemplate):
        _check_sections(model)
    for index, message in enumerate(model.messages if isinstance(model, ChatTemplate) else ()):
        data = message.data()
        if extra := next((key for key in data if key not in ("role", "content", "placeholder")), None):
            raise _UntranslatableError(("messages", index, extra), f"they drop a message's {extra!r}")
        if not isinstance(data.get("content", ""), str):
            raise _UntranslatableError(("messages", index, "content"), "they take no parts in a message")
    for each in reversed(template.lineage()):
        if isinstance(each.model, WrittenTemplate) and each.model.syntax == "jinja2":
            for field, source in each.model.parsed().items():
                if line := _line_with_logic(source.tree):
                    where = f"line {line}" if each is template else f"line {line} of {each.ref}"
                    path = field if each is template else ("dependencies", each.name)
                    raise _UntranslatableError(path, f"they know only {{{{name}}}}, and {where} has more Jinja")


def _check_sections(model: PromptTemplate) -> None:
    for section in ("examples", "context"):
        if getattr(model, section):
            raise _UntranslatableError((section,), f"they cannot repeat the section {section!r}")
    if model.question.prompt_text_markup:
        raise _UntranslatableError(("question", "prompt_text_markup"), "they cannot apply markup to a value")


def _line_with_logic(tree: Any) -> int | None:
    """Return where Jinja does more than print text, inputs and other templates."""
    from jinja2 import nodes

    from prompeter.render.jinja.source import descendants, super_levels

    plain = (nodes.Template, nodes.Output, nodes.TemplateData, nodes.Name, nodes.Include, nodes.Extends, nodes.Block)
    for node in descendants(tree):
        is_literal = isinstance(node, nodes.Const) and "\0" not in str(node.value)
        if not (isinstance(node, plain) or is_literal or (isinstance(node, nodes.Call) and super_levels(node.node))):
            return node.lineno or 1
    return None


def _check_inputs(template: LinkedTemplate, names: dict[str, str], placeholders: tuple[str, ...]) -> None:
    bodies = getattr(template.renderer, "bodies", {}).values()
    for name, spec in template.interface.inputs.items():
        if spec.default is not None:
            fault = f"they know no defaults, and the input {name!r} has one"
        elif name in placeholders and any((name,) in body.needs for body in bodies):
            fault = f"{name!r} is both a placeholder and a variable"
        elif name not in placeholders and spec.type not in (None, "string"):
            fault = f"they take only strings, and the input {name!r} is of type {spec.type}"
        elif names[name] in _RESERVED or (name not in placeholders and re.search(r"^\W|[.{}]", names[name])):
            fault = f"they do not agree on a variable that is called {brief(names[name])}"
        else:
            continue
        raise _UntranslatableError(("inputs", name), fault)


def _check_literals(field: Field, literals: list[str]) -> None:
    for number, literal in enumerate(literals, 1):
        if "\0" in literal:
            fault = "a template with blocks is stripped, and this one starts or ends with an input"
        elif (at := literal.find("{{")) >= 0:
            fault = f"they would take the text {brief(literal[at : at + 30])} for a variable"
        elif literal.endswith("{") and number < len(literals):
            fault = "they misread a '{' that stands right before a variable"
        else:
            continue
        raise _UntranslatableError(field, fault)
