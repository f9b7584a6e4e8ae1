"""Reads `.prompty` files, in the present form and in the one before version 2."""

import re
from functools import partial
from typing import Any

from prompeter import limits
from prompeter.errors import Field, Problem, TemplateError, brief
from prompeter.files.entry import Entry, SourceFile
from prompeter.files.front_matter import split_fenced
from prompeter.files.yaml_reader import Plain, resolve
from prompeter.importers.conversion import Conversion
from prompeter.importers.fields import Fields
from prompeter.importers.prompty_body import Dialect, read_body
from prompeter.importers.scalars import PythonPlain
from prompeter.importers.settings import schema_format, take_settings

_BLANK_LINES = re.compile(r"(?:[ \t]*+\n)*+")
_FENCE = re.compile(r"^(?:---|\+\+\+)[ \t]*+(?:\n|\Z)", re.MULTILINE)
_REFERENCE = re.compile(r"\$\{(env|file):([^{}]*)\}", re.IGNORECASE)
_RICH_KINDS = ("thread", "image", "file", "audio")
_JSON_TYPES = {kind: kind for kind in ("string", "integer", "number", "boolean", "array", "object")} | {
    "float": "number"
}
# These say where a model runs and may hold a key, so they are neither resolved nor stored.
_CONNECTIONS = ("connection", "api_key", "azure_endpoint", "base_url", "bindings")


def claims(file: SourceFile) -> bool:
    return file.suffix == ".prompty"


def read(file: SourceFile) -> list[Entry]:
    blank = _BLANK_LINES.match(file.text)
    document, front_matter = split_fenced(file.text, _FENCE, blank.end() if blank else 0)
    conversion = Conversion(file, document.origin(file.path))
    with conversion.locating():
        fields = Fields(_resolved(resolve(front_matter, PythonPlain), (), conversion))
        if "base" in fields:
            raise fields.error("inheriting from another file cannot be carried over. Copy its fields in.", "base")
        given = fields.raw("model")
        model = fields.adopt({"id": given} if isinstance(given, str) else given, "model")
        is_legacy = "sample" in fields or any(key in model for key in ("api", "configuration", "parameters"))
        api = model.text("apiType") or model.text("api") or "chat"
        if api not in ("chat", "responses", "completion", "agent"):
            raise model.error(f"this is for the {brief(api)} API, and a prompt here is a text or a chat.")
        conversion.config = _settings(model) | _outputs(fields) | _tools(fields, conversion)
        rich = _declare_inputs(fields, conversion, is_legacy=is_legacy)
        dialect = Dialect(_engine(fields), is_legacy, has_roles=api != "completion")
        template = read_body(document.body, dialect, rich, conversion)
        conversion.keep_as_metadata(fields, ["name", "displayName", "authors", "version"])
        conversion.keep_as_metadata(model, ["provider"])
        conversion.metadata |= fields.section("metadata").rest()
        tags = fields.raw("tags") or conversion.metadata.pop("tags", None)
        template |= {"description": fields.text("description"), "keywords": _words(tags)}
        conversion.note_unread(fields)
        return [conversion.entry(template, blank_if_missing=True)]


def _words(tags: Any) -> Any:
    return [str(tag) for tag in tags] if isinstance(tags, list) else tags and str(tags)


