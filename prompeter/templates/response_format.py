"""Stores a pydantic class as the `response_format` of a config."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, PydanticUserError

Schema = dict[str, Any]

SCHEMA_MAPS = ("$defs", "definitions", "properties")
SCHEMA_LISTS = ("anyOf", "oneOf", "allOf")
STRING_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
"""The formats that both providers enforce."""

_NOT_STRICT = ("prefixItems", "uniqueItems", "patternProperties", "propertyNames", "contains", "not", "if", "allOf")


def with_schemas(config: Any, depth: int = 1) -> Any:
    """Return a config with JSON in place of a class, also in a provider's own settings."""
    if not isinstance(config, Mapping) or not config:
        return config
    return {
        key: _format_of(value) if key == "response_format" else with_schemas(value, depth - 1) if depth else value
        for key, value in config.items()
    }


def _format_of(value: Any) -> Any:
    if not (isinstance(value, type) and issubclass(value, BaseModel)):
        return value
    try:
        schema = value.model_json_schema()
    except PydanticUserError as error:
        raise ValueError(f"{value.__name__} has no JSON Schema: {error.message}") from None
    described = {"name": re.sub(r"[^a-zA-Z0-9_-]", "_", value.__name__)[:64], "schema": schema}
    return {"type": "json_schema", "json_schema": described | {"strict": True} if can_be_strict(schema) else described}


def can_be_strict(schema: Schema) -> bool:
    """Whether OpenAI's strict mode can say what a schema means, once all its fields are required."""
    root = resolved(schema, schema)
    return root.get("type") == "object" and all(map(_is_closed, _subschemas(schema)))


def resolved(schema: Schema, root: Schema) -> Schema:
    """Return the definition that a schema refers to, or else the schema itself."""
    match str(schema.get("$ref")).split("/"):
        case ["#", "$defs" | "definitions" as key, name] if isinstance(found := root.get(key, {}).get(name), dict):
            return found
    return schema


def _is_closed(schema: Any) -> bool:
    if not isinstance(schema, dict) or any(key in schema for key in _NOT_STRICT):
        return False
    if schema.get("additionalProperties") or schema.get("format") not in (None, *STRING_FORMATS):
        return False
    if (kind := schema.get("type")) in ("object", "array"):
        return ("properties" if kind == "object" else "items") in schema
    return any(key in schema for key in ("type", "$ref", "anyOf", "oneOf", "enum", "const"))


def _subschemas(schema: Any) -> Iterator[Any]:
    yield schema
    for key, value in schema.items() if isinstance(schema, dict) else ():
        members = value.values() if key in SCHEMA_MAPS else value if key in SCHEMA_LISTS else [value] * (key == "items")
        for member in members:
            yield from _subschemas(member)
