"""Reads the `.prompt.yml` files of GitHub Models."""

import re
from typing import Any

from prompeter import limits
from prompeter.errors import TemplateError, brief
from prompeter.files import json_reader
from prompeter.files.entry import Entry, SourceFile
from prompeter.importers.conversion import Conversion
from prompeter.importers.fields import Fields
from prompeter.importers.message_list import read_message
from prompeter.importers.scalars import GoPlain, data_of
from prompeter.importers.settings import schema_format, take_settings
from prompeter.importers.wording import input_name
from prompeter.render.values import printed
from prompeter.templates.model import texts_in

_OWN_KEYS = {"modelParameters", "responseFormat", "jsonSchema", "testData", "evaluators"}
_KEYS = {*_OWN_KEYS, "name", "description", "model", "messages"}
_OUR_KEYS = {"syntax", "inputs", "config", "keywords"}
_TAG = re.compile(r"\{\{([^{}]++)\}\}")


def claims(file: SourceFile) -> bool:
    if not isinstance(data := file.data, dict) or "messages" not in data or data.keys() & _OUR_KEYS:
        return False
    if data.keys() & _OWN_KEYS:
        return True
    if "model" in data:
        return file.has_github_suffix or data.keys() <= _KEYS
    return file.has_github_suffix and data.keys() <= _KEYS and _has_github_names(data["messages"])


def _has_github_names(messages: Any) -> bool:
    """Without a model, a file is also one of ours. It is GitHub's if it has ``{{first-name}}`` and no other Jinja."""
    texts = [text for _, text in texts_in(messages, ())]
    names = [tag.strip() for text in texts for tag in _TAG.findall(text)]
    is_plain = all(re.fullmatch(r"[\w.-]+", name) for name in names) and not any("{%" in text for text in texts)
    return is_plain and any(re.search(r"\w-[^\W\d]", name) for name in names)


def read(file: SourceFile) -> list[Entry]:
    conversion = Conversion(file, file.origin())
    with conversion.locating():
        fields = Fields(data_of(file, GoPlain))
        if file.data.keys().isdisjoint({"model", *_OWN_KEYS}):
            conversion.notes.append("this is read as a file of GitHub Models. If it is Jinja, add 'syntax: jinja2'.")
        conversion.keep_as_metadata(fields, ["name"])
        messages = [read_message(message, conversion) for message in fields.sections("messages")]
        conversion.config = {"model": model} if (model := fields.text("model")) else {}
        conversion.config |= take_settings(fields.section("modelParameters")) | _response_format(fields)
        conversion.cases = _cases(fields, conversion)
        template = {"description": fields.text("description"), "messages": messages}
        conversion.note_unread(fields)
        return [conversion.entry(template, blank_if_missing=False)]


def _response_format(fields: Fields) -> dict[str, Any]:
    if (kind := fields.text("responseFormat")) in ("", "text", "json_object"):
        return {"response_format": {"type": kind}} if kind else {}
    if kind != "json_schema":
        raise fields.error(f"must be text, json_object or json_schema, not {brief(kind)}.", "responseFormat")
    try:
        schema = json_reader.load(value) if isinstance(value := fields.data("jsonSchema"), str) else value
    except TemplateError as error:
        raise error.within(field=("jsonSchema",)) from None
    if not isinstance(schema, dict):
        raise fields.error("json_schema needs a 'jsonSchema' that is a JSON object.", "responseFormat")
    return {"response_format": {"type": kind, "json_schema": schema} if "schema" in schema else schema_format(schema)}


def _cases(fields: Fields, conversion: Conversion) -> list[dict[str, Any]]:
    if not (rows := [conversion.values(row) for row in fields.sections("testData")]):
        return []
    if len(rows) > limits.CASES:
        conversion.notes.append(f"only the first {limits.CASES:,} of its {len(rows):,} rows of test data become cases.")
    checks = _checks(fields, conversion.notes)
    cases = []
    for number, row in enumerate(rows[: limits.CASES], 1):
        contains = [phrase for check in checks["contains"] if (phrase := _filled(check, row))]
        reply = {"contains": contains or None, "equals": next((_filled(each, row) for each in checks["equals"]), None)}
        cases.append({"name": f"test {number}", "inputs": row, "reply": reply if any(reply.values()) else None})
    return cases


def _checks(fields: Fields, notes: list[str]) -> dict[str, list[str]]:
    """Return the phrases that a reply must contain or equal. A case can make no other kind of check."""
    checks: dict[str, list[str]] = {"contains": [], "equals": []}
    for index, given in enumerate(fields.items("evaluators")):
        evaluator = Fields(given, ("evaluators", index))
        name, string = evaluator.text("name") or str(index + 1), evaluator.section("string")
        for kind in ("contains",) if checks["equals"] else checks:
            checks[kind] += [string.text(kind)] if kind in string else []
        if lost := [*string, *evaluator]:
            notes.append(f"the evaluator {brief(name)} is not carried over, since a case has no check {lost[0]!r}.")
    if checks["contains"]:
        notes.append("letter case counts in the checks of its cases, which GitHub's 'contains' ignores.")
    return checks


def _filled(phrase: str, row: dict[str, Any]) -> str:
    def value(tag: re.Match[str]) -> str:
        return printed(row[name], name) if (name := input_name(tag[1].strip())) in row else tag[0]

    return _TAG.sub(value, phrase)
