"""The kinds of field in a form: how each shows a value as text, and reads it back."""

import re
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from typing import Any, NamedTuple

from prompeter.errors import Problem, TemplateError, brief
from prompeter.files import json_reader, yaml_reader, yaml_writer
from prompeter.files.template_file import typed_fields
from prompeter.render.values import readable_json
from prompeter.templates.document import to_data, validate
from prompeter.templates.model import split_commas


class _Absent(Enum):
    ABSENT = 0

    def __bool__(self) -> bool:
        return False


ABSENT = _Absent.ABSENT
"""Stands for a value that the data does not have. Unlike None, it cannot be one of the data's values."""


class Kind(NamedTuple):
    show: Callable[[Any], str]
    read: Callable[[str, Any], Any]
    """Takes the text and the value before. It raises TemplateError if the text is no such value."""


def _json(value: Any, indent: int | None = None) -> str:
    return "" if value is ABSENT else readable_json(value, indent)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else _json(value, 2)


def _joined(separator: str) -> Callable[[Any], str]:
    return lambda value: separator.join(map(_text, value)) if isinstance(value, list) else _text(value)


def _read_json(text: str, _: Any = None) -> Any:
    return json_reader.load(text) if text.strip() else ABSENT


def _read_number(text: str, _: Any) -> Any:
    with suppress(TemplateError):
        value = _read_json(re.sub(r"^\s*(-?)\.", r"\g<1>0.", text))
        if value is ABSENT or type(value) in (int, float):
            return value
    raise TemplateError(f"{brief(text)} is not a number. Write it as in 1000 or 0.7.")


def _read_like_before(text: str, before: Any) -> Any:
    """A value that was no text stays JSON, unless what is typed is not."""
    if before is not ABSENT and not isinstance(before, str):
        with suppress(TemplateError):
            return _read_json(text)
    return text or ABSENT


def _read_snippet(text: str, before: Any) -> Any:
    """Declare each `{name}` that is newly typed into a section's text, and drop the declarations of those that went."""
    snippet = dict(before) if isinstance(before, dict) else {}
    old, new = (dict.fromkeys(re.findall(r"\{([^{}]*)\}", each)) for each in (snippet.get("text", ""), text))
    declared = dict.fromkeys(snippet.get("meta_data_vars", []))

    def is_variable(name: str, was_one: object) -> bool:
        return name in new and (bool(was_one) or name not in old)

    counters = {"numbered": snippet.get("num_var", "#"), "counted": snippet.get("count_var", "tot")}
    snippet |= {flag: is_variable(name, snippet.get(flag)) and name not in declared for flag, name in counters.items()}
    names = declared | {name: None for name in new if name.isidentifier() and name not in counters.values()}
    return snippet | {"text": text, "meta_data_vars": [name for name in names if is_variable(name, name in declared)]}


def _read_source(text: str, _: Any) -> Any:
    if not isinstance(data := yaml_reader.load(text), dict) or not data:
        raise TemplateError("the source must be a list of fields, such as 'template: Hello'.")
    try:
        if "name" in data:
            raise TemplateError(Problem("the name is not part of the source. Remove it.", ("name",)))
        return to_data(validate(typed_fields(data)))
    except TemplateError as error:
        raise TemplateError(*(each._replace(line=yaml_reader.locate(text, each)) for each in error.problems)) from None


KINDS = {
    "text": Kind(_text, lambda text, _: text),
    "optional": Kind(_text, lambda text, _: text or ABSENT),
    "text or json": Kind(_text, _read_like_before),
    "number": Kind(_json, _read_number),
    "json": Kind(lambda value: _json(value, 2), _read_json),
    "choice": Kind(_json, _read_json),
    "flag": Kind(lambda value: "on" * (value is True), lambda text, _: bool(text) or ABSENT),
    "words": Kind(_joined(", "), lambda text, _: split_commas(text)),
    "lines": Kind(_joined("\n"), lambda text, _: [line for line in text.split("\n") if line.strip()]),
    "snippet": Kind(lambda value: _text(value.get("text", "") if isinstance(value, dict) else value), _read_snippet),
    "source": Kind(lambda value: yaml_writer.dump(value or {}), _read_source),
}
