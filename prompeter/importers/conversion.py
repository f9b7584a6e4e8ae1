"""What every importer of a single prompt does: it gathers our fields, and notes on what is lost."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from prompeter.errors import TemplateError, brief, quoted
from prompeter.files import json_reader, yaml_reader
from prompeter.files.disk import read_text, real
from prompeter.files.entry import Entry, Origin, SourceFile, make_entry
from prompeter.files.yaml_reader import as_written, resolve
from prompeter.importers.fields import Fields
from prompeter.importers.free_settings import clean_settings
from prompeter.importers.lenient import blank_defaults
from prompeter.importers.scalars import PythonPlain, typed
from prompeter.importers.wording import InputNames, Text, Variable, input_name, write_texts
from prompeter.names import TEXT_SUFFIXES, YAML_SUFFIXES
from prompeter.render.values import InputType, accepts, type_of
from prompeter.templates.cases import validate_cases

_TYPES: dict[str, InputType] = {
    "string": "string",
    "integer": "integer",
    "number": "number",
    "float": "number",
    "boolean": "boolean",
    "array": "list",
    "object": "object",
}


class Conversion:
    """One file on its way to becoming a template."""

    def __init__(self, file: SourceFile, origin: Origin) -> None:
        self.file, self.origin = file, origin
        self.notes: list[str] = []
        self.names = InputNames(self.notes)
        self.config: dict[str, Any] = {}
        self.metadata: dict[str, Any] = {}
        self.inputs: dict[str, dict[str, Any]] = {}
        self.cases: list[dict[str, Any]] = []
        self.whole_messages: set[str] = set()
        """The inputs that are all that some message holds."""
        self._required: set[str] = set()
        self._companions: list[Path] = []

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Give the errors within the block this file and their line, unless they are about another file."""
        try:
            yield
        except TemplateError as error:
            raise TemplateError(*(p if p.source else self.origin.place(p) for p in error.problems)) from None

    def declare(
        self, name: str, *, kind: str = "", default: Any = None, description: str = "", required: bool = False
    ) -> None:
        """Declare an input. `kind` is a type of JSON Schema, and `default` may still have unquoted scalars."""
        declared = self.inputs[name := input_name(name)] = {"type": _TYPES.get(kind), "description": description}
        if (default := self._value(name, default, "default")) is not None:
            declared["default"] = default
        if required:
            self._required.add(name)

    def values(self, given: Fields) -> dict[str, Any]:
        """Take sample inputs."""
        return {input_name(key): self._value(input_name(key), given.raw(key), "sample") for key in given}

    def _value(self, name: str, given: Any, what: str) -> Any:
        """Return a value of an input as the other tool reads it, which checks it against no declared type."""
        value, declared = resolve(given, self._typed), self.inputs.get(name, {})
        if (
            declared.get("type") == "string" and type(value) in (int, float) and value
        ):  # 0 stays a number, as '0' is true.
            return str(value)
        if value is not None and not accepts(declared.get("type"), type_of(value)):
            self.notes.append(f"the type of {brief(name)} is not carried over, since its {what} is of another.")
            declared["type"] = None
        return value

    def _typed(self, word: str) -> Any:
        if str(value := typed(word)).lower() != word.lower() and value is not None:
            self.notes.append(f"{brief(str(word))} without quotes means {brief(value)}, as it does in the other tool.")
        return value

    def companion(self, name: str) -> Any:
        """Read a file that this one names, as a part of it."""
        self._companions.append(path := beside(self.file, name))
        return load(self.file, path)

    def note_unread(self, fields: Fields) -> None:
        if unread := list(fields.unread()):
            more = f" and {len(unread) - 20} more" * (len(unread) > 20)
            self.notes.append(f"not carried over: {quoted(unread[:20])}{more}.")

    def entry(self, fields: Mapping[str, Any], *, blank_if_missing: bool) -> Entry:
        """Make the template, given the fields with its texts.

        With `blank_if_missing`, an input that is not declared as required may be left out, as in the other tool.
        One that is a whole message may not, since that tool would drop the message and we would send it empty.
        """
        data = write_texts(dict(fields)) | {"metadata": self.metadata, "config": self.config, "inputs": self.inputs}
        data = clean_settings(data, self.notes)
        if blank_if_missing:
            contents = (message.get("content") for message in fields.get("messages", ()))
            for pieces in (content.stripped().pieces for content in contents if isinstance(content, Text)):
                if len(pieces) == 1 and isinstance(pieces[0], Variable):
                    self.whole_messages.add(pieces[0].name)
            self.notes += blank_defaults(data, self._required | self.whole_messages)
        entry = make_entry(data, self.origin, self.file.options, list(dict.fromkeys(self.notes)))
        return entry._replace(cases=validate_cases(self.cases), companions=self._companions)

    def keep_as_metadata(self, fields: Fields, keys: Iterable[str]) -> None:
        self.metadata |= {key: resolve(fields.raw(key), as_written) for key in keys if key in fields}


def beside(file: SourceFile, name: str) -> Path:
    """Return the path of a file that another names. It must be a text or data file in that one's folder or below."""
    folder = real(file.path.parent)
    path = real(folder / name.replace("\\", "/").replace("\0", ""))
    if not path.is_relative_to(folder) or path.suffix.lower() not in (*TEXT_SUFFIXES, *YAML_SUFFIXES, ".json"):
        raise TemplateError(f"{brief(name)} must be a text, JSON or YAML file in this file's folder or below.")
    if not os.path.isfile(path):
        raise TemplateError(f"it needs the file {brief(name)}, which is not there.")
    return path


def load(file: SourceFile, path: Path) -> Any:
    """Return the data of a JSON or YAML file, or the text of any other. Only Python's tools name such files."""
    text = read_text(path, file.options.encoding)
    try:
        if path.suffix.lower() in YAML_SUFFIXES:
            return yaml_reader.load(text, PythonPlain)
        return json_reader.load(text) if path.suffix.lower() == ".json" else text
    except TemplateError as error:
        raise error.within(str(file.path.parent / path.relative_to(real(file.path.parent)))) from None
