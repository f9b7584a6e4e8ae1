"""Reads the templates in one file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from prompeter.errors import Problem, TemplateError, brief, nearest
from prompeter.files.disk import read_text
from prompeter.files.entry import (
    Entry,
    NotATemplateError,
    PartlyInvalidError,
    ReadOptions,
    SourceFile,
    default_to_variables,
    make_entry,
)
from prompeter.files.front_matter import split_front_matter
from prompeter.files.misnamed import refuse_added_txt, refuse_stray_cases
from prompeter.files.yaml_reader import resolve, resolve_input, scalar, scalar_or_version, text_or_nothing
from prompeter.names import JINJA_SUFFIXES, SUFFIXES, TEXT_SUFFIXES, name_fault
from prompeter.templates.document import BODY_FIELDS
from prompeter.templates.model import split_commas
from prompeter.templates.text import WHITESPACE_OPTIONS, TextTemplate

_STRUCTURED_KEYS = {"tags", *TextTemplate.model_fields} - {"name", "description"}
_NOT_READ_AS_GITHUB = (
    "this is read as Jinja, not as a file of GitHub Models. Add a 'model' if it is one, and else 'syntax: jinja2'."
)
_UNSUPPORTED_LANGUAGES = {".poml": "POML", ".promptl": "PromptL"}
_CONVERTERS: dict[str, Callable[[str], Any]] = {"config": scalar, "metadata": scalar_or_version}


def read_one(path: Path, options: ReadOptions) -> Entry:
    entries = read_file(path, options)
    if len(entries) != 1:
        raise TemplateError(Problem(f"this holds {len(entries)} templates, not one. Import it.", source=str(path)))
    return entries[0]


def read_file(path: Path, options: ReadOptions) -> list[Entry]:
    suffix = path.suffix.lower()
    if language := _UNSUPPORTED_LANGUAGES.get(suffix):
        message = f"prompts in {language} cannot be carried over. Rewrite it in Jinja, or exclude it."
        raise TemplateError(Problem(message, source=str(path)))
    if suffix not in SUFFIXES:
        hint = "Save the sheet as CSV." if suffix in (".xlsx", ".xls", ".ods") else f"Use {', '.join(SUFFIXES)}."
        raise NotATemplateError(Problem(f"not a template's suffix. {hint}", source=str(path)))
    return parse_file(SourceFile(path, read_text(path, options.encoding), options))


def parse_file(file: SourceFile) -> list[Entry]:
    try:
        if not file.text.strip():
            raise NotATemplateError(Problem("the file is empty.", source=str(file.path)))
        refuse_added_txt(file)
        if importer := file.importer():
            return [entry._replace(is_foreign=True) for entry in importer.read(file)]
        if file.suffix in (*TEXT_SUFFIXES, *JINJA_SUFFIXES):
            return [read_text_file(file)]
        return [_read_structured(file)]
    except (NotATemplateError, PartlyInvalidError):
        raise
    except TemplateError as error:
        raise error.within(str(file.path)) from None


def _read_structured(file: SourceFile) -> Entry:
    if not _looks_like_a_template(data := file.data):
        refuse_stray_cases(file)
        message = "this is data, not a template: it has no 'template', 'messages', 'system' or 'question'."
        raise NotATemplateError(Problem(message, source=str(file.path)))
    data.pop("$schema", None)
    is_in_doubt = file.has_github_suffix and data.keys() - {"name", "description"} == {"messages"}
    notes = [_NOT_READ_AS_GITHUB] if is_in_doubt and not file.options.syntax else []
    return make_entry(typed_fields(data), file.origin(), file.options, notes)


def _looks_like_a_template(data: Any) -> bool:
    if not isinstance(data, dict):
        return False
    if any(key in (*BODY_FIELDS, "prompt", "system_prompt") for key in data):
        return True
    unknown = [key for key in data if key not in TextTemplate.model_fields]
    if any(nearest(key, BODY_FIELDS, cutoff=0.8) for key in unknown[:50]):
        return True
    return len(unknown) <= 1 and any(key in data for key in ("keywords", "category", "inputs", "syntax"))


def typed_fields(data: dict[str, Any]) -> dict[str, Any]:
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
        key: resolve(member, scalar_or_version)
        if key == "arguments" and isinstance(member, dict)
        else _typed_messages(member)
        for key, member in value.items()
    }


def _typed_input(name: str, declared: Any) -> Any:
    if not isinstance(declared, dict):
        return resolve(declared, text_or_nothing)
    default = resolve_input(name, declared.get("default"), declared.get("type") == "string")
    return {key: default if key == "default" else resolve(value, text_or_nothing) for key, value in declared.items()}


def read_text_file(file: SourceFile) -> Entry:
    """Read Markdown, plain text or Jinja, with or without front matter."""
    options = file.options
    document, fields = split_front_matter(file.text, _STRUCTURED_KEYS)
    origin = document.origin(file.path)
    stated = next((value for key, value in fields.items() if key.lower() == "syntax"), None)
    implied = options.syntax or ("jinja2" if file.suffix in JINJA_SUFFIXES else "variables")
    is_jinja = str(resolve(stated, text_or_nothing) or implied).strip().lower() == "jinja2"
    data = _front_matter_fields(fields, is_jinja) | {"template": document.body}
    if file.suffix not in JINJA_SUFFIXES:
        default_to_variables(data, origin, options, " Its front matter may have a line 'syntax: ...'.")
    notes = [
        f"its name {brief(value)} is kept as metadata and the path names it, since {fault}."
        for key, value in fields.items()
        if (fault := _display_name_fault(key, value))
    ]
    return make_entry(data, origin, options, notes)


def _display_name_fault(key: str, value: Any) -> str | None:
    """Coding agents take any title as a `name`. Return why such a one cannot be a name here."""
    is_name = key.lower() == "name" and isinstance(value, str) and resolve(value, text_or_nothing)
    return name_fault(value) if is_name else None


def _front_matter_fields(fields: dict[str, Any], is_jinja: bool) -> dict[str, Any]:
    data: dict[str, Any] = {}
    others = {}
    for key, value in fields.items():
        field = "keywords" if key.lower() == "tags" else key.lower()
        # Blogs and note apps have fields of these names.
        is_foreign = field == "category" and isinstance(value, str)
        is_foreign |= field == "based_on" and not (isinstance(value, str) and value.isdigit())
        has_no_effect = field in WHITESPACE_OPTIONS and (not is_jinja or resolve(value, scalar) is False)
        if is_foreign or has_no_effect or _display_name_fault(key, value):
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
    return typed_fields(data)


def _words(value: Any) -> list[Any]:
    words = split_commas(value)
    return words if isinstance(words, list) else [words]
