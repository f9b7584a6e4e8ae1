"""Messages as one text."""

from collections.abc import Iterable

from prompeter.render.values import Message, printed


def transcript(messages: Iterable[Message]) -> str:
    """Lay messages out as one text."""
    return "\n".join(f"<{m['role']}>\n{_content(m)}\n</{m['role']}>" for m in messages)


def _content(message: Message) -> str:
    said = [message.get("content"), message.get("tool_calls")]
    return "\n".join(printed(part, "content") for part in said if part is not None)
