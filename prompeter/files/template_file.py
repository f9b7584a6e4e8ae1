"""Reads the templates in one file."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from prompeter.errors import Problem, TemplateError, nearest
from prompeter.files import yaml_reader
from prompeter.files.disk import read_text
from prompeter.files.entry import (
    Entry,
    NotATemplateError,
    Origin,
    PartlyInvalidError,
    ReadOptions,
    SourceFile,
    default_to_variables,
    make_entry,
)
from prompeter.files.yaml_reader import as_typed, resolve, resolve_input, scalar, text_or_nothing
from prompeter.names import JINJA_SUFFIXES, SUFFIXES, TEXT_SUFFIXES
from prompeter.templates.document import BODY_FIELDS
from prompeter.templates.model import split_commas
from prompeter.templates.text import WHITESPACE_OPTIONS, TextTemplate

_OPENING = re.compile(r"\s*?^---[ \t]*\n", re.MULTILINE)
_CLOSING = re.compile(r"^---[ \t]*(\n|\Z)", re.MULTILINE)
_FIRST_KEY = re.compile(r"(?:[ \t]*(?:#.*)?\n)*+[ \t]*+[\"']?[\w$-]+[\"']?[ \t]*:(\s|\Z)")
_OUR_KEY = re.compile(r"^(tags|keywords|syntax|description|inputs|config|based_on):", re.MULTILINE)
_CONVERTERS: dict[str, Callable[[str], Any]] = {"config": scalar, "metadata": as_typed}


def read_one(path: Path, options: ReadOptions) -> Entry:
    entries = read_file(path, options)
    if len(entries) != 1:
        raise TemplateError(Problem(f"this holds {len(entries)} templates, not one. Import it.", source=str(path)))
    return entries[0]


def read_file(path: Path, options: ReadOptions) -> list[Entry]:
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        hint = "Save the sheet as CSV." if suffix in (".xlsx", ".xls", ".ods") else f"Use {', '.join(SUFFIXES)}."
        raise NotATemplateError(Problem(f"not a template's suffix. {hint}", source=str(path)))
    return parse_file(SourceFile(path, read_text(path, options.encoding), options))


def parse_file(file: SourceFile) -> list[Entry]:
    try:
        if importer := next((importer for importer in file.options.importers if importer.claims(file)), None):
            return importer.read(file)
        if not file.text.strip():
            raise NotATemplateError(Problem("the file is empty.", source=str(file.path)))
        if file.suffix in (*TEXT_SUFFIXES, *JINJA_SUFFIXES):
            return [_read_text_file(file.path, file.text, file.options)]
        return [_read_structured(file)]
    except (NotATemplateError, PartlyInvalidError):
        raise
    except TemplateError as error:
        raise error.within(str(file.path)) from None


def _read_structured(file: SourceFile) -> Entry:
    if not _looks_like_a_template(data := file.data):
        message = "this is data, not a template: it has no 'template', 'messages', 'system' or 'question'."
        raise NotATemplateError(Problem(message, source=str(file.path)))
    data.pop("$schema", None)
    return make_entry(_typed(data), Origin(file.path, partial(yaml_reader.locate, file.text)), file.options)


def _looks_like_a_template(data: Any) -> bool:
    if not isinstance(data, dict):
        return False
    if any(key in (*BODY_FIELDS, "prompt", "system_prompt") for key in data):
        return True
    unknown = [key for key in data if key not in TextTemplate.model_fields]
    if any(nearest(key, BODY_FIELDS, cutoff=0.8) for key in unknown[:50]):
        return True
    return len(unknown) <= 1 and any(key in data for key in ("keywords", "category", "inputs", "syntax"))


def _typed(data: dict[str, Any]) -> dict[str, Any]:
    """Type each unquoted scalar by its field: text everywhere but in free-form data."""
    typed = {}
    for key, value in data.items():
        if key == "inputs" and isinstance(value, dict):
            typed[key] = {name: _typed_input(name, declared) for name, declared in value.items()}
        elif key == "keywords" and isinstance(value, list):
            typed[key] = resolve(value, str)
        elif key == "messages":
            typed[key] = _typed_messages(value)
        else:
            typed[key] = resolve(value, _CONVERTERS.get(key, text_or_nothing))
    return typed


def _typed_messages(value: Any) -> Any:
    """In messages, only a tool call's arguments are free-form data."""
    if isinstance(value, list):
        return [_typed_messages(member) for member in value]
    if not isinstance(value, dict):
        return resolve(value, text_or_nothing)
    return {
        key: resolve(member, as_typed) if key == "arguments" and isinstance(member, dict) else _typed_messages(member)
        for key, member in value.items()
    }


