"""Compares two JSON Schemas as the code that reads the values sees them.

Each schema is first reduced to the values that it allows, so that `$ref`, `allOf`, `anyOf`, the order of keys
and descriptions make no difference.
"""

import json
from collections import deque
from collections.abc import Iterator
from itertools import islice, product
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote

from prompeter.errors import brief
from prompeter.render.values import type_of

Schema = dict[str, Any]

# Schemas that refer to each other can describe exponentially many forms, so the work is bounded.
_MOST_ALTERNATIVES = 256
_MOST_EXPANSIONS = 20_000
_DEEPEST_REFERENCE = 50

_ANY = frozenset({"string", "integer", "number", "boolean", "array", "object", "null"})
_IMPLIED_BY = {"properties": "object", "additionalProperties": "object", "items": "array", "prefixItems": "array"}


class SchemaChange(NamedTuple):
    kind: Literal["removed", "retyped"]
    path: str
    """Such as ``.orders[].id``; empty for the whole value."""
    change: str
    """The end of a sentence about the field, such as "was removed"."""


class _Member(NamedTuple):
    """A field of an object, or the items of an array."""

    schemas: list[Any]
    """A value fits one of these."""
    optional: bool = False


class _Shape(NamedTuple):
    types: frozenset[str]
    choices: frozenset[str] | None
    """The JSON of each value other than null, if the schema lists them."""
    members: dict[str, _Member]
    """By the step that leads to each: ``.name``, ``[]`` for any item, ``[0]``, or ``.*`` for any other key."""


def as_mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def schema_changes(old: Schema, new: Schema) -> Iterator[SchemaChange]:
    """Yield each field that a reader of `old` values would miss in `new` ones, or find with another type."""
    old_reader, new_reader = _Reader(old), _Reader(new)
    pending = deque([("", _Member([old]), _Member([new]))] if old != new else [])
    seen: set[str] = set()
    while pending:
        path, was, now = pending.popleft()
        before, after = old_reader.shape(was.schemas), new_reader.shape(now.schemas)
        if old_reader.exhausted or new_reader.exhausted:
            yield SchemaChange("retyped", "", "changed, and its schema is too intricate to compare")
            return
        # OpenAI's strict mode writes an optional field as a required one that may be null, so the two are alike.
        allowed = before.types | {"null"} if was.optional and not now.optional else before.types
        if not after.types <= allowed:
            yield SchemaChange("retyped", path, f"changed type from {_spelt(before.types)} to {_spelt(after.types)}")
            continue
        if now.optional and not was.optional and "null" not in allowed:
            yield SchemaChange("removed", path, "is no longer required")
        if change := _choice_change(before.choices, after.choices):
            yield SchemaChange("retyped", path, change)
        if (pair := repr((before.members, after.members))) in seen:  # A schema may contain itself.
            continue
        seen.add(pair)
        for step, member in before.members.items():
            if step in after.members:
                pending.append((path + step, member, after.members[step]))
            elif step.startswith("[") or step == ".*":
                if ("object" if step == ".*" else "array") in after.types:
                    pending.append((path + step, member, after.members.get("[]", _Member([{}]))))
            else:
                yield SchemaChange("removed", path + step, "was removed")


def _choice_change(old: frozenset[str] | None, new: frozenset[str] | None) -> str | None:
    """A list of values may grow or shrink. One that does both has renamed a value that the reader looks for."""
    if not old:
        return None
    if new is None:
        return "is no longer limited to its listed values"
    if old - new and new - old:
        return f"has the value {brief(json.loads(min(new - old)))} in place of {brief(json.loads(min(old - new)))}"
    return None


def _spelt(types: frozenset[str]) -> str:
    return "any" if types >= _ANY else " or ".join(sorted(types - {"integer"} if "number" in types else types))


