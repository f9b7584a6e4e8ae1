"""Sends requests through the providers' own SDKs, which take keys and addresses from their usual variables."""

import asyncio
import os
import re
from collections.abc import Callable, Mapping
from importlib import import_module
from time import perf_counter
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from prompeter.errors import PrompeterError
from prompeter.providers.streams import STREAMERS, OnText
from prompeter.render.values import readable_json

_SHORTEST_SECRET = 8  # Local servers take keys such as "none", which are also words of a reply.
_ERROR_LENGTH = 300


class ToolCall(NamedTuple):
    name: str
    arguments: str
    """JSON, if the model has done as it should."""


class Reply(NamedTuple):
    text: str
    tool_calls: list[ToolCall]
    refusal: str | None
    is_cut_off: bool
    """Whether the reply ended at the limit on tokens."""
    model: str | None
    input_tokens: int | None
    output_tokens: int | None
    seconds: float = 0


class ModelCallError(PrompeterError):
    """A model gave no reply. The message never holds a key."""

    code = "model_call_failed"


def import_extra(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        hint = "Install Prompeter with the extra 'models', as in: pip install '.[models]'"
        raise ModelCallError(
            f"calling a model needs the package {module!r}.", code="extra_missing", hint=hint
        ) from None


def package_of(provider: str) -> str:
    return "anthropic" if provider == "anthropic" else "openai"


def is_set_up(provider: str) -> bool:
    """Return whether the environment has a key or an address for a provider."""
    return any(_environment(provider))


def _environment(provider: str) -> list[str]:
    prefix = package_of(provider).upper()
    return [os.environ.get(f"{prefix}_{name}", "").strip() for name in ("API_KEY", "AUTH_TOKEN", "BASE_URL")]


class ModelClient:
    """One provider's asynchronous client."""

    def __init__(self, provider: str) -> None:
        self._provider, package = provider, package_of(provider)
        *keys, address = _environment(provider)
        self._sdk, prefix = import_extra(package), package.upper()
        if not is_set_up(provider):
            hint = f"Set ${prefix}_API_KEY, or ${prefix}_BASE_URL for a server that needs no key."
            raise ModelCallError(f"there is no key for {package}.", code="key_missing", hint=hint)
        if not all(re.fullmatch(r"[ -~]*", key) for key in keys):
            raise ModelCallError(
                f"the key for {package} is not plain ASCII.", code="key_missing", hint="Copy it again."
            )
        self._key_variable, self._read = f"${prefix}_API_KEY", _READERS[provider]
        self._secrets = [text for text in (*keys, _password_in(address)) if len(text) >= _SHORTEST_SECRET]
        make = self._sdk.AsyncAnthropic if package == "anthropic" else self._sdk.AsyncOpenAI
        try:
            # The SDKs insist on a key, also for a server that needs none.
            self._client = make(api_key=keys[0] or (None if keys[1] and package == "anthropic" else "none"))
        except Exception as error:  # An invalid address raises the HTTP library's own errors.
            message = f"the {package} client cannot start ({type(error).__name__})."
            raise ModelCallError(message, hint=f"Check ${prefix}_BASE_URL.") from None
        if provider == "openai":
            self._create = self._client.chat.completions.create
        else:
            self._create = (self._client.messages if package == "anthropic" else self._client.responses).create

    async def close(self) -> None:
        await self._client.close()

    async def call(self, request: Mapping[str, Any], timeout: float, on_text: OnText | None = None) -> Reply:
        """Return the reply within `timeout` seconds, which include the SDK's retries, or raise ModelCallError.

        With `on_text` the reply is streamed, and that function gets each piece of its text.
        """
        whole = {key: value for key, value in request.items() if key not in ("stream", "stream_options")}
        whole["timeout"], start = timeout, perf_counter()
        try:
            async with asyncio.timeout(timeout):
                if on_text is None:
                    response = await self._create(**whole)
                else:
                    response = await STREAMERS[self._provider](self._client, whole, self._hiding_secrets(on_text))
        except (TimeoutError, self._sdk.APITimeoutError):
            raise ModelCallError(f"the model gave no reply within {timeout:g} s", code="model_timeout") from None
        except Exception as error:  # Whatever goes wrong fails this call alone.
            raise ModelCallError(self._describe(error)) from None
        try:
            reply = self._read(response)
            return reply._replace(
                text=self._without_secrets(reply.text),
                tool_calls=[ToolCall(*map(self._without_secrets, call)) for call in reply.tool_calls],
                refusal=reply.refusal and self._without_secrets(reply.refusal),
                model=reply.model and self._without_secrets(reply.model),
                seconds=perf_counter() - start,
            )
        except (AttributeError, LookupError, TypeError):  # The SDKs do not validate what a server answers.
            said = self._said_in(getattr(response, "error", None))
            raise ModelCallError(f"the server's answer is no reply{said}") from None

    def _describe(self, error: Exception) -> str:
        if isinstance(error, self._sdk.APIConnectionError):
            url = self._client.base_url
            return f"no answer came from {url.host}{f':{url.port}' if url.port else ''}"
        status = getattr(error, "status_code", None)
        if status == 401:  # The provider's own message shows a part of the key.
            return f"the provider refused the key (HTTP 401). Check {self._key_variable}"
        if status is None:  # The text of such an error may quote a header in any encoding.
            return f"the call failed with {type(error).__name__}"
        what = "the provider's rate limit was reached" if status == 429 else "the provider refused the call"
        return f"{what} (HTTP {status}){self._said_in(getattr(error, 'body', None))}"

    def _said_in(self, body: Any) -> str:
        while isinstance(body, dict):
            body = body.get("error") or body.get("message") or body.get("detail")
        said = " ".join(self._without_secrets(str(body or "")).split())[:_ERROR_LENGTH].rstrip(".")
        return said and f": {said}"

    def _hiding_secrets(self, on_text: OnText) -> OnText:
        """A key may arrive in several pieces, so an end that could be the start of one waits for the next piece."""
        starts, waiting = {secret[:end] for secret in self._secrets for end in range(1, len(secret))}, ""

        def forward(piece: str) -> None:
            nonlocal waiting
            text = self._without_secrets(waiting + piece)
            waiting = max((start for start in starts if text.endswith(start)), key=len, default="")
            on_text(text.removesuffix(waiting))

        return forward

    def _without_secrets(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[key]")
        return re.sub("[\ud800-\udfff]", "\ufffd", text)  # JSON can hold half a character, which cannot be printed.


def _password_in(address: str) -> str:
    try:
        return urlsplit(address).password or ""
    except ValueError:
        return ""


def _count(usage: Any, *fields: str) -> int | None:
    counts = [count for field in fields if type(count := getattr(usage, field, None)) is int]
    return sum(counts) if counts else None


def _read_chat(response: Any) -> Reply:
    message, usage = (choice := response.choices[0]).message, response.usage
    calls = [
        ToolCall(call.custom.name, call.custom.input)
        if call.type == "custom"
        else ToolCall(call.function.name, call.function.arguments)
        for call in message.tool_calls or ()
    ]
    refusal = message.refusal or ("a content filter stopped it" if choice.finish_reason == "content_filter" else None)
    tokens = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
    return Reply(message.content or "", calls, refusal, choice.finish_reason == "length", response.model, *tokens)


def _read_response(response: Any) -> Reply:
    parts = [part for item in response.output if item.type == "message" for part in item.content]
    calls = [
        ToolCall(item.name, item.arguments if item.type == "function_call" else item.input)
        for item in response.output
        if item.type in ("function_call", "custom_tool_call")
    ]
    reason = response.incomplete_details and response.incomplete_details.reason
    refusals = [part.refusal for part in parts if part.type == "refusal"]
    refusals += [response.error.message] if response.error else []
    refusals += ["a content filter stopped it"] * (reason == "content_filter")
    tokens = _count(response.usage, "input_tokens"), _count(response.usage, "output_tokens")
    text = "".join(part.text for part in parts if part.type == "output_text")
    return Reply(text, calls, " ".join(refusals) or None, reason == "max_output_tokens", response.model, *tokens)


def _read_message(message: Any) -> Reply:
    text = "".join(block.text for block in message.content if block.type == "text")
    calls = [ToolCall(block.name, readable_json(block.input)) for block in message.content if block.type == "tool_use"]
    refusal = (text or "it gave no reason") if message.stop_reason == "refusal" else None
    read = _count(message.usage, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    tokens = read, _count(message.usage, "output_tokens")
    return Reply(text, calls, refusal, message.stop_reason == "max_tokens", message.model, *tokens)


_READERS: dict[str, Callable[[Any], Reply]] = {
    "openai": _read_chat,
    "openai-responses": _read_response,
    "anthropic": _read_message,
}
