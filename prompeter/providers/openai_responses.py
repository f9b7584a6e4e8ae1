"""Writes the input of OpenAI's Responses API."""

from prompeter.providers.apis import RESPONSES, Settings, is_responses_item
from prompeter.providers.openai_chat import DEFAULT_FILENAME
from prompeter.providers.parts import arguments_text
from prompeter.providers.turns import Call, Data, Media, Part, Result, Text, Turn, foreign, untranslatable
from prompeter.providers.writer import Writer


class ResponsesWriter(Writer):
    __slots__ = ()

    api = RESPONSES

    def write(self, turn: Turn) -> None:
        if turn.role == "function":
            raise untranslatable(turn.place, RESPONSES, "the role 'function'", "Use the role 'tool'.")
        if turn.api == RESPONSES:
            keys = ("type", "role", "content", "status", "phase", *["id"] * (turn.role == "assistant"))
            self.messages.append({key: turn.data[key] for key in keys if key in turn.data})
            return
        content: list[Data] = []
        for part in turn.parts:
            if item := self._item(part, turn.role):
                self.messages.append(item)
            elif type(part) is Text and (turn.role == "assistant" or turn.is_plain):
                self._write_text(part, turn)
            elif turn.role == "assistant":
                raise foreign(part, RESPONSES, turn.role)
            else:
                content.append(self._part(part, turn.role))
        if content:
            self.messages.append({"role": turn.role, "content": content})

    def finish(self) -> Settings:
        return {"input": self.messages}

    def _item(self, part: Part, role: str) -> Data | None:
        """Return a part that stands beside the messages here, rather than within one."""
        if part.api == RESPONSES and is_responses_item(part.data["type"]):
            return part.data
        if type(part) is Call and role == "assistant":
            kind, key = ("custom_tool_call", "input") if part.is_custom else ("function_call", "arguments")
            call = {"type": kind, "call_id": part.id, "name": part.name, key: arguments_text(part)}
            item_id = part.data.get("extras", {}).get("item_id")  # LangChain keeps it there.
            return call | {"id": item_id} if item_id else call
        if type(part) is Result:
            output = part.content if isinstance(part.content, str) else [self._part(p, "tool") for p in part.content]
            calls = (item["type"] for item in reversed(self.messages) if item.get("call_id") == part.id)
            kind = "custom_tool_call" if next(calls, None) == "custom_tool_call" else "function_call"
            return {"type": f"{kind}_output", "call_id": part.id, "output": output}
        return None

    def _write_text(self, part: Text, turn: Turn) -> None:
        phase = turn.data.get("phase") or part.data.get("phase")
        message: Data = {"role": turn.role, "content": part.text}
        # LangChain keeps a message's id on its texts. The API wants it back after the reasoning that led to it.
        if str(item_id := part.data.get("id")).startswith("msg_"):
            text = {"type": "output_text", "text": part.text, "annotations": []}
            if self.messages and self.messages[-1].get("id") == item_id:
                self.messages[-1]["content"].append(text)
                return
            message |= {"type": "message", "id": item_id, "status": "completed", "content": [text]}
        if part.text or len(turn.parts) == 1:
            self.messages.append(message | {"phase": phase} if phase else message)

    def _part(self, part: Part, role: str) -> Data:
        if part.api == RESPONSES:
            return part.data
        if type(part) is Text:
            written = {"type": "input_text", "text": part.text}
        elif type(part) is Media and (part.kind != "audio" or role in ("user", "tool")):
            written = {"type": f"input_{part.kind}", **self._source(part)}
        else:
            raise foreign(part, RESPONSES, role)
        return part.carry(written, "prompt_cache_breakpoint")

    def _source(self, media: Media) -> Data:
        detail = {"detail": media.detail or "auto"} if media.kind == "image" else {}
        if not media.url:
            return {"file_id": self.file_id(media), **detail}
        if media.kind != "file" or media.is_remote:
            return {f"{media.kind}_url": media.url, **detail}
        return {"file_data": media.url, "filename": media.filename or DEFAULT_FILENAME}
