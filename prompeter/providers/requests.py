"""Turns a prompt's config and messages into the arguments of an SDK's create call.

A config may use either provider's words for the common settings. What stands under its key `openai`
or `anthropic` goes to that provider alone, as written.
"""

import logging
from typing import Any

from prompeter.errors import RenderError, brief
from prompeter.render.values import Message

Settings = dict[str, Any]

DEFAULT_MAX_TOKENS = 4096  # Anthropic requires a value

# The SDKs refuse a keyword that they do not know, so all others travel in `extra_body`.
_SHARED = ("model", "max_tokens", "metadata", "service_tier", "stream", "tools", "tool_choice")
_CLIENT = ("timeout", "extra_headers", "extra_query")
_SAMPLING = ("frequency_penalty", "presence_penalty", "logit_bias", "logprobs", "top_logprobs", "n", "seed")
_OUTPUT = ("audio", "modalities", "prediction", "reasoning_effort", "verbosity", "stream_options")
_OPENAI_ONLY = (*_SAMPLING, *_OUTPUT, "parallel_tool_calls", "store", "user", "web_search_options")
_ANTHROPIC_ONLY = ("thinking", "output_config")
_OPENAI_OWN = ("max_completion_tokens", "response_format", "stop", "temperature", "top_p")
KEYWORDS = {
    "openai": {*_SHARED, *_CLIENT, *_OPENAI_ONLY, *_OPENAI_OWN},
    "anthropic": {*_SHARED, *_CLIENT, *_ANTHROPIC_ONLY, "stop_sequences", "system"},
}

logger = logging.getLogger("prompeter")


def build_request(provider: str, config: Settings, messages: list[Message], ref: str) -> Settings:
    request, unsent = translate(provider, config, messages, ref)
    if unsent:
        logger.warning("%s: %s has no counterpart to %s, so that is not sent.", ref, provider, ", ".join(unsent))
    return request


def translate(provider: str, config: Settings, messages: list[Message], ref: str) -> tuple[Settings, list[str]]:
    """Return the request, and the settings that had to be left out of it."""
    if provider not in KEYWORDS:
        raise RenderError(f"unknown provider {brief(provider)}. Use 'openai' or 'anthropic'.", code="unknown_provider")
    shared = {key: value for key, value in config.items() if key not in KEYWORDS and value is not None}
    try:
        unsent = (_for_openai if provider == "openai" else _for_anthropic)(shared)
        settings: Settings = shared | config.get(provider, {})
        extra = dict(settings.pop("extra_body", {}))
        if provider == "anthropic":
            messages = _move_system(messages, settings, ref)
        elif "max_completion_tokens" in settings:  # OpenAI refuses both
            settings.pop("max_tokens", None)
    except (AttributeError, LookupError, TypeError, ValueError):
        raise RenderError(
            f"{ref}: its config cannot be put into {provider}'s words. "
            f"Check the form of 'tools', 'tool_choice', 'response_format', 'system' and '{provider}'.",
            code="invalid_request",
            details={"provider": provider},
        ) from None
    extra |= {key: settings.pop(key) for key in list(settings) if key not in KEYWORDS[provider]}
    extra.pop("messages", None)  # These would win over the rendered ones.
    return settings | {"messages": messages} | ({"extra_body": extra} if extra else {}), unsent


def _for_openai(settings: Settings) -> list[str]:
    """Reword `settings` in place, and return the keys that had to go."""
    if "stop_sequences" in settings:
        settings.setdefault("stop", settings.pop("stop_sequences"))
    if "tools" in settings:
        settings["tools"] = [_openai_tool(tool) for tool in settings["tools"]]
    match settings.get("tool_choice"):
        case {"type": "tool", "name": name}:
            settings["tool_choice"] = {"type": "function", "function": {"name": name}}
        case {"type": "auto" | "none" | "any" as mode}:
            settings["tool_choice"] = "required" if mode == "any" else mode
    if _is_bare_schema(schema := settings.get("response_format")):
        settings["response_format"] = {"type": "json_schema", "json_schema": {"name": "response", "schema": schema}}
    return [key for key in _ANTHROPIC_ONLY if settings.pop(key, None) is not None]


def _for_anthropic(settings: Settings) -> list[str]:
    unsent = [key for key in _OPENAI_ONLY if settings.pop(key, None) is not None]
    settings.setdefault("max_tokens", settings.pop("max_completion_tokens", DEFAULT_MAX_TOKENS))
    if stop := settings.pop("stop", None):
        settings.setdefault("stop_sequences", [stop] if isinstance(stop, str) else stop)
    if "tools" in settings:
        settings["tools"] = [_anthropic_tool(tool) for tool in settings["tools"]]
    match settings.get("tool_choice"):
        case {"type": "function", "function": {"name": name}}:
            settings["tool_choice"] = {"type": "tool", "name": name}
        case str(mode):
            settings["tool_choice"] = {"type": "any" if mode == "required" else mode}
    wanted = settings.pop("response_format", {"type": "text"})
    if _is_bare_schema(wanted) or wanted["type"] == "json_schema":
        schema = wanted if _is_bare_schema(wanted) else wanted["json_schema"]["schema"]
        settings.setdefault("output_config", {}).setdefault("format", {"type": "json_schema", "schema": schema})
    elif wanted["type"] != "text":
        unsent.append("response_format")
    return unsent


def _is_bare_schema(value: Any) -> bool:
    return isinstance(value, dict) and value.get("type") not in ("text", "json_object", "json_schema")


def _openai_tool(tool: Settings) -> Settings:
    if "input_schema" not in tool:
        return tool
    function = {key: tool[key] for key in ("name", "description", "strict") if key in tool}
    return {"type": "function", "function": function | {"parameters": tool["input_schema"]}}


def _anthropic_tool(tool: Settings) -> Settings:
    if "function" not in tool:
        return tool
    function = dict(tool["function"])
    schema = function.pop("parameters", {"type": "object", "properties": {}})
    return function | {"input_schema": schema}


def _move_system(messages: list[Message], settings: Settings, ref: str) -> list[Message]:
    """Anthropic takes the system text beside the messages, not among them."""
    turns = [message for message in messages if message["role"] not in ("system", "developer")]
    if not turns:
        raise RenderError(
            f"{ref}: Anthropic needs a user message, and this prompt has only a system text.",
            code="invalid_request",
            details={"provider": "anthropic"},
        )
    system = [settings.get("system"), *(m.get("content") for m in messages if m["role"] in ("system", "developer"))]
    if not all(isinstance(part, str) for part in system if part):
        settings["system"] = [
            block
            for part in system
            if part
            for block in ([{"type": "text", "text": part}] if isinstance(part, str) else part)
        ]
    elif any(system):
        settings["system"] = "\n\n".join(filter(None, system))
    return turns
