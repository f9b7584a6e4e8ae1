"""Turns one Langfuse prompt, as its API and its export give it, into the fields of a template."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from prompeter.errors import Problem, TemplateError, brief
from prompeter.files.plain_text import foreign_syntax, split_names
from prompeter.importers.chat import Image, content_of, role_name
from prompeter.importers.fields import Fields
from prompeter.importers.wording import InputNames, Jinja, Piece, Text, input_name, write_texts
from prompeter.render.syntaxes import Syntax
from prompeter.templates.base import Template

_REFERENCE = re.compile(r"@@@langfusePrompt:((?:(?!@@@).)*+)@@@")
_SELECTOR = re.compile(r"name=([^|]+)\|(?:version=([1-9][0-9]{0,8})|label=([^|]+))")
_TAG = re.compile(r"\{\{(.*?)(\}\}|\Z)", re.DOTALL)
_THEIR_NAMES = "langfuse_variables"


class Reference(NamedTuple):
    """Another Langfuse prompt that a text includes, by its version or by a label."""

    name: str
    version: int | None
    label: str | None

    def __str__(self) -> str:
        return f"{self.name}@{self.version or self.label}"

    @property
    def tag(self) -> str:
        """The reference as it stands in a text."""
        selector = f"version={self.version}" if self.version else f"label={self.label}"
        return f"@@@langfusePrompt:name={self.name}|{selector}@@@"


def to_template(
    prompt: Mapping[str, Any], *, syntax: Syntax | None = None, ref_of: Callable[[Reference], str] = str
) -> tuple[dict[str, Any], list[str]]:
    """Return the fields of a template that renders as Langfuse's Python SDK compiles the prompt, and notes.

    `syntax` is that of the texts which hold Jinja or Mustache's sections; without it they are refused.
    `ref_of` gives the ref under which an included prompt is known here.
    """
    reader, fields = _Reader(syntax, ref_of), Fields(dict(prompt))
    if isinstance(fields.peek("prompt"), list):
        body: dict[str, Any] = {"messages": list(map(reader.message, fields.sections("prompt")))}
    elif "prompt" in fields:
        body = {"template": reader.text(fields, "prompt")}
    else:
        raise fields.error("is missing.", "prompt")
    if isinstance(config := fields.raw("config"), dict | None):
        settings = {"config": dict(sorted((config or {}).items()))}  # So the export and the API give one digest.
    else:
        settings = {"metadata": {"config": config}}
        reader.notes.append("its config is no mapping, so it is kept as metadata.")
    if reader.renamed:
        settings.setdefault("metadata", {})[_THEIR_NAMES] = list(reader.renamed)
    return write_texts(body) | settings, list(dict.fromkeys(reader.notes))


def their_names(template: Template) -> dict[str, str]:
    """Return, for each input that `to_template` had to rename, what Langfuse's callers pass."""
    names = template.metadata.get(_THEIR_NAMES)
    return {input_name(name): name for name in names if isinstance(name, str)} if isinstance(names, list) else {}


def their_config(template: Template) -> Any:
    """Return the config that `to_template` was given, which need not be a mapping."""
    return template.config or template.metadata.get("config", {})


class _Reader:
    def __init__(self, syntax: Syntax | None, ref_of: Callable[[Reference], str]) -> None:
        self._syntax, self._ref_of = syntax, ref_of
        self.notes: list[str] = []
        self.renamed: dict[str, None] = {}
        """The variables, such as ``first-name``, whose inputs have another name here."""
        self._names = InputNames(self.notes)

    def message(self, message: Fields) -> dict[str, Any]:
        if message.text("type") == "placeholder":
            return {"placeholder": message.text("name")}
        is_parts = isinstance(message.peek("content"), list)
        parts: list[Text | Image]
        parts = list(map(self._part, message.sections("content"))) if is_parts else [self.text(message, "content")]
        converted = {"role": role_name(message.text("role")), "content": content_of(parts)}
        self.notes += (f"{path} is not carried over." for path in message.unread())
        return converted

    def _part(self, part: Fields) -> Text | Image:
        if (kind := part.text("type")) == "text":
            return self.text(part, "text")
        if kind != "image_url":
            raise part.error(f"a part of type {brief(kind)} cannot be carried over.")
        image = part.section("image_url")
        return Image(self.text(image, "url"), image.text("detail") or None)

    def text(self, fields: Fields, key: str) -> Text:
        stretches = _REFERENCE.split(fields.text(key))
        try:
            syntax = self._syntax_of("".join(stretches[::2]))
            pieces: list[Piece] = []
            for index, stretch in enumerate(stretches):
                if index % 2:
                    pieces.append(Jinja(f'{{% include "{self._ref_of(_reference(stretch))}" %}}'))
                else:
                    pieces += self._pieces(stretch) if syntax == "variables" else Text.parse(stretch, syntax).pieces
        except TemplateError as error:
            raise error.within(field=(*fields.path, key)) from None
        return Text(pieces)

    def _syntax_of(self, text: str) -> Syntax:
        if not (doubt := foreign_syntax(text)):
            return "variables"
        if not self._syntax:
            raise TemplateError(doubt._replace(line=None))
        return self._syntax

    def _pieces(self, text: str) -> Iterator[Piece]:
        """The SDK takes all from a ``{{`` to the next ``}}`` for a name, and leaves it if no input is called so."""
        done = 0
        for tag in _TAG.finditer(text):
            if tag[2] and (variable := self._names.variable(tag[1].strip(), tag[0])):
                if variable.name != tag[1].strip():
                    self.renamed[tag[1].strip()] = None
                yield from (text[done : tag.start()], variable)
                done = tag.end()
            elif split_names(tag[0])[1:] or re.match(r"\s*+\w++\s*+\|", tag[1]):
                self.notes.append(f"{brief(tag[0])} stays text, as it does in Langfuse's Python SDK.")
        yield text[done:]


def _reference(inside: str) -> Reference:
    if not (found := _SELECTOR.fullmatch(inside)):
        message = f"the reference {brief(inside)} must be 'name=NAME|version=NUMBER' or 'name=NAME|label=LABEL'."
        raise TemplateError(Problem(message))
    return Reference(found[1], int(found[2]) if found[2] else None, found[3])
