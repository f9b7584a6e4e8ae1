"""Writes messages for OpenAI's chat API."""

from typing import Any

from prompeter.errors import RenderError
from prompeter.providers.apis import CHAT, Settings
from prompeter.providers.parts import arguments_text
from prompeter.providers.turns import Call, Data, Media, Part, Result, Text, Turn, foreign, untranslatable
from prompeter.providers.writer import Writer

DEFAULT_FILENAME = "document.pdf"  # OpenAI refuses a file's data without a name.

_AUDIO_FORMATS = {"audio/wav": "wav", "audio/x-wav": "wav", "audio/mp3": "mp3", "audio/mpeg": "mp3"}


class ChatWriter(Writer):
    __slots__ = ()

    api = CHAT
    cache_mark = "prompt_cache_breakpoint"

    def write(self, turn: Turn) -> None:
        message: Data = {"role": turn.role, "content": None}
        said: list[Part] = []
        for part in turn.parts:
            if type(part) is Result:
                self.messages.append(self._result(part))
            elif type(part) is Call and turn.role == "assistant":
                message.setdefault("tool_calls", []).append(_call(part))
            elif type(part) is Part and part.api == CHAT:
                part.carry(message, part.data["type"])
            else:
                said.append(part)
        if not said and len(message) == 2 and turn.parts:
            return
        if said or len(message) == 2:
            message["content"] = self._content(said, turn.role, turn.is_plain)
        if "name" in turn.data:
            message["name"] = turn.data["name"]
        last = self.messages[-1] if self.messages else {}
        # The Responses API has an item for each call, but here nothing may stand between a call and its result.
        if turn.role == "assistant" == last.get("role") and (last.get("tool_calls") or not turn.data):
            _merge(last, message)
        else:
            self.messages.append(message)

    def finish(self) -> Settings:
        return {"messages": self.messages}

    def _result(self, result: Result) -> Data:
        content = result.content if isinstance(result.content, str) else self._content(result.content, "tool", False)
        return {"role": "tool", "content": content, "tool_call_id": result.id}

    def _content(self, parts: list[Part], role: str, is_plain: bool) -> str | list[Data]:
        if not parts:
            return ""
        first = parts[0]
        # Many compatible servers take only a text from the assistant or a tool.
        prefers_text = len(parts) == 1 and (is_plain or role in ("assistant", "tool"))
        if prefers_text and type(first) is Text and not first.api and self.cache_mark not in first.data:
            return first.text
        return [part.carry(self._part(part, role), self.cache_mark) for part in parts]

    def _part(self, part: Part, role: str) -> Data:
        if type(part) is Text:
            is_refusal = part.api == CHAT and role == "assistant"
            return {"type": "refusal", "refusal": part.text} if is_refusal else {"type": "text", "text": part.text}
        if type(part) is not Media or role != "user":
            raise foreign(part, CHAT, role)
        if part.kind == "audio":
            media_type, data = part.inline or ("", "")
            if media_type not in _AUDIO_FORMATS:
                raise untranslatable(part.place, CHAT, "audio other than WAV or MP3 in base64")
            return {"type": "input_audio", "input_audio": {"data": data, "format": _AUDIO_FORMATS[media_type]}}
        if part.kind == "image":
            if not part.url:
                raise untranslatable(part.place, CHAT, "an image by its file id", "Pass its URL or its data.")
            image = {"url": part.url, "detail": part.detail} if part.detail else {"url": part.url}
            return {"type": "image_url", "image_url": image}
        if part.is_remote:
            raise untranslatable(part.place, CHAT, "a file by its address", "Pass it as a 'data:' URL.")
        if part.url:
            return {"type": "file", "file": {"file_data": part.url, "filename": part.filename or DEFAULT_FILENAME}}
        return {"type": "file", "file": {"file_id": self.file_id(part)}}


class LenientWriter(ChatWriter):
    """Adds to a list of messages, and passes on unchanged each part that the chat API would not take."""

    __slots__ = ()

    cache_mark = "cache_control"

    def __init__(self, messages: list[Data]) -> None:
        self.messages = messages

    def _part(self, part: Part, role: str) -> Data:
        try:
            return super()._part(part, role)
        except RenderError:
            return part.data


def add_chat_messages(messages: list[Data], item: Any, place: str) -> None:
    """Add a history item in the form of the chat API, for a reader rather than for a request."""
    LenientWriter(messages).add(item, place)


def _call(call: Call) -> Data:
    kind, key = ("custom", "input") if call.is_custom else ("function", "arguments")
    return {"id": call.id, "type": kind, kind: {"name": call.name, key: arguments_text(call)}}


def _merge(last: Data, message: Data) -> None:
    if "tool_calls" in message:
        last["tool_calls"] = [*(last.get("tool_calls") or ()), *message["tool_calls"]]
    if last.get("content") and message["content"]:
        contents = (last["content"], message["content"])
        lists = [[{"type": "text", "text": content}] if isinstance(content, str) else content for content in contents]
        last["content"] = [*lists[0], *lists[1]]
    elif message["content"]:
        last["content"] = message["content"]
