"""The gate's rules about what a caller reads from the model's reply: the response schema and the tool calls.

A config is free JSON, so any part of it may have any form.
"""

from collections.abc import Iterator
from typing import Any

from prompeter.errors import RenderError
from prompeter.providers.requests import Settings, translate
from prompeter.render.values import copy_containers
from prompeter.review.reasons import Reason
from prompeter.review.schemas import Schema, as_mapping, schema_changes

PROVIDERS = ("openai", "anthropic")


def reply_changes(old: Settings, new: Settings) -> Iterator[Reason]:
    """Name each response field, tool and tool parameter that goes or changes its type."""
    if old == new:
        return
    found = {provider: list(_changes(_sent(old, provider), _sent(new, provider))) for provider in PROVIDERS}
    common = set.intersection(*map(set, found.values()))
    for provider, reasons in found.items():
        for reason in reasons:
            yield reason if reason in common else Reason(reason.kind, reason.path, f"{reason} for {provider}")


def _changes(old: Settings, new: Settings) -> Iterator[Reason]:
    schema, new_schema = response_schema(old), response_schema(new)
    if schema and not new_schema:
        yield Reason("response_removed", "response", "the response format was removed")
    elif schema:
        for kind, path, change in schema_changes(schema, new_schema):
            subject = f"response field {path.removeprefix('.')!r}" if path else "the response"
            yield Reason(f"response_field_{kind}", f"response{path}", f"{subject} {change}")
    new_tools = tools_in(new)
    for name, parameters in tools_in(old).items():
        if name not in new_tools:
            yield Reason("tool_removed", f"tools.{name}", f"tool {name!r} was removed")
            continue
        for kind, path, change in schema_changes(parameters, new_tools[name]):
            subject = f"parameter {path.removeprefix('.')!r}" if path else "the input"
            yield Reason(f"tool_parameter_{kind}", f"tools.{name}{path}", f"{subject} of tool {name!r} {change}")


def _sent(config: Settings, provider: str) -> Settings:
    """Return the settings that reach a provider. If no request can be made, return those that were meant for it."""
    try:
        request, _ = translate(provider, copy_containers(config), [{"role": "user", "content": "Hi"}], "")
    except RenderError:
        return settings_for(config, provider)
    return request | as_mapping(request.get("extra_body"))


def settings_for(config: Settings, provider: str) -> Settings:
    """Return the shared settings, with those under the provider's own key on top."""
    # OpenAI has no counterpart to `output_config`, so a request leaves it out.
    shared = {key: value for key, value in config.items() if (provider, key) != ("openai", "output_config")}
    return shared | as_mapping(config.get(provider))


def tools_in(settings: Settings) -> dict[str, Schema]:
    """Return the schema of each tool's parameters, by the tool's name."""
    lists = (settings.get(key) for key in ("tools", "functions"))
    tools = [tool for listed in lists if isinstance(listed, list) for tool in listed]
    return {tool_name(tool): _parameters(_definition(tool)) for tool in tools}


def tool_name(tool: Any) -> str:
    """Return a tool's name. A provider's built-in tool may have only a type."""
    if not isinstance(tool, dict):
        return str(tool)
    return str(_definition(tool).get("name") or tool.get("server_label") or tool.get("type"))


def _definition(tool: Any) -> Settings:
    outer = as_mapping(tool)
    return as_mapping(outer.get("function") or outer.get("custom")) or outer


def _parameters(definition: Settings) -> Schema:
    return {"type": "object"} | as_mapping(definition.get("parameters") or definition.get("input_schema"))


def response_schema(settings: Settings) -> Schema:
    """Return the schema that the reply follows, which is empty for free text."""
    nested = (as_mapping(settings.get(key)).get("format") for key in ("output_config", "text"))
    wanted = as_mapping(next(filter(None, (*nested, settings.get("response_format"))), None))
    match wanted.get("type"):
        case "text":
            return {}
        case "json_object":
            return {"type": "object"}
        case "json_schema":
            return as_mapping((as_mapping(wanted.get("json_schema")) or wanted).get("schema"))
    return wanted
