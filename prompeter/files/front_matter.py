"""Splits a text file into its YAML front matter and its body."""

import json
import re
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from prompeter.errors import Problem, TemplateError
from prompeter.files import yaml_reader
from prompeter.files.entry import Origin

_OPENING = re.compile(r"\s*?^---[ \t]*\n", re.MULTILINE)
_CLOSING = re.compile(r"^---[ \t]*(\n|\Z)", re.MULTILINE)
_FIRST_KEY = re.compile(r"(?:[ \t]*(?:#.*)?\n)*+[ \t]*+[\"']?[\w$-]+[\"']?[ \t]*:(\s|\Z)")
_OUR_KEY = re.compile(r"^(tags|keywords|syntax|description|inputs|config|based_on):", re.MULTILINE)
# A key at the margin whose value ends on its own line: the next line with content is at the margin too.
_ONE_LINE_FIELD = re.compile(r"^([\w-]+):[ \t]++(\S.*+)$(?!\s*?\n[ \t]+[^\s#])", re.MULTILINE)
_ALWAYS_TEXT = ("name", "description")


class Document(NamedTuple):
    """A whole file, and the parts of it."""

    text: str
    body: str
    header: str = ""
    """All that stands above the line that closes the front matter."""

    def origin(self, path: Path) -> Origin:
        """Return the place of this document, for which the field `template` means the body."""
        lines_above = self.text.count("\n", 0, len(self.text) - len(self.body))

        def find_line(problem: Problem) -> int | None:
            if problem.field[:1] == ("template",) or not self.header:
                return lines_above + problem.line if problem.line else None
            return yaml_reader.locate(self.header, problem) if problem.field or not problem.line else problem.line

        return Origin(path, find_line)


def split_front_matter(text: str, strict_keys: Container[str]) -> tuple[Document, dict[str, Any]]:
    """Return a file's parts, and the fields of its front matter. A mere ruler is part of the body.

    A one-line value that is not YAML, such as ``argument-hint: [port] [day]``, is taken as text, as coding
    agents take it. The values of `strict_keys` have a structure, so there it is an error.
    """
    if not (opening := _OPENING.match(text)):
        return Document(text, text), {}
    closing = _CLOSING.search(text, opening.end())
    inside = text[opening.end() : closing.start()] if closing else "x"
    if not _FIRST_KEY.match(text, opening.end()) and not _OUR_KEY.search(inside):
        return Document(text, text[closing.end() :] if closing and not inside.strip() else text), {}
    if not closing:
        raise _never_ends()
    header, fields = _load_loosely(text[: closing.start()], strict_keys)
    if not isinstance(fields, dict):
        return Document(text, text), {}
    return Document(text, text[closing.end() :], header), fields


def split_fenced(text: str, fence: re.Pattern[str], start: int = 0) -> tuple[Document, dict[str, Any]]:
    """Split a file of a format in which a `fence` at `start` always opens front matter, and that is always YAML."""
    if not (opening := fence.match(text, start)):
        return Document(text, text), {}
    if not (closing := fence.search(text, opening.end())):
        raise _never_ends()
    header = "\n" * text.count("\n", 0, opening.end()) + text[opening.end() : closing.start()]
    if not isinstance(fields := yaml_reader.load(header) or {}, dict):
        raise TemplateError(Problem("the front matter must be a mapping, with lines such as 'name: value'.", line=1))
    return Document(text, text[closing.end() :], header), fields


def _never_ends() -> TemplateError:
    return TemplateError(Problem("the front matter never ends. Close it with a line of '---'.", line=1))


def _load_loosely(header: str, strict_keys: Container[str]) -> tuple[str, Any]:
    with suppress(TemplateError):
        fields = yaml_reader.load(header)
        if not isinstance(fields, dict) or all(isinstance(fields.get(key, ""), str) for key in _ALWAYS_TEXT):
            return header, fields

    def quote(line: re.Match[str]) -> str:
        key, value = line[1], line[2].rstrip()
        if key.lower() in strict_keys or value.startswith("#") or _is_yaml(key, line[0]):
            return line[0]
        return f"{key}: {json.dumps(value, ensure_ascii=False)}"

    quoted = _ONE_LINE_FIELD.sub(quote, header)
    return quoted, yaml_reader.load(quoted)


def _is_yaml(key: str, line: str) -> bool:
    try:
        fields = yaml_reader.load(line)
    except TemplateError:
        return False
    return key not in _ALWAYS_TEXT or (isinstance(fields, dict) and isinstance(fields.get(key), str))
