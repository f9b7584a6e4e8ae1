"""Turns Picoschema, the short form in which Dotprompt writes schemas, into JSON Schema."""

import re
from typing import Any

from prompeter.errors import Field, Problem, TemplateError, brief
from prompeter.files.yaml_reader import resolve
from prompeter.importers.scalars import typed

_SCALARS = ("string", "number", "integer", "boolean", "null")
_KEY = re.compile(r"(?P<name>[^(?]+)(?P<optional>\??)(?:\((?P<kind>\w+)\s*(?:,\s*+(?P<description>.*))?\))?", re.DOTALL)


class NamedSchemaError(TemplateError):
    """A schema uses a type that the application registers in its code."""


def to_json_schema(schema: Any, field: Field) -> dict[str, Any]:
    """Convert a schema, unless it is JSON Schema already."""
    if isinstance(schema, dict) and (
        schema.get("type") in (*_SCALARS, "object", "array") or isinstance(schema.get("properties"), dict)
    ):
        return {"type": "object", **resolve(schema, typed)}
    return _convert(schema, field)


def _convert(schema: Any, field: Field) -> dict[str, Any]:
    if isinstance(schema, dict):
        return _object(schema, field)
    if not isinstance(schema, str) or not schema:
        raise TemplateError(Problem(f"must be a type such as string, or a mapping, not {brief(schema)}.", field))
    kind, _, description = (part.strip() for part in schema.partition(","))
    if kind not in (*_SCALARS, "any"):
        raise NamedSchemaError(Problem(f"the type {brief(kind)} is not defined in this file.", field))
    return ({} if kind == "any" else {"type": kind}) | ({"description": description} if description else {})


def _object(members: dict[str, Any], field: Field) -> dict[str, Any]:
    properties, required = {}, []
    others: Any = False
    for key, value in members.items():
        if key == "(*)":
            others = _convert(value, (*field, key))
            continue
        if not (parts := _KEY.fullmatch(key)) or parts["kind"] not in (None, "array", "object", "enum"):
            raise TemplateError(Problem("after a name may come '?', and (array), (object) or (enum).", (*field, key)))
        member = properties[parts["name"].strip()] = _member(parts["kind"], value, (*field, key))
        if parts["description"]:
            member["description"] = parts["description"]
        if not parts["optional"]:
            required.append(parts["name"].strip())
        elif "enum" in member:
            member["enum"] += [None] * (None not in member["enum"])
        elif "type" in member:
            member["type"] = [member["type"], "null"]
    listed = {"required": required} if required else {}
    return {"type": "object", "properties": properties, **listed, "additionalProperties": others}


def _member(kind: str | None, value: Any, field: Field) -> dict[str, Any]:
    if kind == "enum":
        if not isinstance(value, list):
            raise TemplateError(Problem("must be a list of the allowed values.", field))
        return {"enum": resolve(value, typed)}
    return {"type": "array", "items": _convert(value, field)} if kind == "array" else _convert(value, field)