def _typed_input(name: str, declared: Any) -> Any:
    if not isinstance(declared, dict):
        return resolve(declared, text_or_nothing)
    default = resolve_input(name, declared.get("default"), declared.get("type") == "string")
    return {key: default if key == "default" else resolve(value, text_or_nothing) for key, value in declared.items()}


def _read_text_file(path: Path, text: str, options: ReadOptions) -> Entry:
    header, fields, body = _split_front_matter(text)
    body_line = text.count("\n", 0, len(text) - len(body))

    def find_line(problem: Problem) -> int | None:
        if problem.field[:1] == ("template",) or not header:
            return body_line + problem.line if problem.line else None
        return yaml_reader.locate(header, problem)

    origin = Origin(path, find_line)
    stated = next((value for key, value in fields.items() if key.lower() == "syntax"), None)
    implied = options.syntax or ("variables" if path.suffix.lower() in TEXT_SUFFIXES else "jinja2")
    is_jinja = str(resolve(stated, text_or_nothing) or implied).strip().lower() == "jinja2"
    data = _front_matter_fields(fields, is_jinja) | {"template": body}
    if path.suffix.lower() in TEXT_SUFFIXES:
        default_to_variables(data, origin, options, " Its front matter may say 'syntax: jinja2'.")
    return make_entry(data, origin, options)


def _split_front_matter(text: str) -> tuple[str, dict[str, Any], str]:
    """Return the front matter's text and fields, and the rest. A mere ruler is part of the rest."""
    if not (opening := _OPENING.match(text)):
        return "", {}, text
    closing = _CLOSING.search(text, opening.end())
    inside = text[opening.end() : closing.start()] if closing else "x"
    if not _FIRST_KEY.match(text, opening.end()) and not _OUR_KEY.search(inside):
        return ("", {}, text[closing.end() :]) if closing and not inside.strip() else ("", {}, text)
    if not closing:
        raise TemplateError(Problem("the front matter never ends. Close it with a line of '---'.", line=1))
    header = text[: closing.start()]
    fields = yaml_reader.load(header)
    if not isinstance(fields, dict):
        return "", {}, text
    return header, fields, text[closing.end() :]


def _front_matter_fields(fields: dict[str, Any], is_jinja: bool) -> dict[str, Any]:
    data: dict[str, Any] = {}
    others = {}
    for key, value in fields.items():
        field = "keywords" if key.lower() == "tags" else key.lower()
        # Blogs and note apps have fields of these names.
        is_foreign = field == "category" and isinstance(value, str)
        is_foreign |= field == "based_on" and not (isinstance(value, str) and value.isdigit())
        has_no_effect = field in WHITESPACE_OPTIONS and (not is_jinja or resolve(value, scalar) is False)
        if is_foreign or has_no_effect:
            others[key] = value
        elif field == "keywords" and field in data:
            data[field] = [word for words in (data[field], value) for word in _words(words)]
        elif field in TextTemplate.model_fields and field != "template" and field not in data:
            data[field] = value
        else:
            others[key] = value
    if others:
        metadata = data.get("metadata") or {}
        if not isinstance(metadata, dict):
            raise TemplateError(Problem("must be a mapping.", ("metadata",)))
        if twice := metadata.keys() & others.keys():
            raise TemplateError(f"{min(twice)!r} stands both in 'metadata' and beside it. Keep one.")
        data["metadata"] = metadata | others
    return _typed(data)


def _words(value: Any) -> list[Any]:
    words = split_commas(value)
    return words if isinstance(words, list) else [words]
