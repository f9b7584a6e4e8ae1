"""Reads the `.prompt` files of Dotprompt, which Genkit and Firebase use."""

import re
from functools import partial
from typing import Any

from prompeter.errors import Problem, TemplateError, brief
from prompeter.files.entry import Entry, SourceFile
from prompeter.files.front_matter import split_fenced
from prompeter.files.yaml_reader import resolve
from prompeter.importers import mustache
from prompeter.importers.chat import History, Image, Marked, Role, to_messages
from prompeter.importers.conversion import Conversion
from prompeter.importers.fields import Fields
from prompeter.importers.picoschema import NamedSchemaError, to_json_schema
from prompeter.importers.scalars import JavaScriptPlain
from prompeter.importers.settings import schema_format, take_settings
from prompeter.importers.wording import Piece, Text

_HISTORY = "history"
_OWN_MARKER = "<<<dotprompt:"
_COMMENTS = re.compile(r"(?:[ \t]*+(?:#.*+)?\n)*+")  # A licence may stand above the front matter.
_FENCE = re.compile(r"^---[ \t]*+(?:\n|\Z)", re.MULTILINE)
_ROLE = re.compile(r"""role\s+(["'])(\w+)\1""")
_MEDIA = re.compile(r"""media\s+url=(?:"([^"]*)"|'([^']*)'|(\S+))(?P<type>\s+contentType=["']image/[\w.+-]+["'])?""")


def claims(file: SourceFile) -> bool:
    return file.suffix == ".prompt"


def read(file: SourceFile) -> list[Entry]:
    comments = _COMMENTS.match(file.text)
    document, front_matter = split_fenced(file.text, _FENCE, comments.end() if comments else 0)
    if document.header:
        document = document._replace(body=document.body.lstrip())
    conversion = Conversion(file, document.origin(file.path))
    with conversion.locating():
        fields = Fields(resolve(front_matter, JavaScriptPlain))
        _declare_inputs(fields.section("input"), conversion)
        conversion.config = {"model": model} if (model := fields.text("model")) else {}
        conversion.config |= take_settings(fields.section("config")) | _output(fields.section("output"), conversion)
        conversion.keep_as_metadata(fields, ["name", "variant", "version", *(key for key in fields if "." in key)])
        conversion.metadata |= fields.section("metadata").rest()
        template = _template(document.body.rstrip() if document.header else document.body, conversion)
        template["description"] = fields.text("description")
        conversion.note_unread(fields)
        return [conversion.entry(template, blank_if_missing=True)]


def _schema(section: Fields, conversion: Conversion) -> dict[str, Any]:
    try:
        return to_json_schema(section.raw("schema"), (*section.path, "schema")) if "schema" in section else {}
    except NamedSchemaError as error:
        conversion.notes.append(f"its {section.path[0]} schema is not carried over: {error.problems[0].message}")
        return {}


def _declare_inputs(section: Fields, conversion: Conversion) -> None:
    schema, defaults = Fields(_schema(section, conversion), ("input", "schema")), section.section("default")
    required = set(map(str, schema.items("required")))
    properties = schema.section("properties")
    for name in dict.fromkeys([*properties, *defaults]):
        given = properties.raw(name)
        declared = Fields(given if isinstance(given, dict) else {"type": given})
        kinds = declared.raw("type")
        conversion.declare(
            name,
            kind=str(kinds[0] if isinstance(kinds, list) and kinds[1:] == ["null"] else kinds),
            default=defaults.raw(name) if name in defaults else declared.raw("default"),
            description=declared.text("description"),
            required=name in required,
        )
        if "enum" in declared:
            conversion.notes.append(f"the list of values that {brief(name)} may have is not carried over.")


def _output(section: Fields, conversion: Conversion) -> dict[str, Any]:
    kind = section.text("format") if section.peek("format") in ("json", "text") else None
    if schema := _schema(section, conversion):
        return {"response_format": schema_format(schema)}
    return {"response_format": {"type": "json_object"}} if kind == "json" else {}


def _template(body: str, conversion: Conversion) -> dict[str, Any]:
    if (position := body.find(_OWN_MARKER)) >= 0:
        message = f'{_OWN_MARKER!r} starts a marker of Dotprompt. Use its helper instead, such as {{{{role "user"}}}}.'
        raise TemplateError(Problem(message, ("template",), body.count("\n", 0, position) + 1))
    helpers = partial(_helper, conversion)
    marked = list(mustache.parse_marked(body, "Handlebars", conversion.names, helpers))
    if not (messages := to_messages(marked, "user")):
        raise TemplateError(Problem("this prompt has no text.", ("template",)))
    if all(isinstance(piece, Piece) for piece in marked):
        return {"template": messages[0]["content"]}
    if not any("placeholder" in message for message in messages):
        # Without a marker, Dotprompt puts the history before a last message of the user, or else at the end.
        messages.insert(len(messages) - (messages[-1]["role"] == "user"), {"placeholder": _HISTORY})
    conversion.declare(_HISTORY, default=[])
    return {"messages": messages}


def _helper(conversion: Conversion, inside: str) -> list[Marked] | None:
    if inside == "history":
        return [History(_HISTORY), Role("model")]
    if role := _ROLE.fullmatch(inside):
        return [Role(role[2])]
    if media := _MEDIA.fullmatch(inside):
        url = mustache.variable(media[3], "Handlebars", conversion.names) if media[3] else media[1] or media[2]
        if not media["type"]:
            conversion.notes.append("media with no contentType is sent as an image.")
        return [Image(Text([url]))] if url else None
    return None
