"""Puts a response schema into the dialect of JSON Schema that each provider enforces."""

from collections.abc import Callable

from prompeter.errors import brief
from prompeter.templates.response_format import SCHEMA_LISTS, SCHEMA_MAPS, STRING_FORMATS, Schema, resolved


def _with_members(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """Return a copy with each schema that stands directly within this one changed."""
    changed = dict(schema)
    for key, value in schema.items():
        if key in SCHEMA_MAPS:
            changed[key] = {name: change(member) for name, member in value.items()}
        elif key in SCHEMA_LISTS:
            changed[key] = [change(member) for member in value]
        elif key == "items":
            changed[key] = change(value)
    return changed


def for_strict_mode(root: Schema) -> Schema:
    """Close each object and require all its fields, as OpenAI's strict mode demands."""

    def strict(schema: Schema, inlined: tuple[str, ...]) -> Schema:
        if (ref := schema.get("$ref")) and len(schema) > 1:  # Nothing may stand beside a reference.
            if ref in inlined or (definition := resolved(schema, root)) is schema:
                return {"$ref": ref}
            return strict(definition | {k: v for k, v in schema.items() if k != "$ref"}, (*inlined, ref))
        schema = _with_members(schema, lambda member: strict(member, inlined))
        if "properties" in schema:
            schema |= {"additionalProperties": False, "required": list(schema["properties"])}
        if "oneOf" in schema and "anyOf" not in schema:
            schema["anyOf"] = schema.pop("oneOf")
        return {key: value for key, value in schema.items() if (key, value) != ("default", None)}

    return strict(root, ())


def for_anthropic(schema: Schema) -> Schema:
    """Close each object, and move the constraints that Anthropic does not enforce into the descriptions."""
    kept = _enforced_by_anthropic(schema)
    adapted = _with_members({key: value for key, value in schema.items() if key in kept}, for_anthropic)
    if "$ref" in schema:
        return adapted
    if "oneOf" in adapted:
        adapted["anyOf"] = adapted.pop("oneOf")
    said = {*kept, "type", "additionalProperties"} if "properties" in kept else {*kept, "type"}
    if "properties" in kept:
        adapted |= {"type": schema.get("type", "object"), "additionalProperties": False}
        adapted.setdefault("properties", {})
    # The SDK lists these two last.
    others = sorted((key for key in schema if key not in said), key=lambda key: key in ("format", "minItems"))
    if notes := ", ".join(f"{key}: {schema[key]}" for key in others):
        adapted["description"] = "\n\n".join([*filter(None, [schema.get("description")]), f"{{{notes}}}"])
    return adapted


def _enforced_by_anthropic(schema: Schema) -> set[str]:
    kept = {"$defs", "definitions", "description"}
    if "$ref" in schema:
        return kept | {"$ref"}
    literals = {"enum": schema.get("enum") or [[]], "const": [schema.get("const", [])]}
    choices = {key for key, values in literals.items() if not any(isinstance(value, list | dict) for value in values)}
    union = [key for key in SCHEMA_LISTS if key in schema][:1]
    kept |= {"title", *choices, *union}
    if choices:
        return kept
    declared = schema.get("type", "object" if "properties" in schema else None)
    if not union:
        if declared is None:
            raise ValueError(f"every value in the schema needs a type, and {brief(schema)} has none")
        kept.add("type")
    types = declared if isinstance(declared, list) else [declared]
    if "object" in types:
        if not union and _has_only_free_keys(schema):
            raise ValueError(f"an object must list its properties, so {brief(schema)} could only come back empty")
        kept |= {"properties", "required"}
    if "string" in types and schema.get("format") in (*STRING_FORMATS, "uri"):
        kept.add("format")
    if "array" in types:
        kept |= {"items", "minItems"} if schema.get("minItems") in (0, 1) else {"items"}
    return kept


def _has_only_free_keys(schema: Schema) -> bool:
    """Whether an object is like a `dict`. One with ``properties: {}`` alone is meant to be empty."""
    is_open = schema.get("additionalProperties", "properties" not in schema) is not False
    return not schema.get("properties") and (is_open or "patternProperties" in schema)
