"""The gate's rules about what a caller reads from the model's reply: the response schema and the tool calls.

A config is free JSON, so any part of it may have any form.
"""

import re
from collections.abc import Iterator

from prompeter.prompt.linked import LinkedTemplate
from prompeter.providers.apis import ANTHROPIC, APIS, CHAT, RESPONSES, Api, Settings
from prompeter.providers.config import FORMAT, flat, overlaid, sections_of, shared_settings
from prompeter.providers.formats import read_format
from prompeter.providers.tools import tool_definition, tool_name
from prompeter.review.reasons import Reason
from prompeter.review.schemas import Schema, as_mapping, schema_changes


def reply_changes(old: Settings, new: Settings) -> Iterator[Reason]:
    """Name each response field, tool and tool parameter that goes or changes its type."""
    if old == new:
        return
    found = {api: list(_changes(settings_for(old, api), settings_for(new, api))) for api in APIS}
    for reason in dict.fromkeys(reason for reasons in found.values() for reason in reasons):
        apis = [api for api in APIS if reason in found[api]]
        if len(apis) == len(APIS):
            yield reason
        else:
            yield from (Reason(reason.kind, reason.path, f"{reason} for {api}") for api in named(apis))


def added_format(old: LinkedTemplate, new: LinkedTemplate) -> Iterator[Reason]:
    """Refuse a first response format, unless the old wording asked for JSON with its fields, as callers then expect."""
    if old.model.config == new.model.config or _schemas(old) or not (schemas := _schemas(new)):
        return
    wording = "\n".join(text for each in old.lineage() for _, text in each.model.wording())
    fields = {field for schema in schemas for field in as_mapping(schema.get("properties"))}
    if "json" not in wording.lower():
        yield Reason("response_added", "response", "a response format was added, so the reply is JSON instead of text")
    elif unnamed := sorted(field for field in fields if not _has_word(wording, field)):
        message = f"a response format was added, and the wording did not ask for its field {unnamed[0]!r} before"
        yield Reason("response_added", "response", message)


def _has_word(text: str, word: str) -> bool:
    """Only ASCII letters count as part of the same word, since Chinese and Japanese put no spaces around one."""
    return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text, re.ASCII))


def _schemas(template: LinkedTemplate) -> list[Schema]:
    return [schema for api in APIS if (schema := response_schema(settings_for(template.model.config, api)))]


def named(apis: list[Api]) -> list[Api]:
    """Return the APIs as a message names them: `openai` stands for both of OpenAI's."""
    return [api for api in apis if api != RESPONSES or CHAT not in apis]


def _changes(old: Settings, new: Settings) -> Iterator[Reason]:
    if bool(old.get("stream")) != bool(new.get("stream")):
        change = "now" if new.get("stream") else "no longer"
        yield Reason("stream_changed", "config.stream", f"the reply {change} comes as a stream")
    schema, new_schema = response_schema(old), response_schema(new)
    if schema and not new_schema:
        yield Reason("response_removed", "response", "the response format was removed")
    elif schema:
        for kind, path, change in schema_changes(schema, new_schema):
            subject = f"response field {path.removeprefix('.')!r}" if path else "the response"
            yield Reason(f"response_field_{kind}", f"response{path}", f"{subject} {change}")
    new_tools = tools_in(new)
    for name, parameters in tools_in(old).items():
        if name not in new_tools:
            yield Reason("tool_removed", f"tools.{name}", f"tool {name!r} was removed")
            continue
        for kind, path, change in schema_changes(parameters, new_tools[name]):
            subject = f"parameter {path.removeprefix('.')!r}" if path else "the input"
            yield Reason(f"tool_parameter_{kind}", f"tools.{name}{path}", f"{subject} of tool {name!r} {change}")


def settings_for(config: Settings, api: Api) -> Settings:
    """Return the flat settings that are meant for an API, with the format that it gets as `response_format`."""
    settings = shared_settings(config)
    for key in sections_of(api):
        settings = overlaid(settings, flat(as_mapping(config.get(key))))
    own = FORMAT[APIS.index(api)]
    wanted = next(filter(None, map(settings.get, (f"extra_body.{own}", own, *FORMAT))), None)
    is_left_out = api == ANTHROPIC and wanted == {"type": "json_object"}
    return settings | {"response_format": None if is_left_out else wanted}


def tools_in(settings: Settings) -> dict[str, Schema]:
    """Return the schema of each tool's parameters, by the tool's name."""
    lists = (settings.get(key) or settings.get(f"extra_body.{key}") for key in ("tools", "functions"))
    tools = [tool for listed in lists if isinstance(listed, list) for tool in listed]
    return {tool_name(tool): _parameters(tool_definition(tool)) for tool in tools}


def _parameters(definition: Settings) -> Schema:
    return {"type": "object"} | as_mapping(definition.get("parameters") or definition.get("input_schema"))


def response_schema(settings: Settings) -> Schema:
    """Return the schema that the reply follows, which is empty for free text."""
    try:
        wanted = read_format(settings.get("response_format"))
    except ValueError:
        return {}
    return {"type": "object"} if wanted["type"] == "json_object" else as_mapping(wanted.get("schema"))
