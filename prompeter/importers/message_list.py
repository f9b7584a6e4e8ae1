"""Reads a JSON or YAML file that is only a list of messages."""

import re
from typing import Any

from prompeter.errors import TemplateError
from prompeter.files.entry import Entry, SourceFile
from prompeter.files.plain_text import doubtful_dollar, foreign_syntax
from prompeter.importers.chat import Image, content_of, role_name
from prompeter.importers.conversion import Conversion
from prompeter.importers.fields import Fields
from prompeter.importers.wording import Piece, Text

_TAG = re.compile(r"\{\{[ \t]*+([^{}\n]++)\}\}")
_ROLES = ("system", "developer", "user", "assistant", "tool")


def claims(file: SourceFile) -> bool:
    items = file.data if isinstance(file.data, list) else []
    return any(map(_is_message, items)) or (bool(items) and all(_is_pair(item, _ROLES) for item in items))


def _is_message(item: Any) -> bool:
    if isinstance(item, dict):
        return ("content" in item or "parts" in item) and role_name(str(item.get("role"))) in _ROLES
    return _is_pair(item, ("system", "human", "ai"))


def _is_pair(item: Any, roles: tuple[str, ...]) -> bool:
    """LangChain also takes a message as a list of its role and its text."""
    return isinstance(item, list) and len(item) == 2 and item[0] in roles


def read(file: SourceFile) -> list[Entry]:
    conversion = Conversion(file, file.origin())
    with conversion.locating():
        items = [Fields(item, (index,)) for index, item in enumerate(file.data)]
        messages = [read_message(item, conversion) for item in items]
        for item in items:
            conversion.note_unread(item)
        return [conversion.entry({"messages": messages}, blank_if_missing=False)]


def read_message(message: Fields, conversion: Conversion) -> dict[str, Any]:
    """Convert a message in OpenAI's form whose texts have ``{{name}}`` for an input."""
    if "placeholder" in message or message.text("type") == "placeholder":
        return {"placeholder": message.text("placeholder") or message.text("name")}
    converted: dict[str, Any] = {"role": role_name(message.text("role"))}
    if isinstance(message.peek("content"), list):
        converted["content"] = content_of([_part(part, conversion) for part in message.sections("content")])
    elif "content" in message:
        converted["content"] = _text(message, "content", conversion)
    if calls := message.sections("tool_calls"):
        converted["tool_calls"] = [_tool_call(call, conversion) for call in calls]
    converted |= {key: message.text(key) for key in ("name", "tool_call_id") if key in message}
    return converted | {"cache_control": message.data("cache_control")}


def _part(part: Fields, conversion: Conversion) -> Text | Image:
    if (kind := part.text("type")) == "text":
        return _text(part, "text", conversion)
    if kind != "image_url":
        raise part.error(f"a part of type {kind!r} cannot be carried over. Put the list under a key 'messages'.")
    if isinstance(part.peek(kind), str):
        return Image(_text(part, kind, conversion))
    image = part.section(kind)
    return Image(_text(image, "url", conversion), image.text("detail") or None)


def _tool_call(call: Fields, conversion: Conversion) -> dict[str, Any]:
    function = call.section("function")
    converted = {"name": function.text("name"), "arguments": _text(function, "arguments", conversion)}
    return {"id": call.text("id"), "type": call.text("type") or None, "function": converted}


def _text(fields: Fields, key: str, conversion: Conversion) -> Text:
    text, syntax = fields.text(key), conversion.file.options.syntax
    try:
        if syntax not in (None, "variables"):
            return Text.parse(text, syntax)
        if not syntax and (doubt := foreign_syntax(text) or doubtful_dollar(text, ())):
            raise TemplateError(doubt)
    except TemplateError as error:
        raise error.within(field=(*fields.path, key)) from None
    pieces: list[Piece] = []
    done = 0
    for tag in _TAG.finditer(text):
        is_expression = "." in tag[1] and text.endswith("$", 0, tag.start())  # such as ${{ secrets.KEY }}
        if not is_expression and (variable := conversion.names.variable(tag[1].rstrip(" \t"), tag[0])):
            pieces += text[done : tag.start()], variable
            done = tag.end()
    return Text([*pieces, text[done:]])
