"""Writes messages for Anthropic's API."""

import re
from base64 import b64decode
from typing import Any

from pydantic_core import from_json

from prompeter.errors import RenderError, brief
from prompeter.providers.apis import ANTHROPIC, Settings
from prompeter.providers.turns import Call, Data, Media, Part, Result, Text, Turn, foreign, untranslatable
from prompeter.providers.writer import Writer

_MEDIA_TYPES = {"image": ("image/jpeg", "image/png", "image/gif", "image/webp"), "file": ("application/pdf",)}
_NOT_IN_AN_ID = re.compile(r"[^a-zA-Z0-9_-]")


class AnthropicWriter(Writer):
    __slots__ = ("_system",)

    api = ANTHROPIC
    plain_roles = ("user", "assistant")

    def __init__(self) -> None:
        self.messages = []
        self._system: list[str | Data] = []

    def add(self, item: Any, place: str) -> None:
        # Nearly every request starts with such a message, so it is spared the translation.
        if type(item) is dict and len(item) == 2 and item.get("role") == "system" and type(item.get("content")) is str:
            self._system += [item["content"]] * bool(item["content"].strip())
        else:
            super().add(item, place)

    def write(self, turn: Turn) -> None:
        if turn.role == "function":
            raise untranslatable(turn.place, ANTHROPIC, "the role 'function'", "Use the role 'tool'.")
        if not (blocks := self._blocks(turn.parts, turn.role)):
            return  # The API refuses a message that is empty.
        if "cache_control" in turn.data:
            blocks[-1]["cache_control"] = turn.data["cache_control"]
        is_text = turn.is_plain and len(blocks) == 1 and len(blocks[0]) == 2 and "text" in blocks[0]
        if turn.role in ("system", "developer"):
            self._system += [blocks[0]["text"]] if is_text else blocks
            return
        role = "assistant" if turn.role == "assistant" else "user"
        last = self.messages[-1] if self.messages else {}
        # Calls that were made together belong in one message, and so do their results.
        if last.get("role") == role and blocks[0]["type"] in ("tool_use", "tool_result"):
            last["content"] = _as_blocks(last["content"]) + blocks
        else:
            self.messages.append({"role": role, "content": blocks[0]["text"] if is_text else blocks})

    def finish(self) -> Settings:
        if not self.messages:
            raise RenderError(
                "Anthropic needs a user message, and this prompt has none that holds anything.",
                code="invalid_request",
                details={"provider": ANTHROPIC},
            )
        if (last := self.messages[-1])["role"] == "assistant":  # The API refuses a prefill that ends in white space.
            if isinstance(last["content"], str):
                last["content"] = last["content"].rstrip()
            elif (block := last["content"][-1])["type"] == "text":
                block["text"] = block["text"].rstrip()
        if not self._system:
            return {"messages": self.messages}
        texts = [text for text in self._system if isinstance(text, str)]
        if len(texts) == len(self._system):
            return {"system": "\n\n".join(texts), "messages": self.messages}
        return {"system": [block for each in self._system for block in _as_blocks(each)], "messages": self.messages}

    def _blocks(self, parts: list[Part], role: str) -> list[Data]:
        return [self._block(part, role) for part in parts if type(part) is not Text or part.text.strip()]

    def _block(self, part: Part, role: str) -> Data:
        if type(part) is Text:
            return part.carry({"type": "text", "text": part.text}, "citations", "cache_control")
        if role in ("system", "developer"):
            raise foreign(part, ANTHROPIC, role)
        if part.api == ANTHROPIC:
            return part.data
        if type(part) is Call and role == "assistant":
            block: Data = {"type": "tool_use", "id": _id(part.id), "name": part.name, "input": _input(part)}
        elif type(part) is Result:
            content = part.content if isinstance(part.content, str) else self._blocks(part.content, "tool")
            block = {"type": "tool_result", "tool_use_id": _id(part.id), "content": content}
            part.carry(block, "is_error")
        elif type(part) is Media and role != "assistant":
            block = {"type": "image" if part.kind == "image" else "document", "source": self._source(part)}
            if part.kind == "file" and part.filename:
                block["title"] = part.filename
        else:
            raise foreign(part, ANTHROPIC, role)
        return part.carry(block, "cache_control")

    def _source(self, media: Media) -> Data:
        if media.kind == "audio":
            raise untranslatable(media.place, ANTHROPIC, "audio")
        if not media.url:
            return {"type": "file", "file_id": self.file_id(media)}
        if not media.url.startswith("data:"):
            return {"type": "url", "url": media.url}
        if not (inline := media.inline):
            raise untranslatable(media.place, ANTHROPIC, "a 'data:' URL that is not in base64")
        media_type, data = inline[0].replace("image/jpg", "image/jpeg"), inline[1]
        if media_type in _MEDIA_TYPES[media.kind]:
            return {"type": "base64", "media_type": media_type, "data": data}
        if media.kind == "image" or not media_type.startswith("text/"):
            raise untranslatable(media.place, ANTHROPIC, f"the media type {brief(media_type)} here")
        try:
            return {"type": "text", "media_type": "text/plain", "data": b64decode(data).decode()}
        except ValueError:
            raise untranslatable(media.place, ANTHROPIC, "a text file that is not UTF-8 in base64") from None


def _as_blocks(content: str | Data | list[Data]) -> list[Data]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return content if isinstance(content, list) else [content]


def _id(call_id: str) -> str:
    """Other servers make ids such as ``functions.find:0``."""
    return call_id if call_id.isascii() and call_id.isidentifier() else _NOT_IN_AN_ID.sub("_", call_id)


def _input(call: Call) -> Data:
    try:
        arguments = (
            from_json(call.arguments or "{}", allow_inf_nan=False)
            if isinstance(call.arguments, str)
            else call.arguments
        )
    except (ValueError, TypeError):
        arguments = None
    if call.is_custom or not isinstance(arguments, dict):
        raise untranslatable(call.place, ANTHROPIC, f"arguments that are no JSON object: {brief(call.arguments)}")
    return arguments