def _resolved(value: Any, path: Field, conversion: Conversion, *, in_companion: bool = False) -> Any:
    """Replace ``${file:…}`` with the file's content. ``${env:…}`` gives its fallback, and never the variable."""
    below = partial(_resolved, conversion=conversion, in_companion=in_companion)
    if path[:1] in (("model",), ("tools",)) and path[-1] in _CONNECTIONS:
        return value
    if len(path) > limits.NESTING:
        raise TemplateError(limits.NESTED_TOO_DEEPLY)
    if isinstance(value, dict):
        return {key: below(member, (*path, key)) for key, member in value.items()}
    if isinstance(value, list):
        return [below(member, (*path, index)) for index, member in enumerate(value)]
    if not isinstance(value, str) or not (reference := _REFERENCE.fullmatch(value)):
        return value
    if reference[1].lower() == "file":
        try:
            if in_companion:
                raise TemplateError("a file that this one names cannot name a further one. Copy that one's content in.")
            return below(conversion.companion(reference[2].strip()), path, in_companion=True)
        except TemplateError as error:
            raise TemplateError(*(p if p.source else p._replace(field=path) for p in error.problems)) from None
    variable, _, fallback = reference[2].partition(":")
    if path[:1] == ("inputs",) and not fallback:
        message = f"the environment variable {brief(variable)} is never read. Remove this, and pass the input instead."
        raise TemplateError(Problem(message, path))
    outcome = "takes its fallback" if fallback else "is not carried over"  # The fallback may be a key.
    conversion.notes.append(
        f"{'.'.join(map(str, path))} {outcome}, since the variable {brief(variable)} is never read."
    )
    return (Plain(fallback) if isinstance(value, Plain) else fallback) or None


def _engine(fields: Fields) -> str:
    """Return the template language, which a file may name in four ways."""
    if isinstance(fields.peek("template"), str):
        engine = fields.text("template")
    else:
        template = fields.section("template")
        engine, parser = _kind(template, "format") or template.text("type"), _kind(template, "parser")
        if parser not in ("", "prompty"):
            raise TemplateError(f"its parser {brief(parser)} is code, which cannot be carried over.")
    if engine not in ("", "jinja2", "nunjucks", "mustache"):
        raise TemplateError(Problem(f"templates in {brief(engine)} cannot be carried over. Rewrite it in Jinja."))
    return engine


def _kind(fields: Fields, key: str) -> str:
    return fields.section(key).text("kind") if isinstance(fields.peek(key), dict) else fields.text(key)


def _settings(model: Fields) -> dict[str, Any]:
    configuration, options = model.section("configuration"), model.section("options")
    name = model.text("id") or next(filter(None, map(configuration.text, ("name", "model", "azure_deployment"))), "")
    passed_on = options.section("additionalProperties")
    settings = take_settings(model.section("parameters")) | take_settings(options)
    return ({"model": name} if name else {}) | {key: passed_on.data(key) for key in passed_on} | settings


def _properties(fields: Fields, key: str) -> dict[str, Fields]:
    """Return declarations by name. They may be a list, or a mapping in which a bare value is a default."""
    if isinstance(fields.peek(key), list):
        return {each.text("name"): each for each in fields.sections(key)}
    given, section = fields.peek(key), fields.section(key)
    inner = section.peek("properties")
    if isinstance(inner, list) or (isinstance(inner, dict) and all(isinstance(each, dict) for each in inner.values())):
        return _properties(section, "properties")
    declared = {}
    for name in given or ():
        value = section.raw(name)
        is_declaration = isinstance(value, dict) and value.keys() & {"kind", "type", "description", "default"}
        declared[name] = section.adopt(value if is_declaration else {"default": value}, name)
    return declared


def _declare_inputs(fields: Fields, conversion: Conversion, *, is_legacy: bool) -> dict[str, str]:
    """Declare the inputs and make a case of the sample. Return the kinds of the inputs that are not text or data."""
    rich, examples = {}, {}
    for name, declared in _properties(fields, "inputs").items():
        if (kind := declared.text("kind") or declared.text("type")) in _RICH_KINDS:
            rich[name] = kind
        default = declared.raw("default")
        conversion.declare(
            name,
            kind=kind,
            default=(default or []) if kind == "thread" else default,
            description=declared.text("description"),
            required=declared.data("required") is True or is_legacy or kind in _RICH_KINDS,
        )
        examples[name] = declared.raw("example" if "example" in declared else "sample")
    sample = fields.raw("sample")
    given = Fields(conversion.companion(sample) if isinstance(sample, str) else sample, ("sample",))
    if inputs := conversion.values(Fields(examples)) | conversion.values(given):
        conversion.cases.append({"name": "sample", "inputs": inputs})
    return rich


