"""A prompt as one of LangChain's prompt templates. Only `Prompt.to_langchain` imports this."""

from collections.abc import Callable, Iterator
from typing import Any

from langchain_core.messages import BaseMessage, convert_to_messages
from langchain_core.prompts import BaseChatPromptTemplate
from pydantic import Field

from prompeter.errors import RenderError, brief
from prompeter.providers.openai_chat import LenientWriter
from prompeter.providers.requests import History
from prompeter.providers.turns import Result
from prompeter.render.values import Message, Values


class PrompeterTemplate(BaseChatPromptTemplate):
    """Renders with Prompeter, and hands LangChain the messages."""

    render: Callable[[Values], list[Message]] = Field(exclude=True, repr=False)

    @classmethod
    def is_lc_serializable(cls) -> bool:
        return False

    def format_messages(self, /, **inputs: Any) -> list[BaseMessage]:
        finished: list[BaseMessage] = []
        messages: list[Message] = []
        for item, place in _items(self.render(self._merge_partial_and_user_variables(**inputs))):
            if isinstance(item, BaseMessage):
                finished += [*map(_converted, messages), item]
                messages = []
                continue
            _Writer(messages).add(item, place)
            if isinstance(item, dict) and item.get("cache_control") and messages[-1]["content"]:
                _mark_last_part(messages[-1], item["cache_control"])
        return [*finished, *map(_converted, messages)]


class _Writer(LenientWriter):
    """Keeps the mark of a tool that failed, which LangChain has and the chat API lacks."""

    def _result(self, result: Result) -> Message:
        return result.carry(super()._result(result), "is_error")


def _converted(message: Message) -> BaseMessage:
    has_failed = message.pop("is_error", False)
    for call in message.get("tool_calls", ()):
        if "function" in call:  # Models write no arguments at all for a tool that has no parameters.
            call["function"]["arguments"] = call["function"]["arguments"] or "{}"
    try:
        converted = convert_to_messages([message])[0]
    except (ValueError, LookupError, TypeError) as error:
        what = message.get("tool_calls") or message
        raise RenderError(f"LangChain cannot take {brief(what)}.", code="untranslatable") from error
    return converted.model_copy(update={"status": "error"}) if has_failed else converted


def _items(messages: list[Message]) -> Iterator[tuple[Any, str]]:
    for index, message in enumerate(messages):
        if type(message) is History:
            yield from ((item, f"{message['role']}[{at}]") for at, item in enumerate(message["content"]))
        else:
            yield message, f"messages[{index}]"


def _mark_last_part(message: Message, cache_control: Message) -> None:
    """LangChain's models read a cache mark only on a part."""
    if isinstance(message["content"], str):
        message["content"] = [{"type": "text", "text": message["content"]}]
    message["content"][-1]["cache_control"] = dict(cache_control)