class _Reader:
    """Reads the parts of one schema, whose references lead from its root."""

    def __init__(self, root: Schema) -> None:
        self._root = root
        self._expansions = 0

    @property
    def exhausted(self) -> bool:
        return self._expansions > _MOST_EXPANSIONS

    def shape(self, schemas: list[Any]) -> _Shape:
        """Sum up the values that fit any of `schemas`."""
        alternatives = [flat for schema in schemas for flat in self._alternatives(schema, ())]
        objects = [flat for flat in alternatives if "object" in _types(flat)]
        members: dict[str, _Member] = {}
        for flat in alternatives:
            for step, schema in _members(flat):
                optional = step[0] == "." and step != ".*" and any(step[1:] not in _required(o) for o in objects)
                members.setdefault(step, _Member([], optional)).schemas.append(schema)
        listed = [_listed(flat) for flat in alternatives if _types(flat) != {"null"}]
        values = (value for each in listed for value in each or () if value is not None)
        choices = None if None in listed else frozenset(json.dumps(value, sort_keys=True) for value in values)
        return _Shape(frozenset().union(*map(_types, alternatives)), choices, members)

    def _alternatives(self, schema: Any, references: tuple[str, ...]) -> list[Schema]:
        """Rewrite a schema as a choice among schemas that have no `$ref`, `allOf`, `anyOf` or `oneOf` at the top."""
        self._expansions += 1
        if not isinstance(schema, dict) or self.exhausted:
            return [] if schema is False else [{}]
        factors = [self._alternatives(part, references) for part in _as_list(schema.get("allOf"))]
        reference = schema.get("$ref")
        if isinstance(reference, str) and reference not in references and len(references) < _DEEPEST_REFERENCE:
            factors.append(self._alternatives(self._resolve(reference), (*references, reference)))
        for key in ("anyOf", "oneOf"):
            if options := _as_list(schema.get(key)):
                factors.append([flat for option in options for flat in self._alternatives(option, references)])
        merged = [_merge([*parts, schema]) for parts in islice(product(*factors), _MOST_ALTERNATIVES)]
        self._expansions += len(merged) - 1
        return [*merged, {"type": "null"}] if schema.get("nullable") is True else merged

    def _resolve(self, reference: str) -> Any:
        target: Any = self._root if reference.startswith("#") else None
        for step in unquote(reference).split("/")[1:]:
            members = {str(i): item for i, item in enumerate(target)} if isinstance(target, list) else target
            target = as_mapping(members).get(step.replace("~1", "/").replace("~0", "~"))
        return target


def _merge(parts: list[Schema]) -> Schema:
    """Return one schema that says what all of `parts` say."""
    merged: Schema = {}
    properties: dict[str, Any] = {}
    for part in parts:
        merged |= part
        for name, schema in as_mapping(part.get("properties")).items():
            properties[name] = {"allOf": [properties[name], schema]} if name in properties else schema
    if properties:
        merged["properties"] = properties
    if typed := [_named_types(part) for part in parts if "type" in part]:
        merged["type"] = sorted(frozenset.intersection(*typed))
    return merged | {"required": [name for part in parts for name in _required(part)]}


def _required(schema: Schema) -> list[Any]:
    return _as_list(schema.get("required"))


def _listed(schema: Schema) -> list[Any] | None:
    return [schema["const"]] if "const" in schema else _as_list(schema.get("enum")) or None


def _named_types(schema: Schema) -> frozenset[str]:
    # In YAML, an unquoted `null` among the types is read as None.
    names = {"null" if name is None else str(name).lower() for name in _as_list(schema["type"]) or [schema["type"]]}
    return frozenset(names | {"integer"} if "number" in names else names)


def _types(schema: Schema) -> frozenset[str]:
    if listed := _listed(schema):
        names = (type_of(value) or "null" for value in listed)
        return _named_types({"type": ["array" if name == "list" else name for name in names]})
    if "type" in schema:
        return _named_types(schema)
    return frozenset(kind for key, kind in _IMPLIED_BY.items() if key in schema) or _ANY


def _members(schema: Schema) -> Iterator[tuple[str, Any]]:
    yield from ((f".{name}", member) for name, member in as_mapping(schema.get("properties")).items())
    items = schema.get("items")
    yield from ((f"[{i}]", member) for i, member in enumerate(_as_list(schema.get("prefixItems") or items)))
    if isinstance(items, dict):
        yield "[]", items
    if as_mapping(values := schema.get("additionalProperties")):
        yield ".*", values
