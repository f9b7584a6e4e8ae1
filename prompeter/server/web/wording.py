"""A template's wording as the page shows it: in titled blocks, with its inputs and includes marked."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from prompeter.errors import Field
from prompeter.prompt.linked import LinkedTemplate
from prompeter.render.transcript import flattened
from prompeter.render.values import readable_json
from prompeter.server.web.forms import value_at
from prompeter.server.web.sections import SECTIONS, STORED_EXAMPLES, TITLES, parts_in
from prompeter.templates.base import Template
from prompeter.templates.text import ChatTemplate

# An unclosed tag ends with the text, so that no text takes more than one pass.
_TAGS = {
    "jinja2": re.compile(
        r"(?P<raw>\{%[-+]?\s*raw\s*-?%\}.*?(?:endraw\s*[-+]?%\}|\Z))|(?P<input>\{\{.*?(?:\}\}|\Z))"
        r"|(?P<logic>\{%.*?(?:%\}|\Z))|(?P<comment>\{#.*?(?:#\}|\Z))",
        re.DOTALL,
    ),
    "variables": re.compile(r"(?P<input>\{\{[ \t]*[^\W\d]\w*[ \t]*\}\})"),
    "format": re.compile(r"(?P<raw>\{\{|\}\})|(?P<input>\{[^{}]+\})"),
    "sections": re.compile(r"(?P<input>\{[^{}]*\})"),
}
_SETTINGS = {
    "model": "Model",
    "max_tokens": "Longest reply, in tokens",
    "temperature": "Temperature",
    "tools": "Tools",
    "response_format": "Format of the reply",
}
_DETAILS = {
    "meta_data_vars": "inputs",
    "seperator": "what follows",
    "ignored": "left out on purpose",
    "contains": "must contain",
    "lacks": "must not contain",
    "equals": "must be exactly",
}
_FIELDS = {"template": "Wording", "syntax": "How inputs are written", "config": "Model settings"}


class Span(NamedTuple):
    kind: Literal["raw", "input", "logic", "comment"]
    text: str
    base: LinkedTemplate | None = None
    """The version that this tag extends or includes."""


class Block(NamedTuple):
    title: str
    spans: list[Span]
    """These are empty for the place of a value that the application sends."""


def blocks(template: LinkedTemplate) -> Iterator[Block]:
    data = template.data()
    syntax = data.get("syntax", "jinja2")
    if "template" in data:
        yield Block(data.get("role", "user").capitalize(), _spans(data["template"], syntax, template.dependencies))
    elif "messages" in data:
        for message in data["messages"]:
            if "placeholder" in message:
                yield Block(f"The messages in the input {message['placeholder']}", [])
            else:
                yield Block(message["role"].capitalize(), _spans(message_text(message), syntax, template.dependencies))
    else:
        yield from _section_blocks(data)


def _section_blocks(data: dict[str, Any]) -> Iterator[Block]:
    present = (section for section in SECTIONS if section.key in data or not section.is_optional)
    for part in (part for section in present for part in parts_in(section, data)):
        if part.kind == "value":
            yield Block(part.title, [])
        elif part.kind == "text" and (snippet := value_at(data, part.path)):
            names = [*snippet.get("meta_data_vars", ())]
            names += [snippet.get("num_var", "#")] * snippet.get("numbered", False)
            names += [snippet.get("count_var", "tot")] * snippet.get("counted", False)
            spans = _spans(snippet["text"], "sections", {})
            yield Block(part.title, [span if span.text[1:-1] in names else Span("raw", span.text) for span in spans])


def _spans(text: str, syntax: str, bases: Mapping[str, LinkedTemplate]) -> list[Span]:
    spans: list[Span] = []
    done = 0
    for found in _TAGS[syntax].finditer(text) if syntax in _TAGS else ():
        kind: Any = found.lastgroup
        target = re.match(r"""\{%[-+]?\s*(?:extends|include|import|from)\s*(["'])(.*?)\1""", found[0])
        spans += Span("raw", text[done : found.start()]), Span(kind, found[0], bases.get(target[2]) if target else None)
        done = found.end()
    return [*spans, Span("raw", text[done:])]


def shortened(listed: list[Block], length: int) -> list[Block] | None:
    """Return the blocks up to about `length` characters, or None if they are no longer than that."""
    for index, block in enumerate(listed):
        for position, span in enumerate(block.spans):
            if len(span.text) > length:
                return [
                    *listed[:index],
                    Block(
                        block.title, [*block.spans[:position], span._replace(text=span.text[: max(length, 0)] + "…")]
                    ),
                ]
            length -= len(span.text) + 30  # A span's markup counts too.
    return None


def message_text(message: Mapping[str, Any]) -> str:
    """Return a message's text, with a line for each image, file and call of a tool."""
    try:
        calls = list(map(_with_arguments_as_text, message.get("tool_calls") or ()))
        return str(flattened({"content": None, **message, "tool_calls": calls})["content"])
    except (AttributeError, LookupError, TypeError):  # A caller's history may hold parts of any other kind.
        return readable_json(message, 2)


def _with_arguments_as_text(call: dict[str, Any]) -> dict[str, Any]:
    arguments = call["function"].get("arguments", {})
    text = arguments if isinstance(arguments, str) else readable_json(arguments)
    return call | {"function": call["function"] | {"arguments": text}}


def setting_title(key: str) -> str:
    return _SETTINGS.get(key, key)


def title_of(field: Field, template: Template | None = None) -> str:
    """Name a place in a template, such as "Message 2" or "Input tone: default"."""
    if known := next((field[:end] for end in range(len(field), 0, -1) if field[:end] in TITLES), None):
        title, rest = TITLES[known], field[len(known) :]
    elif field[0] == "messages" and field[1:] and isinstance(position := field[1], int):
        roles = [message.role for message in template.messages] if isinstance(template, ChatTemplate) else []
        role = "".join(f" ({role})" for role in roles[position : position + 1] if role)
        title, rest = f"Message {position + 1}{role}", field[2:]
    elif field[:3] == STORED_EXAMPLES and field[3:] and isinstance(position := field[3], int):
        title, rest = f"Stored example {position + 1}", field[4:]
    elif field[0] in ("config", "inputs") and field[1:]:
        title, rest = setting_title(str(field[1])) if field[0] == "config" else f"Input {field[1]}", field[2:]
    else:
        title, rest = _FIELDS.get(str(field[0]), str(field[0]).capitalize()), field[1:]
    details = [_DETAILS.get(str(key), str(key)) for key in rest if key not in ("text", "content")]
    return f"{title}: {', '.join(details)}" if details else title
