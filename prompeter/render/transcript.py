"""Messages as one text."""

from collections.abc import Iterable
from typing import Any

from prompeter.render.values import Message, printed

_LONGEST_DATA = 200


def transcript(messages: Iterable[Message]) -> str:
    """Lay messages out as one text."""
    return "\n".join(f"<{m['role']}>\n{_content(m)}\n</{m['role']}>" for m in messages)


def _content(message: Message) -> str:
    said = [message.get("content"), message.get("tool_calls")]
    return "\n".join(printed(part, "content") for part in said if part is not None)


def flattened(message: Message) -> Message:
    """Return a stored message with its parts and tool calls as lines of text."""
    content = message["content"]
    lines = [content] if isinstance(content, str) else [_part(part) for part in content or ()]
    for call in message.get("tool_calls", ()):
        lines.append(f"[call {call['id']}: {call['function']['name']} {call['function']['arguments']}]")
    if "tool_call_id" in message:
        lines.insert(0, f"[result of {message['tool_call_id']}]")
    return {"role": message["role"], "content": "\n".join(lines)}


def _part(part: dict[str, Any]) -> str:
    if part["type"] == "text":
        return str(part["text"])
    fields = (_shortened(text) for key, text in part[part["type"]].items() if key != "detail")
    return f"[{part['type']}: {', '.join(fields)}]"


def _shortened(text: str) -> str:
    """Cut base64 short, since no reader wants it and no model counts it as text."""
    if len(text) <= _LONGEST_DATA or text.startswith(("http://", "https://")):
        return text
    return f"{text[:40]}... ({len(text)} characters)"
