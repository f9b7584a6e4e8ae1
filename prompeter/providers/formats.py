"""Translates a response format. One that cannot be translated raises ValueError."""

from typing import Any

from prompeter.errors import brief
from prompeter.providers.apis import ANTHROPIC, CHAT, Api, Settings
from prompeter.providers.schemas import for_anthropic, for_strict_mode
from prompeter.templates.response_format import can_be_strict

_TYPES = ("text", "json_object", "json_schema", "object", "array", "string", "integer", "number", "boolean", "null")


def read_format(value: Any) -> Settings:
    """Return any API's format, or a bare JSON Schema, in the flat form of the Responses API."""
    if not isinstance(value, dict) or (isinstance(value.get("type"), str) and value["type"] not in _TYPES):
        raise ValueError(f"{brief(value)} is neither a format such as {{type: json_object}} nor a JSON Schema")
    if value.get("type") in ("text", "json_object"):
        return value
    described = value.get("json_schema", value) if value.get("type") == "json_schema" else {"schema": value}
    if not isinstance(described, dict) or not isinstance(described.get("schema"), dict):
        raise ValueError("a format of type 'json_schema' needs a 'schema'")
    return {"type": "json_schema", "name": "response"} | described


def format_for(api: Api, value: Any) -> Settings | None:
    """Return a format in an API's own form, or None if the API has no such format."""
    wanted = read_format(value)
    if wanted["type"] != "json_schema":
        return None if api == ANTHROPIC else wanted
    if api == ANTHROPIC:
        return {"type": "json_schema", "schema": for_anthropic(wanted["schema"])}
    if wanted.get("strict") and can_be_strict(wanted["schema"]):
        wanted["schema"] = for_strict_mode(wanted["schema"])
    return {"type": wanted.pop("type"), "json_schema": wanted} if api == CHAT else wanted
