"""Holds a request to Anthropic's limit on cache marks."""

from typing import Any

from prompeter.errors import RenderError
from prompeter.providers.apis import ANTHROPIC, Settings

_MOST_MARKS = 4


def check_cache_marks(request: Settings) -> None:
    count = _marks_in(request.get("tools")) + _marks_in(request.get("system")) + _marks_in(request["messages"])
    if count > _MOST_MARKS:
        reason = f"{count} cache marks, and the limit is {_MOST_MARKS}"
        raise RenderError(
            f"{ANTHROPIC} cannot take this request, which has {reason}.",
            code="invalid_request",
            hint="Those on the tools and in the history count too. Remove some.",
            details={"provider": ANTHROPIC, "reason": reason},
        )


def _marks_in(blocks: Any) -> int:
    count = 0
    for block in blocks if type(blocks) is list else ():
        if type(block) is dict:
            if block.get("cache_control"):
                count += 1
            if type(content := block.get("content")) is list:
                count += _marks_in(content)
    return count
