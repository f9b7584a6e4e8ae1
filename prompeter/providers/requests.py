"""Turns a prompt's config and messages into the arguments of an SDK's create call."""

import marshal
from typing import Any

from prompeter.errors import RenderError, brief, quoted
from prompeter.providers.anthropic_messages import AnthropicWriter
from prompeter.providers.apis import APIS, Api, Settings
from prompeter.providers.cache_marks import check_cache_marks
from prompeter.providers.openai_chat import ChatWriter
from prompeter.providers.openai_responses import ResponsesWriter
from prompeter.providers.settings import translate_settings
from prompeter.render.values import Message

_WRITERS = {writer.api: writer for writer in (ChatWriter, ResponsesWriter, AnthropicWriter)}


class History(dict[str, Any]):
    """A placeholder's items, as the caller passed them. It has the keys of a message, so that it can be logged."""

    __slots__ = ()

    @classmethod
    def of(cls, name: str, items: list[Any]) -> list[Message]:
        return [cls(role=name, content=items)]


class RequestBuilder:
    """Builds one prompt's requests for one API. The settings are translated once."""

    __slots__ = ("_settings", "_system", "_writer", "left_out")

    def __init__(self, api: Api, config: Settings) -> None:
        if api not in APIS:
            raise RenderError(f"unknown provider {brief(api)}. Use one of {quoted(APIS)}.", code="unknown_provider")
        settings, self._system, self.left_out = translate_settings(api, config)
        self._writer = _WRITERS[api]
        self._settings = marshal.dumps(settings)  # Loading this is the quickest way to a deep copy.

    def build(self, messages: list[Message]) -> Settings:
        """Return a request that shares nothing with the config or the messages, among which may be a `History`."""
        writer, start = self._writer(), 0
        if self._system:
            writer.add({"role": "system", "content": self._system}, "config.system")
        for index, message in enumerate(messages):
            if type(message) is History:
                writer.extend("messages", messages[start:index], start)
                writer.extend(message["role"], message["content"])
                start = index + 1
        writer.extend("messages", messages[start:], start)
        request: Settings = marshal.loads(self._settings)
        request.update(writer.finish())
        if self._writer is AnthropicWriter:
            check_cache_marks(request)
        return request
