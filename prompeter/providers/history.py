"""Reads a message, an item or a whole reply of any API into turns."""

from typing import Any

from prompeter.errors import brief
from prompeter.providers.apis import CHAT, RESPONSES, is_responses_item
from prompeter.providers.langchain_messages import ROLES, from_langchain
from prompeter.providers.parts import read_content, read_part, read_result
from prompeter.providers.plain_data import plain_data
from prompeter.providers.turns import Data, Part, Result, Text, Turn, malformed
from prompeter.render.chat_renderer import not_a_message

_ROLES = ("user", "assistant", "system", "developer", "function")
_RESPONSES_PARTS = ("input_text", "input_image", "input_file", "output_text", "refusal", "input_video_reference")


def read_turns(item: Any, place: str) -> list[Turn]:
    """Return the turns in one item of a history. They share nothing with it."""
    try:
        return _read(plain_data(item), place)
    except RecursionError:
        raise malformed(place, "holds itself, or is nested too deeply") from None
    except (AttributeError, LookupError, TypeError):
        raise not_a_message(place) from None


def _read(data: Any, place: str) -> list[Turn]:
    if type(data) is dict and "type" not in data and "role" in data:
        return [_message(data, place)]
    match data:
        case [str(role), str() | list() as content]:  # LangChain's shorthand
            return [_message({"role": ROLES.get(role) or role, "content": content}, place)]
        case list():
            return [turn for index, item in enumerate(data) for turn in _read(item, f"{place}[{index}]")]
        case {"object": "response", "output": output}:
            return _read(output, f"{place}.output")
        case {"object": "chat.completion", "choices": [{"message": message}]}:
            return _read(message, f"{place}.choices[0].message")
        case {"type": str(kind)} if is_responses_item(kind):
            part = read_part(data, place)
            is_answer = isinstance(part, Result) or kind.endswith(("_output", "_response"))
            return [Turn(place, {}, "tool" if is_answer else "assistant", [part])]
        case dict() if "role" in (message := from_langchain(data, place) or data):
            return [_message(message, place)]
    raise not_a_message(place)


def _message(data: Data, place: str) -> Turn:
    if (role := data["role"]) == "tool":
        return Turn(place, data, role, [read_result(data, place)])
    if role not in _ROLES:
        raise malformed(place, f"has the unknown role {brief(role)}")
    if (content := data.get("content")) is None and role != "assistant":
        raise malformed(place, "has no content")
    parts = [] if content is None else read_content(content, f"{place}.content")
    turn = Turn(place, data, role, parts, isinstance(content, str))
    if role == "assistant":
        parts += _beside_content(data, place)
    if parts and not turn.is_plain and all(part.data.get("type") in _RESPONSES_PARTS for part in parts):
        # The Responses API takes an assistant's parts back only in the item that it returned, with its id.
        turn.api = RESPONSES if role != "assistant" or ("id" in data and "status" in data) else None
    return turn


def _beside_content(data: Data, place: str) -> list[Part]:
    """Read what OpenAI's chat API keeps in fields of its own."""
    parts: list[Part] = []
    if refusal := data.get("refusal"):
        parts.append(Text(f"{place}.refusal", {"type": "refusal", "refusal": refusal}, CHAT, refusal))
    for index, call in enumerate(data.get("tool_calls", ())):
        parts.append(read_part({"type": "function", **call}, f"{place}.tool_calls[{index}]"))
    if "audio" in data:
        parts.append(Part(f"{place}.audio", {"type": "audio", "audio": {"id": data["audio"]["id"]}}, CHAT))
    if "function_call" in data:
        legacy = {"type": "function_call", "function_call": data["function_call"]}
        parts.append(Part(f"{place}.function_call", legacy, CHAT))
    return parts
