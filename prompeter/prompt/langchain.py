"""A prompt as one of LangChain's prompt templates. Only `Prompt.to_langchain` imports this."""

from collections.abc import Callable
from typing import Any

from langchain_core.messages import BaseMessage, convert_to_messages
from langchain_core.prompts import BaseChatPromptTemplate
from pydantic import Field

from prompeter.providers.openai_chat import chat_messages
from prompeter.providers.requests import History
from prompeter.render.values import Message, Values


class PrompeterTemplate(BaseChatPromptTemplate):
    """Renders with Prompeter, and hands LangChain the messages."""

    render: Callable[[Values], list[Message]] = Field(exclude=True, repr=False)

    @classmethod
    def is_lc_serializable(cls) -> bool:
        return False

    def format_messages(self, /, **inputs: Any) -> list[BaseMessage]:
        messages: list[Any] = []
        for index, message in enumerate(self.render(self._merge_partial_and_user_variables(**inputs))):
            if type(message) is not History:
                messages += _converted(message, f"messages[{index}]")
                continue
            for at, item in enumerate(message["content"]):
                messages += [item] if isinstance(item, BaseMessage) else _converted(item, f"{message['role']}[{at}]")
        return convert_to_messages(messages)


def _converted(item: Any, place: str) -> list[Message]:
    """LangChain's models read a cache mark only on a part."""
    messages = chat_messages(item, place)
    if isinstance(item, dict) and item.get("cache_control") and messages and (content := messages[-1]["content"]):
        parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
        messages[-1]["content"] = [*parts[:-1], parts[-1] | {"cache_control": dict(item["cache_control"])}]
    return messages
