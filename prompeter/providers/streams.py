"""Streams a reply from each API. Each function passes the text on in pieces, and returns the whole response."""

from collections.abc import Awaitable, Callable
from typing import Any

OnText = Callable[[str], object]


async def _chat(client: Any, request: dict[str, Any], on_text: OnText) -> Any:
    # The SDK's own `stream` refuses tools that are not strict, and raises if the reply is cut off.
    from openai.lib.streaming.chat import ChatCompletionStreamState

    state = ChatCompletionStreamState()
    async with await client.chat.completions.create(
        **request, stream=True, stream_options={"include_usage": True}
    ) as chunks:
        async for chunk in chunks:
            state.handle_chunk(chunk)
            for choice in chunk.choices:
                if choice.index == 0 and choice.delta.content:
                    on_text(choice.delta.content)
    whole = state.current_completion_snapshot
    return whole if whole.choices[0].finish_reason else None  # A stream that broke off must not pass as a reply.


async def _responses(client: Any, request: dict[str, Any], on_text: OnText) -> Any:
    async with await client.responses.create(**request, stream=True) as events:
        async for event in events:
            if event.type == "response.output_text.delta":
                on_text(event.delta)
            elif event.type in ("response.completed", "response.incomplete", "response.failed"):
                return event.response
    return None


async def _anthropic(client: Any, request: dict[str, Any], on_text: OnText) -> Any:
    async with client.messages.stream(**request) as stream:
        async for text in stream.text_stream:
            on_text(text)
        whole = await stream.get_final_message()
    return whole if whole.stop_reason else None


STREAMERS: dict[str, Callable[[Any, dict[str, Any], OnText], Awaitable[Any]]] = {
    "openai": _chat,
    "openai-responses": _responses,
    "anthropic": _anthropic,
}
