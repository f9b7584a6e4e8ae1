"""Converts the prompt files that LangChain writes with `save` and `dumps`."""

import re
from pathlib import Path
from typing import Any

from prompeter.errors import Problem, TemplateError, brief
from prompeter.files import json_reader, yaml_reader
from prompeter.files.disk import read_text, real
from prompeter.files.entry import Entry, NotATemplateError, Origin, ReadOptions, SourceFile, make_entry
from prompeter.importers.lenient import blank_defaults
from prompeter.names import name_fault
from prompeter.render.syntaxes import as_format, as_jinja, split

_ROLES = {"System": "system", "Human": "user", "AI": "assistant", "human": "user", "ai": "assistant"}
_SYNTAXES = {"f-string": "format", "jinja2": "jinja2", "mustache": "variables"}
_KINDS = ("prompt", "few_shot", "PromptTemplate", "ChatPromptTemplate")


def claims(file: SourceFile) -> bool:
    return isinstance(file.data, dict) and any(key in file.data for key in ("_type", "lc", "input_variables"))


def read(file: SourceFile) -> list[Entry]:
    converter = _Converter(file.path, file.options)
    try:
        fields = converter.convert(yaml_reader.resolve(file.data, yaml_reader.scalar))
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise TemplateError(f"this LangChain prompt is incomplete ({error}). Save it again from LangChain.") from None
    return [make_entry(fields, Origin(file.path), file.options, converter.notes)]


def _unwrap(data: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    if "lc" not in data:
        return data.get("_type", "prompt"), data
    if data.get("type") != "constructor":
        raise TemplateError(
            f"LangChain did not serialise this {data['id'][-1]}. Use its save method, or write it by hand."
        )
    return data["id"][-1], data["kwargs"]


class _Converter:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._path, self._options = path, options
        self._defaults: dict[str, Any] = {}
        self.notes: list[str] = []

    def convert(self, data: dict[str, Any]) -> dict[str, Any]:
        kind, fields = _unwrap(data)
        if kind not in _KINDS:
            problem = Problem(
                f"this is a {brief(kind)}, not a prompt, few-shot or chat prompt.", source=str(self._path)
            )
            raise (TemplateError(problem) if "prompt" in kind.lower() or "shot" in kind else NotATemplateError(problem))
        if kind == "ChatPromptTemplate":
            self._note_extras(fields)
            template = self._chat(fields["messages"])
        else:
            syntax, text = self._few_shot(fields) if kind == "few_shot" else self._text(fields)
            template = {"syntax": syntax, "template": text}
        template["keywords"], template["metadata"] = fields.get("tags"), fields.get("metadata")
        if name := fields.get("name"):
            if name_fault(name):
                self.notes.append(f"its name {brief(name)} is not valid here, so the file's name is used.")
            else:
                template["name"] = name
        template["inputs"] = {name: {"default": value} for name, value in self._defaults.items()}
        self.notes += blank_defaults(template)
        return template

    def _note_extras(self, fields: dict[str, Any]) -> None:
        self._defaults |= fields.get("partial_variables") or {}
        if any(isinstance(value, dict) and "lc" in value for value in self._defaults.values()):
            raise TemplateError("a partial variable is a function or an object, which no file can hold. Make it text.")
        self.notes += [f"its {key} is not carried over." for key in ("output_parser", "input_types") if fields.get(key)]

    def _text(self, fields: dict[str, Any]) -> tuple[str, str]:
        self._note_extras(fields)
        syntax, text = _SYNTAXES[fields.get("template_format", "f-string")], self._field(fields, "template")
        if syntax == "variables":
            if any("{{" in literal for literal in split(text, "variables")[::2]):
                raise TemplateError("of Mustache, only plain {{name}} can be carried over. Rewrite it in Jinja.")
            self.notes.append("Mustache escapes HTML in values; here they are inserted unchanged.")
        return syntax, text

    def _few_shot(self, fields: dict[str, Any]) -> tuple[str, str]:
        """Write the examples out, as LangChain does before it fills in the rest."""
        if fields.get("example_selector"):
            raise TemplateError("an example selector is code, which cannot be carried over. List the examples.")
        examples = fields["examples"]
        inner = fields.get("example_prompt") or self._data(fields["example_prompt_path"])
        syntax, text = self._text(_unwrap(inner)[1])
        if syntax != "format" or fields.get("template_format", "f-string") != "f-string":
            raise TemplateError("only few-shot prompts in f-string format can be carried over. Rewrite it in Jinja.")
        pieces = split(text, "format")
        shown = [
            "".join(str((self._defaults | example)[p]) if index % 2 else p for index, p in enumerate(pieces))
            for example in (self._data(examples) if isinstance(examples, str) else examples)
        ]
        self._note_extras(fields)
        parts = [self._field(fields, "prefix", ""), *shown, self._field(fields, "suffix")]
        self.notes.append(f"its {len(shown)} examples are now part of the text.")
        return "format", fields.get("example_separator", "\n\n").join(filter(None, parts))

    def _chat(self, serialised: list[dict[str, Any]]) -> dict[str, Any]:
        turns = [self._turn(*_unwrap(message)) for message in serialised]
        syntaxes = {syntax for _, syntax in turns if syntax not in (None, "literal")}
        common = "jinja2" if "jinja2" in syntaxes else "format"
        for message, syntax in turns:
            if syntax and syntax != common:
                pieces = split(message["content"], syntax)
                message["content"] = as_format(pieces) if common == "format" else as_jinja(pieces)
        return {"syntax": common, "messages": [message for message, _ in turns]}

    def _turn(self, kind: str, fields: dict[str, Any]) -> tuple[dict[str, Any], Any]:
        if kind == "MessagesPlaceholder":
            if fields.get("optional"):
                self._defaults[fields["variable_name"]] = []
            if fields.get("n_messages"):
                self.notes.append(f"n_messages is not carried over: pass a trimmed {fields['variable_name']!r}.")
            return {"placeholder": fields["variable_name"]}, None
        speaker = fields.get("role") or re.sub(r"Message(PromptTemplate)?$", "", kind)
        body = fields.get("prompt", fields.get("content"))
        if isinstance(body, list) or body is None or fields.get("tool_calls") or speaker == "Tool":
            raise TemplateError(f"a {kind} with images, tool calls or several parts cannot be carried over.")
        if fields.get("additional_kwargs") or fields.get("name"):
            self.notes.append(f"the name and additional_kwargs of a {kind} are not carried over.")
        syntax, text = ("literal", body) if isinstance(body, str) else self._text(_unwrap(body)[1])
        return {"role": _ROLES.get(speaker, speaker), "content": text}, syntax

    def _field(self, fields: dict[str, Any], key: str, *default: str) -> str:
        if f"{key}_path" in fields:
            return read_text(self._beside(fields[f"{key}_path"]), self._options.encoding)
        return str(fields.get(key, *default) or "") if default else str(fields[key])

    def _data(self, name: str) -> Any:
        path = self._beside(name)
        text = read_text(path, self._options.encoding)
        return json_reader.load(text) if path.suffix.lower() == ".json" else yaml_reader.load(text, yaml_reader.scalar)

    def _beside(self, name: str) -> Path:
        folder = real(self._path.parent)
        path = real(folder / name)
        if not path.is_relative_to(folder) or path.suffix.lower() not in (".txt", ".json", ".yaml", ".yml"):
            raise TemplateError(f"{brief(name)} must be a text, JSON or YAML file in this file's folder or below.")
        return path
