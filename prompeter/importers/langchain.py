"""Converts the prompt files that LangChain writes with `save` and `dumps`."""

import json
import re
from pathlib import Path
from typing import Any

from prompeter.errors import Problem, TemplateError, brief
from prompeter.files.disk import read_text
from prompeter.files.entry import Entry, NotATemplateError, Origin, SourceFile, make_entry
from prompeter.files.yaml_reader import resolve
from prompeter.importers import mustache
from prompeter.importers.chat import Image, content_of, role_name
from prompeter.importers.conversion import beside, load
from prompeter.importers.fields import Fields
from prompeter.importers.free_settings import clean_settings
from prompeter.importers.lenient import blank_defaults
from prompeter.importers.scalars import PythonPlain, data_of, typed
from prompeter.importers.settings import schema_format, take_settings
from prompeter.importers.wording import InputNames, Jinja, Text, Variable, jinja_path, write_texts
from prompeter.names import name_fault
from prompeter.render.syntaxes import Syntax, split

_CHATS = ("ChatPromptTemplate", "StructuredPrompt")
_KINDS = ("prompt", "few_shot", "PromptTemplate", *_CHATS)
_SYNTAXES: dict[str, Syntax] = {"f-string": "format", "jinja2": "jinja2", "mustache": "variables"}

Partials = dict[str, Any]


def claims(file: SourceFile) -> bool:
    if isinstance(file.data, list):
        return any(isinstance(item, dict) and "lc" in item and "Message" in str(item.get("id")) for item in file.data)
    return isinstance(file.data, dict) and any(key in file.data for key in ("_type", "lc", "input_variables"))


def read(file: SourceFile) -> list[Entry]:
    converter = _Converter(file)
    try:
        data = resolve(data_of(file, PythonPlain), typed)
        fields = converter.convert(
            {"_type": "ChatPromptTemplate", "messages": data} if isinstance(data, list) else data
        )
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise TemplateError(f"this LangChain prompt is incomplete ({error}). Save it again from LangChain.") from None
    except RecursionError:
        raise TemplateError("this LangChain file is nested too deeply. Save only its prompt.") from None
    entry = make_entry(fields, Origin(file.path), file.options, list(dict.fromkeys(converter.notes)))
    return [entry._replace(companions=converter.companions)]


