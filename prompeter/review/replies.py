"""The gate's rules about what a caller reads from the model's reply: the response schema and the tool calls.

A config is free JSON, so any part of it may have any form.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from prompeter.providers.requests import Settings
from prompeter.review.reasons import Reason
from prompeter.review.schemas import Schema, as_mapping, schema_changes

T = TypeVar("T")

PROVIDERS = ("openai", "anthropic")


def reply_changes(old: Settings, new: Settings) -> Iterator[Reason]:
    """Name each response field, tool and tool parameter that goes or changes its type."""
    if old == new:
        return
    for provider in PROVIDERS:
        schema, new_schema = (_in_any_form(response_schema, config, provider) for config in (old, new))
        if schema and not new_schema:
            yield Reason("response_removed", "response", "the response format was removed")
        elif schema:
            for kind, path, change in schema_changes(schema, new_schema):
                subject = f"response field {path.removeprefix('.')!r}" if path else "the response"
                yield Reason(f"response_field_{kind}", f"response{path}", f"{subject} {change}")
        tools, new_tools = (_in_any_form(tools_in, config, provider) for config in (old, new))
        for name, parameters in tools.items():
            if name not in new_tools:
                yield Reason("tool_removed", f"tools.{name}", f"tool {name!r} was removed")
                continue
            for kind, path, change in schema_changes(parameters, new_tools[name]):
                subject = f"parameter {path.removeprefix('.')!r}" if path else "the input"
                yield Reason(f"tool_parameter_{kind}", f"tools.{name}{path}", f"{subject} of tool {name!r} {change}")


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


def _in_any_form(read: Callable[[Settings], T], config: Settings, provider: str) -> T:
    """Read a part of the provider's settings. If they lack it, it may be written in the other provider's form."""
    other = next(each for each in PROVIDERS if each != provider)
    return read(settings_for(config, provider)) or read(settings_for(config, other))