def _outputs(fields: Fields) -> dict[str, Any]:
    """Version 2 asks the model for its `outputs`. Before it they had a `type`, and only described the reply."""
    given = fields.peek("outputs")
    if isinstance(given, dict) and any(isinstance(each, dict) and "type" in each for each in given.values()):
        return {}
    if not (outputs := _properties(fields, "outputs")):
        return {}
    return {"response_format": schema_format(_object(outputs, strict=True), "structured_output", strict=True)}


def _tools(fields: Fields, conversion: Conversion) -> dict[str, Any]:
    tools = []
    for index, given in enumerate(fields.items("tools")):
        name, kind = (described := Fields(given, ("tools", index))).text("name"), described.text("kind")
        if kind != "function":
            conversion.notes.append(f"the tool {brief(name)} is not carried over, since it is not of kind 'function'.")
            continue
        tool = fields.adopt({key: given[key] for key in given if key not in ("name", "kind")}, "tools", index)
        strict, bound = tool.data("strict") is True, _bound(tool)
        parameters = _properties(tool, "parameters")
        schema = _object(parameters, strict=strict)
        schema["properties"] = {key: value for key, value in schema["properties"].items() if key not in bound}
        if required := [key for key in schema.pop("required", ()) if key not in bound]:
            schema["required"] = required
        described_as = {"description": tool.text("description")} if "description" in tool else {}
        function = {"name": name, **described_as, "parameters": schema, **({"strict": True} if strict else {})}
        tools.append({"type": "function", "function": function})
    return {"tools": tools} if tools else {}


def _bound(tool: Fields) -> set[str]:
    """Return the parameters that the program fills in, which the model is not told of."""
    bindings = tool.peek("bindings")
    if isinstance(bindings, list):
        return {Fields(each, (*tool.path, "bindings")).text("name") for each in bindings}
    return set(Fields(bindings, (*tool.path, "bindings")))


def _object(properties: dict[str, Fields], *, strict: bool) -> dict[str, Any]:
    """Return a JSON Schema. In a strict one every member is required, and the optional ones may be null."""
    members, required = {}, []
    for name, declared in properties.items():
        is_required = declared.data("required") is True
        members[name] = _schema(declared, strict=strict, nullable=strict and not is_required)
        required += [name] * (strict or is_required)
    schema = {"type": "object", "properties": members} | ({"required": required} if required else {})
    return schema | ({"additionalProperties": False} if strict else {})


def _schema(declared: Fields, *, strict: bool, nullable: bool = False) -> dict[str, Any]:
    # A kind that JSON Schema lacks is not taken, so that it is reported.
    kinds = (declared.text(key) for key in ("kind", "type") if declared.peek(key) in (*_JSON_TYPES, "union"))
    kind, nullable = next(kinds, ""), declared.data("nullable") is True or nullable
    schema: dict[str, Any] = {"type": _JSON_TYPES[kind]} if kind in _JSON_TYPES else {}
    if kind == "object":
        schema = _object(_properties(declared, "properties"), strict=strict)
    elif kind == "array" and "items" in declared:
        schema["items"] = _schema(declared.section("items"), strict=strict)
    for key in (key for key in ("oneOf", "anyOf") if key in declared):
        schema[key] = [_schema(each, strict=strict) for each in declared.sections(key)] + [{"type": "null"}] * nullable
    if nullable and "type" in schema:
        schema["type"] = [schema["type"], "null"]
    if "description" in declared:
        schema["description"] = declared.text("description")
    if values := declared.items("enumValues") and declared.data("enumValues"):
        schema["enum"] = values + [None] * nullable
    return schema
