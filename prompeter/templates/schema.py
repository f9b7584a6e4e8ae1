"""A JSON Schema for template files, with the shorthands that the models accept."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from prompeter.templates.category import Choice, Language, PromptMethod, PromptStyle, PromptTask
from prompeter.templates.sections import Markup, PromptTemplate
from prompeter.templates.text import ChatTemplate, TextTemplate

_KINDS = (PromptTemplate, TextTemplate, ChatTemplate)
_CHOICES: tuple[type[Choice], ...] = (PromptTask, PromptStyle, PromptMethod, Language, Markup)
_TEXT = {"type": "string"}
_EMPTY = {"type": "null"}
# An editor reads the unquoted 1.10 as a number, where we read the text.
_SCALAR = {"type": ["string", "number", "boolean", "null"]}


def json_schema() -> dict[str, Any]:
    """Return the schema that lets an editor complete and check template files."""
    _, schema = models_json_schema([(kind, "validation") for kind in _KINDS])
    definitions = schema["$defs"]
    for choice in _CHOICES:
        definitions[choice.__name__] = _any_spelling(choice)
    for definition in definitions.values():
        if "properties" in definition:
            definition["properties"] = _with_shorthands(definition["properties"], definition.get("required", ()))
    for name in ("PromptTextSnippet", "ImageUrl"):
        definitions[name] = {"anyOf": [_TEXT, definitions[name]]}
    for kind in _KINDS:
        definitions[kind.__name__]["properties"]["$schema"] = _TEXT
    return {
        "$schema": GenerateJsonSchema.schema_dialect,
        "title": "Prompeter template",
        "anyOf": [{"$ref": f"#/$defs/{kind.__name__}"} for kind in _KINDS],
        "$defs": definitions,
    }


def _with_shorthands(properties: dict[str, Any], required: list[str]) -> dict[str, Any]:
    widened = {}
    for name, definition in properties.items():
        forms = [definition] if name in required else [definition, _EMPTY]
        if name in ("keywords", "meta_data_vars", "methods"):
            forms.append(_TEXT)
        if name in ("role", "syntax"):
            words = definition.get("enum") or definition["anyOf"][0]["enum"]
            forms.append(_in_any_case(words))
        if name == "keywords":
            definition["items"] = _SCALAR
        if name == "inputs":
            definition["additionalProperties"] = {"anyOf": [definition["additionalProperties"], _EMPTY]}
        widened[name] = widened[name.replace("seperator", "separator")] = {"anyOf": forms}
    return widened


def _any_spelling(choice: type[Choice]) -> dict[str, Any]:
    """List the spellings for completion, and accept them in any case."""
    names = list(choice.__members__)
    return {"anyOf": [{"enum": names}, _in_any_case(names)]}


def _in_any_case(words: list[str]) -> dict[str, Any]:
    patterns = (
        "".join("[-_]" if letter == "_" else f"[{letter}{letter.upper()}]" for letter in word)
        for word in dict.fromkeys(word.lower() for word in words)
    )
    return {**_TEXT, "pattern": f"^({'|'.join(patterns)})$"}