def _unwrap(data: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    if "lc" not in data:
        return data.get("_type", "prompt"), data
    if data.get("type") != "constructor":
        raise TemplateError(
            f"LangChain did not serialise this {data['id'][-1]}. Use its save method, or write it by hand."
        )
    return data["id"][-1], data["kwargs"]


def _holds_a_prompt(data: Any) -> bool:
    if isinstance(data, dict):
        return "input_variables" in data or data.get("_type") in _KINDS or any(map(_holds_a_prompt, data.values()))
    return isinstance(data, list) and any(map(_holds_a_prompt, data))


class _Converter:
    def __init__(self, file: SourceFile) -> None:
        self._file = file
        self._defaults: Partials = {}
        self._partials: dict[Text, Partials] = {}
        """The partial variables of each text in a chat."""
        self._formats: set[str] = set()
        self.notes: list[str] = []
        self.companions: list[Path] = []
        self._names = InputNames(self.notes)

    def convert(self, data: dict[str, Any]) -> dict[str, Any]:
        kind, fields = _unwrap(data)
        config: dict[str, Any] = {}
        if "first" in fields and "last" in fields:
            first, others = fields["first"], [*(fields.get("middle") or ()), fields["last"]]
            if first["id"][-1] in _KINDS and not _holds_a_prompt(others):
                kind, fields = _unwrap(first)
                config = {key: value for step in others for key, value in self._settings(step).items()}
        if kind not in _KINDS:
            raise self._not_a_prompt(kind, fields)
        if kind in _CHATS:
            template = self._chat(fields)
        elif kind == "few_shot":
            template = {"syntax": "format", "template": self._few_shot(fields)}
        else:
            self._defaults |= self._extras(fields)
            template = write_texts({"template": self._text(fields)}, self._syntaxes("variables", "format"))
        template["keywords"], template["metadata"] = fields.get("tags"), fields.get("metadata")
        template["config"] = config | self._structured_output(fields)
        if name := fields.get("name"):
            if name_fault(name):
                self.notes.append(f"its name {brief(name)} is not valid here, so the file's name is used.")
            else:
                template["name"] = name
        template["inputs"] = {name: {"default": value} for name, value in self._defaults.items()}
        if template["syntax"] == "jinja2" and self._formats != {"f-string"}:
            self.notes += blank_defaults(template)
        return clean_settings(template, self.notes)

    def _not_a_prompt(self, kind: str, fields: dict[str, Any]) -> TemplateError:
        problem = Problem(
            f"this is a {brief(kind)}, not a prompt, few-shot or chat prompt.", source=str(self._file.path)
        )
        if _holds_a_prompt(fields):
            return TemplateError(problem._replace(hint="Save each prompt in it as a file of its own."))
        return TemplateError(problem) if "prompt" in kind.lower() or "shot" in kind else NotATemplateError(problem)

    def _syntaxes(self, *otherwise: Syntax) -> tuple[Syntax, ...]:
        return ("format",) if self._formats == {"f-string"} else () if "jinja2" in self._formats else otherwise

    def _settings(self, step: dict[str, Any]) -> dict[str, Any]:
        """Return the settings of the model in a step that follows the prompt."""
        kind, given = step["id"][-1], step.get("kwargs") or {}
        if "bound" in given:
            return self._settings(given["bound"]) | self._take(kind, given.get("kwargs"))
        if step.get("type") == "constructor" and (kind.startswith("Chat") or {"chat_models", "llms"} & {*step["id"]}):
            return self._take(kind, given | (given.get("model_kwargs") or {}) | {"model_kwargs": None})
        self.notes.append(f"the step {brief(kind)} after the prompt is not carried over.")
        return {}

    def _take(self, kind: str, given: Any) -> dict[str, Any]:
        settings = take_settings(fields := Fields(given))
        self.notes += (f"the setting {brief(key)} of its {kind} is not carried over." for key in fields.unread())
        return settings

    def _structured_output(self, fields: dict[str, Any]) -> dict[str, Any]:
        if not (schema := fields.get("schema_")):
            return {}
        if "lc" in schema:
            raise TemplateError("its schema is a class, which no file can hold. Give it as JSON Schema.")
        options = dict(fields.get("structured_output_kwargs") or {})
        strict = {"strict": True} if options.pop("strict", None) or schema.get("strict") else {}
        options = {key: value for key, value in options.items() if (key, value) != ("method", "json_schema")}
        self.notes += (f"the option {brief(key)} of its schema is not carried over." for key in options)
        name = re.sub(r"[^A-Za-z0-9_-]", "_", schema.get("name") or schema.get("title") or "response")
        if "type" not in schema:  # It has the form of a function, or of OpenAI's `json_schema`.
            strict |= {"description": schema["description"]} if schema.get("description") else {}
            schema = schema.get("parameters") or schema.get("schema") or schema
        return {"response_format": schema_format({k: v for k, v in schema.items() if k != "strict"}, name, **strict)}

    def _extras(self, fields: dict[str, Any]) -> Partials:
        """Return a prompt's partial variables, and note what else it has."""
        partials = dict(fields.get("partial_variables") or {})
        if any(isinstance(value, dict) and "lc" in value for value in partials.values()):
            raise TemplateError("a partial variable is a function or an object, which no file can hold. Make it text.")
        self.notes += [f"its {key} is not carried over." for key in ("output_parser", "input_types") if fields.get(key)]
        return partials

    def _text(self, fields: dict[str, Any], text: str | None = None) -> Text:
        text = self._field(fields, "template") if text is None else text
        self._formats.add(template_format := fields.get("template_format", "f-string"))
        if template_format != "mustache":
            return Text.parse(text, _SYNTAXES[template_format])
        self.notes.append(mustache.escaping_note("Mustache"))
        return mustache.parse(text, "Mustache", self._names)

    def _few_shot(self, fields: dict[str, Any]) -> str:
        """Write the examples out, as LangChain does before it fills in the rest."""
        if fields.get("example_selector"):
            raise TemplateError("an example selector is code, which cannot be carried over. List the examples.")
        examples = fields["examples"]
        _, inner = _unwrap(fields.get("example_prompt") or self._load(fields["example_prompt_path"]))
        if {each.get("template_format", "f-string") for each in (fields, inner)} != {"f-string"}:
            raise TemplateError("only few-shot prompts in f-string format can be carried over. Rewrite it in Jinja.")
        self._defaults |= self._extras(inner)
        pieces = split(self._field(inner, "template"), "format")
        shown = [
            "".join(str((self._defaults | example)[p]) if index % 2 else p for index, p in enumerate(pieces))
            for example in (self._load(examples) if isinstance(examples, str) else examples)
        ]
        self._defaults |= self._extras(fields)
        parts = [self._field(fields, "prefix", ""), *shown, self._field(fields, "suffix")]
        self.notes.append(f"its {len(shown)} examples are now part of the text.")
        return str(fields.get("example_separator", "\n\n").join(filter(None, parts)))

    def _chat(self, fields: dict[str, Any]) -> dict[str, Any]:
        self._defaults |= (shared := self._extras(fields))
        messages = [self._turn(*_unwrap(message)) for message in fields["messages"]]
        # The chat's own partial wins. Where only its messages have one and they disagree, each keeps its value.
        disputed = {
            name
            for partials in self._partials.values()
            for name, value in partials.items()
            if value != self._defaults[name] and name not in shared
        }
        self._defaults = {name: value for name, value in self._defaults.items() if name not in disputed}
        for text, partials in self._partials.items():
            own = {name: value for name, value in partials.items() if name in disputed}
            text.pieces = [
                Jinja(f"{{{{ {_or_default(p.name, own)} }}}}") if isinstance(p, Variable) and p.name in own else p
                for p in text.pieces
            ]
            if any(isinstance(piece, Jinja) for piece in text.pieces) and self._formats != {"f-string"}:
                text.pieces[:0] = [Jinja(f"{{% set {name} = {_or_default(name, own)} %}}") for name in own]
        return write_texts({"messages": messages}, self._syntaxes("format"))

    def _turn(self, kind: str, fields: dict[str, Any]) -> dict[str, Any]:
        if kind == "MessagesPlaceholder":
            if fields.get("optional"):
                self._defaults[fields["variable_name"]] = []
            if fields.get("n_messages"):
                self.notes.append(f"n_messages is not carried over: pass a trimmed {fields['variable_name']!r}.")
            return {"placeholder": fields["variable_name"]}
        if (body := fields.get("prompt", fields.get("content"))) is None:
            raise TemplateError(f"a {kind} among the messages cannot be carried over. List its messages instead.")
        if fields.get("additional_kwargs"):
            self.notes.append(f"the additional_kwargs of a {kind} are not carried over.")
        calls = [
            {
                "id": call["id"],
                "function": {"name": call["name"], "arguments": Text([json.dumps(call["args"], ensure_ascii=False)])},
            }
            for call in fields.get("tool_calls") or ()
        ]
        parts = [self._part(part) for part in (body if isinstance(body, list) else [body]) if part or not calls]
        return {
            "role": role_name(fields.get("role") or re.sub(r"Message(PromptTemplate)?$", "", kind)),
            "content": content_of(parts) if parts else None,
            "name": fields.get("name"),
            "tool_calls": calls or None,
            "tool_call_id": fields.get("tool_call_id"),
        }

    def _part(self, part: Any) -> Text | Image:
        """Convert one part of a message: a template, or what a finished message holds."""
        if isinstance(part, str):
            return Text([part])
        if "lc" not in part and part.get("type") == "text":
            self.notes += (f"a part's {key} is not carried over." for key in part if key not in ("type", "text"))
            return Text([part["text"]])
        if "lc" not in part and part.get("type") == "image_url":
            image = {"url": url} if isinstance(url := part["image_url"], str) else url
            return Image(Text([image["url"]]), image.get("detail"))
        kind, fields = _unwrap(part)
        if kind not in ("prompt", "PromptTemplate", "ImagePromptTemplate") or "type" in fields:
            raise TemplateError(f"a message's part of type {brief(fields.get('type', kind))} cannot be carried over.")
        image = fields["template"] if kind == "ImagePromptTemplate" else None
        text = self._text(fields, image and image["url"])
        self._partials[text] = partials = self._extras(fields)
        for name, value in partials.items():
            self._defaults.setdefault(name, value)
        return Image(text, image.get("detail")) if image else text

    def _field(self, fields: dict[str, Any], key: str, *default: str) -> str:
        if f"{key}_path" in fields:
            return read_text(self._companion(fields[f"{key}_path"]), self._file.options.encoding)
        return str(fields.get(key, *default) or "") if default else str(fields[key])

    def _load(self, name: str) -> Any:
        return resolve(load(self._file, self._companion(name)), typed)

    def _companion(self, name: str) -> Path:
        self.companions.append(path := beside(self._file, name))
        return path


def _or_default(name: str, partials: Partials) -> str:
    return f"{jinja_path([name])}|default({partials[name]!r})"
