"""Stands in for stored messages, to ask which APIs would take them without knowing any input."""

from collections.abc import Iterator
from typing import Any

from prompeter.errors import Field, RenderError
from prompeter.providers.apis import Api, Settings
from prompeter.providers.requests import RequestBuilder
from prompeter.render.values import Message
from prompeter.templates.base import Template
from prompeter.templates.messages import ChatMessage
from prompeter.templates.text import ChatTemplate

USER = {"role": "user", "content": "Hi"}

_SAMPLE_URLS = {"url": "data:image/png;base64,", "file_data": "data:application/pdf;base64,"}


def refusal(api: Api, messages: list[Message], config: Settings | None = None) -> RenderError | None:
    try:
        RequestBuilder(api, config or {}).build(messages)
    except RenderError as error:
        return error
    return None


def sample_message(message: ChatMessage) -> Message:
    """Return a message without its wording, its parts and its calls. It keeps the number of its cache marks."""
    marks = [bool(part.cache_control) for part in message.content] if isinstance(message.content, list) else [False]
    marks[-1] |= bool(message.cache_control)  # A message's mark goes on its last part.
    text = "" if message.content == "" and not message.tool_calls else "Hi"
    marked = [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}} for mark in marks if mark]
    sample: Message = {"role": message.role, "content": marked or text}
    return sample | {"tool_call_id": "call"} if message.tool_call_id else sample


def sample_parts(model: Template) -> Iterator[tuple[Field, Message]]:
    """Yield each stored part other than a text, as a message of its own."""
    for index, message in enumerate(model.messages if isinstance(model, ChatTemplate) else ()):
        for at, part in enumerate(message.content if isinstance(message.content, list) else ()):
            if part.type != "text":
                fields = part.model_dump(exclude_none=True)[part.type]
                sample = {"type": part.type, part.type: {key: _sample(key, text) for key, text in fields.items()}}
                yield ("messages", index, "content", at), sample_message(message) | {"content": [sample]}


def _sample(key: str, text: str) -> Any:
    """Keep what a URL says about its kind, unless that is filled in. An unknown URL is one that every API takes."""
    if key not in _SAMPLE_URLS or text.startswith(("http://", "https://")):
        return text
    header, comma, _ = text.partition(",")
    return (header + comma if comma and "{" not in header else _SAMPLE_URLS[key]) + "QUJD"
